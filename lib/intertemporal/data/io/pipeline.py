"""The stages that the readers share. Every reader runs these steps in order.

1. `loading.load_tables` turns the source into tables of cells.
2. The reader matches each table's headers to standard columns, as a `ColumnMatch`.
3. `stack_matches` makes one table of them, with a participant on each row.
4. The reader parses the cells and builds its result.
5. `finalize_choices` applies the arguments that concern the other columns.
"""

from collections.abc import Callable, Collection, Mapping, Sequence

from intertemporal.data.checks import parse_identifiers
from intertemporal.data.choices import Choices
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.integrity.duplicates import check_duplicate_files, check_duplicate_rows
from intertemporal.data.io.integrity.identities import (
    check_unmapped_identifier,
    resolve_repeated_ids,
)
from intertemporal.data.io.missing_codes import apply_missing_codes, split_missing_codes
from intertemporal.data.io.parsers.answers import AnswerCoding
from intertemporal.data.io.participants import add_path_columns
from intertemporal.data.io.row_overrides import LossFilter, negate_losses
from intertemporal.data.io.schemas.headers import ColumnMap
from intertemporal.data.io.stacking import ColumnMatch, StackedTable, stack_tables

_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average"}


def stack_matches(
    matches: Sequence[ColumnMatch],
    columns: ColumnMap,
    reserved: Collection[str],
    filter_rows: Callable[[StackedTable], StackedTable] = lambda stacked: stacked,
) -> StackedTable:
    """Return the rows of all `matches` as one table whose `participant` column is text.

    Args:
        matches: The tables and their standard columns.
        columns: The user's column map.
        reserved: The names that no extra column may have.
        filter_rows: Removes the rows that are not data, before the participants are checked.

    Raises:
        InputError: If participants would be merged or counted twice.
    """
    stacked = filter_rows(
        stack_tables(add_path_columns(matches, "participant" in columns), reserved)
    )
    names = parse_identifiers(stacked.cells["participant"], stacked.locate_cell)
    if summaries := [x for x in names.unique() if x.casefold().rstrip(":") in _SUMMARY_LABELS]:
        problem = "{} looks like a summary row, not a participant. Delete the row."
        stacked.reject_cells(names.isin(summaries), "participant", problem)
    stacked.cells["participant"] = names
    check_unmapped_identifier(stacked)
    check_duplicate_files(stacked)
    check_duplicate_rows(stacked)
    stacked.cells["participant"] = resolve_repeated_ids(stacked).set_axis(names.index)
    return stacked


def finalize_choices(
    choices: Choices, table: CellTable, missing: object, missing_by_header: Mapping[str, object]
) -> None:
    """Copy the metadata of the source from `table` to `choices`, and mask the missing codes."""
    choices.skipped_files = dict(table.skipped_files)
    choices.ignore_columns = tuple(x for x in table.ignore_columns if x in choices.frame)
    apply_missing_codes(choices, missing, missing_by_header)


def read_questionnaire(
    build: Callable[[Sequence[CellTable], AnswerCoding], Choices],
    tables: Sequence[CellTable],
    later: object,
    missing: object,
    losses: LossFilter,
) -> Choices:
    """Run steps 2 to 5 on `tables` of a questionnaire, where `build` supplies steps 2 to 4."""
    missing, missing_by_header = split_missing_codes(missing, tables, [])
    choices = build(tables, AnswerCoding(later, missing))
    negate_losses(choices.frame, losses)
    finalize_choices(choices, tables[0], missing, missing_by_header)
    choices.check_extra_columns()
    return choices
