"""Parse numerals under both decimal marks."""

import re
from math import nan
from numbers import Real
from typing import Any

import numpy as np

BLANK_TEXTS = frozenset({"", "na", "n/a", "nan", "null"})
"""What programs write for a missing value, in lower case."""

DECIMAL_MARKS = (".", ",")


def _compile_numeral_pattern(mark: str, group_mark: str) -> re.Pattern[str]:
    integer_part = rf"\d+|[1-9]\d{{0,2}}(?:[{group_mark} '’]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{integer_part})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_POINT_NUMERAL, _COMMA_NUMERAL = (
    _compile_numeral_pattern(".", ","),
    _compile_numeral_pattern(",", "."),
)
_REMOVE_GROUPING = str.maketrans("", "", ", '’")
_COMMA_TO_POINT = str.maketrans(",", ".", ". '’")
_VECTORIZATION_THRESHOLD = 200


def normalize_typography(text: str) -> str:
    """Return `text` with ASCII spaces, minus signs and points for their typographic forms."""
    return " ".join(text.split()).replace("−", "-").replace("．", ".")


def is_blank(cell: object) -> bool:
    """Return whether `cell` is text that denotes a missing value."""
    return isinstance(cell, str) and cell.strip().lower() in BLANK_TEXTS


def parse_numeral(cell: Any) -> tuple[float, float]:
    """Return the value of `cell` under a decimal point and under a decimal comma, or NaN."""
    if not isinstance(cell, str):
        is_number = isinstance(cell, Real) and not isinstance(cell, bool)
        return (float(cell),) * 2 if is_number else parse_numeral(str(cell))
    text = normalize_typography(cell)
    return (
        float(text.translate(_REMOVE_GROUPING)) if _POINT_NUMERAL.fullmatch(text) else nan,
        float(text.translate(_COMMA_TO_POINT)) if _COMMA_NUMERAL.fullmatch(text) else nan,
    )


def parse_numerals(cells: np.ndarray) -> np.ndarray:
    """Return `parse_numeral` of each of `cells`, as two columns. Plain numerals are vectorised."""
    values = np.full((len(cells), 2), nan)
    remaining = np.arange(len(cells))
    text = (
        "".join(cells)
        if len(cells) > _VECTORIZATION_THRESHOLD and set(map(type, cells)) == {str}
        else ""
    )
    if text and text.isascii() and text.isprintable():
        for column, mark in enumerate(DECIMAL_MARKS):
            is_plain, mark_values, other_values = _parse_plain_numerals(cells[remaining], mark)
            values[remaining[is_plain], column], values[remaining[is_plain], 1 - column] = (
                mark_values,
                other_values,
            )
            remaining = remaining[~is_plain]
    values[remaining] = np.reshape([parse_numeral(cell) for cell in cells[remaining]], (-1, 2))
    return values


def _parse_plain_numerals(
    cells: np.ndarray, mark: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mask of `cells` like `-12.5`, and their values under `mark` and the other mark."""
    text = cells.astype(np.dtypes.StringDType())
    digits = np.strings.lstrip(text, "-")
    length, mark_index = np.strings.str_len(digits), np.strings.find(digits, mark)
    is_plain = np.strings.isdecimal(np.strings.replace(digits, mark, "", 1))
    is_plain &= np.strings.str_len(text) - length < 2
    numerals = cells[is_plain] if mark == "." else np.strings.replace(text[is_plain], mark, ".")
    values = numerals.astype(object).astype(float)
    length, mark_index = length[is_plain], mark_index[is_plain]
    is_grouped = (
        (length - mark_index == 4)
        & (mark_index > 0)
        & (mark_index < 4)
        & (abs(values) >= 10.0 ** (mark_index.clip(1, 4) - 1))
    )
    other_values = np.where(mark_index < 0, values, nan)
    other_values[is_grouped] = np.round(values[is_grouped] * 1000)
    return is_plain, values, other_values
