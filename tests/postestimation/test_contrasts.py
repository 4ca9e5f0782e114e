"""Hierarchical fits with conditions and covariates, on simulated responses."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import intertemporal as it

pytestmark = [
    pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning"),
]

PARTICIPANT_COUNT, NOISE = 24, 0.12
GROUP, CUE, SIZE = "log_k:group[T.b]", "log_k:cue[T.on]", "log_k:log(amount_later)"
EFFECTS = {GROUP: 1.0, CUE: -0.6, SIZE: -0.3}
RNG = np.random.default_rng(0)
CUE_EFFECTS = RNG.normal(EFFECTS[CUE], 0.5, PARTICIPANT_COUNT)


def simulate_study():
    index = pd.MultiIndex.from_product(
        [range(PARTICIPANT_COUNT), ["off", "on"], [10, 1000], [4, 12, 36], [0.3, 0.5, 0.7, 0.85]],
        names=["participant", "cue", "amount_later", "delay_later", "amount_ratio"],
    )
    frame = index.to_frame(index=False)
    participant_index = frame["participant"].to_numpy()
    frame["group"] = np.where(participant_index % 2, "b", "a")
    log_k = RNG.normal(-3.2, 0.4, PARTICIPANT_COUNT)[participant_index] + EFFECTS[GROUP] * (
        participant_index % 2
    )
    log_k += CUE_EFFECTS[participant_index] * (frame["cue"] == "on").to_numpy()
    log_k += EFFECTS[SIZE] * np.log(frame["amount_later"].to_numpy() / 100)
    design = frame.assign(
        amount_sooner=frame["amount_ratio"] * frame["amount_later"], delay_sooner=0
    )
    return it.simulate(design, "hyperbolic", {"k": np.exp(log_k), "noise": NOISE}, "weeks", seed=0)


CHOICES = simulate_study()


@pytest.fixture(scope="module")
def fit():
    formulas = {"k": "~ group + cue + log(amount_later)"}
    fixed = {"noise": NOISE, "lapse": 0}
    return it.fit(CHOICES, "hyperbolic", formulas=formulas, fixed=fixed, seed=0)


@pytest.mark.parametrize("term", EFFECTS)
def test_effect_recovery(fit, term):
    row = fit.population(mass=0.99).loc[f"effect {term}"]
    assert fit.converged
    assert row["low"] < EFFECTS[term] < row["high"]
    assert row["low"] * row["high"] > 0


def test_participant_effect_recovery(fit):
    table = fit.intervals().xs(CUE, level="parameter")
    assert ((table["low"] < CUE_EFFECTS) & (table["high"] > CUE_EFFECTS)).sum() >= 20
    assert np.corrcoef(fit.participants()[CUE], CUE_EFFECTS)[0, 1] > 0.6
    assert GROUP not in fit.participants()


def test_contrast_matches_regression_in_requested_unit(fit):
    posterior = fit.to_arviz("days").posterior
    group, cue, size = (posterior["effect"].sel(term=x).to_numpy() for x in EFFECTS)
    # The mean is at group a, no cue and the mean log amount; half of the trials have the cue.
    base = posterior["population_mean"].sel(parameter="log_k").to_numpy() + cue / 2
    first, second = np.exp(base + group + size * np.log(500 / 100)), np.exp(base)
    table = fit.contrast({"group": "b", "amount_later": 500}, {"group": "a"}, "days", mass=0.8)
    for kind, draws in {"difference": first - second, "ratio": first / second}.items():
        expected = np.quantile(draws, [0.5, 0.1, 0.9])
        assert list(table.loc[("k", kind), ["estimate", "low", "high"]]) == pytest.approx(expected)
    assert list(table["unit"]) == ["per day", "unitless"]
    assert list(table["p_greater"]) == [(first > second).mean()] * 2


def test_predictions_use_trial_conditions(fit):
    frame = CHOICES.frame
    posterior = fit.to_arviz().posterior.sel(participant=frame["participant"].to_numpy())
    cue, size = (posterior["participant_effect"].sel(own_term=x).to_numpy() for x in (CUE, SIZE))
    y, x, delay = (frame[c].to_numpy() for c in ("amount_sooner", "amount_later", "delay_later"))
    change = cue * ((frame["cue"] == "on").to_numpy() - 0.5) + size * np.log(x / 100)
    value = x / (1 + posterior["k"].to_numpy() * np.exp(change) * delay)
    expected = ndtr(np.log(value / y) / NOISE).mean(axis=(0, 1))
    np.testing.assert_allclose(fit.choice_probabilities(), expected, atol=0.04)
    low, high = np.quantile(value - y, [0.43, 0.57], axis=(0, 1))
    assert fit.subjective_values()["value_difference"].between(low, high).all()


@pytest.mark.parametrize("function", [it.choice_probability, it.simulate])
def test_table_with_participant_effects_is_rejected_as_parameters(fit, function):
    with pytest.raises(it.InputError, match=r"log_k:cue"):
        function(CHOICES, "hyperbolic", fit.participants().assign(noise=NOISE))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"groups": "b"}, "Unknown column.*Did you mean 'group'"),
        ({"group": "c"}, "Unknown value of group 'c'"),
        ({"group": ["a", "b"]}, "one value"),
        ({"amount_later": "large"}, "as a number"),
        ({"amount_later": -5}, "undefined"),
        ({"group": "a"}, "No parameter differs"),
        ("group", "Give a dict"),
    ],
)
def test_invalid_contrast_raises(fit, setting, message):
    with pytest.raises(it.InputError, match=message):
        fit.contrast(setting, {"group": "a"})


@pytest.fixture(scope="module")
def muddled_fits():
    """Return one fit in weeks and dollars, and one in days and cents."""
    subset = CHOICES.select("participant in ['0', '1', '2', '3', '4', '5'] and amount_later == 10")
    cents = subset.frame.assign(
        amount_sooner=100 * subset.frame["amount_sooner"], amount_later=1000
    )
    options = {"rule": "difference", "formulas": {"k": "~ group"}, "max_steps": 200, "seed": 0}
    studies = subset, it.Choices(cents, "weeks").to_unit("days")
    with pytest.warns(it.FitWarning, match="NOT CONVERGED after 200 steps"):
        return [it.fit(x, "rachlin", ignore_columns="cue", **options) for x in studies]


def test_hierarchical_fit_is_unit_invariant(muddled_fits):
    dollars, cents = (x.participants("years") for x in muddled_fits)
    pd.testing.assert_frame_equal(cents, dollars.assign(acuity=100 * dollars["acuity"]), rtol=1e-6)


def test_muddled_rate_is_reported_only_per_participant(muddled_fits):
    fit = muddled_fits[0]
    assert "k" not in fit.to_arviz().posterior
    posterior = fit.to_arviz("days", include_muddled=True).posterior
    np.testing.assert_allclose(posterior["k"], posterior["kappa"] ** posterior["s"])
    assert list(posterior["parameter"]) == ["log_kappa", "log_s", "log_acuity"]
    assert "k" not in fit.population().index
    contrasted_parameters = fit.contrast({"group": "b"}, {"group": "a"}).index.unique("parameter")
    assert set(contrasted_parameters) == {"kappa", "s", "acuity", "lapse"}
