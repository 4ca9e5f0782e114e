"""Arguments of `read_choices` that combine several columns: losses, units and identifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from intertemporal.data.features import AMOUNT_COLUMNS, DELAY_COLUMNS
from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.parsers.answers import match_codes
from intertemporal.data.io.parsers.numerals import is_blank, parse_numeral
from intertemporal.data.io.schemas.headers import ColumnMap, find_mapped_columns, normalize_name
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError

LossFilter = bool | Mapping[str, object]
"""`True` if every trial is a loss, or the values that mark a loss by header."""

COMPOSITE_ID = "composite participant"
_UNIT_TARGETS = {
    "delay_unit": (*DELAY_COLUMNS, "delay_left", "delay_right"),
    "delay_sooner_unit": ("delay_sooner",),
    "delay_later_unit": ("delay_later",),
}


def split_column_map(columns: ColumnMap | None) -> tuple[ColumnMap | None, ColumnMap, list[str]]:
    """Split `columns` into the one-to-one map, the unit columns and the parts of the identifier."""
    if not isinstance(columns, Mapping):
        return columns, {}, []
    units = {name: columns[name] for name in _UNIT_TARGETS if columns.get(name) is not None}
    direct_map = {name: header for name, header in columns.items() if name not in _UNIT_TARGETS}
    if isinstance(parts := direct_map.get("participant"), list | tuple) and parts:
        return direct_map | {"participant": COMPOSITE_ID}, units, list(parts)
    return direct_map, units, []


def add_composite_id(table: CellTable, parts: Sequence[str]) -> CellTable:
    """Return `table` with a column that joins the columns `parts`, as in `site1/07`."""
    headers = find_mapped_columns(
        table, {f"participant part {n}": x for n, x in enumerate(parts, 1)}
    )
    texts = table.cells[list(headers.values())].astype(object).fillna("").map(convert_to_text)
    names = ["/".join(row) if all(row) else "" for row in texts.to_numpy()]
    return replace(table, cells=table.cells.assign(**{COMPOSITE_ID: names}))


def append_delay_units(stacked: StackedTable, unit_columns: ColumnMap) -> StackedTable:
    """Return `stacked` with the unit from `unit_columns` after each bare delay: `6 months`."""
    cells = stacked.cells.copy(deep=False)
    for name, header in unit_columns.items():
        units = cells[_find_extra_column(stacked.extra_columns, header, f"{name} in columns=")]
        for target in set(_UNIT_TARGETS[name]) & set(cells):
            pairs = list(zip(cells[target], units.astype(object).fillna(""), strict=True))
            texts = {pair: _append_unit(*pair) for pair in set(pairs)}
            cells[target] = np.array([texts[pair] for pair in pairs], object)
    return replace(stacked, cells=cells)


def _append_unit(delay: object, unit: object) -> object:
    numbers = parse_numeral(delay)
    if np.isnan(numbers).all() or 0 in numbers or is_blank(unit):
        return delay
    return f"{convert_to_text(delay)} {unit}"


def negate_losses(frame: pd.DataFrame, losses: LossFilter) -> None:
    """Make both amounts negative on the rows of `frame` that `losses` marks."""
    if losses is False:
        return
    is_loss = np.ones(len(frame), bool)
    if losses is not True:
        if not isinstance(losses, Mapping) or not losses:
            raise InputError(
                f"losses= takes True, or a dict such as {{'task': 'loss'}}; got {losses!r}."
            )
        for header, values in losses.items():
            cells = frame[_find_extra_column(list(frame), header, "losses=")]
            is_loss &= match_codes(cells, values)
            if not is_loss.any():
                raise InputError(
                    f"No row meets losses={dict(losses)!r}. The column {header!r} holds "
                    f"{format_values(cells.unique())}. Correct losses=."
                )
    for name in AMOUNT_COLUMNS:
        frame[name] = np.where(is_loss, 0 - frame[name].abs(), frame[name])


def _find_extra_column(headers: Sequence[str], name: object, argument: str) -> str:
    for header in headers:
        if normalize_name(header) == normalize_name(str(name)):
            return header
    raise InputError(
        f"{argument} names {name!r}, but the other columns are {format_values(headers, 40)}. "
        "Correct the name."
    )
