"""Tables as CSV and xlsx, in which a user's text is never interpreted as a formula."""

import csv
import math
import re
from collections.abc import Mapping
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd

from intertemporal.errors import InputError

MAX_SHEET_ROWS = 1_048_575
# Text that a spreadsheet would evaluate, except a signed number. The apostrophe is included so that
# removing one always restores the original.
_FORMULA_PREFIX = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|['\t\r])")
# Characters that XML forbids, and text that already has the form of the escape `_xHHHH_`.
_XML_ESCAPE_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_MAX_COLUMN_WIDTH = 60


def encode_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as CSV in UTF-8 with a BOM for Excel. An apostrophe escapes each formula."""
    table = table.rename(columns=_escape_formula)
    text_columns = [name for name, column in table.items() if column.dtype.kind not in "biufmM"]
    table[text_columns] = table[text_columns].astype(object).map(_escape_formula)
    contents = table.to_csv(index=False, quoting=csv.QUOTE_MINIMAL, lineterminator="\r\n")
    return contents.encode("utf-8-sig")


def _escape_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_PREFIX.match(cell) else cell


def encode_zip(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a zip archive with a CSV file for each of `tables`."""
    buffer = BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, table in tables.items():
            archive.writestr(f"{name}.csv", encode_csv(table))
    return buffer.getvalue()


def encode_workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return a workbook with a sheet for each of `tables`. Non-numeric cells are typed as text."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    for name, table in tables.items():
        if len(table) > MAX_SHEET_ROWS:
            raise InputError(
                f"The table {name!r} has {len(table):,} rows, and a sheet's limit is "
                f"{MAX_SHEET_ROWS:,}. Export to .zip or .csv instead."
            )
    workbook = Workbook(write_only=True)
    for name, table in tables.items():
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        for column_number, (header, column) in enumerate(table.head(100).items(), 1):
            max_length = max(len(x) if isinstance(x, str) else 10 for x in [str(header), *column])
            sheet.column_dimensions[get_column_letter(column_number)].width = min(
                max_length + 2, _MAX_COLUMN_WIDTH
            )
        for row in (table.columns, *table.itertuples(index=False, name=None)):
            sheet.append([_build_cell(sheet, value) for value in row])
    buffer = BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _build_cell(sheet: Any, value: Any) -> Any:
    if pd.api.types.is_bool(value):
        return bool(value)
    if pd.api.types.is_integer(value) or (pd.api.types.is_float(value) and math.isfinite(value)):
        return value
    if pd.isna(value) is True or str(value) == "":
        return None
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(
        sheet, _XML_ESCAPE_PATTERN.sub(lambda x: f"_x{ord(x[0]):04X}_", str(value))
    )
    cell.data_type = "s"
    if not str(value)[0].isalpha():  # The cell then stays text when it is edited.
        cell.quotePrefix = True
    return cell
