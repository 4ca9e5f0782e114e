"""`read_choices`: select the reader for a source, and run it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from intertemporal.data.choices import Choices
from intertemporal.data.direction import check_direction
from intertemporal.data.extra_columns import ColumnNames
from intertemporal.data.io import five_trial, mcq_tables, wide_tables
from intertemporal.data.io.formats.tables import CellTable, HeaderScorer
from intertemporal.data.io.loading import load_tables
from intertemporal.data.io.parsers.answers import AnswerCoding
from intertemporal.data.io.pipeline import read_questionnaire
from intertemporal.data.io.row_filters import RowFilter
from intertemporal.data.io.row_overrides import LossFilter, add_composite_id, split_column_map
from intertemporal.data.io.schemas import mcq_columns
from intertemporal.data.io.schemas.headers import ColumnMap
from intertemporal.data.io.schemas.matching import ColumnMatcher
from intertemporal.data.io.sources import Source
from intertemporal.data.io.trial_tables import read_trial_tables
from intertemporal.errors import InputError
from intertemporal.units import time_unit

_MIN_TRIAL_LAYOUT_COVERAGE = 0.7
"""A table with this fraction of a trial layout's headers is never read as a questionnaire."""


def read_choices(
    source: Source,
    delay_unit: str | None = None,
    columns: ColumnMap | None = None,
    later: object = None,
    *,
    constants: Mapping[str, float | str] | None = None,
    right: object = None,
    questions: wide_tables.QuestionOptions | None = None,
    where: RowFilter | None = None,
    missing: object = (),
    losses: LossFilter = False,
    ignore_columns: ColumnNames = (),
    repeated_ids: str | None = None,
    drop_equal_delays: bool = False,
    check_coding: bool = True,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Choices:
    """Read trials from CSV, TSV or xlsx files or from DataFrames.

    The standard columns are `participant`, `amount_sooner`, `delay_sooner`, `amount_later`,
    `delay_later` and `chose_later`. The layouts of hBayesDM, Vincent's toolbox, DARC, tempodisco,
    beezdiscounting, ADOpy, Ericson et al., the MCQ-27 and the five-trial task's Qualtrics template
    need no map either; the result's `layout` and `coding` say what was found. With no participant
    column, each file is the participant that it is named after. Other columns are kept. Rows with
    no amount and no delay are left out, and counted in `n_skipped`. One call reads up to 500 MB of
    files.

    Args:
        source: A path, a directory, a DataFrame, or a list of them.
        delay_unit: The unit of the delays, unless a header names it, as `delay_later (weeks)`
            does, or each cell, as `2 weeks` does. The two questionnaires know their own delays.
        columns: Standard names mapped to the file's, such as `{"amount_later": "LL"}`. Map
            `chose_later` to `None` for trials that have no answers. For options by side, map
            `amount_left`, `delay_left`, `amount_right`, `delay_right` and `side_chosen`.
            `delay_unit` names a column with each row's unit, and `participant` may list several
            headers that identify a participant together.
        later: The value that means "chose the later option". It is not needed for a known layout,
            for words such as later/sooner or LL/SS, nor for 1/0 under the header `chose_later`.
        constants: Amounts and delays that are in no column: `{"delay_sooner": 0}`.
        right: The value of `side_chosen` that means the right-hand option, unless it is `right`.
        questions: For a table with a row for each participant and a column for each question,
            the options under each header: `{"Q1": (10, "today", 20, "1 week")}`.
        where: Keep only the rows with these values, as in `{"phase": ["test", "retest"]}`. The
            keys `task` (of a BIDS name), `file` and `directory` pick files by their paths.
        missing: A value, or a list of values, that marks a missed trial in the choice column,
            besides an empty cell, NA, n/a, NaN, null and None. The code becomes NaN in other
            columns too. A dict, such as `{"key": -1}`, names the column that has the code.
        losses: The rows whose amounts are losses written without a sign, as in
            `{"task": "loss"}`, or `True` for all. Their amounts become negative.
        ignore_columns: Columns that look as if they change what a trial means or whose it is, such
            as a probability, but do not. They are kept, and not checked.
        repeated_ids: Whether an identifier that occurs in several directories or files stands for
            the `"same_person"` or for `"different_people"`, who become `patients/01` and so on.
        drop_equal_delays: Leave out trials whose two delays are equal, and count them in
            `n_dropped`. Otherwise they are an error.
        check_coding: Stop if most participants choose the later option less often as it pays
            more, which a reversed coding would explain. `False` insists on the coding as read.
        decimal: `"."` or `","`, for a file whose own numbers do not show which it uses.
        encoding: The encoding of text files.
        sheet: The name of the sheet, for a workbook in which several have the columns.

    Raises:
        InputError: Naming the file, row, column and value at fault, and the fix.

    Example:
        >>> import intertemporal as it
        >>> import pandas as pd
        >>> table = pd.DataFrame({"now": [20, 45], "wait": [30, 90], "key": ["j", "f"]})
        >>> choices = it.read_choices(
        ...     table,  # or the path of a file or a directory
        ...     delay_unit="days",
        ...     columns={"amount_sooner": "now", "delay_later": "wait", "chose_later": "key"},
        ...     constants={"amount_later": 50, "delay_sooner": 0},
        ...     later="j",
        ... )
        >>> choices.frame["chose_later"].tolist()
        [1.0, 0.0]
    """
    columns, unit_columns, id_parts = split_column_map(columns)

    def load(score_header: HeaderScorer) -> list[CellTable]:
        tables = load_tables(
            source, score_header, encoding, sheet, where, ignore_columns, repeated_ids
        )
        return [add_composite_id(table, id_parts) for table in tables] if id_parts else tables

    build: Callable[[Sequence[CellTable], AnswerCoding], Choices] | None = None
    build_mcq = partial(mcq_tables.build_choices, columns=columns, decimal=decimal)
    if questions is not None:
        tables = wide_tables.load_question_tables(load, questions, columns)
        matcher = ColumnMatcher({"chose_later": "response"}, constants)
    elif isinstance(columns, Mapping) and {"item", "items"} & set(columns):
        tables, build = load(partial(mcq_columns.score_header, columns=columns)), build_mcq
    else:
        matcher = ColumnMatcher(columns, constants)
        scorers = matcher.score_header, mcq_columns.score_header, five_trial.score_header
        tables = load(lambda row: max(score_header(row) for score_header in scorers))
        headers = list(tables[0].cells)
        is_other_layout = matcher.score_header(headers) < _MIN_TRIAL_LAYOUT_COVERAGE
        if is_other_layout and five_trial.score_header(headers):
            build = partial(
                five_trial.build_choices, columns=columns, constants=constants, decimal=decimal
            )
        elif (
            is_other_layout
            and not constants
            and mcq_columns.is_mcq_table(tables[0], matcher.columns)
        ):
            build = build_mcq
    if build:
        choices = read_questionnaire(build, tables, later, missing, losses)
    else:
        choices = read_trial_tables(
            tables,
            matcher,
            delay_unit=delay_unit,
            unit_columns=unit_columns,
            later=later,
            right=right,
            missing=missing,
            losses=losses,
            decimal=decimal,
            drop_equal_delays=drop_equal_delays,
        )
    choices.source_files = tuple(table.path.name for table in tables if table.path)
    choices.source_participants = frozenset(choices.participants)
    if delay_unit is not None and time_unit(delay_unit) != choices.delay_unit:
        choices = choices.to_unit(delay_unit)  # A questionnaire is read in days.
    if check_coding:
        check_direction(choices)
    return choices


def ensure_choices(
    source: Source | Choices, read: Callable[..., Choices], options: Mapping[str, Any]
) -> Choices:
    """Return `source` if it is `Choices`, or else `read(source, **options)`."""
    if not isinstance(source, Choices):
        return read(source, **options)
    if options:
        raise InputError(f"These choices are already read. Leave out {next(iter(options))}=.")
    return source
