"""Recognise the MCQ-27 in a table, and find its item columns in item order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Any

import pandas as pd

from intertemporal.data import mcq
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.formatting import format_values
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.parsers.quantities import parse_delay
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    check_column_map,
    compute_coverage,
    find_column,
    normalize_name,
    strip_duplicate_suffix,
)
from intertemporal.errors import InputError

ITEM_COUNT = 27
LONG_HEADERS = {
    "item": ("questionid", "item", "question", "itemid", "itemnumber", "questionnumber"),
    "chose_later": ("choselater", "response", "choice", "answer", "chosen"),
}
"""The usual headers of the two columns of a long table, in order of preference."""

_MAPPABLE_COLUMNS = ("participant", "item", "chose_later", "items")
_MIN_RANK_CORRELATION = 0.4
_MIN_SERIES_LENGTH = 20
_DIGITS = re.compile(r"\d+")
_DURATION = re.compile(r"\b\w+ (?:day|week|month)s?\b", re.IGNORECASE)
_MCQ_NAME = re.compile("mcq|kirby|monetarychoice")
_ITEMS_ADVICE = "Name the 27 columns in item order, as in columns={'items': ['Q1', 'Q2', ...]}."

HeaderSeries = dict[int, list[str]]
"""Headers that differ only in one number, by that number."""


def score_header(row: Sequence[str], columns: ColumnMap | None = None) -> float:
    """Return 1 if `row` is the header of a long or a wide table under `columns`, or else 0."""
    columns = check_mcq_columns(columns)
    if "items" in columns:
        return compute_coverage(row, [columns["items"]])
    names = set(map(normalize_name, row))
    expected = [
        {normalize_name(str(columns[name]))} if name in columns else LONG_HEADERS[name]
        for name in LONG_HEADERS
    ]
    return float(all(map(names.intersection, expected)) or _has_item_series(row))


def is_mcq_table(table: CellTable, columns: ColumnMap) -> bool:
    """Return whether `table`, which the user did not declare as the MCQ-27, has its layout.

    Raises:
        InputError: If it has the layout, but no header, label or answer identifies the items.
    """
    if not set(columns) <= set(_MAPPABLE_COLUMNS):
        return False
    headers = list(table.cells)
    if len(headers) >= ITEM_COUNT and _has_item_quotes(get_labels(table).values()):
        return True
    is_long = {"questionid", "response"} <= set(map(normalize_name, headers))
    if not (
        is_long
        or _has_item_series(headers)
        or (len(headers) == ITEM_COUNT + 1 and table.cells.iloc[:, 1:].stack().nunique() <= 4)
    ):
        return False
    sample = table.cells.head(10 * ITEM_COUNT)
    if is_long:
        items = sample[find_column(table, "item", "questionid")].unique()
        is_named = (
            any(_MCQ_NAME.search(normalize_name(str(text))) for text in (*headers, *items))
            or set(OFFER_COLUMNS) <= set(headers)
            or _is_standard_long_table(table)
        )
    else:
        is_named = bool(_find_named_series(headers))
    if is_named or _has_item_quotes(
        set(map(str, sample.to_numpy(object).ravel())), is_partial=True
    ):
        return True
    raise InputError(
        f"{table.name} has the layout of a questionnaire, but nothing identifies its questions as "
        "the items of the MCQ-27. For another questionnaire, give each question's amounts and "
        "delays, as columns or with questions=. If it is the MCQ-27, use read_mcq or score_mcq."
    )


def _is_standard_long_table(table: CellTable) -> bool:
    """Return whether `table` has the full long layout, and answers that follow the items' ranks.

    The ranks are shuffled over the item numbers, so answers to other questions do not follow them.
    """
    cells = table.cells.head(100 * ITEM_COUNT).rename(columns=normalize_name)
    if not ({"subjectid"} <= set(cells) and cells.columns.is_unique):
        return False
    numbers = cells[["questionid", "response"]].apply(pd.to_numeric, errors="coerce")
    ranks = numbers["questionid"].map(mcq.items().set_index("item")["rank"])
    responses = numbers["response"].where(numbers["response"].isin([0, 1, 2]))
    deviations = responses - responses.groupby(cells["subjectid"]).transform("mean")
    is_varied = deviations.abs() > 0
    if ranks.isna().any() or not is_varied.any():
        return False
    return abs(deviations[is_varied].corr(ranks[is_varied])) > _MIN_RANK_CORRELATION


def _has_item_quotes(texts: Iterable[str], *, is_partial: bool = False) -> bool:
    """Return whether `texts` quote half of the items, or if `is_partial`, three later options."""
    numbers = [extract_numbers(text) for text in texts if not is_partial or " " in text]
    numbers = [integers for integers in numbers if not is_partial or len(integers) <= 4]
    is_quoted = [any(x >= set(item[is_partial:]) for x in numbers) for item in mcq.QUESTIONS]
    return sum(is_quoted) >= (3 if is_partial else ITEM_COUNT // 2)


def check_mcq_columns(columns: ColumnMap | None) -> dict[str, Any]:
    mapping = check_column_map(columns, "columns", _MAPPABLE_COLUMNS)
    if "items" in mapping:
        items = mapping["items"]
        mapping["items"] = list(items) if pd.api.types.is_list_like(items) else []
        if not len(mapping["items"]) == len(set(mapping["items"])) == ITEM_COUNT:
            raise InputError("'items' in columns= takes 27 different headers, in item order.")
    return mapping


def get_labels(table: CellTable) -> dict[str, str]:
    return {header: table.labels.get(header, header) for header in table.cells}


def _group_numbered_headers(headers: Sequence[str]) -> list[HeaderSeries]:
    """Return the series of numbered `headers`, such as `MCQ1` to `MCQ27`, longest first."""
    series_by_stem: dict[tuple[str, str], HeaderSeries] = defaultdict(lambda: defaultdict(list))
    for header in headers:
        base_name = strip_duplicate_suffix(header)
        for digits in _DIGITS.finditer(base_name[:80]):
            stem = (
                normalize_name(base_name[: digits.start()]),
                normalize_name(base_name[digits.end() :]),
            )
            series_by_stem[stem][int(digits[0])].append(header)
    return sorted(map(dict, series_by_stem.values()), key=len, reverse=True)


def _is_complete(series: HeaderSeries) -> bool:
    return len(series) == ITEM_COUNT == max(series) - min(series) + 1


def _has_mcq_name(series: HeaderSeries) -> bool:
    return bool(_MCQ_NAME.search(normalize_name(next(iter(series.values()))[0])))


def _find_named_series(headers: Sequence[str]) -> list[HeaderSeries]:
    """Return the series of `headers` that name the questionnaire and cover most items."""
    return [
        x
        for x in _group_numbered_headers(headers)
        if _has_mcq_name(x) and len(x) >= _MIN_SERIES_LENGTH
    ]


def _has_item_series(headers: Sequence[str]) -> bool:
    """Return whether `headers` include a complete or a named series of items."""
    return len(headers) >= _MIN_SERIES_LENGTH and any(
        _is_complete(x) or (_has_mcq_name(x) and len(x) >= _MIN_SERIES_LENGTH)
        for x in _group_numbered_headers(headers)
    )


def find_item_headers(name: str, labels: Mapping[str, str]) -> list[str]:
    """Return the 27 item headers of the table `name` in item order, given each header's label."""
    numbers = {header: extract_numbers(text) for header, text in labels.items()}
    # A label such as `$54 today or $55 in 117 days` identifies its item.
    quoting = [[x for x in labels if numbers[x] >= set(item)] for item in mcq.QUESTIONS]
    if all(len(headers) == 1 for headers in quoting):
        return [headers[0] for headers in quoting]
    ordered = _order_by_header(name, list(labels))
    _check_labels(name, labels, {header: numbers[header] for header in ordered})
    return ordered


