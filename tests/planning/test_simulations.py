"""Parameter recovery, model recovery and power, against theory and against the public calls."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it
from intertemporal import planning
from intertemporal.planning import Population, monte_carlo
from intertemporal.planning.simulated_study import SimulatedStudy
from intertemporal.planning.simulation_plan import ConfigurationResults
from intertemporal.planning.two_conditions import compute_p_values

DESIGN = it.designs.crossed([(0, 26)], np.linspace(20, 49, 30), 50, unit="weeks", seed=1)
TYPICAL_PARAMETERS = {"k": 0.8, "noise": 0.15}
POPULATION = Population("exponential", TYPICAL_PARAMETERS, "years", sd={"k": 0.2})
FAST_OPTIONS = {"fixed": {"noise": 0.15}, "workers": 1, "progress": False}


def test_recovery_matches_fisher_information_unless_misspecified():
    options = FAST_OPTIONS | {"participants": 100, "replicates": 4, "trials": 120}
    population = Population("exponential", TYPICAL_PARAMETERS, "years")
    table = planning.recover_parameters(DESIGN, population, **options)
    row = table.iloc[0]
    se = planning.check_design(DESIGN, population, trials=120, fixed=FAST_OPTIONS["fixed"])["se"][0]
    assert abs(row["rmse"] - se) < 3 * row["rmse_mc"]
    assert abs(row["median_error"] - stats.norm.ppf(0.75) * se) < 3 * row["median_error_mc"]
    assert abs(row["bias"]) < 3 * row["bias_mc"]
    assert row["bias_mc"] == pytest.approx(se / 20, rel=0.15)
    assert abs(row["coverage"] - 0.95) < 3 * np.sqrt(0.95 * 0.05 / 400)
    assert (row["unit"], list(table["level"])) == (
        "ln re 1 per year",
        ["participant", "population"],
    )
    misspecified = planning.recover_parameters(
        DESIGN, population, **options | {"fixed": {"noise": 0.05}}
    )
    assert misspecified["coverage"][0] < 0.9
    assert table.plot().axes[0].get_title("left") == "log_k"
    assert table.plot("coverage", "population").axes[0].get_ylabel() == "Coverage"


def test_recovery_plots_have_integer_ticks_and_unclipped_estimates():
    sizes = np.linspace(10, 25, 2)  # Integer values of type float.
    table = planning.recover_parameters(
        DESIGN, POPULATION, participants=sizes, replicates=8, **FAST_OPTIONS
    )
    (axes,) = table.plot("rmse").axes
    assert [x.get_text() for x in axes.get_xticklabels()] == ["10", "15", "20", "25"]
    (axes,) = table.plot(level="population").axes
    truth_line, *estimate_lines = axes.lines
    assert truth_line.get_ydata() == pytest.approx([np.log(0.8)] * 2)
    means = table.details.query("level == 'population'")["estimate"]
    assert list(np.concatenate([x.get_ydata() for x in estimate_lines])) == list(means)
    assert sorted(estimate_lines[0].get_xdata()) == pytest.approx((np.arange(8) + 0.5) / 8)
    with pytest.raises(it.InputError, match="nothing to plot"):
        table.plot("flagged", "population")


def test_skipping_participant_intervals_changes_only_coverage():
    options = FAST_OPTIONS | {"participants": 3, "replicates": 2}
    expected = planning.recover_parameters(DESIGN, POPULATION, **options)
    expected.loc[0, ["coverage", "coverage_mc"]] = np.nan
    actual = planning.recover_parameters(DESIGN, POPULATION, participant_intervals=False, **options)
    pd.testing.assert_frame_equal(actual, expected)


def test_lapse_mismatch_is_noted():
    high_lapse_population = Population("exponential", TYPICAL_PARAMETERS | {"lapse": 0.1}, "years")
    options = FAST_OPTIONS | {"participants": 2, "replicates": 2}
    for population, extra_fixed, expects_note in [
        (high_lapse_population, {}, True),
        (high_lapse_population, {"lapse": 0.1}, False),
        (POPULATION, {}, False),
    ]:
        table = planning.recover_parameters(
            DESIGN, population, **options | {"fixed": {"noise": 0.15} | extra_fixed}
        )
        assert ("hold the lapse at 0.01" in repr(table)) == expects_note


def test_recovery_details_match_fit_intervals(monkeypatch):
    frames, original = [], SimulatedStudy.fit_responses
    monkeypatch.setattr(
        SimulatedStudy, "fit_responses", lambda *x: frames.append(x[2]) or original(*x)
    )
    population = Population(
        "noisy_coding", {"alpha": 1, "nu": 0.5, "sigma": 0.5, "psi": 0.05}, "years"
    )
    design = it.designs.experiment_one(seed=1)
    table = planning.recover_parameters(
        design, population, participants=1, trials=1580, replicates=2
    )
    actual = table.details.query("replicate == 0").set_index("parameter")[
        ["estimate", "low", "high"]
    ]
    expected = it.fit(it.Choices(frames[0], "years"), "noisy_coding", "ml").intervals()
    expected = expected.reset_index().set_index("parameter")[actual.columns]
    np.testing.assert_allclose(np.exp(actual.loc["log_alpha"]), expected.loc["alpha"], rtol=1e-4)
    expected_derived = expected.loc[["beta", "mu", "present_bias"]]  # Flagged intervals are NaN.
    np.testing.assert_allclose(
        actual.loc[expected_derived.index].where(expected_derived.notna()), expected_derived
    )
    assert expected_derived["low"].notna().any()


def test_recovery_of_muddled_rate_is_unit_invariant():
    design, tables = it.designs.experiment_one(seed=1), []
    for unit, kappa in {"years": 1.5, "days": 1.5 / 365.25}.items():
        values = {"k": kappa**0.7, "s": 0.7, "noise": 0.15}
        population = Population("rachlin", values, unit, sd={"k": 0.3, "s": 0.1})
        options = FAST_OPTIONS | {"participants": 5, "replicates": 2}
        tables.append(planning.recover_parameters(design.to_unit(unit), population, **options))
    assert set(tables[0]["parameter"]) == {"log_kappa", "log_s"}
    pd.testing.assert_frame_equal(*(x.drop(columns="unit") for x in tables), atol=1e-6)


def test_power_matches_noncentral_t_and_increases_with_pairing():
    options = FAST_OPTIONS | {"participants": [6, 12], "replicates": 25, "test": "t"}
    table = planning.power(DESIGN, POPULATION, {"k": [0, 0.25]}, **options)
    error = planning.check_design(DESIGN, POPULATION, fixed=FAST_OPTIONS["fixed"])["se"][0]
    for _, row in table.iterrows():
        n = row["participants"]
        noncentrality, critical_value = (
            row["effect"] / np.hypot(0.2, error) * (n / 2) ** 0.5,
            stats.t.isf(0.025, 2 * n - 2),
        )
        expected = stats.nct.sf(critical_value, 2 * n - 2, noncentrality) + stats.nct.sf(
            critical_value, 2 * n - 2, -noncentrality
        )
        assert stats.binomtest(round(25 * row["power"]), 25, expected).pvalue > 0.003
    assert list(table["power"][::2]) == list(table["type_i"][::2])
    assert table.plot().axes[0].get_ylabel() == "Power"
    high_variance_population = Population("exponential", TYPICAL_PARAMETERS, "years", sd={"k": 0.4})
    options = FAST_OPTIONS | {"participants": 10, "replicates": 4, "trials": 120}
    between, within = (
        planning.power(DESIGN, high_variance_population, {"k": 0.2}, **x, **options).details["p"]
        for x in ({}, {"within": True, "effect_sd": {"k": 0}})
    )
    assert within.max() < 0.05 < between.median()


@pytest.mark.parametrize("within", [False, True])
def test_rank_test_type_i_rate_with_estimates_at_bound(within):
    rng = np.random.default_rng(1)
    shape = (2, 4000, 30, 1)
    estimates = np.where(rng.random(shape) < 1 / 3, -20.0, rng.standard_normal(shape))
    configuration = ConfigurationResults(
        {}, 30, [[{"estimates": x} for x in arm] for arm in estimates]
    )
    rate = np.mean(compute_p_values(configuration, 0, [0], "rank", within) < 0.05)
    assert abs(rate - 0.05) < 3 * np.sqrt(0.05 * 0.95 / 4000)


def test_model_recovery_separates_models_and_splits_ties():
    design = it.designs.crossed(
        [(0, 1), (0, 8), (0, 60)], range(4, 50, 3), 50, unit="months", seed=0
    )
    hyperbolic = Population("hyperbolic", {"k": 0.1, "noise": 0.15}, "months")
    populations = {"a": POPULATION, "b": hyperbolic, "twin": replace(hyperbolic.model, name="twin")}
    populations["twin"] = Population(populations["twin"], {"k": 1.2, "noise": 0.15}, "years")
    table = planning.recover_models(
        design, populations, participants=4, replicates=2, **FAST_OPTIONS
    )
    assert table.matrix().to_numpy().tolist() == [[1, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]
    assert list(table.matrix("participant").sum(axis=1)) == pytest.approx([1, 1, 1])
    assert len(table.plot().axes[0].texts) == 9


def compute_log_discount_or_raise(delay, k):
    """Return -k * delay, but raise in a simulation of 5 participants whose first has k > 0.8."""
    if np.shape(k) == (150,) and k[0] > 0.8:
        raise RuntimeError("k exceeds 0.8")
    return -k * delay


def test_failed_replicates_are_counted_in_every_table():
    model = replace(POPULATION.model, name="failing", log_discount=compute_log_discount_or_raise)
    population = Population(model, TYPICAL_PARAMETERS, "years", sd={"k": 0.2})
    options = FAST_OPTIONS | {"participants": 5, "replicates": 6}
    reference_details = planning.recover_parameters(DESIGN, POPULATION, **options).details
    failing_replicates = reference_details.query(f"person == 0 and truth > {np.log(0.8)}")[
        "replicate"
    ]
    assert 0 < len(failing_replicates) < 6
    with pytest.warns(it.FitWarning, match="RuntimeError: k exceeds 0.8"):
        table = planning.recover_parameters(DESIGN, population, **options)
    assert list(table.failures["replicate"]) == list(failing_replicates)
    assert list(table.loc[0, ["replicates", "failed"]]) == [6, len(failing_replicates)]
    covered = table.details.query("level == 'participant' and low <= truth <= high")
    assert table["coverage"][0] == len(covered) / 30
    with pytest.warns(it.FitWarning, match="FAILED"):
        table = planning.recover_models(DESIGN, [population, POPULATION], **options)
    assert list(table.matrix()["(failed)"]) == [len(failing_replicates) / 6, 0]
    with pytest.warns(it.FitWarning, match="FAILED"):
        table = planning.power(DESIGN, population, {"k": 2}, **options)
    assert list(table.loc[0, ["replicates", "failed", "power"]]) == [6, 6, 0]
    always_failing_population = Population(model, TYPICAL_PARAMETERS | {"k": 3}, "years")
    with pytest.warns(it.FitWarning, match="6 of 6"):
        assert list(
            planning.recover_parameters(DESIGN, always_failing_population, **options)["coverage"]
        ) == [0, 0]


def test_unconverged_fits_are_included_and_counted():
    options = FAST_OPTIONS | {"participants": 1, "replicates": 2, "fixed": {}, "max_steps": 200}
    with pytest.warns(it.FitWarning, match="NOT CONVERGED: 2 of 2"):
        table = planning.recover_parameters(DESIGN, POPULATION, method="emcee", **options)
    assert list(table["unconverged"]) == [2, 2]
    assert len(table.details) == 4
    assert table["rmse"][0] < 0.5


def test_hierarchical_power_detects_large_effect_but_not_null():
    options = FAST_OPTIONS | {"participants": 6, "replicates": 2, "max_steps": 200}
    with pytest.warns(it.FitWarning, match="NOT CONVERGED"):  # `max_steps` is too low.
        table = planning.power(DESIGN, POPULATION, {"k": -1.5}, method="hierarchical", **options)
    assert list(table.loc[0, ["failed", "power"]]) == [0, 1]
    assert table.details["p_null"].max() > 0.05


def test_checkpoint_reuses_completed_replicates(tmp_path, monkeypatch):
    options = FAST_OPTIONS | {"participants": 3, "checkpoint": tmp_path, "seed": None}
    initial_table = planning.recover_parameters(DESIGN, POPULATION, replicates=2, **options)
    fitted_replicates, original = [], SimulatedStudy.fit_responses
    monkeypatch.setattr(
        SimulatedStudy,
        "fit_responses",
        lambda *x: fitted_replicates.append(x[0].replicate) or original(*x),
    )
    extended_table = planning.recover_parameters(DESIGN, POPULATION, replicates=3, **options)
    assert fitted_replicates == [2]
    uncached_options = options | {"checkpoint": None, "seed": initial_table.attrs["seed"]}
    assert extended_table.equals(
        planning.recover_parameters(DESIGN, POPULATION, replicates=3, **uncached_options)
    )
    for overrides in ({"mass": 0.9}, {"fixed": {"noise": 0.2}}, {"trials": 29}, {"seed": 5}):
        fitted_replicates.clear()
        planning.recover_parameters(DESIGN, POPULATION, replicates=2, **options | overrides)
        assert fitted_replicates == [0, 1]


@pytest.mark.parametrize("name", ["mean", "root_mean_square", "median", "correlation"])
def test_clustered_monte_carlo_error_matches_empirical_sd(name):
    rng, clusters = np.random.default_rng(2), np.repeat(np.arange(60), 5)
    runs = rng.normal(size=(300, 2, 60))[..., clusters] + rng.normal(size=(300, 2, 300))
    runs[:, 1] += runs[:, 0]
    estimate_statistic = getattr(monte_carlo, f"estimate_{name}")
    estimates = [estimate_statistic(*x[: 1 + (name == "correlation")], clusters) for x in runs]
    value, error = np.transpose(estimates)
    assert error.mean() == pytest.approx(value.std(), rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effect": {"beta": 1}}, "Unknown parameter in effect="),
        ({"effect": 0.5}, "must be a dict"),
        ({"effect": {}}, "must name a parameter"),
        ({"effect": {"k": [1, 2], "noise": [1, 2, 3]}}, "equal lengths"),
        ({"effect_sd": {"k": 1}}, "within=True"),
        ({"participants": 1}, "from 2"),
        ({"participants": 10_000, "replicates": 10_000}, "limit"),
        ({"significance": 0.95}, r"in \(0, 0.5\)"),
        ({"effect": {"lapse": 1}}, "not among the estimates"),
        ({"fixed": {"k": 1}}, "not among the estimates"),
        ({"max_steps": "many"}, "max_steps"),
        ({"test": "posterior"}, "rank, t"),
        ({"method": "stan"}, "Unknown method"),
        ({"priors": {"k": it.Prior(0, 1)}}, "no priors"),
        ({"workers": 0}, "Dask Client"),
    ],
)
def test_invalid_power_arguments_are_rejected(options, message):
    with pytest.raises(it.InputError, match=message):
        planning.power(DESIGN, POPULATION, **{"effect": {"k": 1}, "participants": 10} | options)
