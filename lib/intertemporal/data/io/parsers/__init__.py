"""Parsers: from the text of cells to numbers, delays and responses."""
