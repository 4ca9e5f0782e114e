"""Parsing of the time units, model and fixed values that a table of parameters states."""

import json
import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data.io.schemas.headers import normalize_name, normalize_words
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.units import SECONDS_PER_UNIT

METADATA_COLUMNS = ("model", "method", "rule", "link", "utility", "fixed")
"""Keys of `.attrs` that an exported table holds as constant columns, beside `time_unit`."""

_UNIT_SPELLINGS = {
    "seconds": "second sec",
    "minutes": "minute min",
    "hours": "hour hourly hr h",
    "days": "day daily d",
    "weeks": "week weekly wk w",
    "months": "month monthly mo",
    "years": "year yearly annual annum yr y",
}
_UNIT_BY_WORD = {
    word + plural: unit
    for unit, spellings in _UNIT_SPELLINGS.items()
    for word in spellings.split()
    for plural in ("", "s")
}
_LABEL_WORDS = {"per", "in", "ln", "re", "money", "unitless"}
_UNIT_HEADERS = {"unit", "units", "timeunit", "timeunits", "delayunit", "delayunits"}
_BRACKETED_UNIT_PATTERN = re.compile(r"(.+?)\s*(?:\[(.*)\]|\(([^()]*)\))")
_SUFFIXED_UNIT_PATTERN = re.compile(
    rf"(.+?)[ _,]+(?:(?:per|in)[ _])?({'?|'.join(SECONDS_PER_UNIT)}?)", re.IGNORECASE
)
_AXIS_NAME_PATTERN = re.compile(r"\(time in (\w+)")


def parse_unit_label(label: object) -> str | None:
    """Return the time unit in a `label` such as `"per week"` or `"1/day"`.

    Returns `""` for a label without time, such as `"money"`, and None for any other text.
    """
    tokens = set(re.findall(r"[a-z]+", re.sub(r"\^\w+", "", str(label).lower())))
    units = {_UNIT_BY_WORD.get(token) for token in tokens - _LABEL_WORDS}
    if not tokens or None in units or len(units) > 1:
        return None
    return units.pop() if units else ""


def split_header(header: Hashable) -> tuple[Any, str | None]:
    """Split a `header` such as `"k (per day)"` or `"k_per_day"` into its name and any time unit."""
    text = str(header).strip()
    match = _BRACKETED_UNIT_PATTERN.fullmatch(text) or _SUFFIXED_UNIT_PATTERN.fullmatch(text)
    label = match and match[match.lastindex or 0]
    if not match or label == "min" or (unit := parse_unit_label(label)) is None:
        return header, None
    return match[1], unit or None


def _find_unit_word(header: Hashable) -> str | None:
    """Return the time unit in a `header` that `columns=` names, such as `"weekly rate"`."""
    tokens = [
        x for x in normalize_words(str(header)).split() if len(x) > 2 and x not in ("min", "second")
    ]
    return split_header(header)[1] or next(filter(None, map(_UNIT_BY_WORD.get, tokens)), None)


@dataclass(frozen=True)
class ParameterTable:
    """A table with one row for each participant, and its metadata.

    Attributes:
        frame: The values. The headers of parameters have no unit.
        row_seconds: Each row's time unit in seconds, or None if the table states none.
        column_seconds: The same, for each column that states its own unit.
        metadata: The table's `.attrs`, with the metadata columns of an export.
        unit_columns: The columns from which `row_seconds` was read.
    """

    frame: pd.DataFrame
    row_seconds: Array | None
    column_seconds: dict[Any, Array]
    metadata: dict[str, Any]
    unit_columns: list[Any]

    def get_seconds(self, column: Hashable, default: float) -> Array:
        """Return the time unit of `column` in seconds, or `default` if the table states none."""
        seconds = self.column_seconds.get(column, self.row_seconds)
        return default if seconds is None else seconds

    @property
    def units(self) -> list[str]:
        """Every time unit that the table states."""
        stated_seconds = [*self.column_seconds.values(), self.row_seconds]
        return [
            name
            for name, seconds in SECONDS_PER_UNIT.items()
            if any(np.any(x == seconds) for x in stated_seconds)
        ]

    def check_single_unit(self, argument_name: str) -> None:
        """Raise `InputError`, which asks for `argument_name`, if the table mixes time units."""
        if len(units := self.units) > 1:
            raise InputError(
                f"The table has time in {' and '.join(units)}. Specify the unit of the result, as "
                f"in {argument_name}={units[0]!r}."
            )


