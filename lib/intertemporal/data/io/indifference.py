"""Read indifference points that were measured directly."""

from collections.abc import Mapping
from math import inf
from numbers import Real

import numpy as np
import pandas as pd

from intertemporal.data.extra_columns import (
    ColumnNames,
    TrialContext,
    check_extra_columns,
)
from intertemporal.data.io.formats.tables import CellTable, map_distinct
from intertemporal.data.io.loading import load_tables
from intertemporal.data.io.parsers.answers import match_codes, normalize_codes
from intertemporal.data.io.parsers.delay_units import unify_delays
from intertemporal.data.io.parsers.numerals import is_blank
from intertemporal.data.io.parsers.numeric_columns import ParsedColumns, parse_columns
from intertemporal.data.io.parsers.quantities import (
    parse_duration,
    parse_money,
    parse_money_or_percent,
)
from intertemporal.data.io.participants import find_participant_header
from intertemporal.data.io.pipeline import stack_matches
from intertemporal.data.io.row_filters import RowFilter
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    build_missing_columns_error,
    check_column_map,
    check_distinct_headers,
    compute_coverage,
    find_columns,
    find_mapped_columns,
    normalize_name,
    parse_header_unit,
)
from intertemporal.data.io.sources import Source
from intertemporal.data.io.stacking import ColumnMatch, StackedTable
from intertemporal.errors import InputError

_MAX_FRACTION = 1.5
"""A point above this fraction of the later amount shows that `amount` is wrong."""

_STANDARD_NAMES = ("participant", "delay", "indifference", "amount")
_LAYOUTS = {
    "standard columns": {"delay": "delay", "indifference": "indifference"},
    "tempodisco": {"delay": "del", "indifference": "indiff"},
    "beezdiscounting": {"delay": "x", "indifference": "y"},
}
_UNIT_HEADERS = ("delayunit", "delayunits", "timeunit", "timeunits", "unit", "units")
# A point is a ratio, so a loss needs no sign. `Curves` keeps losses apart from gains.
_CHECKED_KINDS = ("practice", "probability", "sooner_delay", "time_unit")
_ADVICE_BY_KIND = {
    "sooner_delay": (
        "Keep the immediate points with where={{column}: 0}, or pass the trials to fit."
    ),
    "time_unit": "Read each row's unit with columns={'delay_unit': {column}}.",
}
_SCALE_ADVICE = (
    "Pass the later amount as amount= if these are money, amount=100 if they are percentages, or "
    "amount=1 if they are fractions. If it varies, name its column: columns={'amount': header}."
)


