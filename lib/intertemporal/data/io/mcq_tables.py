"""Read long or wide tables of answers to the MCQ-27."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from intertemporal.data import mcq
from intertemporal.data.checks import CellLocator, reject_cells
from intertemporal.data.choices import Choices
from intertemporal.data.direction import check_direction
from intertemporal.data.extra_columns import ColumnNames
from intertemporal.data.features import OFFER_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.formatting import convert_to_text
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.io.formats.tables import CellTable, map_distinct
from intertemporal.data.io.loading import load_tables
from intertemporal.data.io.parsers import quoted_offers
from intertemporal.data.io.parsers.answers import (
    MISSING_ANSWER_CODES,
    ONE_IS_LATER,
    AnswerCoding,
    normalize_code,
    normalize_codes,
)
from intertemporal.data.io.parsers.numeric_columns import parse_columns
from intertemporal.data.io.participants import find_participant_header
from intertemporal.data.io.pipeline import read_questionnaire, stack_matches
from intertemporal.data.io.row_filters import RowFilter
from intertemporal.data.io.row_overrides import LossFilter
from intertemporal.data.io.schemas import mcq_columns
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    build_missing_columns_error,
    check_distinct_headers,
    find_column,
    find_mapped_columns,
    normalize_name,
)
from intertemporal.data.io.schemas.mcq_columns import ITEM_COUNT, LONG_HEADERS
from intertemporal.data.io.sources import Source
from intertemporal.data.io.stacking import ColumnMatch, StackedTable
from intertemporal.data.io.wide_tables import check_trial_count, match_identifier
from intertemporal.errors import InputError

_ITEM_LABEL = re.compile(r"(?:[^\W\d].*?)?0*(\d\d?)")
_ITEM_COLUMNS = [f"MCQ item {n}" for n in range(1, ITEM_COUNT + 1)]


def read_mcq(
    source: Source,
    columns: ColumnMap | None = None,
    later: object = None,
    *,
    by: GroupColumns = (),
    missing: object = (),
    where: RowFilter | None = None,
    check_coding: bool = True,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    losses: LossFilter = False,
    ignore_columns: ColumnNames | None = (),
    repeated_ids: str | None = None,
) -> Choices:
    """Read answers to the MCQ-27, from long or wide tables.

    A long table has `subjectid`, `questionid` and `response`. A wide one has an identifier and 27
    item columns, whose order comes from the numbers in their headers if they have any. A table of
    trials with the standard columns, in days, serves too.

    Args:
        source: A path, a directory, a DataFrame, or a list of them.
        columns: The file's names for `participant`, and for `item` and `chose_later` in a long
            table. For a wide one, `items` lists the 27 headers in item order.
        later: The value that means "chose the later option", unless the answers are 0 and 1.
            Answers that are all 1 need it.
        by: Columns that distinguish the sessions of one participant, such as `"session"`.
        missing, where, check_coding, decimal, encoding, sheet: As for `read_choices`.
        losses, ignore_columns, repeated_ids: As for `read_choices`.

    Returns:
        27 trials for each participant and session, in the order of `item`, with delays in days and
        the source's other columns. An item with no answer, or no row, is a missed trial.
    """
    tables = load_tables(
        source,
        partial(mcq_columns.score_header, columns=columns),
        encoding,
        sheet,
        where,
        ignore_columns,
        repeated_ids,
    )
    build = partial(build_choices, columns=columns, decimal=decimal, by=by)
    choices = read_questionnaire(build, tables, later, missing, losses)
    if check_coding:
        check_direction(choices)
    return choices


def _check_unambiguous_coding(
    cells: pd.Series,
    table_indices: np.ndarray,
    stacked: StackedTable,
    session_indices: np.ndarray,
    missing: object,
) -> None:
    """Raise if all `cells` are 1, overall or in a multi-session table: 1/2 coding fits too."""
    missing_codes = MISSING_ANSWER_CODES | normalize_codes(missing)
    codes, levels = pd.factorize(cells)
    is_answer = np.array([*(normalize_code(x) not in missing_codes for x in levels), False])
    is_one = np.array(
        [
            *(normalize_code(x) == "1" and convert_to_text(x).casefold() != "true" for x in levels),
            False,
        ]
    )
    has_one, has_other = (
        np.bincount(table_indices[x[codes]], minlength=len(stacked.matches)) > 0
        for x in (is_one, is_answer & ~is_one)
    )
    for index in np.flatnonzero(has_one & ~has_other).tolist():
        if not has_other.any() or np.ptp(session_indices[table_indices == index]) > 0:
            raise InputError(
                f"{stacked.matches[index].table.name}: every answer is 1, which is the later "
                "option in 0/1 coding and usually the sooner in 1/2 coding. "
                "Pass later=1 or later=2."
            )


def build_choices(
    tables: Sequence[CellTable],
    coding: AnswerCoding,
    columns: ColumnMap | None,
    decimal: str | None,
    by: GroupColumns = (),
) -> Choices:
    """Return 27 trials for each participant in `tables` and each level of the columns `by`."""
    columns = mcq_columns.check_mcq_columns(columns)
    matches = [_match_table(table, columns) for table in tables]
    is_long = "chose_later" in matches[0].headers
    for match in matches:
        if ("chose_later" in match.headers) != is_long:
            raise InputError(
                f"Of {tables[0].name} and {match.table.name}, one is long and one is wide. "
                "Read them separately."
            )
    stacked = stack_matches(matches, columns, (*STANDARD_COLUMNS, "item", *_ITEM_COLUMNS))
    extras = parse_columns(stacked, {}, decimal).frame
    participants = stacked.participants
    keys = extras.assign(participant=participants)
    session_indices, sessions = factorize_groups(keys, resolve_group_keys(keys, by))
    check_trial_count(len(sessions) if is_long else len(participants), ITEM_COUNT)
    if is_long:
        row_indices = np.arange(len(participants))
        item_indices = _find_item_indices(stacked, extras)
        cells = stacked.cells["chose_later"]
        header_pairs = {
            tuple(normalize_name(match.headers.get(name, "")) for name in LONG_HEADERS)
            for match in matches
        }
        has_default_coding = all(
            pair == ("questionid", "response") or "choselater" in pair for pair in header_pairs
        )
    else:
        row_indices, item_indices = np.divmod(np.arange(ITEM_COUNT * len(participants)), ITEM_COUNT)
        cells = pd.Series(
            stacked.cells[_ITEM_COLUMNS].to_numpy(object).ravel(), dtype=object, name="answer"
        )
        has_default_coding = True

    def locate(index: int, name: str) -> str:
        return stacked.locate_cell(
            row_indices[index], _ITEM_COLUMNS[item_indices[index]] if name == "answer" else name
        )

    trial_indices = session_indices[row_indices] * ITEM_COUNT + item_indices
    problem = (
        "{} answers an item for the second time. If these are separate sessions, name the column "
        "that tells them apart, as in read_mcq(..., by='session'). Otherwise delete the repeat."
    )
    reject_cells(
        pd.Series(trial_indices).duplicated(), participants.iloc[row_indices], locate, problem
    )
    frame = (
        mcq.items().iloc[np.tile(np.arange(ITEM_COUNT), len(sessions)), :5].reset_index(drop=True)
    )
    asked_items = frame.iloc[trial_indices]
    is_self_describing = is_long and all("choselater" in pair for pair in header_pairs)
    if has_default_coding and coding.positive_value is None and not is_self_describing:
        _check_unambiguous_coding(
            cells,
            stacked.table_indices[row_indices],
            stacked,
            session_indices[row_indices],
            coding.missing,
        )
    coding = replace(coding, default_mapping=ONE_IS_LATER if has_default_coding else {})
    answers, description = quoted_offers.decode_offer_answers(
        cells, asked_items, "days", locate, coding
    )
    frame["participant"] = sessions.get_level_values("participant").repeat(ITEM_COUNT)
    frame["chose_later"] = pd.Series(answers, trial_indices)
    extras = _drop_offer_columns(extras, asked_items, stacked) if is_long else extras
    return Choices(
        frame.join(_expand_extra_columns(extras, session_indices, row_indices, trial_indices)),
        "days",
        n_skipped=stacked.skipped_row_count,
        layout=f"MCQ-27, {'long' if is_long else 'wide'}",
        coding=description,
    )


def _match_table(table: CellTable, columns: ColumnMap) -> ColumnMatch:
    """Match `item` and `chose_later` in a long `table`, or each item's column in a wide one."""
    column_map = {name: header for name, header in columns.items() if name != "items"}
    headers = find_mapped_columns(
        table, column_map | dict(zip(_ITEM_COLUMNS, columns.get("items", ()), strict=False))
    )
    if "items" not in columns:
        long_headers = {
            name: headers.get(name)
            or next(filter(None, (find_column(table, name, x) for x in candidates)), "")
            for name, candidates in LONG_HEADERS.items()
        }
        if long_headers["chose_later"] and (
            long_headers["item"] or set(OFFER_COLUMNS) <= set(table.cells)
        ):
            headers |= {name: header for name, header in long_headers.items() if header}
            headers |= find_participant_header(table, headers, columns)
            check_distinct_headers(table, headers)
            return ColumnMatch(table, headers)
        if set(LONG_HEADERS) & set(headers) or (
            long_headers["item"] and len(table.cells.columns) < ITEM_COUNT
        ):
            missing_names = [name for name, header in long_headers.items() if not header]
            raise build_missing_columns_error(
                table, missing_names, "A long table needs both. Name it in columns=."
            )
        labels = mcq_columns.get_labels(table)
        labels.pop(headers.get("participant", ""), None)
        headers |= zip(
            _ITEM_COLUMNS, mcq_columns.find_item_headers(table.name, labels), strict=True
        )
    check_distinct_headers(table, headers)
    return match_identifier(table, headers, columns)


