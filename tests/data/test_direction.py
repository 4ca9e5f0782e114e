"""The detection of a reversed response coding, in public studies and simulated participants."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.data import datasets, mcq, read_choices
from intertemporal.errors import InputError


def invert_responses(frame):
    return frame.assign(chose_later=1 - frame.chose_later)


def assert_only_inverted_coding_raises(frame):
    assert len(read_choices(frame, "days")) == len(frame)
    with pytest.raises(InputError, match=r"probably reversed.*check_coding=False"):
        read_choices(invert_responses(frame), "days")


def simulate_mcq(rates, sign=1):
    """Return the MCQ-27 responses of noiseless hyperbolic discounters with these `rates`."""
    frame = pd.concat([mcq.items().assign(participant=n, k=k) for n, k in enumerate(rates)])
    frame[["amount_sooner", "amount_later"]] *= sign
    value = frame.amount_later / (1 + frame.k * frame.delay_later)
    return frame.assign(chose_later=(value > frame.amount_sooner) * 1)


@pytest.mark.parametrize("name", datasets.names())
def test_reversal_detected_in_public_studies(load_study, name):
    assert_only_inverted_coding_raises(load_study(name).frame.iloc[:, :6])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rates", [[0.01], [0.001, 0.05, 0.02, 9, 9, 9]])
def test_reversal_detected_for_each_sign(rates, sign):
    assert_only_inverted_coding_raises(simulate_mcq(rates, sign))


def test_reversal_detected_with_mixed_signs():
    assert_only_inverted_coding_raises(
        pd.concat([simulate_mcq([0.05]), simulate_mcq([0.0005], -1)])
    )


@pytest.mark.parametrize("amount", [100, -100])
def test_reversal_detected_in_staircases(amount):
    parameters = {"k": [0.0001, 0.01, 0.3], "noise": 0.2}
    choices = it.adjusting_amount("hyperbolic", parameters, "days", amount_later=amount, seed=0)
    assert_only_inverted_coding_raises(choices.frame)


def test_insufficient_evidence_passes():
    reversed_trials = invert_responses(simulate_mcq([0.01]))
    one_sided = simulate_mcq([0, 0, 9, 9]).assign(participant=lambda x: x.participant + 1)
    for frame in (reversed_trials.iloc[:5], one_sided, pd.concat([reversed_trials, one_sided])):
        assert len(read_choices(frame, "days")) == len(frame)


def test_reversed_minority_passes():
    frame = simulate_mcq([0.01] * 5)
    frame["chose_later"] = np.where(frame.participant < 2, 1 - frame.chose_later, frame.chose_later)
    assert len(read_choices(frame, "days").participants) == 5


def test_check_coding_false_disables_check():
    frame = simulate_mcq([0.01])
    with pytest.raises(InputError, match="0 = later, 1 = sooner"):
        read_choices(frame, "days", later=0)
    result = read_choices(frame, "days", later=0, check_coding=False).frame
    assert result.chose_later.tolist() == invert_responses(frame).chose_later.tolist()