def read_indifference(
    source: Source,
    delay_unit: str | None = None,
    columns: ColumnMap | None = None,
    amount: float | None = None,
    *,
    missing: object = (),
    where: RowFilter | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    ignore_columns: ColumnNames | None = (),
    repeated_ids: str | None = None,
) -> pd.DataFrame:
    """Read indifference points, one to a row, as fractions of the later amount.

    The columns `delay, indifference`, `id, x, y` and `del, indiff` need no map, and hold
    fractions. A value above 1 there is an error unless `amount` is given.

    Args:
        source: A path, a directory, a DataFrame, or a list of them.
        delay_unit: The unit of the delays, unless the table states it. Delays whose cells, unit
            column or `attrs` state another unit are converted to this one.
        columns: The file's names for `participant`, `delay` and `indifference`, and for `amount`
            or `delay_unit` if a column holds the later amount or each row's unit.
        amount: The later amount on the scale of the points: the sum of money, 100 for
            percentages, or 1 for fractions. A column of any other name than those above needs it.
        missing: A value, or a list of values, that marks a point as missing.
        where, decimal, encoding, sheet, ignore_columns, repeated_ids: As for `read_choices`.

    Returns:
        `participant`, `delay`, `indifference` (NaN if missing), `delay_unit`, then the other
        columns. `attrs` has `delay_unit`, `layout` and `n_skipped`.
    """
    columns = check_column_map(columns, "columns", (*_STANDARD_NAMES, "delay_unit"))
    sources = source if isinstance(source, list | tuple) else [source]
    frames = [x for x in sources if isinstance(x, pd.DataFrame)]
    if frames:
        source = [_restore_unit_column(x) if isinstance(x, pd.DataFrame) else x for x in sources]
    if amount is not None and not (isinstance(amount, Real) and 0 < abs(amount) < inf):
        raise InputError(f"amount= must be a number that is not 0, such as 100; got {amount!r}.")
    if amount is not None and columns.get("amount") is not None:
        raise InputError("Give the later amount either as amount= or as a column, not both.")
    expected_headers = [
        [columns.get(name) or layout[name] for name in layout] for layout in _LAYOUTS.values()
    ]
    tables = load_tables(
        source,
        lambda row: compute_coverage(row, expected_headers),
        encoding,
        sheet,
        where,
        ignore_columns,
        repeated_ids,
    )
    ignored_headers = tables[0].ignore_columns
    ignored_headers += tuple(name for x in frames for name in x.attrs.get("ignore_columns", ()))
    matches = [_match_table(table, columns, ignored_headers) for table in tables]
    names = _STANDARD_NAMES if "amount" in matches[0].headers else _STANDARD_NAMES[:3]
    stacked = stack_matches(matches, columns, (*names, "delay_unit"))
    if normalize_codes(missing):
        cells = stacked.cells["indifference"]
        stacked.cells["indifference"] = cells.mask(match_codes(cells, missing))
    parsers = dict(
        zip(names[1:], (parse_duration, parse_money_or_percent, parse_money), strict=False)
    )
    parsed = parse_columns(stacked, parsers, decimal, nullable=["indifference"])
    parsed = _apply_unit_column(stacked, parsed)
    unit = unify_delays(stacked, parsed, ["delay"], delay_unit)
    frame = parsed.frame
    problem = "{} is not a delay. Count delays from the moment of choice, with 0 for now."
    stacked.reject_cells((frame["delay"] < 0) | np.isinf(frame["delay"]), "delay", problem)
    frame["indifference"] = _compute_fractions(
        stacked, parsed, frame["amount"] if "amount" in parsers else amount
    )
    context = TrialContext(
        participants=stacked.participants,
        delay_later=frame["delay"],
        delay_unit=unit,
        has_cell_unit=parsed.units["delay"] != "",
    )
    extras = frame[list(stacked.extra_columns)]
    check_extra_columns(
        extras,
        stacked.locate_cell,
        context,
        ignored_headers,
        kinds=_CHECKED_KINDS,
        fixes=_ADVICE_BY_KIND,
    )
    frame.insert(0, "participant", stacked.participants)
    frame.insert(3, "delay_unit", unit)
    frame.attrs = {
        "delay_unit": unit,
        "layout": ", ".join(dict.fromkeys(match.layout for match in matches)),
        "n_skipped": stacked.skipped_row_count,
        "skipped_files": dict(tables[0].skipped_files),
        "ignore_columns": ignored_headers,
    }
    return frame


def has_stated_unit(frame: pd.DataFrame) -> bool:
    """Return whether `frame` states a time unit in `attrs`, a column, a header or its delays."""
    if frame.attrs.get("delay_unit") or _find_unit_header(frame):
        return True
    headers = [
        x
        for x in frame
        if normalize_name(str(x)).startswith("del") or normalize_name(str(x)) == "x"
    ]
    return any(
        parse_header_unit(str(x))
        or any(isinstance(y, str) and parse_duration(y) for y in frame[x].head(100))
        for x in headers
    )


def _parse_unit(cell: object) -> str:
    """Return the time unit that `cell` names, or an empty string."""
    return "" if is_blank(cell) else (parse_duration(f"1 {cell}") or ("", ""))[1]


def _find_unit_header(cells: pd.DataFrame) -> str | None:
    """Return the header that is named like a unit column and has a time unit under it."""
    named = (header for header in cells if normalize_name(str(header)) in _UNIT_HEADERS)
    return next(
        (x for x in named if any(map(_parse_unit, np.ravel(cells[x].drop_duplicates())))), None
    )


