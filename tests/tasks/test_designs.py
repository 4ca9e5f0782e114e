from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it

OFFER_COLUMNS = ["amount_sooner", "delay_sooner", "amount_later", "delay_later"]


def list_questions(design, participant="1"):
    return list(
        design.participant(participant).frame[OFFER_COLUMNS].itertuples(index=False, name=None)
    )


def build_small_design(**options):
    return it.designs.crossed([(0, 1), (2, 5)], [7, 8], 9, unit="days", **options)


EXPECTED_QUESTIONS = {(7, 0, 9, 1), (8, 0, 9, 1), (7, 2, 9, 5), (8, 2, 9, 5)}


def test_crossed_has_each_question_once_without_responses():
    design = build_small_design(seed=1)
    assert Counter(list_questions(design)) == Counter(EXPECTED_QUESTIONS)
    assert design.delay_unit == "days"
    assert design.n_missed == 4


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(st.integers(1, 4), st.integers(0, 9), st.integers(0, 2**32))
def test_crossed_questions_and_repeats_per_participant(participants, repeats, seed):
    design = build_small_design(participants=participants, repeats=repeats, seed=seed)
    assert design.participants == ["1", "2", "3", "4"][:participants]
    for participant in design.participants:
        assert len(list_questions(design, participant)) == 4 + repeats
        assert set(list_questions(design, participant)) == EXPECTED_QUESTIONS


def test_crossed_accepts_iterators():
    design = it.designs.crossed(iter([(0, 1), (2, 5)]), iter([7, 8]), 9, unit="days", seed=1)
    assert set(list_questions(design)) == EXPECTED_QUESTIONS


def test_experiment_one_questions_match_paper():
    design = it.designs.experiment_one(seed=1)
    week = dict(zip("ABCDE", [0, 6, 12, 18, 24], strict=True))
    waits = ["AB", "BC", "CD", "DE", "AC", "CE", "AE"]
    assert set(list_questions(design)) == {
        (y, week[a], 50, week[b]) for a, b in waits for y in range(33, 49 + 1)
    }
    assert (len(design), design.delay_unit) == (158, "weeks")


def test_experiment_one_seeding_and_participant_order():
    design = it.designs.experiment_one(2, seed=1)
    assert design.frame.equals(it.designs.experiment_one(2, seed=1).frame)
    assert not design.frame.equals(it.designs.experiment_one(2, seed=2).frame)
    assert list_questions(design, "1")[:20] != list_questions(design, "2")[:20]
    assert Counter(list_questions(design, "1")) != Counter(list_questions(design, "2"))


def test_repeats_are_interleaved():
    assert len(set(list_questions(it.designs.experiment_one(seed=1))[:119])) < 119


@pytest.mark.parametrize(
    "options",
    [
        {"participants": 0},
        {"participants": -1},
        {"participants": 2.5},
        {"participants": 10**9},
        {"repeats": -1},
        {"repeats": 0.5},
    ],
)
def test_invalid_counts_raise(options):
    with pytest.raises(it.InputError, match=r"no design|must be an integer"):
        build_small_design(**options)


@pytest.mark.parametrize(
    ("intervals", "unit", "message"),
    [
        ([], "days", "no design"),
        ([(5, 2)], "days", "before the sooner"),
        ([(-1, 2)], "days", "negative"),
        ([(0, 2)], "moons", "Unknown time unit"),
        ([6, 12], "days", "pair"),
        ([(0, 6, 12)], "days", "pair"),
    ],
)
def test_invalid_delays_raise(intervals, unit, message):
    with pytest.raises(it.InputError, match=message):
        it.designs.crossed(intervals, [7], 9, unit=unit)


def test_classroom_equals_experiment_one():
    assert it.designs.classroom(3, seed=1).frame.equals(it.designs.experiment_one(3, seed=1).frame)


def test_experiment_one_conditions_are_between_subjects():
    frame = it.designs.experiment_one(451, seed=1, conditions=True).frame
    assert frame.drop(columns="condition").equals(it.designs.experiment_one(451, seed=1).frame)
    sizes = frame.groupby("condition")["participant"].nunique()
    assert sizes.to_dict() == {"textual": 151, "visual": 150, "outcome": 150}
    with pytest.raises(it.InputError, match="True for all three"):
        it.designs.experiment_one(3, conditions="visual")


@pytest.mark.parametrize(
    ("participant", "condition", "waits"),
    [
        ("1", "short", [(0, 6), (0, 8), (6, 12), (6, 18)]),
        ("12", "long", [(0, 84), (0, 92), (6, 84), (12, 82)]),
    ],
)
def test_experiment_two_phases(participant, condition, waits):
    def build_expected_questions(waits):
        return {(y, a, 50, b) for a, b in waits for y in range(25, 49 + 1)}

    design = it.designs.experiment_two(12, seed=1)
    frame, trials = design.participant(participant).frame, list_questions(design, participant)
    assert design.participants == [str(number) for number in range(1, 13)]
    assert set(frame["condition"]) == {condition}
    assert list(frame["phase"]) == ["adaptation"] * 100 + ["test"] * 120
    assert set(trials[:100]) == build_expected_questions(waits)
    assert set(trials[100:]) == build_expected_questions([(0, 12), (0, 24), (24, 48), (0, 48)])
    assert len(set(trials[100:200])) < 100  # the repeats are interleaved


def test_experiment_two_seeding_and_participant_order():
    design = it.designs.experiment_two(3, seed=1)
    assert design.frame.equals(it.designs.experiment_two(3, seed=1).frame)
    assert list_questions(design, "1")[:100] != list_questions(design, "3")[:100]
    assert list_questions(design, "1")[100:] != list_questions(design, "2")[100:]
    assert len(it.designs.experiment_two(1, seed=1)) == 220


def test_experiment_two_log_interval_sd_matches_across_conditions():
    def compute_log_interval_sd(frame):
        log_intervals = np.log(frame.eval("delay_later - delay_sooner"))
        return log_intervals.groupby(frame["condition"]).std(ddof=0).to_dict()

    frame = it.designs.experiment_two(400, seed=1).frame
    distinct_trial_sd = compute_log_interval_sd(frame.drop_duplicates())
    assert distinct_trial_sd == pytest.approx({"short": 0.697, "long": 0.701}, abs=0.0005)
    # With the repeats, a test delay comes 30 times on average and an adaptation delay 25 times.
    for condition, waits in {"short": [6, 8, 6, 12], "long": [84, 92, 78, 70]}.items():
        expected = np.log(waits * 25 + [12, 24, 24, 48] * 30).std()
        assert compute_log_interval_sd(frame)[condition] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("participants", [0, -2, 2.5, "4", 100_000])
def test_experiment_two_invalid_participant_count_raises(participants):
    with pytest.raises(it.InputError, match=r"no design|must be an integer"):
        it.designs.experiment_two(participants)
