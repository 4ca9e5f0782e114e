"""Tests of stationarity: whether choices depend on when a wait begins."""

import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import AMOUNT_COLUMNS
from intertemporal.errors import InputError
from intertemporal.measures.comparisons import (
    build_result_table,
    check_comparison_count,
    index_waits,
    run_signed_rank_test,
)
from intertemporal.measures.factors import check_poolable, compute_patience_votes

_PAIRING_KEYS = ["participant", *AMOUNT_COLUMNS, "presentation"]


def present_bias_test(choices: Choices) -> pd.DataFrame:
    """Test whether participants are less patient when a wait starts now. Vieider (2023), sec. 3.1.

    Each wait from the present is compared with the nearest later wait of the same length that was
    asked with the same amounts. A participant's `effect` is their fraction of patient responses in
    the later wait minus that in the earlier. The n-th presentation of a question is paired with the
    n-th presentation of its postponed version; unpaired responses are unused. Censoring has no
    effect.

    There is a row for each comparison: the number of `participants`, their mean `effect`, the
    one-sided `p_value` of Wilcoxon's signed-rank test, and `p_holm`, which is corrected for the
    number of rows. A participant's sessions, conditions, gains and losses are never pooled:
    `select` one.

    The null hypothesis is that postponing both options leaves the probability of each response
    unchanged. Exponential discounting implies that under the ratio rule. Under the difference rule
    it does not, since postponement shrinks both values and moves every probability towards one
    half.
    """
    return _run_postponement_test(
        choices,
        is_from_now=True,
        error_message="Present bias cannot be tested: no participant answered a question both "
        "from now and with both delays postponed equally. It needs the same amounts at, for "
        "example, 0 to 6 and 6 to 12.",
    )


def decreasing_impatience_test(choices: Choices) -> pd.DataFrame:
    """Test whether participants grow more patient as a future wait is postponed further.

    This is the strongly decreasing impatience of Vieider (2023), appendix F. It compares every
    two waits of the same length of which neither starts now, in the manner of `present_bias_test`.
    """
    return _run_postponement_test(
        choices,
        is_from_now=False,
        error_message="Strongly decreasing impatience cannot be tested: no participant answered a "
        "question over two equally long waits that both start later than now. It needs the same "
        "amounts at, for example, 6 to 12 and 12 to 18.",
    )


def _run_postponement_test(
    choices: Choices, *, is_from_now: bool, error_message: str
) -> pd.DataFrame:
    """Test whether participants are more patient in the later of two equally long waits."""
    check_poolable(choices)
    votes, waits = index_waits(compute_patience_votes(choices))
    # Pairing presentations makes a participant's effect exactly symmetric about 0 under the null.
    # Averaging unequal numbers of repeats would skew it, and bias the signed-rank test.
    votes["presentation"] = votes.groupby(["participant", "wait", *AMOUNT_COLUMNS]).cumcount()
    votes_by_wait = {wait: rows[[*_PAIRING_KEYS, "vote"]] for wait, rows in votes.groupby("wait")}
    waits = waits.reset_index()
    earlier_waits = waits[(waits["delay_sooner"] == 0) == is_from_now]
    pairs = earlier_waits.merge(waits, on="length").query("start_x < start_y")
    check_comparison_count(len(pairs))
    effects = {}
    for _, candidates in pairs.groupby("wait_x"):
        for pair in candidates.sort_values("start_y").itertuples():
            paired_votes = votes_by_wait[pair.wait_x].merge(
                votes_by_wait[pair.wait_y], on=_PAIRING_KEYS
            )
            if paired_votes.empty:
                continue
            change = (paired_votes["vote_y"] - paired_votes["vote_x"]) / 2
            labels = str(pair.label_x), str(pair.label_y)
            effects[labels] = change.groupby(paired_votes["participant"]).mean()
            if is_from_now:
                break
    if not effects:
        raise InputError(error_message)
    return build_result_table(effects, run_signed_rank_test, choices.delay_unit).drop(
        columns="left_out"
    )
