"""Intervals, flags and comparisons of discount functions fitted to indifference points."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario, score_interval
from scipy.special import expit, logit

import intertemporal as it

DELAYS = {
    4: np.array([7.0, 30, 180, 365]),
    10: np.geomspace(1, 3650, 10),
}
FUNCTIONS = {
    "hyperbolic": lambda scaled_delay: 1 / (1 + scaled_delay),
    "modified_rachlin": lambda scaled_delay: 1 / (1 + scaled_delay**0.7),
    "exponential": lambda scaled_delay: 0.5**scaled_delay,
}
"""Functions of the delay divided by the half-life."""
VIOLATIONS = {
    "equal": "",
    "large": "Errors of SD 0.12, often clipped",
    "logit": "Errors largest in mid-range",
    "growing": "Error SD grows with delay, 0.01 to 0.12",
    "lapses": "5% of points are random",
}


def simulate_points(
    rng: np.random.Generator,
    half_life: np.ndarray,
    delays: np.ndarray,
    function: str,
    error_model: str,
) -> pd.DataFrame:
    """Simulate a curve for each `half_life`. Errors have SD 0.05 by default; points are clipped."""
    mean = FUNCTIONS[function](delays / half_life[:, None])
    normal = rng.normal(size=mean.shape)
    lapse_mask = rng.random(mean.shape) < 0.05
    values = {
        "equal": mean + 0.05 * normal,
        "large": mean + 0.12 * normal,
        "logit": expit(logit(mean) + 0.4 * normal),
        "growing": mean + np.linspace(0.01, 0.12, len(delays)) * normal,
        "lapses": np.where(lapse_mask, rng.random(mean.shape), mean + 0.05 * normal),
    }
    columns = {
        "participant": np.arange(len(half_life)).repeat(len(delays)),
        "delay": np.tile(delays, len(half_life)),
        "indifference": values[error_model].clip(0, 1).ravel(),
    }
    return pd.DataFrame(columns).assign(delay_unit="days")


def run_intervals(
    point_count: int, function: str, error_model: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Fit 100 participants separately. The hyperbola is fitted also where `function` is another."""
    delays, half_life = DELAYS[point_count], np.exp(rng.normal(4.5, 1, 100))
    points = simulate_points(rng, half_life, delays, function, error_model)
    grid = np.r_[0, np.geomspace(1e-3, delays[-1], 400)]
    area = np.trapezoid(FUNCTIONS[function](grid / half_life[:, None]), grid) / delays[-1]
    fit = it.fit_indifference(points, "hyperbolic")
    yield score_interval("`fit_indifference`, half-life", fit.half_life(), half_life)
    yield score_interval("`fit_indifference`, AUC", fit.auc(), area)
    if function == "modified_rachlin":
        intervals = it.fit_indifference(points, function).intervals().swaplevel()
        yield score_interval("The same with Rachlin's, κ", intervals.loc["kappa"], 1 / half_life)
        yield score_interval("The same with Rachlin's, s", intervals.loc["s"], 0.7)


def run_comparison(
    point_count: int, participant_count: int, error_model: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Compare three functions, on one study of hyperbolic participants and one of Rachlin's."""
    tables = {}
    for function in ("hyperbolic", "modified_rachlin"):
        half_life = np.exp(rng.normal(4.5, 1, participant_count))
        points = simulate_points(rng, half_life, DELAYS[point_count], function, error_model)
        fits = (it.fit_indifference(points, model) for model in FUNCTIONS)
        tables[function] = it.compare_indifference(*fits)["rejected"]
    for function, alternative_model in {
        "hyperbolic": "exponential",
        "modified_rachlin": "hyperbolic",
    }.items():
        rejected = tables[function]
        procedure = f"`compare_indifference`, {function} true"
        yield Outcome(
            procedure,
            rejected[function],
            rejected[alternative_model],
            f"rejects {alternative_model}",
        )


def run_constant_flag(
    point_count: int, log_half_life: float, error_model: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Flag hyperbolic participants, and participants whose points fall only from 0.8 to 0.7."""
    delays, half_life = DELAYS[point_count], np.exp(rng.normal(log_half_life, 1, 100))
    points = simulate_points(rng, half_life, delays, "hyperbolic", error_model)
    plateau = np.tile(np.linspace(0.8, 0.7, point_count), 100) + rng.normal(0, 0.03, len(points))
    tables = (points, points.assign(indifference=plateau.clip(0, 1)))
    flags = [it.fit_indifference(table).goodness()["flag"] != "" for table in tables]
    procedure = "`fit_indifference`, flag: worse than a constant"
    yield Outcome(procedure, flags[0], flags[1], "points from 0.8 to 0.7", np.nan)


SCENARIOS = [
    *(
        Scenario(
            f"Intervals, {n} points",
            violation,
            10,
            partial(run_intervals, n, function, error_model),
        )
        for n in (4, 10)
        for function, error_model, violation in [
            *(("hyperbolic", *item) for item in VIOLATIONS.items()),
            ("modified_rachlin", "equal", "Rachlin's function with s = 0.7"),
            ("exponential", "equal", "Exponential discounting"),
        ]
    ),
    *(
        Scenario(
            f"Comparison, {participant_count} people with {n} points",
            VIOLATIONS[error_model],
            40,
            partial(run_comparison, n, participant_count, error_model),
        )
        for n, participant_count, error_models in [
            (4, 10, ["equal"]),
            (4, 60, ["equal", "large", "growing", "lapses"]),
            (10, 10, ["growing"]),
            (10, 60, ["logit"]),
        ]
        for error_model in error_models
    ),
    *(
        Scenario(
            f"Flag, {n} points, {label} discounters",
            VIOLATIONS[error_model],
            4,
            partial(run_constant_flag, n, log_half_life, error_model),
        )
        for n in (4, 10)
        for label, log_half_life in {"typical": 4.5, "near-flat": 10.0}.items()
        for error_model in ("equal", "large")
    ),
]
