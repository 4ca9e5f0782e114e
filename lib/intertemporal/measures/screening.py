"""Indicators that a participant did not attend to the task. Screening flags, and never excludes."""

from numbers import Real

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.task_columns import find_task_columns
from intertemporal.errors import InputError
from intertemporal.measures.curves import Curves, PointSource
from intertemporal.measures.points import (
    MAX_GAP,
    assign_series,
    bracket_points,
    select_immediate_trials,
)

MIN_REPEAT_COUNT = 5
"""Consistency on fewer repeated questions than this is shown, but raises no flag."""

MIN_DELAY_COUNT, MIN_DELAY_RATIO = 3, 10
"""Johnson and Bickel's criteria apply only with this many delays, and the second only if
the longest is this many times the shortest: over a shorter span little decline is to be expected.
"""

COLUMN_TYPES = {
    "trials": "int64",
    "missed": "int64",
    "catch_trials": "int64",
    "dominated": "int64",
    "share_later": "float64",
    "one_sided": "boolean",
    "repeats": "int64",
    "consistency": "float64",
    "largest_rise": "float64",
    "decline": "float64",
    "nonsystematic_rise": "boolean",
    "nonsystematic_flat": "boolean",
}


def screen(
    source: PointSource,
    *,
    by: GroupColumns = (),
    missed: float = 0.1,
    dominated: float = 0.1,
    one_sided: float = 1.0,
    consistency: float = 0.6,
    rise: float = 0.2,
    decline: float = 0.1,
) -> pd.DataFrame:
    """Check each participant's responses, and list the failed checks in `flags`. Remove no data.

    A check that the design does not allow is missing (NaN or NA), which is neither a pass nor a
    failure. `.attrs["thresholds"]` records the thresholds, and `.attrs["rules"]` states them.

    Args:
        source: `Choices`, or indifference points.
        by: Columns of conditions. Repeats and indifference points are compared only within them,
            and within any sessions or conditions detected in other columns.
        missed: Flag a larger fraction of missed trials.
        dominated: Flag a larger fraction of dominated choices among the catch trials, which are
            trials with no trade-off, such as 50 now or 40 later, or a loss of 50 now or 40 later.
        one_sided: Flag at least this fraction of the trade-offs answered the same way.
        consistency: Flag a lower probability that two responses to one question agree. Random
            responding gives 0.5.
        rise: Flag an indifference point that exceeds the one before by more than this fraction of
            the amount. Johnson and Bickel (2008), criterion 1.
        decline: Flag a last point that is less than this below the first. Their criterion 2.

    Returns:
        One row per participant, with counts of `trials`, `missed`, `catch_trials` and `dominated`;
        `share_later` and `one_sided`; `repeats` and their `consistency`; `largest_rise` and
        `decline`, with `nonsystematic_rise` and `nonsystematic_flat`; and `flags`, which is empty
        text if there are none.

    Example:
        >>> import intertemporal as it
        >>> truth = {"k": 0.02, "noise": 0.1}
        >>> design = it.designs.experiment_one(4, seed=1)
        >>> choices = it.simulate(design, "hyperbolic", truth, "weeks", seed=1)
        >>> it.screen(choices)["missed"].tolist()
        [0, 0, 0, 0]
    """
    thresholds = {
        "missed": missed,
        "dominated": dominated,
        "one_sided": one_sided,
        "consistency": consistency,
        "rise": rise,
        "decline": decline,
    }
    for name, value in thresholds.items():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise InputError(f"`{name}` must be in [0, 1], such as 0.1; got {value!r}.")
    if isinstance(source, Choices):
        table, points = _summarize_choices(source, by, one_sided)
    else:
        table, points = _summarize_points(Curves.from_source(source, by, split_tasks=True))
    table = table.join(_apply_johnson_bickel(points, rise, decline)).reindex(
        columns=list(COLUMN_TYPES)
    )
    default_counts = {name: 0 for name, dtype in COLUMN_TYPES.items() if dtype == "int64"}
    table = table.fillna(default_counts).astype(COLUMN_TYPES)
    table["flags"] = _format_flags(table, thresholds)
    table.attrs.update(thresholds=thresholds, rules=_format_rules(thresholds))
    return table


