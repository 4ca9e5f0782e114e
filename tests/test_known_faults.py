"""Regression tests for defects that have been reported in other discounting tools."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import intertemporal as it

TRUE_RATES = pd.Series({"a": 0.005, "b": 0.02, "c": 0.08})
DELAY_PAIRS = [(0, 2), (0, 12), (0, 52), (12, 26)]
DESIGN = it.designs.crossed(DELAY_PAIRS, range(6, 50, 2), 50, unit="weeks", seed=1)
pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")


def fit_with_seed(*args, **options):
    return it.fit(*args, progress=False, **{"seed": 0} | options)


@pytest.fixture(scope="module")
def choices():
    return it.simulate(DESIGN, "hyperbolic", TRUE_RATES.to_frame("k").assign(noise=0.2), seed=1)


@pytest.fixture(scope="module")
def ml_fit(choices):
    with pytest.warns(it.FitWarning, match="The data say little about noise"):
        return fit_with_seed(choices, "hyperbolic", "ml")


@pytest.fixture(scope="module")
def emcee_fit(choices):
    return fit_with_seed(choices.participant("b"), "hyperbolic", seed=1)


def test_present_bias_applies_only_to_delayed_rewards():
    factor = it.discount_factor("quasi_hyperbolic", {"beta": 0.7, "k": 0.01}, [0, 10], unit="weeks")
    assert factor == pytest.approx([1, 0.7 * np.exp(-0.1)])
    design = it.designs.crossed(DELAY_PAIRS, range(6, 50, 2), 50, unit="weeks", repeats=900, seed=1)
    for beta in (0.7, 1.0):
        truth = {"beta": beta, "k": 0.01, "noise": 0.1, "lapse": 0.01}
        fit = fit_with_seed(
            it.simulate(design, "quasi_hyperbolic", truth, seed=1), "quasi_hyperbolic", "ml"
        )
        assert fit.participants()["beta"].item() == pytest.approx(beta, abs=0.06)


def test_reversed_response_coding_raises(choices):
    frame = choices.frame.drop(columns="chose_later")
    flipped = frame.assign(key=1 - choices.frame["chose_later"])
    columns = {"chose_later": "key"}
    with pytest.raises(it.InputError, match="later="):
        it.read_choices(flipped, "weeks", columns)
    with pytest.raises(it.InputError, match="reversed"):
        it.read_choices(flipped, "weeks", columns, later=1)
    parsed = it.read_choices(flipped, "weeks", columns, later=0)
    assert parsed.frame["chose_later"].equals(choices.frame["chose_later"])
    assert "0 = later" in parsed.coding


def test_immediate_choice_column_is_inverted(choices):
    immediate_trials = choices.select("delay_sooner == 0").frame
    names = {"participant": "id", "amount_sooner": "val_imm", "amount_later": "val_del"}
    table = immediate_trials[[*names]].rename(columns=names)
    table = table.assign(
        **{"del": immediate_trials["delay_later"]}, imm_chosen=immediate_trials["chose_later"] == 0
    )
    assert (
        it.read_choices(table, "weeks").frame["chose_later"].equals(immediate_trials["chose_later"])
    )


def test_auc_is_per_participant(ml_fit):
    points = pd.DataFrame({"id": [*"aabb"], "x": [1, 2, 1, 2], "y": [0.8, 0.6, 0.4, 0.2]})
    areas = it.auc(it.read_indifference(points, delay_unit="weeks"))["auc"]
    assert areas.to_dict() == pytest.approx({"a": (0.9 + 0.7) / 2, "b": (0.7 + 0.3) / 2})
    scaled_rate = 52 * ml_fit.participants()["k"]
    assert list(ml_fit.auc()["estimate"]) == pytest.approx(
        list(np.log1p(scaled_rate) / scaled_rate), rel=1e-4
    )
    assert (ml_fit.auc()["estimate"].diff().dropna() < -0.1).all()


@pytest.mark.parametrize("missing_columns", [["amount_later"], ["amount_sooner", "delay_later"]])
def test_missing_columns_are_named(choices, missing_columns):
    with pytest.raises(it.InputError) as error:
        it.read_choices(choices.frame.drop(columns=missing_columns), "weeks")
    first_sentence = str(error.value).split(". ")[0]
    assert [name for name in choices.frame if name in first_sentence] == missing_columns


def test_missing_responses_raise_or_are_reported(choices, ml_fit, emcee_fit):
    for fit, participants in ((ml_fit, [*"abc"]), (emcee_fit, ["b"])):
        assert fit.converged
        assert list(fit.participants().dropna().index) == participants
    for method in ("ml", "emcee", "hierarchical"):
        with pytest.raises(it.InputError, match="No trial has an answer"):
            it.fit(
                it.Choices(choices.frame.assign(chose_later=np.nan), "weeks"), "hyperbolic", method
            )
    frame = choices.frame.assign(chose_later=lambda x: x.chose_later.mask(x.participant == "b"))
    partial_fit = fit_with_seed(it.Choices(frame, "weeks"), "hyperbolic", "ml")
    assert "Left out for having no trial to fit: participant b" in repr(partial_fit)


@pytest.mark.parametrize(("method", "response"), [("ml", 0), ("ml", 1), ("emcee", 0), ("emcee", 1)])
def test_one_sided_participant_is_fitted_and_flagged(method, response):
    one_sided = it.Choices(DESIGN.frame.assign(chose_later=response), "weeks")
    with pytest.warns(it.FitWarning, match="always chose the same way"):
        fit = it.fit(one_sided, "hyperbolic", method, max_steps=300, seed=1, progress=False)
    assert np.isfinite(fit.participants()).all(axis=None)
    assert fit.choice_probabilities().median() == pytest.approx(response, abs=0.05)
    assert "same way" in fit.flags.loc["1", "k"]
    assert it.screen(one_sided).loc["1", "one_sided"]


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_search_bounds_are_scale_invariant(choices, ml_fit, factor):
    frame = choices.frame.copy()
    frame[["delay_sooner", "delay_later"]] *= factor
    with pytest.warns(it.FitWarning, match="The data say little about noise"):
        fit = fit_with_seed(it.Choices(frame, "days"), "hyperbolic", "ml")
    expected = ml_fit.participants()["k"] / factor
    assert list(fit.participants()["k"]) == pytest.approx(list(expected), rel=1e-5, abs=0)
    assert (fit.flags["k"] == "").all()


def test_constant_sensitivity_has_no_nan_and_no_stuck_chain():
    truth = {"kappa": 0.02, "s": 0.5, "noise": 0.15}
    choices = it.simulate(DESIGN, "constant_sensitivity", truth, seed=1)
    fit = fit_with_seed(choices, "constant_sensitivity", seed=1)
    assert fit.converged
    assert fit.diagnostics["stuck_walkers"].item() == 0
    assert np.isfinite(fit._estimate.draws).all()
    intervals = fit.intervals(mass=0.999).loc["1"]
    assert all(intervals.low[name] < value < intervals.high[name] for name, value in truth.items())


def test_constant_sensitivity_gradient_at_zero_delay():
    """(κD)^s has an infinite slope there when s < 1, which stops a Hamiltonian sampler."""
    import jax

    model, trials = it.models.get_model("constant_sensitivity"), it.models.Trials.of(40, 0, 50, 4)

    def compute_probability(kappa):
        return model.probability(trials, {"kappa": kappa, "s": 0.5, "noise": 0.2, "lapse": 0.0})

    z = (np.log(50 / 40) - np.sqrt(0.02 * 4)) / 0.2
    assert jax.jit(jax.grad(compute_probability))(0.02) == pytest.approx(
        -norm.pdf(z) / np.sqrt(0.02) / 0.2, rel=1e-4
    )


# A whole hierarchical fit is slow to compile, so this compiles what it needs: the model's gradient.
NO_COMPILER_SCRIPT = """
import shutil
import jax
import intertemporal as it

