"""Readers: from files and tables to `Choices` and indifference points."""
