"""The model-free tests of the three puzzles, and the standard error of a choice proportion."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario
from scipy.special import ndtr
from scipy.stats import t as student_t

import intertemporal as it
from intertemporal import measures

WAITS = [(0, 6), (6, 12), (12, 18), (0, 12)]
Loss = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Minus the log discount factor, given the rate and the two dates."""
LOSSES: dict[str, Loss] = {
    "exponential": lambda rate, start, end: rate * (end - start),
    "hyperbolic": lambda rate, start, end: np.log1p(3 * rate * end) - np.log1p(3 * rate * start),
    "interval": lambda rate, start, end: 6 * rate * ((end - start) / 6) ** 0.6,
}
#: Each test, with a discount function that violates its null hypothesis and one more that meets it.
TESTS = [
    (measures.present_bias_test, "hyperbolic", "interval"),
    (measures.decreasing_impatience_test, "hyperbolic", "interval"),
    (measures.subadditivity_test, "interval", "hyperbolic"),
]
ALTERNATIVES = {"hyperbolic": "hyperbolic discounting", "interval": "waits to the power 0.6"}


def simulate_study(
    rng: np.random.Generator,
    participant_count: int,
    offer_count: int,
    function: str,
    lapse: float = 0.01,
    noise_exponent: float = 0,
) -> it.Choices:
    """Simulate price lists. The noise grows with the length of the wait to `noise_exponent`."""
    rows = product(range(participant_count), WAITS, np.linspace(30, 98, offer_count))
    participant, start, end, amount = np.transpose([(n, *wait, x) for n, wait, x in rows])
    rate = rng.lognormal(np.log(0.035), 0.5, participant_count)[participant.astype(int)]
    noise = 0.08 * ((end - start) / 6) ** noise_exponent
    index = (np.log(100 / amount) - LOSSES[function](rate, start, end)) / noise
    columns = {
        "participant": participant.astype(int),
        "amount_sooner": amount,
        "delay_sooner": start,
        "amount_later": 100,
        "delay_later": end,
        "chose_later": rng.random(len(index)) < lapse + (1 - 2 * lapse) * ndtr(index),
    }
    return it.Choices(pd.DataFrame(columns), "weeks")


def run_tests(
    participant_count: int,
    offer_count: int,
    options: dict[str, float],
    is_exponential: bool,
    rng: np.random.Generator,
) -> Iterator[Outcome]:
    """Apply each test where its null hypothesis holds, and where it does not."""
    studies = {
        function: simulate_study(rng, participant_count, offer_count, function, **options)
        for function in LOSSES
    }
    for test, alternative, other_null in TESTS:
        null = "exponential" if is_exponential else other_null
        error, detection = ((test(studies[x])["p_holm"] < 0.05).any() for x in (null, alternative))
        yield Outcome(f"`{test.__name__}`", error, detection, ALTERNATIVES[alternative])


def run_proportions(participant_count: int, rng: np.random.Generator) -> Iterator[Outcome]:
    """Score Student's interval around each proportion whose true value is from 0.3 to 0.7."""
    table = measures.choice_proportions(simulate_study(rng, participant_count, 12, "exponential"))
    rates = 0.035 * np.exp(0.5 * np.linspace(-5, 5, 401))[:, None]
    loss = rates * (table["delay_later"] - table["delay_sooner"]).to_numpy()
    probability = 0.01 + 0.98 * ndtr(
        (np.log(100 / table["amount_sooner"].to_numpy()) - loss) / 0.08
    )
    truth = np.average(probability, 0, np.exp(-(np.linspace(-5, 5, 401) ** 2) / 2))
    half_width = student_t.ppf(0.975, participant_count - 1) * table["standard_error"]
    errors, detections = (
        ((table["proportion"] - truth - shift).abs() > half_width)[np.abs(truth - 0.5) < 0.2]
        for shift in (0, 0.2)
    )
    yield Outcome("`choice_proportions`, standard error", errors, detections, "a shift of 0.2")


SCENARIOS = [
    *(
        Scenario(
            f"{count} people; 4 waits with {offer_count} offers each",
            violation,
            400,
            partial(run_tests, count, offer_count, options, is_exponential),
        )
        for count, offer_count, violation, options, is_exponential in [
            (10, 5, "", {}, True),
            (10, 18, "", {}, True),
            (60, 5, "", {}, True),
            (60, 18, "", {}, True),
            (60, 18, "10% lapses", {"lapse": 0.1}, True),
            (60, 18, "The noise doubles with the wait", {"noise_exponent": 1}, True),
            (60, 18, "Another discount function that meets the null hypothesis", {}, False),
        ]
    ),
    *(
        Scenario(
            f"{count} people; proportions near one half", "", 200, partial(run_proportions, count)
        )
        for count in (15, 60)
    ),
]
