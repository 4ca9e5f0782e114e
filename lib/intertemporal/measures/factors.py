"""Model-free discount factors, and the discount functions built from them."""

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import AMOUNT_COLUMNS, DELAY_COLUMNS
from intertemporal.data.task_columns import check_single_sign, check_single_task
from intertemporal.errors import InputError, build_unknown_name_error

INTERVAL_KEYS = ["participant", *DELAY_COLUMNS]
CENSORING_OPTIONS = ("keep", "low", "high")


def get_answered_trials(choices: Choices) -> pd.DataFrame:
    """Return the trials of `choices` that have a response."""
    if not isinstance(choices, Choices):
        raise InputError(
            f"`choices` must be Choices; got {type(choices).__name__}. "
            "Make them with read_choices(source, delay_unit=...)."
        )
    return choices.frame.dropna(subset="chose_later")


def check_poolable(choices: Choices) -> None:
    """Raise `InputError` if a participant has multiple tasks, or both gains and losses."""
    frame = get_answered_trials(choices)
    choices.check_extra_columns()
    check_single_sign(frame)
    check_single_task(frame, (), choices.ignore_columns, accepts_by=False)


def compute_patience_votes(choices: Choices) -> pd.DataFrame:
    """Return trials with a `ratio` of amounts and a `vote`: 1 for a patient response, else -1.

    The patient response is the later of two gains, or the sooner of two losses.
    """
    frame = get_answered_trials(choices)
    # Rounded, so that no cut can fall between 0.3/0.4 and 3/4.
    ratio = (frame["amount_sooner"] / frame["amount_later"]).round(12)
    patient_mask = (frame["chose_later"] == 1) == (frame["amount_later"] > 0)
    votes = frame[[*INTERVAL_KEYS, *AMOUNT_COLUMNS]].assign(
        ratio=ratio, vote=np.where(patient_mask, 1, -1)
    )
    votes = votes[np.isfinite(ratio) & (ratio >= 0)]
    if votes.empty:
        raise InputError("No answered trial has two gains or two losses, so there is no ratio.")
    return votes


def discount_factors(choices: Choices) -> pd.DataFrame:
    """Return each participant's ratio sooner/later at stochastic indifference, per pair of delays.

    The ratio is the cut that misclassifies the fewest responses, which is where a monotone fit to
    the choice proportions crosses one half. A cut lies midway between two offered ratios, and
    tied cuts are averaged. The true factor lies between `low` and `high`, the bounds that the
    offers imply: when the best cut is beyond every offer the factor is `censored`, it is reported
    as the last ratio offered, and `low` is 0 or `high` is infinite.

    Trials whose amounts differ in sign, or whose later amount is 0, have no ratio and are unused.
    Small and large amounts are pooled.

    Raises:
        InputError: If a participant has multiple sessions or conditions, or both gains and losses.
    """
    check_poolable(choices)
    return compute_pooled_factors(choices)


def compute_pooled_factors(choices: Choices) -> pd.DataFrame:
    """Return the table of `discount_factors`, pooling whatever tasks `choices` has."""
    votes = compute_patience_votes(choices)
    upper_cuts = votes.groupby([*INTERVAL_KEYS, "ratio"])["vote"].sum().reset_index()
    groups = upper_cuts.groupby(INTERVAL_KEYS)
    # One cut above each offer, scored by the sum of the votes below it, and one below all offers.
    upper_cuts = upper_cuts.assign(
        score=groups["vote"].cumsum(), low=upper_cuts["ratio"], high=groups["ratio"].shift(-1)
    )
    lowest_cuts = groups.head(1).assign(score=0, low=np.nan, high=lambda cut: cut["ratio"])
    cuts = pd.concat([lowest_cuts, upper_cuts], ignore_index=True)
    best_cuts = cuts[cuts["score"] == cuts.groupby(INTERVAL_KEYS)["score"].transform("max")]
    bounds = best_cuts[["low", "high"]]
    best_cuts = best_cuts.assign(factor=bounds.mean(axis=1), censored=bounds.isna().any(axis=1))
    return (
        best_cuts.fillna({"low": 0.0, "high": np.inf})
        .groupby(INTERVAL_KEYS)
        .agg({"factor": "mean", "low": "min", "high": "max", "censored": "any"})
        .reindex(choices.participants, level="participant")
        .reset_index()
    )


def direct_discount(choices: Choices, *, censored: str | None = None) -> pd.DataFrame:
    """Return the discount function from waits that start now, as participants by delay.

    If a factor lies beyond the offers, `censored` must specify its substitute. `"low"` and `"high"`
    take its bounds, so the two tables enclose the function, and their medians are equal wherever
    censoring does not affect the median. `"keep"` takes the last ratio offered, which flattens the
    function.
    """
    factors = discount_factors(choices).query("delay_sooner == 0")
    if factors.empty:
        raise InputError("No sooner option is immediate, so no wait starts from the present.")
    factors = replace_censored(factors, censored)
    table = factors.pivot(index="participant", columns="delay_later", values="factor")
    return _build_function_table(table, choices)


def chained_discount(choices: Choices, step: float, *, censored: str | None = None) -> pd.DataFrame:
    """Return the discount function from multiplying successive waits of length `step`.

    Participants by delay, in the unit of the choices, for as far as the chain is unbroken.
    `censored` is as for `direct_discount`, and applies to each link.
    """
    factors = discount_factors(choices)
    links: dict[float, pd.DataFrame] = {}
    while step > 0:
        start = len(links) * step
        match_mask = np.isclose(
            factors[list(DELAY_COLUMNS)], [start, start + step], rtol=1e-9, atol=0
        )
        link = factors[match_mask.all(axis=1)]
        if link.empty:
            break
        links[link["delay_later"].iloc[0]] = link
    if not links:
        raise InputError(
            f"No trial compares now with {step:g} {choices.delay_unit} from now. "
            "Pass the length of the design's successive waits as `step`."
        )
    chain = replace_censored(pd.concat(links, names=["end"]), censored)
    table = chain.groupby(["participant", "end"])["factor"].mean().unstack()
    return _build_function_table(table.cumprod(axis=1, skipna=False), choices)


def replace_censored(factors: pd.DataFrame, censored: str | None) -> pd.DataFrame:
    """Return `factors`, with the censored values replaced as `censored` specifies."""
    censored_mask = factors["censored"]
    if censored is None and censored_mask.any():
        raise InputError(
            f"{censored_mask.sum():,} of these {len(factors):,} discount factors lie beyond the "
            "offers, so only a bound is known. Pass censored='low' and then 'high' to enclose the "
            "function, or censored='keep' to use the last ratio offered, which can mimic "
            "subadditivity. discount_factors shows which they are."
        )
    if censored in (None, "keep"):
        return factors
    if censored not in CENSORING_OPTIONS:
        raise build_unknown_name_error("treatment of censored factors", censored, CENSORING_OPTIONS)
    return factors.assign(factor=factors["factor"].mask(censored_mask, factors[censored]))


def _build_function_table(table: pd.DataFrame, choices: Choices) -> pd.DataFrame:
    table.insert(0, 0.0, 1.0)
    table = table.reindex(choices.participants)
    return table.rename_axis(index="participant", columns=f"delay ({choices.delay_unit})")
