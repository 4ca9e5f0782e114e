"""Parse columns of cells as numbers, with one decimal mark for each table and one currency."""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from intertemporal.data.formatting import quote_value
from intertemporal.data.io.directories import BIDS_LOG_SUFFIXES
from intertemporal.data.io.parsers.numerals import (
    DECIMAL_MARKS,
    is_blank,
    parse_numeral,
    parse_numerals,
)
from intertemporal.data.io.parsers.quantities import QuantityParser, parse_currency, parse_duration
from intertemporal.data.io.schemas.headers import parse_bracketed_suffix
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError

_IDENTIFIER = re.compile(r"\n(?:0\d+|\d{16,})\n")
_THOUSANDS_OF_MONEY = re.compile(r"[$£¥₹] ?-?\d+,")
_ROUND_THOUSANDS = re.compile(r"[^\d.+−-].*00\b|00 ?[^\d.]")
_FORMAT_SYMBOL = re.compile(r'\[\$([^\]-]*)|"([^"]*)"|(\S)')
_AMOUNT_FORMAT = "a plain number such as 12.5, or money such as -$5 or 5 €"
_DELAY_FORMAT = "a plain number, or a delay such as 'today', '2 weeks' or '6 mo'"


@dataclass(frozen=True)
class ParsedColumns:
    """The parsed columns that were requested, then the extra columns.

    `units` has the unit written in each cell of a requested column, or `""`.
    """

    frame: pd.DataFrame
    units: Mapping[str, pd.Categorical]


@dataclass(frozen=True)
class _NumericColumn:
    """A column's values under a decimal `point` and under a decimal `comma`."""

    name: str
    point: np.ndarray
    comma: np.ndarray
    blank_mask: np.ndarray
    units: pd.Categorical | None = None

    def match_only(self, mark: str) -> np.ndarray:
        """Return the mask of the cells that are numbers only under the decimal mark `mark`."""
        values, other_values = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return ~np.isnan(values) & np.isnan(other_values)

    @property
    def invalid_mask(self) -> np.ndarray:
        """The mask of the cells that are neither blank nor a number."""
        return np.isnan(self.point) & np.isnan(self.comma) & ~self.blank_mask


def parse_columns(
    stacked: StackedTable,
    parsers: Mapping[str, QuantityParser],
    decimal: str | None,
    nullable: Collection[str] = (),
) -> ParsedColumns:
    """Parse each column in `parsers`, and each extra column of `stacked` that has only numbers.

    `decimal` is the decimal mark, or `None` to detect it. Only the columns in `nullable` may have
    blank cells.
    """
    if decimal not in (None, *DECIMAL_MARKS):
        raise InputError(f"decimal= must be '.' or ','; got {decimal!r}.")
    required = [_parse_column(stacked.cells[name], parser) for name, parser in parsers.items()]
    extras = [
        _parse_column(stacked.cells[name])
        for name in stacked.extra_columns
        if _is_numeric_candidate(stacked.cells[name])
    ]
    extras = [column for column in extras if not column.invalid_mask.any()]
    for column in required:
        advice = "If the row is not a trial, delete it, or select the trials with where=."
        if column.name not in nullable:
            stacked.reject_cells(
                column.blank_mask, column.name, f"the value is missing ({{}}). Fill it in. {advice}"
            )
        expected_format = (
            _DELAY_FORMAT if parsers[column.name] is parse_duration else _AMOUNT_FORMAT
        )
        stacked.reject_cells(
            column.invalid_mask,
            column.name,
            f"{{}} is not a number. Write {expected_format}. {advice}",
        )
    is_comma = (
        _detect_decimal_commas(stacked, required, extras)[stacked.table_indices]
        if decimal is None
        else decimal == ","
    )
    numbers = {}
    for column in (*required, *extras):
        values = np.where(is_comma, column.comma, column.point)
        is_invalid = np.isnan(values) & ~column.blank_mask
        if column.name in parsers:
            problem = f"{{}} is not a number under decimal={decimal!r}. Correct it, or decimal=."
            stacked.reject_cells(is_invalid, column.name, problem)
            numbers[column.name] = values
        elif not is_invalid.any():
            numbers[column.name] = _downcast_integers(values)
    has_files = any(match.table.path for match in stacked.matches)
    columns = {
        name: numbers[name]
        if name in numbers
        else _convert_extra_column(stacked.cells[name], has_files)
        for name in (*parsers, *stacked.extra_columns)
    }
    no_units = pd.Categorical.from_codes(np.zeros(len(stacked.cells), np.int8), [""])
    units = {x.name: no_units if x.units is None else x.units for x in required}
    _check_currency(
        stacked, {name: units[name] for name in parsers if parsers[name] is not parse_duration}
    )
    return ParsedColumns(
        pd.DataFrame(columns, pd.RangeIndex(len(stacked.cells)), copy=False), units
    )


