"""Hierarchical fits under the default settings: contrasts, the population, and participants."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario, score_interval
from benchmarks.error_rates.simulation import DELAYS, build_choices, simulate_trials

import intertemporal as it

MEAN_LOG_K, NOISE, LOG_NOISE_SD = -4.0, 0.25, 0.3
Outcomes = Iterator[Outcome]


def fit_study(rng: np.random.Generator, *frames: pd.DataFrame, formula: str = "") -> it.Fit:
    """Fit the hyperbola with a formula on k alone, as a user would."""
    formulas = {"k": formula} if formula else None
    return it.fit(build_choices(*frames), "hyperbolic", formulas=formulas, seed=rng, progress=False)


def draw_noise(rng: np.random.Generator, count: int) -> np.ndarray:
    """Draw each participant's noise."""
    return rng.lognormal(np.log(NOISE), LOG_NOISE_SD, count)


def score_contrast(fit: it.Fit, column: str, levels: str, **ratios: float) -> Outcomes:
    """Score the ratio of each named parameter between two one-letter `levels` of `column`."""
    table = fit.contrast(*({column: level} for level in levels))
    for name, ratio in ratios.items():
        yield score_interval(f"`fit.contrast`, {name}", table.loc[name, "ratio"], ratio)


def score_participants(fit: it.Fit, log_k: np.ndarray) -> Outcome:
    """Score each participant's interval of k."""
    table = fit.intervals().xs("k", level="parameter")
    return score_interval("`fit.intervals`, k", table, np.exp(log_k))


def run_unequal_spread(rng: np.random.Generator) -> Outcomes:
    """Contrast a small, variable group with a large, uniform one that has the same mean."""
    group = np.repeat(["p", "c"], [10, 50])
    log_k = rng.normal(MEAN_LOG_K, np.where(group == "p", 1.8, 0.6))
    frame = simulate_trials(rng, log_k, 27, noise=draw_noise(rng, 60), group=group)
    fit = fit_study(rng, frame, formula="~ group")
    yield from score_contrast(fit, "group", "pc", k=1, noise=1, lapse=1)
    table = fit.population()
    ratio = table.loc["sd_ratio log_k by group[T.p]"]
    yield score_interval("`fit.population`, ratio of SDs", ratio, 3)
    yield score_interval("`fit.population`, typical k", table.loc["k"], np.exp(MEAN_LOG_K))
    yield score_participants(fit, log_k)


def run_large_effect(rng: np.random.Generator) -> Outcomes:
    """Fit three small groups, of which the first discounts 33 times less than the others."""
    group = np.repeat(list("abc"), 10)
    log_k = rng.normal(np.where(group == "a", -6, -2.5), 1.5)
    frame = simulate_trials(rng, log_k, 27, noise=draw_noise(rng, 30), group=group)
    yield from score_contrast(fit_study(rng, frame, formula="~ group"), "group", "ca", k=np.e**3.5)


def run_seconds_against_days(rng: np.random.Generator) -> Outcomes:
    """Contrast a group with delays in seconds and one in days, with rates scaled to match."""
    group = np.repeat(["d", "s"], 8)
    frame = simulate_trials(
        rng, rng.normal(MEAN_LOG_K, 1, 16), 27, noise=draw_noise(rng, 16), group=group
    )
    frame.loc[frame["group"] == "s", "delay_later"] /= 86_400
    yield from score_contrast(fit_study(rng, frame, formula="~ group"), "group", "sd", k=86_400)


def run_group_lapses(rng: np.random.Generator) -> Outcomes:
    """Contrast groups of equal k and noise, of which one has individual lapse rates."""
    group = np.repeat(["a", "b"], 15)
    lapse = np.where(group == "a", rng.beta(4, 12, 30) / 2, 0)
    log_k = rng.normal(MEAN_LOG_K, 0.7, 30)
    frame = simulate_trials(rng, log_k, 60, noise=draw_noise(rng, 30), lapse=lapse, group=group)
    fit = fit_study(rng, frame, formula="~ group")
    yield from score_contrast(fit, "group", "ab", k=1, noise=1)
    yield score_participants(fit, log_k)


