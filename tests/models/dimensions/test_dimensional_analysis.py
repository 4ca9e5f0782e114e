from dataclasses import replace

import numpy as np
import pytest

import intertemporal as it
from intertemporal import xp
from intertemporal.models import CATALOGUE, REAL, Constant, Derived, get_model
from intertemporal.units import MONEY, RATE, TIME, UNITLESS, Dimension

K = it.Parameter("k", dimension=RATE, prior=it.Prior(-2, 2))
S = it.Parameter("s", prior=it.Prior(0, 0.5))
MUDDLED = Dimension(time=-1, power="s")
CHOICES = it.simulate(
    it.designs.experiment_one(seed=0), "hyperbolic", {"k": 0.02, "noise": 0.1}, seed=0
)


def build_model(function, *parameters, **options):
    return it.Model("custom", parameters, log_discount=function, **options)


def compute_rachlin(delay, k, s):
    return -xp.log(1 + k * delay**s)


def compute_exponential(delay, k):
    return xp.log(xp.exp(-k * delay))


def compute_magnitude_index(t, k, s):
    return t.log_ratio - k * abs(t.amount_later) ** -s * (t.delay_later - t.delay_sooner)


@pytest.mark.parametrize("name", CATALOGUE)
def test_catalogue_is_consistent_with_two_muddled_models(name):
    options = [{}, {"rule": "difference"}, {"rule": "difference", "utility": "power"}]
    for option in options[: 1 if CATALOGUE[name].index else 3]:
        check = it.check_units(name, **option)
        assert check.consistent
        assert check.muddled == (("k",) if name in ("rachlin", "power_exponential") else ())
        assert bool(check) == check.sound == (not check.muddled)


def test_report_distinguishes_sound_muddled_and_misdeclared():
    assert (
        str(it.check_units(build_model(compute_exponential, K))) == "custom is dimensionally sound."
    )
    assert "correctly declared, but muddled" in str(it.check_units("rachlin"))
    check = it.check_units(build_model(compute_rachlin, K, S))
    assert check.muddled == ("k",)
    assert "dimension=units.Dimension(time=-1, power='s')" in str(check)
    assert "k^(1/s)" in str(check)
    assert it.check_units(build_model(compute_rachlin, replace(K, dimension=MUDDLED), S)).consistent


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (build_model(compute_rachlin, K, S), {"k": MUDDLED}),
        (build_model(compute_exponential, replace(K, dimension=UNITLESS)), {"k": RATE}),
        (
            build_model(compute_exponential, replace(K, dimension=Dimension(time=-1, money=1))),
            {"k": RATE},
        ),
        (build_model(lambda d, k: -d / k, K), {"k": TIME}),
        (build_model(lambda d, k: -k * d**2, K), {"k": Dimension(time=-2)}),
        (
            build_model(lambda d, k, s: -((k * d) ** s), replace(K, dimension=MUDDLED), S),
            {"k": RATE},
        ),
        (
            build_model(lambda d, k, s: -((k * d) ** s), K, replace(S, dimension=TIME)),
            {"s": UNITLESS},
        ),
        (build_model(lambda d, k: -xp.exp(k) * d, replace(K, support=REAL)), {"k": RATE.logged}),
        (
            build_model(lambda d, k, s: -k * (d + s), replace(S, name="k"), S),
            {"k": RATE, "s": TIME},
        ),
        (
            build_model(
                compute_exponential, K, derived=[Derived("wait", function=lambda k: 1 / k)]
            ),
            {"wait": TIME},
        ),
        (
            build_model(
                lambda d, s, c: -s * xp.log1p(d / c),
                S,
                constants=[Constant("c", value=1, unit="days")],
            ),
            {"c": TIME},
        ),
        (
            it.Model("custom", [S], index=lambda t, s: (t.amount_later - t.amount_sooner) / s),
            {"s": MONEY},
        ),
        (it.Model("custom", [K, S], index=compute_magnitude_index), {"k": None}),
    ],
)
def test_actual_dimension_is_inferred(model, expected):
    check = it.check_units(model)
    assert check.misdeclared == expected
    assert not check.hidden
    assert not check.consistent


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (build_model(lambda d, s: -s * xp.log1p(d), S), "time"),
        (build_model(lambda d, k: -k * (d + 1), K), "time"),
        (build_model(lambda d, k: -k * d - 0.1 * (d > 30), K), "time"),
        (it.Model("custom", [S], index=lambda t, s: t.amount_later - s * t.amount_sooner), "money"),
    ],
)
def test_hidden_unit_is_detected(model, kind):
    check = it.check_units(model)
    assert (check.hidden, check.misdeclared) == ((kind,), {})
    assert f"hidden unit of {kind}" in str(check)


def test_mu_is_muddled_without_reference_rate():
    model = get_model("noisy_coding")
    mu = replace(
        model.derived[1], function=lambda alpha, nu, sigma: (sigma / nu) ** 2 * np.log(alpha)
    )
    assert it.check_units(replace(model, derived=[mu], constants=[])).muddled == ("mu",)


@pytest.mark.parametrize(
    "use_model",
    [
        lambda model: it.fit(CHOICES, model, "ml"),
        lambda model: it.fit(CHOICES, model, "emcee"),
        lambda model: it.fit(CHOICES, model, "hierarchical"),
        lambda model: it.convert_parameters(model, {"k": 1, "s": 1}, "days", to="weeks"),
    ],
)
def test_misdeclared_model_raises_with_report(use_model):
    with pytest.raises(it.InputError, match=r"k is declared as units\.RATE.*power='s'"):
        use_model(build_model(compute_rachlin, K, S))
