"""Warnings and errors of `fit` when it merges sessions, conditions, or gains and losses."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import intertemporal as it
from intertemporal.inference.setup import build_setup
from intertemporal.inference.task_merging import check_merged_tasks


def simulate_task(rng, rates, sign=1, **columns):
    participant_index = np.repeat(np.arange(len(rates)), 48)
    delay, sooner = (
        np.resize([7, 30, 90, 365], len(participant_index)),
        rng.integers(5, 100, len(participant_index)),
    )
    index = (np.log(100 / sooner) - np.log1p(np.asarray(rates)[participant_index] * delay)) / 0.2
    is_later = rng.random(len(participant_index)) < ndtr(sign * index)
    offers = {"amount_sooner": sign * sooner, "amount_later": sign * 100, "delay_later": delay}
    return pd.DataFrame(
        {
            "participant": participant_index,
            "delay_sooner": 0,
            **offers,
            "chose_later": is_later * 1,
            **columns,
        }
    )


def simulate_gains_and_losses(participant_count, loss_factor, seed=0):
    rng = np.random.default_rng(seed)
    rates = rng.lognormal(-4, 0.5, participant_count)
    parts = [
        simulate_task(rng, rates, domain="gain"),
        simulate_task(rng, rates * loss_factor, -1, domain="loss"),
    ]
    return it.Choices(pd.concat(parts), "days")


def collect_warnings(choices, formulas=None, model="hyperbolic", ignored=()):
    setup = build_setup(choices, it.models.get_model(model), None, formulas=formulas, seed=0)
    return check_merged_tasks(setup, choices, ignored)


@pytest.mark.parametrize(("participant_count", "loss_factor"), [(1, 0.05), (20, 0.4)])
@pytest.mark.parametrize("method", [None, "ml"])
def test_different_rates_for_gains_and_losses_are_rejected(participant_count, loss_factor, method):
    choices = simulate_gains_and_losses(participant_count, loss_factor)
    with pytest.raises(it.InputError, match=r"gains and losses.*select\('amount_later > 0'\)"):
        it.fit(choices, "hyperbolic", method)


@pytest.mark.parametrize("seed", range(10))
def test_equal_rates_for_gains_and_losses_only_warn(seed):
    messages = collect_warnings(simulate_gains_and_losses(10, 1, seed))
    assert [message[:41] for message in messages] == ["This fit gives gains and losses one rate."]


@pytest.mark.parametrize("formula", ["~ domain", "~ I(amount_later < 0)"])
def test_formula_that_separates_signs_is_accepted(formula):
    assert collect_warnings(simulate_gains_and_losses(5, 0.05), {"k": formula}) == []


def test_model_with_a_rate_for_each_sign_is_accepted():
    def compute_index(trials, gain, loss):
        rate = it.xp.where(trials.sign > 0, gain, loss)
        return trials.sign * (trials.log_ratio - rate * trials.delay_later)

    options = {"dimension": it.units.RATE, "prior": it.models.RATE_PRIOR}
    rates = [it.Parameter(name, **options) for name in ("gain", "loss")]
    model = it.Model("two rates", rates, index=compute_index)
    assert collect_warnings(simulate_gains_and_losses(5, 0.05), model=model) == []


def test_ignore_columns_permits_merging():
    with warnings.catch_warnings(action="error"):
        fit = it.fit(simulate_gains_and_losses(3, 0.3), "hyperbolic", "ml", ignore_columns="sign")
    assert len(fit.participants()) == 3


def test_sessions_warn_unless_modelled_or_ignored():
    rng = np.random.default_rng(0)
    parts = [simulate_task(rng, [k, k], session=n) for n, k in [(1, 0.003), (2, 0.05)]]
    choices = it.Choices(pd.concat(parts), "days")
    with pytest.warns(it.FitWarning, match=r"'session'.*formulas=\{'k': '~ C\(session\)'\}"):
        it.fit(choices, "hyperbolic", "ml")
    assert collect_warnings(choices, {"k": "~ C(session)"}) == []
    assert collect_warnings(choices, ignored=["session"]) == []


def test_probability_column_of_direct_choices_is_rejected():
    frame = simulate_task(np.random.default_rng(0), [0.01], probability=np.resize([1, 0.5], 48))
    with pytest.raises(it.InputError, match="'probability'"):
        it.fit(it.Choices(frame, "days"), "hyperbolic", "ml")


@pytest.mark.parametrize("name", ["castrellon2019", "ericson2015", "veillard2020", "xu2020"])
def test_public_studies_raise_no_warning(load_study, name):
    assert collect_warnings(load_study(name)) == []
