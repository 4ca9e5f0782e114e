"""Vincent and Stewart's results, against a separate simulation of their appendix B."""

import numpy as np
import pytest

import intertemporal as it

RULE_PARAMETERS = {"acuity": 4, "lapse": 0.01}


def simulate_and_fit(true_model, truth, fitted_model, run_count, seed):
    choices = it.adjusting_amount(
        true_model, truth | RULE_PARAMETERS, "days", participants=run_count, seed=seed
    )
    fit = it.fit(
        choices, fitted_model, "ml", rule="difference", fixed=RULE_PARAMETERS, progress=False
    )
    return fit.participants(include_muddled=True)


def assert_matches_reference(statistic, sample, reference, reference_run_count, rounding):
    """Assert that `statistic(sample)` is within four bootstrap standard errors of `reference`.

    The standard error is that of the difference between two simulations.
    """
    n = len(sample)
    resampled = sample[np.random.default_rng(0).integers(n, size=(300, n))]
    standard_error = np.std([statistic(x) for x in resampled]) * np.sqrt(
        1 + n / reference_run_count
    )
    assert statistic(sample) == pytest.approx(reference, abs=4 * standard_error + rounding)


def test_figure_2_error_correlations():
    estimates = simulate_and_fit("rachlin", {"k": np.exp(-3), "s": 0.7}, "rachlin", 1000, seed=2)
    k, kappa, s = (estimates[name].to_numpy() for name in ("k", "kappa", "s"))
    for rate, correlation in ((k, -0.94), (kappa, 0.19)):
        pairs = np.column_stack([np.log(rate), s])
        assert_matches_reference(lambda x: np.corrcoef(x.T)[0, 1], pairs, correlation, 1000, 0.005)
    assert_matches_reference(np.std, np.log(kappa), 0.077, 1000, 0.0005)
    assert_matches_reference(np.std, s, 0.036, 1000, 0.0005)


@pytest.mark.parametrize(
    ("s", "medians", "rounding"),
    [
        (0.6, [2.2, 1.6, 1.4, 0.93], [0.05, 0.05, 0.05, 0.005]),
        (1.0, [1.0, 1.0, 1.0, 1.0], [0, 0, 0, 0]),
        (1.5, [0.41, 0.89, 0.89, 1.03], [0.005] * 4),
    ],
)
def test_figure_6_hyperbolic_rate_bias(s, medians, rounding):
    # The reference's number of runs is not recorded, so it is assumed to equal `run_count`.
    run_count = 300
    kappa = np.repeat([1e-4, 1e-3, 1e-2, 0.1], run_count)
    estimates = simulate_and_fit(
        "modified_rachlin", {"kappa": kappa, "s": s}, "hyperbolic", 4 * run_count, seed=6
    )
    ratios = (estimates["k"].to_numpy() / kappa).reshape(4, run_count)
    for sample, median, rounding_error in zip(ratios, medians, rounding, strict=True):
        assert_matches_reference(np.median, sample, median, run_count, rounding_error)


@pytest.mark.parametrize(
    ("experiment", "kappa_effect", "k_effects"),
    [
        (1, 0.52, {"seconds": -0.58, "minutes": 0.67}),
        (2, 0.83, {"seconds": -0.68, "minutes": 0.58}),
    ],
)
def test_xu_effect_sign_for_k_depends_on_time_unit(load_study, experiment, kappa_effect, k_effects):
    load_study("xu2020")
    published = it.datasets.published_estimates("xu2020").query("experiment == @experiment")
    columns = {"log_kappa": "logk", "log_s": "logs"}
    online_mask = (published["paradigm"] == "online").to_numpy()
    for unit, expected in k_effects.items():
        converted = it.convert_estimates(
            published, rows="participants", unit="seconds", to=unit, columns=columns
        )
        for name, d in (("kappa", kappa_effect), ("k", expected)):
            log_values = np.log(converted[name].to_numpy())
            effect = it.effect_size(log_values[online_mask], log_values[~online_mask], seed=1)
            assert effect.observed == pytest.approx(d, abs=0.005)
            assert np.sign(effect.low) == np.sign(effect.high) == np.sign(d)
