"""Match the headers of a table of trials: by the user's map, by standard names or by layout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

from intertemporal.data.features import OFFER_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.io import participants
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.parsers.answers import YES_IS_LATER
from intertemporal.data.io.schemas import side_columns
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    build_missing_columns_error,
    check_column_map,
    check_distinct_headers,
    compute_coverage,
    find_columns,
    find_mapped_columns,
    normalize_name,
    parse_bracketed_suffix,
)
from intertemporal.data.io.schemas.layouts import LAYOUTS, ToolLayout
from intertemporal.data.io.stacking import ColumnMatch
from intertemporal.errors import InputError

_MAPPABLE_COLUMNS = (
    *STANDARD_COLUMNS,
    *side_columns.SIDE_OFFER_COLUMNS,
    "side_chosen",
    "side_later",
)
_ANSWER_HEADERS = ("choice", "response", "chosen")
_INDIFFERENCE_HEADERS = ({"id", "x", "y"}, {"del", "indiff"}, {"delay", "indifference"})
_MAPPING_ADVICE = (
    "Rename them, or pass a map from the standard names to these, as in "
    "columns={'amount_later': 'LL amount'}."
)


def get_option_columns(match: ColumnMatch) -> Sequence[str]:
    """Return the standard names of the two amounts and the two delays in `match`."""
    return (
        OFFER_COLUMNS
        if {*match.headers, *match.constants}.isdisjoint(side_columns.SIDE_OFFER_COLUMNS)
        else side_columns.SIDE_OFFER_COLUMNS
    )


class ColumnMatcher:
    """Finds the standard columns of a table, given the user's `columns` and `constants`."""

    def __init__(self, columns: ColumnMap | None, constants: Mapping[str, object] | None) -> None:
        self.columns = check_column_map(columns, "columns", _MAPPABLE_COLUMNS)
        self.constants = check_column_map(
            constants, "constants", (*OFFER_COLUMNS, *side_columns.SIDE_OFFER_COLUMNS)
        )
        self._specified_names = {*self.columns, *self.constants}
        for name, value in self.constants.items():
            if self.columns.get(name) is not None or not isinstance(value, Real | str):
                raise InputError(
                    f"Give {name} either one number in constants= or a header in columns=."
                )
        for name in (*OFFER_COLUMNS, *side_columns.SIDE_OFFER_COLUMNS):
            if self.columns.get(name, name) is None and name not in self.constants:
                raise InputError(
                    f"Every trial needs {name}. Name its column in columns=, or give its value, "
                    f"as in constants={{{name!r}: 0}}."
                )
        if self._specified_names & set(OFFER_COLUMNS) and self._specified_names & set(
            side_columns.SIDE_OFFER_COLUMNS
        ):
            raise InputError("Name the options either as sooner and later, or as left and right.")
        answer_column = "side_chosen" if "side_chosen" in self.columns else "chose_later"
        header_maps = [
            {name: name for name in names}
            for names in (
                (*OFFER_COLUMNS, answer_column),
                (*side_columns.SIDE_OFFER_COLUMNS, "side_chosen"),
            )
        ]
        header_maps += [layout.headers for layout in LAYOUTS]
        header_lists = (
            [
                self.columns.get(name, header)
                for name, header in header_map.items()
                if name not in ("participant", *self.constants)
            ]
            for header_map in header_maps
        )
        self._expected_headers = [
            [header for header in headers if header is not None] for headers in header_lists
        ]
        self._expected_headers.append([*self._expected_headers[0][:-1], "choice"])
        self._match_cache: dict[tuple[str, ...], ColumnMatch] = {}

    def score_header(self, row: Sequence[str]) -> float:
        """Return the fraction of the required columns in `row`, or 0 if it could be coincidence."""
        fraction = compute_coverage(row, self._expected_headers)
        return fraction if fraction >= 0.5 else 0

    def match_table(self, table: CellTable) -> ColumnMatch:
        """Return the match of `table`, cached by its headers. Raise if it lacks a column."""
        headers = tuple(table.cells)
        if headers not in self._match_cache:
            self._match_cache[headers] = self._build_match(table)
        return replace(self._match_cache[headers], table=table)

    def _build_match(self, table: CellTable) -> ColumnMatch:
        headers = find_mapped_columns(table, self.columns)
        headers |= find_columns(
            table, {name: name for name in STANDARD_COLUMNS}, self._specified_names
        )
        side_names = ["side_chosen"] * ("chose_later" not in {*headers, *self._specified_names})
        side_names += (
            ["side_later"]
            if set(OFFER_COLUMNS) & {*headers, *self._specified_names}
            else side_columns.SIDE_OFFER_COLUMNS
        )
        headers |= find_columns(table, {name: name for name in side_names}, self._specified_names)
        match = ColumnMatch(
            table,
            headers,
            self.constants,
            "column map" if self._specified_names else "standard columns",
        )
        if "side_chosen" in headers:
            if "chose_later" not in self._specified_names:
                headers.pop("chose_later", None)
            match = replace(match, layout=f"{match.layout}, left and right options")
        elif get_option_columns(match) is OFFER_COLUMNS and not self._specified_names >= set(
            OFFER_COLUMNS
        ):
            layout_matches = (self._match_layout(table, match, layout) for layout in LAYOUTS)
            match = next(filter(None, layout_matches), match)
        if not {"chose_later", "side_chosen"} & {*match.headers, *self._specified_names}:
            candidates = [
                header for header in table.cells if normalize_name(header) in _ANSWER_HEADERS
            ]
            if len(candidates) == 1:
                match = replace(match, headers={**match.headers, "chose_later": candidates[0]})
        if normalize_name(match.headers.get("chose_later", "")) == "choselater":
            match = replace(match, answer_mapping=YES_IS_LATER)
        self._check_match(table, match)
        return match

    def _match_layout(
        self, table: CellTable, match: ColumnMatch, layout: ToolLayout
    ) -> ColumnMatch | None:
        """Return `match` completed by `layout`, if `table` has its options and answers."""
        expected = layout.headers
        if (
            compute_coverage(
                list(table.cells), [[expected[name] for name in OFFER_COLUMNS if name in expected]]
            )
            < 1
        ):
            return None
        layout_headers = find_columns(table, expected)
        headers = {
            name: header
            for name, header in layout_headers.items()
            if name not in self._specified_names
        }
        headers |= match.headers
        if "chose_later" not in {*headers, *self._specified_names}:
            return None
        required = set(expected) - (set() if layout.requires_participant else {"participant"})
        is_complete = required <= set(layout_headers) and all(
            headers.get(name) == layout_headers[name] for name in required - {"participant"}
        )
        if not is_complete and all(
            name in match.headers for name in OFFER_COLUMNS if name in headers
        ):
            return None
        if "participant" not in {*headers, *self._specified_names}:
            headers |= participants.find_explicit_participant_header(table)
        implied_constants = {} if "delay_sooner" in {*headers, *expected} else {"delay_sooner": 0}
        return ColumnMatch(
            table,
            headers,
            implied_constants | self.constants,
            layout.name,
            layout.answer_mapping if is_complete else {},
        )

    def _check_match(self, table: CellTable, match: ColumnMatch) -> None:
        headers, options = match.headers, get_option_columns(match)
        missing_names = [name for name in options if name not in {*headers, *match.constants}]
        if not {"chose_later", "side_chosen"} & {*headers, *self._specified_names}:
            missing_names.append("chose_later" if options is OFFER_COLUMNS else "side_chosen")
        if "side_chosen" in headers and options is OFFER_COLUMNS and "side_later" not in headers:
            missing_names.append("side_later")
        if missing_names:
            raise build_missing_columns_error(
                table, missing_names, _format_advice(table, missing_names)
            )
        if {"chose_later", "side_chosen"} <= set(headers):
            raise InputError("Name either chose_later or side_chosen in columns=, not both.")
        check_distinct_headers(table, headers)
        amounts = [headers[name] for name in options[::2] if name not in self._specified_names]
        if len(set(map(parse_bracketed_suffix, amounts)) - {""}) > 1:
            raise InputError(
                f"{table.name}: {amounts[0]!r} and {amounts[1]!r} name different units. "
                "Put both amounts in one unit, and say so in the headers."
            )


def _format_advice(table: CellTable, missing_names: Sequence[str]) -> str:
    headers = list(table.cells)
    if compute_coverage(headers, _INDIFFERENCE_HEADERS) == 1:
        return "These are indifference points, not choices. Read them with read_indifference."
    for layout in LAYOUTS[1:]:
        expected = [header for name, header in layout.headers.items() if name != "participant"]
        missing_headers = [
            header for header in expected if not compute_coverage(headers, [[header]])
        ]
        if len(missing_headers) == 1:
            return (
                f"That is the layout of {layout.name}, but for {missing_headers[0]!r}. "
                + _MAPPING_ADVICE
            )
    if missing_names == ["chose_later"]:
        return f"{_MAPPING_ADVICE} For trials with no answers, add 'chose_later': None to it."
    return f"{_MAPPING_ADVICE} For an amount or delay that never changes, use constants=."
