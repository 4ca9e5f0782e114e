import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import intertemporal as it
from intertemporal.observer import learning
from intertemporal.observer.learning import READINGS, Belief

INITIAL_BELIEF = Belief(mu=-1.5, sigma=0.8, weight=3.0, shape=2.0)


def compute_batch_posterior(belief, data):
    """Return the normal-gamma posterior from `belief` and all of `data`, as (μ, κ, ζ, rate)."""
    n, mean = len(data), np.mean(data)
    sum_of_squares = (
        n * np.var(data) + belief.weight * n / (belief.weight + n) * (mean - belief.mu) ** 2
    )
    mu = (belief.weight * belief.mu + n * mean) / (belief.weight + n)
    return (
        mu,
        belief.weight + n,
        belief.shape + n / 2,
        belief.shape * belief.sigma**2 + sum_of_squares / 2,
    )


def get_gamma_parameters(belief):
    return belief.mu, belief.weight, belief.shape, belief.rate


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=20), st.floats(0.05, 2))
def test_inference_reading_matches_batch_posterior(signals, nu):
    belief, inferences = INITIAL_BELIEF, []
    for r in signals:
        inferences.append(np.average([r, belief.mu], weights=[nu**-2, belief.sigma**-2]))
        belief = learning.update(belief, r, nu, reading="inference")
    assert get_gamma_parameters(belief) == pytest.approx(
        compute_batch_posterior(INITIAL_BELIEF, inferences)
    )


def test_update_matches_grid_posterior():
    mu, xi = np.meshgrid(np.linspace(-21, 19, 2001), np.linspace(1e-4, 15, 1500))
    theta = 0.64 * 0.5 + 0.36 * -1.5
    prior = stats.gamma.pdf(xi, 2, scale=1 / 1.28) * stats.norm.pdf(mu, -1.5, (3 * xi) ** -0.5)
    posterior = prior * stats.norm.pdf(theta, mu, xi**-0.5)
    actual = learning.update(INITIAL_BELIEF, 0.5, 0.6, reading="inference")
    expected = [np.average(x, weights=posterior) for x in (mu, xi)]
    assert [actual.mu, actual.sigma**-2] == pytest.approx(expected, rel=1e-4)


def test_readings_share_mean_and_differ_by_beta_squared():
    first, second = (
        learning.update(INITIAL_BELIEF, 0.5, 0.6, reading=x) for x in ("inference", "signal")
    )
    assert first.mu == second.mu == pytest.approx(-1.5 + 0.64 * 2 / 4)
    assert second.rate - 1.28 == pytest.approx(0.5 * 0.75 * 2**2)
    assert first.rate - 1.28 == pytest.approx(0.64**2 * 0.5 * 0.75 * 2**2)


@pytest.mark.parametrize("reading", READINGS)
def test_expected_update_matches_quadrature(reading):
    z, weights = np.polynomial.hermite_e.hermegauss(5)
    updated_beliefs = learning.update(INITIAL_BELIEF, np.log(2) + 0.6 * z, 0.6, reading=reading)
    actual = learning.expected_update(INITIAL_BELIEF, 2, 0.6, reading=reading)
    expected = [
        np.average(x, weights=weights) for x in (updated_beliefs.mu, updated_beliefs.sigma**2)
    ]
    assert [actual.mu, actual.sigma**2] == pytest.approx(expected)


def test_repeated_update_matches_batch_posterior():
    signals = np.log(2) + 0.6 * stats.zscore(np.arange(7.0) ** 2)
    actual = learning.repeated_update(INITIAL_BELIEF, 2, 7, 0.6, reading="inference")
    assert get_gamma_parameters(actual) == pytest.approx(
        compute_batch_posterior(INITIAL_BELIEF, 0.64 * signals + 0.36 * -1.5)
    )
    published_rate = 1.28 + 0.5 * 2.1 * 0.64 * (np.log(2) + 1.5) ** 2 + 3.5 * 0.64**2 * 0.36
    assert published_rate > 1.2 * actual.rate
    signal_belief = learning.repeated_update(INITIAL_BELIEF, 2, 7, 0.6, reading="signal")
    assert (signal_belief.mu, signal_belief.rate) == pytest.approx(
        (actual.mu, compute_batch_posterior(INITIAL_BELIEF, signals)[3])
    )


@pytest.mark.parametrize(
    ("reading", "expected"),
    [("signal", [1.005, 1.044, 1.118, 1.221, 1.414]), ("inference", [0.995, 0.949, 0.809, 0, 0])],
)
def test_long_run_sigma_reference_values(reading, expected):
    actual = learning.long_run_sigma(1, np.array([0.1, 0.3, 0.5, 0.7, 1]), reading=reading, start=1)
    assert actual == pytest.approx(expected, abs=5e-4)


def test_sigma_collapses_below_threshold():
    assert learning.collapse_threshold(1, 0.5) == pytest.approx(0.309, abs=5e-4)
    assert learning.collapse_threshold(1, 0.58) == np.inf
    actual = learning.long_run_sigma(1, 0.5, reading="inference", start=np.array([0.3, 0.32]))
    assert actual == pytest.approx([0, 0.809], abs=5e-4)


def simulate_median_sigma(reading, nu, sigma, trial_count, weight=10.0):
    """Return the median σ̂ of 200 observers after `trial_count` standard normal log delays."""
    rng, belief = np.random.default_rng(0), Belief(0.0, sigma, weight, weight / 2)
    for _ in range(trial_count):
        signal = rng.normal(size=200) + nu * rng.normal(size=200)
        belief = learning.update(belief, signal, nu, reading=reading)
    return np.median(belief.sigma)


@pytest.mark.parametrize(
    ("reading", "nu"), [("signal", 0.3), ("signal", 1.0), ("inference", 0.3), ("inference", 0.4)]
)
def test_simulation_converges_to_long_run_sigma(reading, nu):
    expected = learning.long_run_sigma(1, nu, reading=reading)
    assert simulate_median_sigma(reading, nu, 1.5, 3000) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("nu", "sigma"), [(1.0, 1.0), (0.5, 0.2)])
def test_simulation_collapses_only_for_inference_reading(nu, sigma):
    assert simulate_median_sigma("inference", nu, sigma, 3000) < sigma / 5
    assert simulate_median_sigma("signal", nu, sigma, 3000) > 1


@pytest.mark.parametrize("reading", [None, "both", ["signal"]])
def test_invalid_reading_raises(reading):
    with pytest.raises(it.InputError, match="'signal' or 'inference'"):
        learning.update(INITIAL_BELIEF, 0.0, 0.6, reading=reading)
