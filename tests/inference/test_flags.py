"""Flags and warnings for parameters that the data do not identify."""

from contextlib import nullcontext

import numpy as np
import pytest

import intertemporal as it

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")


def simulate_choices(model, values, delay_pairs=((0, 7), (0, 30), (0, 120))):
    design = it.designs.crossed(
        delay_pairs, range(20, 100, 2), 100, unit="days", repeats=200, seed=0
    )
    return it.simulate(design, model, values, seed=0)


def test_psi_flagged_without_delayed_sooner_option():
    choices = simulate_choices("noisy_coding", {"alpha": 0.01, "nu": 0.4, "sigma": 1, "psi": 5})
    with pytest.warns(it.FitWarning, match="say little about.*psi"):
        flags = it.fit(choices, "noisy_coding", "ml").flags.loc["1"]
    assert "without both immediate and delayed" in flags["psi"]
    assert flags["present_bias"] != ""


@pytest.mark.parametrize(
    ("delay_pairs", "is_identified"),
    [([(0, 7), (0, 120)], True), ([(0, 30)], False), ([(7, 14), (7, 120)], False)],
)
def test_quasi_hyperbolic_beta_requires_immediate_option_and_two_delays(delay_pairs, is_identified):
    choices = simulate_choices(
        "quasi_hyperbolic", {"beta": 0.8, "k": 0.005, "noise": 0.1}, delay_pairs
    )
    with nullcontext() if is_identified else pytest.warns(it.FitWarning, match="little about beta"):
        fit = it.fit(choices, "quasi_hyperbolic", "ml")
    assert (fit.flags.loc["1", "beta"] == "") == is_identified


@pytest.mark.parametrize(("method", "flag"), [("ml", "not identified"), ("emcee", "mostly prior")])
def test_omega_flagged_when_rates_are_equal(method, flag):
    choices = simulate_choices("exponential", {"k": 0.01, "noise": 0.2})
    with (
        pytest.warns(it.FitWarning, match="little about omega") if method == "ml" else nullcontext()
    ):
        fit = it.fit(choices, "double_exponential", method, fixed={"k1": 0.01, "k2": 0.01}, seed=0)
    assert list(fit.flags.loc["1", ["omega", "noise"]]) == [flag, ""]
    assert "The data say little about omega" in str(fit.summary())


def test_muddled_rate_inherits_exponent_flag():
    choices = simulate_choices("rachlin", {"k": 1 / 30, "s": 1, "noise": 0.1}, [(0, 30)])
    with pytest.warns(it.FitWarning, match=r"say little about.*\bs\b"):
        flags = it.fit(choices, "rachlin", "ml").flags.loc["1"]
    assert "" not in (flags["s"], flags["k"])


@pytest.mark.parametrize(("method", "response"), [("ml", 0), ("ml", 1), ("emcee", 1)])
def test_constant_responder_is_flagged(method, response):
    frame = simulate_choices("hyperbolic", {"k": 0.02, "noise": 0.2}).frame.assign(
        chose_later=response
    )
    with pytest.warns(it.FitWarning, match="Participant 1 always chose the same way"):
        fit = it.fit(it.Choices(frame, "days"), "hyperbolic", method, seed=0)
    k = fit.intervals().loc[("1", "k")]
    assert "always chose the same way" in k["flag"]
    if method == "ml":
        assert (k["low"] == 0, k["high"] == np.inf) == (response == 1, response == 0)
