"""Dimensional analysis of models, and conversion of their parameters between units."""
