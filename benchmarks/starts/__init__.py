"""Learn the starting recipes of `search=auto`: `export`, then `record`, then `learn`."""
