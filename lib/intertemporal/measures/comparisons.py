"""The common parts of the hypothesis tests: the waits of a design, p-values and result tables."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
import pandas as pd

from intertemporal.arrays import xp
from intertemporal.data.features import DELAY_COLUMNS
from intertemporal.errors import InputError

MAX_WAIT_COUNT = 2000
MAX_COMPARISON_COUNT = 1000


def index_waits(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `rows` with the index column `wait`, and a sorted table of those waits.

    The table has each wait's `label`, and its `start`, `end` and `length` as fractions of the
    longest delay. These are rounded, so that 0.3 - 0.2 is the same length as 0.1.
    """
    start, end = (rows[name] / rows["delay_later"].max() for name in DELAY_COLUMNS)
    rows = rows.assign(start=start.round(9), end=end.round(9), length=(end - start).round(9))
    rows["wait"] = rows.groupby(["start", "end"]).ngroup()
    waits = rows.groupby("wait")[[*DELAY_COLUMNS, "start", "end", "length"]].first()
    if len(waits) > MAX_WAIT_COUNT:
        raise InputError(
            f"The trials have {len(waits):,} different waits, and the limit is {MAX_WAIT_COUNT:,}. "
            "Select the waits to compare, or round the delays."
        )
    labels = [f"{a:.8g} to {b:.8g}" for a, b in waits[list(DELAY_COLUMNS)].to_numpy()]
    return rows, waits.assign(label=labels)


def check_comparison_count(comparison_count: int) -> None:
    """Raise `InputError` if `comparison_count` exceeds `MAX_COMPARISON_COUNT`."""
    if comparison_count > MAX_COMPARISON_COUNT:
        raise InputError(
            f"These waits allow {comparison_count:,} comparisons, and the limit is "
            f"{MAX_COMPARISON_COUNT:,}. Select the waits to compare."
        )


def run_signed_rank_test(effects: np.ndarray) -> float:
    """Return the p-value of Wilcoxon's one-sided test that `effects` are positive."""
    from scipy import stats  # Imported lazily, because it is slow to load.

    return float(stats.wilcoxon(effects, alternative="greater").pvalue)


def flipped_signs(effects: np.ndarray) -> float:
    """Return the p-value of the one-sided sign-flip test that the sum of `effects` is positive.

    It is exact for up to 12 effects, and a normal approximation beyond.
    """
    if len(effects) > 12:
        return float(xp.ndtr(-effects.sum() / np.linalg.norm(effects)))
    sums = np.array(list(product((1, -1), repeat=len(effects)))) @ effects
    return float(np.mean(sums >= effects.sum() - 1e-9))


def build_result_table(
    effects: Mapping[tuple[str, str], pd.Series], test: Callable[[np.ndarray], float], unit: str
) -> pd.DataFrame:
    """Return a row for each comparison in `effects`, with `test` applied to its nonzero effects.

    An effect of NaN is an excluded participant. If all are excluded, the p-value is NaN.
    """
    if max(map(len, effects.values())) < 2:
        raise InputError(
            "This is a test across participants, and only one participant answered the questions "
            "that it compares. For one participant, use discount_factors, or fit a model."
        )
    rows = []
    for participant_effects in effects.values():
        valid_effects = participant_effects.dropna().round(12)  # So that equal effects tie.
        nonzero_effects = valid_effects[valid_effects != 0].to_numpy()
        p_value = test(nonzero_effects) if nonzero_effects.size else 1.0
        rows.append(
            (
                len(valid_effects),
                len(participant_effects) - len(valid_effects),
                valid_effects.mean(),
                p_value,
            )
        )
    index = pd.MultiIndex.from_tuples(list(effects), names=[f"wait ({unit})", "against"])
    table = pd.DataFrame(rows, index, ["participants", "left_out", "effect", "p_value"])
    table["p_value"] = table["p_value"].where(table["participants"] > 0)
    sorted_p_values = table["p_value"].dropna().sort_values()
    holm_p_values = (
        (sorted_p_values * np.arange(len(sorted_p_values), 0, -1)).cummax().clip(upper=1)
    )
    return table.assign(p_holm=holm_p_values)
