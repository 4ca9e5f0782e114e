"""Find columns by normalised header, and parse the unit that a header names."""

import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from intertemporal.data.formatting import format_values
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.parsers.quantities import UNIT_NAMES
from intertemporal.errors import InputError, build_unknown_name_error

ColumnMap = Mapping[str, Any]
"""The file's header for each standard name, or `None` if the file has no such column."""

AMBIGUOUS_UNIT_NAMES = {"second", "min", "mon", *(x for x in UNIT_NAMES if len(x) == 1)}
"""Unit names that also have other meanings, as in "second delay", "min delay" or the key "d"."""

_UNIT_WORDS = "|".join(x for x in UNIT_NAMES if x not in AMBIGUOUS_UNIT_NAMES)
_UNIT = re.compile(rf"(?:^| )(?:in )?({_UNIT_WORDS})(?: |$)")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_DUPLICATE_SUFFIX = re.compile(r" #\d+$")
_memoize = lru_cache(maxsize=4096)  # The files of a directory have the same headers.


@_memoize
def normalize_words(text: str) -> str:
    """Return the lower-case words of `text`: `"Delay_Later (d)"` gives `"delay later d"`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", normalize("NFKC", text))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def normalize_name(text: str) -> str:
    """Return `text` in lower case, without spaces and punctuation."""
    return normalize_words(text).replace(" ", "")


def strip_duplicate_suffix(header: str) -> str:
    """Return `header` as it is in the file: `x #2`, the second column named `x`, gives `x`."""
    return _DUPLICATE_SUFFIX.sub("", header)


def parse_header_unit(header: str) -> str | None:
    """Return the time unit that `header` names, if any."""
    match = _UNIT.search(normalize_words(header))
    return UNIT_NAMES[match[1]] if match else None


def parse_bracketed_suffix(header: str) -> str:
    """Return the lower-case text in brackets at the end of `header`, or `""`."""
    match = _BRACKETS.search(header)
    return match[1].strip().casefold() if match else ""


@_memoize
def _normalize_without_unit(header: str) -> str:
    return _UNIT.sub("", normalize_words(header)).replace(" ", "")


@_memoize
def _normalize_without_brackets(header: str) -> str:
    return normalize_name(_BRACKETS.sub("", header))


def compute_coverage(row: Sequence[str], expected_headers: Iterable[Collection[object]]) -> float:
    """Return the largest fraction that `row` has of any one set in `expected_headers`."""
    names = {
        normalizer(cell)
        for cell in row
        for normalizer in (normalize_name, _normalize_without_unit, _normalize_without_brackets)
    }
    fractions = (
        sum(normalize_name(str(x)) in names for x in headers) / len(headers)
        for headers in expected_headers
        if headers
    )
    return max(fractions, default=0)


def find_column(table: CellTable, name: str, expected: object) -> str | None:
    """Return the header of `table` that best matches `expected`, for the standard column `name`.

    An exact match has priority, then a normalised one, then one that ignores a unit.
    """
    exact_name = str(expected).strip()
    base_names = {header: strip_duplicate_suffix(header) for header in table.cells}
    target = normalize_name(exact_name)
    normalizers = [normalize_name] if target else []
    if target and name.startswith(("delay", "amount", "indifference")):
        normalizers.append(
            _normalize_without_unit if name.startswith("delay") else _normalize_without_brackets
        )
    matches = [header for header in base_names if exact_name in (header, base_names[header])]
    for normalizer in normalizers:
        matches = matches or [
            header for header in base_names if normalizer(base_names[header]) == target
        ]
    if len(matches) > 1:
        raise InputError(
            f"{table.name}: the columns {format_values(matches)} could each be {name}. "
            "Rename or delete all but one."
        )
    return matches[0] if matches else None


def find_columns(
    table: CellTable, expected: ColumnMap, excluded: Container[str] = ()
) -> dict[str, str]:
    """Return the header of each `expected` column that `table` has, except those `excluded`."""
    return {
        name: header
        for name, spelling in expected.items()
        if name not in excluded
        and spelling is not None
        and (header := find_column(table, name, spelling))
    }


def find_mapped_columns(table: CellTable, columns: ColumnMap) -> dict[str, str]:
    """Return the header of each column in the user's map `columns`. Raise if `table` lacks one."""
    headers = find_columns(table, columns)
    if missing_names := [
        name for name in columns if columns[name] is not None and name not in headers
    ]:
        advice = "Correct the names."
        if any(isinstance(columns[name], int | float) for name in missing_names):
            advice = "For a value that is in no column, use constants=."
        raise build_missing_columns_error(
            table, [f"{columns[name]} (for {name})" for name in missing_names], advice
        )
    return headers


def build_missing_columns_error(
    table: CellTable, missing_names: Iterable[str], advice: str
) -> InputError:
    """Return the error for a `table` that lacks the columns `missing_names`."""
    if table.separator and len(table.cells.columns) == 1:
        advice = "Separate the cells with commas, semicolons or tabs."
    return InputError(
        f"{table.name}: missing columns: {', '.join(missing_names)}. "
        f"It has {format_values(table.cells.columns, 40)}. {advice}"
    )


def check_distinct_headers(table: CellTable, headers: Mapping[str, str]) -> None:
    """Raise if `headers` maps two standard names to the same column of `table`."""
    values = list(headers.values())
    if duplicated_names := [name for name, header in headers.items() if values.count(header) > 1]:
        raise InputError(
            f"{table.name}: {format_values(duplicated_names)} would be read from the same column. "
            "Give each its own in columns=."
        )


def check_column_map(mapping: object, argument: str, names: Sequence[str]) -> dict[str, Any]:
    """Return the dict `mapping`, passed as `argument`, ordered by its permitted keys `names`."""
    if not isinstance(mapping, Mapping | None):
        raise InputError(
            f"{argument}= takes a dict, with keys among: {', '.join(names)}; "
            f"got {type(mapping).__name__}."
        )
    for name, header in (mapping or {}).items():
        if name not in names and isinstance(header, str) and header in names:
            raise InputError(
                f"{argument}= goes from the standard name to the file's: {{{header!r}: {name!r}}}."
            )
        if name not in names:
            raise build_unknown_name_error("standard column", name, names)
    return {name: mapping[name] for name in names if mapping and name in mapping}
