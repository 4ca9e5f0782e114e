"""The signal, the posterior and the response distribution, against quadrature and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from intertemporal import observer

SDS = st.floats(0.05, 3)
LOG_DELAYS = st.floats(-6, 4)
MU, NU, SIGMA = -1.5, 0.6, 0.8
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


@pytest.mark.parametrize(
    ("sooner", "later", "expected"), [(0, 0.25, 0.27), (0.25, 0.5, 0.25), (1e-9, 0.25, 0.25)]
)
def test_coded_interval_adds_psi_only_at_zero_delay(sooner, later, expected):
    assert observer.coded_interval(sooner, later, 0.02) == pytest.approx(expected)


def test_signal_distribution():
    signals = observer.draw_signal(np.full(20_000, 0.27), NU, seed=1)
    assert stats.kstest(signals, stats.norm(np.log(0.27), NU).cdf).pvalue > 1e-3
    assert stats.kstest(signals, stats.norm(np.log(0.27), NU**2).cdf).pvalue < 1e-9


def test_seed_reproduces_signals():
    first, repeated, reseeded = (observer.draw_signal(np.ones(5), NU, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, reseeded)


@given(LOG_DELAYS, LOG_DELAYS, SDS, SDS)
def test_posterior_matches_bayes_rule_by_quadrature(signal, mu, nu, sigma):
    grid = np.linspace(-35, 35, 14_001)
    log_joint = stats.norm.logpdf(signal, grid, nu) + stats.norm.logpdf(grid, mu, sigma)
    joint = np.exp(log_joint - log_joint.max())

    def compute_expectation(values):
        return integrate.trapezoid(values * joint, grid) / integrate.trapezoid(joint, grid)

    mean = compute_expectation(grid)
    assert observer.posterior_mean(signal, mu, nu, sigma) == pytest.approx(mean, abs=1e-9)
    assert observer.posterior_sd(nu, sigma) ** 2 == pytest.approx(
        compute_expectation((grid - mean) ** 2)
    )
    assert observer.expected_interval(signal, mu, nu, sigma) == pytest.approx(
        compute_expectation(np.exp(grid))
    )


@given(LOG_DELAYS, LOG_DELAYS, SDS, SDS)
def test_response_moments_match_quadrature_over_signals(log_t, mu, nu, sigma):
    errors = observer.posterior_mean(log_t + nu * NODES, mu, nu, sigma) - log_t
    bias, mean_square = WEIGHTS @ errors, WEIGHTS @ errors**2
    arguments = (np.exp(log_t), mu, nu, sigma)
    assert observer.bias(*arguments) == pytest.approx(bias, abs=1e-9)
    assert observer.response_mean(*arguments) == pytest.approx(log_t + bias, abs=1e-9)
    assert observer.response_sd(nu, sigma) ** 2 == pytest.approx(WEIGHTS @ (errors - bias) ** 2)
    assert observer.mean_squared_error(*arguments) == pytest.approx(mean_square)


def test_inferences_match_response_distribution_and_reject_posterior():
    signals = observer.draw_signal(np.full(20_000, 1.0), NU, seed=2)
    inferences = observer.posterior_mean(signals, MU, NU, SIGMA)
    mean = observer.response_mean(1.0, MU, NU, SIGMA)
    response_sd, posterior_sd = observer.response_sd(NU, SIGMA), observer.posterior_sd(NU, SIGMA)
    assert stats.kstest(inferences, stats.norm(mean, response_sd).cdf).pvalue > 1e-3
    assert stats.kstest(inferences, stats.norm(mean, posterior_sd).cdf).pvalue < 1e-9


@given(LOG_DELAYS, SDS, SDS)
def test_bayes_risk_equals_posterior_variance(mu, nu, sigma):
    risk = WEIGHTS @ observer.mean_squared_error(np.exp(mu + sigma * NODES), mu, nu, sigma)
    assert risk == pytest.approx(observer.posterior_sd(nu, sigma) ** 2)
    assert risk < min(nu, sigma) ** 2


@given(LOG_DELAYS, LOG_DELAYS, SDS, SDS, LOG_DELAYS)
def test_posterior_mean_shift_equivariance(signal, mu, nu, sigma, shift):
    shifted = observer.posterior_mean(signal + shift, mu + shift, nu, sigma)
    assert shifted - shift == pytest.approx(
        observer.posterior_mean(signal, mu, nu, sigma), abs=1e-9
    )


@given(LOG_DELAYS, LOG_DELAYS, SDS)
def test_posterior_mean_at_zero_and_infinite_noise(signal, mu, sigma):
    assert observer.posterior_mean(signal, mu, 0.0, sigma) == pytest.approx(signal, abs=1e-9)
    assert observer.posterior_mean(signal, mu, 1e8, sigma) == pytest.approx(mu, abs=1e-9)


@given(SDS, SDS)
def test_response_sd_maximum_at_nu_equal_to_sigma(nu, sigma):
    assert observer.response_sd(sigma, sigma) == pytest.approx(sigma / 2)
    assert observer.response_sd(nu, sigma) <= sigma / 2 + 1e-12
    assert observer.response_sd(sigma**2 / nu, sigma) == pytest.approx(
        observer.response_sd(nu, sigma)
    )


def test_bias_changes_sign_at_prior_median():
    median, crossing = np.exp(MU), 1 / observer.impatience(MU, NU, SIGMA)
    assert observer.bias(median / 2, MU, NU, SIGMA) > 0
    assert observer.bias(median, MU, NU, SIGMA) == pytest.approx(0)
    assert median < 1.0 < crossing
    assert observer.bias(1.0, MU, NU, SIGMA) < 0
