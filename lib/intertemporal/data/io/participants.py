"""Determine each table's participant from its identifier column or from its path."""

import re
from collections.abc import Sequence
from dataclasses import replace

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.directories import get_task_label
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.integrity.identities import REPEATED_ID_ADVICE, build_unmapped_id_error
from intertemporal.data.io.schemas.headers import ColumnMap, normalize_name
from intertemporal.data.io.stacking import ColumnMatch
from intertemporal.errors import InputError

_BIDS_SUBJECT = re.compile(r"(?:^|_)sub-([^\W_]+)(?:_|$)")
_RUN = re.compile(r"[ _-]+run[ _-]?(\d{1,9})(?=_|$)", re.IGNORECASE)
_SESSION = re.compile(r"_ses-([^\W_]+)")
_EXPLICIT_ID_HEADER = re.compile(
    r"(participant|subject|subj|sub|person|respondent|worker|prolific)"
    r"(id|pid|n[or]|num(ber)?|code)?"
)
_ID_HEADER = re.compile(rf"{_EXPLICIT_ID_HEADER.pattern}|p?id|ppt?|responseid|runid")
_RENAME_ADVICE = "Add a participant column, or name the files like p01_run1.csv and p01_run2.csv."
_HEADER_RANKS = {"participant": -2, "subjectid": -1, "responseid": 1, "runid": 1}


def add_path_columns(matches: Sequence[ColumnMatch], is_id_mapped: bool) -> list[ColumnMatch]:
    """Return `matches` with the columns that their paths define as constants.

    These include the participant of a table that has no such column. `is_id_mapped` is the user's
    statement that each such table has one participant.
    """
    tables = [match.table for match in matches]
    excluded = {header.casefold() for table in tables for header in table.cells}
    is_constant = {
        "file": len(tables) == 1,
        "directory": not any(table.directory for table in tables),
        "task": len({get_task_label(table.path) for table in tables if table.path}) < 2,
    }
    excluded.update(filter(is_constant.get, is_constant))
    unnamed = [match.table for match in matches if "participant" not in match.headers]
    identities = _infer_participants(unnamed, is_id_mapped)
    result = []
    for match in matches:
        columns = {k: v for k, v in parse_path_columns(match.table).items() if k not in excluded}
        is_inferred = False
        if "participant" not in match.headers:
            columns["participant"], is_inferred = identities.pop(0)
        constants = {**match.constants, **columns}
        result.append(replace(match, constants=constants, is_participant_inferred=is_inferred))
    return result


def parse_path_columns(table: CellTable) -> dict[str, object]:
    """Return the values that the path of `table` defines, such as its `task` and `run`."""
    if table.path is None:
        return {"directory": ""}
    stem = convert_to_text(table.path.stem)
    session, run = _SESSION.search(stem), _RUN.search(stem)
    return {
        "file": table.path.name,
        "directory": table.directory,
        "task": get_task_label(table.path) or "",
        **({"session": session[1]} if session else {}),
        **({"run": int(run[1])} if run else {}),
    }


def _infer_participants(
    tables: Sequence[CellTable], is_single_participant: bool
) -> list[tuple[str, bool]]:
    """Return the participant of each of `tables`, and whether no label or argument confirms it."""
    tables_by_stem: dict[str, CellTable] = {}
    sources_by_id: dict[str, tuple[object, CellTable]] = {}
    identities = []
    for number, table in enumerate(tables, 1):
        stem = convert_to_text(table.path.stem) if table.path else str(number)
        label = _BIDS_SUBJECT.search(stem)
        first = tables_by_stem.setdefault(stem, table)
        is_sibling = first.directory == table.directory
        if not label and first is not table and (is_sibling or not table.repeated_ids):
            raise InputError(
                f"{first.name} and {table.name} would both be participant {stem!r}. "
                + (_RENAME_ADVICE if is_sibling else REPEATED_ID_ADVICE)
            )
        participant = label[1] if label else _RUN.sub("", stem) or stem
        if not is_single_participant:
            _check_single_participant(table)
            _check_id_not_split(table, participant, sources_by_id)
        identities.append((participant, not (is_single_participant or label)))
    _check_ids_not_swapped(sources_by_id)
    return identities


def find_participant_header(
    table: CellTable, headers: ColumnMap, columns: ColumnMap
) -> dict[str, str]:
    """Return `{"participant": header}` if a header of `table` is a usual name for an identifier.

    The result is empty if `columns` maps the participant. The values of `headers` are in use.
    """
    names = {
        header: normalize_name(header) for header in table.cells if header not in headers.values()
    }
    candidates = [header for header, name in names.items() if _ID_HEADER.fullmatch(name)]
    if "participant" in columns or not candidates:
        return {}
    return {"participant": min(candidates, key=lambda x: _HEADER_RANKS.get(names[x], 0))}


def find_explicit_participant_header(table: CellTable) -> dict[str, str]:
    """Return `{"participant": header}` if exactly one header of `table` explicitly names it.

    A bare `id` is not explicit, since it may number the trials.
    """
    candidates = [
        header for header in table.cells if _EXPLICIT_ID_HEADER.fullmatch(normalize_name(header))
    ]
    return {"participant": candidates[0]} if len(candidates) == 1 else {}


def _check_single_participant(table: CellTable) -> None:
    """Raise if `table`, which would be one participant's, has a column of several identifiers."""
    for header in table.cells:
        if _ID_HEADER.fullmatch(normalize_name(header)) and header not in table.ignore_columns:
            names = [name for name in table.cells[header].dropna().unique() if name != ""]
            if len(names) > 1:
                raise build_unmapped_id_error(table, header, format_values(names, 3))


def _check_ids_not_swapped(sources_by_id: dict[str, tuple[object, CellTable]]) -> None:
    """Raise if an identifier in `sources_by_id` is the name that another table's file supplies."""
    participants = {participant for participant, _ in sources_by_id.values()}
    for name, (participant, table) in sources_by_id.items():
        if name != participant and name in participants:
            header = find_explicit_participant_header(table)["participant"]
            raise InputError(
                f"{table.name} would be participant {participant!r}, but its column {header!r} "
                f"holds {name!r}, the name of another file. To use the column, pass "
                f"columns={{'participant': {header!r}}}. To use the file names, pass "
                "columns={'participant': None}."
            )


def _check_id_not_split(
    table: CellTable, participant: object, sources_by_id: dict[str, tuple[object, CellTable]]
) -> None:
    """Raise if an identifier in `table` belongs to another participant in `sources_by_id`."""
    header = find_explicit_participant_header(table).get("participant")
    if not header or header in table.ignore_columns:
        return
    for name in table.cells[header].dropna().unique():
        first_participant, first_table = sources_by_id.setdefault(
            convert_to_text(name), (participant, table)
        )
        if name != "" and first_participant != participant:
            raise InputError(
                f"{first_table.name} and {table.name} would be two participants, but both have "
                f"{convert_to_text(name)!r} in the column {header!r}. If they are one "
                f"participant, pass columns={{'participant': {header!r}}}. If each table is a "
                "participant, pass columns={'participant': None}."
            )
