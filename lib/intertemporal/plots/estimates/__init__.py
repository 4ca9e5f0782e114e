"""Figures of an estimate."""
