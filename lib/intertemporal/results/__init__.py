"""The result types, which put tables and figures behind methods."""
