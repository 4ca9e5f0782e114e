"""Expand a path, a directory, a DataFrame or a list of them into files and DataFrames."""

from collections.abc import Collection, Iterable
from io import IOBase
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from zipfile import ZipFile, is_zipfile

import pandas as pd

from intertemporal.data.io.directories import (
    WORKBOOK_SUFFIXES,
    SkippedFiles,
    list_data_files,
    select_task,
)
from intertemporal.errors import InputError

SourceItem: TypeAlias = str | PathLike[str] | pd.DataFrame
Source: TypeAlias = SourceItem | Iterable[SourceItem]

MAX_BYTES = 500_000_000
"""The maximum total size of the files of one call. A workbook counts at its unpacked size."""


def expand_source(
    source: Source, tasks: Collection[str] | None = None
) -> tuple[list[Path | pd.DataFrame], SkippedFiles]:
    """Return the files and DataFrames in `source`, in order, and the skipped files.

    `tasks` selects among the BIDS tasks of a directory. Raise if the files exceed `MAX_BYTES`.
    """
    skipped_files: SkippedFiles = {}
    if isinstance(source, str | PathLike | pd.DataFrame | IOBase) or not isinstance(
        source, Iterable
    ):
        source = [source]
    items: list[Path | pd.DataFrame] = []
    for item in source:
        if isinstance(item, pd.DataFrame):
            items.append(item)
        elif isinstance(item, str | PathLike):
            items.extend(_list_files(Path(item).expanduser(), tasks, skipped_files))
        else:
            raise InputError(
                f"Cannot read choices from {type(item).__name__}. "
                "Give a path, a directory, a DataFrame, or a list of them."
            )
    if not items:
        raise InputError("The list of files is empty. Check the pattern or directory that made it.")
    _check_files([item for item in items if isinstance(item, Path)])
    return items, skipped_files


def _list_files(
    path: Path, tasks: Collection[str] | None, skipped_files: SkippedFiles
) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        advice = "For a pattern, pass Path(directory).glob(pattern)." if "*" in str(path) else ""
        raise InputError(
            f"There is no file or directory {str(path)!r}. {advice or 'Check the path.'}"
        )
    return select_task(list_data_files(path, skipped_files), tasks, skipped_files)


def _check_files(files: list[Path]) -> None:
    resolved_paths: set[Path] = set()
    byte_count = 0
    for file in files:
        if (resolved := file.resolve()) in resolved_paths:
            raise InputError(f"{file} is given twice, which would double its trials. List it once.")
        resolved_paths.add(resolved)
        byte_count += _get_unpacked_size(file)
        if byte_count > MAX_BYTES:
            raise InputError(
                f"{file} takes the input over the limit of {MAX_BYTES / 1e6:,.0f} MB. Remove "
                "columns that you do not need, or load it with pandas and pass the DataFrame."
            )


def _get_unpacked_size(file: Path) -> int:
    if file.suffix.lower() in WORKBOOK_SUFFIXES and is_zipfile(file):
        with ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist())
    return file.stat().st_size
