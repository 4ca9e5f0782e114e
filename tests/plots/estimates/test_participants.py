"""The figures of a hierarchical fit, against its exported draws."""

from dataclasses import fields, replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import intertemporal as it
from intertemporal.inference.maximum_likelihood.estimates import PointEstimate
from intertemporal.plots.estimates import chains, headings

NAMES = ["$x^$", "_b", "c", "d", "e"]
FIT_OPTIONS = {"fixed": {"lapse": 0.01, "noise": 0.15}, "progress": False}


def simulate_study(names):
    design = it.designs.crossed(
        [(0, 2), (0, 8), (0, 30)], range(10, 50, 2), 50, unit="weeks", seed=0
    )
    parameters = pd.DataFrame({"k": np.geomspace(0.02, 0.2, len(names)), "s": 0.9}, names)
    frame = it.simulate(design, "rachlin", parameters.assign(noise=0.15), seed=1).frame
    return it.Choices(
        frame.assign(cue=np.tile(["a", "b"], len(frame) // 2)), "weeks", ignore_columns="cue"
    )


@pytest.fixture(scope="module")
def fit():
    return it.fit(
        simulate_study(NAMES),
        "rachlin",
        formulas={"k": "~ cue"},
        seed=1,
        max_steps=3000,
        **FIT_OPTIONS,
    )


@pytest.fixture(scope="module")
def draws(fit):
    return fit.to_arviz("days", include_muddled=True).posterior


@pytest.fixture(scope="module")
def separate_fit(fit):
    return it.fit(fit.choices, "rachlin", "ml", **FIT_OPTIONS)


def get_marker_positions(axes):
    return np.concatenate([x.get_xydata() for x in axes.lines if x.get_marker() in ("o", "D")])


def test_forest_order_labels_and_intervals(fit, draws):
    figure = fit.plot_forest(unit="days")
    figure.savefig(BytesIO())  # A name that is broken mathtext would fail here.
    assert [x.get_xlabel() for x in figure.axes] == [
        "kappa (per day)",
        "log_kappa:cue[T.b]",
        "s",
        "log_s:cue[T.b]",
    ]
    axes = figure.axes[0]
    kappa = (draws["k"] ** (1 / draws["s"])).quantile([0.025, 0.5, 0.975], ["chain", "draw"])
    expected = kappa.to_pandas().T.sort_values(0.5)
    assert [x.get_text() for x in axes.get_yticklabels()] == list(expected.index)
    assert_allclose(np.sort(get_marker_positions(axes)[:, 0]), expected[0.5])
    bars = np.concatenate([x.get_segments() for x in axes.collections])
    assert_allclose(bars[np.argsort(bars[:, 0, 1]), :, 0], expected[[0.025, 0.975]])


@pytest.mark.parametrize(("name", "message"), [("k", "Plot 'kappa'"), ("kapa", "Did you mean")])
def test_forest_rejects_muddled_or_unknown_parameter(fit, separate_fit, name, message):
    for tested_fit in (fit, separate_fit):
        with pytest.raises(it.InputError, match=message):
            tested_fit.plot_forest(name)


def test_large_forest_is_ranked_and_clips_outlier():
    frame = simulate_study(range(60)).frame
    frame.loc[frame["participant"] == "0", "chose_later"] = 1
    large_fit = it.fit(
        it.Choices(frame, "weeks", ignore_columns="cue"), "hyperbolic", "ml", **FIT_OPTIONS
    )
    figure = large_fit.plot_forest()
    (axes,) = figure.axes
    assert len(get_marker_positions(axes)) == 60
    assert len(axes.get_yticks()) < 12
    assert (
        large_fit.participants()["k"].min()
        < 0.005
        < axes.get_xlim()[0]
        == get_marker_positions(axes)[:, 0].min()
    )
    assert "edge" in figure.get_suptitle()


@pytest.fixture(scope="module")
def noisy_coding_fit():
    parameters = {"alpha": 0.4, "nu": 0.6, "sigma": 0.8, "psi": 0.02, "lapse": 0.01}
    design = it.designs.experiment_one(12, seed=12)
    choices = it.simulate(design, "noisy_coding", parameters, "years", seed=1)
    return it.fit(choices, "noisy_coding", "ml", progress=False)


def test_flagged_estimates_within_range_are_not_clipped(noisy_coding_fit):
    psi = noisy_coding_fit.participants()["psi"]
    assert (noisy_coding_fit.flags["psi"] != "").mean() > 0.5
    positions = get_marker_positions(noisy_coding_fit.plot_forest("psi").axes[0])[:, 0]
    assert np.median(positions) == pytest.approx(psi.median())


def test_wide_wald_interval_does_not_overflow_log_axis(noisy_coding_fit):
    estimate = noisy_coding_fit._estimate
    inflated_fit = it.Fit(
        PointEstimate(
            **{x.name: getattr(estimate, x.name) for x in fields(estimate)}
            | {"covariance": 1e6 * estimate.covariance}
        ),
        noisy_coding_fit._setup,
    )
    assert inflated_fit.intervals().xs("nu", level="parameter")["high"].median() > 1e100
    figure = inflated_fit.plot_forest()
    figure.savefig(BytesIO())
    low, high = figure.axes[1].get_xlim()
    nu = noisy_coding_fit.participants()["nu"]
    assert 1e-4 < low < nu.min() < nu.max() < high < 1e4


def test_shrinkage_matches_participants_by_name(fit, draws):
    frame = fit.choices.frame.query("participant != 'c'")[::-1]
    subset_fit = it.fit(
        it.Choices(frame, "weeks", ignore_columns="cue").to_unit("years"),
        "rachlin",
        "ml",
        **FIT_OPTIONS,
    )
    axes = fit.plot_shrinkage(subset_fit, "days").axes[0]
    separate = subset_fit.participants("days")["kappa"].sort_values()
    shrunken = draws["kappa"].median(["chain", "draw"]).to_pandas()[separate.index]
    assert axes.get_title("left") == "kappa (per day)"
    flagged_mask = subset_fit.flags["kappa"][separate.index] != ""
    expected = separate.mask(
        flagged_mask, separate.clip(*axes.get_xlim())
    )  # Only these may be at the edge.
    assert_allclose(sorted(get_marker_positions(axes).tolist()), np.transpose([expected, shrunken]))


def test_shrinkage_rejects_incompatible_fits(fit, separate_fit):
    cases = [
        (separate_fit, fit, "needs a population"),
        (fit, fit, "each participant alone"),
        (fit, it.fit(fit.choices, "rachlin", "ml", pooled=True, **FIT_OPTIONS), "without pooled"),
        (fit, it.fit(fit.choices, "hyperbolic", "ml", **FIT_OPTIONS), "same model"),
        (
            fit,
            it.fit(simulate_study(["y", "z"]), "rachlin", "ml", **FIT_OPTIONS),
            "no participant in common",
        ),
    ]
    for first, second, message in cases:
        with pytest.raises(it.InputError, match=message):
            first.plot_shrinkage(second)


def test_population_and_participant_traces(fit, draws):
    population_axes, participant_axes = (
        fit.plot_traces(participant, "days").axes[0] for participant in (None, "c")
    )
    assert population_axes.get_ylabel() == "mean log_kappa\n(ln re 1 per day)"
    assert_allclose(
        [x.get_ydata() for x in population_axes.lines], draws["population_mean"][..., 0]
    )
    expected = np.log(draws["kappa"].sel(participant="c"))
    assert_allclose([x.get_ydata() for x in participant_axes.lines], expected, rtol=1e-5)


def test_corner_plot_reports_omitted_quantities(fit, monkeypatch):
    monkeypatch.setattr(chains, "_MAX_CORNER_QUANTITIES", 2)
    figure = fit.plot_corner()
    ess = fit.population()["ess_bulk"].dropna()
    expected_names = ess[~ess.index.str.startswith("corr")].nsmallest(2).index
    labels = ("".join(x.get_xlabel().split()).split("(")[0] for x in figure.axes[1:])
    assert set(labels) == {name.replace(" ", "") for name in expected_names}
    assert "lowest ESS" in figure.get_suptitle()


def test_heading_matches_convergence_status(fit):
    assert fit.converged
    heading = fit.plot().get_suptitle()
    assert "NOT CONVERGED" not in heading
    assert "mean of their trials" in heading
    estimate = fit._estimate
    divergent = replace(estimate, population=replace(estimate.population, divergences=(0.5, 0)))
    for group in (None, 0):
        assert "NOT CONVERGED: 50.0% of trajectories" in headings.describe_fit(divergent, group)[1]


def test_predictive_check_uses_trial_level_effects(fit):
    table = fit.predictive_check(["participant", "cue"])
    expected = fit.choice_probabilities().groupby([fit.choices.frame[x] for x in table.index.names])
    assert_allclose(table["predicted"], expected.mean(), atol=1 / 30)


def test_capped_rate_trace_is_logarithm():
    fixed = {"omega": 0.5, "k1": 0.03, "lapse": 0.01, "noise": 0.15}
    single_fit = it.fit(
        simulate_study(["a"]), "double_exponential", fixed=fixed, seed=1, progress=False
    )
    (axes,) = single_fit.plot_traces(unit="days").axes
    k2 = single_fit.to_arviz("days").posterior["k2"][..., 0]
    assert_allclose([x.get_ydata() for x in axes.lines], np.log(k2))
    assert k2.max() < 0.03 / 7


def test_capped_rate_population_coordinate_and_unit():
    fixed = {"omega": 0.5, "k1": 0.03, "lapse": 0.01, "noise": 0.15}
    prior = it.prior_predictive(
        simulate_study(NAMES), "double_exponential", fixed=fixed, draws=20, seed=1
    )
    table = prior.population("days")
    assert_allclose(np.exp(-table["mean log_k2"]), 1 / table["k2"] - 7 / 0.03, atol=1e-6)
    assert table.attrs["units"]["k2"] == "per day"
    assert table.attrs["units"]["mean log_k2"] == "ln re 1 per day, with 1 / (1/k2 − 1/k1) for k2"