def _parse_column(cells: pd.Series, parser: QuantityParser | None = None) -> _NumericColumn:
    name = str(cells.name)
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(dtype=float, na_value=nan)
        return _NumericColumn(name, values, values, np.isnan(values))
    if cells.dtype.kind == "m" and parser is parse_duration:
        values = (cells / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=nan)
        days = pd.Categorical.from_codes(np.zeros(len(cells), int), ["days"])
        return _NumericColumn(name, values, values, np.isnan(values), days)
    codes, levels = pd.factorize(np.asarray(cells, dtype=object))
    levels = np.append(levels, "")  # The level for NaN, whose code is -1.
    numbers = parse_numerals(levels)
    blank_mask = np.zeros(len(levels), bool)
    unit_by_level = {}
    for index in np.flatnonzero(np.isnan(numbers).all(axis=1)).tolist():
        cell = levels[index]
        blank_mask[index] = is_blank(cell)
        if parser and (parts := parser(str(cell))):
            numbers[index], unit_by_level[index] = parse_numeral(parts[0]), parts[1]
    units = None
    if any(unit_by_level.values()):
        units = pd.Categorical([unit_by_level.get(n, "") for n in range(len(levels))])[codes]
    return _NumericColumn(name, numbers[codes, 0], numbers[codes, 1], blank_mask[codes], units)


def _is_numeric_candidate(cells: pd.Series) -> bool:
    """Return whether `cells` are text that starts with a number and has no identifier like 007."""
    if not (cells.dtype == object or isinstance(cells.dtype, pd.StringDtype)):
        return False
    values = np.asarray(cells, dtype=object)
    first_value = next(
        (cell for cell in values if not (is_blank(cell) or pd.isna(cell) is True)), 0
    )
    if np.isnan(parse_numeral(first_value)).all():
        return False
    cell_types = set(map(type, values))
    if not all(issubclass(cell_type, Hashable) for cell_type in cell_types):
        return False
    texts = values.tolist() if cell_types == {str} else [x for x in values if isinstance(x, str)]
    return not _IDENTIFIER.search("\n".join(["", *texts, ""]))


