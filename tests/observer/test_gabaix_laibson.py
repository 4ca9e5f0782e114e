"""Noise in utility: a patient Bayesian looks like a hyperbolic discounter."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from intertemporal.observer import gabaix_laibson

DRAW_COUNT = 100_000
OMEGA, ETA = 30.0, 25.0


@given(st.floats(0, 100), st.floats(0, 10), st.floats(0.1, 10))
def test_discount_factor_is_hyperbolic(delay, omega, eta):
    rate = (omega / eta) ** 2
    assert gabaix_laibson.discount_factor(delay, omega, eta) == pytest.approx(
        1 / (1 + rate * delay)
    )


@pytest.mark.parametrize("delay", [0.1, 1, 4])
def test_expected_utility_matches_regression(delay):
    rng = np.random.default_rng(1)
    utility = rng.normal(10, ETA, DRAW_COUNT)
    regression = stats.linregress(
        gabaix_laibson.draw_simulation(utility, delay, OMEGA, rng), utility
    )
    assert (
        abs(regression.slope - gabaix_laibson.discount_factor(delay, OMEGA, ETA))
        < 4 * regression.stderr
    )
    intercept = gabaix_laibson.expected_utility(0, delay, OMEGA, ETA, prior_utility=10)
    assert abs(regression.intercept - intercept) < 4 * regression.intercept_stderr


@pytest.mark.parametrize("delay", [0.1, 1, 4])
def test_choice_frequencies_match_hyperbola_and_reject_exponential(delay):
    simulations = gabaix_laibson.draw_simulation(np.full(DRAW_COUNT, 50.0), delay, OMEGA, seed=2)
    values = gabaix_laibson.expected_utility(simulations, delay, OMEGA, ETA)
    rate = (OMEGA / ETA) ** 2

    def compute_p_value(sooner, probability):
        return stats.binomtest(int((values > sooner).sum()), DRAW_COUNT, probability).pvalue

    probability = stats.norm.cdf((50 - 20 * (1 + rate * delay)) / (OMEGA * np.sqrt(delay)))
    assert compute_p_value(20, probability) > 1e-4
    assert compute_p_value(50 / (1 + rate * delay), 0.5) > 1e-4
    assert compute_p_value(50 * np.exp(-rate * delay), 0.5) < 1e-4


def test_zero_delay_has_no_noise():
    assert (
        gabaix_laibson.expected_utility(
            gabaix_laibson.draw_simulation(50, 0, OMEGA, seed=3), 0, OMEGA, ETA, 10
        )
        == 50
    )