def _find_item_indices(stacked: StackedTable, extras: pd.DataFrame) -> np.ndarray:
    """Return the zero-based item of each row of a long table, by its number or else its options."""
    if "item" in stacked.cells:
        return _parse_item_indices(stacked.cells["item"], stacked.locate_cell)
    trials = {
        name: pd.to_numeric(extras[f"{name}_source"], errors="coerce") for name in OFFER_COLUMNS
    }
    item_indices = mcq.find_item_indices(pd.DataFrame(trials))
    problem = (
        "the trial that offers {} later is no item of the MCQ-27, if its delays are plain numbers "
        "of days. Read other trials with read_choices."
    )
    stacked.reject_cells(item_indices < 0, "amount_later_source", problem)
    return item_indices


def _parse_item_indices(cells: pd.Series, locate: CellLocator) -> np.ndarray:
    """Return the zero-based item indices in `cells` such as `7` or `MCQ07`."""
    numbers = map_distinct(
        cells,
        lambda x: int(match[1]) if (match := _ITEM_LABEL.fullmatch(normalize_code(x))) else 0,
        0,
    )
    problem = "{} is not an item of the MCQ-27. Number the items from 1 to 27."
    reject_cells((numbers < 1) | (numbers > ITEM_COUNT), cells, locate, problem)
    if numbers.max() <= 21:
        raise InputError(
            f"{locate(int(numbers.argmax()), 'item')}: the items stop at {numbers.max()}, so this "
            "is not the whole MCQ-27. For another questionnaire, add each item's amounts and "
            "delays as columns, and use read_choices."
        )
    return numbers - 1


