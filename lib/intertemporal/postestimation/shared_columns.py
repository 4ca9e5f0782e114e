"""Which columns of the data go into a saved fit, an export or a report."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

import pandas as pd

from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.estimate import Estimate

ExtraColumns: TypeAlias = str | Iterable[Hashable] | None


def select_shared_columns(estimate: Estimate, columns: ExtraColumns) -> pd.DataFrame:
    """Return the standard columns, those that the fit read, and those named in `columns`.

    Unused categories are removed, because they can describe participants who were excluded.
    """
    frame = estimate.design.choices.frame
    if columns is None or isinstance(columns, str):
        columns = [] if columns is None else [columns]
    if not isinstance(columns, Iterable) or isinstance(columns, Mapping):
        raise InputError(f"`columns` must be a list of names, such as ['age']; got {columns!r}.")
    names: list[Hashable] = [
        *STANDARD_COLUMNS,
        *estimate.design.model.features,
        *estimate.responses,
        *columns,
    ]
    for name in names:
        if name not in list(frame):
            raise build_unknown_name_error("column in columns=", name, map(str, frame))
    for term in estimate.formula_terms:
        names += term.design_matrix.variables
    return pd.DataFrame(
        {
            name: column.cat.remove_unused_categories() if column.dtype == "category" else column
            for name, column in frame.items()
            if name in names
        }
    )
