"""The validation of trials, with errors that name the row, the column and the value."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.data.features import DELAY_COLUMNS, OFFER_COLUMNS
from intertemporal.data.formatting import convert_to_text, quote_value
from intertemporal.errors import InputError

MAX_TRIALS = 20_000_000
"""The limit on participants times questions, since a small input can expand to very many trials."""

CellLocator = Callable[[int, str], str]
"""Formats the location of a cell for an error message, from its row index and column name."""


def reject_cells(
    invalid_mask: ArrayLike, cells: pd.Series, locate: CellLocator, message: str
) -> None:
    """Raise `InputError` for the first of `cells` in `invalid_mask`, if there is one.

    `{}` in `message` is replaced by the cell's value, and `locate` formats its location.
    """
    invalid_rows = np.flatnonzero(invalid_mask)
    if invalid_rows.size:
        error_location = locate(int(invalid_rows[0]), str(cells.name))
        suffix = f" ({invalid_rows.size:,} rows are affected.)" if invalid_rows.size > 1 else ""
        message = message.replace("{}", quote_value(cells.iloc[invalid_rows[0]]))
        raise InputError(f"{error_location}: {message}{suffix}")


def check_trials(frame: pd.DataFrame, locate: CellLocator) -> None:
    """Raise `InputError` for the first invalid value in the numeric standard columns of `frame`."""

    for cells in (frame[name] for name in OFFER_COLUMNS):
        reject_cells(
            cells.isna(),
            cells,
            locate,
            "the value is missing (NaN). Every trial needs both amounts and both delays: "
            "fill it in, or remove the row.",
        )
        reject_cells(
            np.isinf(cells), cells, locate, "{} is not finite. Correct it, or remove the row."
        )
    sooner, later, responses = (frame[name] for name in (*DELAY_COLUMNS, "chose_later"))
    for cells in (sooner, later):
        reject_cells(
            cells < 0,
            cells,
            locate,
            "the delay {} is negative. Count delays from the moment of choice, with 0 for now.",
        )
    if (swapped_mask := later < sooner).any():
        reject_cells(
            swapped_mask,
            later,
            locate,
            "the later delay {} is before the sooner delay "
            f"{quote_value(sooner[swapped_mask].iloc[0])}. Check that the two options are not "
            "swapped, and that both delays are in the same unit.",
        )
    reject_cells(
        later == sooner,
        later,
        locate,
        "the two delays are equal ({}), so neither option is the later one. Correct them, or "
        "leave such trials out with read_choices(..., drop_equal_delays=True).",
    )
    reject_cells(
        responses.notna() & ~responses.isin([0, 1]),
        responses,
        locate,
        "{} is not a choice. Use 1 for later, 0 for sooner and NaN for a missed trial, or name "
        "another coding with read_choices(..., later=).",
    )


def parse_identifiers(cells: pd.Series, locate: CellLocator) -> pd.Series:
    """Return `cells` as participant identifiers. 7.0 gives `"7"`, and `"007"` is unchanged."""
    codes, levels = pd.factorize(cells)
    names = np.array([*(convert_to_text(value) for value in levels), ""], dtype=object)[codes]
    reject_cells(names == "", cells, locate, "the participant is missing. Fill it in on every row.")
    return pd.Series(names, index=cells.index, name=cells.name, dtype=str)
