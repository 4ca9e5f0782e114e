"""Posterior predictive tables, against the binomial distribution and independent simulation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import intertemporal as it


def fit_pooled(choices, model="hyperbolic", **options):
    return it.fit(choices, model, "ml", pooled=True, progress=False, **options)


@pytest.fixture(scope="module")
def choices():
    design = it.designs.experiment_one(30, seed=1)
    frame = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.1}, seed=1).frame
    frame["rt"] = np.random.default_rng(1).lognormal(size=len(frame))
    frame.loc[:9, "chose_later"] = np.nan
    frame.loc[20:24, "rt"] = np.nan
    return it.Choices(frame, "weeks")


@pytest.fixture(scope="module")
def fit(choices):
    return fit_pooled(choices)


def test_replicates_are_binomial(choices, fit):
    by = ["delay_sooner", "delay_later", "amount_sooner"]
    table = fit.predictive_check(by, mass=0.8, seed=1)
    responses = choices.frame.dropna(subset="chose_later").groupby(by)["chose_later"]
    assert_allclose(table[["trials", "later", "observed"]], responses.agg(["size", "sum", "mean"]))
    k, noise = fit.participants().loc["pooled", ["k", "noise"]]
    start, end, amount = (table.index.get_level_values(name) for name in by)
    index = np.log(50 / amount * (1 + k * start) / (1 + k * end)) / noise
    exact = stats.binom(table["trials"], 0.01 + 0.98 * stats.norm.cdf(index))
    for name, level in {"low": 0.1, "predicted": 0.5, "high": 0.9}.items():
        # A quantile of 1,000 replicates can be off by one response.
        assert np.abs(table[name] * table["trials"] - exact.ppf(level)).max() < 1.001


def test_only_misspecified_model_is_outside_interval(choices, fit):
    misspecified_fit = fit_pooled(choices, "exponential")
    assert fit.predictive_check("delay_sooner", 0.99, seed=0)["outside"].sum() == 0
    # A hyperbola is steepest from now, where an exponential must expect too much patience.
    immediate_row = misspecified_fit.predictive_check("delay_sooner", 0.99, seed=0).loc[0]
    assert immediate_row["outside"]
    assert immediate_row["observed"] < immediate_row["low"]


def test_replicates_include_posterior_uncertainty(choices):
    fit = it.fit(choices.participant(2), "hyperbolic", seed=1, progress=False)
    row = fit.predictive_check("participant", seed=1).iloc[0]
    draws = fit.to_arviz().posterior
    k, noise, lapse = (draws[x].to_numpy().reshape(-1, 1) for x in ("k", "noise", "lapse"))
    y, start, x, end = fit.choices.frame.iloc[:, 1:5].to_numpy().T
    index = np.log(x / y * (1 + k * start) / (1 + k * end)) / noise
    p_later = lapse + (1 - 2 * lapse) * stats.norm.cdf(index)
    proportions = (np.random.default_rng(2).random(p_later.shape) < p_later).mean(axis=1)
    expected = np.quantile(proportions, [0.5, 0.025, 0.975])
    assert_allclose(row[["predicted", "low", "high"]].astype(float), expected, atol=2 / 158)


def test_continuous_column_has_equal_bins_and_keeps_all_trials(choices, fit):
    table = fit.predictive_check("rt")
    assert table["trials"].sum() == len(choices) - 10
    assert table["trials"].iloc[-1] == 5
    assert pd.isna(table.index[-1])
    assert len(table) == 11
    assert np.ptp(table["trials"][:-1]) <= 1
    fourth_bin, complete_rows = table.index[3], choices.frame.dropna()
    bin_responses = complete_rows["chose_later"][
        complete_rows["rt"].between(fourth_bin.left, fourth_bin.right)
    ]
    assert abs(bin_responses.sum() - table["later"].iloc[3]) <= 2  # The labels are rounded.


def test_default_grouping_depends_on_size_and_sign(choices, fit):
    assert fit.predictive_check().index.levshape == (3, 17)
    gains = choices.participant(2).frame
    small_table = fit_pooled(it.Choices(gains, "weeks")).predictive_check()
    assert small_table["trials"].median() >= 8
    losses = gains.assign(amount_sooner=-gains["amount_sooner"], amount_later=-50)
    losses["chose_later"] = 1 - gains["chose_later"]
    mixed_table = fit_pooled(
        it.Choices(pd.concat([gains, losses]), "weeks"), ignore_columns="sign"
    ).predictive_check()
    assert_allclose(mixed_table.loc["gains", "observed"], 1 - mixed_table.loc["losses", "observed"])


def test_table_is_reproducible(fit):
    assert fit.predictive_check().equals(fit.predictive_check())
    assert not fit.predictive_check(seed=1).equals(fit.predictive_check(seed=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "intervall"}, "Did you mean"),
        ({"by": []}, "must name a column"),
        ({"mass": 95}, "0.95"),
    ],
)
def test_invalid_arguments_raise(fit, options, message):
    with pytest.raises(it.InputError, match=message):
        fit.predictive_check(**options)


def test_data_column_does_not_shadow_derived_interval(choices):
    fit = fit_pooled(it.Choices(choices.frame.assign(interval="short"), "weeks"))
    assert list(fit.predictive_check().index.levels[0]) == [6, 12, 24]
    with pytest.raises(it.InputError, match="Rename"):
        fit.predictive_check("interval")


def test_figure_matches_table(fit):
    rows = fit.predictive_check().loc[12]
    axes = fit.plot_predictive_check().axes[1]
    assert axes.get_title("left") == "Wait: 12 weeks"
    assert_allclose(np.array(axes.collections[0].get_segments())[..., 1], rows[["low", "high"]])
    median, *observed = (line.get_xydata() for line in axes.lines)
    assert_allclose(median, rows["predicted"].reset_index())
    assert_allclose(sorted(np.concatenate(observed).tolist()), rows["observed"].reset_index())
    with pytest.raises(it.InputError, match="24 panels; got 30"):
        fit.plot_predictive_check(["participant", "ratio"])
