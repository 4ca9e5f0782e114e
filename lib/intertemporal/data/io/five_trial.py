"""The delay ladder of the five-trial adjusting-delay task, and the reader of its wide tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from intertemporal.data.checks import CellLocator, reject_cells
from intertemporal.data.choices import Choices
from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.data.io.formats.tables import CellTable, map_distinct
from intertemporal.data.io.parsers import quoted_offers
from intertemporal.data.io.parsers.answers import AnswerCoding, decode_answers
from intertemporal.data.io.parsers.numerals import is_blank
from intertemporal.data.io.parsers.numeric_columns import parse_columns
from intertemporal.data.io.parsers.quantities import parse_delay, parse_money
from intertemporal.data.io.pipeline import stack_matches
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    build_missing_columns_error,
    check_column_map,
    find_column,
    find_mapped_columns,
    normalize_name,
)
from intertemporal.data.io.stacking import ColumnMatch
from intertemporal.data.io.wide_tables import match_identifier
from intertemporal.units import convert_time

_DELAYS_BY_UNIT = {
    "hours": (1, 2, 3, 4, 6, 9, 12),
    "days": (1, 1.5, 2, 3, 4),
    "weeks": (1, 1.5, 2, 3),
    "months": (1, 2, 3, 4, 6, 8),
    "years": (1, 2, 3, 4, 5, 8, 12, 18, 25),
}
DELAY_TOLERANCE = 0.1
"""The relative tolerance, which admits months of 28 or 30 days. Delays differ by 25% or more."""

# The Qualtrics template numbers each question by its delay. These are (step, number) pairs.
_QUESTIONS = [(step, n) for step in range(5) for n in range(16 >> step, 32, 32 >> step)]
_HEADERS = [f"I{n}" for _, n in _QUESTIONS]
# A choice's text may hold the template's code for the amount, so only its end is read.
_DELAY_SUFFIX = re.compile(r"\s(now|today|in\s.*)$", re.IGNORECASE | re.DOTALL)


def compute_delay_ladder(unit: str) -> np.ndarray:
    """Return the task's 31 delays, from 1 hour to 25 years, in `unit`."""
    return np.concatenate(
        [convert_time(np.array(x), source_unit, unit) for source_unit, x in _DELAYS_BY_UNIT.items()]
    )


def score_header(row: Sequence[str]) -> float:
    """Return 1 if `row` has the headers `I1` to `I31` but not `I32`, or else 0."""
    names = set(map(normalize_name, row))
    return float(names >= set(map(normalize_name, _HEADERS)) and "i32" not in names)


def build_choices(
    tables: Sequence[CellTable],
    coding: AnswerCoding,
    columns: ColumnMap | None,
    constants: Mapping[str, object] | None,
    decimal: str | None,
) -> Choices:
    """Return the questions that each row of `tables` answered, in order, and always the first."""
    columns = check_column_map(columns, "columns", ["participant", "amount_later"])
    constants = check_column_map(constants, "constants", ["amount_later"])
    matches = [_match_table(table, columns, constants) for table in tables]
    stacked = stack_matches(matches, columns, (*STANDARD_COLUMNS, "step", *_HEADERS))
    parsed = parse_columns(stacked, {"amount_later": parse_money}, decimal)
    grid = stacked.cells[_HEADERS].to_numpy(object)
    is_asked = ~map_distinct(grid.ravel(), is_blank, True).reshape(grid.shape)
    is_asked[:, 0] = True
    row_indices, question_indices = np.nonzero(is_asked)
    steps, delay_numbers = np.array(_QUESTIONS)[question_indices].T
    delays = compute_delay_ladder("days")[delay_numbers - 1]

    def locate(index: int, _: str) -> str:
        return stacked.locate_cell(row_indices[index], _HEADERS[question_indices[index]])

    answers, description = _decode_answers(
        pd.Series(grid[is_asked], dtype=object), delays, locate, coding
    )
    frame = parsed.frame.assign(participant=stacked.participants).iloc[row_indices]
    frame.insert(0, "step", steps + 1)
    return Choices(
        frame.assign(
            amount_sooner=frame["amount_later"].to_numpy() / 2,
            delay_sooner=0,
            delay_later=delays,
            chose_later=answers,
        ),
        "days",
        n_skipped=stacked.skipped_row_count,
        layout="five-trial task, wide",
        coding=description,
    )


def _match_table(
    table: CellTable, columns: ColumnMap, constants: Mapping[str, object]
) -> ColumnMatch:
    headers = find_mapped_columns(table, {**dict(zip(_HEADERS, _HEADERS, strict=True)), **columns})
    if "amount_later" not in {*headers, *constants}:
        if (header := find_column(table, "amount_later", "Amount")) is None:
            advice = "Give the five-trial task's later amount: constants={'amount_later': 1000}."
            raise build_missing_columns_error(table, ["Amount"], advice)
        headers["amount_later"] = header
    return replace(match_identifier(table, headers, columns), constants=constants)


def _decode_answers(
    cells: pd.Series, delays: np.ndarray, locate: CellLocator, coding: AnswerCoding
) -> tuple[np.ndarray, str]:
    """Decode `cells`, which may quote `delays`, and describe the coding.

    Numeric codes are never guessed: the probability template has the same headers and codes.
    """
    quoted_delays = map_distinct(
        cells,
        lambda x: (
            parse_delay(match[1], "days")[0] if (match := _DELAY_SUFFIX.search(str(x))) else nan
        ),
        nan,
    )
    if coding.positive_value is not None or np.isnan(quoted_delays).all():
        return decode_answers(cells, locate, coding)
    is_later = np.isclose(quoted_delays, delays, rtol=DELAY_TOLERANCE, atol=0)
    problem = "{} is not the delay that the five-trial task asks about in this column."
    reject_cells((quoted_delays > 0) & ~is_later, cells, locate, problem)
    return quoted_offers.decode_quoted_answers(cells, quoted_delays == 0, is_later, locate, coding)
