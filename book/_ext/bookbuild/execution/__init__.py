"""Execute the pages and cache their outputs."""
