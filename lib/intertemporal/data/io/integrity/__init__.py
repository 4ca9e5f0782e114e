"""Integrity checks: duplicated data, and participants who share an identifier."""
