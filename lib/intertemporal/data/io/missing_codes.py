"""Apply `missing=` to the columns other than the answers."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from intertemporal.data.choices import Choices
from intertemporal.data.extra_columns import Column, TrialContext
from intertemporal.data.features import AMOUNT_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.parsers.answers import (
    MISSING_ANSWER_CODES,
    match_codes,
    normalize_code,
    normalize_codes,
)
from intertemporal.data.io.parsers.numerals import parse_numeral
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import normalize_name
from intertemporal.errors import InputError

_MIN_GAP_FRACTION = 0.1
"""A numeric code lies outside a column's other values by at least this fraction of their range."""


def split_missing_codes(
    missing: object, tables: Collection[CellTable], answer_headers: Collection[str]
) -> tuple[object, dict[str, object]]:
    """Split `missing` into the codes of `answer_headers` and those of other columns, by header."""
    if not isinstance(missing, Mapping):
        return missing, {}
    headers = {normalize_name(header): header for table in tables for header in table.cells}
    answer_keys = {"choselater", *map(normalize_name, answer_headers)}
    answer_codes: list[str] = []
    by_header = {}
    for name, values in missing.items():
        if normalize_name(str(name)) in answer_keys:
            answer_codes += normalize_codes(values)
        elif normalize_name(str(name)) in headers:
            by_header[headers[normalize_name(str(name))]] = values
        else:
            raise InputError(
                f"missing= names the column {name!r}, but the columns are "
                f"{format_values(headers.values(), 40)}. Correct the name."
            )
    return answer_codes, by_header


def _mask_cells(cells: pd.Series, row_mask: np.ndarray) -> pd.Series:
    """Return `cells` with NaN in `row_mask`, as numbers if all the remaining text is numeric."""
    masked = cells.mask(row_mask)
    if isinstance(masked.dtype, pd.CategoricalDtype):
        return masked.cat.remove_unused_categories()
    numbers = pd.to_numeric(masked, errors="coerce")
    return numbers if numbers.count() == masked.count() else masked


def _find_sentinels(column: Column, declared: set[str]) -> np.ndarray:
    """Return the mask of the cells of `column` in which a `declared` code cannot be a value.

    That is a number well outside the column's others, a number among words, a word among numbers,
    or a word that describes a whole participant.
    """
    cells = column.cells
    sentinels = [x for value in declared if not np.isnan(x := parse_numeral(value)[0])]
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float, na_value=np.nan)
        others = values[~np.isin(values, sentinels) & ~np.isnan(values)]
        return np.isin(values, [x for x in sentinels if _is_out_of_range(x, others)])
    is_declared = np.array([normalize_code(level) in declared for level in column.levels], bool)
    if not is_declared.any():
        return np.zeros(len(cells), bool)
    numbers = column.level_numbers
    others = numbers[~is_declared]
    if np.isnan(others).any():
        is_attribute = not column.varies_within_participant
        return column.broadcast_levels(is_declared & (~np.isnan(numbers) | is_attribute))
    return column.broadcast_levels(
        is_declared & [np.isnan(x) or _is_out_of_range(x, others) for x in numbers]
    )


def _is_out_of_range(value: float, others: np.ndarray) -> bool:
    if len(others) == 0:
        return abs(value) >= 9
    low, high = others.min(), others.max()
    if value < 0 <= low:
        return not (value == -1 and low == high == 1)  # -1 and 1 are a contrast coding.
    return bool(max(low - value, value - high) > max(1, _MIN_GAP_FRACTION * (high - low)))


def apply_missing_codes(choices: Choices, missing: object, by_header: Mapping[str, object]) -> None:
    """Mask declared codes in the other columns of `choices.frame`, and the trials that they mark.

    Raises:
        InputError: If a code stands for an amount, or is absent from the answers but marks
            answered trials in a column that logs the response.
    """
    frame = choices.frame
    context = TrialContext(participants=frame["participant"])
    for name, values in by_header.items():
        if name not in frame or name in STANDARD_COLUMNS:
            raise InputError(
                f"missing= names {name!r}, which every trial needs. "
                "Leave those rows out with where=."
            )
        row_mask = match_codes(frame[name], values)
        if Column(frame[name], context).varies_within_participant and row_mask.any():
            frame["chose_later"] = frame["chose_later"].mask(row_mask)
            codes = ", ".join(map(convert_to_text, frame[name][row_mask].unique()))
            choices.coding = f"{choices.coding}, {codes} in {name!r} = missed"
        frame[name] = _mask_cells(frame[name], row_mask)
    declared_codes = normalize_codes(missing) - MISSING_ANSWER_CODES
    if not declared_codes:
        return
    for name in AMOUNT_COLUMNS:
        row_mask = _find_sentinels(Column(frame[name], context), declared_codes) & (frame[name] < 0)
        if row_mask.any() and (frame[name][~row_mask] >= 0).all():
            raise InputError(
                f"Participant {frame['participant'][row_mask].iloc[0]!r} has the missing= code "
                f"{convert_to_text(frame[name][row_mask].iloc[0])} as {name}. "
                "Fill it in, or delete the row."
            )
    names = [name for name in frame if name not in (*STANDARD_COLUMNS, *choices.ignore_columns)]
    unmatched = {x for x in declared_codes if f", {x} = missed" not in f", {choices.coding}"}
    for name in names if unmatched else ():
        _check_response_log(Column(frame[name], context), unmatched, frame["chose_later"])
    declared_codes -= {"0", "1"}
    for name in names if declared_codes else ():
        if (row_mask := _find_sentinels(Column(frame[name], context), declared_codes)).any():
            frame[name] = _mask_cells(frame[name], row_mask)


def _check_response_log(column: Column, unmatched: set[str], answers: pd.Series) -> None:
    is_status = column.cells.dtype.kind == "O" and column.cells.isin(unmatched).any()
    if not (column.tokens & terms.RESPONSE_LOG or is_status):
        return
    if column.cells.dtype.kind in "iuf":
        row_mask = _find_sentinels(column, unmatched)
    else:
        row_mask = column.broadcast_levels(
            [normalize_code(level) in unmatched for level in column.levels]
        )
    row_mask = row_mask & answers.notna().to_numpy()
    if row_mask.any() and column.varies_within_participant:
        raise InputError(
            f"missing= matches no answer, but the column {column.name!r} has the code on "
            f"{row_mask.sum():,} trials that would count as answered. If it marks them as "
            f"missed, pass missing={column.format_filter(row_mask)}. If the column is irrelevant, "
            f"pass ignore_columns={[column.name]!r}."
        )
