"""Streams of payments, against quadrature, the process, equation 14 and the deterministic rule."""

from math import exp, inf, log, nan
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from intertemporal import InputError, observer
from intertemporal.observer import streams

MU, NU, SIGMA, PSI = -1.5, 0.6, 0.8, 0.02
ALPHA = observer.impatience(MU, NU, SIGMA)
PARAMETERS = (ALPHA, NU, SIGMA, PSI)
SOONER_STREAM, LATER_STREAM = {0: 40}, {0.25: 30, 0.5: 30}
AMOUNTS = st.integers(-60, 60)
STREAMS = st.dictionaries(st.sampled_from([0, 0.1, 0.25, 0.5, 1, 3]), AMOUNTS, max_size=4)


def estimate_probability(sooner, later, parameters=PARAMETERS):
    return streams.probability_later(sooner, later, *parameters, tolerance=1e-3)


def compute_by_quadrature(price, first, second):
    """Return P(`first` at 0.25 and `second` > 0 at 0.5 are chosen over `price` at 0)."""
    early, late = (NormalDist(0.64 * log(t) + 0.36 * MU, 0.64 * NU) for t in (0.25, 0.5))

    def compute_integrand(theta):
        required_factor = (price - first * exp(-exp(theta))) / second
        probability = (
            1
            if required_factor <= 0
            else 0
            if required_factor >= 1
            else late.cdf(log(-log(required_factor)))
        )
        return probability * early.pdf(theta)

    return integrate.quad(compute_integrand, -6, 3, epsabs=1e-9, limit=200)[0]


def test_probability_later_reference_value():
    assert compute_by_quadrature(40, 30, 30) == pytest.approx(0.833329, abs=5e-7)
    actual = streams.probability_later(
        SOONER_STREAM, LATER_STREAM, ALPHA, NU, SIGMA, tolerance=1e-5
    )
    assert actual == pytest.approx(0.833329, abs=1e-5)


@settings(max_examples=15)
@given(st.floats(0.3, 0.95), AMOUNTS.filter(bool), st.integers(1, 90))
def test_default_tolerance_against_quadrature(price_fraction, first, second):
    price = price_fraction * (first + second)
    assume(price)
    actual = streams.probability_later({0: price}, {0.25: first, 0.5: second}, ALPHA, NU, SIGMA)
    assert actual == pytest.approx(compute_by_quadrature(price, first, second), abs=1e-4)


@pytest.mark.parametrize("nu", [0.2, NU, 2])
@pytest.mark.parametrize(
    ("sooner", "later"),
    [
        (SOONER_STREAM, LATER_STREAM),
        ({0.1: 40, 1: 30}, {0.1: 10, 0.25: 30, 0.5: -20, 2: 90}),
        ({0: 5, 0.25: 50}, {0: 5, 0.5: 60}),
        ({0: 5, 1e6: 50}, {0: 5, 1.1e6: 60}),  # Both discount factors round to zero.
        ({0: 80}, {month / 12: 10 for month in range(1, 13)}),
    ],
)
def test_frequencies_match_integral(sooner, later, nu):
    trials, rate = 100_000, 0.9
    probability = estimate_probability(
        sooner, later, (observer.impatience(MU, nu, SIGMA, rate), nu, SIGMA, PSI)
    )
    chose_later = streams.choose(
        sooner, later, MU, nu, SIGMA, PSI, trials=trials, reference_rate=rate, seed=1
    )
    interval = stats.binomtest(int(chose_later.sum()), trials).proportion_ci(0.9999)
    assert interval.low - 1e-3 < probability < interval.high + 1e-3


def test_shared_signal_model_differs():
    error = np.random.default_rng(0).normal(0, NU, 100_000)
    waits = [
        np.exp(observer.posterior_mean(log(t + PSI) + error, MU, NU, SIGMA)) for t in LATER_STREAM
    ]
    shared_signal_probability = np.mean(30 * np.exp(-waits[0]) + 30 * np.exp(-waits[1]) > 40)
    assert abs(shared_signal_probability - estimate_probability(SOONER_STREAM, LATER_STREAM)) > 0.02


