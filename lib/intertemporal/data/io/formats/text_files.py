"""Read a file of comma-, semicolon- or tab-separated text."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.formats.tables import (
    HEADER_SEARCH_ROW_COUNT,
    CellRow,
    CellTable,
    HeaderScorer,
    build_cell_frame,
    check_title_rows,
    find_header,
    map_distinct,
    parse_header,
)
from intertemporal.errors import InputError

_SEPARATORS = (",", ";", "\t")


def read_text_table(path: Path, score_header: HeaderScorer, encoding: str) -> CellTable:
    """Return the table in the delimited text file `path`, without its title and blank rows."""
    try:
        with path.open(encoding=encoding) as file:
            if any("\0" in chunk for chunk in iter(partial(file.read, 2**20), "")):
                raise UnicodeError  # Binary, or UTF-16 with no byte-order mark.
            first_lines = list(islice(_seek_line(file, 0), HEADER_SEARCH_ROW_COUNT))
            separator, title_rows, header_line = _detect_separator(first_lines, score_header)
            check_title_rows(str(path), title_rows)
            header_row_number = len(title_rows) + 1
            column_count = _count_columns(
                path, _seek_line(file, header_line), separator, header_row_number
            )
            cells = build_cell_frame(
                _normalize_grid(_read_grid(_seek_line(file, header_line), separator, column_count)),
                header_row_number,
            )
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path}: cannot be read as {encoding.removesuffix('-sig')} text. Save it as "
            "'CSV UTF-8' or .xlsx, or name its encoding: encoding='cp1252' for Excel's plain CSV "
            "in western Europe and the Americas, 'utf-16' for its 'Unicode text'."
        ) from error
    return CellTable(str(path), cells, path, separator)


def _detect_separator(
    lines: list[str], score_header: HeaderScorer
) -> tuple[str, list[CellRow], int]:
    """Return the separator that gives the best header, the title rows, and their line count."""
    candidates = []
    for separator in sorted(_SEPARATORS, key="".join(lines[:1]).count, reverse=True):
        rows, offsets = _split_leniently(lines, separator)
        score, header_index = find_header(rows, score_header)
        candidates.append((score, (separator, rows[:header_index], offsets[header_index])))
        if score[0] == 1:
            break
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _split_leniently(lines: list[str], separator: str) -> tuple[list[CellRow], list[int]]:
    """Return the rows in `lines` up to the first error, and the line offset of each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, offsets = [], [0]
    with suppress(csv.Error):  # Reported, with its row, when the table itself is read.
        for row in reader:
            rows.append(row)
            offsets.append(reader.line_num)
    return rows, offsets


def _seek_line(file: TextIO, line_index: int) -> TextIO:
    file.seek(0)
    for _ in range(line_index):
        file.readline()
    return file


def _count_columns(path: Path, lines: Iterable[str], separator: str, header_row_number: int) -> int:
    """Return the number of cells in the header, which is the first row in `lines`.

    Raise for a non-blank row of another length, whose cells may be in the wrong columns.
    """
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    row_number = header_row_number - 1
    try:
        column_count, row_number = len(parse_header(str(path), next(rows, []))), header_row_number
        for row_number, row in enumerate(rows, header_row_number + 1):
            cell_count = len(row)
            if (
                cell_count != column_count
                and "".join(row[column_count:] if cell_count > column_count else row).strip()
            ):
                raise _build_row_length_error(f"{path}, row {row_number}", row, column_count)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {row_number + 1}: cannot be split into cells ({error}). "
            'Look for a quotation mark (") that is not closed at the end of its cell.'
        ) from error
    return column_count


def _build_row_length_error(location: str, row: CellRow, column_count: int) -> InputError:
    advice = (
        "Put quotes around any value that contains the separator, or name the extra column."
        " R's write.table needs row.names = FALSE."
        if len(row) > column_count
        else "Give every column a cell, even an empty one, or delete the row if it is not a trial."
    )
    return InputError(
        f"{location}: the header has {column_count} cells, but this row has {len(row)}: "
        f"{format_values(row)}. {advice}"
    )


def _read_grid(file: TextIO, separator: str, column_count: int) -> np.ndarray:
    """Return the cells of every row of `file`, blank ones included. Equal cells share an object."""
    frame = pd.read_csv(
        file,
        sep=separator,
        names=range(column_count),
        usecols=range(column_count),
        index_col=False,
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    return np.array(frame.to_numpy(), order="F")


def _normalize_grid(grid: np.ndarray) -> np.ndarray:
    """Apply `as_text` in place to `grid`, skipping the columns that it would not change."""
    for column in grid.T:
        column_text = "".join(column.tolist())
        if not (column_text.isascii() and column_text.isprintable()) or " " in column_text:
            column[:] = map_distinct(column, convert_to_text, "", object)
    return grid
