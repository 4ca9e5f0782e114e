"""The heuristics and the magnitude effect, against their published forms."""

from math import exp, log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import intertemporal as it
from intertemporal.data.features import AMOUNT_COLUMNS, OFFER_COLUMNS

SHARED_VALUES = {"w_gain": 0.04, "w_relative_gain": 2, "w_wait": -0.06, "bias": -0.5}
VALUES = {
    "itch": SHARED_VALUES | {"w_relative_wait": -0.2},
    "drift": SHARED_VALUES | {"w_interest": 6},
    "tradeoff": {"gamma": 0.1, "k": 0.05, "h": 0.2, "noise": 0.5},
    "magnitude_effect": {"k": 0.05, "m": -0.4, "noise": 0.5, "reference_amount": 20},
}
OFFERS = [(40, 0, 50, 6), (4, 6, 9, 12), (20, 0, 50, 52), (55, 1, 50, 2), (50, 2, 50, 3)]


def build_design(offers):
    return it.Choices(pd.DataFrame(offers, columns=OFFER_COLUMNS), "weeks")


def simulate_choices(name, starts=(0, 4), sizes=(5, 50, 500)):
    rows = [
        (fraction * x, start, x, start + wait)
        for fraction in np.linspace(0.3, 0.98, 9)
        for start in starts
        for x in sizes
        for wait in (2, 8, 26)
    ]
    return it.simulate(build_design(rows), name, VALUES[name], seed=0)


def compute_published_log_odds(name, y, s, x, t):
    """Return the log odds, with the coefficients that `VALUES` implies, for time in weeks."""
    if name == "itch":
        relative_gain, relative_wait = (x - y) / ((x + y) / 2), (t - s) / ((t + s) / 2)
        return -0.5 + 0.04 * (x - y) + 2 * relative_gain - 0.06 * (t - s) - 0.2 * relative_wait
    if name == "drift":
        interest = (x / y) ** (1 / (t - s)) - 1
        return -0.5 + 0.04 * (x - y) + 2 * (x - y) / y + 6 * interest - 0.06 * (t - s)
    if name == "tradeoff":
        amount_term = log(1 + 0.1 * x) / 0.1 - log(1 + 0.1 * y) / 0.1
        return 0.2 * (amount_term - 0.5 * (log(1 + 0.2 * t) / 0.2 - log(1 + 0.2 * s) / 0.2))
    c = log(0.05) + 0.4 * log(20)
    return 2 * log(x / (1 + exp(c - 0.4 * log(x)) * t) / (y / (1 + exp(c - 0.4 * log(y)) * s)))


@pytest.mark.parametrize("name", VALUES)
def test_choice_probability_matches_published_formula(name):
    actual = it.choice_probability(build_design(OFFERS), name, VALUES[name], link="logit")
    assert_allclose(
        actual, [1 / (1 + exp(-compute_published_log_odds(name, *x))) for x in OFFERS], rtol=1e-12
    )


@pytest.mark.parametrize("name", VALUES)
def test_dominant_amount_is_chosen_at_zero_or_mixed_signs(name):
    amounts = [(0, 5), (5, 0), (0, -5), (-5, 0), (-5, 5), (5, -5), (0, 0)]
    offers = build_design([(y, 1, x, 3) for y, x in amounts])
    assert list(it.choice_probability(offers, name, VALUES[name])) == [1, 0, 0, 1, 1, 0, 0.5]


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.filterwarnings("ignore:NOT CONVERGED.*chains are shorter")
def test_posterior_is_invariant_to_units(name):
    choices = simulate_choices(name)
    frame = choices.to_unit("days").frame
    choices_in_cents = it.Choices(
        frame.assign(**{x: 100 * frame[x] for x in AMOUNT_COLUMNS}), "days"
    )
    first, second = (it.fit(x, name, max_steps=200, seed=0) for x in (choices, choices_in_cents))
    actual = it.convert_parameters(name, second.participants("weeks"), money=0.01)
    assert_allclose(actual, first.participants(), rtol=1e-6)


