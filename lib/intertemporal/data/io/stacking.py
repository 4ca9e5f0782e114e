"""Stack tables into one, in which each cell can be traced to its file, row and header."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.data.checks import reject_cells
from intertemporal.data.io.formats.tables import CellTable


@dataclass(frozen=True)
class ColumnMatch:
    """A table, the header of each standard column in it, and the constant for each other one."""

    table: CellTable
    headers: Mapping[str, str]
    constants: Mapping[str, object] = field(default_factory=dict)
    layout: str = ""
    answer_mapping: Mapping[str, float] = field(default_factory=dict)
    """The value of `chose_later` for each answer code, if the header or the layout defines it."""
    is_participant_inferred: bool = False
    """Whether the table counts as one participant only because it has no identifier."""


@dataclass(frozen=True)
class StackedTable:
    """The rows of all tables, under the standard names and then the `extra_columns`.

    The index of `cells` has each row's index from before any row was filtered out.
    """

    cells: pd.DataFrame
    matches: Sequence[ColumnMatch]
    extra_columns: Sequence[str]

    @cached_property
    def _row_offsets(self) -> np.ndarray:
        return np.cumsum([0, *(len(match.table.cells) for match in self.matches)])

    @cached_property
    def table_indices(self) -> np.ndarray:
        """The index in `matches` of each row's table."""
        return np.searchsorted(self._row_offsets, self.cells.index, side="right") - 1

    @property
    def participants(self) -> pd.Series:
        """The participant of each row, indexed from 0."""
        return self.cells["participant"].reset_index(drop=True)

    @property
    def skipped_row_count(self) -> int:
        """The number of rows that were excluded before or after stacking."""
        return sum(x.table.skipped_row_count + len(x.table.cells) for x in self.matches) - len(
            self.cells
        )

    def compute_table_mask(self, row_mask: ArrayLike) -> np.ndarray:
        """Return the mask of the tables that have a row in `row_mask`."""
        return (
            np.bincount(self.table_indices[np.asarray(row_mask)], minlength=len(self.matches)) > 0
        )

    def locate_cell(self, index: int, name: str) -> str:
        """Return the source location of row `index` of the column `name`, for an error message."""
        table_index = self.table_indices[index]
        match = self.matches[table_index]
        if name in match.constants:
            return f"{match.table.name}, the constant {name}"
        row = self.cells.index[index] - self._row_offsets[table_index]
        return match.table.locate_cell(row, match.headers.get(name, name))

    def reject_cells(self, is_invalid: ArrayLike, name: str, problem: str) -> None:
        """Raise `problem` for the first cell of the column `name` in the mask `is_invalid`."""
        reject_cells(is_invalid, self.cells[name], self.locate_cell, problem)


def stack_tables(matches: Sequence[ColumnMatch], reserved: Collection[str]) -> StackedTable:
    """Stack `matches`. An extra column with a `reserved` name gains the suffix `_source`."""
    spellings: dict[str, str] = {}
    parts: dict[str, dict[int, pd.Series | np.ndarray]] = {}
    updated_matches = []
    for table_index, match in enumerate(matches):
        cells = match.table.cells
        match.table.check_calculated(match.headers.values())
        headers = {**match.headers, **_name_extra_columns(match, spellings, reserved)}
        grid = dict(zip(cells, cells.to_numpy().T, strict=True)) if match.table.path else cells
        for name, header in headers.items():
            parts.setdefault(name, {})[table_index] = grid[header]
        constants = {name: value for name, value in match.constants.items() if name not in headers}
        for name, value in constants.items():
            dtype = object if isinstance(value, str) else None
            parts.setdefault(name, {})[table_index] = np.array([value], dtype).repeat(len(cells))
        updated_matches.append(replace(match, headers=headers, constants=constants))
    row_counts = [len(match.table.cells) for match in matches]
    table_indices = np.repeat(np.arange(len(row_counts)), row_counts)
    columns = {name: _concatenate_column(pieces, table_indices) for name, pieces in parts.items()}
    extras = [name for name in columns if name not in reserved]
    return StackedTable(
        pd.DataFrame(columns, pd.RangeIndex(len(table_indices)), copy=False),
        updated_matches,
        extras,
    )


def _concatenate_column(
    pieces: Mapping[int, pd.Series | np.ndarray], table_indices: np.ndarray
) -> pd.Series:
    """Return the column made of `pieces`, with NaN in the rows of tables that have no piece."""
    if all(isinstance(piece, np.ndarray) for piece in pieces.values()):
        values = np.concatenate(list(pieces.values()))
        column = pd.Series(values, dtype=values.dtype, copy=False)
    else:
        column = pd.concat(map(pd.Series, pieces.values()), ignore_index=True)
    if len(column) == len(table_indices):
        return column
    return column.set_axis(np.flatnonzero(np.isin(table_indices, list(pieces)))).reindex(
        range(len(table_indices))
    )


def _name_extra_columns(
    match: ColumnMatch, spellings: dict[str, str], reserved: Collection[str]
) -> dict[str, str]:
    """Return the header of each extra column of `match`, by its first spelling in `spellings`."""
    headers = list(match.table.cells)
    names: dict[str, str] = {}
    for header in headers:
        if header not in match.headers.values():
            name = spellings.setdefault(header.casefold(), header)
            name = header if name in headers else name
            while name in reserved or name in names:
                name += "_source"
            names[name] = header
    return names