def _order_by_header(name: str, headers: Sequence[str]) -> list[str]:
    for candidates in (headers, headers[1:]) if len(headers) == ITEM_COUNT + 1 else (headers,):
        if numbered := _order_by_series(name, candidates):
            return numbered
    longest = next(iter(_group_numbered_headers(headers)), {})
    if len(longest) > ITEM_COUNT // 2:
        missing_items = sorted(set(range(1, ITEM_COUNT + 1)) - set(longest))
        extra_headers = [
            members[0] for number, members in longest.items() if not 1 <= number <= ITEM_COUNT
        ]
        problems = [f"no column for item {format_values(missing_items)}"] * bool(missing_items)
        problems += [f"{format_values(extra_headers)} outside 1 to 27"] * bool(extra_headers)
        raise InputError(
            f"{name}: the MCQ-27 has items 1 to 27, but this table has {', and '.join(problems)}. "
            f"Add an empty column for an item that nobody answered. Or: {_ITEMS_ADVICE}"
        )
    if len(headers) not in (ITEM_COUNT, ITEM_COUNT + 1) or any(
        " #" in header for header in headers
    ):
        raise InputError(
            f"{name}: cannot find the MCQ-27 among its {len(headers)} columns, "
            f"{format_values(headers)}. A wide table has a header, an identifier and 27 item "
            "columns, and a long one has subjectid, questionid and response. " + _ITEMS_ADVICE
        )
    return _order_by_embedded_number(name, headers[-ITEM_COUNT:])