@pytest.mark.parametrize("name", VALUES)
def test_undefined_operations_raise(name):
    fit = it.fit(simulate_choices(name), name, "ml")
    with pytest.raises(it.InputError, match="no subjective value"):
        fit.subjective_values()
    with pytest.raises(it.InputError, match="defines no discount factor"):
        it.discount_factor(name, VALUES[name], 4, unit="weeks")
    with pytest.raises(it.InputError, match="depends on the amount"):
        it.half_life(name, VALUES[name], "weeks")
    with pytest.raises(it.InputError, match="choice rule of its own"):
        it.fit(fit.choices, name, rule="difference")


@pytest.mark.parametrize("name", VALUES)
def test_half_life_at_amount_is_indifference_point(name):
    delay = float(it.half_life(name, VALUES[name], "weeks", amount=80))
    assert compute_published_log_odds(name, 40, 0, 80, delay) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        ("drift", {"period": 4}),
        ("magnitude_effect", {}),
        ("magnitude_effect", {"reference_amount": 7}),
    ],
)
def test_participant_table_includes_constants(name, fixed, tmp_path):
    it.fit(simulate_choices(name), name, "ml", fixed=fixed).save(tmp_path / "fit.nc")
    fit = it.load_fit(tmp_path / "fit.nc")
    table = fit.participants()
    for constant, value in (fixed or {"reference_amount": 50}).items():
        assert table[constant].item() == pytest.approx(value)
    actual = it.choice_probability(fit.choices, name, fit.participants("days").assign(lapse=0.01))
    assert_allclose(actual, fit.choice_probabilities(), rtol=1e-6)


def test_reference_amount_is_required_outside_fit():
    with pytest.raises(it.InputError, match="needs a value for reference_amount"):
        it.choice_probability(
            build_design(OFFERS), "magnitude_effect", {"k": 1, "m": 0, "noise": 1}
        )


def test_drift_requires_shorter_period_for_short_intervals():
    choices = it.Choices(simulate_choices("drift").frame, "seconds")
    with pytest.raises(it.InputError, match="Give a period near"):
        it.fit(choices, "drift", "ml")
    actual = it.fit(choices, "drift", "ml", fixed={"period": 1}).participants()
    assert_allclose(
        actual, it.fit(simulate_choices("drift"), "drift", "ml").participants(), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "restricted_design", "parameters"),
    [
        ("itch", {"starts": [0]}, {"w_relative_wait", "bias"}),
        ("magnitude_effect", {"sizes": [50]}, {"m"}),
    ],
)
def test_unidentified_terms_are_flagged(name, restricted_design, parameters):
    for options, expected in [(restricted_design, parameters), ({}, set())]:
        flags = it.fit(simulate_choices(name, **options), name, "ml").flags.iloc[0]
        assert set(flags.index[flags.str.startswith("not identified without")]) == expected


def test_pooled_itch_matches_logistic_regression_on_ericson_data(load_study):
    """The expected coefficients are those of an ordinary logit on standardised predictors."""
    choices = load_study("ericson2015")
    fit = it.fit(choices, "itch", "ml", pooled=True, link="logit", fixed={"lapse": 0})
    actual = fit.participants().iloc[0]
    y, s, x, t = choices.frame.dropna(subset="chose_later")[list(OFFER_COLUMNS)].to_numpy().T
    predictors = np.array([x - y, 2 * (x - y) / (x + y), t - s, 2 * (t - s) / (t + s)])
    slopes = actual[["w_gain", "w_relative_gain", "w_wait", "w_relative_wait"]].to_numpy()
    intercept = actual["bias"] + slopes @ predictors.mean(axis=1)
    expected = [-0.593, 0.267, 0.735, -0.210, -0.210]
    assert_allclose([intercept, *slopes * predictors.std(axis=1)], expected, atol=1e-3)


@pytest.mark.parametrize("name", VALUES)
def test_parameter_recovery(name):
    true_values = VALUES[name] | {"lapse": 0.01}
    large_design = it.Choices(pd.concat([simulate_choices(name).frame] * 300), "weeks")
    fixed = {k: x for k, x in true_values.items() if k == "reference_amount"}
    fit = it.fit(it.simulate(large_design, name, true_values, seed=0), name, "ml", fixed=fixed)
    table = fit.intervals(mass=0.9999).loc["1"]
    assert fit.converged
    for p in fit.model.parameters:
        assert table["low"][p.name] < true_values[p.name] < table["high"][p.name], p.name
        assert table["estimate"][p.name] == pytest.approx(true_values[p.name], rel=0.5), p.name