def _detect_decimal_commas(
    stacked: StackedTable, required: list[_NumericColumn], extras: list[_NumericColumn]
) -> np.ndarray:
    """Return whether each table has a decimal comma, judged by `required` before `extras`."""

    def find_tables_requiring(columns: list[_NumericColumn], mark: str) -> np.ndarray:
        row_mask = np.zeros(len(stacked.cells), bool)
        for column in columns:
            row_mask |= column.match_only(mark)
        return stacked.compute_table_mask(row_mask)

    has_point, has_comma = (
        find_tables_requiring(required, "."),
        find_tables_requiring(required, ","),
    )
    for table_index in np.flatnonzero(has_point & has_comma).tolist():
        first, second = (
            _format_example_cell(stacked, required, mark, table_index) for mark in DECIMAL_MARKS
        )
        raise InputError(
            f"{first} has a decimal point, but {second} has a decimal comma. "
            "Use one decimal mark throughout the file."
        )
    is_comma_separated = np.array([match.table.separator == "," for match in stacked.matches])
    # BIDS requires decimal points, as a comma separator implies.
    is_comma_separated |= [
        match.table.name.endswith(BIDS_LOG_SUFFIXES) for match in stacked.matches
    ]
    is_undecided = ~(has_point | has_comma)
    has_point |= is_undecided & find_tables_requiring(extras, ".")
    has_comma |= (
        is_undecided & find_tables_requiring(extras, ",") & ~is_comma_separated
    )  # In a CSV, "1,2" may be a list.
    is_unresolved = (has_point == has_comma)[stacked.table_indices]
    for column in (*required, *extras) if is_unresolved.any() else ():
        is_ambiguous = is_unresolved & (
            (column.point < column.comma) | (column.point > column.comma)
        )
        cells = zip(
            stacked.cells[column.name][is_ambiguous],
            is_comma_separated[stacked.table_indices[is_ambiguous]],
            strict=True,
        )
        is_ambiguous[is_ambiguous] = [not _implies_decimal_point(*pair) for pair in cells]
        problem = (
            "{} is ambiguous: its mark may set off decimals or thousands, and no other number in "
            "the file settles which. Name the decimal mark with decimal='.' or decimal=','."
        )
        stacked.reject_cells(is_ambiguous, column.name, problem)
    return has_comma & ~has_point


def _implies_decimal_point(cell: str, is_comma_separated: bool) -> bool:
    """Return whether the ambiguous `cell` has a decimal point by convention.

    That holds for `$1,000`, and in a comma-separated file except for a value like `€1.000`.
    """
    if "," in cell:
        return bool(_THOUSANDS_OF_MONEY.search(cell))
    return is_comma_separated and not _ROUND_THOUSANDS.search(cell)


def _format_example_cell(
    stacked: StackedTable, columns: list[_NumericColumn], mark: str, table_index: int
) -> str:
    """Return the location and value of a cell of the table `table_index` that requires `mark`."""
    return next(
        f"{stacked.locate_cell(row, column.name)}: "
        + quote_value(stacked.cells[column.name].iloc[row])
        for column in columns
        for row in np.flatnonzero(
            column.match_only(mark) & (stacked.table_indices == table_index)
        ).tolist()
    )


def _convert_extra_column(cells: pd.Series, has_files: bool) -> pd.Series:
    cells = cells.reset_index(drop=True)
    if has_files and cells.dtype == object:
        return cells.astype(str).where(cells.notna() & (cells != ""))
    return cells


def _downcast_integers(values: np.ndarray) -> np.ndarray:
    is_integral = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if is_integral else values


def _check_currency(stacked: StackedTable, amount_units: Mapping[str, pd.Categorical]) -> None:
    """Raise if `amount_units`, the headers or the number formats name more than one currency."""
    locations: dict[str, str] = {}
    for name, units in amount_units.items():
        for symbol in units[units != ""].unique():
            locations.setdefault(symbol, stacked.locate_cell(int(np.argmax(units == symbol)), name))
        for match in stacked.matches:
            header = match.headers.get(name, "")
            formats = match.table.number_formats.get(header, ())
            symbols = [
                "".join(parts).strip() for text in formats for parts in _FORMAT_SYMBOL.findall(text)
            ]
            for label in (parse_bracketed_suffix(header), *symbols):
                locations.setdefault(
                    parse_currency(label) or "", f"{match.table.name}, column {header!r}"
                )
    descriptions = [
        f"{location} is in {symbol}"
        for symbol, location in locations.items()
        if symbol not in ("", "%")
    ]
    if len(descriptions) > 1:
        raise InputError(
            f"The currencies differ: {descriptions[0]}, but {descriptions[1]}. Convert every "
            "amount to one currency, or read each currency's trials separately."
        )
