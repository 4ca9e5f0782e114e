"""No prediction and no fit depends on the unit of time or money.

The hierarchical fit of a muddled model is checked in postestimation/test_contrasts.py.
"""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.models import CATALOGUE, RULES, get_model
from intertemporal.units import SECONDS_PER_UNIT

MODELS = [model for model in CATALOGUE.values() if model.index] + [
    get_model(model, rule, utility=utility)
    for model in CATALOGUE.values()
    if model.log_discount
    for rule in RULES
    for utility in ("linear", "power")
]
DESIGN = it.designs.crossed(
    [(0, 1), (0, 6), (6, 12), (0, 24), (12, 60)], range(15, 50, 4), 50, unit="weeks", seed=0
)
CHOICES = it.simulate(DESIGN, "rachlin", {"k": 0.06, "s": 0.7, "noise": 0.2}, seed=0)
TIME_UNITS = st.sampled_from([x for x in SECONDS_PER_UNIT if x != "weeks"])
MONEY_FACTORS = st.floats(1e-3, 1e5).filter(lambda x: abs(x - 1) > 0.1)


def convert_choices(choices, unit, money):
    frame = choices.to_unit(unit).frame
    amounts = {x: money * frame[x] for x in ("amount_sooner", "amount_later")}
    return it.Choices(frame.assign(**amounts), unit)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@settings(max_examples=4)
@given(unit=TIME_UNITS, money=MONEY_FACTORS, seed=st.integers(0, 999))
def test_predictions_are_invariant_to_units(model, unit, money, seed):
    rng = np.random.default_rng(seed)
    values = {p.name: p.constrain(rng.normal(p.prior.mean, 0.5)) for p in model.all_parameters}
    values |= {p.name: values[p.name] + values[p.exceeds] for p in model.parameters if p.exceeds}
    values |= {c.name: c.value for c in model.constants if c.unit is None}
    expected = it.choice_probability(DESIGN, model, values)
    converted_design = convert_choices(DESIGN, unit, money)
    converted = it.convert_parameters(model, values, "weeks", to=unit, money=money)
    np.testing.assert_allclose(
        it.choice_probability(converted_design, model, converted), expected, atol=1e-9
    )
    assert not np.allclose(it.choice_probability(converted_design, model, values), expected)


@pytest.mark.parametrize("method", ["ml", "emcee"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_fits_are_invariant_to_units(model, method, recwarn):
    """Short chains are enough, because the same seed must give an identical chain."""
    rng = np.random.default_rng(MODELS.index(model))
    unit, money = rng.choice(["seconds", "days", "years"]), rng.choice([0.013, 100, 3e4])
    first, second = (
        it.fit(x, model, method, max_steps=200, seed=0)
        for x in (CHOICES, convert_choices(CHOICES, unit, money))
    )
    # Whether a model warns depends on how well it suits these data, but never on their units.
    messages = [str(x.message) for x in recwarn if x.category is it.FitWarning]
    is_flagged = (first.flags != "").any(axis=None) and method == "ml"
    assert bool(messages) == (is_flagged or not first.converged)
    assert len(set(messages)) <= 1
    assert all(re.match("NOT CONVERGED|The data say little about", x) for x in messages)
    actual = it.convert_parameters(model, second.participants("weeks"), money=1 / money)
    np.testing.assert_allclose(second.choice_probabilities(), first.choice_probabilities(), 1e-6)
    np.testing.assert_allclose(actual, first.participants(), rtol=1e-6)
    assert second.flags.equals(first.flags)
