"""Schemas: from headers to the standard columns."""
