"""The curves, traces and corner plots of a fit, against independently computed values."""

from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from numpy.testing import assert_allclose

import intertemporal as it
from intertemporal.plots.estimates import chains

TRUE_PARAMETERS = {"k": 0.01, "noise": 0.1}


@pytest.fixture(scope="module")
def choices():
    return it.simulate(it.designs.experiment_one(seed=1), "hyperbolic", TRUE_PARAMETERS, seed=1)


@pytest.fixture(scope="module")
def emcee_fit(choices):
    return it.fit(choices, "hyperbolic", fixed={"lapse": 0.01}, seed=1, progress=False)


def fit_ml(choices, model="hyperbolic", **options):
    return it.fit(choices, model, "ml", progress=False, **options)


def get_panels(figure):
    return [axes for axes in figure.axes if axes.get_title("left")]


def get_collections(axes, kind):
    return [artist for artist in axes.collections if isinstance(artist, kind)]


def get_line_data(axes, label):
    (artist,) = (x for x in axes.lines if x.get_label().startswith(label))
    return np.asarray(artist.get_xdata()), np.asarray(artist.get_ydata())


def get_band_limits(axes):
    (region,) = get_collections(axes, PolyCollection)
    edge = pd.DataFrame(region.get_paths()[0].vertices).groupby(0)[1]
    return edge.min().to_numpy(), edge.max().to_numpy()


def compute_hyperbolic_ratio(k, start, delay):
    return (1 + k * start) / (1 + k * delay)


def test_curve_and_band_match_posterior_quantiles(emcee_fit):
    k = np.exp(emcee_fit._estimate.draws[..., 0].ravel()) / emcee_fit.time_scale.iloc[0]
    median, low, high = np.quantile(k, [0.5, 0.025, 0.975])
    for axes, start in zip(get_panels(emcee_fit.plot()), (0, 6, 12, 18), strict=True):
        assert axes.get_title("left") == (f"Sooner: {start} weeks" if start else "Sooner: now")
        x, y = get_line_data(axes, "Indifference")
        width = compute_hyperbolic_ratio(low, start, x) - compute_hyperbolic_ratio(high, start, x)
        # The figure uses 2,000 of the draws, so its quantiles have a little Monte Carlo error.
        for actual, rate in zip((y, *get_band_limits(axes)), (median, high, low), strict=True):
            assert np.all(np.abs(actual - compute_hyperbolic_ratio(rate, start, x)) < 0.05 * width)


def test_marker_positions_and_shares(choices, emcee_fit):
    (markers,) = get_collections(get_panels(emcee_fit.plot())[1], PathCollection)
    shares = choices.frame.query("delay_sooner == 6").groupby("amount_sooner")["chose_later"].mean()
    assert_allclose(markers.get_offsets(), [(12, amount / 50) for amount in shares.index])
    assert_allclose(markers.get_array(), shares)


def test_unit_rescales_only_time_axis(emcee_fit):
    weeks, days = (get_panels(emcee_fit.plot(unit=unit))[2] for unit in ("weeks", "days"))
    assert (days.get_xlabel(), days.get_title("left")) == ("Later delay (days)", "Sooner: 84 days")
    x, y = get_line_data(weeks, "Indifference")
    assert_allclose(get_line_data(days, "Indifference"), [7 * x, y])


def test_ml_band_contains_interval_curves(choices):
    fit = fit_ml(choices, "exponential")
    k, low, high = fit.intervals().loc[("1", "k"), ["estimate", "low", "high"]]
    axes = get_panels(fit.plot())[0]
    x, y = get_line_data(axes, "Indifference")
    assert_allclose(y, np.exp(-k * x))
    largest, smallest = -np.log(get_band_limits(axes)) / x
    assert (smallest < 1.001 * low).all()
    assert (largest > 0.999 * high).all()
    assert (largest - smallest < 1.1 * (high - low)).all()


def test_flagged_ml_fit_has_no_band(choices):
    figure = fit_ml(choices.select("delay_sooner == 0"), "noisy_coding").plot()
    assert not get_collections(get_panels(figure)[0], PolyCollection)
    assert "psi" in figure.get_suptitle()
    assert "No band" in figure.get_suptitle()


def test_power_utility_curve(choices):
    fit = fit_ml(choices, utility="power", fixed={"power": 0.5})
    x, y = get_line_data(get_panels(fit.plot())[0], "Indifference")
    assert_allclose(
        y, compute_hyperbolic_ratio(fit.participants()["k"].iloc[0], 0, x) ** 2, atol=1e-6
    )


def test_losses_have_separate_panel():
    def compute_index(trials, gain, loss):
        rate = it.xp.where(trials.sign > 0, gain, loss)
        return trials.sign * (trials.log_ratio - rate * trials.delay_later) / 0.1

    rates = [
        it.Parameter(name, dimension=it.units.RATE, prior=it.models.RATE_PRIOR)
        for name in ("gain", "loss")
    ]
    model = it.Model("signed", rates, index=compute_index)
    gains = it.designs.experiment_one(seed=1).frame.query("delay_sooner == 0")
    losses = gains.assign(amount_sooner=-gains["amount_sooner"], amount_later=-50)
    data = it.simulate(pd.concat([gains, losses]), model, {"gain": 0.02, "loss": 0.005}, "weeks", 1)
    fit = fit_ml(data, model)
    for axes, name in zip(get_panels(fit.plot()), ("gain", "loss"), strict=True):
        assert axes.get_title("left").lower().startswith(name)
        x, y = get_line_data(axes, "Indifference")
        assert_allclose(y, np.exp(-fit.participants()[name].iloc[0] * x), atol=1e-6)


