"""Group the rows of a table by participant and by the columns in `by`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intertemporal.errors import build_unknown_name_error

GroupColumns = str | Sequence[str]


def resolve_group_keys(frame: pd.DataFrame, by: GroupColumns) -> list[str]:
    """Return `participant` and the columns in `by`, each of which must be in `frame`."""
    names = [by] if isinstance(by, str) else list(by or ())
    for name in names:
        if name not in frame:
            raise build_unknown_name_error("column", name, map(str, frame))
    return list(dict.fromkeys(["participant", *names]))


def factorize_groups(frame: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, pd.Index]:
    """Return each row's group index by `keys`, in order of appearance, and the group labels."""
    group_index = frame.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    first_rows = np.unique(group_index, return_index=True)[1]
    return group_index, frame[keys].iloc[first_rows].set_index(keys).index


def find_varying_rows(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose entry in `codes` differs from the last of their group."""
    last_codes = np.empty(groups.max() + 1, int)
    last_codes[groups] = codes
    return codes != last_codes[groups]
