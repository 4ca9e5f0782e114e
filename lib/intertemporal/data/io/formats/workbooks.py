"""Read an Excel workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.formats.tables import (
    HEADER_SEARCH_ROW_COUNT,
    CellRow,
    CellTable,
    HeaderScorer,
    build_cell_frame,
    build_column_names,
    check_title_rows,
    find_header,
    parse_header,
    trim_row,
)
from intertemporal.errors import InputError

_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")

NumberFormats = dict[int, set[str]]
"""The number formats of each column, by its index."""


def read_workbook_table(path: Path, score_header: HeaderScorer, sheet: str | None) -> CellTable:
    """Return the table on `sheet`, or on the sheet of `path` that `score_header` ranks highest."""
    from openpyxl import load_workbook

    try:
        with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
            worksheets = {worksheet.title: worksheet for worksheet in workbook.worksheets}
            if sheet is not None and sheet not in worksheets:
                raise InputError(
                    f"{path} has no sheet {sheet!r}. Use one of: {format_values(worksheets)}."
                )
            headers = {
                title: find_header(
                    islice(_iterate_rows(worksheet, defaultdict(set)), HEADER_SEARCH_ROW_COUNT),
                    score_header,
                )
                for title, worksheet in worksheets.items()
                if sheet in (None, title)
            }
            title = max(headers, key=lambda title: headers[title][0])
            (best_score, _), header_index = headers[title]
            tied_titles = [other for other, (score, _) in headers.items() if score[0] == best_score]
            if best_score and len(tied_titles) > 1:
                raise InputError(
                    f"{path}: the sheets {format_values(tied_titles)} all have the columns. "
                    "Pick one with sheet=, or put their rows on one sheet."
                )
            return _read_sheet(path, worksheets[title], header_index)
    except (BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(
            f"{path}: not a readable workbook. Open it in a spreadsheet program, and save it "
            "again as .xlsx with no password, or as .csv."
        ) from error


def _has_formulas(path: Path) -> bool:
    with ZipFile(path) as archive:
        sheets = (name for name in archive.namelist() if "worksheets/" in name)
        return any(_FORMULA_TAG.search(archive.read(name)) for name in sheets)


def _find_uncalculated_rows(path: Path, worksheet: Any, header_index: int) -> dict[int, int]:
    """Return the number of the first row whose formula has no stored value, by column index."""
    from openpyxl import load_workbook

    first_rows: dict[int, int] = {}
    with closing(load_workbook(path, read_only=True)) as workbook:
        formulas = workbook[worksheet.title]
        formulas.reset_dimensions()
        for stored_row, formula_row in islice(
            zip(worksheet, formulas, strict=True), header_index + 1, None
        ):
            for stored, formula in zip(stored_row, formula_row, strict=True):
                # A formula that evaluates to empty text is stored with a string type.
                if formula.data_type == "f" and stored.value is None and stored.data_type == "n":
                    first_rows.setdefault(formula.column - 1, formula.row)
    return first_rows


def _read_sheet(path: Path, worksheet: Any, header_index: int) -> CellTable:
    name = f"{path}, sheet {worksheet.title!r}"
    formats: NumberFormats = defaultdict(set)
    rows = _iterate_rows(worksheet, formats)
    check_title_rows(name, list(islice(rows, header_index)))
    formats.clear()
    grid = list(map(trim_row, rows)) or [[]]
    parse_header(name, grid[0])
    column_count = max(map(len, grid))
    # A sheet's cells cannot shift between columns, so a short row is only padded.
    grid = [row + [""] * (column_count - len(row)) for row in grid]
    headers = build_column_names(grid[0])
    cells = build_cell_frame(np.array(grid, dtype=object), header_index + 1)
    first_rows = (
        _find_uncalculated_rows(path, worksheet, header_index) if _has_formulas(path) else {}
    )
    return CellTable(
        name,
        cells,
        path,
        number_formats={headers[n]: codes for n, codes in formats.items()},
        uncalculated_rows={x: first_rows[n] for n, x in enumerate(headers) if n in first_rows},
    )


def _iterate_rows(worksheet: Any, formats: NumberFormats) -> Iterator[CellRow]:
    worksheet.reset_dimensions()  # Some programs record too small a range, which would hide rows.
    for row in worksheet.iter_rows():
        yield [_read_cell(cell, formats) for cell in row]


def _read_cell(cell: Any, formats: NumberFormats) -> str | float:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else convert_to_text(value)
    if cell.has_style:
        number_format = cell.number_format
        formats[cell.column - 1].add(number_format)
        if type(value) is int and re.fullmatch("00+", number_format):
            return str(value).zfill(len(number_format))  # 7, shown as 007
    return value
