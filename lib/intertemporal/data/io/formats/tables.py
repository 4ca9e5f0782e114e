"""The table of raw cells that every file format produces, and the detection of its header."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.errors import InputError

HeaderScorer = Callable[[Sequence[str]], float]
"""Returns the fraction of the required columns that a row names."""

CellRow = list[Any]

HEADER_SEARCH_ROW_COUNT = 100
"""The number of leading rows that are searched for the header."""

_NUMERAL = re.compile(r"[-+]?[\d.,]+")


@dataclass(frozen=True)
class CellTable:
    """Cells under their headers, indexed by the row number that a spreadsheet would show.

    A cell of a text file is text with no spaces around it, and `""` when empty. A workbook's
    numbers stay numbers, and a DataFrame keeps its types and its row labels.
    """

    name: str
    cells: pd.DataFrame
    path: Path | None = None
    separator: str | None = None
    skipped_row_count: int = 0
    """The number of non-blank rows below the header that were filtered out."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The text of the question under each header, in a survey's export."""
    number_formats: Mapping[str, set[str]] = field(default_factory=dict)
    """The number formats under each header, in a workbook."""
    is_unpivoted: bool = False
    """Whether each row was one cell of the file, and is indexed by that cell's row and header."""
    uncalculated_rows: Mapping[str, int] = field(default_factory=dict)
    """The first row with a formula that has no stored value, under each header of a workbook."""
    directory: str = ""
    """The file's directory, relative to that of all the files, without BIDS components."""
    skipped_files: Mapping[str, str] = field(default_factory=dict)
    """The files of the whole source that were skipped, with the reasons."""
    ignore_columns: tuple[str, ...] = ()
    """The headers that the user declared irrelevant."""
    repeated_ids: str | None = None
    """The `repeated_ids` argument: the policy for an identifier that occurs in several tables."""

    def drop_rows(self, mask: np.ndarray) -> "CellTable":
        """Return the table without the rows in `mask`, which are counted as skipped."""
        if not mask.any():
            return self
        return replace(
            self,
            cells=self.cells[~mask],
            skipped_row_count=self.skipped_row_count + int(mask.sum()),
        )

    def check_calculated(self, headers: Iterable[str]) -> None:
        """Raise if one of the columns `headers` has a formula with no stored value."""
        for header in headers:
            if header in self.uncalculated_rows:
                raise InputError(
                    f"{self.name}, row {self.uncalculated_rows[header]}, column {header!r}: the "
                    "formula has no stored value. Open the workbook in a spreadsheet program and "
                    "save it, which calculates and stores the values, then read it again."
                )

    def locate_cell(self, index: int, column: str) -> str:
        """Return the location of the cell at row `index` of `column`, for an error message."""
        row = self.cells.index[index]
        if not self.is_unpivoted:
            return f"{self.name}, row {row}, column {column!r}"
        if column.startswith(("amount_", "delay_")):
            return f"questions=, {column} of {row[1]!r}"
        return f"{self.name}, row {row[0]}, column {row[1] if column == 'response' else column!r}"


def map_distinct(
    cells: pd.Series | np.ndarray, function: Callable[[Any], Any], default: Any, dtype: Any = None
) -> np.ndarray:
    """Return `function` of each of `cells`, or `default` for NaN, with one call for each value."""
    codes, levels = pd.factorize(cells)
    return np.array([*map(function, levels), default], dtype)[codes]


def build_frame_table(frame: pd.DataFrame, name: str) -> CellTable:
    """Return `frame` as the table `name`, without blank rows. A named index becomes a column."""
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    cells = frame.reset_index(levels) if levels else frame
    cells = cells.set_axis(build_column_names(cells.columns), axis=1)
    is_blank_row = np.ones(len(cells), bool)
    for header in sorted(cells, key=lambda header: cells[header].dtype.kind == "O"):
        candidates = cells[header][is_blank_row]
        is_blank_row[is_blank_row] = candidates.isna() | (
            candidates.dtype.kind == "O" and candidates.isin([""])
        )
    return CellTable(name, cells[~is_blank_row] if is_blank_row.any() else cells)


def find_header(
    rows: Iterable[CellRow], score_header: HeaderScorer
) -> tuple[tuple[float, int], int]:
    """Return the score and the index of the header among `rows`.

    The score is the value of `score_header`, then the number of distinct non-numeric cells.
    """
    scores: list[tuple[float, int]] = []
    for row in rows:
        names = [text for cell in row if (text := convert_to_text(cell))]
        non_numeric = {name for name in names if not _NUMERAL.fullmatch(name)}
        scores.append((score_header(names) if len(names) > 1 else 0, len(non_numeric)))
        if scores[-1][0] == 1:
            break
    best_score = max(scores, default=(0, 0))
    # Of two rows with equal coverage the first is the header, so that no row between is lost.
    tied_indices = (
        n for n, score in enumerate(scores) if score == best_score or score[0] == best_score[0] > 0
    )
    return best_score, next(tied_indices, 0)


def check_title_rows(name: str, rows: list[CellRow]) -> None:
    """Raise if one of `rows`, which precede the header of the table `name`, looks like data."""
    for row_number, row in enumerate(rows, 1):
        if sum(bool(_NUMERAL.fullmatch(convert_to_text(cell))) for cell in row) >= 4:
            raise InputError(
                f"{name}, row {row_number}: {format_values(row)} looks like data, but is above the "
                f"header in row {len(rows) + 1}. Move the header to the top, or delete the row."
            )


def build_cell_frame(grid: np.ndarray, header_row_number: int) -> pd.DataFrame:
    """Return the non-blank rows of `grid`, whose top row is the header at `header_row_number`."""
    header, body = grid[0], grid[1:]
    row_indices = np.flatnonzero(body[:, 0] == "")
    row_indices = np.delete(
        np.arange(len(body)), row_indices[(body[row_indices] == "").all(axis=1)]
    )
    is_used_column = [cell != "" or (body[:, n] != "").any() for n, cell in enumerate(header)]
    if len(row_indices) < len(body) or not all(is_used_column):
        body = body[np.ix_(row_indices, np.flatnonzero(is_used_column))]
    headers = pd.Index(list(compress(build_column_names(header), is_used_column)), dtype=object)
    return pd.DataFrame(
        body, row_indices + header_row_number + 1, headers, dtype=object, copy=False
    )


def parse_header(name: str, row: CellRow) -> CellRow:
    """Return `row` as text without trailing empty cells. Raise if the table `name` is empty."""
    if not (header := trim_row([convert_to_text(cell) for cell in row])):
        raise InputError(f"{name} is empty. It needs a header, then one row for each trial.")
    return header


def trim_row(row: CellRow) -> CellRow:
    """Remove the trailing empty cells of `row` in place, and return it."""
    while row and row[-1] == "":
        row.pop()
    return row


def build_column_names(header: Iterable[object]) -> list[str]:
    """Return unique names for `header`: `column 3` for a blank, and `x #2` for a second `x`."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = base = convert_to_text(cell).lstrip("\ufeff") or f"column {number}"
        occurrence = 1
        while name in names:
            occurrence += 1
            name = f"{base} #{occurrence}"
        names[name] = None
    return list(names)