def extract_numbers(text: str) -> set[int]:
    """Return the integers in `text`, and the days in each duration such as `a week`."""
    text = text[:400]
    delays = [parse_delay(phrase, "days")[0] for phrase in _DURATION.findall(text)]
    return {*map(int, _DIGITS.findall(text)), *(round(x) for x in delays if isfinite(x))}


def _check_labels(name: str, labels: Mapping[str, str], numbers: Mapping[str, set[int]]) -> None:
    """Raise if the `numbers` in the `labels`, in header order, contradict the item order."""
    delays = {delay for _, _, delay in mcq.QUESTIONS}
    quoted_count = sum(len(x) > 2 and bool(x & delays) for x in numbers.values())
    is_quoting = quoted_count > ITEM_COUNT // 2 or any(
        integers >= {sooner, later} and len(integers - {header_number}) > 1
        for header_number, integers in enumerate(numbers.values(), 1)
        for sooner, later, _ in mcq.QUESTIONS
    )
    conflicts = [
        header
        for (header, integers), (sooner, later, delay) in zip(
            numbers.items(), mcq.QUESTIONS, strict=True
        )
        if len(integers) > 1 and delay not in integers and not integers >= {sooner, later}
    ]
    if is_quoting and conflicts:
        unmatched = [h for h in numbers if not any(numbers[h] >= set(x) for x in mcq.QUESTIONS)]
        header = (unmatched or conflicts)[0]
        raise InputError(
            f"{name}: the question texts do not follow the item order of the headers, and the "
            f"text of column {header!r}, {labels[header]!r}, does not identify one item. "
            + _ITEMS_ADVICE
        )


def _order_by_series(name: str, headers: Sequence[str]) -> list[str]:
    # Q2 to Q28 are the items only if nothing else could be; MCQ2 to MCQ28 never are.
    complete_series = [
        series
        for series in _group_numbered_headers(headers)
        if _is_complete(series)
        and (min(series) <= 1 or (len(headers) <= ITEM_COUNT + 1 and not _has_mcq_name(series)))
    ]
    named_series = _find_named_series(headers)
    complete_series = (
        [series for series in complete_series if series in named_series]
        if named_series
        else complete_series
    )
    candidates = [series[min(series)][0] for series in complete_series]
    if len(complete_series) == 1:
        candidates = max(complete_series[0].values(), key=len)
    if len(candidates) > 1:
        raise InputError(
            f"{name}: {format_values(candidates)} could each be the same MCQ item. {_ITEMS_ADVICE}"
        )
    return [series[number][0] for series in complete_series for number in sorted(series)]


def _order_by_embedded_number(name: str, headers: Sequence[str]) -> list[str]:
    """Return `headers`, which share no stem, ordered by their numbers, if they have any."""
    numbers = [_DIGITS.findall(header[:80]) for header in headers]
    if not any(numbers):
        return list(headers)
    for index in (0, -1):
        order = [int(digits[index]) if digits else 0 for digits in numbers]
        if sorted(order) == list(range(1, ITEM_COUNT + 1)):
            return [header for _, header in sorted(zip(order, headers, strict=True))]
    raise InputError(
        f"{name}: the numbers in {format_values(headers, 4)} are not the item numbers 1 to 27. "
        + _ITEMS_ADVICE
    )
