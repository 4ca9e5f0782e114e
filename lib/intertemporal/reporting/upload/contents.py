"""Inspection of uploaded files: the sheets, headers and values that the form's lists offer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from os import sep
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from intertemporal.data.formatting import convert_to_text
from intertemporal.data.io.directories import WORKBOOK_SUFFIXES
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.loading import load_tables
from intertemporal.data.io.participants import add_path_columns
from intertemporal.data.io.schemas.matching import ColumnMatcher
from intertemporal.data.io.sources import expand_source
from intertemporal.data.io.stacking import ColumnMatch
from intertemporal.errors import InputError

_MAX_LISTED_VALUES = 100


@contextmanager
def store_uploads(uploads: Iterable[Mapping[str, Any]]) -> Iterator[list[Path]]:
    """Yield temporary files with the uploads' base names, which may name the participants.

    The temporary directory is removed from the message of any `InputError`.
    """
    with TemporaryDirectory() as directory:
        paths = []
        try:
            for upload in uploads:
                path = Path(directory, PureWindowsPath(upload["name"]).name)
                if path.exists():
                    raise InputError(f"Two files are called {path.name}. Rename one of them.")
                path.write_bytes(upload["content"])
                paths.append(path)
            yield paths
        except InputError as error:
            raise InputError(str(error).replace(f"{directory}{sep}", "")) from error


def list_sheets(paths: Sequence[Path]) -> list[str]:
    """Return the sheet names of the readable workbooks among `paths`."""
    from openpyxl import load_workbook

    expand_source(paths)  # Enforce the limit on the unpacked size first.
    names = []
    for path in (path for path in paths if path.suffix.lower() in WORKBOOK_SUFFIXES):
        # `read_tables` reports an unreadable workbook.
        with (
            suppress(BadZipFile, KeyError, OSError, SyntaxError),
            closing(load_workbook(path, read_only=True)) as workbook,
        ):
            names += [sheet.title for sheet in workbook.worksheets]
    return list(dict.fromkeys(names))


def read_tables(paths: Sequence[Path], sheet: str | None, encoding: str) -> list[CellTable]:
    """Return the cells of each file, under the headers that `read_choices` would find."""
    return load_tables(paths, ColumnMatcher(None, None).score_header, encoding, sheet, None)


def list_values(tables: Sequence[CellTable]) -> tuple[dict[str, list[str]], Counter[str]]:
    """Return the distinct values under each header as text, and the number that are not blank.

    A column of measurements gives only the candidates for a code: its most frequent values and
    extremes. The names of several files are listed under `file`, and are not counted.
    """
    values, value_counts = {}, Counter[str]()
    for header, cells in pd.concat([x.cells for x in tables] or [pd.DataFrame()]).items():
        texts = pd.Series(
            list(dict.fromkeys(map(convert_to_text, cells.fillna("").value_counts().index)))
        )
        value_counts[str(header)] = int((texts != "").sum())
        numbers = pd.to_numeric(texts, errors="coerce")
        frame = pd.DataFrame({"number": numbers, "text": texts})
        if len(frame) > _MAX_LISTED_VALUES:
            frame = frame[(frame.index < 5) | numbers.isin([numbers.min(), numbers.max()])]
        values[str(header)] = frame.sort_values(["number", "text"])["text"].tolist()
    if len(tables) > 1:
        values.setdefault("file", [table.path.name for table in tables if table.path])
    return values, value_counts


def list_name_columns(tables: Sequence[CellTable]) -> list[str]:
    """Return the columns, such as `session`, that the reader derives from differing file names."""
    # A mapped participant keeps `add_path_columns` from inferring one, which could raise.
    matches = add_path_columns(
        [ColumnMatch(x, {"participant": ""}, {}) for x in tables], is_id_mapped=True
    )
    return [
        name
        for name in ("session", "run", "task")
        if len({match.constants.get(name) for match in matches}) > 1
    ]


def find_columns(tables: Sequence[CellTable], options: Mapping[str, Any]) -> dict[str, str]:
    """Return the header of each standard column, if `options` and the layout determine it."""
    columns = {
        name: header
        for name, header in options.get("columns", {}).items()
        if isinstance(header, str) and not name.endswith("_unit")
    }
    with suppress(InputError, IndexError):
        return dict(ColumnMatcher(columns, options.get("constants")).match_table(tables[0]).headers)
    return columns
