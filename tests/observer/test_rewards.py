"""Equation 16, against the published form, its process and equation 14."""

from math import exp, hypot, log
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import intertemporal as it
from intertemporal import observer
from intertemporal.observer import rewards

MU, NU, SIGMA, MU_O, PSI = -1.5, 0.6, 0.8, -2.0, 0.02
DRAW_COUNT = 100_000
OFFER = (40, 0, 50, 0.25)
OFFERS = [OFFER, (45, 0.25, 50, 0.5), (25, 0.5, 50, 2), (-40, 0, -50, 0.25)]
DESIGN = it.designs.experiment_one(seed=1)


def compute_parameters(sigma_o, rate=1.0):
    alpha = rewards.impatience(MU, NU, SIGMA, MU_O, sigma_o, rate)
    return {"alpha": alpha, "s": rewards.sensitivity(NU, SIGMA, sigma_o), "nu": NU, "psi": PSI}


def is_consistent(offer, sigma_o, probability, rate=1.0):
    process_parameters = (np.full(DRAW_COUNT, MU), NU, SIGMA, MU_O, sigma_o, PSI)
    count = rewards.choose(*offer, *process_parameters, reference_rate=rate, seed=1).sum()
    return stats.binomtest(int(count), DRAW_COUNT, probability).pvalue > 1e-4


@given(st.floats(0.2, 5), st.floats(20, 49), st.floats(0.05, 2))
def test_probability_later_matches_equation_16(sigma_o, sooner, delay):
    beta, gamma = 0.64, sigma_o**2 / (sigma_o**2 + 0.36)
    alpha = exp(((1 - beta) * MU - (1 - gamma) * MU_O) / beta)
    numerator = gamma * log(-log(sooner / 50)) - beta * log(alpha * (delay + PSI))
    expected = NormalDist().cdf(numerator / (NU * hypot(beta, gamma)))
    actual = rewards.probability_later(sooner, 0, 50, delay, **compute_parameters(sigma_o))
    assert actual == pytest.approx(expected, abs=1e-12)
    design = it.designs.crossed([(0, delay)], [sooner], 50, unit="years", seed=0)
    catalogue_probability = it.choice_probability(
        design, "noisy_rewards", compute_parameters(sigma_o)
    )
    assert catalogue_probability == pytest.approx([expected], abs=1e-12)


@pytest.mark.parametrize(("sigma_o", "rate"), [(0.5, 1), (1.2, 1), (1.2, 0.6)])
@pytest.mark.parametrize("offer", OFFERS)
def test_frequencies_match_choice_rule(offer, sigma_o, rate):
    probability = rewards.probability_later(*offer, **compute_parameters(sigma_o, rate))
    assert is_consistent(offer, sigma_o, probability, rate)


def test_frequencies_reject_equation_14_impatience():
    time_only_parameters = compute_parameters(1.2) | {"alpha": observer.impatience(MU, NU, SIGMA)}
    assert not is_consistent(OFFER, 1.2, rewards.probability_later(*OFFER, **time_only_parameters))


@pytest.mark.parametrize(
    ("sooner", "later", "probability"),
    [(0, 50, 1), (50, 50, 0), (60, 50, 0), (-50, -50, 1), (40, -50, 0), (0, 0, 0.5)],
)
def test_degenerate_offers(sooner, later, probability):
    offer = (sooner, 0, later, 0.25)
    assert rewards.probability_later(*offer, **compute_parameters(1.2)) == probability
    assert is_consistent(offer, 1.2, probability)


@given(st.floats(0.05, 0.99), st.floats(0.1, 2))
def test_sensitivity_below_one_reparameterises_equation_14(s, nu):
    shared = {"alpha": 0.01, "psi": 1}
    time_only_parameters = dict(zip(("nu", "sigma"), rewards.time_only_twin(s, nu), strict=True))
    actual = it.choice_probability(DESIGN, "noisy_rewards", shared | {"s": s, "nu": nu})
    assert actual == pytest.approx(
        it.choice_probability(DESIGN, "noisy_coding", shared | time_only_parameters)
    )


def test_sensitivity_above_one_is_superadditive_without_twin():
    values = compute_parameters(0.5) | {"psi": 0}
    half_factor, full_factor = it.discount_factor(
        "noisy_rewards", values, [0.25, 0.5], unit="years"
    )
    assert half_factor**2 > full_factor
    assert rewards.probability_later(50 * full_factor, 0, 50, 0.5, **values) == pytest.approx(0.5)
    with pytest.raises(it.InputError, match="noisy_rewards"):
        rewards.time_only_twin(values["s"], NU)


def test_present_bias_matches_discount_factor_limit():
    values = compute_parameters(1.2)
    drop = it.models.CATALOGUE["noisy_rewards"].derive(values)["present_bias"]
    assert exp(-drop) == pytest.approx(
        it.discount_factor("noisy_rewards", values, 1e-12, unit="years")
    )


def test_reversed_dates_raise():
    with pytest.raises(it.InputError, match="later date"):
        rewards.probability_later(40, 1, 50, 0.5, **compute_parameters(1.2))
