import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import intertemporal as it

PAPER_VALUES = {"kappa": 0.02, "s": 0.7, "acuity": 4, "lapse": 0.01}


def simulate_task(parameters=PAPER_VALUES, unit="days", **arguments):
    return it.adjusting_amount("modified_rachlin", parameters, unit, **arguments)


def test_default_design_matches_appendix_b():
    frame = simulate_task(seed=0).frame
    assert list(frame["delay_later"]) == list(np.repeat([1, 2, 7, 14, 30, 90, 365, 1825], 8))
    assert list(frame["step"]) == list(range(1, 9)) * 8
    assert (frame["amount_later"] == 100).all()
    assert (frame["delay_sooner"] == 0).all()


@pytest.mark.parametrize(("sign", "responses"), [(1, [1, 0, 1, 1, 0]), (-1, [0, 1, 0, 0, 1])])
def test_offers_match_reference_path(sign, responses):
    # 100 in 30 days is worth 100 / 1.42 = 70.4 now.
    noiseless_values = {"k": 0.014, "acuity": 1e-6}
    frame = it.adjusting_amount(
        "hyperbolic", noiseless_values, "days", delays=[30], steps=5, amount_later=sign * 100
    ).frame
    assert list(sign * frame["amount_sooner"]) == [50, 75, 62.5, 68.75, 71.875]
    assert list(frame["chose_later"]) == responses


@settings(max_examples=15)
@given(st.lists(st.floats(1e-4, 1), min_size=1, max_size=4), st.sampled_from([100, -100, 0.3]))
def test_offers_converge_to_indifference_points(rates, amount):
    noiseless_values = {"k": rates, "noise": 1e-9}
    frame = it.adjusting_amount(
        "hyperbolic", noiseless_values, "days", amount_later=amount, steps=12
    ).frame
    last_step = frame[frame["step"] == 12]
    expected = 1 / (1 + np.repeat(rates, 8) * last_step["delay_later"])
    assert np.abs(last_step["amount_sooner"] / amount - expected).max() <= 2**-12 + 1e-8


def test_responses_are_independent_draws_from_equation_b4():
    frame = simulate_task(participants=2000, seed=1).frame
    value = 100 / (1 + (0.02 * frame["delay_later"]) ** 0.7)
    probability = 0.01 + 0.98 * norm.cdf((value - frame["amount_sooner"]) / 4)
    residuals = (frame["chose_later"] - probability).to_numpy().reshape(-1, 8)
    variance = (probability * (1 - probability)).reshape(-1, 8)
    assert np.all(np.abs(residuals.sum(axis=0)) < 4 * np.sqrt(variance.sum(axis=0)))
    assert abs(np.corrcoef(residuals[:, 6], residuals[:, 7])[0, 1]) < 4 / np.sqrt(len(residuals))


def test_task_is_invariant_to_time_unit():
    days, weeks = (
        simulate_task(seed=2),
        simulate_task(PAPER_VALUES | {"kappa": 0.14}, "weeks", seed=2),
    )
    pd.testing.assert_frame_equal(weeks.to_unit("days").frame, days.frame)


def test_seed_is_reproducible_and_generator_advances():
    sequence, rng = np.random.SeedSequence(3), np.random.default_rng(3)
    assert simulate_task(seed=sequence).frame.equals(simulate_task(seed=sequence).frame)
    assert not simulate_task(seed=rng).frame.equals(simulate_task(seed=rng).frame)


def test_parameter_table_keeps_participant_ids_and_unit():
    table = pd.DataFrame({"alpha": [1e-6, 1e6], "nu": 0.1, "sigma": 1, "psi": 0.02}, ["b", "a"])
    table.attrs["time_unit"] = "years"
    choices = it.adjusting_amount("noisy_coding", table, seed=4)
    assert choices.delay_unit == "years"
    proportion_later = choices.frame.groupby("participant", sort=False)["chose_later"].mean()
    assert list(proportion_later.items()) == [("b", 1), ("a", 0)]


def test_derived_quantities_in_dict_are_ignored():
    values = {"k": 0.2, "s": 0.5, "noise": 0.3}
    expected = it.adjusting_amount("rachlin", values, "days", seed=1)
    actual = it.adjusting_amount("rachlin", values | {"kappa": 0.04}, "days", seed=1)
    pd.testing.assert_frame_equal(actual.frame, expected.frame)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"unit": None}, "no default unit"),
        ({"delays": []}, "above 0"),
        ({"delays": [0, 7]}, "above 0"),
        ({"delays": ["soon"]}, "above 0"),
        ({"amount_later": 0}, "for losses"),
        ({"steps": 2.5}, "`steps` must be an integer from 1 to 50"),
        ({"participants": 0}, "`participants` must be an integer of 1 or more"),
        ({"participants": 10**9}, "between 1 and"),
        ({"participants": 3, "parameters": PAPER_VALUES | {"s": [1, 2]}}, "2 and 3 participants"),
        ({"parameters": [0.02, 0.7]}, "dict"),
        ({"parameters": {"kappa": 0.02, "acuity": 4}}, "needs a value for s"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(it.InputError, match=message):
        simulate_task(**arguments)
