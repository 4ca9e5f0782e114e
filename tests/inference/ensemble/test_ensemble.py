import numpy as np
import pytest
from scipy import stats
from scipy.special import log_ndtr

import intertemporal as it
from intertemporal.inference.ensemble import sampler

TRUTH = {"alpha": 0.02, "nu": 0.5, "sigma": 0.9, "psi": 1.0}
CHOICES = it.simulate(it.designs.experiment_one(seed=2), "noisy_coding", TRUTH, seed=2)
FIRST_TRIALS = CHOICES.select(np.arange(158) < 40)  # Few trials, so that the prior matters.
# A cdf from 2,000 independent draws (40 walkers, 50 autocorrelation times) exceeds this
# Kolmogorov-Smirnov distance with probability 0.001.
MAX_KS_DISTANCE = 1.95 / np.sqrt(2000)


def compute_grid_marginals(prior_sd_of_nu=2**0.5):
    """Return the cdfs of ln α, ln ν and ln σ at ψ = 1, from equation 14 and the default priors."""
    frame = FIRST_TRIALS.frame
    interval = frame["delay_later"] - frame["delay_sooner"]
    centre = -2 - np.log(interval).mean()
    axes = [np.linspace(-9, -1, 161), np.linspace(-4, 3, 57), np.linspace(-4, 6, 51)]
    log_alpha, log_nu, log_sigma = np.meshgrid(*axes, indexing="ij", sparse=True)
    log_posterior = (
        stats.norm.logpdf(log_alpha, centre, np.hypot(2, 2.5))
        + stats.norm.logpdf(log_nu, -0.5, prior_sd_of_nu)
        + stats.norm.logpdf(log_sigma, 0, np.hypot(1, 1))
    )
    beta = 1 / (1 + np.exp(2 * (log_nu - log_sigma)))
    for row in frame.itertuples():
        t = row.delay_later - row.delay_sooner + (row.delay_sooner == 0)
        z = (
            np.log(np.log(row.amount_later / row.amount_sooner)) / beta - log_alpha - np.log(t)
        ) / np.exp(log_nu)
        log_posterior = log_posterior + log_ndtr(z if row.chose_later else -z)
    weight = np.exp(log_posterior - log_posterior.max())
    sums = [weight.sum(axis=other_axes) / weight.sum() for other_axes in [(1, 2), (0, 2), (0, 1)]]
    return [(x + (x[1] - x[0]) / 2, p.cumsum()) for x, p in zip(axes, sums, strict=True)]


@pytest.fixture(scope="module")
def log_draws():
    fit = it.fit(FIRST_TRIALS, "noisy_coding", fixed={"psi": 1, "lapse": 0}, seed=0)
    assert fit.converged
    values = fit._estimate.compute_values("weeks")
    return [np.log(values[name]).ravel() for name in ("alpha", "nu", "sigma")]


def compute_ks_distance(log_draws, marginals):
    return max(
        np.abs((draws[:, None] < edges).mean(axis=0) - cdf).max()
        for draws, (edges, cdf) in zip(log_draws, marginals, strict=True)
    )


def test_posterior_matches_grid(log_draws):
    assert compute_ks_distance(log_draws, compute_grid_marginals()) < MAX_KS_DISTANCE


def test_posterior_differs_from_grid_with_other_prior(log_draws):
    assert (
        compute_ks_distance(log_draws, compute_grid_marginals(prior_sd_of_nu=0.4)) > MAX_KS_DISTANCE
    )


def test_sampler_matches_skewed_correlated_target():
    def log_density(points):  # e^x is exponential, and y is x plus normal noise
        x, y = points.T
        return x - np.exp(x) - 0.5 * ((y - x) / 0.1) ** 2

    run = sampler.sample_ensemble(log_density, np.zeros(2), np.full(2, 3.0), seed=0)
    x, y = run.draws.reshape(-1, 2).T
    assert run.failure_message == ""
    assert stats.kstest(np.exp(x), "expon").statistic < MAX_KS_DISTANCE
    assert stats.kstest((y - x) / 0.1, "norm").statistic < MAX_KS_DISTANCE


@pytest.mark.parametrize("failure_mode", ["constant", "low density"])
def test_one_stuck_walker_fails_diagnostics(failure_mode):
    chain = np.random.default_rng(0).normal(size=(400, 40, 2))
    log_densities = -0.5 * (chain**2).sum(axis=2)
    assert sampler._diagnose_chain(chain, log_densities).failure_message == ""
    if failure_mode == "constant":
        chain[100:, 7] = chain[100, 7]
    else:
        log_densities[:, 7] -= 30
    run = sampler._diagnose_chain(chain, log_densities)
    assert run.stuck_walker_count == 1
    assert "stuck" in run.failure_message


def test_exhausted_max_steps_warns_with_advice():
    advice = "NOT CONVERGED for participant 1.*raise max_steps"
    with pytest.warns(it.FitWarning, match=advice):
        fit = it.fit(CHOICES, "noisy_coding", max_steps=200, seed=0)
    assert not fit.converged
    assert fit.diagnostics.loc["1", "steps"] == 200
    assert "NOT CONVERGED" in str(fit.summary())


def test_default_fit_recovers_parameters():
    fit = it.fit(CHOICES, "noisy_coding", seed=0)
    table = fit.intervals(mass=0.99).loc["1"]
    row = fit.diagnostics.loc["1"]
    assert fit.converged
    assert row["steps"] >= 50 * row["autocorrelation_time"]
    for name, value in TRUTH.items():
        assert table.loc[name, "low"] < value < table.loc[name, "high"]
    assert list(table.loc[["alpha", "nu"], "flag"]) == ["", ""]
