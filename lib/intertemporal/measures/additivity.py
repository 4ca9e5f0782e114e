"""A test of subadditivity: whether a wait is discounted more in parts than whole."""

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.measures.comparisons import (
    build_result_table,
    check_comparison_count,
    flipped_signs,
    index_waits,
)
from intertemporal.measures.factors import (
    check_poolable,
    compute_patience_votes,
    compute_pooled_factors,
)

_MAX_RATIO_STEP = 0.2


def split_factors(choices: Choices) -> pd.DataFrame:
    """Return each participant's discount factor for a whole wait, and the product for its parts.

    A wait is split in two wherever the design allows, and also into as many parts as it allows.
    There is a row for each `wait`, split (`against`) and participant. `direct` and `chained` are
    the two factors, in which a censored factor is the last ratio offered.

    `gap` is ln(direct / chained), guarded so that the ends of the offers cannot make it positive:

    - It is NaN unless each estimate is within the range of the other's offers: `chained` at or
      above the lowest ratio offered for the whole, and `direct` at or below the product of the
      highest ratios offered for the parts.
    - It is at most 0 if the whole is censored from below, or a part from above. Such a part
      is treated as undiscounted.

    Outlying offers, such as catch trials, are excluded: they identify no factor, yet would extend
    the range of the offers. An outlier is separated from the other ratios by more than 0.2, and by
    more than twice the median step.
    """
    check_poolable(choices)
    votes, waits = index_waits(compute_patience_votes(choices))
    cluster_mask = votes.groupby("wait")["ratio"].transform(_find_main_cluster)
    if not cluster_mask.all():
        choices = choices.select(cluster_mask.reindex(choices.frame.index, fill_value=False))
        votes, waits = index_waits(compute_patience_votes(choices))
    ratio_range = votes.groupby("wait")["ratio"].agg(["min", "max"])
    factors, _ = index_waits(compute_pooled_factors(choices))
    factors["above"] = np.isinf(factors["high"])
    factors["below"] = factors["censored"] & (factors["low"] == 0)
    factors_by_wait = {
        wait: rows.drop_duplicates("participant").set_index("participant")
        for wait, rows in factors.groupby("wait")
    }
    tables = []
    for whole, parts in _enumerate_splits(waits):
        split_table = pd.concat(
            {wait: factors_by_wait[wait] for wait in (whole, *parts)}, axis=1, join="inner"
        )
        if split_table.empty:
            continue
        part_factors, above_mask = (
            split_table.xs(name, axis=1, level=1)[parts] for name in ("factor", "above")
        )
        direct, chained = split_table[whole, "factor"], part_factors.prod(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = np.log(
                direct / part_factors.mask(above_mask, part_factors.clip(lower=1)).prod(axis=1)
            )
        gap = gap.mask(above_mask.any(axis=1) | split_table[whole, "below"], gap.clip(upper=0))
        min_ratio, max_ratio = ratio_range["min"][whole], ratio_range["max"][parts].prod()
        is_comparable = (chained >= min_ratio) & (direct <= max_ratio) & np.isfinite(gap)
        table = {
            "wait": waits["label"][whole],
            "against": ", ".join(waits["label"][parts]),
            "participant": split_table.index,
            "direct": direct,
            "chained": chained,
            "gap": gap.where(is_comparable),
        }
        tables.append(pd.DataFrame(table))
    if not tables:
        raise InputError(
            "Subadditivity cannot be tested: no participant was asked about a wait both whole and "
            "in parts. It needs waits such as 0 to 6, 6 to 12 and 0 to 12."
        )
    return pd.concat(tables, ignore_index=True)


def subadditivity_test(choices: Choices) -> pd.DataFrame:
    """Test whether a wait is discounted more in parts than whole. Vieider (2023), appendix F.

    A one-sided sign-flip test of the guarded gaps of `split_factors`, in a table like that of
    `present_bias_test`. `effect` is the mean gap, and `left_out` counts the participants who have
    none. Where factors are near the ends of the offers, the guards are conservative: the test then
    rejects less often than its nominal rate, and `effect` understates the true gap.
    """
    splits = split_factors(choices).groupby(["wait", "against"], sort=False)["gap"]
    effects = {(str(wait), str(against)): gaps for (wait, against), gaps in splits}
    # Not ranks: the grid of offers leaves many tiny gaps of one sign, which ranks would magnify.
    return build_result_table(effects, flipped_signs, choices.delay_unit)


def _find_main_cluster(offered_ratios: pd.Series) -> np.ndarray:
    """Return a mask of the largest cluster of `offered_ratios` that has no outlying step."""
    ratios, ratio_index = np.unique(offered_ratios, return_inverse=True)
    steps = np.diff(ratios)
    break_mask = steps > max(_MAX_RATIO_STEP, 2 * np.median(steps) if len(steps) else 0)
    cluster_index = np.r_[0, break_mask.cumsum()][ratio_index]
    return cluster_index == np.bincount(cluster_index).argmax()


def _enumerate_splits(waits: pd.DataFrame) -> list[tuple[int, list[int]]]:
    """Return each of `waits` with every two-part split, and with its longest chain of parts."""
    wait_index = {(a, b): wait for wait, a, b in waits[["start", "end"]].itertuples()}
    ends = waits.groupby("start")["end"].agg(list)
    splits = []
    for start, reachable_ends in ends.items():
        # The waits are sorted by start, so the chain to a delay is final before it is extended.
        longest_chains: dict[object, list[int]] = {start: []}
        for (a, b), wait in wait_index.items():
            if a in longest_chains and len(longest_chains[a]) >= len(longest_chains.get(b, [])):
                longest_chains[b] = [*longest_chains[a], wait]
        for end in reachable_ends:
            chains = [
                [wait_index[start, m], wait_index[m, end]]
                for m in reachable_ends
                if (m, end) in wait_index
            ]
            if len(longest_chains[end]) > 2:
                chains.append(longest_chains[end])
            splits += [(wait_index[start, end], chain) for chain in chains]
            check_comparison_count(len(splits))
    return splits