assert not any(map(shutil.which, ["cc", "c++", "gcc", "g++", "clang", "cl", "ld", "make"]))
truth = {"k": 0.02, "noise": 0.2, "lapse": 0.01}
choices = it.simulate(it.designs.experiment_one(seed=1), "hyperbolic", truth, seed=1)
model, trials = it.models.get_model("hyperbolic"), it.models.Trials.from_frame(choices.frame)
slope = jax.jit(jax.grad(lambda x: model.probability(trials, x).sum()))(truth)
print(slope["k"] < 0, *(it.fit(choices, model, x, seed=1).converged for x in ("ml", "emcee")))
"""


def test_fit_without_compiler(tmp_path):
    environment = {name: x for name, x in os.environ.items() if name not in ("CC", "CXX")}
    process = subprocess.run(
        [sys.executable, "-c", NO_COMPILER_SCRIPT],
        env=environment | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert process.stdout.split() == ["True"] * 3, process.stderr


def test_leave_one_out_is_pointwise_with_low_pareto_k(emcee_fit):
    table = it.compare(emcee_fit, progress=False)
    assert table.pointwise.shape == (len(DESIGN), 1)
    assert table["high_k"].item() <= 0.05 * len(DESIGN)
    k, noise, lapse = (
        x.reshape(-1, 1) for x in emcee_fit._estimate.compute_values("weeks").values()
    )
    y, start, x, end, response = emcee_fit.choices.frame.iloc[:, 1:6].to_numpy().T
    z = np.log(x * (1 + k * start) / (y * (1 + k * end))) / noise
    likelihood = lapse + (1 - 2 * lapse) * norm.cdf(z * (2 * response - 1))
    unsmoothed = -np.log((1 / likelihood).mean(axis=0))
    assert np.median(np.abs(table.pointwise.iloc[:, 0] - unsmoothed)) < 0.002


def test_custom_prior_overrides_default(choices, emcee_fit):
    narrow_priors = {"k": it.Prior(np.log(0.5), 0.01, unit="weeks")}
    fit = fit_with_seed(
        choices.participant("b"), "hyperbolic", priors=narrow_priors, max_steps=300, seed=1
    )
    assert fit.participants()["k"].item() == pytest.approx(0.5, rel=0.05)
    assert emcee_fit.participants()["k"].item() < 0.05


def test_subjective_values_match_closed_form(choices, ml_fit):
    frame, values = choices.frame, ml_fit.subjective_values()
    parameters = ml_fit.participants().loc[frame["participant"]].set_axis(frame.index)
    sooner, later = (
        frame[f"amount_{x}"] / (1 + parameters["k"] * frame[f"delay_{x}"])
        for x in ("sooner", "later")
    )
    assert values.to_numpy() == pytest.approx(np.transpose([sooner, later, later - sooner]))
    p_later = 0.01 + 0.98 * norm.cdf(np.log(later / sooner) / parameters["noise"])
    assert ml_fit.choice_probabilities().to_numpy() == pytest.approx(p_later)
