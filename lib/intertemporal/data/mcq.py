"""The items of Kirby's Monetary Choice Questionnaire (MCQ-27)."""

import numpy as np
import pandas as pd

from intertemporal.data.features import OFFER_COLUMNS

# Item, immediate amount, later amount, delay in days. A row is one rank of k, in ascending order.
_GRID = (
    ((13, 34, 35, 186), (1, 54, 55, 117), (9, 78, 80, 162)),
    ((20, 28, 30, 179), (6, 47, 50, 160), (17, 80, 85, 157)),
    ((26, 22, 25, 136), (24, 54, 60, 111), (12, 67, 75, 119)),
    ((22, 25, 30, 80), (16, 49, 60, 89), (15, 69, 85, 91)),
    ((3, 19, 25, 53), (10, 40, 55, 62), (2, 55, 75, 61)),
    ((18, 24, 35, 29), (21, 34, 50, 30), (25, 54, 80, 30)),
    ((5, 14, 25, 19), (14, 27, 50, 21), (23, 41, 75, 20)),
    ((7, 15, 35, 13), (8, 25, 60, 14), (19, 33, 80, 14)),
    ((11, 11, 30, 7), (27, 20, 55, 7), (4, 31, 85, 7)),
)
SIZES = ("small", "medium", "large")
QUESTIONS = [cell[1:] for cell in sorted(cell for row in _GRID for cell in row)]
"""The two amounts and the delay of each item, in presentation order."""


def items() -> pd.DataFrame:
    """Return the 27 items of Kirby, Petry and Bickel (1999), in presentation order.

    The columns are `item` (1 to 27), the two amounts, the two delays in days, `size` (small,
    medium or large) and `rank` (1 to 9, increasing with the k at indifference).
    """
    rows = [
        (item, float(sooner), 0.0, float(later), float(days), size, rank)
        for rank, row in enumerate(_GRID, 1)
        for size, (item, sooner, later, days) in zip(SIZES, row, strict=True)
    ]
    return pd.DataFrame(sorted(rows), columns=["item", *OFFER_COLUMNS, "size", "rank"])


def find_item_indices(trials: pd.DataFrame) -> np.ndarray:
    """Return the zero-based item index of each of `trials`, or -1. Delays must be in days."""
    offers = pd.MultiIndex.from_frame(trials[list(OFFER_COLUMNS)].round(2))
    return pd.MultiIndex.from_frame(items()[list(OFFER_COLUMNS)]).get_indexer(offers)