def _restore_unit_column(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the unit in its `attrs` as a column, unless it has a unit column."""
    unit = frame.attrs.get("delay_unit")
    if not unit:
        return frame
    if (header := _find_unit_header(frame)) is None:
        return frame.assign(delay_unit=unit)
    if _parse_unit(unit) not in map(_parse_unit, frame[header].unique()):
        raise InputError(
            f"attrs['delay_unit'] is {unit!r}, but the column {header!r} states another unit. "
            "Correct one of them. To convert points, use read_indifference(points, delay_unit)."
        )
    return frame


def _apply_unit_column(stacked: StackedTable, parsed: ParsedColumns) -> ParsedColumns:
    """Return `parsed` with each bare delay in the unit that the column `delay_unit` gives it."""
    if "delay_unit" not in stacked.cells:
        return parsed
    units = map_distinct(stacked.cells["delay_unit"], _parse_unit, "", object)
    has_unit = ~map_distinct(stacked.cells["delay_unit"], is_blank, True)
    has_unit &= parsed.frame["delay"].to_numpy() != 0
    problem = "{} is not a time unit. Write one such as 'days', 'weeks', 'months' or 'years'."
    stacked.reject_cells(has_unit & (units == ""), "delay_unit", problem)
    cell_units = np.asarray(parsed.units["delay"], object)
    header_units = np.array(
        [parse_header_unit(x.headers["delay"]) or "" for x in stacked.matches], object
    )
    stated_units = np.where(cell_units == "", header_units[stacked.table_indices], cell_units)
    problem = "{} contradicts the unit in the delay's cell or header. Correct one of them."
    stacked.reject_cells(
        has_unit & (stated_units != "") & (stated_units != units), "delay_unit", problem
    )
    return ParsedColumns(
        parsed.frame,
        {**parsed.units, "delay": pd.Categorical(np.where(cell_units == "", units, cell_units))},
    )


def _match_table(
    table: CellTable, columns: Mapping[str, str | None], ignored_headers: tuple[str, ...]
) -> ColumnMatch:
    mapped = find_mapped_columns(table, columns)
    candidates = {
        name: find_columns(table, expected, mapped) | mapped for name, expected in _LAYOUTS.items()
    }
    layout = max(candidates, key=lambda name: len(candidates[name]))
    headers = candidates[layout]
    if missing_names := [name for name in _STANDARD_NAMES[1:3] if name not in headers]:
        advice = (
            "Each row needs one delay and its point. Rename them, or map them, as in "
            "columns={'delay': 'days', 'indifference': 'ip'}. For trials, use read_choices."
        )
        raise build_missing_columns_error(table, missing_names, advice)
    headers |= find_participant_header(table, headers, columns)
    header = _find_unit_header(table.cells)
    if (
        header
        and "delay_unit" not in columns
        and header not in (*ignored_headers, *headers.values())
    ):
        headers["delay_unit"] = header
    check_distinct_headers(table, headers)
    return ColumnMatch(
        table, headers, layout="column map" if {"delay", "indifference"} & set(mapped) else layout
    )


def _compute_fractions(
    stacked: StackedTable, parsed: ParsedColumns, amount: float | pd.Series | None
) -> pd.Series:
    """Return the points as fractions, scaled by `amount`, a percent sign or a known header."""
    points = parsed.frame["indifference"]
    units = parsed.units["indifference"]
    is_percent, has_value = units == "%", points.notna()
    if is_percent.any():
        problem = "{} has no percent sign, but other points have one. Write them all alike."
        stacked.reject_cells(has_value & ~is_percent, "indifference", problem)
        scale: float | pd.Series = 100
    elif amount is None:
        fraction_headers = [layout["indifference"] for layout in _LAYOUTS.values()]
        headers = [match.headers["indifference"] for match in stacked.matches]
        is_fraction_header = np.array(
            [normalize_name(header) in fraction_headers and "%" not in header for header in headers]
        )
        is_ambiguous = (
            ~is_fraction_header[stacked.table_indices] | (units != "") | (points < 0) | (points > 1)
        )
        problem = f"cannot tell on what scale {{}} is. {_SCALE_ADVICE}"
        stacked.reject_cells(has_value & is_ambiguous, "indifference", problem)
        return points
    else:
        scale = amount
        if isinstance(amount, pd.Series):
            stacked.reject_cells(
                (amount == 0) | np.isinf(amount),
                "amount",
                "{} cannot be the later amount. Correct it.",
            )
        if has_value.any() and points.abs().max() <= 1 and np.min(np.abs(amount)) >= 10:
            raise InputError(
                f"{stacked.matches[0].table.name}: no point is above 1, so they seem to be "
                "fractions already. If so, pass amount=1. If not, divide them by the later amount."
            )
    fractions = points / scale + 0.0
    problem = (
        f"{{}} is not between 0 and {_MAX_FRACTION} times the later amount. Check amount=, which "
        "is negative for losses. If it marks a missing point, say so with missing=[{}]."
    )
    stacked.reject_cells((fractions < 0) | (fractions > _MAX_FRACTION), "indifference", problem)
    return fractions
