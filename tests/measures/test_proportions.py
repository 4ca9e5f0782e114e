import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.measures import choice_proportions


@pytest.fixture
def choices():
    frame = pd.DataFrame(
        {
            "participant": ["a", "a", "a", "a", "b", "b", "c"],
            "group": ["x", "x", "x", "x", None, None, "x"],
            "amount_sooner": [40, 40, 40, 30, 40, 30, 30],
            "chose_later": [1, 1, 1, 1, 0, 1, np.nan],
        }
    )
    return it.Choices(frame.assign(delay_sooner=0, amount_later=50, delay_later=6), "weeks")


def test_participants_have_equal_weight(choices):
    table = choice_proportions(choices)
    columns = ["amount_sooner", "proportion", "standard_error", "participants"]
    np.testing.assert_allclose(table[columns], [[30, 1, 0, 2], [40, 0.5, 0.5, 2]])


@pytest.mark.parametrize("by", ["group", "participant", ["group", "delay_later"]])
def test_by_includes_missing_level(choices, by):
    assert choice_proportions(choices, by)["proportion"].tolist() == [1, 1, 1, 0]


def test_proportions_converge_to_choice_probabilities():
    parameters = {"k": 0.02, "noise": 0.1}
    design = it.designs.classroom(400, seed=1)
    table = choice_proportions(it.simulate(design, "hyperbolic", parameters, seed=1))
    probability = it.choice_probability(it.Choices(table, "weeks"), "hyperbolic", parameters)
    assert len(table) == 119
    assert np.abs(table["proportion"] - probability).max() < 4 * 0.5 / np.sqrt(400)


def test_invalid_input_raises(choices):
    with pytest.raises(it.InputError, match="Did you mean 'group'"):
        choice_proportions(choices, "groups")
    with pytest.raises(it.InputError, match="No trial has an answer"):
        choice_proportions(it.designs.classroom())
