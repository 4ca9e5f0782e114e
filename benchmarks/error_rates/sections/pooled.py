"""Intervals of one set of parameters that is fitted to all participants.

Participants differ, so no pooled model is exactly correct. The truth is the value that the pooled
estimate approaches as more participants are drawn from the same population.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from benchmarks.error_rates.harness import Outcome, Scenario, score_interval
from benchmarks.error_rates.sections.separate import (
    EXPONENTIAL,
    LAPSES,
    UNEQUAL_NOISE,
    compute_auc,
    compute_loss,
    simulate_with_violation,
)
from benchmarks.error_rates.simulation import DELAYS, build_choices, simulate_trials
from scipy.optimize import minimize
from scipy.special import ndtr

import intertemporal as it

MEAN_LOG_K, SD_LOG_K = -4.0, 1.2
TRIAL_COUNT, NOISE = 30, 0.25


@cache
def compute_limit(violation: str, has_free_lapse: bool) -> np.ndarray:
    """Return the k and noise that maximise the population's expected log-likelihood."""
    questions = simulate_trials(np.random.default_rng(0), np.zeros(1), TRIAL_COUNT)
    log_ratio = np.log(100 / questions["amount_sooner"].to_numpy())
    delay = questions["delay_later"].to_numpy()
    nodes, weights = np.polynomial.hermite_e.hermegauss(151)
    loss = compute_loss(np.exp(MEAN_LOG_K + SD_LOG_K * nodes)[:, None] * delay, violation)
    noises = [NOISE / 2, NOISE * 2] if violation == UNEQUAL_NOISE else [NOISE]
    true_probability = (
        weights @ np.mean([ndtr((log_ratio - loss) / x) for x in noises], 0) / weights.sum()
    )
    true_lapse = 0.05 if violation == LAPSES else 0.01
    true_probability = true_lapse + (1 - 2 * true_lapse) * true_probability

    def compute_cost(point: np.ndarray) -> float:
        k, noise, lapse = np.exp(point)
        lapse = min(lapse, 0.4) if has_free_lapse else 0.01
        fitted_probability = lapse + (1 - 2 * lapse) * ndtr(
            (log_ratio - np.log1p(k * delay)) / noise
        )
        return -(
            true_probability @ np.log(fitted_probability)
            + (1 - true_probability) @ np.log1p(-fitted_probability)
        )

    return np.exp(
        minimize(compute_cost, [MEAN_LOG_K, -1, -4], method="Nelder-Mead", tol=1e-9).x[:2]
    )


def run_study(
    method: str, participant_count: int, is_balanced: bool, violation: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Fit one study. Unless `is_balanced`, a fifth of the participants do the task eight times."""
    log_k = rng.normal(MEAN_LOG_K, SD_LOG_K, participant_count)
    repeats = [] if is_balanced else [log_k[: participant_count // 5]] * 7
    frames = [
        simulate_with_violation(rng, x, TRIAL_COUNT, NOISE, violation) for x in [log_k, *repeats]
    ]
    choices = build_choices(*frames)
    fit = it.fit(choices, "hyperbolic", method, pooled=True, seed=rng, progress=False, workers=1)
    table = fit.intervals().loc["pooled"]
    k, noise = compute_limit(violation, method != "ml")
    yield score_interval("`fit.intervals`, k", table.loc["k"], k)
    yield score_interval("`fit.intervals`, noise", table.loc["noise"], noise)
    yield score_interval("`fit.auc`", fit.auc(list(DELAYS)), compute_auc(k), factor=1.5)


SCENARIOS = [
    Scenario(
        f"Pooled, {label}, {participant_count} people, "
        f"{'balanced' if is_balanced else 'unbalanced'}",
        violation,
        replicate_count,
        partial(run_study, method, participant_count, is_balanced, violation),
    )
    for method, label, replicate_count in (
        ("ml", "maximum likelihood", 150),
        ("emcee", "emcee", 40),
    )
    for participant_count in (5, 40)
    for is_balanced in (True, False)
    for violation in ("", LAPSES, EXPONENTIAL, UNEQUAL_NOISE)
    if not violation or (method, is_balanced) == ("ml", participant_count == 40)
]
