"""Read tables with one row for each trial."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from intertemporal.data.checks import CellLocator, check_trials
from intertemporal.data.choices import Choices
from intertemporal.data.extra_columns import TrialContext, check_extra_columns
from intertemporal.data.features import AMOUNT_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.integrity.identities import check_participant_attributes
from intertemporal.data.io.missing_codes import split_missing_codes
from intertemporal.data.io.parsers import quoted_offers
from intertemporal.data.io.parsers.answers import AnswerCoding
from intertemporal.data.io.parsers.delay_units import unify_delays
from intertemporal.data.io.parsers.numeric_columns import parse_columns
from intertemporal.data.io.parsers.quantities import parse_duration, parse_money
from intertemporal.data.io.pipeline import finalize_choices, stack_matches
from intertemporal.data.io.row_filters import drop_non_trials
from intertemporal.data.io.row_overrides import LossFilter, append_delay_units, negate_losses
from intertemporal.data.io.schemas import side_columns
from intertemporal.data.io.schemas.headers import ColumnMap
from intertemporal.data.io.schemas.matching import ColumnMatcher, get_option_columns
from intertemporal.data.io.stacking import ColumnMatch, StackedTable
from intertemporal.errors import InputError


def read_trial_tables(
    tables: Sequence[CellTable],
    matcher: ColumnMatcher,
    *,
    delay_unit: str | None,
    unit_columns: ColumnMap,
    later: object,
    right: object,
    missing: object,
    losses: LossFilter,
    decimal: str | None,
    drop_equal_delays: bool,
) -> Choices:
    """Return the trials in `tables`, whose columns `matcher` finds.

    `unit_columns` maps `delay_unit` and its variants to headers. The other arguments are those of
    `read_choices`.
    """
    matches = _match_tables(tables, matcher)
    first, options = matches[0], get_option_columns(matches[0])
    answer_headers = {
        x: first.headers[x] for x in ("chose_later", "side_chosen") if x in first.headers
    }
    missing, missing_by_header = split_missing_codes(missing, tables, answer_headers.values())
    reserved = {*STANDARD_COLUMNS, *first.headers, *options}
    reserved |= {"side_later"} if options is side_columns.SIDE_OFFER_COLUMNS else set()
    filter_trials = partial(
        drop_non_trials, options=options, answer_column=next(iter(answer_headers), None)
    )
    stacked = stack_matches(matches, matcher.columns, reserved, filter_trials)
    stacked = append_delay_units(stacked, unit_columns)

    delays = options[1::2]
    parsed = parse_columns(
        stacked, dict(zip(options, (parse_money, parse_duration) * 2, strict=True)), decimal
    )
    unit = unify_delays(stacked, parsed, delays, delay_unit)
    frame = parsed.frame
    locate: CellLocator = stacked.locate_cell
    if options is side_columns.SIDE_OFFER_COLUMNS:
        frame, locate = side_columns.sort_options_by_delay(frame, locate)
    frame["participant"] = stacked.participants
    mapping = (
        first.answer_mapping
        if all(x.answer_mapping == first.answer_mapping for x in matches)
        else {}
    )
    frame["chose_later"], description = _decode_answers(
        stacked, frame, unit, AnswerCoding(later, missing, mapping), right
    )
    negate_losses(frame, losses)

    context = TrialContext(
        participants=frame["participant"],
        amounts=frame[list(AMOUNT_COLUMNS)],
        delay_sooner=frame["delay_sooner"],
        delay_later=frame["delay_later"],
        chose_later=frame["chose_later"],
        delay_unit=unit,
        has_cell_unit=np.logical_and.reduce(
            [(parsed.frame[x].to_numpy() == 0) | (parsed.units[x] != "") for x in delays]
        ),
        is_sooner_delay_assumed=len(first.constants) > len(matcher.constants),
    )
    ignored_headers = (*tables[0].ignore_columns, *unit_columns.values())
    check_extra_columns(
        frame[list(stacked.extra_columns)], stacked.locate_cell, context, ignored_headers
    )
    check_participant_attributes(stacked, context, ignored_headers)

    is_equal = (frame["delay_sooner"] == frame["delay_later"]) & (frame["delay_sooner"] >= 0)
    trials = frame[~is_equal] if drop_equal_delays else frame
    if len(trials) == 0:
        raise InputError("Every trial has equal delays. Check which columns hold the two delays.")
    check_trials(trials, lambda index, name: locate(trials.index[index], name))
    choices = Choices(
        trials,
        unit,
        n_dropped=len(frame) - len(trials),
        n_skipped=stacked.skipped_row_count,
        layout="a column for each question" if tables[0].is_unpivoted else first.layout,
        coding=description,
    )
    finalize_choices(choices, tables[0], missing, missing_by_header)
    return choices


def _match_tables(tables: Sequence[CellTable], matcher: ColumnMatcher) -> list[ColumnMatch]:
    """Return the match of each of `tables`. Raise unless they all have one layout."""
    matches = [matcher.match_table(table) for table in tables]
    for match in matches:
        if match.layout != matches[0].layout:
            raise InputError(
                f"{tables[0].name} has the layout {matches[0].layout!r}, but {match.table.name} "
                f"has {match.layout!r}. Read each layout by itself."
            )
    return matches


def _decode_answers(
    stacked: StackedTable, frame: pd.DataFrame, unit: str, coding: AnswerCoding, right: object
) -> tuple[np.ndarray | float, str | None]:
    """Return `chose_later` and a description of its coding, which is the same for all tables."""
    is_by_side = "side_chosen" in stacked.cells and "side_chosen" not in stacked.extra_columns
    if (coding.positive_value if is_by_side else right) is not None:
        raise InputError(
            "later= is for the column chose_later, and right= is for side_chosen. This table is "
            f"read by {'side_chosen' if is_by_side else 'chose_later'}: check columns=."
        )
    if is_by_side:
        return side_columns.decode_side_answers(stacked, frame, right, coding.missing)
    if "chose_later" not in stacked.cells:
        return np.nan, None
    return quoted_offers.decode_offer_answers(
        stacked.cells["chose_later"], frame, unit, stacked.locate_cell, coding
    )
