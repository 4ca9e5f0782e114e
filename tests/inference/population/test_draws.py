"""Hierarchical fits without formulas: against quadrature, and on edge cases."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

import intertemporal as it
from intertemporal.units import RATE

pytestmark = [
    pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning"),
]

K = it.Parameter("k", dimension=RATE, prior=it.Prior(-2, 2, 2.5))
CUSTOM_MODEL = it.Model("custom", [K], log_discount=lambda delay, k: -it.xp.log1p(k * delay))
NOISE, LAPSE = 0.15, 0.02


def simulate_edge_cases():
    """Return five participants with unequal trial counts, losses and dominated options."""
    delay_pairs = [(0, 2), (0, 8), (0, 32), (4, 12), (4, 36)]
    design = it.designs.crossed(
        delay_pairs, [0, 30, 50, 65, 80, 90, 97, 110], 100, unit="weeks", seed=0
    )
    trial_counts = {"many": 40, "few": 6, "losses": 25, "patient": 20, "exact": 40}
    frame = pd.concat([design.frame.head(n).assign(participant=x) for x, n in trial_counts.items()])
    frame.loc[frame["participant"] == "losses", ["amount_sooner", "amount_later"]] *= -1
    parameters = pd.DataFrame(
        {"k": [0.02, 0.1, 0.05, 1, 0.01], "noise": [NOISE] * 4 + [1e-9]}, list(trial_counts)
    )
    frame = it.simulate(frame, CUSTOM_MODEL, parameters, "weeks", seed=0).frame
    frame.loc[frame["participant"] == "patient", "chose_later"] = 1
    frame.loc[0, "chose_later"] = np.nan
    return it.Choices(frame, "weeks")


CHOICES = simulate_edge_cases()
FRAME = CHOICES.frame
LOG_K = np.linspace(-30, 15, 1801)


def fit_rate(**options):
    return it.fit(
        CHOICES, CUSTOM_MODEL, fixed={"noise": NOISE, "lapse": LAPSE}, **{"seed": 0} | options
    )


@pytest.fixture(scope="module")
def rate_fit():
    return fit_rate()


@pytest.fixture(scope="module")
def noisy_coding_fit():
    return it.fit(CHOICES, "noisy_coding", seed=0)


def compute_probability(k, frame):
    """Return P(later) under the hyperbola with rate `k`, with the trials on the last axis."""
    amount_sooner, delay_sooner, amount_later, delay_later = frame.iloc[:, 1:5].to_numpy().T
    with np.errstate(divide="ignore"):
        index = (
            np.sign(amount_later)
            * np.log(
                np.abs(amount_later / amount_sooner)
                * (1 + k * delay_sooner)
                / (1 + k * delay_later)
            )
            / NOISE
        )
    return LAPSE + (1 - 2 * LAPSE) * ndtr(index)


def compute_exact_marginals(spread):
    """Return the exact marginals as (grid, probabilities), with each ln k integrated out."""
    frame = FRAME.dropna()
    probability = compute_probability(np.exp(LOG_K)[:, None], frame)
    terms = pd.DataFrame(np.log(np.where(frame["chose_later"], probability, 1 - probability)).T)
    likelihoods = np.exp(terms.groupby(frame["participant"].to_numpy()).sum())
    log_t = np.log(frame["delay_later"] - frame["delay_sooner"]).mean()
    means, sds = np.linspace(-11, 3, 141), np.arange(0.025, 10, 0.05)
    evidence, joint = np.zeros((len(means), len(sds))), 0
    for j, sd in enumerate(sds):
        density = np.exp(-(((LOG_K - means[:, None]) / sd) ** 2) / 2) / sd
        marginal_likelihoods = density @ likelihoods.T.to_numpy()
        prior = stats.norm.pdf(means, -2 - log_t, 2) * stats.halfnorm.pdf(sd, scale=spread)
        evidence[:, j] = prior * marginal_likelihoods.prod(axis=1)
        joint += (evidence[:, j, None] / marginal_likelihoods).T @ density
    marginals = {
        x: (LOG_K, row)
        for x, row in zip(likelihoods.index, joint * likelihoods.values, strict=True)
    }
    marginals |= {"mean": (means, evidence.sum(axis=1)), "sd": (sds, evidence.sum(axis=0))}
    return {name: (grid, weights / weights.sum()) for name, (grid, weights) in marginals.items()}


def compute_ks_distance(fit, exact):
    """Return the largest Kolmogorov-Smirnov distance between the draws of `fit` and `exact`."""
    posterior = fit.to_arviz().posterior
    draws = {x: np.log(posterior["k"].sel(participant=x)) for x in CHOICES.participants}
    draws |= {x: posterior[f"population_{x}"] for x in ("mean", "sd")}
    distances = []
    for name, (grid, weights) in exact.items():
        cdf = np.interp(np.ravel(draws[name]), grid, weights.cumsum() - weights / 2)
        distances.append(stats.kstest(cdf, "uniform").statistic)
    return max(distances)


def test_posterior_matches_quadrature_only_with_same_prior(rate_fit):
    # At the minimum ESS of 400, the distance exceeds 0.08 with probability 0.01.
    assert rate_fit.converged
    assert (
        compute_ks_distance(rate_fit, compute_exact_marginals(2.5))
        < 0.08
        < compute_ks_distance(rate_fit, compute_exact_marginals(1))
    )


def test_user_prior_replaces_default():
    fit = fit_rate(priors={"k": it.Prior(-2, 2, spread=1)})
    assert compute_ks_distance(fit, compute_exact_marginals(1)) < 0.08


def test_trial_probabilities_and_values_match_direct_computation(rate_fit):
    posterior = rate_fit.to_arviz().posterior
    k = np.concatenate(posterior["k"].sel(participant=FRAME["participant"].to_numpy()).to_numpy())
    # The fit uses 1,000 of the draws, which leaves an error of up to 0.5 / √1000 = 0.016.
    np.testing.assert_allclose(
        rate_fit.choice_probabilities(), compute_probability(k, FRAME).mean(0), atol=0.03
    )
    values = rate_fit.subjective_values()
    for option in ("sooner", "later"):
        amount, delay = (FRAME[f"{x}_{option}"].to_numpy() for x in ("amount", "delay"))
        low, high = np.quantile(amount / (1 + k * delay), [0.45, 0.55], axis=0)
        assert values[f"value_{option}"].between(low - 1e-6, high + 1e-6).all()


def test_seed_reproduces_fit_with_any_jax_precision(rate_fit):
    original_config = dict(jax.config.values)
    assert not fit_rate(seed=1).population().equals(rate_fit.population())
    assert jax.config.values == original_config
    jax.config.update("jax_enable_x64", True)
    try:
        repeated_fit = fit_rate()
        assert jax.numpy.ones(1).dtype == np.float64
    finally:
        jax.config.update("jax_enable_x64", original_config["jax_enable_x64"])
    assert repeated_fit.intervals().equals(rate_fit.intervals())


def test_numpy_model_is_rejected_with_advice():
    model = it.Model("plain", [K], log_discount=lambda delay, k: -np.log1p(k * delay))
    with pytest.raises(it.InputError, match=r"plain.*intertemporal\.xp in place of numpy"):
        it.fit(CHOICES, model)


def test_default_fit_converges_on_edge_cases(noisy_coding_fit):
    assert (noisy_coding_fit.method, noisy_coding_fit.converged) == ("hierarchical", True)
    assert np.isfinite(noisy_coding_fit.intervals()[["low", "estimate", "high"]]).all(axis=None)
    assert noisy_coding_fit.participants()["alpha"].idxmin() == "patient"
    text = str(noisy_coding_fit.summary())
    for expected_text in ("130 fitted, 1 missed, 0 set aside", "patient always chose", "Divergent"):
        assert expected_text in text


def test_value_difference_sign_matches_preference(noisy_coding_fit):
    probability, difference = (
        noisy_coding_fit.choice_probabilities(),
        noisy_coding_fit.subjective_values()["value_difference"],
    )
    is_decisive = (probability - 0.5).abs() > 0.25
    assert is_decisive.sum() > 60
    assert ((difference > 0) == (probability > 0.5))[is_decisive].all()


def test_arviz_population_uses_requested_unit(noisy_coding_fit):
    import arviz

    data = noisy_coding_fit.to_arviz("years")
    years, weeks = data.posterior, noisy_coding_fit.to_arviz().posterior
    names = ["log_alpha", "log_nu", "log_sigma", "log_psi"]
    assert list(years["parameter"]) == list(years["parameter_2"]) == names
    assert years["population_mean"].dims == years["population_sd"].dims
    assert years["population_mean"].dims == ("chain", "draw", "parameter")
    assert years["population_corr"].dims == ("chain", "draw", "parameter", "parameter_2")
    shift = np.log(365.25 / 7) * np.array([1, 0, 0, -1])
    np.testing.assert_allclose(years["population_mean"], weeks["population_mean"] + shift)
    np.testing.assert_allclose(years["population_sd"], weeks["population_sd"])
    np.testing.assert_allclose(np.diagonal(years["population_corr"], axis1=2, axis2=3), 1)
    ess = arviz.ess(data, var_names=["population_sd"])["population_sd"]
    np.testing.assert_allclose(
        ess, noisy_coding_fit.population().filter(regex="^sd ", axis=0)["ess_bulk"]
    )


def test_exhausted_max_steps_warns_with_advice():
    with pytest.warns(it.FitWarning, match="NOT CONVERGED after 200 steps.*raise max_steps"):
        fit = it.fit(CHOICES, "noisy_coding", max_steps=200, seed=0)
    assert not fit.converged
    assert "NOT CONVERGED" in str(fit.summary())


@pytest.mark.filterwarnings("ignore:NOT CONVERGED after 200 steps")
def test_typical_present_bias_flagged_without_delayed_sooner_option():
    choices = CHOICES.select("delay_sooner == 0")
    fit = it.fit(choices, "noisy_coding", fixed={"nu": 0.5, "sigma": 1}, max_steps=200, seed=0)
    flags = fit.population()["flag"]
    assert "not identified without both immediate and delayed" in flags["psi"]
    assert (flags["present_bias"], flags["beta"]) == ("depends on psi, which is flagged", "")
