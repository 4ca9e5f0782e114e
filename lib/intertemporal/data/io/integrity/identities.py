"""Detect different participants who would be merged under one identifier."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from intertemporal.data.extra_columns import Column, TrialContext, is_participant_header, tokenize
from intertemporal.data.formatting import format_values
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.integrity.duplicates import (
    ANSWER_COLUMNS,
    get_differing_words,
    hash_rows,
)
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError

REPEATED_ID_POLICIES = ("same_person", "different_people")
REPEATED_ID_ADVICE = (
    "If they are different participants, pass repeated_ids='different_people' to read_choices. If "
    "they are one participant's sessions, pass repeated_ids='same_person'."
)

_MIN_BLOCK_SIZE = 3
_ID_CODE = re.compile(r"\d+|(?=.*\d)(?=.*[a-z])[\w@.-]+")
_DATE = re.compile(r"\d{4}[-_]?\d\d[-_]?\d\d")


def resolve_repeated_ids(stacked: StackedTable) -> pd.Series:
    """Return each row's participant, prefixed by its sample if `repeated_ids` says they restart.

    Raises:
        InputError: If the user did not say, and one identifier occurs in two directories that are
            not sessions, or in two files that are named after samples.
    """
    tables = [match.table for match in stacked.matches]
    participants, policy = stacked.participants, tables[0].repeated_ids
    if len(tables) == 1 or policy == "same_person":
        return participants
    if policy == "different_people":
        return np.array(_get_sample_prefixes(tables), object)[stacked.table_indices] + participants
    records = pd.DataFrame(
        {"table": stacked.table_indices, "participant": participants}
    ).drop_duplicates()
    records = records[records.duplicated("participant", keep=False)]
    table_indices = records.groupby("participant", sort=False)["table"].agg(tuple)
    for participant, indices in table_indices.drop_duplicates().items():
        for first, second in combinations((tables[index] for index in indices), 2):
            if _is_sample_difference(first, second):
                raise InputError(
                    f"{first.name} and {second.name} would both be participant {participant!r}. "
                    + REPEATED_ID_ADVICE
                )
    return participants


def _get_sample_directory(table: CellTable) -> str:
    """Return the components of the directory of `table` that do not name an occasion."""
    return "/".join(
        part
        for part in table.directory.split("/")
        if tokenize(part) & terms.SAMPLE_LABEL
        or not (tokenize(part) & terms.OCCASION or _DATE.fullmatch(part))
    )


def _is_sample_difference(first: CellTable, second: CellTable) -> bool:
    if not (first.path and second.path):
        return False
    differing_words = get_differing_words(first.path.stem, second.path.stem)
    return _get_sample_directory(first) != _get_sample_directory(second) or (
        bool(differing_words & terms.SAMPLE_LABEL) and not differing_words & terms.OCCASION
    )


def _get_sample_prefixes(tables: list[CellTable]) -> list[str]:
    """Return a prefix for each of `tables`: its sample directory, directory, name or number.

    The first of these that differs between tables is used.
    """
    candidates = (
        [_get_sample_directory(table) for table in tables],
        [table.directory for table in tables],
        [table.path.stem if table.path else "" for table in tables],
        [str(number) for number in range(1, len(tables) + 1)],
    )
    names = next(names for names in candidates if len(set(names)) > 1)
    return [name and f"{name}/" for name in names]


def check_unmapped_identifier(stacked: StackedTable) -> None:
    """Raise if a table of `stacked` with an inferred participant has an identifier-like column."""
    is_inferred = np.array([match.is_participant_inferred for match in stacked.matches])
    if not is_inferred.any():
        return
    context = TrialContext(participants=stacked.table_indices)
    questions = stacked.cells.drop(
        columns=["participant", "side_later", *ANSWER_COLUMNS, *stacked.extra_columns],
        errors="ignore",
    )
    columns = [
        Column(stacked.cells[name], context)
        for name in stacked.extra_columns
        if name not in stacked.matches[0].table.ignore_columns
        and not tokenize(name) & terms.NOT_PARTICIPANT
    ]
    columns = [column for column in columns if column.varies_within_participant]
    columns.sort(key=lambda column: (not column.tokens & terms.PARTICIPANT, -len(column.levels)))
    for column in columns:
        codes = column.broadcast_levels(np.arange(len(column.levels)), -1)
        level_counts = (
            pd.Series(codes)[codes >= 0].groupby(stacked.table_indices[codes >= 0]).nunique()
        )
        is_named = bool(column.tokens & (terms.PARTICIPANT | terms.IDENTIFIER))
        if not is_named and len(level_counts) > 1 and level_counts.sum() > len(column.levels):
            continue  # Values that recur in the files of other participants label blocks.
        for index in [x for x in level_counts.index[level_counts > 1] if is_inferred[x]][:3]:
            row_mask = (stacked.table_indices == index) & (codes >= 0)
            if _is_identifier_partition(column, codes[row_mask], questions[row_mask]):
                values = stacked.cells[column.name][row_mask].unique()
                evidence = (
                    f"{format_values(values, 3)}, and divides the rows as an identifier would"
                )
                raise build_unmapped_id_error(stacked.matches[index].table, column.name, evidence)


def build_unmapped_id_error(table: CellTable, header: str, evidence: str) -> InputError:
    """Return the error for a `table` whose column `header` seems to identify participants."""
    return InputError(
        f"{table.name} has no column 'participant', but its column {header!r} holds {evidence}. "
        f"If these are participants, pass columns={{'participant': {header!r}}}. If the table is "
        "one participant's, pass columns={'participant': None}."
    )


def _is_identifier_partition(column: Column, codes: np.ndarray, questions: pd.DataFrame) -> bool:
    """Return whether each of the `codes` of `column` has a run of rows, or the same `questions`."""
    levels, row_counts = np.unique(codes, return_counts=True)
    if is_participant_header(column.name):
        return True
    is_named = bool(column.tokens & (terms.PARTICIPANT | terms.IDENTIFIER))
    texts = {column.level_texts[level] for level in levels}
    is_condition = texts <= terms.TRUE | terms.FALSE or bool(
        texts & (terms.CONDITION_LABEL | terms.OCCASION - {"t"})
    )
    if np.median(row_counts) < (2 if is_named else _MIN_BLOCK_SIZE) or (
        is_condition and not is_named
    ):
        return False
    for _, cells in questions.items():  # A column that restates an amount or a delay.
        if cells.nunique() == len(levels) and (cells.groupby(codes).nunique() == 1).all():
            return False
    is_contiguous = np.count_nonzero(np.diff(codes)) == len(levels) - 1
    hashes = pd.Series(hash_rows(questions))
    is_crossed = hashes.groupby(codes).sum().nunique() == 1
    is_code = all(_ID_CODE.fullmatch(text) for text in texts)
    if not is_contiguous:
        return is_crossed and (is_named or (is_code and texts != {"1", "2"}))
    has_repeated_questions = hashes.nunique() <= 0.75 * hashes.groupby(codes).nunique().sum()
    return (
        is_named
        or is_code
        or has_repeated_questions
        or (len(levels) >= 4 and row_counts.min() >= 10)
    )


def check_participant_attributes(
    stacked: StackedTable, context: TrialContext, ignore_columns: tuple[str, ...]
) -> None:
    """Raise if a participant's rows fall into runs with different sites, groups or identifiers."""
    for name in stacked.extra_columns:
        tokens = tokenize(name) - terms.IDENTIFIER
        is_attribute = len(tokens) == 1 and tokens <= terms.SAMPLE | terms.PLATFORM_ID
        column = Column(stacked.cells[name], context)
        if name in ignore_columns or not is_attribute or not column.varies_within_participant:
            continue
        codes = column.broadcast_levels(np.arange(len(column.levels)), -1)
        rows = pd.DataFrame({"participant": context.participant_codes, "code": codes})[codes >= 0]
        is_change = rows.groupby("participant")["code"].diff().fillna(0) != 0
        header = stacked.matches[0].headers.get("participant")
        run_sizes = rows.groupby(["participant", "code"]).size()
        has_one_run_each = is_change.sum() == len(run_sizes) - rows["participant"].nunique()
        if header and is_change.any() and has_one_run_each and run_sizes.median() >= 2:
            stacked.reject_cells(
                is_change.reindex(range(len(codes)), fill_value=False),
                name,
                "the value changes to {} within one participant, so two of them may share an "
                f"identifier. If so, pass columns={{'participant': {[name, header]!r}}}. If the "
                f"column is irrelevant, pass ignore_columns={[name]!r}.",
            )
