from math import log
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import intertemporal as it

PHI = NormalDist().cdf
OBSERVER_VALUES = {"alpha": 0.4300946406, "nu": 0.6, "sigma": 0.8, "psi": 0.02}
HYPERBOLIC_VALUES = {"k": 2, "noise": 0.3}  # 50 in a quarter of a year is worth 100/3
TRIAL_COUNT = 20_000


def build_offers(trial_count, sign=1):
    offer = {"amount_sooner": 40 * sign, "delay_sooner": 0, "amount_later": 50 * sign}
    return pd.DataFrame({**offer, "delay_later": 0.25}, index=range(trial_count))


def get_responses(choices):
    return choices.frame["chose_later"].to_numpy()


def passes_binomial_test(choices, probability):
    return binomtest(int(get_responses(choices).sum()), len(choices), probability).pvalue > 1e-4


@pytest.mark.parametrize(
    ("model", "parameters", "options", "sign", "probability"),
    [
        ("noisy_coding", OBSERVER_VALUES, {}, 1, 0.3753860258),
        ("noisy_coding", OBSERVER_VALUES, {}, -1, 1 - 0.3753860258),
        ("hyperbolic", HYPERBOLIC_VALUES, {}, 1, PHI(log(5 / 6) / 0.3)),
        ("hyperbolic", HYPERBOLIC_VALUES, {}, -1, PHI(log(6 / 5) / 0.3)),
        ("hyperbolic", HYPERBOLIC_VALUES, {"link": "logit"}, 1, 1 / (1 + 1.2 ** (1 / 0.3))),
        ("hyperbolic", {"k": 2, "acuity": 5}, {}, 1, PHI(-4 / 3)),
        ("hyperbolic", {"k": 2, "noise": 1e-6, "lapse": 0.1}, {}, 1, 0.1),
    ],
)
def test_frequencies_match_reference_probabilities(model, parameters, options, sign, probability):
    choices = it.simulate(
        build_offers(TRIAL_COUNT, sign), model, parameters, "years", seed=1, **options
    )
    assert passes_binomial_test(choices, probability)
    assert not passes_binomial_test(choices, probability + 0.03)


def test_responses_are_independent_across_trials():
    responses = get_responses(
        it.simulate(build_offers(TRIAL_COUNT), "noisy_coding", OBSERVER_VALUES, "years", seed=1)
    )
    assert abs(np.corrcoef(responses[1:], responses[:-1])[0, 1]) < 4 / TRIAL_COUNT**0.5


@pytest.mark.parametrize("seed", [3, np.random.SeedSequence(3)])
def test_seed_is_reproducible(seed):
    first, repeated, other_seed = (
        get_responses(
            it.simulate(build_offers(200), "hyperbolic", HYPERBOLIC_VALUES, "years", seed=s)
        )
        for s in (seed, seed, 4)
    )
    assert (first == repeated).all()
    assert (first != other_seed).any()


def test_generator_advances_between_calls():
    rng = np.random.default_rng(1)
    first, second = (
        get_responses(it.simulate(build_offers(200), "hyperbolic", HYPERBOLIC_VALUES, "years", rng))
        for _ in "12"
    )
    assert (first != second).any()


def test_responses_are_independent_of_parent_stream():
    responses = get_responses(
        it.simulate(build_offers(TRIAL_COUNT), "noisy_coding", OBSERVER_VALUES, "years", seed=1)
    )
    assert (
        abs(np.corrcoef(responses, np.random.default_rng(1).random(TRIAL_COUNT))[0, 1])
        < 4 / TRIAL_COUNT**0.5
    )


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.floats(0.001, 0.1), st.sampled_from(["days", "months", "years"]), st.integers(0, 99))
def test_responses_are_invariant_to_time_units(k, unit, seed):
    design = it.designs.experiment_one(seed=seed)
    weekly, daily = {"k": k, "noise": 0.2}, {"k": k / 7, "noise": 0.2}
    expected = it.simulate(design, "hyperbolic", weekly, seed=seed)
    actual = it.simulate(design.to_unit(unit), "hyperbolic", daily, "days", seed)
    assert (get_responses(actual) == get_responses(expected)).all()
    assert actual.delay_unit == unit


def test_only_responses_change_and_design_is_not_mutated():
    design = it.Choices(
        build_offers(3).assign(chose_later=[0, np.nan, 0], block=list("abc")), "years"
    )
    original = design.frame.copy()
    result = it.simulate(design, "exponential", {"k": 1e-3, "noise": 1e-6}, seed=1)
    assert result.frame.equals(original.assign(chose_later=1.0))
    assert design.frame.equals(original)


PARAMETER_TABLE = pd.DataFrame({"k": [1e3, 1e-6], "noise": 1e-6}, index=[2, 1])


@pytest.mark.parametrize("participants", [1, 2])
def test_parameter_rows_are_matched_by_participant(participants):
    result = it.simulate(
        it.designs.experiment_one(participants, 1), "hyperbolic", PARAMETER_TABLE, seed=1
    )
    immediate_trials = result.select("delay_sooner == 0").frame
    assert immediate_trials.groupby("participant")["chose_later"].mean().to_dict() == {
        "1": 1,
        "2": 0,
    }
    assert result.frame["participant"].value_counts().to_dict() == {"1": 158, "2": 158}


def test_missing_participant_raises():
    with pytest.raises(it.InputError, match="no row for participant '3'"):
        it.simulate(it.designs.experiment_one(3, 1), "hyperbolic", PARAMETER_TABLE)


def test_dataframe_design_requires_unit():
    with pytest.raises(it.InputError, match="no default unit"):
        it.simulate(build_offers(1), "hyperbolic", HYPERBOLIC_VALUES)


@pytest.mark.parametrize("participant_count", [0, 10**6])
def test_trial_count_out_of_range_raises(participant_count):
    table = pd.DataFrame(HYPERBOLIC_VALUES, index=range(participant_count))
    with pytest.raises(it.InputError, match="rows of parameters"):
        it.simulate(build_offers(100_000), "hyperbolic", table, "years")
