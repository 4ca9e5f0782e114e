"""The formatting of cell values and counts as text."""

from collections.abc import Iterable
from unicodedata import normalize

import numpy as np


def format_values(values: Iterable[object], max_count: int = 12) -> str:
    """Return up to `max_count` of `values`, quoted, followed by the number omitted."""
    items = list(values)
    text = ", ".join(quote_value(item) for item in items[:max_count])
    return text + (f" and {len(items) - max_count:,} more" if len(items) > max_count else "")


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`: `1 trial`, or `2,000 trials`."""
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def quote_value(value: object) -> str:
    """Return `value` for a message: text in quotes, a number without, in 60 characters at most."""
    if isinstance(value, float):
        return f"{value:.12g}"
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else text[:57] + "..."


def convert_to_text(value: object) -> str:
    """Return `value` as stripped, NFC-normalised text, without the `.0` of an integer."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return normalize("NFC", str(value)).strip()  # macOS stores file names in NFD.
