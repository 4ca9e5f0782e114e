"""Indifference points, computed from staircases or lists of offers."""

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.data.formatting import format_values
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.task_columns import check_single_task
from intertemporal.errors import InputError
from intertemporal.measures.factors import (
    compute_pooled_factors,
    get_answered_trials,
    replace_censored,
)

MIN_OFFER_COUNT = 3
"""The number of distinct offers at one delay that an indifference point requires."""

MAX_GAP = 0.25
"""The widest gap, between the offers and 0 or the whole amount, whose midpoint is used."""


def assign_series(trials: pd.DataFrame, group_index: np.ndarray) -> np.ndarray:
    """Return each trial's series index, which splits `group_index` by sign or later amount.

    A group is split by later amount if, at one delay, two or more later amounts each have
    `MIN_OFFER_COUNT` sooner amounts, as when a staircase is run for 100 and again for 1,000.
    """
    table = trials[["delay_later", "amount_later", "amount_sooner"]].assign(group=group_index)
    offer_counts = table.groupby(["group", "delay_later", "amount_later"])[
        "amount_sooner"
    ].nunique()
    series_counts = (offer_counts >= MIN_OFFER_COUNT).groupby(["group", "delay_later"]).sum()
    multiple_series_mask = np.isin(
        group_index, series_counts[series_counts > 1].index.get_level_values("group")
    )
    series_key = np.where(
        multiple_series_mask, table["amount_later"], np.sign(table["amount_later"])
    )
    return factorize_groups(table.assign(kind=series_key), ["group", "kind"])[0]


def select_immediate_trials(choices: Choices) -> pd.DataFrame:
    """Return the answered trials with an immediate option and a later one of the same sign."""
    frame = get_answered_trials(choices)
    same_sign_mask = np.sign(frame["amount_sooner"]) != -np.sign(frame["amount_later"])
    return frame[(frame["delay_sooner"] == 0) & (frame["amount_later"] != 0) & same_sign_mask]


def _has_enough_offers(trials: pd.DataFrame, curve_index: np.ndarray) -> pd.Series:
    """Return a mask of the `trials` whose curve has `MIN_OFFER_COUNT` offers at their delay."""
    ratio = (trials["amount_sooner"] / trials["amount_later"]).round(12)
    return (
        ratio.groupby([curve_index, trials["delay_later"]]).transform("nunique") >= MIN_OFFER_COUNT
    )


def bracket_points(trials: pd.DataFrame, curve_index: np.ndarray, unit: str) -> pd.DataFrame:
    """Return `factor`, its bounds and two flags for each curve and delay with enough offers.

    `is_beyond_offers` marks a one-sided series, and `censored` one whose gap exceeds `MAX_GAP`.
    """
    usable_mask = _has_enough_offers(trials, curve_index)
    if not usable_mask.any():
        columns = ["curve", "delay", "factor", "low", "high", "censored", "is_beyond_offers"]
        return pd.DataFrame(columns=columns)
    factors = compute_pooled_factors(
        Choices(trials[list(STANDARD_COLUMNS)].assign(participant=curve_index)[usable_mask], unit)
    )
    low, high = factors["low"], factors["high"].replace(np.inf, np.nan)
    high = high.fillna(low.clip(lower=1))
    narrow_gap_mask = factors["censored"] & (high - low <= MAX_GAP)
    table = {
        "curve": factors["participant"].astype(int),
        "delay": factors["delay_later"],
        "factor": factors["factor"].mask(narrow_gap_mask, (low + high) / 2),
        "low": low,
        "high": high,
        "censored": factors["censored"] & ~narrow_gap_mask,
        "is_beyond_offers": factors["censored"],
    }
    return pd.DataFrame(table).sort_values(["curve", "delay"], ignore_index=True)


def indifference_points(
    choices: Choices, *, by: GroupColumns = (), censored: str | None = None
) -> pd.DataFrame:
    """Return the immediate equivalent of a later amount, as a fraction, per participant and delay.

    It is the cut of `discount_factors`, at each delay that has three or more immediate offers. For
    an adjusting-amount staircase, that is the offer which would have come next. If a participant
    accepted every offer, or none, the point is midway between the last offer and 0 or the whole
    amount, if those are no more than a quarter of the amount apart.

    Args:
        choices: Staircases, or lists of offers in any order.
        by: Columns that distinguish the tasks of one participant, such as `"amount_later"`.
        censored: `"low"` or `"high"` puts every point beyond the offers at that bound. `"keep"`
            puts those in a wider gap at the last offer. By default a wider gap is an error.

    Returns:
        As from `read_indifference`, a table of `participant`, the columns in `by`, `delay`,
        `indifference` and `delay_unit`; then `censored`, which marks points beyond the offers.
    """
    trials = select_immediate_trials(choices)
    choices.check_extra_columns()
    curve_index, curve_labels = factorize_groups(trials, resolve_group_keys(trials, by))
    if not _has_enough_offers(trials, curve_index).mean() >= 0.5:
        raise InputError(
            "These choices give no indifference points: that takes a staircase or a list, with "
            f"{MIN_OFFER_COUNT} or more immediate offers at each delay. "
            "Fit a model to them with fit."
        )
    mixed_mask = pd.Series(assign_series(trials, curve_index)).groupby(curve_index).nunique() > 1
    if mixed_mask.any():
        raise InputError(
            f"Participant {curve_labels[mixed_mask.argmax()]!r} has both gains and losses, or "
            "offers for multiple later amounts, and each has a separate curve. Separate them with "
            "by='amount_later' or another column, or select one with choices.select."
        )
    check_single_task(trials, by, choices.ignore_columns)
    points = bracket_points(trials, curve_index, choices.delay_unit)
    censored_points = points[points["censored"]]
    if censored is None and len(censored_points):
        raise InputError(
            f"{len(censored_points):,} of {len(points):,} indifference points lie far beyond the "
            "offers, so only a bound is known: see participant "
            f"{format_values(curve_labels[censored_points['curve'].unique()])}. "
            "Enclose them with indifference_points(choices, censored='low') and then 'high', or "
            "fit a model to the choices with fit."
        )
    if censored in ("low", "high"):
        points["censored"] = points["is_beyond_offers"]
    table = curve_labels[points["curve"].to_numpy()].to_frame(index=False)
    table = table.assign(
        delay=points["delay"],
        indifference=replace_censored(points, censored)["factor"],
        delay_unit=choices.delay_unit,
        censored=points["is_beyond_offers"],
    )
    table.attrs["delay_unit"] = choices.delay_unit
    return table
