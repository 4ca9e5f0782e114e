from math import inf, log, sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.models import CATALOGUE, PROPORTION
from intertemporal.units import MONEY, RATE

LN2 = log(2)
K = it.Parameter("k", dimension=RATE, prior=it.Prior(-2, 2))
FLOOR_MODEL = it.Model(
    "floor",
    [K, it.Parameter("floor", support=PROPORTION, prior=it.Prior(0, 1))],
    log_discount=lambda d, k, floor: it.xp.log(floor + (1 - floor) * it.xp.exp(-k * d)),
)
DESIGN = it.designs.experiment_one(seed=0)


def build_closed_form_cases(k, s):
    beta = s**2 / (s**2 + 0.36)
    return {
        "exponential": ({"k": k}, LN2 / k),
        "hyperbolic": ({"k": k}, 1 / k),
        "modified_rachlin": ({"kappa": k, "s": s}, 1 / k),
        "rachlin": ({"k": k, "s": s}, k ** (-1 / s)),
        "constant_sensitivity": ({"kappa": k, "s": s}, LN2 ** (1 / s) / k),
        "power_exponential": ({"k": k, "s": s}, (LN2 / k) ** (1 / s)),
        "hyperboloid": ({"k": k, "s": s}, (2 ** (1 / s) - 1) / k),
        "quasi_hyperbolic": ({"beta": 0.8, "k": k}, log(1.6) / k),
        # With x = exp(-kD), (x² + x)/2 = 1/2.
        "double_exponential": ({"omega": 0.5, "k1": 2 * k, "k2": k}, -log(sqrt(1.25) - 0.5) / k),
        "noisy_rewards": ({"alpha": k, "s": s, "nu": 0.6, "psi": 0}, LN2 ** (1 / s) / k),
        "noisy_coding": (
            {"alpha": k, "nu": 0.6, "sigma": s, "psi": 0.01 / k},
            (LN2 ** (1 / beta) - 0.01) / k,
        ),
    }


@pytest.mark.parametrize("name", build_closed_form_cases(1, 1))
@settings(max_examples=10)
@given(st.floats(-20, 10), st.floats(0.3, 3))
def test_half_life_matches_closed_form(name, log_k, s):
    values, expected = build_closed_form_cases(np.exp(log_k), s)[name]
    actual = it.half_life(name, values, "weeks", to="days")
    assert actual == pytest.approx(7 * expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("model", [x for x in CATALOGUE.values() if not x.memory], ids=repr)
def test_choice_probability_is_one_half_at_half_life(model):
    values = {p.name: p.constrain(p.prior.mean) for p in model.all_parameters}
    values |= {c.name: c.value for c in model.constants}
    delay = it.half_life(model, values, "weeks", amount=2)
    offer = it.designs.crossed([(0, delay)], [1], 2, unit="weeks")
    assert it.choice_probability(offer, model, values) == pytest.approx(0.5)


def test_jump_gives_zero_and_floor_gives_infinity():
    actual = it.half_life("quasi_hyperbolic", {"beta": [0.4, 0.6, 0.6], "k": [1, 1, 0]}, "days")
    assert actual == pytest.approx([0, log(1.2), inf], abs=0, rel=1e-8)
    assert it.half_life("noisy_coding", {"alpha": 2, "nu": 1, "sigma": 1, "psi": 1}, "days") == 0
    actual = it.half_life(FLOOR_MODEL, {"k": 1, "floor": [0.25, 0.6]}, "days")
    assert actual == pytest.approx([log(3), inf])


def test_amount_is_required_only_if_half_life_depends_on_it():
    relative_model = it.Model(
        "a", [K], index=lambda t, k: t.sign * (t.log_ratio - k * t.delay_later)
    )
    assert it.half_life(relative_model, {"k": 0.1}, "days") == pytest.approx(10 * LN2)
    assert it.half_life(relative_model, {"k": 0.1}, "days", amount=-5) == pytest.approx(10 * LN2)
    absolute_model = it.Model(
        "b",
        [K, it.Parameter("cost", dimension=MONEY, prior=it.Prior(0, 1))],
        index=lambda t, k, cost: (t.amount_later - t.amount_sooner) / cost - k * t.delay_later,
    )
    assert it.half_life(absolute_model, {"k": 0.1, "cost": 5}, "days", amount=80) == pytest.approx(
        80
    )
    with pytest.raises(it.InputError, match="Give amount="):
        it.half_life(absolute_model, {"k": 0.1, "cost": 5}, "days")


def test_posterior_half_life_is_computed_per_draw():
    choices = it.simulate(DESIGN, "rachlin", {"k": 0.05, "s": 0.7, "noise": 0.1}, seed=0)
    fit = it.fit(choices, "rachlin", fixed={"lapse": 0, "noise": 0.1}, seed=0)
    expected = np.quantile(1 / fit.to_arviz("days").posterior["kappa"], [0.5, 0.1, 0.9])
    row = fit.half_life("days", mass=0.8).loc["1"]
    np.testing.assert_allclose(row[["estimate", "low", "high"]].to_numpy(float), expected)
    assert row["unit"] == "days"


def test_interval_and_flag_follow_from_rate():
    parameters = pd.DataFrame({"k": [0.02, 0.03, 50], "noise": 0.1})
    with pytest.warns(it.FitWarning):
        fit = it.fit(it.simulate(DESIGN, "hyperbolic", parameters, seed=0), "hyperbolic", "ml")
    actual, k = fit.half_life(), fit.intervals().xs("k", level="parameter")
    np.testing.assert_allclose(
        actual[["estimate", "low", "high"]], 1 / k[["estimate", "high", "low"]], rtol=1e-4
    )
    assert list(actual["flag"]) == ["", "", "depends on k, which is flagged"]
    np.testing.assert_allclose(it.half_life("hyperbolic", fit.participants()), actual["estimate"])


def test_upper_limit_can_be_infinite():
    choices = it.simulate(DESIGN, FLOOR_MODEL, {"k": 0.03, "floor": 0.5, "noise": 0.1}, seed=0)
    row = (
        it.fit(choices, FLOOR_MODEL, fixed={"lapse": 0, "noise": 0.1}, seed=0).half_life().loc["1"]
    )
    assert 0 < row["low"] < row["high"] == inf


def test_first_crossing_is_found_for_non_monotonic_factor():
    model = it.Model("dip", [K], log_discount=lambda d, k: -2 * k * d * it.xp.exp(1 - k * d))
    k = np.array([1e3, 1.0, 1e-3])
    delay = it.half_life(model, {"k": k}, "days")
    assert (k * delay < 1).all()
    assert 2 * k * delay * np.exp(1 - k * delay) == pytest.approx(LN2)


def test_discontinuous_factor_falls_back_to_bisection():
    model = it.Model("step", [K], log_discount=lambda d, k: it.xp.where(k * d > 1, -5.0, -0.1))
    k = np.array([0.013, 4.0])
    np.testing.assert_allclose(it.half_life(model, {"k": k}, "days"), 1 / k, rtol=1e-11)


def test_crossings_before_those_of_the_subsample_are_found():
    k = np.geomspace(1e-9, 1e9, 50).reshape(5, 10)
    np.testing.assert_allclose(it.half_life("hyperbolic", {"k": k}, "days"), 1 / k, rtol=1e-11)
