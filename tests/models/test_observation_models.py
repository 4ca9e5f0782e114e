"""Observation models, through the rating that book/manual/new-response.md declares."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import intertemporal as it
from intertemporal.models.observation import BinaryChoice, IndifferencePoints

PAGE = (Path(__file__).parents[2] / "book/manual/new-response.md").read_text("utf-8")


@pytest.fixture(scope="module")
def namespace():
    namespace = {"__name__": "__main__"}
    for block in re.findall(r"```{code-cell} ipython3\n(.*?)```", PAGE, re.DOTALL):
        exec(block, namespace)
    return namespace


def compute_rating_probabilities(choices, k, noise, spacing, lapse):
    """Return P of each rating by (trial, rating), without the library."""
    frame = choices.to_unit("weeks").frame
    sooner, later = (
        (frame[f"amount_{x}"] / (1 + k * frame[f"delay_{x}"])).to_numpy()
        for x in ("sooner", "later")
    )
    thresholds = np.r_[-np.inf, spacing * np.arange(-2, 3), np.inf]
    cdf = stats.norm.cdf(thresholds, np.log(later / sooner)[:, None] / noise)
    return lapse / 3 + (1 - 2 * lapse) * np.diff(cdf)


def compute_log_densities(choices, **parameters):
    probabilities = compute_rating_probabilities(choices, **parameters)
    return np.log(probabilities[np.arange(len(choices)), choices.frame["rating"].astype(int) - 1])


def test_simulated_ratings_follow_formula(namespace):
    study = namespace["study"]
    expected = compute_rating_probabilities(study, **namespace["truth"]).sum(axis=0)
    observed = study.frame["rating"].value_counts().sort_index()
    assert stats.chisquare(observed, expected).pvalue > 0.001
    assert stats.chisquare(observed[::-1], expected).pvalue < 0.001
    assert study.frame["chose_later"].isna().all()


def test_log_likelihood_matches_formula(namespace):
    study, truth = namespace["study"], namespace["truth"]
    actual = it.log_likelihood(study, "hyperbolic", truth, observation_model=namespace["Rating"])
    np.testing.assert_allclose(actual, compute_log_densities(study, **truth), rtol=1e-9)


def test_maximum_and_profile_limit_match_scipy(namespace):
    choices = namespace["study"].participant("1")

    def compute_deviance(log_values, **fixed):
        values = dict(zip(("spacing", "noise", "k"), np.exp(log_values), strict=False))
        return -2 * compute_log_densities(choices, lapse=0.01, **values, **fixed).sum()

    optimum = optimize.minimize(compute_deviance, [0, -2, -4])
    table = namespace["separate"].intervals("weeks").loc["1"]
    np.testing.assert_allclose(
        table["estimate"][["spacing", "noise", "k"]], np.exp(optimum.x), 1e-3
    )
    for limit in table.loc["k", ["low", "high"]]:
        profile = optimize.minimize(lambda x, k=limit: compute_deviance(x, k=k), optimum.x[:2])
        assert 3.84 < profile.fun - optimum.fun < 4.3


@pytest.mark.parametrize("name", ["separate", "one_person", "hierarchical"])
def test_estimator_recovers_parameters(namespace, name):
    assert namespace[name].converged
    table = namespace[name].intervals("weeks", mass=0.999).loc["1"]
    for parameter in ("k", "noise", "spacing"):
        low, high = table.loc[parameter, ["low", "high"]]
        assert low < namespace["truth"][parameter] < high < 10 * low


def test_intervals_have_nominal_coverage(namespace):
    rows = namespace["recovery"].query("level == 'participant'")
    assert len(rows) == 3
    assert (rows["coverage"] > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 200)).all()


@pytest.mark.parametrize("name", ["separate", "one_person", "hierarchical"])
def test_save_load_round_trip(namespace, name, tmp_path):
    fit = namespace[name]
    fit.save(tmp_path / "fit.nc")
    for loaded in (
        it.load_fit(tmp_path / "fit.nc", observation_model=namespace["Rating"]),
        it.load_fit(tmp_path / "fit.nc", fit.model),
        pickle.loads(pickle.dumps(fit)),
    ):
        pd.testing.assert_frame_equal(loaded.participants(), fit.participants())
        pd.testing.assert_series_equal(loaded.choices.frame["rating"], fit.choices.frame["rating"])


def test_load_rejects_missing_or_edited_observation_model(namespace):
    class Edited(namespace["Rating"]):
        def compute_log_density(self, index, responses, values):
            return super().compute_log_density(2 * index, responses, values)

    with pytest.raises(it.InputError, match="observation model 'rating', not 'binary'"):
        it.load_fit(namespace["path"])
    with pytest.raises(it.InputError, match="as it was when it was fitted"):
        it.load_fit(namespace["path"], observation_model=Edited)


def test_comparison_scores_ratings(namespace):
    separate, choices = namespace["separate"], namespace["study"]
    expected = sum(
        compute_log_densities(choices.participant(name), lapse=0.01, **row[:3]).sum()
        for name, row in separate.participants("weeks").iterrows()
    )
    assert namespace["comparison"].loc["hyperbolic", "aic"] == pytest.approx(-2 * expected + 36)
    elpd = it.compare(namespace["hierarchical"])["elpd"].item()
    assert elpd == pytest.approx(compute_log_densities(choices, **namespace["truth"]).sum(), abs=12)


def test_held_out_intervals_and_pooled_fit(namespace):
    pooled = it.fit(namespace["study"], namespace["separate"].model, "ml", pooled=True)
    low, high = pooled.intervals("weeks", 0.999).loc[("pooled", "k"), ["low", "high"]]
    assert low < 0.02 < high < 0.04
    elpd = it.compare(pooled, hold_out="intervals", folds=2)["elpd"].item()
    assert -20 < elpd - pooled.diagnostics["log_likelihood"].item() < 0


def test_missed_ratings_are_counted(namespace, tmp_path):
    frame = namespace["study"].participant("1").frame
    frame.loc[:2, "rating"] = np.nan
    fit = it.fit(it.Choices(frame, "weeks"), namespace["separate"].model, "ml")
    assert f"{len(frame) - 3} fitted, 3 missed" in repr(fit)
    exported = pd.read_csv(fit.export(tmp_path / "trials.csv", "trials"))
    assert exported["rating"].isna().sum() == 3


@pytest.mark.parametrize("value", [7, 2.5, "six"])
def test_invalid_rating_is_located(namespace, value):
    frame = namespace["study"].frame.astype({"rating": object})
    frame.loc[4, "rating"] = value
    with pytest.raises(it.InputError, match=f"Row 4 .*'rating'.*one of 1, 2, .* got {value!r}"):
        it.fit(it.Choices(frame, "weeks"), namespace["separate"].model, "ml")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("separate.plot()", "needs binary choices"),
        ("separate.predictive_check()", "needs binary choices"),
        ("separate.report(path.with_suffix('.html'))", "needs binary choices"),
        ("it.adjusting_amount(separate.model, truth, 'weeks')", "needs binary choices"),
        ("it.prior_predictive(design, separate.model, draws=2).check()", "needs binary choices"),
        ("it.planning.check_design(design, population)", "no analytic information"),
        ("it.fit(study, 'hyperbolic', 'ml')", "pass observation_model="),
        ("it.fit(design, separate.model, 'ml')", "no column 'rating'"),
        ("it.fit(study, 'hyperbolic', observation_model=it.ObservationModel)", "must also define"),
        ("it.fit(study, 'hyperbolic', observation_model='rating')", "must be 'binary' or"),
    ],
)
def test_unsupported_call_is_rejected(namespace, statement, message):
    with pytest.raises(it.InputError, match=message):
        exec(statement, dict(namespace))


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("parameters", it.Parameter("spacing", prior=it.Prior(0, 1)), "must be a list"),
        ("parameters", (), r"sample_responses raised KeyError\('spacing'\)"),
        ("response_columns", ("slider",), r"sample_responses must return .* \['slider'\]"),
        ("sample_responses", lambda self, index, *_: index, "sample_responses must return a dict"),
        ("compute_log_density", lambda self, index, *_: index.sum(), "density must return an"),
        ("compute_log_density", lambda *_: None, "density must return an array"),
        ("compute_log_density", lambda self, index, *_: index or 0, "use xp.where"),
    ],
)
def test_faulty_declaration_is_rejected(namespace, attribute, value, message):
    faulty = type("Faulty", (namespace["Rating"],), {attribute: value})
    with pytest.raises(it.InputError, match=message):
        it.fit(namespace["study"], "hyperbolic", "ml", observation_model=faulty)


def test_instance_is_rejected(namespace):
    with pytest.raises(it.InputError, match="without parentheses"):
        it.fit(namespace["study"], "hyperbolic", observation_model=namespace["Rating"]())


def test_simulation_allows_nan_in_second_response_column():
    class Confidence(BinaryChoice):
        name, response_columns, response_values = "confidence", ("chose_later", "confidence"), ()

        def sample_responses(self, index, values, rng):
            confidence = np.where(index > 0, index, np.nan)
            return {**super().sample_responses(index, values, rng), "confidence": confidence}

    frame = it.simulate(
        it.designs.mcq(), "hyperbolic", {"k": 0.01, "noise": 0.2}, observation_model=Confidence
    ).frame
    prefers_sooner = frame["amount_later"] / (1 + 0.01 * frame["delay_later"]) < frame.amount_sooner
    assert 0 < prefers_sooner.sum() < 27
    assert (frame["confidence"].isna() == prefers_sooner).all()


def test_generic_information_equals_analytic_information():
    class NumericalChoice(BinaryChoice):
        compute_information = it.ObservationModel.compute_information

    design = it.designs.experiment_one(5, seed=1)
    choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.2}, "weeks", seed=1)
    analytic, generic = (
        it.fit(choices, "hyperbolic", "ml", pooled=True, observation_model=x)
        for x in ("binary", NumericalChoice)
    )
    np.testing.assert_allclose(generic._estimate.covariance, analytic._estimate.covariance, 1e-3)


def test_continuous_response_likelihood_agrees_with_least_squares():
    design = it.designs.crossed([(0, x) for x in range(5, 200, 10)], [50], 100, unit="days", seed=1)
    model = it.models.get_model("hyperbolic", observation_model=IndifferencePoints)
    choices = it.simulate(design, model, {"k": 0.02, "error_sd": 0.05}, seed=1)
    delay, points = choices.frame["delay_later"], choices.frame["indifference"]
    (k,), _ = optimize.curve_fit(lambda x, k: 1 / (1 + k * x), delay, points, [0.01])
    rmse = np.sqrt(np.mean((points - 1 / (1 + k * delay)) ** 2))
    estimates = it.fit(choices, model, "ml").participants()
    np.testing.assert_allclose(estimates.loc["1", ["k", "error_sd"]], [k, rmse], rtol=1e-3)


def test_infinite_log_density_at_dominated_trial_is_rejected():
    class Slider(it.ObservationModel):
        name, response_columns = "slider", ("position",)

        def compute_log_density(self, index, responses, values):
            return -((responses["position"] - index) ** 2) / 2

        def sample_responses(self, index, values, rng):
            return {"position": rng.normal(index)}

    frame = it.designs.mcq().frame.assign(position=0.5)
    frame.loc[6, "amount_sooner"] = 0
    with pytest.raises(it.InputError, match=r"Row 6 .* infinite choice index"):
        it.fit(it.Choices(frame, "days"), "hyperbolic", "ml", observation_model=Slider)
