"""Intervals of participants who are fitted alone, and the maxima that the search misses.

Every participant counts, flagged or not. The section `separate_violations` repeats the intervals
under misspecification.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario, score_interval
from benchmarks.error_rates.reference_search import search_maximum
from benchmarks.error_rates.simulation import DELAYS, build_choices, simulate_trials

import intertemporal as it

LAPSES, EXPONENTIAL, UNEQUAL_NOISE = (
    "5% lapses",
    "Exponential discounting",
    "Noise differs fourfold between conditions",
)
EXPONENTS = {"hyperbolic": 1.0, "modified_rachlin": 0.8}


def simulate_with_violation(
    rng: np.random.Generator,
    log_k: np.ndarray,
    trial_count: int,
    noise: np.ndarray | float,
    violation: str,
    exponent: float = 1.0,
) -> pd.DataFrame:
    """Simulate participants who follow the modified Rachlin model, except for `violation`."""
    simulate = partial(
        simulate_trials,
        rng,
        log_k,
        trial_count,
        lapse=0.05 if violation == LAPSES else 0.01,
        compute_loss=partial(compute_loss, violation=violation, exponent=exponent),
    )
    if violation != UNEQUAL_NOISE:
        return simulate(noise=noise)
    first, second = simulate(noise=noise / 2), simulate(noise=noise * 2)
    return first.where(pd.Series(rng.random(len(first)) < 0.5), second, axis=0)


def compute_loss(x: np.ndarray, violation: str = "", exponent: float = 1.0) -> np.ndarray:
    """Return minus the log discount factor, from the rate times the delay."""
    return x if violation == EXPONENTIAL else np.log1p(x**exponent)


def compute_auc(k: np.ndarray, violation: str = "", exponent: float = 1.0) -> np.ndarray:
    """Return the trapezoidal area under the discount curve at `DELAYS`, for each `k`."""
    delays = np.append(0, DELAYS)
    loss = compute_loss(np.multiply.outer(k, delays), violation, exponent)
    return np.trapezoid(np.exp(-loss), delays) / delays[-1]


def run_study(
    method: str,
    model: str,
    trial_count: int,
    violation: str,
    participant_count: int,
    rng: np.random.Generator,
) -> Iterator[Outcome]:
    """Fit participants whose rate and noise vary, and score each quantity that has a true value."""
    log_k, noise = (
        rng.normal(-4.5, 1.2, participant_count),
        rng.lognormal(-1.5, 0.5, participant_count),
    )
    trials = simulate_with_violation(rng, log_k, trial_count, noise, violation, EXPONENTS[model])
    fit = it.fit(build_choices(trials), model, method, seed=rng, progress=False, workers=1)

    k, rate_name = np.exp(log_k), "k" if model == "hyperbolic" else "kappa"
    intervals = fit.intervals().swaplevel()
    rate = intervals.loc[rate_name]
    if violation != EXPONENTIAL:
        yield score_interval(f"`fit.intervals`, {rate_name}", rate, k)
    if violation != UNEQUAL_NOISE:
        yield score_interval("`fit.intervals`, noise", intervals.loc["noise"], noise)
    if violation in ("", EXPONENTIAL):  # Otherwise the half-life is 1/k, and repeats its row.
        yield score_interval(
            "`fit.half_life`", fit.half_life(), (np.log(2) if violation else 1) / k
        )
    area = compute_auc(k, violation, EXPONENTS[model])
    yield score_interval("`fit.auc`", fit.auc(list(DELAYS)), area, factor=1.5)
    if method == "ml" and not violation:
        is_open = ~((rate["low"] > 0) | (rate["high"] < np.inf))
        yield Outcome(
            f"`fit.intervals`, {rate_name} has no finite end", is_open, np.nan, "", np.nan
        )
        yield score_flags(rate_name, rate, k)


def score_flags(name: str, table: pd.DataFrame, truth: np.ndarray) -> Outcome:
    """Score the flags on estimates within a factor of 2 of `truth`, and beyond a factor of 10."""
    is_flagged, error = table["flag"] != "", np.abs(np.log(table["estimate"] / truth))
    return Outcome(
        f"`fit.flags`, {name} is flagged though within a factor of 2",
        is_flagged[error < np.log(2)].mean(),
        is_flagged[error > np.log(10)].mean(),
        "an error beyond a factor of 10",
        np.nan,
    )


def run_peak_search(model: str, lapse: float, rng: np.random.Generator) -> Iterator[Outcome]:
    """Count the fits whose log-likelihood is over 0.01 below that of `search_maximum`."""
    participant_count = 30
    truth = {
        "k" if model == "hyperboloid" else "kappa": rng.lognormal(-4, 1.2, participant_count),
        "s": rng.lognormal(-0.2, 0.3, participant_count),
        "noise": rng.lognormal(-2.3, 0.7, participant_count),
        "lapse": lapse,
    }
    choices = it.adjusting_amount(model, truth, "days", seed=rng)
    fit = it.fit(choices, model, "ml", progress=False, workers=1)
    log_likelihoods = fit.participants()["log_likelihood"]
    trials_by_participant = choices.frame.groupby("participant")
    is_missed = [
        search_maximum(rng, trials_by_participant.get_group(x), model)[0]
        for x in log_likelihoods.index
    ] > log_likelihoods + 0.01
    is_unflagged = (fit.flags == "").all(axis=1)
    procedure = "`fit`, a higher peak is missed"
    yield Outcome(procedure, is_missed, np.nan, "", np.nan)
    yield Outcome(f"{procedure} with no flag", is_missed & is_unflagged, np.nan, "", np.nan)


def build_scenarios(violations: list[str], emcee_trial_counts: list[int]) -> list[Scenario]:
    """Return the scenarios of maximum likelihood and of emcee under each of `violations`."""
    return [
        *(
            Scenario(
                f"Maximum likelihood, {model}, {trial_count} trials",
                violation,
                10,
                partial(run_study, "ml", model, trial_count, violation, participant_count),
            )
            for model, participant_count in (("hyperbolic", 50), ("modified_rachlin", 30))
            for trial_count in (6, 27, 200)
            for violation in violations
        ),
        *(
            Scenario(
                f"One person with emcee, hyperbolic, {trial_count} trials",
                violation,
                40,
                partial(run_study, "emcee", "hyperbolic", trial_count, violation, 1),
            )
            for trial_count in emcee_trial_counts
            for violation in violations
        ),
    ]


SCENARIOS = [
    *build_scenarios([""], [6, 27, 200]),
    *(
        Scenario(
            f"Search for the maximum, {model}, staircase of 64 trials",
            violation,
            15,
            partial(run_peak_search, model, lapse),
        )
        for model, violation, lapse in (
            ("modified_rachlin", "", 0.01),
            ("hyperboloid", LAPSES, 0.05),
        )
    ),
]