def parse_table(
    table: pd.DataFrame | pd.Series, names: Collection[str], unit_column: Hashable | None = None
) -> ParameterTable:
    """Parse a wide table, one of its rows, or a long table with `parameter` and `estimate`.

    `names` are the headers that hold parameters. A time unit may be stated in `.attrs`, the name
    of the column axis, a header or a unit column. Conflicting units raise `InputError`.
    """
    metadata = dict(table.attrs)
    frame = table.to_frame().T.infer_objects() if isinstance(table, pd.Series) else table
    if "time_unit" not in metadata and (match := _AXIS_NAME_PATTERN.match(str(frame.columns.name))):
        metadata["time_unit"] = match[1]
    if unit_column is not None and unit_column not in frame:
        raise build_unknown_name_error("column in unit_column=", unit_column, map(str, frame))
    if "fixed" in frame and "method" in frame:
        metadata |= _parse_metadata_columns(frame)
    column_seconds: dict[Any, Array] = {}
    if "estimate" in frame and "parameter" in [*frame, *frame.index.names]:
        frame, column_seconds = _pivot_long_table(frame, unit_column or "unit")
    name_by_header = {}
    for header in frame:
        name, unit = (header, _find_unit_word(header)) if header in names else split_header(header)
        if name in names:
            name_by_header[header] = name
            column_seconds |= {name: SECONDS_PER_UNIT[unit]} if unit else {}
    frame = frame.rename(columns=name_by_header)
    if len(duplicates := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"Two columns give {duplicates[0]}. Drop one of them from the table.")

    seconds_by_source: dict[str, Array] = {}
    if metadata.get("time_unit"):
        seconds_by_source["table.attrs['time_unit']"] = SECONDS_PER_UNIT.get(
            metadata["time_unit"], np.nan
        )
    unit_columns = []
    for header in frame:
        if header == unit_column or (
            unit_column is None and normalize_name(str(header)) in _UNIT_HEADERS
        ):
            seconds = _parse_unit_column(frame[header])
            if (
                np.isnan(seconds).all()
                and header != unit_column
                and (seconds_by_source or column_seconds)
            ):
                continue  # A covariate, such as a hospital unit, beside units stated elsewhere.
            _check_unit_cells(frame[header], np.isnan(seconds))
            seconds_by_source[f"the column {header!r}"] = seconds
            unit_columns.append(header)
    row_seconds = next(iter(seconds_by_source.values()), None)
    for source, seconds in [*seconds_by_source.items(), *column_seconds.items()]:
        if row_seconds is not None and np.any(seconds != row_seconds):
            raise InputError(
                f"The table states different time units in {next(iter(seconds_by_source))} and in "
                f"{source}. Correct or remove the one that is wrong."
            )
    return ParameterTable(frame, row_seconds, column_seconds, metadata, unit_columns)


def _parse_unit_column(column: pd.Series) -> np.ndarray:
    seconds_by_label = {
        label: SECONDS_PER_UNIT.get(parse_unit_label(label) or "") for label in column.unique()
    }
    return np.array(column.astype(object).map(seconds_by_label), float)


def _check_unit_cells(column: pd.Series, invalid_mask: np.ndarray) -> None:
    if invalid_mask.any():
        raise InputError(
            f"Row {column.index[invalid_mask][0]} of the column {column.name!r} has "
            f"{column[invalid_mask].iloc[0]!r}, which is not a time unit. Use one of "
            f"{', '.join(SECONDS_PER_UNIT)}, or rename the column if it holds something else."
        )


def _parse_metadata_columns(frame: pd.DataFrame) -> dict[str, Any]:
    metadata = {}
    for name in (name for name in METADATA_COLUMNS if name in frame):
        values = frame[name].dropna().unique()
        if len(values) > 1 and name != "method":
            raise InputError(
                f"The column {name!r} has both {values[0]!r} and {values[1]!r}. Pass the rows of "
                "each fit separately."
            )
        if len(values):
            metadata[name] = values[0]
    try:
        fixed = json.loads(metadata.get("fixed", "{}"))
    except (TypeError, ValueError):
        return {}  # The columns are user data, not the metadata of an export.
    return metadata | {"fixed": fixed} if isinstance(fixed, dict) else {}


def _pivot_long_table(
    frame: pd.DataFrame, unit_column: Hashable
) -> tuple[pd.DataFrame, dict[Any, Array]]:
    """Pivot `frame` to a column for each parameter, plus columns such as `k_low` and `k_se`."""
    keys = [name for name in frame.index.names if name not in (None, "parameter")]
    frame = frame.reset_index([name for name in frame.index.names if name is not None])
    keys = keys or [name for name in ("participant",) if name in frame]
    if frame.duplicated([*keys, "parameter"]).any():
        raise InputError(
            "The table repeats a parameter for one participant. Give each participant one row for "
            "each parameter, and identify them in a column named 'participant'."
        )
    frame = frame.set_index(keys) if keys else frame.set_axis([0] * len(frame))
    index = frame.index.unique()
    columns: dict[Any, pd.Series] = {}
    column_seconds: dict[Any, Array] = {}
    for name, rows in frame.groupby("parameter", sort=False):
        headers = {"estimate": name} | {
            x: f"{name}_{x}" for x in ("low", "high", "se", "sd") if x in rows
        }
        columns |= {header: rows[x].reindex(index) for x, header in headers.items()}
        if unit_column in rows and ":" not in str(name):
            labels = rows[unit_column]
            seconds = _parse_unit_column(labels)
            if not np.isnan(seconds).all():
                _check_unit_cells(labels, np.isnan(seconds))
                aligned_seconds = pd.Series(seconds, rows.index).reindex(
                    index, fill_value=seconds[0]
                )
                column_seconds |= dict.fromkeys(headers.values(), aligned_seconds.to_numpy())
    for name in (name for name in ("converged", "time_unit") if name in frame):
        columns[name] = frame[name][~frame.index.duplicated()]
    return pd.DataFrame(columns, index), column_seconds
