"""The hierarchical model: its structure, its prior, and draws of its population."""
