"""A validated table of choices between a sooner and a later option."""

import sys
from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.data.checks import check_trials, parse_identifiers, reject_cells
from intertemporal.data.extra_columns import (
    ColumnNames,
    TrialContext,
    check_extra_columns,
    is_participant_header,
    resolve_column_names,
)
from intertemporal.data.features import (
    AMOUNT_COLUMNS,
    DELAY_COLUMNS,
    OFFER_COLUMNS,
    STANDARD_COLUMNS,
)
from intertemporal.data.formatting import format_count, format_values
from intertemporal.data.io.directories import BROKEN_LINK
from intertemporal.data.selection import evaluate_query, match_levels
from intertemporal.errors import InputError
from intertemporal.notebook_html import wrap_html
from intertemporal.units import convert_time, time_unit


class Choices:
    """Trials that each offer a sooner and a later amount, with the unit of their delays.

    `frame` needs the columns `amount_sooner`, `delay_sooner`, `amount_later` and `delay_later`.
    Without `participant` it is one participant, `"1"`. Without `chose_later` it is a design: its
    trials have no responses. The table is validated and copied. For files, and for other column
    names or codings, use `read_choices`.

    Attributes:
        frame: One row per trial: `participant` (text), the four columns above, `chose_later`
            (1, 0, or NaN for a missed trial), then every other column of the source.
        delay_unit: The unit of both delays.
        n_dropped: The number of source trials that were dropped for equal delays.
        n_skipped: The number of source rows that were not trials, such as instruction screens.
        n_excluded: The number of trials excluded by `select` and `participant`.
        skipped_files: The reason why each skipped file of the source was not read.
        source_files: The base names of the files that `read_choices` read.
        source_participants: The participant identifiers in those files.
        ignore_columns: Other columns that the user declared irrelevant to the meaning of a trial.
        layout: The layout that `read_choices` detected, such as `"hBayesDM"`. Otherwise `None`.
        coding: The response coding that it used, such as `"1 = later, 0 = sooner"`, or `None`.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        delay_unit: str | None = None,
        *,
        n_dropped: int = 0,
        n_skipped: int = 0,
        n_excluded: int = 0,
        skipped_files: Mapping[str, str] | None = None,
        source_files: tuple[str, ...] = (),
        source_participants: frozenset[str] = frozenset(),
        ignore_columns: ColumnNames | None = (),
        layout: str | None = None,
        coding: str | None = None,
    ) -> None:
        self.delay_unit = time_unit(delay_unit)
        self.frame = _validate_frame(frame)
        self.n_dropped = n_dropped
        self.n_skipped = n_skipped
        self.n_excluded = n_excluded
        self.skipped_files = dict(skipped_files or {})
        self.source_files = source_files
        self.source_participants = source_participants
        self.ignore_columns = resolve_column_names(ignore_columns, self.frame)
        if "participant" not in (*frame.columns, *frame.index.names):
            _check_single_participant(self.frame.drop(columns=list(self.ignore_columns)))
        self.layout = layout
        self.coding = coding

    @property
    def participants(self) -> list[str]:
        """The participants' identifiers, in order of first appearance."""
        return list(self.frame["participant"].unique())

    @property
    def n_missed(self) -> int:
        """The number of trials with no response."""
        return int(self.frame["chose_later"].isna().sum())

    def __len__(self) -> int:
        return len(self.frame)

    def to_unit(self, unit: str) -> "Choices":
        """Return the same trials, with their delays in `unit`."""
        frame = self.frame
        if time_unit(unit) != self.delay_unit:
            frame = frame.assign(
                **{name: convert_time(frame[name], self.delay_unit, unit) for name in DELAY_COLUMNS}
            )
        return self._replace(frame=frame, delay_unit=unit)

    def select(self, which: str | ArrayLike) -> "Choices":
        """Return the trials selected by `which`: a mask, or a query such as `"delay_sooner == 0"`.

        A query compares a text column with numbers by value, as in `"participant not in [3, 7]"`,
        and raises `InputError` for a participant or level that does not exist. `@name` refers to
        a variable of the caller. The other trials are counted in `n_excluded`.
        """
        selection = which
        if isinstance(which, str):
            caller = sys._getframe(1)
            selection = evaluate_query(self.frame, which, {**caller.f_globals, **caller.f_locals})
        if isinstance(selection, pd.Series) and len(selection) == len(self):
            selection = selection.reindex(self.frame.index)
        mask = np.asarray(selection)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise InputError(
                f"`which` must have True or False for each of the {len(self):,} trials; got dtype "
                f"{mask.dtype} and shape {mask.shape}. "
                "Pass a condition on the columns of .frame, such as 'delay_sooner == 0'."
            )
        if not mask.any():
            raise InputError("The selection is empty: no trial satisfies `which`. Relax it.")
        return self._replace(
            frame=self.frame[mask], n_excluded=self.n_excluded + int((~mask).sum())
        )

    def participant(self, identifier: str | int) -> "Choices":
        """Return the trials of the participant with this `identifier`."""
        return self.select(match_levels(self.frame["participant"], [identifier]))

    def check_extra_columns(self) -> None:
        """Raise `InputError` if a column changes the meaning of a trial, as a probability does.

        Analyses call this, since `Choices` constructed directly have not been validated by a
        reader.
        """
        frame = self.frame
        context = TrialContext(
            participants=frame["participant"],
            amounts=frame[list(AMOUNT_COLUMNS)],
            delay_sooner=frame["delay_sooner"],
            is_sooner_delay_assumed=False,
            delay_later=frame["delay_later"],
            chose_later=frame["chose_later"],
        )
        check_extra_columns(
            frame.drop(columns=list(STANDARD_COLUMNS)),
            lambda row_index, column: f"Row {row_index}, column {column!r}",
            context,
            self.ignore_columns,
            caller=f"read_choices(choices.frame, {self.delay_unit!r}, ...)",
        )

    def _replace(self, **changes: Any) -> "Choices":
        """Return a validated copy with `changes` to the arguments of the constructor."""
        arguments = {name: getattr(self, name) for name in signature(Choices).parameters}
        arguments["ignore_columns"] = [name for name in self.ignore_columns if name in self.frame]
        return Choices(**arguments | changes)

    def _format_heading(self) -> str:
        missed_count, participant_count = self.n_missed, len(self.participants)
        link_count = list(self.skipped_files.values()).count(BROKEN_LINK)
        links = f" ({format_count(link_count, BROKEN_LINK)})" if link_count else ""
        omissions = {
            "no answers" if missed_count == len(self) else f"{missed_count:,} missed": missed_count,
            f"{self.n_dropped:,} more dropped for equal delays": self.n_dropped,
            f"{format_count(self.n_skipped, 'other row')} skipped": self.n_skipped,
            f"{format_count(self.n_excluded, 'trial')} excluded": self.n_excluded,
            f"{format_count(len(self.skipped_files), 'file')} skipped{links}": len(
                self.skipped_files
            ),
        }
        parts = [
            format_count(len(self), "trial")
            + " from "
            + format_count(participant_count, "participant"),
            f"delays in {self.delay_unit}",
            *(text for text, count in omissions.items() if count),
        ]
        notes = [
            f"; {name}: {text}" for name in ("layout", "coding") if (text := getattr(self, name))
        ]
        return "Choices: " + ", ".join(parts) + "".join(notes)

    def __repr__(self) -> str:
        return f"<{self._format_heading()}>"

    def _repr_html_(self) -> str:
        table = self.frame.to_html(max_rows=8, max_cols=12, escape=True, border=0)
        return wrap_html(table, heading=[self._format_heading()])