def test_many_distinct_questions_are_binned():
    rng = np.random.default_rng(1)
    start = rng.uniform(1, 50, 6000) * (rng.random(6000) > 0.2)
    design = pd.DataFrame(
        {
            "participant": np.arange(6000) % 100,
            "amount_sooner": np.r_[[-1] * 7, rng.uniform(0, 100, 5993)],
            "delay_sooner": start,
            "amount_later": 100,
            "delay_later": start + 10 ** rng.uniform(0, 3, 6000),
        }
    )
    figure = fit_ml(
        it.simulate(design, "hyperbolic", TRUE_PARAMETERS, "days", 1), pooled=True
    ).plot()
    panels = get_panels(figure)
    assert len(panels) == 6
    assert panels[0].get_title("left").endswith("now")
    assert (panels[-1].get_xlabel(), panels[-1].get_xscale()) == ("Wait (days)", "log")
    assert "7 of 6,000 trials" in figure.get_suptitle()
    (markers,) = get_collections(panels[0], PathCollection)
    wait, ratio = markers.get_offsets().T
    assert len(wait) <= 300
    assert (
        np.mean((markers.get_array() > 0.5) == (ratio < compute_hyperbolic_ratio(0.01, 0, wait)))
        > 0.9
    )


def test_participant_curves_and_median():
    parameters = pd.DataFrame({"k": [0.004, 0.01, 0.015], "noise": 0.05}, ["a", "b", "c"])
    data = it.simulate(it.designs.experiment_one(seed=1), "hyperbolic", parameters, seed=1)
    data = data.select("participant != 'c' or delay_sooner == 0")
    fit = fit_ml(data)
    k = fit.participants()["k"].to_numpy()
    now, later, *_ = get_panels(fit.plot())
    x, y = get_line_data(now, "Median fit")
    assert_allclose(y, compute_hyperbolic_ratio(np.median(k), 0, x))
    curves = np.array(get_collections(now, LineCollection)[0].get_segments())
    assert_allclose(curves[..., 1], compute_hyperbolic_ratio(k[:, None], 0, x))
    assert len(get_collections(later, LineCollection)[0].get_segments()) == 2
    direct = it.measures.direct_discount(data, censored="keep").median().iloc[1:]
    assert_allclose(get_line_data(now, "Median factor"), [direct.index, direct])
    x, y = get_line_data(get_panels(fit.plot("c"))[0], "Indifference")
    assert_allclose(y, compute_hyperbolic_ratio(k[2], 0, x))
    with pytest.raises(it.InputError, match="no participant 'd'"):
        fit.plot("d")


@pytest.mark.parametrize("name", ["$a_$", "<b>x</b>"])
@pytest.mark.parametrize("plot", ["plot", "plot_traces", "plot_corner"])
def test_heading_has_literal_name_and_convergence_failure(choices, emcee_fit, name, plot):
    renamed = it.Choices(choices.frame.assign(participant=name), "weeks")
    failed = replace(
        emcee_fit._estimate,
        design=replace(emcee_fit._estimate.design, choices=renamed),
        diagnostics=emcee_fit.diagnostics.assign(trouble="too short").set_axis([name]),
    )
    figure = getattr(it.Fit(failed, emcee_fit._setup), plot)()
    figure.savefig(BytesIO(), dpi=20)  # Read as a formula, $a_$ would raise here.
    assert figure.get_suptitle().splitlines()[0].endswith(f"participant {name}")
    assert "NOT CONVERGED: too short" in figure.get_suptitle()
    assert "NOT CONVERGED" not in getattr(emcee_fit, plot)().get_suptitle()


def test_traces_match_labelled_unit(emcee_fit):
    rate, noise = emcee_fit.plot_traces(unit="years").axes
    assert rate.get_ylabel() == "log_k\n(ln re 1 per year)"
    assert noise.get_ylabel() == "log_noise\n(unitless)"
    walkers = np.array([x.get_ydata() for x in rate.lines])
    assert walkers.shape == emcee_fit._estimate.draws.shape[:2]
    per_week = emcee_fit.participants()["k"].iloc[0]
    assert np.median(np.exp(walkers)) == pytest.approx(per_week * 365.25 / 7)


def test_corner_plot_marginals_and_pairs():
    a = np.linspace(0, 1, 1000).reshape(4, -1)
    first, pair, second = chains.draw_corner({"a": a, "b": 10 - a}).axes
    assert (pair.get_xlabel(), pair.get_ylabel(), second.get_xlabel()) == ("a", "b", "b")
    assert_allclose([x.get_xdata()[0] for x in first.lines], [0.025, 0.5, 0.975])
    assert_allclose([x.get_xdata()[0] for x in second.lines], [9.025, 9.5, 9.975])
    assert np.fliplr(pair.collections[0].get_array()).trace() > 950


@pytest.mark.parametrize("plot", ["plot_traces", "plot_corner"])
def test_chain_plots_reject_ml_fit(choices, plot):
    with pytest.raises(it.InputError, match="method='emcee'"):
        getattr(fit_ml(choices), plot)()
