"""Least squares on indifference points."""
