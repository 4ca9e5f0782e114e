"""Checks that every model of the catalogue inherits."""

from math import exp, log
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.models import CATALOGUE, Trials, get_model

PHI = NormalDist().cdf
FORMULAS = {
    "exponential": ({"k": 0.03}, lambda d: exp(-0.03 * d)),
    "hyperbolic": ({"k": 0.03}, lambda d: 1 / (1 + 0.03 * d)),
    "modified_rachlin": ({"kappa": 0.03, "s": 0.7}, lambda d: 1 / (1 + (0.03 * d) ** 0.7)),
    "rachlin": ({"k": 0.03, "s": 0.7}, lambda d: 1 / (1 + 0.03 * d**0.7)),
    "constant_sensitivity": ({"kappa": 0.03, "s": 0.7}, lambda d: exp(-((0.03 * d) ** 0.7))),
    "power_exponential": ({"k": 0.03, "s": 0.7}, lambda d: exp(-0.03 * d**0.7)),
    "hyperboloid": ({"k": 0.03, "s": 0.7}, lambda d: 1 / (1 + 0.03 * d) ** 0.7),
    "quasi_hyperbolic": ({"beta": 0.8, "k": 0.03}, lambda d: 0.8 * exp(-0.03 * d) if d else 1),
    "double_exponential": (
        {"omega": 0.3, "k1": 0.2, "k2": 0.01},
        lambda d: 0.3 * exp(-0.2 * d) + 0.7 * exp(-0.01 * d),
    ),
}
OFFERS = [(40, 0, 50, 6), (45, 6, 50, 12), (20, 0, 50, 52), (-40, 0, -50, 9), (55, 1, 50, 2)]
DESIGN = it.Choices(pd.DataFrame(OFFERS, columns=OFFER_COLUMNS), "weeks")
MODELS = [*CATALOGUE.values()] + [
    get_model(name, "difference", "logit", "power") for name in FORMULAS
]


def build_values(model, offsets):
    pairs = zip(model.all_parameters, offsets, strict=False)
    values = {p.name: p.constrain(p.prior.mean + x) for p, x in pairs}
    ordered_values = {
        p.name: values[p.name] + values[p.exceeds] for p in model.parameters if p.exceeds
    }
    # A larger amount can lower an option's value if its weight is negative, or if m is 1 or more.
    values |= {k: abs(x) for k, x in values.items() if k.endswith(("_gain", "_interest"))}
    values |= {k: min(x, 0.9) for k, x in values.items() if k == "m"}
    return values | ordered_values | {c.name: c.value for c in model.choice_constants}


def compute_probabilities(model, values, unit="weeks", **factors):
    frame = DESIGN.frame.assign(**{name: DESIGN.frame[name] * x for name, x in factors.items()})
    return it.choice_probability(it.Choices(frame, unit), model, values)


def test_every_discount_function_has_reference_formula():
    assert {name for name, model in CATALOGUE.items() if model.log_discount} == set(FORMULAS)


@pytest.mark.parametrize("name", FORMULAS)
def test_discount_factor(name):
    values, f = FORMULAS[name]
    delays = [0, 0.01, 1, 30, 400]
    actual = it.discount_factor(name, values, delays, unit="weeks")
    assert actual == pytest.approx([f(d) for d in delays], rel=1e-12)
    interval_factor = it.discount_factor(name, values, 30, start=4, unit="weeks")
    assert interval_factor == pytest.approx(f(30) / f(4), rel=1e-12)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize(("link", "cdf"), [("probit", PHI), ("logit", lambda z: 1 / (1 + exp(-z)))])
@pytest.mark.parametrize("utility", [{}, {"power": 0.8}])
def test_choice_rules(name, link, cdf, utility):
    values, f = FORMULAS[name]
    r = utility.get("power", 1)
    ratio, difference = [], []
    for y, t, x, u in OFFERS:
        sign, sooner, later = x / abs(x), abs(y) ** r * f(t), abs(x) ** r * f(u)
        ratio.append(0.02 + 0.96 * cdf(sign * log(later / sooner) / 0.3))
        difference.append(0.02 + 0.96 * cdf(sign * (later - sooner) / 6**r))
    for rule, expected in [({"noise": 0.3}, ratio), ({"acuity": 6}, difference)]:
        actual = it.choice_probability(
            DESIGN, name, values | rule | utility | {"lapse": 0.02}, link=link
        )
        assert actual == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(offsets=st.lists(st.floats(-2, 2), min_size=7, max_size=7))
def test_invariances(model, offsets):
    values = build_values(model, offsets)
    baseline = compute_probabilities(model, values)

    day_and_cent_factors = dict(zip(OFFER_COLUMNS, (100, 7, 100, 7), strict=True))
    converted = model.rescale(values, time=7, money=100)
    assert compute_probabilities(model, converted, "days", **day_and_cent_factors) == pytest.approx(
        baseline, abs=1e-9
    )

    mirrored = compute_probabilities(model, values, amount_sooner=-1, amount_later=-1)
    assert mirrored == pytest.approx(1 - baseline, abs=1e-12)

    improvement_factors = np.where(DESIGN.frame["amount_later"] > 0, 1.2, 1 / 1.2)
    assert (
        compute_probabilities(model, values, amount_later=improvement_factors) >= baseline
    ).all()


@pytest.mark.parametrize("model", [*CATALOGUE.values(), MODELS[-1]], ids=repr)
def test_jax_value_and_gradient_match_numpy(model):
    import jax

    values = {name: np.float64(x) for name, x in build_values(model, [-0.4] * 7).items()}
    trials = Trials.of(*np.transpose(OFFERS[:4]))
    response_sign = np.array([1.0, -1, -1, 1])

    def compute_log_likelihood(values, trials):
        state = model.remember(trials, values) if model.memory else {}
        return model.log_likelihood(trials, response_sign, values | state).sum()

    with jax.enable_x64():
        log_likelihood, gradient = jax.jit(jax.value_and_grad(compute_log_likelihood))(
            values, trials
        )
    assert float(log_likelihood) == pytest.approx(compute_log_likelihood(values, trials), rel=1e-10)
    for name, x in values.items():
        above, below = (
            compute_log_likelihood(values | {name: x * (1 + h)}, trials) for h in (1e-6, -1e-6)
        )
        assert float(gradient[name]) * x == pytest.approx((above - below) / 2e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("muddled_model", "sound_model"),
    [("rachlin", "modified_rachlin"), ("power_exponential", "constant_sensitivity")],
)
def test_muddled_rate_and_root_give_equal_probabilities(muddled_model, sound_model):
    shared_values = {"s": 0.5, "noise": 0.3}
    assert CATALOGUE[muddled_model].derive({"k": 0.2, **shared_values})["kappa"] == pytest.approx(
        0.04
    )
    expected = compute_probabilities(sound_model, {"kappa": 0.04, **shared_values})
    assert compute_probabilities(muddled_model, {"k": 0.2, **shared_values}) == pytest.approx(
        expected
    )
