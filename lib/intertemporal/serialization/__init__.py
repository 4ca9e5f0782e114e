"""Saved fits, and atomic output of files."""
