"""Filter out the rows of an export that are not trials, and count them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io import participants
from intertemporal.data.io.formats.tables import CellTable, build_column_names, map_distinct
from intertemporal.data.io.parsers.answers import MISSING_ANSWER_CODES, match_codes, normalize_code
from intertemporal.data.io.parsers.numerals import is_blank
from intertemporal.data.io.schemas.headers import (
    build_missing_columns_error,
    find_column,
    normalize_name,
    normalize_words,
)
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError

RowFilter = Mapping[str, object]
"""The value or list of values that a row must have, by header."""


# Qualtrics codes a preview as 1, a test as 2 and spam as 8, and adds these to other statuses.
_NON_RESPONSE_BITS = 1 | 2 | 8
_IMPORT_CODE = '{"ImportId"'
_NON_RESPONSE_WORDS = {"preview", "test", "spam"}
_STATUS_KEYS = {"status", "responsetype", "distributionchannel"}
_SURVEY_KEYS = {"responseid", "startdate", "distributionchannel", "ipaddress", "recordeddate"}


def drop_survey_non_responses(table: CellTable) -> CellTable:
    """Return `table` without the previews, generated tests and spam of a Qualtrics export."""
    is_export = bool(table.labels) or not _SURVEY_KEYS.isdisjoint(map(normalize_name, table.cells))
    has_status_codes = bool(table.labels) or "responseid" in map(normalize_name, table.cells)
    drop_mask = np.zeros(len(table.cells), bool)
    for header in table.cells:
        names = {normalize_name(header), normalize_name(table.labels.get(header, ""))}
        if header in table.ignore_columns or not names & _STATUS_KEYS:
            continue
        codes, levels = pd.factorize(table.cells[header])
        texts = list(map(normalize_code, levels))
        is_coded = has_status_codes and (bool(table.labels) or "0" in texts)
        is_non_response = [
            is_coded and bool(int(text) & _NON_RESPONSE_BITS)
            if text.isdecimal()
            else text in ("survey preview", "survey test")
            or (is_export and not _NON_RESPONSE_WORDS.isdisjoint(normalize_words(text).split()))
            for text in texts
        ]
        drop_mask |= np.array([*is_non_response, False])[codes]
        if drop_mask.all():
            raise InputError(
                f"{table.name}: every response is a preview, a test or spam: the column {header!r} "
                f"holds {format_values(levels)}. To read them anyway, pass "
                f"ignore_columns={[header]!r}."
            )
    return table.drop_rows(drop_mask)


def drop_survey_headers(table: CellTable) -> CellTable:
    """Return `table` without the rows of question texts and import codes of a Qualtrics export."""
    first_rows = enumerate(table.cells.head(2).to_numpy(object), 1)
    import_row = next(
        (n for n, row in first_rows if any(str(x).startswith(_IMPORT_CODE) for x in row)), 0
    )
    if not {"responseid", "startdate"} & set(map(normalize_name, table.cells)) and not import_row:
        return table
    texts = dict(zip(table.cells, map(convert_to_text, table.cells.iloc[0]), strict=True))
    is_restated = any(
        normalize_name(h) == normalize_name(texts[h]) in ("responseid", "startdate") for h in texts
    )
    row_count = import_row or int(is_restated)
    labels = texts if row_count == 2 or is_restated else {}
    return replace(
        table,
        cells=table.cells.iloc[row_count:],
        labels=labels,
        skipped_row_count=table.skipped_row_count + row_count,
    )


def drop_repeated_headers(table: CellTable) -> CellTable:
    """Return `table` without the copies of its header that concatenated exports contain."""
    cells = table.cells
    if table.path is None or cells.shape[1] < 2:
        return table
    is_header = cells.iloc[:, 1].to_numpy() == cells.columns[1]
    is_header[is_header] = [
        build_column_names(cells.iloc[n]) == list(cells) for n in np.flatnonzero(is_header)
    ]
    if is_header.any() and not participants.find_participant_header(table, {}, {}):
        raise InputError(
            f"{table.name}, row {cells.index[is_header][0]}: the header is repeated, and no column "
            "identifies the participants. Add a column 'participant', or keep a file for each "
            "participant. If these are one participant's trials, delete the row."
        )
    return table.drop_rows(is_header)


def filter_rows(table: CellTable, where: RowFilter) -> CellTable:
    """Return the rows of `table` that satisfy `where`."""
    is_selected = np.ones(len(table.cells), bool)
    for name, values in where.items():
        if (header := find_column(table, "the column of where=", name)) is None:
            raise build_missing_columns_error(table, [f"{name} (for where=)"], "Correct the name.")
        is_selected &= match_codes(table.cells[header], values)
        if not is_selected.any():
            raise InputError(
                f"{table.name}: no row meets where={dict(where)!r}. The column {header!r} holds "
                f"{format_values(table.cells[header].dropna().unique())}. "
                "Correct where=, or leave the file out."
            )
    return table.drop_rows(~is_selected)


def drop_non_trials(
    stacked: StackedTable, options: Sequence[str], answer_column: str | None
) -> StackedTable:
    """Return `stacked` without the rows that are empty in all `options`, such as instructions.

    Raise if such a row has a trial's answer in `answer_column`.
    """
    is_non_trial = np.ones(len(stacked.cells), bool)
    for name in reversed(options):  # The later delay has few values, and resolves most rows.
        is_logged = np.array([name in match.headers for match in stacked.matches])[
            stacked.table_indices
        ]
        rows = np.flatnonzero(is_non_trial & is_logged)
        is_non_trial[rows] = map_distinct(stacked.cells[name].iloc[rows], _is_empty, True)
    if not is_non_trial.any():
        return stacked
    for table_index in np.flatnonzero(~stacked.compute_table_mask(~is_non_trial)).tolist():
        raise InputError(
            f"{stacked.matches[table_index].table.name} has no trials: no row has an amount or a "
            "delay. Check columns=, or leave the file out."
        )
    # jsPsych logs every screen's response in one column. Elsewhere an answer marks a trial.
    if answer_column and not {"trial_type", "trial_index"} <= set(stacked.extra_columns):
        cells = stacked.cells[answer_column]
        answer_codes = (
            set(map(normalize_code, cells[~is_non_trial].dropna().unique())) - MISSING_ANSWER_CODES
        )
        problem = (
            "the row has the answer {}, but its amounts and delays are missing. Fill them in. If "
            "it is not a trial, delete it, or select the trials with where={header: value}."
        )
        stacked.reject_cells(
            is_non_trial & map_distinct(cells, lambda x: normalize_code(x) in answer_codes, False),
            answer_column,
            problem,
        )
    return replace(stacked, cells=stacked.cells[~is_non_trial].copy(deep=False))


def _is_empty(cell: object) -> bool:
    return isinstance(cell, str) and (is_blank(cell) or cell in ("None", "undefined"))
