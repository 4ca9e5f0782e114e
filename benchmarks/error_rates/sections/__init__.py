"""One module for each table of the page. Each has a list `SCENARIOS`."""
