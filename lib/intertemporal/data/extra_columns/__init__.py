"""Reject unused columns that would change the meaning of a trial or its participant."""

from intertemporal.data.extra_columns.checks import (
    ColumnNames,
    check_extra_columns,
    resolve_column_names,
)
from intertemporal.data.extra_columns.column import (
    Column,
    TrialContext,
    is_participant_header,
    tokenize,
)

__all__ = [
    "Column",
    "ColumnNames",
    "TrialContext",
    "check_extra_columns",
    "is_participant_header",
    "resolve_column_names",
    "tokenize",
]
