"""`fit`: seeds, units, priors, excluded trials and argument errors."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.models import CATALOGUE, get_model
from intertemporal.units import RATE, SECONDS_PER_UNIT

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")

DESIGN = it.designs.experiment_one(seed=1)
CHOICES = it.simulate(DESIGN, "rachlin", {"k": 0.04, "s": 0.8, "noise": 0.1}, seed=1)
FRAME = CHOICES.frame
FAST_OPTIONS = {"model": "hyperbolic", "fixed": {"lapse": 0.01}}


WEAKLY_IDENTIFIED = {
    "drift",
    "itch",
    "magnitude_effect",
    "tradeoff",
    "double_exponential",
    "noisy_coding",
}


def expect_flag_warning(model):
    """Expect a warning if `model` has a parameter that CHOICES do not identify."""
    if isinstance(model, str) and model in WEAKLY_IDENTIFIED:
        return pytest.warns(it.FitWarning, match="The data say little about")
    return nullcontext()


def replace_columns(**columns):
    return it.Choices(FRAME.assign(**columns), "weeks")


def scale_amounts(money):
    return replace_columns(amount_sooner=FRAME["amount_sooner"] * money, amount_later=50 * money)


@pytest.fixture(scope="module")
def emcee_fit():
    return it.fit(CHOICES, "rachlin", rule="difference", seed=1)


def test_recorded_seed_reproduces_fit():
    first = it.fit(CHOICES, **FAST_OPTIONS)
    repeated = it.fit(CHOICES, **FAST_OPTIONS, seed=np.int64(first.seed))
    other = it.fit(CHOICES, **FAST_OPTIONS, seed=first.seed + 1)
    assert repeated.intervals().equals(first.intervals())
    assert not other.intervals().equals(first.intervals())


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.SeedSequence])
def test_numpy_generator_seed(kind):
    assert len({it.fit(CHOICES, **FAST_OPTIONS, seed=kind(3)).seed for _ in range(2)}) == 1


def test_posterior_is_unit_invariant(emcee_fit):
    other = it.fit(scale_amounts(100).to_unit("days"), "rachlin", rule="difference", seed=1)
    expected = emcee_fit.participants("years").assign(acuity=lambda table: 100 * table["acuity"])
    pd.testing.assert_frame_equal(other.participants("years"), expected, rtol=1e-9)


# The models that learn are slow here, and test_invariance.py makes the same check on them.
@pytest.mark.parametrize("name", [name for name, x in CATALOGUE.items() if not x.memory])
@settings(derandomize=True, deadline=None, max_examples=2)
@given(unit=st.sampled_from(list(SECONDS_PER_UNIT)), money=st.floats(0.01, 1e4))
def test_maximum_is_unit_invariant(name, unit, money):
    with expect_flag_warning(name):
        actual, expected = (
            it.fit(x, name, "ml") for x in (scale_amounts(money).to_unit(unit), CHOICES)
        )
    converted = it.convert_parameters(name, actual.participants("days"), money=1 / money)
    np.testing.assert_allclose(converted, expected.participants("days"), 1e-6)


def test_losses_mirror_gains():
    losses = it.Choices(
        scale_amounts(-1).frame.assign(chose_later=1 - FRAME["chose_later"]), "weeks"
    )
    with expect_flag_warning("noisy_coding"):
        actual, expected = (
            it.fit(x, "noisy_coding", "ml").participants() for x in (losses, CHOICES)
        )
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


@pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
def test_muddled_parameter_is_converted_per_draw(emcee_fit):
    weeks, days = (emcee_fit.to_arviz(unit).posterior for unit in ("weeks", "days"))
    np.testing.assert_allclose(days["k"], weeks["k"] / 7 ** weeks["s"])
    np.testing.assert_allclose(days["kappa"], weeks["kappa"] / 7)
    assert days["k"].attrs["units"] == "(per day)^s"
    row = emcee_fit.intervals("days", mass=0.8).loc[("1", "k"), ["low", "estimate", "high"]]
    assert list(row) == pytest.approx(np.quantile(days["k"], [0.1, 0.5, 0.9]))


def test_summary_names_model_interval_and_units(emcee_fit):
    text = str(emcee_fit.summary("days", mass=0.9))
    for phrase in ("difference rule", "90% equal-tailed", "(per day)^s", "Converged", "Seed: 1"):
        assert phrase in text


def test_participant_name_is_html_escaped():
    page = it.fit(replace_columns(participant="<b>x</b>"), "hyperbolic", "ml")._repr_html_()
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page


def test_estimate_table_reproduces_log_likelihood():
    table = it.fit(CHOICES, "rachlin", "ml", fixed={"lapse": 0}).participants("years")
    assert list(table) == ["k", "s", "noise", "kappa", "log_likelihood"]
    total = it.log_likelihood(CHOICES, "rachlin", table).sum()
    assert total == pytest.approx(table.loc["1", "log_likelihood"])


@pytest.mark.parametrize(
    ("prior", "options", "per_year"),
    [
        (it.Prior(np.log(3), 0.001, unit="years"), {}, 3),
        (it.Prior(np.log(0.1), 0.001), {"time_scale": 2}, 0.1 / 14 * 365.25),
    ],
)
def test_narrow_prior_respects_its_unit(prior, options, per_year):
    fit = it.fit(CHOICES, **FAST_OPTIONS, priors={"k": prior}, seed=0, **options)
    assert fit.participants("years").loc["1", "k"] == pytest.approx(per_year, rel=0.002)


def test_time_scale_is_participant_geometric_mean():
    choices = replace_columns(participant=np.where(FRAME["delay_later"] == 6, "short", "rest"))
    other_intervals = FRAME.query("delay_later != 6").eval("delay_later - delay_sooner")
    expected = {"short": 6, "rest": np.exp(np.log(other_intervals).mean())}
    assert it.fit(choices, "hyperbolic", "ml").time_scale.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "lapse", "excluded_count"),
    [
        ("noisy_coding", 0, 3),
        ("noisy_coding", 0.01, 0),
        ("hyperbolic", 0, 1),
        (get_model("hyperbolic", rule="difference"), 0, 0),
    ],
)
def test_only_missed_and_deterministic_trials_are_excluded(model, lapse, excluded_count):
    frame = FRAME.copy()
    frame.loc[:2, "amount_sooner"] = [0, 50, 60]
    frame.loc[3:4, "chose_later"] = np.nan
    choices = it.Choices(frame, "weeks")
    with expect_flag_warning(model):
        fit = it.fit(choices, model, "ml", fixed={"lapse": lapse})
    assert f"{156 - excluded_count} fitted, 2 missed, {excluded_count} set aside" in str(
        fit.summary()
    )
    table = fit.participants().assign(lapse=lapse)
    total = it.log_likelihood(choices, model, table)[excluded_count:].sum()
    assert table.loc["1", "log_likelihood"] == pytest.approx(total)


def test_participant_without_responses_is_reported():
    missed_mask = np.arange(158) < 5
    choices = replace_columns(
        participant=np.where(missed_mask, "x", "y"),
        chose_later=FRAME["chose_later"].mask(missed_mask),
    )
    fit = it.fit(choices, "hyperbolic", "ml")
    assert list(fit.participants().index) == ["y"]
    assert "no trial to fit: participant x" in str(fit.summary())


def test_pooled_fit_equals_single_participant_fit():
    pooled = it.fit(
        replace_columns(participant=np.arange(158) % 4), **FAST_OPTIONS, pooled=True, seed=0
    )
    assert list(pooled.participants().index) == ["pooled"]
    np.testing.assert_allclose(
        pooled.participants(), it.fit(CHOICES, **FAST_OPTIONS, seed=0).participants()
    )


def test_custom_model_is_sampled_in_worker_processes():
    k = it.Parameter("k", dimension=RATE, prior=it.Prior(-2, 3))
    model = it.Model("mine", [k], log_discount=lambda delay, k: -it.xp.log1p(k * delay))
    parameters = pd.DataFrame({"k": np.geomspace(0.008, 0.04, 6), "noise": 0.08}, list("fedcba"))
    choices = it.simulate(DESIGN, model, parameters, seed=0)
    fit = it.fit(choices, model, "emcee", fixed={"noise": 0.08, "lapse": 0}, seed=0)
    table = fit.intervals(mass=0.999).xs("k", level="parameter")
    assert fit.converged
    assert ((table["low"] < parameters["k"]) & (parameters["k"] < table["high"])).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "noisy coding"}, "Unknown model.*Did you mean 'noisy_coding'"),
        ({"method": "mle"}, "Unknown method.*Did you mean 'ml'"),
        ({"rule": "softmax"}, "Unknown rule.*ratio, difference"),
        ({"fixed": {"kappa": 1}}, "Unknown hyperbolic parameter 'kappa'.*Use one of: k, noise"),
        ({"fixed": ["k"]}, "must be a dict"),
        ({"fixed": {"k": [1, 2]}}, "Give one number"),
        ({"fixed": {"k": 1, "noise": 1, "lapse": 0}}, "nothing to fit"),
        ({"fixed": {"noise": 0}}, "no noise.*leave it free"),
        ({"model": "rachlin", "fixed": {"s": 0}}, "Fix it above 0"),
        ({"priors": {"s": it.Prior(0, 1)}}, "Unknown free parameter in priors= 's'"),
        ({"priors": {"k": (0, 1)}}, r"Prior\(mean, sd\)"),
        ({"priors": {"k": it.Prior(0, 1, unit="eons")}}, "Unknown time unit 'eons'"),
        ({"priors": {"k": it.Prior(0, 1)}, "method": "ml"}, "uses no priors"),
        ({"time_scale": -1}, "time_scale.*above 0; got -1"),
        ({"max_steps": 10}, "200 or more"),
        ({"seed": 1.5}, "must be an integer"),
        ({"choices": FRAME}, "read_choices"),
        ({"choices": DESIGN}, "No trial has an answer"),
        ({"choices": replace_columns(amount_sooner=60), "model": "noisy_coding"}, "not swapped"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(it.InputError, match=message):
        it.fit(**{"choices": CHOICES, "model": "hyperbolic"} | options)


@pytest.mark.parametrize(
    ("table", "unit", "message"),
    [
        (FRAME.assign(delay_sooner=-1), "weeks", "delay_sooner.*negative"),
        (FRAME.assign(delay_sooner=30), "weeks", "before.*swapped"),
        (FRAME, "fortnights", "Unknown time unit.*Use one of"),
        (FRAME.head(0), "weeks", "empty|no trials"),
    ],
)
def test_invalid_table_raises_before_fitting(table, unit, message):
    with pytest.raises(it.InputError, match=message):
        it.fit(it.read_choices(table, delay_unit=unit), "hyperbolic")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.participants("eons"), "Unknown time unit"),
        (lambda fit: fit.summary(mass=95), "such as 0.95"),
        (lambda fit: fit.to_arviz(), "method='emcee'"),
    ],
)
@pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
def test_invalid_result_requests_raise(call, message):
    with pytest.raises(it.InputError, match=message):
        call(it.fit(CHOICES, "hyperbolic", "ml"))
