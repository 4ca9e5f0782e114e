"""Formatting of lists, ranges, numbers and symbols in sentences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intertemporal.models.parameter import Quantity
from intertemporal.reporting.text.latex import convert_latex_to_text


def format_list(items: Sequence[str]) -> str:
    """Return `items` as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_number(value: float, digits: int = 3) -> str:
    """Return `value` with at most `digits` significant digits."""
    return f"{float(f'{value:.{digits}g}') + 0.0:,.12g}".replace("-", "−")


def format_range(values: np.ndarray | pd.Series, digits: int = 3) -> str:
    """Return the range of `values` as `1 to 5`, or as `1` if both ends round to the same text."""
    return " to ".join(
        dict.fromkeys(format_number(x, digits) for x in (values.min(), values.max()))
    )


def format_symbol(quantity: Quantity) -> str:
    """Return the symbol of `quantity` in plain text, or its name if the symbol has no such form."""
    text = convert_latex_to_text(quantity.symbol)
    return text if text and "\\" not in text else quantity.name
