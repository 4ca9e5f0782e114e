"""Columns that split a participant's trials into tasks, on simulated trials."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.data.task_columns import find_task_columns


def simulate_list(k, seed=0):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product(
        [list("abc"), [7, 30, 180], range(10, 100, 10)],
        names=["participant", "delay_later", "amount_sooner"],
    )
    frame = index.to_frame(index=False).assign(amount_later=100, delay_sooner=0)
    value = 100 / (1 + k * frame.delay_later) + rng.normal(0, 5, len(frame))
    return frame.assign(chose_later=(value > frame.amount_sooner) * 1)


def simulate_staircase(k, seed=0):
    parameters = {"k": [k] * 3, "noise": 0.05}
    return it.adjusting_amount(
        "hyperbolic", parameters, "days", delays=[7, 30, 180], seed=seed
    ).frame


def stack_tasks(simulate, name, labels, rates):
    parts = [simulate(k, n).assign(**{name: labels[n]}) for n, k in enumerate(rates)]
    return it.Choices(pd.concat(parts), "days").frame


@pytest.mark.parametrize("simulate", [simulate_list, simulate_staircase])
@pytest.mark.parametrize(
    ("name", "labels"),
    [("session", [1, 2]), ("xq", ["food", "cash"]), ("Termin", [1, 2]), ("block", [1, 2])],
)
def test_finds_tasks_under_any_header(simulate, name, labels):
    frame = stack_tasks(simulate, name, labels, [0.002, 0.05])
    assert find_task_columns(frame) == [name]
    assert find_task_columns(frame, by=name) == []
    assert find_task_columns(frame, ignore_columns=[name]) == []


@pytest.mark.parametrize("simulate", [simulate_list, simulate_staircase])
def test_trial_detail_columns_are_not_tasks(simulate):
    frame = stack_tasks(simulate, "run", [1, 2], [0.01, 0.01])
    rng = np.random.default_rng(1)
    frame = frame.assign(
        trial=frame.groupby(["participant", "run"]).cumcount(),
        n=frame.groupby(["participant", "run", "delay_later"]).cumcount(),
        seconds=rng.random(len(frame)),
        layout=rng.choice(["left", "right"], len(frame)),
        x=rng.integers(2, size=len(frame)),
        condition=frame.delay_later.map({7: "week", 30: "month", 180: "semester"}),
        picked=frame.chose_later.map({0: "blue", 1: "green"}),
        session=frame.delay_later,
        cue_duration=rng.choice([1, 2], len(frame)),
        post_trial_gap=rng.choice([500, 1000], len(frame)),
        launched=frame.run.map({1: "10:02", 2: "10:14"}),
    )
    assert find_task_columns(frame) == []


def interleave_conditions(rates, seed):
    parts = [
        simulate_list(k, seed + index).assign(trial_type=label)
        for index, (label, k) in enumerate(zip(["A1", "B1"], rates, strict=True))
    ]
    parts[1]["amount_sooner"] += 1
    return it.Choices(pd.concat(parts).sample(frac=1, random_state=seed), "days").frame


def test_finds_interleaved_conditions_with_different_offers():
    assert find_task_columns(interleave_conditions([0.003, 0.1], 0)) == ["trial_type"]


def test_interleaved_labels_without_an_effect_are_not_tasks():
    frames = (interleave_conditions([0.02, 0.02], 2 * seed) for seed in range(30))
    assert not any(map(find_task_columns, frames))


def test_stake_column_is_not_a_task():
    frame = interleave_conditions([0.003, 0.1], 0)
    frame["stake"] = np.where(frame.pop("trial_type") == "A1", 10, 1)
    frame[["amount_sooner", "amount_later"]] *= frame[["stake"]].to_numpy()
    assert find_task_columns(frame) == []
