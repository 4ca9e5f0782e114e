"""The notebook form that turns uploaded files into a report."""
