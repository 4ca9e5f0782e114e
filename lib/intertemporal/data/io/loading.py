"""Load a source as non-empty tables of cells, filtered by `where`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pandas as pd

from intertemporal.data.extra_columns import ColumnNames, resolve_column_names
from intertemporal.data.io import row_filters
from intertemporal.data.io.directories import (
    UNSUPPORTED_SUFFIXES,
    WORKBOOK_SUFFIXES,
    get_task_label,
)
from intertemporal.data.io.formats.tables import CellTable, HeaderScorer, build_frame_table
from intertemporal.data.io.formats.text_files import read_text_table
from intertemporal.data.io.formats.workbooks import read_workbook_table
from intertemporal.data.io.integrity.identities import REPEATED_ID_POLICIES
from intertemporal.data.io.parsers.answers import normalize_code, normalize_codes
from intertemporal.data.io.participants import parse_path_columns
from intertemporal.data.io.schemas.column_terms import PATH_COLUMNS
from intertemporal.data.io.schemas.headers import normalize_name
from intertemporal.data.io.sources import Source, expand_source
from intertemporal.errors import InputError, build_unknown_name_error

_BIDS_LEVEL = re.compile(r"(sub|ses)-[^\W_]+|func|beh|eeg|meg|ieeg|nirs")
_ARCHIVE_SUFFIXES = (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar")


def load_tables(
    source: Source,
    score_header: HeaderScorer,
    encoding: str,
    sheet: str | None,
    where: row_filters.RowFilter | None,
    ignore_columns: ColumnNames | None = (),
    repeated_ids: str | None = None,
) -> list[CellTable]:
    """Return the table of each file and DataFrame in `source`, without the rows that are not data.

    `score_header` identifies the header row. The other arguments are those of `read_choices`.
    """
    if not isinstance(where, Mapping | None):
        raise InputError(
            f"where= takes a dict from headers to values, such as {{'task': 'choice'}}; "
            f"got {where!r}."
        )
    if repeated_ids not in (None, *REPEATED_ID_POLICIES):
        raise build_unknown_name_error("repeated_ids", repeated_ids, REPEATED_ID_POLICIES)
    where = where or {}
    items, skipped_files = expand_source(
        source, normalize_codes(where["task"]) if "task" in where else None
    )
    tables = [
        build_frame_table(item, f"DataFrame {number}" if len(items) > 1 else "The DataFrame")
        if isinstance(item, pd.DataFrame)
        else _read_file(item, score_header, encoding, sheet)
        for number, item in enumerate(items, 1)
    ]
    headers = dict.fromkeys(header for table in tables for header in table.cells)
    ignored_headers = resolve_column_names(ignore_columns, [*headers, *PATH_COLUMNS, "task"])
    selected = []
    for table, directory in zip(tables, _get_relative_directories(tables), strict=True):
        table = replace(
            table,
            directory=directory,
            skipped_files=skipped_files,
            ignore_columns=ignored_headers,
            repeated_ids=repeated_ids,
        )
        path_values = _get_filterable_path_values(table) if where else {}
        if any(
            normalize_code(path_values[name]) not in normalize_codes(where[name])
            for name in path_values.keys() & where
        ):
            skipped_files[str(table.path)] = "excluded by where="
            continue
        if len(tables) > 1 and table.cells.empty and table.path and get_task_label(table.path):
            table.check_calculated(table.uncalculated_rows)
            skipped_files[str(table.path)] = "BIDS log with a header and no rows"
            continue
        row_filter = {name: values for name, values in where.items() if name not in path_values}
        selected.append(row_filters.filter_rows(_drop_non_data_rows(table), row_filter))
    if not selected:
        raise InputError(
            f"No file has rows that meet where={dict(where)!r}. Check the files and where=."
        )
    return selected


def _read_file(
    path: Path, score_header: HeaderScorer, encoding: str, sheet: str | None
) -> CellTable:
    if path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: cannot read {path.suffix} files. Save it as .xlsx or .csv.")
    if path.suffix.lower() in _ARCHIVE_SUFFIXES:
        raise InputError(f"{path} is an archive. Unpack it, and pass the files or the directory.")
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return read_workbook_table(path, score_header, sheet)
        return read_text_table(path, score_header, encoding)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be opened ({error.strerror or error}). "
            "Close it in other programs, and check that you may read it."
        ) from error


def _drop_non_data_rows(table: CellTable) -> CellTable:
    table = row_filters.drop_repeated_headers(table)
    if len(table.cells) == 0 or len((table := row_filters.drop_survey_headers(table)).cells) == 0:
        table.check_calculated(table.uncalculated_rows)
        raise InputError(f"{table.name} is empty: it has no trials. Give one row for each.")
    return row_filters.drop_survey_non_responses(table)


def _get_relative_directories(tables: list[CellTable]) -> list[str]:
    """Return the directory of each of `tables` below their common one, without BIDS levels."""
    parents = {table.path.parent for table in tables if table.path}
    parts = {parent: Path(os.path.abspath(parent)).parts for parent in parents}
    levels = zip(*parts.values(), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    names = {
        parent: "/".join(x for x in components[depth:] if not _BIDS_LEVEL.fullmatch(x))
        for parent, components in parts.items()
    }
    return [names[table.path.parent] if table.path else "" for table in tables]


def _get_filterable_path_values(table: CellTable) -> dict[str, object]:
    """Return the values of the path of `table` that `where` can test and no column shadows."""
    values = parse_path_columns(table) if table.path else {}
    names = {*PATH_COLUMNS, *(["task"] if values.get("task") else [])} - set(
        map(normalize_name, table.cells)
    )
    return {name: values[name] for name in names & values.keys()}
