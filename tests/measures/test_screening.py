"""Screening, on responses that are constructed to fail one check at a time."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it

CRITERIA = ["nonsystematic_rise", "nonsystematic_flat"]


def build_choices(rows, **extra_columns):
    """Build one participant's choices from (sooner amount, later amount, later delay, response)."""
    names = ["amount_sooner", "amount_later", "delay_later", "chose_later"]
    return it.Choices(
        pd.DataFrame(rows, columns=names).assign(delay_sooner=0, **extra_columns), "days"
    )


def build_points(values, delays=(1, 7, 30, 365)):
    return pd.DataFrame({"participant": "a", "delay": delays, "indifference": values})


def simulate_staircase(k, **options):
    return it.adjusting_amount("hyperbolic", {"k": k, "noise": 1e-6}, "days", seed=1, **options)


@pytest.mark.parametrize(
    ("sooner", "later", "dominated"),
    [
        *[(50, 40, 1), (50, 50, 1), (50, 0, 1), (0, 50, 0)],
        *[(-50, -40, 0), (-50, -50, 0), (-50, 0, 0), (0, -50, 1)],
        *[(10, -50, 1), (-10, 50, 0)],
        *[(40, 50, None), (-40, -50, None), (0, 0, None)],
    ],
)
def test_dominated_response_for_gains_and_losses(sooner, later, dominated):
    for response in (0, 1):
        row = it.screen(build_choices([(sooner, later, 7, response)])).iloc[0]
        assert row["catch_trials"] == (dominated is not None)
        assert row["dominated"] == (response == dominated)
        assert ("dominated" in row["flags"]) == (response == dominated)


def test_missed_count_and_threshold():
    choices = build_choices([(40 + i, 60, 7, np.nan if i < 2 else i % 2) for i in range(10)])
    assert it.screen(choices)["flags"].item() == "missed 2 of 10 trials"
    lenient = it.screen(choices, missed=0.2)
    assert (lenient["flags"].item(), lenient["missed"].item()) == ("", 2)
    assert lenient.attrs["thresholds"]["missed"] == 0.2
    assert "more than 20% of trials missed" in lenient.attrs["rules"]


def test_one_sided_ignores_catch_trials():
    row = it.screen(build_choices([(40, 50, 7, 1), (45, 50, 7, 1), (50, 40, 7, 0)])).iloc[0]
    assert (row["share_later"], row["flags"]) == (1, "one-sided answers")


@pytest.mark.parametrize("loss_response", [0, 1])
def test_constant_response_and_constant_patience_are_one_sided(loss_response):
    rows = [
        (40, 50, 7, 1),
        (45, 50, 9, 1),
        (-40, -50, 7, loss_response),
        (-45, -50, 9, loss_response),
    ]
    assert it.screen(build_choices(rows))["one_sided"].item()
    assert not it.screen(build_choices([*rows, (30, 50, 8, 0)]))["one_sided"].item()


@settings(max_examples=20)
@given(st.lists(st.lists(st.integers(0, 1), min_size=2, max_size=5), min_size=1, max_size=6))
def test_consistency_equals_pairwise_agreement(questions):
    rows = [(40, 50, i + 1, x) for i, responses in enumerate(questions) for x in responses]
    expected = np.mean([np.mean([a == b for a, b in combinations(x, 2)]) for x in questions])
    row = it.screen(build_choices(rows)).iloc[0]
    assert (row["repeats"], row["consistency"]) == (len(questions), pytest.approx(expected))
    assert ("inconsistent" in row["flags"]) == (len(questions) >= 5 and expected < 0.5999)


def test_repeats_are_counted_within_condition():
    choices = build_choices([(40, 50, 7, 1), (40, 50, 7, 0)], condition=["a", "b"])
    assert it.screen(choices)["consistency"].item() == 0
    assert it.screen(choices, by="condition")["repeats"].item() == 0


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.9, 0.7, 0.4, 0.1], [False, False]),
        ([0.9, 0.6, 0.8, 0.8], [False, False]),  # a rise of exactly 0.2, a decline of exactly 0.1
        ([0.9, 0.5, 0.71, 0.1], [True, False]),
        ([0.9, 0.9, 0.85, 0.81], [False, True]),
        ([0.2, np.nan, 0.5, 0.5], [True, True]),
    ],
)
def test_johnson_bickel_criteria(values, expected):
    assert it.screen(build_points(values).iloc[::-1]).iloc[0][CRITERIA].tolist() == expected


def test_inapplicable_checks_are_missing():
    mcq = it.simulate(it.designs.mcq(), "hyperbolic", {"k": 0.01, "noise": 0.1}, seed=1)
    row = it.screen(mcq).iloc[0]
    assert row[[*CRITERIA, "consistency", "decline"]].isna().all()
    assert row["flags"] == ""
    assert it.screen(build_points([0.5], [7]))[CRITERIA].isna().all(axis=None)
    short_span_row = it.screen(simulate_staircase(0.001, delays=[7, 14, 30])).iloc[0]
    assert short_span_row["decline"] < 0.1
    assert pd.isna(short_span_row["nonsystematic_flat"])


def test_criteria_use_bounds_of_censored_points():
    def build_offer_lists(min_accepted_offers):
        offers = zip((1, 10, 100), min_accepted_offers, strict=True)
        return build_choices([(y, 100, d, y < cut) for d, cut in offers for y in (70, 80, 90)])

    assert it.screen(build_offer_lists([0, 0, 0]))[CRITERIA].isna().all(axis=None)
    assert it.screen(build_offer_lists([90, 80, 0])).iloc[0][CRITERIA].tolist() == [False, False]


def test_staircases_are_screened_separately():
    parts = [
        simulate_staircase(0.02),
        simulate_staircase(1e-7, amount_later=1000),
        simulate_staircase(0.1, amount_later=-9),
    ]
    combined = it.Choices(pd.concat([x.frame for x in parts]), "days")
    assert it.screen(combined).iloc[0][CRITERIA].tolist() == [False, True]


def test_identifiers_and_input_are_preserved():
    names = ["b", "{x}", "007"]
    choices = simulate_staircase([0.02, 1e-9, 0.02])
    choices = it.Choices(choices.frame.assign(participant=np.repeat(names, 64)), "days")
    original_frame = choices.frame.copy()
    table = it.screen(choices)
    assert list(table.index) == names
    assert table["flags"].tolist() == [
        "",
        "one-sided answers; indifference points hardly decline",
        "",
    ]
    pd.testing.assert_frame_equal(choices.frame, original_frame)
    pd.testing.assert_frame_equal(it.screen(choices.to_unit("years")), table)


def test_invalid_input_raises():
    with pytest.raises(it.InputError, match=r"`missed` must be in \[0, 1\].*got 10"):
        it.screen(simulate_staircase(0.1), missed=10)
    with pytest.raises(it.InputError, match="read_choices"):
        it.screen("study.csv")
    with pytest.raises(it.InputError, match="table of choices"):
        it.screen(simulate_staircase(0.1).frame)
