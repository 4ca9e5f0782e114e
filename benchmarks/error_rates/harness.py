"""Scenarios, their outcomes, and the table that summarises them."""

import warnings
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from tqdm import trange

import intertemporal as it


class Outcome(NamedTuple):
    """The result of one procedure in one replicate.

    Attributes:
        procedure: The call and the quantity, such as "`fit.contrast`, k".
        errors: For each interval or test, whether it missed the truth or rejected a true null.
        detections: For each, whether it rejected the false hypothesis described by `alternative`.
        alternative: What the power is measured against, such as "a factor of 2".
        nominal: The error rate that the procedure claims, or NaN if it claims none.
    """

    procedure: str
    errors: ArrayLike
    detections: ArrayLike
    alternative: str
    nominal: float = 0.05


class Scenario(NamedTuple):
    """A kind of study. `run` simulates and analyses one replicate.

    `violation` says how the data depart from the fitted model, and is empty if they do not.
    """

    description: str
    violation: str
    replicate_count: int
    run: Callable[[np.random.Generator], Iterable[Outcome]]


def score_interval(
    procedure: str, table: pd.DataFrame | pd.Series, truth: ArrayLike, factor: float = 2
) -> Outcome:
    """Score the `low` and `high` of `table` against a positive `truth`. A missing end is open.

    The power is the fraction of the values `truth * factor` and `truth / factor` that are excluded.
    """
    low, high = (np.atleast_1d(np.asarray(table[end], float)) for end in ("low", "high"))
    truth = np.asarray(truth, float)
    excluded = [(x < low) | (x > high) for x in (truth, truth * factor, truth / factor)]
    return Outcome(procedure, excluded[0], excluded[1:], f"a factor of {factor:g}")


def measure_scenario(scenario: Scenario, replicate_count: int | None = None) -> pd.DataFrame:
    """Return a row for each procedure of `scenario`, with Monte Carlo errors over replicates.

    Every replicate counts, also if its fit did not converge. Seeds derive from the description.
    """
    rows = []
    scenario_seed = zlib.crc32((scenario.description + scenario.violation).encode())
    count = replicate_count or scenario.replicate_count
    for index in trange(count, desc=scenario.description[:60], disable=None, leave=False):
        with warnings.catch_warnings(action="ignore", category=it.FitWarning):
            outcomes = list(scenario.run(np.random.default_rng([scenario_seed, index])))
        rows += [
            (x.procedure, x.nominal, x.alternative, np.mean(x.errors), np.mean(x.detections))
            for x in outcomes
        ]
    keys = ["procedure", "nominal", "alternative"]
    replicates = pd.DataFrame(rows, columns=[*keys, "error_rate", "power"])
    table = replicates.groupby(keys, sort=False, dropna=False).agg(
        error_rate=("error_rate", "mean"),
        error_rate_mc=("error_rate", "sem"),
        power=("power", "mean"),
        power_mc=("power", "sem"),
        replicates=("error_rate", "size"),
    )
    table = table.reset_index().round(4)
    table.insert(0, "violation", scenario.violation)
    table.insert(0, "scenario", scenario.description)
    return table
