"""Held-out scores and information criteria."""