def _validate_frame(source: pd.DataFrame) -> pd.DataFrame:
    """Return a validated copy of `source`, with the standard columns first and typed."""
    _check_shape(source)

    def locate(row_index: int, column: str) -> str:
        return f"Row {source.index[row_index]}, column {column!r}"

    is_indexed = "participant" in source.index.names and "participant" not in source
    frame = (
        (source.reset_index("participant") if is_indexed else source).reset_index(drop=True).copy()
    )
    frame["participant"] = (
        parse_identifiers(frame["participant"], locate) if "participant" in frame else "1"
    )
    if "chose_later" not in frame:
        frame["chose_later"] = np.nan
    for name in (*OFFER_COLUMNS, "chose_later"):
        cells = frame[name]
        # pandas would convert dates and durations to integers in an implicit unit.
        parsable_cells = cells.astype(str) if cells.dtype.kind in "mM" else cells
        numbers = pd.to_numeric(parsable_cells, errors="coerce").astype(float)
        message = "{} is not a number. Correct it, or convert the table with read_choices."
        reject_cells(numbers.isna() & cells.notna(), cells, locate, message)
        frame[name] = numbers
    check_trials(frame, locate)
    return frame[[*STANDARD_COLUMNS, *(name for name in frame if name not in STANDARD_COLUMNS)]]


def _check_single_participant(frame: pd.DataFrame) -> None:
    """Raise `InputError` if `frame` has responses and an unmapped column of participants."""
    for name in (
        frame.columns[len(STANDARD_COLUMNS) :] if frame["chose_later"].notna().any() else ()
    ):
        if is_participant_header(str(name)) and frame[name].nunique() > 1:
            raise InputError(
                f"The table has no column 'participant', but its column {name!r} holds "
                f"{format_values(frame[name].unique(), 3)}. If these are participants, pass "
                f"frame.rename(columns={{{name!r}: 'participant'}}). If the column is irrelevant, "
                f"pass ignore_columns={[name]!r}."
            )


def _check_shape(source: pd.DataFrame) -> None:
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"`frame` must be a pandas DataFrame; got {type(source).__name__}. "
            "For a file, use read_choices."
        )
    if len(source) == 0:
        raise InputError("The table is empty: it has no trials. Give one row for each trial.")
    if source.columns.has_duplicates:
        duplicates = source.columns[source.columns.duplicated()].unique()
        raise InputError(
            f"More than one column is called {format_values(duplicates)}. Rename or drop one."
        )
    if missing_columns := [name for name in OFFER_COLUMNS if name not in source]:
        raise InputError(
            f"Missing columns: {format_values(missing_columns)}. "
            f"The table has {format_values(source.columns)}. "
            "Rename them, or map them with read_choices(..., columns=)."
        )
