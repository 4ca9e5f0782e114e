"""The closed forms of the choice rule: reference values, limits and invariances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intertemporal import InputError, observer

SDS = st.floats(0.2, 2)
DELAYS = st.floats(0.01, 5)
RATIOS = st.floats(0.05, 0.99)
SCALE_FACTORS = st.floats(1e-3, 1e3)
PARAMETERS = st.fixed_dictionaries(
    {"alpha": st.floats(0.05, 5), "nu": SDS, "sigma": SDS, "psi": st.floats(0, 0.1)}
)
EXAMPLE = {"alpha": 0.4300946406, "nu": 0.6, "sigma": 0.8, "psi": 0.02}


def test_evidence_weight_and_impatience_reference_values():
    assert observer.evidence_weight(0.6, 0.8) == pytest.approx(0.64)
    assert observer.impatience(-1.5, 0.6, 0.8) == pytest.approx(EXAMPLE["alpha"], abs=1e-10)


@pytest.mark.parametrize("mu", [-1.5, 1.5])
def test_impatience_outside_float_range_is_nan(mu):
    nu, sigma = 0.6, 0.6 / np.array([5, 20, 23, 100])
    alpha = observer.impatience(mu, nu, sigma)
    assert list(np.isnan(alpha)) == [False, False, True, True]
    # The log of the perceived wait is β ln t + (1 - β)μ, which needs no α.
    beta = sigma**2 / (sigma**2 + nu**2)
    expected = np.exp(-np.exp(beta * np.log(0.25) + (1 - beta) * mu))
    actual = observer.discount_factor(0.25, alpha, nu, sigma)
    assert actual == pytest.approx([*expected[:2], np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("offer", "expected"), [((40, 0, 50, 0.25), 0.3753860258), ((40, 0.25, 50, 0.5), 0.4249080348)]
)
def test_probability_later_reference_values(offer, expected):
    assert observer.probability_later(*offer, **EXAMPLE) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("delay", "expected"), [(0.25, 0.7771756145), (1e-14, 0.9534593580), (0, 1)]
)
def test_discount_factor_reference_values(delay, expected):
    assert observer.discount_factor(delay, **EXAMPLE) == pytest.approx(expected, abs=1e-9)


def test_present_bias_reference_value():
    assert observer.present_bias(**EXAMPLE) == pytest.approx(-np.log(0.9534593580), abs=1e-9)


@given(PARAMETERS, st.just(0.0) | DELAYS, DELAYS)
def test_discount_factor_is_indifference_ratio(parameters, start, wait):
    factor = observer.discount_factor(start + wait, start=start, **parameters)
    probability = observer.probability_later(factor, start, 1, start + wait, **parameters)
    assert probability == pytest.approx(0.5)


@given(PARAMETERS, RATIOS, st.just(0.0) | DELAYS, DELAYS, SCALE_FACTORS, SCALE_FACTORS)
def test_probability_later_unit_invariance(parameters, ratio, start, wait, time_scale, money_scale):
    converted = parameters | {
        "alpha": parameters["alpha"] / time_scale,
        "psi": parameters["psi"] * time_scale,
    }
    offer = (ratio * money_scale, start * time_scale, money_scale, (start + wait) * time_scale)
    assert observer.probability_later(*offer, **converted) == pytest.approx(
        observer.probability_later(ratio, start, 1, start + wait, **parameters)
    )


@given(PARAMETERS, RATIOS, DELAYS, DELAYS, DELAYS)
def test_stationarity_for_future_dates(parameters, ratio, first_start, second_start, wait):
    immediate, first, second = (
        observer.probability_later(ratio, start, 1, start + wait, **parameters)
        for start in (0, first_start, second_start)
    )
    assert first == pytest.approx(second)
    assert immediate <= first + 1e-9


@given(PARAMETERS, RATIOS, DELAYS)
def test_probability_later_monotonic_in_delay_and_amount(parameters, ratio, wait):
    probability = observer.probability_later(ratio, 0, 1, wait, **parameters)
    assert observer.probability_later(ratio, 0, 1, 2 * wait, **parameters) <= probability
    assert observer.probability_later(ratio, 0, 2, wait, **parameters) >= probability


@given(PARAMETERS, RATIOS, DELAYS)
def test_gain_loss_symmetry(parameters, ratio, wait):
    gain, loss = (observer.probability_later(s * ratio, 0, s, wait, **parameters) for s in (1, -1))
    assert gain + loss == pytest.approx(1)


@given(PARAMETERS, DELAYS, DELAYS)
def test_discounting_is_subadditive(parameters, first, second):
    end = first + second
    split_factor = observer.discount_factor(first, **parameters) * observer.discount_factor(
        end, start=first, **parameters
    )
    assert split_factor < observer.discount_factor(end, **parameters)


@given(st.floats(-4, 2), SDS, st.floats(0.1, 3), DELAYS)
def test_zero_noise_limit_is_deterministic_exponential(mu, sigma, rate, wait):
    parameters = (observer.impatience(mu, 1e-6, sigma, rate), 1e-6, sigma)
    factor = np.exp(-rate * wait)
    assert observer.discount_factor(wait, *parameters) == pytest.approx(factor)
    assert observer.probability_later(factor**1.01, 0, 1, wait, *parameters) == 1
    assert observer.probability_later(factor**0.99, 0, 1, wait, *parameters) == 0


@given(st.floats(-4, 2), SDS, SDS, st.floats(0.1, 10), SCALE_FACTORS)
def test_mu_alpha_round_trip_in_any_unit(mu, nu, sigma, rate, time_scale):
    alpha = observer.impatience(mu, nu, sigma, rate)
    converted = observer.prior_mean(alpha / time_scale, nu, sigma, rate / time_scale)
    assert observer.prior_mean(alpha, nu, sigma, rate) == pytest.approx(mu, abs=1e-9)
    assert converted == pytest.approx(mu + np.log(time_scale), abs=1e-9)


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [(-1, 1, "negative"), (0, -1, "negative"), (0, np.nan, "missing"), (1, 0.5, "after")],
)
def test_invalid_dates_raise(start, end, message):
    with pytest.raises(InputError, match=message):
        observer.probability_later(40, start, 50, end, **EXAMPLE)
    with pytest.raises(InputError, match=message):
        observer.choose(40, start, 50, end, -1.5, 0.6, 0.8)
    with pytest.raises(InputError, match=message):
        observer.discount_factor(end, start=start, **EXAMPLE)


def test_equal_dates_valid_only_for_discount_factor():
    assert observer.discount_factor(0.5, start=0.5, **EXAMPLE) == 1
    with pytest.raises(InputError, match="after"):
        observer.probability_later(40, 0, 50, 0, **EXAMPLE)
