from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import intertemporal as it
from intertemporal.inference.maximum_likelihood.estimates import PointEstimate
from intertemporal.models import CATALOGUE

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")

TRUTHS = {
    "noisy_coding": {"alpha": 0.01, "nu": 0.5, "sigma": 0.8, "psi": 5},
    "noisy_rewards": {"alpha": 0.01, "s": 1.2, "nu": 0.4, "psi": 5},
    "exponential": {"k": 0.01},
    "hyperbolic": {"k": 0.02},
    "modified_rachlin": {"kappa": 0.02, "s": 0.7},
    "rachlin": {"k": 0.06, "s": 0.7},
    "constant_sensitivity": {"kappa": 0.01, "s": 0.7},
    "power_exponential": {"k": 0.04, "s": 0.7},
    "hyperboloid": {"k": 0.1, "s": 0.4},
    "quasi_hyperbolic": {"beta": 0.8, "k": 0.005},
    "double_exponential": {"omega": 0.3, "k1": 0.15, "k2": 0.004},
}
DELAY_PAIRS = [(0, 2), (0, 7), (0, 30), (0, 90), (0, 200), (7, 14), (30, 60), (30, 200)]


def build_design(participants=1, repeats=0):
    amounts = np.linspace(10, 98, 23)
    return it.designs.crossed(
        DELAY_PAIRS, amounts, 100, unit="days", participants=participants, repeats=repeats, seed=0
    )


def test_every_catalogue_model_has_recovery_values():
    # These need multiple later amounts. See models/catalogue/test_heuristics.py.
    tested_elsewhere = {"itch", "drift", "tradeoff", "magnitude_effect"}
    tested_elsewhere |= {"learning_from_signal", "learning_from_inference"}  # in test_sequential.py
    assert set(TRUTHS) | tested_elsewhere == set(CATALOGUE)


@pytest.mark.parametrize("name", TRUTHS)
def test_large_sample_recovers_parameters(name):
    truth = TRUTHS[name] | ({} if CATALOGUE[name].index else {"noise": 0.15})
    choices = it.simulate(build_design(repeats=20_000), name, truth | {"lapse": 0.01}, seed=0)
    fit = it.fit(choices, name, "ml")
    table = fit.intervals(mass=0.9999).loc["1"]
    assert fit.converged
    for parameter, value in truth.items():
        low, high = table.loc[parameter, ["low", "high"]]
        assert value / 2 < low < value < high < value * 2, parameter


@pytest.mark.parametrize(
    ("name", "extra", "options", "fixed"),
    [
        ("noisy_coding", {}, {}, {}),
        ("noisy_coding", {}, {"link": "logit"}, {"lapse": 0}),
        ("rachlin", {"noise": 0.2}, {}, {}),
        ("rachlin", {"noise": 0.2}, {}, {"k": 0.06}),
        ("hyperbolic", {"acuity": 8}, {"rule": "difference", "link": "logit"}, {}),
        ("hyperbolic", {"noise": 0.2, "power": 0.8}, {"utility": "power"}, {}),
        ("double_exponential", {"noise": 0.1}, {}, {"k1": 0.15}),
        ("double_exponential", {"noise": 0.1}, {}, {"k2": 0.004}),
    ],
)
def test_maximum_matches_scipy(name, extra, options, fixed):
    truth = TRUTHS[name] | extra
    choices = it.simulate(build_design(repeats=500), name, truth, seed=1, **options)
    model = it.models.get_model(name, **options)
    trials, response_sign = (
        it.models.Trials.from_frame(choices.frame),
        2 * choices.frame["chose_later"] - 1,
    )
    free_names = [x for x in truth if x not in fixed]

    def compute_negative_log_likelihood(log_values):
        values = {"lapse": 0.01} | fixed | dict(zip(free_names, np.exp(log_values), strict=True))
        return -model.log_likelihood(trials, response_sign.to_numpy(), values).sum()

    start = np.log([truth[x] for x in free_names])
    expected = optimize.minimize(
        compute_negative_log_likelihood, start, method="Nelder-Mead", tol=1e-7
    )
    actual = it.fit(choices, name, "ml", fixed=fixed, **options).participants().loc["1"]
    assert actual["log_likelihood"] == pytest.approx(-expected.fun, abs=1e-5)
    assert actual[free_names].to_numpy() == pytest.approx(np.exp(expected.x), rel=0.01)


def test_intervals_have_nominal_coverage():
    choices = it.simulate(build_design(400), "hyperbolic", {"k": 0.02, "noise": 0.3}, seed=0)
    fit = it.fit(choices, "hyperbolic", "ml", fixed={"lapse": 0})
    k = fit.intervals(mass=0.8).xs("k", level="parameter")
    covered_count = int(((k["low"] < 0.02) & (k["high"] > 0.02)).sum())
    assert stats.binomtest(covered_count, 400, 0.8).pvalue > 0.001
    assert stats.binomtest(covered_count, 400, 0.95).pvalue < 0.001


def test_mu_interval_spans_wald_ellipsoid():
    truth = {"alpha": 0.003, "nu": 1.2, "sigma": 1.5, "psi": 5}  # α near ρ, a turning point of μ
    choices = it.simulate(build_design(repeats=1000), "noisy_coding", truth, seed=0)
    fit = it.fit(choices, "noisy_coding", "ml", fixed={"psi": 5})
    maximum, covariance = fit._estimate.draws[0, 0, 0], fit._estimate.covariance[0]
    sphere = stats.uniform_direction(3, seed=0).rvs(100_000)
    alpha, nu, sigma = np.exp(maximum + 1.959964 * sphere @ np.linalg.cholesky(covariance).T).T
    beta = sigma**2 / (sigma**2 + nu**2)
    mu = (beta * np.log(alpha / fit.time_scale.iloc[0]) + np.log(365.25)) / (1 - beta)
    wald_fit = it.Fit(
        PointEstimate(**{x.name: getattr(fit._estimate, x.name) for x in fields(fit._estimate)}),
        fit._setup,
    )
    limits = wald_fit.intervals().loc[("1", "mu"), ["low", "high"]].to_numpy(float)
    assert limits == pytest.approx([mu.min(), mu.max()], abs=0.01 * np.ptp(mu))


def test_batched_fit_equals_separate_fits():
    parameters = pd.DataFrame({"k": [0.01, 0.05, 0.02], "noise": 0.2}, index=["z", "007", "a"])
    choices = it.simulate(build_design(), "hyperbolic", parameters, seed=0)
    choices = choices.select("participant != 'z' or delay_later > 10")
    fit = it.fit(choices, "hyperbolic", "ml")
    separate_intervals = [
        it.fit(choices.participant(x), "hyperbolic", "ml").intervals() for x in parameters.index
    ]
    pd.testing.assert_frame_equal(fit.intervals(), pd.concat(separate_intervals), rtol=1e-4)
