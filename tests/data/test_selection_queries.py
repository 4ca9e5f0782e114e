"""Queries of `Choices.select` on identifiers and levels that are text."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intertemporal.data import Choices
from intertemporal.errors import InputError


def make_study():
    options = {"amount_sooner": 20, "delay_sooner": 0, "amount_later": 100, "delay_later": 7}
    frames = [
        pd.DataFrame(
            {
                **options,
                "chose_later": 1,
                "participant": n,
                "session": np.array([1, 2] * 3, object),
                "arm": "ab"[n % 2],
            }
        )
        for n in range(12)
    ]
    return Choices(pd.concat(frames), "days", n_dropped=2, n_skipped=3)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("participant in [3, 7]", [3, 7]),
        ("participant == 3.0 | 7 == `participant`", [3, 7]),
        ("participant.isin(@identifiers)", [3, 7]),
        ("participant > 9", [10, 11]),
        ("participant > '9'", [10, 11]),
        ("1 < participant <= 3 & arm != 'a'", [3]),
        ("participant.between(9, 10) and session == '1'", [9, 10]),
        ("~participant.isin([0, 1]) and participant < @identifiers[0]", [2]),
        ("participant.isin([0, 1, 2]) == (participant < 4) and participant < 5", [0, 1, 2, 4]),
        ("participant == session", [1, 2]),
    ],
)
def test_query_compares_text_with_numbers(query, expected):
    identifiers = np.array([3, 7])  # noqa: F841
    assert make_study().select(query).participants == list(map(str, expected))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 11), max_size=11))
def test_exclusion_keeps_complement_and_counts(excluded):
    selected = make_study().select("participant not in @excluded")
    assert selected.participants == [str(n) for n in range(12) if n not in excluded]
    assert selected.n_excluded == 6 * len(excluded)
    single = selected.participant(selected.participants[0]).to_unit("weeks")
    assert (single.n_dropped, single.n_skipped, single.n_excluded) == (2, 3, 66)


@pytest.mark.parametrize(
    "query", ["participant != 12", "arm != 'A'", "arm not in [1]", "arm > 1", "session != 'one'"]
)
def test_query_rejects_unknown_level(query):
    with pytest.raises(InputError, match=r"Unknown|Cannot compare"):
        make_study().select(query)
