"""Read wide tables, which have a row for each participant and a column for each question."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from intertemporal.data.checks import MAX_TRIALS
from intertemporal.data.extra_columns import tokenize
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.formatting import format_values
from intertemporal.data.io.formats.tables import CellTable, HeaderScorer
from intertemporal.data.io.parsers.numerals import parse_numeral
from intertemporal.data.io.participants import find_participant_header
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import (
    ColumnMap,
    build_missing_columns_error,
    check_column_map,
    compute_coverage,
    find_column,
    find_mapped_columns,
)
from intertemporal.data.io.stacking import ColumnMatch
from intertemporal.errors import InputError

QuestionOptions: TypeAlias = Mapping[str, object] | pd.DataFrame
"""For each header: the sooner amount and its delay, then the later amount and its delay."""


def check_trial_count(participant_count: int, question_count: int) -> None:
    """Raise if `participant_count` times `question_count` exceeds `MAX_TRIALS`."""
    if participant_count * question_count > MAX_TRIALS:
        raise InputError(
            f"{participant_count:,} participants with {question_count:,} questions each exceed "
            f"the limit of {MAX_TRIALS:,} trials. Read them in parts."
        )


def match_identifier(
    table: CellTable, headers: Mapping[str, str], columns: ColumnMap
) -> ColumnMatch:
    """Return the match of `table` and `headers`, with the participant column added.

    That is a column named like an identifier, a DataFrame's index, or else the first column.
    """
    if "participant" in headers:
        return ColumnMatch(table, headers)
    cells, is_unmapped = table.cells, "participant" not in columns
    other_headers = [header for header in cells if header not in headers.values()]
    header = find_participant_header(table, headers, columns).get("participant")
    has_row_labels = not table.path and not pd.api.types.is_integer_dtype(cells.index)
    if is_unmapped and not (header or has_row_labels) and other_headers:
        column, is_first, is_only = (
            cells[other_headers[0]],
            other_headers[0] == cells.columns[0],
            len(other_headers) == 1,
        )
        is_unique = len(cells) > 1 and column.is_unique
        is_text = is_only and any(np.isnan(parse_numeral(cell)).all() for cell in column.iloc[:100])
        is_candidate = (is_first and (is_only or is_unique)) or (is_text and is_unique)
        header = other_headers[0] if is_candidate and not _is_personal_data(column) else None
    if header:
        return ColumnMatch(table, {**headers, "participant": header})
    if table.path and len(cells) == 1:
        return ColumnMatch(table, headers)
    if table.path and is_unmapped:
        raise InputError(
            f"{table.name}: cannot tell which column names the participants. Pass "
            "columns={'participant': its header}, or {'participant': None} to use row numbers."
        )
    cells = cells.assign(**{"row label": cells.index.to_flat_index()})
    return ColumnMatch(replace(table, cells=cells), {**headers, "participant": "row label"})


def _is_personal_data(column: pd.Series) -> bool:
    """Return whether `column` has contact details or demographics, which must not label results."""
    has_addresses = column.head(100).astype(str).str.contains("@").any()
    return bool(has_addresses or tokenize(str(column.name)) & (terms.CONTACT | terms.DEMOGRAPHIC))


def _parse_questions(questions: object) -> pd.DataFrame:
    """Return the options of each of `questions`, indexed by its header."""
    if isinstance(questions, Mapping) and all(np.shape(x) == (4,) for x in questions.values()):
        questions = pd.DataFrame(
            map(list, questions.values()), list(questions), list(OFFER_COLUMNS)
        )
    if (
        isinstance(questions, pd.DataFrame)
        and len(questions)
        and set(OFFER_COLUMNS) <= set(questions)
    ):
        design = questions.set_index("question") if "question" in questions else questions
        if design.index.is_unique:
            return design.set_axis(design.index.astype(str))
    raise InputError(
        "questions= takes the options of each question's column, as in {'Q1': (10, 0, 20, 7)} "
        f"for {format_values(OFFER_COLUMNS)}, or a DataFrame with those columns that is indexed by "
        "header."
    )


def load_question_tables(
    load: Callable[[HeaderScorer], list[CellTable]],
    questions: QuestionOptions,
    columns: ColumnMap | None,
) -> list[CellTable]:
    """Return the tables from `load`, unpivoted to a row for each participant and question."""
    design, column_map = (
        _parse_questions(questions),
        check_column_map(columns, "columns", ["participant"]),
    )
    tables = load(lambda row: compute_coverage(row, [design.index.tolist()]))
    return [_unpivot_table(table, design, column_map) for table in tables]


def _unpivot_table(table: CellTable, design: pd.DataFrame, columns: ColumnMap) -> CellTable:
    """Return `table` with a row for each answer, as `response`, beside its options in `design`.

    `columns` is the user's map, which may name the participant column.
    """
    headers = {
        question_indices: find_column(table, question_indices, question_indices)
        for question_indices in design.index
    }
    if missing_names := [
        question_indices for question_indices, header in headers.items() if header is None
    ]:
        raise build_missing_columns_error(table, missing_names, "Correct the names in questions=.")
    question_headers = {
        f"question {question_indices}": str(header) for question_indices, header in headers.items()
    }
    table.check_calculated(question_headers.values())
    check_trial_count(len(table.cells), len(design))
    match = match_identifier(table, find_mapped_columns(table, columns) | question_headers, columns)
    cells = match.table.cells
    row_indices, question_indices = np.divmod(np.arange(len(cells) * len(design)), len(design))
    trial_columns = {name: design[name].to_numpy(object)[question_indices] for name in design}
    trial_columns["question"] = design.index.to_numpy(object)[question_indices]
    trial_columns["response"] = cells[list(question_headers.values())].to_numpy(object).ravel()
    if "participant" in match.headers:
        trial_columns["participant"] = cells[match.headers["participant"]].to_numpy(object)[
            row_indices
        ]
    extras = cells.drop(columns=list(match.headers.values())).iloc[row_indices]
    extras.columns = [
        f"{header}_source" if header in trial_columns else header for header in extras
    ]
    index = pd.MultiIndex.from_arrays([cells.index[row_indices], trial_columns["question"]])
    return replace(table, cells=extras.assign(**trial_columns).set_axis(index), is_unpivoted=True)