@given(AMOUNTS.filter(bool), st.sampled_from([0, 0.25]), AMOUNTS.filter(bool))
def test_two_dates_match_equation_14_exactly(y, start, x):
    expected = observer.probability_later(y, start, x, 0.5, *PARAMETERS)
    assert streams.probability_later({start: y}, {0.5: x}, *PARAMETERS) == expected
    assert streams.probability_later({start: y + 7}, {start: 7, 0.5: x}, *PARAMETERS) == expected


def test_vanishing_third_payment_limit_is_equation_14():
    actual = streams.probability_later(SOONER_STREAM, {0.25: 50, 0.5: 1e-9}, *PARAMETERS)
    assert actual == pytest.approx(0.3753860258, abs=1e-6)


@settings(max_examples=30)
@given(STREAMS, STREAMS)
def test_zero_noise_limit_maximises_present_value(sooner, later):
    y, x = (sum(a * exp(-t) for t, a in stream.items()) for stream in (sooner, later))
    assume(abs(x - y) > 1e-3)
    noiseless_parameters = (observer.impatience(MU, 1e-7, SIGMA), 1e-7, SIGMA)
    assert estimate_probability(sooner, later, noiseless_parameters) == pytest.approx(
        float(x > y), abs=1e-12
    )
    assert streams.choose(sooner, later, MU, 1e-7, SIGMA, seed=0) == [x > y]


@settings(max_examples=20)
@given(STREAMS, STREAMS)
def test_symmetry_unit_invariance_and_monotonicity(sooner, later):
    probability = estimate_probability(sooner, later)
    assert estimate_probability(later, sooner) == pytest.approx(1 - probability, abs=2e-3)
    in_days_and_cents = [{365 * t: 100 * a for t, a in x.items()} for x in (sooner, later)]
    converted = (ALPHA / 365, NU, SIGMA, 365 * PSI)
    assert estimate_probability(*in_days_and_cents, converted) == pytest.approx(
        probability, abs=2e-3
    )
    assert estimate_probability(sooner, later | {4: 30}) >= probability - 2e-3


def test_stream_representation_invariance():
    expected = estimate_probability({0.1: 40, 0.3: 5}, {0.3: 30, 0.5: 25})
    assert 0.05 < expected < 0.95
    assert estimate_probability(
        {0: 0, 3 * 0.1: 5, 0.1: 40}, pd.Series([25, 20, 10], [0.5, 0.3, 0.3])
    ) == (pytest.approx(expected, abs=1e-12))


def test_equal_streams_have_probability_one_half():
    assert estimate_probability(LATER_STREAM, LATER_STREAM) == estimate_probability({}, {}) == 0.5
    assert (
        0.45
        < streams.choose(LATER_STREAM, LATER_STREAM, MU, NU, SIGMA, trials=4000, seed=0).mean()
        < 0.55
    )


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"later": [30, 30]}, "as a dict"),
        ({"later": {1: "much"}}, "as a dict"),
        ({"later": {-1: 30}}, "negative delay"),
        ({"later": {1: nan}}, "missing"),
        ({"later": {inf: 30}}, "infinite"),
        ({"later": dict.fromkeys(range(1, 501), 1)}, "limit is 500"),
        ({"nu": 0}, "`nu` must be .* got 0"),
        ({"alpha": np.ones(2)}, "`alpha` must be a finite number"),
        ({"psi": -1}, "`psi` must be .* got -1"),
        ({"tolerance": 1e-12}, "Increase `tolerance`"),
    ],
)
def test_invalid_arguments_raise(overrides, message):
    valid_arguments = {
        "sooner": SOONER_STREAM,
        "later": LATER_STREAM,
        "alpha": ALPHA,
        "nu": NU,
        "sigma": SIGMA,
    }
    with pytest.raises(InputError, match=message):
        streams.probability_later(**valid_arguments | overrides)


@pytest.mark.parametrize("trials", [0, 2.5, 10**12])
def test_invalid_trial_count_raises(trials):
    with pytest.raises(InputError, match="`trials` must be an integer"):
        streams.choose(SOONER_STREAM, LATER_STREAM, MU, NU, SIGMA, trials=trials)
