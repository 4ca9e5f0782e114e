"""Apply the detectors to every unused column that `ignore_columns` does not name."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from intertemporal.data.checks import CellLocator, reject_cells
from intertemporal.data.extra_columns.column import Column, TrialContext, tokenize
from intertemporal.data.extra_columns.detectors import DETECTORS
from intertemporal.data.formatting import format_values
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import normalize_name, normalize_words
from intertemporal.errors import InputError

ColumnNames = str | Iterable[str]


def resolve_column_names(names: ColumnNames | None, headers: Iterable[object]) -> tuple[str, ...]:
    """Return the `headers` that match `names`, ignoring case and punctuation."""
    if names is None:
        return ()
    if not isinstance(names, Iterable) or isinstance(names, Mapping):
        raise InputError(f"ignore_columns= takes a header or a list of headers; got {names!r}.")
    requested = [names] if isinstance(names, str) else list(map(str, names))
    available = list(map(str, headers))
    if unknown_names := [
        name for name in requested if normalize_name(name) not in map(normalize_name, available)
    ]:
        raise InputError(
            f"ignore_columns= names {format_values(unknown_names)}, but the columns are "
            f"{format_values(available, 40)}. Correct the name."
        )
    return tuple(
        header for header in available if normalize_name(header) in map(normalize_name, requested)
    )


def check_extra_columns(
    extras: pd.DataFrame,
    locate: CellLocator,
    context: TrialContext,
    ignore_columns: Collection[str] = (),
    *,
    kinds: Collection[str] = tuple(DETECTORS),
    fixes: Mapping[str, str] | None = None,
    caller: str | None = None,
) -> None:
    """Raise `InputError` if an unused column would change the meaning of a trial.

    Args:
        extras: The columns that the reader does not interpret, as text or typed.
        locate: Formats the location of a cell, from its row index and column name.
        context: The parsed trial data of the same rows.
        ignore_columns: Columns that the user declared irrelevant. Unknown names are skipped.
        kinds: The keys of `DETECTORS` to apply.
        fixes: Advice by kind, for a caller that lacks the arguments of `read_choices`.
            `{column}` stands for the quoted header.
        caller: The call that takes the suggested arguments, if it is not the current one.
    """
    ignored = {normalize_name(str(name)) for name in ignore_columns}
    columns = [
        Column(cells, context)
        for name, cells in extras.items()
        if normalize_name(str(name)) not in ignored and not _is_measurement(cells)
    ]
    for kind in kinds:
        for column in columns:
            if column.levels and (finding := DETECTORS[kind](column)) and finding.row_mask.any():
                fix = (fixes or {}).get(kind, finding.fix).replace("{column}", repr(column.name))
                override = f"If the column is irrelevant, pass ignore_columns={[column.name]!r}."
                override += f" These are arguments of {caller}." if caller else ""
                reject_cells(
                    finding.row_mask, column.cells, locate, f"{finding.message} {fix} {override}"
                )


def _is_measurement(cells: pd.Series) -> bool:
    """Return whether `cells` is numeric, many-valued and neutrally named: no detector applies."""
    name = str(cells.name)
    return (
        cells.dtype.kind in "iufM"
        and not tokenize(name) & (terms.SOONER | terms.PRACTICE | {"odds"})
        and not terms.PROBABILITY_HEADER.search(normalize_words(name))
        and not terms.PROBABILITY_SYMBOL.fullmatch(normalize_name(name))
        and not terms.FRONT_END_HEADER.search(normalize_words(name))
        and normalize_name(name) not in terms.SOONER_DELAY_KEYS
        and cells.iloc[:: max(1, len(cells) // 997)].nunique() > 12
    )
