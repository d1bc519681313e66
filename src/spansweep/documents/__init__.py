"""Documents in as passages, and predictions out as a table, a page or a risk register."""