def _summarize_choices(
    choices: Choices, by: GroupColumns, one_sided: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the response statistics of each participant, and the indifference points."""
    frame = choices.frame
    keys = [
        *resolve_group_keys(frame, by),
        *find_task_columns(frame, by, choices.ignore_columns),
    ]
    participant_index, participants = factorize_groups(frame, ["participant"])
    sooner, later, responses = (frame[x] for x in ("amount_sooner", "amount_later", "chose_later"))
    trade_off_mask = (np.sign(sooner) == np.sign(later)) & (later.abs() > sooner.abs())
    # Between equal amounts, a gain is better sooner and a loss later.
    dominant_sign = np.sign((later - sooner).where(later != sooner, -later))
    catch_mask = ~trade_off_mask & (dominant_sign != 0) & responses.notna()
    counts = {"trials": 1, "missed": responses.isna(), "catch_trials": catch_mask}
    counts["dominated"] = catch_mask & ((responses == 1) != (dominant_sign > 0))
    table = pd.DataFrame(counts).groupby(participant_index).sum()

    # With gains and losses, both a constant response and constant patience are one-sided.
    indicators = pd.DataFrame(
        {"later": responses, "patient": responses.where(later > 0, 1 - responses)}
    )
    groups = indicators.where(trade_off_mask, axis=0).groupby(participant_index)
    proportions = groups.mean()
    one_sided_mask = (
        np.maximum(proportions, 1 - proportions).max(axis=1).round(12) >= one_sided
    ).astype("boolean")
    table["share_later"] = proportions["later"]
    table["one_sided"] = one_sided_mask.where(groups["later"].count() > 1)

    question_index = factorize_groups(frame, list(dict.fromkeys([*keys, *OFFER_COLUMNS])))[0]
    response_counts, later_counts = (
        np.bincount(question_index, x) for x in (responses.notna(), responses == 1)
    )
    participant_by_question = np.empty(len(response_counts), int)
    participant_by_question[question_index] = participant_index
    n, m = response_counts[response_counts > 1], later_counts[response_counts > 1]
    agreement = pd.Series(1 - 2 * m * (n - m) / (n * (n - 1))).groupby(
        participant_by_question[response_counts > 1]
    )
    table["repeats"], table["consistency"] = agreement.size(), agreement.mean()
    return table.set_axis(participants), _compute_point_bounds(choices, keys)


def _compute_point_bounds(choices: Choices, keys: list[str]) -> pd.DataFrame:
    """Return each curve's points, with bounds that are equal unless the point is imprecise."""
    trials = select_immediate_trials(choices)
    curve_index = assign_series(trials, factorize_groups(trials, keys)[0])
    points = bracket_points(trials, curve_index, choices.delay_unit)
    points = points[points.groupby("curve")["delay"].transform("size") >= MIN_DELAY_COUNT]
    delays = points.groupby("curve")["delay"]
    imprecise_mask = points["censored"] | (points["high"] - points["low"] > MAX_GAP)
    return points.assign(
        participant=points["curve"].map(trials["participant"].groupby(curve_index).first()),
        low=points["low"].where(imprecise_mask, points["factor"]),
        high=points["high"].where(imprecise_mask, points["factor"]),
        has_wide_span=delays.transform("max")
        >= delays.transform("min") * MIN_DELAY_RATIO * (1 - 1e-9),
    )


def _summarize_points(curves: Curves) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the point counts of each participant, and the points that are not missing."""
    participants = curves.names.get_level_values("participant")
    rows = curves.rows.assign(participant=participants[curves.rows["curve"].to_numpy()])
    missing_mask = rows["indifference"].isna()
    table = missing_mask.groupby(rows["participant"], sort=False).agg(trials="size", missed="sum")
    values = rows["indifference"]
    return table, rows.assign(low=values, high=values, has_wide_span=True)[~missing_mask]


def _apply_johnson_bickel(points: pd.DataFrame, rise: float, decline: float) -> pd.DataFrame:
    """Return both criteria per participant, missing where the bounds are inconclusive."""
    point_bounds = points[["low", "high"]].astype(float)
    curve_index = points["curve"]
    previous = point_bounds.groupby(curve_index).shift()
    first, last = (
        point_bounds.groupby(curve_index).first(),
        point_bounds.groupby(curve_index).last(),
    )
    bounds = {
        "min_rise": (point_bounds["low"] - previous["high"]).groupby(curve_index).max(),
        "max_rise": (point_bounds["high"] - previous["low"]).groupby(curve_index).max(),
        "min_decline": first["low"] - last["high"],
        "max_decline": first["high"] - last["low"],
    }
    curve_attributes = points.groupby("curve")[["participant", "has_wide_span"]].first()
    # Rounded, so that a step from 0.6 to 0.8 does not exceed 0.2.
    curve_bounds = pd.DataFrame(bounds).round(9).dropna()
    has_wide_span = curve_attributes["has_wide_span"][curve_bounds.index].astype(bool)
    # A curve whose delays span too little can neither pass nor fail the second criterion.
    curve_bounds["min_wide_decline"] = curve_bounds["min_decline"].where(has_wide_span, -np.inf)
    curve_bounds["max_wide_decline"] = curve_bounds["max_decline"].where(has_wide_span, np.inf)
    groups = curve_bounds.groupby(curve_attributes["participant"][curve_bounds.index])
    largest, smallest = groups.max(), groups.min()
    bounds_by_column = {
        "largest_rise": largest[["min_rise", "max_rise"]],
        "decline": smallest[["min_decline", "max_decline"]],
        "nonsystematic_rise": largest[["min_rise", "max_rise"]] > rise,
        "nonsystematic_flat": smallest[["min_wide_decline", "max_wide_decline"]] < decline,
    }
    return pd.DataFrame(
        {
            name: pair.iloc[:, 0].where(pair.iloc[:, 0] == pair.iloc[:, 1])
            for name, pair in bounds_by_column.items()
        }
    )


def _format_flags(table: pd.DataFrame, thresholds: dict[str, float]) -> pd.Series:
    def compute_fraction(numerator: str, denominator: str) -> pd.Series:
        return (table[numerator] / table[denominator]).round(12)

    consistency = table["consistency"].round(12).where(table["repeats"] >= MIN_REPEAT_COUNT)
    flag_masks = {
        "missed {missed} of {trials} trials": compute_fraction("missed", "trials")
        > thresholds["missed"],
        "dominated choice in {dominated} of {catch_trials} catch trials": (
            compute_fraction("dominated", "catch_trials") > thresholds["dominated"]
        ),
        "one-sided answers": table["one_sided"],
        "inconsistent on repeats ({consistency:.0%} agree)": consistency
        < thresholds["consistency"],
        "indifference points rise with delay": table["nonsystematic_rise"],
        "indifference points hardly decline": table["nonsystematic_flat"],
    }
    flag_matrix = np.column_stack([x.to_numpy(bool, na_value=False) for x in flag_masks.values()])
    flags = np.full(len(table), "", object)
    rows = np.flatnonzero(flag_matrix.any(axis=1))
    for row, values in zip(rows, table.iloc[rows].to_dict("records"), strict=True):
        texts = (
            text
            for text, is_flagged in zip(flag_masks, flag_matrix[row], strict=True)
            if is_flagged
        )
        flags[row] = "; ".join(texts).format(**values)
    return pd.Series(flags, table.index, dtype=str)


def _format_rules(thresholds: dict[str, float]) -> list[str]:
    text = {name: f"{100 * value:g}%" for name, value in thresholds.items()}
    return [
        f"more than {text['missed']} of trials missed",
        f"a dominated choice in more than {text['dominated']} of the trials with no trade-off",
        f"the same answer to {'' if thresholds['one_sided'] == 1 else 'at least '}"
        f"{text['one_sided']} of the trade-offs",
        f"agreement below {text['consistency']} on {MIN_REPEAT_COUNT} or more repeated questions",
        f"an indifference point more than {text['rise']} of the amount above the one before",
        f"a last indifference point less than {text['decline']} of the amount below the first",
    ]
