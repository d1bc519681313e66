"""Where the starting points of `search=auto` come from: `export`, then `record`, then `learn`."""
