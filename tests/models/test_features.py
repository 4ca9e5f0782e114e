"""A model that reads a further column of the data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it


def compute_index(trials, k, h, noise):
    odds = 1 / trials.features["probability"] - 1
    return (trials.log_ratio - it.xp.log1p(k * trials.delay_later) - it.xp.log1p(h * odds)) / noise


MODEL = it.Model(
    "risky",
    [
        it.Parameter("k", dimension=it.units.RATE, prior=it.models.RATE_PRIOR),
        it.Parameter("h", prior=it.Prior(0, 1)),
        it.Parameter("noise", prior=it.Prior(-1.5, 1)),
    ],
    index=compute_index,
    features={"probability": 1},
)
TRUE_VALUES = {"k": 0.02, "h": 0.8, "noise": 0.2, "lapse": 0.01}


@pytest.fixture(scope="module")
def choices():
    """Simulated trials, each of which is repeated at three probabilities."""
    frame = it.designs.crossed(
        [(0, 10), (0, 60)], range(10, 100, 4), 100, unit="days", seed=1
    ).frame
    frame = pd.concat([frame.assign(probability=x) for x in (0.3, 0.6, 1)])
    return it.simulate(it.Choices(frame, "days"), MODEL, TRUE_VALUES, seed=1)


def compute_log_probabilities(frame, k, h, noise):
    value = frame["amount_later"] / (1 + k * frame["delay_later"])
    value /= 1 + h * (1 - frame["probability"]) / frame["probability"]
    probability_later = 0.01 + 0.98 * stats.norm.cdf(np.log(value / frame["amount_sooner"]) / noise)
    return stats.bernoulli.logpmf(frame["chose_later"], probability_later)


def test_trials_that_differ_only_in_a_feature_are_not_merged(choices):
    k, h, noise, maximum = it.fit(choices, MODEL, "ml").participants().loc["1"]
    assert maximum == pytest.approx(compute_log_probabilities(choices.frame, k, h, noise).sum())
    assert h == pytest.approx(TRUE_VALUES["h"], rel=0.3)


def test_leave_one_out_and_surface_use_the_feature(choices):
    expected = compute_log_probabilities(choices.frame, 0.02, 0.8, 0.2)
    grid = TRUE_VALUES | {"k": [0.01, 0.02], "h": [0.8, 1]}
    assert it.likelihood_surface(choices, MODEL, grid).loc[0.8, 0.02] == pytest.approx(
        expected.sum()
    )
    pointwise = it.compare(it.fit(choices, MODEL, fixed={"lapse": 0.01}, seed=1)).pointwise
    assert np.corrcoef(pointwise["risky"], expected)[0, 1] > 0.9


def test_hierarchical_likelihood_uses_the_feature(choices):
    frame = pd.concat([choices.frame.assign(participant=x) for x in "ab"])
    fixed = {"k": 0.02, "noise": 0.2, "lapse": 0.01}
    fit = it.fit(it.Choices(frame, "days"), MODEL, fixed=fixed, seed=1)
    np.testing.assert_allclose(fit.participants()["h"], TRUE_VALUES["h"], rtol=0.3)


def test_saved_fit_keeps_the_feature(choices, tmp_path):
    fit = it.fit(choices, MODEL, "ml")
    fit.save(tmp_path / "fit.nc")
    loaded = it.load_fit(tmp_path / "fit.nc", MODEL)
    pd.testing.assert_series_equal(loaded.choice_probabilities(), fit.choice_probabilities())


def test_curves_use_the_reference_value():
    assert it.half_life(MODEL, TRUE_VALUES, "days") == pytest.approx(1 / TRUE_VALUES["k"])


def test_design_check_uses_the_feature(choices):
    population = it.planning.Population(MODEL, TRUE_VALUES, "days")
    designs = {"risky": choices, "certain": choices.select("probability == 1")}
    table = it.planning.check_design(designs, population).query("parameter == 'log_h'")
    assert table["identified"].tolist() == [True, False]


def test_missing_feature_is_rejected(choices):
    with pytest.raises(it.InputError, match="no column 'probability'"):
        it.fit(it.Choices(choices.frame.drop(columns="probability"), "days"), MODEL, "ml")
    frame = choices.frame.assign(
        probability=choices.frame["probability"].mask(lambda x: x.index == 5)
    )
    with pytest.raises(it.InputError, match=r"Row 5 .* 'probability': expected a finite number"):
        it.fit(it.Choices(frame, "days"), MODEL, "ml")


def test_model_without_the_feature_rejects_the_column(choices):
    with pytest.raises(it.InputError, match="'probability'"):
        it.fit(choices, "hyperbolic", "ml")


def test_undeclared_feature_is_rejected(choices):
    with pytest.raises(it.InputError, match=r"reads trials.features\['probability'\]"):
        it.fit(choices.select("probability == 1"), replace(MODEL, features={}), "ml")


def test_saved_fit_keeps_the_reference_value(choices, tmp_path):
    fit, path = it.fit(choices, MODEL, "ml"), tmp_path / "fit.nc"
    fit.save(path)
    loaded = it.load_fit(path, replace(MODEL, features={"probability": 0.9}))
    assert loaded.model.features == {"probability": 1}
    with pytest.raises(it.InputError, match=r"has the features \['probability'\]"):
        it.load_fit(path, replace(MODEL, features={}))


def test_reader_keeps_an_ignored_feature(choices, tmp_path):
    choices.frame.to_csv(tmp_path / "trials.csv", index=False)
    loaded = it.read_choices(tmp_path / "trials.csv", "days", ignore_columns=["probability"])
    np.testing.assert_allclose(
        it.log_likelihood(loaded, MODEL, TRUE_VALUES),
        compute_log_probabilities(choices.frame, 0.02, 0.8, 0.2),
    )
