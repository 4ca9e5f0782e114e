"""A model that a user declares."""

from dataclasses import replace

import numpy as np
import pytest

import intertemporal as it
from intertemporal.models import PROPORTION, REAL, Derived
from intertemporal.units import RATE, Dimension

K = it.Parameter("k", dimension=RATE, prior=it.Prior(-2, 2))
DESIGN = it.designs.experiment_one(seed=0)


def compute_log_discount(delay, k):
    return -k * delay


def test_parameter_named_power_does_not_select_power_utility():
    model = it.Model(
        "custom",
        [K, it.Parameter("power", prior=it.Prior(0, 1))],
        log_discount=lambda delay, k, power: -((k * delay) ** power),
    )
    actual = it.choice_probability(DESIGN, model, {"k": 0.01, "power": 0.5, "noise": 0.2})
    values = {"kappa": 0.01, "s": 0.5, "noise": 0.2}
    assert actual == pytest.approx(it.choice_probability(DESIGN, "constant_sensitivity", values))


def test_index_model_simulation_fit_and_conversion():
    model = it.Model(
        "trade_off",
        [it.Parameter("gain", prior=it.Prior(1, 2)), replace(K, support=REAL)],
        index=lambda t, gain, k: gain * t.log_ratio - k * (t.delay_later - t.delay_sooner),
    )
    design = it.designs.experiment_one(participants=40, seed=0)
    choices = it.simulate(design, model, {"gain": 8, "k": 0.14}, seed=0)
    fit = it.fit(choices, model, "ml", pooled=True, fixed={"lapse": 0})
    table = fit.intervals("days", mass=0.999).loc["pooled"]
    assert (table["low"] < [8, 0.02]).all()
    assert (table["high"] > [8, 0.02]).all()
    assert list(table["unit"]) == ["unitless", "per day"]
    with pytest.raises(it.InputError, match="defines no discount factor"):
        it.discount_factor(model, {"gain": 8, "k": 0.14}, 1, unit="weeks")


def test_prior_with_unit_initializes_search_in_any_unit():
    prior = it.Prior(np.log(0.02), 0.5, unit="weeks")
    model = it.Model("custom", [replace(K, prior=prior)], log_discount=compute_log_discount)
    choices = it.simulate(DESIGN, model, {"k": 0.02, "noise": 0.1}, seed=0).to_unit("seconds")
    actual, expected = (it.fit(choices, x, "ml").participants() for x in (model, "exponential"))
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ([K], {"log_discount": None}, "either log_discount or index"),
        (["k"], {}, r"as Parameter\(name"),
        ([K, K], {}, "'k' twice"),
        ([K, replace(K, name="j")], {}, "no argument named 'j'"),
        ([K], {"log_discount": lambda delay, k, s: -k * delay**s}, "takes 's'.*Declare it"),
        ([K], {"derived": [Derived("half", function=lambda rate: 1 / rate)]}, "takes 'rate'"),
        ([replace(K, exceeds="j")], {}, "declaration of k: 'j'"),
        ([replace(K, dimension=Dimension(time=-1, power="s"))], {}, "declaration of k: 's'"),
    ],
)
def test_invalid_model_declaration_raises(parameters, options, message):
    with pytest.raises(it.InputError, match=message):
        it.Model("custom", parameters, **{"log_discount": compute_log_discount} | options)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: replace(K, support=PROPORTION), "would hold in one unit only"),
        (lambda: replace(K, support=(1, np.inf)), "must be POSITIVE, REAL or"),
        (lambda: replace(K, prior=(0, 1)), r"Prior\(mean, sd\)"),
        (lambda: it.Prior(0, 0), "use fixed="),
    ],
)
def test_invalid_parameter_declaration_raises(declare, message):
    with pytest.raises(it.InputError, match=message):
        declare()
