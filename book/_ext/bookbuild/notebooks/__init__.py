"""Export the built pages as notebooks."""
