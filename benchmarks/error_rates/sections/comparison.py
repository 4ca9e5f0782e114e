"""How often `compare` declares a winner between equally good models, and a wrong one otherwise.

Two exponential models whose rates are fixed at equal distances from the true mean rate are exactly
equally good, since the questions and the population are symmetric about that mean.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario
from benchmarks.error_rates.simulation import build_choices, simulate_trials
from scipy.special import ndtr

import intertemporal as it

MEAN_RATE, RATE_OFFSET, RATE_SD = 0.03, 0.005, 0.004
LOSSES = {
    "hyperbolic": np.log1p,
    "exponential": np.abs,
    "rachlin": lambda x: np.log1p(x**0.6),
}
fit = partial(it.fit, progress=False)
compare = partial(it.compare, progress=False)


def simulate_symmetric_study(
    rng: np.random.Generator, participant_count: int, trial_count: int, shift: float, lapse: float
) -> it.Choices:
    """Simulate exponential discounters whose mean rate is `MEAN_RATE + shift` per day."""
    rates = MEAN_RATE + shift + rng.normal(0, RATE_SD * (participant_count > 1), participant_count)
    participant = np.repeat(np.arange(participant_count), trial_count)
    delay = np.resize([30.0, 30, 45, 45, 60, 60], len(participant))
    offset = rng.uniform(-0.7, 0.7, len(participant))
    index = (offset + (MEAN_RATE - rates[participant]) * delay) / 0.3
    columns = {
        "participant": participant,
        "amount_sooner": 100 * np.exp(-MEAN_RATE * delay - offset),
        "delay_sooner": 0.0,
        "amount_later": 100.0,
        "delay_later": delay,
        "chose_later": 1.0 * (rng.random(len(participant)) < lapse + (1 - 2 * lapse) * ndtr(index)),
    }
    return build_choices(pd.DataFrame(columns))


def run_equal_models(
    participant_count: int,
    trial_count: int,
    hold_outs: tuple[str, ...],
    lapse: float,
    options: dict[str, Any],
    rng: np.random.Generator,
) -> Iterator[Outcome]:
    """Compare the two fixed rates when they are equally good, and when the first is the mean.

    To save time, the power is measured in a random fifth of the replicates.
    """
    winners, measures_power = {}, rng.random() < 0.2
    for shift in (0, RATE_OFFSET)[: 1 + measures_power]:
        choices = simulate_symmetric_study(rng, participant_count, trial_count, shift, lapse)
        fits = [
            fit(choices, "exponential", fixed={"k": MEAN_RATE + x}, seed=rng, **options)
            for x in (RATE_OFFSET, -RATE_OFFSET)
        ]
        for hold_out in hold_outs:
            table = compare(*fits, names=["high", "low"], hold_out=hold_out, folds=2)
            winners[hold_out, shift] = table.attrs["winner"]
    for hold_out in hold_outs:
        yield Outcome(
            f"`compare`, {options['method']}, hold_out={hold_out}",
            winners[hold_out, 0] is not None,
            winners[hold_out, RATE_OFFSET] == "high" if measures_power else np.nan,
            "one model has the true mean rate",
        )


def run_discount_functions(
    participant_count: int,
    trial_count: int,
    true_model: str,
    alternative_model: str,
    rng: np.random.Generator,
) -> Iterator[Outcome]:
    """Count an error when AIC selects `alternative_model` over `true_model`."""
    log_k = rng.normal(-4.5, 1, participant_count)
    choices = build_choices(
        simulate_trials(rng, log_k, trial_count, compute_loss=LOSSES[true_model])
    )
    winner = compare(*(fit(choices, x, "ml") for x in (true_model, alternative_model))).attrs[
        "winner"
    ]
    yield Outcome(
        "`compare`, ml, wrong winner",
        winner == alternative_model,
        winner == true_model,
        "true model",
    )


def run_pooled_nested(rng: np.random.Generator) -> Iterator[Outcome]:
    """Compare pooled fits with a free rate and with the rate fixed at, or away from, the mean."""
    choices = simulate_symmetric_study(rng, 20, 120, 0, 0.01)
    free_fit, correct_fit, incorrect_fit = (
        fit(choices, "exponential", "ml", pooled=True, fixed=fixed)
        for fixed in ({}, {"k": MEAN_RATE}, {"k": MEAN_RATE + RATE_OFFSET})
    )
    error, detection = (
        compare(free_fit, x, names=["free", "fixed"]).attrs["winner"] == "free"
        for x in (correct_fit, incorrect_fit)
    )
    yield Outcome("`compare`, ml, needless parameter wins", error, detection, "a needed parameter")


def run_two_seeds(
    participant_count: int, trial_count: int, method: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Compare three fits of one model, pair by pair, and the first with the exponential."""
    log_k = rng.normal(-4.5, 0.7, participant_count)
    choices = build_choices(simulate_trials(rng, log_k, trial_count))
    *fits, exponential_fit = (
        fit(choices, model, method, seed=rng) for model in [*["hyperbolic"] * 3, "exponential"]
    )
    errors = [compare(fits[i], fits[i - 1]).attrs["winner"] is not None for i in range(3)]
    detection = compare(fits[0], exponential_fit).attrs["winner"] == "hyperbolic"
    yield Outcome(f"`compare`, {method}, two seeds", errors, detection, "against the exponential")


def build_equal_scenario(
    participant_count: int,
    trial_count: int,
    replicate_count: int,
    hold_outs: tuple[str, ...] = ("trials",),
    lapse: float = 0.01,
    **options: Any,
) -> Scenario:
    """Return a scenario of `run_equal_models`. `options` are passed to `fit`."""
    options = {"method": "ml"} | options
    kind = "pooled " * options.get("pooled", False) + options["method"]
    return Scenario(
        f"Equally good models, {kind}: {participant_count} × {trial_count} trials",
        f"The lapse is {lapse:g}" * (lapse != 0.01),
        replicate_count,
        partial(run_equal_models, participant_count, trial_count, hold_outs, lapse, options),
    )


SCENARIOS = [
    build_equal_scenario(1, 12, 600),
    build_equal_scenario(1, 24, 600),
    build_equal_scenario(1, 120, 150),
    build_equal_scenario(3, 120, 150),
    build_equal_scenario(8, 60, 150, ("trials", "intervals")),
    build_equal_scenario(40, 12, 150),
    build_equal_scenario(30, 60, 100, lapse=0.08),
    build_equal_scenario(12, 60, 100, ("trials", "participants"), pooled=True),
    build_equal_scenario(12, 24, 15, method="emcee", pooled=True),
    Scenario("Nested models, pooled ml: 20 × 120 trials", "People differ", 50, run_pooled_nested),
    *(
        Scenario(
            f"True {true_model} against {alternative_model}, ml: "
            f"{participant_count} × {trial_count} trials",
            "",
            15,
            partial(
                run_discount_functions,
                participant_count,
                trial_count,
                true_model,
                alternative_model,
            ),
        )
        for true_model, alternative_model in [
            ("hyperbolic", "exponential"),
            ("hyperbolic", "rachlin"),
            ("rachlin", "hyperbolic"),
        ]
        for participant_count, trial_count in [(60, 6), (40, 27), (20, 120)]
    ),
    Scenario("One model, emcee: 1 × 60 trials", "", 15, partial(run_two_seeds, 1, 60, "emcee")),
    Scenario(
        "One model, hierarchical: 20 × 24 trials",
        "",
        3,
        partial(run_two_seeds, 20, 24, "hierarchical"),
    ),
]