def run_condition_noise(rng: np.random.Generator) -> Outcomes:
    """Contrast two conditions whose noise differs sixfold. Effects on k vary around 0."""
    log_k, effect, noise = rng.normal(-5, 0.7, 20), rng.normal(0, 0.5, 20), draw_noise(rng, 20)
    frames = [
        simulate_trials(rng, log_k - effect / 2, 30, noise=noise / 2, load="l"),
        simulate_trials(rng, log_k + effect / 2, 30, noise=noise * 3, load="h"),
    ]
    fit = fit_study(rng, *frames, formula="~ load")
    yield from score_contrast(fit, "load", "hl", k=1, noise=6)


def run_other_function(rng: np.random.Generator) -> Outcomes:
    """Fit the hyperbola to two equal groups of exponential discounters."""
    group = np.repeat(["a", "b"], 10)
    log_k, noise = rng.normal(-5, 0.8, 20), draw_noise(rng, 20)
    frame = simulate_trials(rng, log_k, 120, noise=noise, compute_loss=np.abs, group=group)
    fit = fit_study(rng, frame, formula="~ group")
    yield from score_contrast(fit, "group", "ab", k=1, noise=1)


def run_within_and_between(rng: np.random.Generator) -> Outcomes:
    """Fit a covariate whose slope is 0 within participants and 1 between them."""
    stress = rng.normal(0, 1, 20) + rng.normal(0, 0.5, (2, 20))
    log_k, noise = rng.normal(MEAN_LOG_K + stress.mean(axis=0), 0.3), draw_noise(rng, 20)
    frames = [simulate_trials(rng, log_k, 30, noise=noise, stress=x) for x in stress]
    fit = fit_study(rng, *frames, formula="~ stress")
    slopes = np.exp(fit.population()[["low", "high"]])
    yield score_interval("`fit.population`, slope within", slopes.loc["effect log_k:stress"], 1)
    between = slopes.loc["effect log_k:mean(stress)"]
    yield score_interval("`fit.population`, slope between", between, np.e)


def run_small_study(rng: np.random.Generator) -> Outcomes:
    """Fit a pilot study of few participants and few trials, with no formula."""
    log_k = rng.normal(MEAN_LOG_K, 1, 10)
    fit = fit_study(rng, simulate_trials(rng, log_k, 12, noise=draw_noise(rng, 10)))
    table, k = fit.population(), np.exp(log_k)
    yield score_interval("`fit.population`, typical k", table.loc["k"], np.exp(MEAN_LOG_K))
    yield score_interval("`fit.population`, typical noise", table.loc["noise"], NOISE)
    yield score_interval("`fit.population`, SD of ln k", table.loc["sd log_k"], 1)
    yield score_participants(fit, log_k)
    yield score_interval("`fit.half_life`", fit.half_life(), 1 / k)
    area = np.log1p(k * DELAYS.max()) / (k * DELAYS.max())
    yield score_interval("`fit.auc`", fit.auc(), area)


SCENARIOS = [
    Scenario("10 people against 50, whose SD is a third; 27 trials", "", 93, run_unequal_spread),
    Scenario(
        "15 people against 15; 60 trials",
        "One group lapses on 12% of trials, each person at their own rate",
        75,
        run_group_lapses,
    ),
    Scenario(
        "20 people in two conditions, one six times as noisy; 30 trials each",
        "",
        75,
        run_condition_noise,
    ),
    Scenario("Three groups of 10, with a ratio of 33; 27 trials", "", 75, run_large_effect),
    Scenario(
        "8 people who wait seconds against 8 who wait days; 27 trials",
        "",
        75,
        run_seconds_against_days,
    ),
    Scenario(
        "10 people against 10; 120 trials",
        "Discounting is exponential",
        75,
        run_other_function,
    ),
    Scenario(
        "20 people, with a covariate measured twice; 30 trials each",
        "",
        75,
        run_within_and_between,
    ),
    Scenario("10 people, no formula; 12 trials", "", 75, run_small_study),
]