def _drop_offer_columns(
    extras: pd.DataFrame, trials: pd.DataFrame, stacked: StackedTable
) -> pd.DataFrame:
    """Return `extras` without its amounts and delays, which must equal those of `trials`."""
    offer_headers = {name: f"{name}_source" for name in OFFER_COLUMNS if f"{name}_source" in extras}
    for name, header in offer_headers.items():
        problem = "{} is not what this MCQ-27 item offers. Read other trials with read_choices."
        is_different = extras[header].notna() & (extras[header] != trials[name].to_numpy())
        stacked.reject_cells(is_different, header, problem)
    return extras.drop(columns=list(offer_headers.values()))


def _expand_extra_columns(
    extras: pd.DataFrame,
    session_indices: np.ndarray,
    row_indices: np.ndarray,
    trial_indices: np.ndarray,
) -> pd.DataFrame:
    """Return `extras` for each trial. One without a row gets the values constant in its session."""
    trial_count = (session_indices.max() + 1) * ITEM_COUNT
    expanded = extras.iloc[row_indices].set_axis(trial_indices).reindex(range(trial_count))
    if len(trial_indices) < trial_count:
        first_rows = np.unique(session_indices, return_index=True)[1].repeat(ITEM_COUNT)
        for name, column in extras.items():
            if column.groupby(session_indices).nunique(dropna=False).max() == 1:
                expanded[name] = column.iloc[first_rows].set_axis(expanded.index)
    return expanded
