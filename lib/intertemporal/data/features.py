"""The columns that define a trial, and the test of whether two trials are the same."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

OFFER_COLUMNS = ("amount_sooner", "delay_sooner", "amount_later", "delay_later")
AMOUNT_COLUMNS, DELAY_COLUMNS = OFFER_COLUMNS[::2], OFFER_COLUMNS[1::2]
STANDARD_COLUMNS = ("participant", *OFFER_COLUMNS, "chose_later")
"""The leading columns of `Choices.frame`."""


def find_distinct_trials(columns: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each set of rows that agree in all `columns`, and each row's set.

    The sets are sorted by `columns`, so the result does not depend on the order of the trials.
    """
    table = pd.DataFrame(dict(enumerate(columns)))
    set_index = table.groupby(list(table), dropna=False).ngroup().to_numpy()
    return np.unique(set_index, return_index=True)[1], set_index
