"""Validation of the path of a report or an export."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from intertemporal.errors import InputError


def check_output_path(path: str | PathLike[str], suffixes: Sequence[str]) -> Path:
    """Return `path` if it ends in one of `suffixes`. `write_file` checks that it is writable."""
    if not isinstance(path, str | PathLike) or Path(path).suffix.lower() not in suffixes:
        raise InputError(
            f"`path` must be a file name that ends in {' or '.join(suffixes)}; got {path!r}."
        )
    return Path(path).expanduser()
