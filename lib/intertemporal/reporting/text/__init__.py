"""The labels and sentences of a report."""
