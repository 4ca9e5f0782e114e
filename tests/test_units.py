from math import e, log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intertemporal import InputError
from intertemporal.units import (
    MONEY,
    RATE,
    SECONDS_PER_UNIT,
    TIME,
    UNITLESS,
    Dimension,
    convert_time,
    log_level,
    muddle,
    repair,
    time_unit,
)

MUDDLED = Dimension(time=-1, power="s")
FACTORS = st.floats(1e-4, 1e4)


@pytest.mark.parametrize(
    ("unit", "to", "expected"),
    [
        ("minutes", "seconds", 60),
        ("hours", "minutes", 60),
        ("days", "hours", 24),
        ("weeks", "days", 7),
        ("years", "days", 365.25),
        ("years", "months", 12),
        ("days", "months", 1 / 30.4375),
    ],
)
def test_convert_time_reference_values(unit, to, expected):
    assert convert_time(1, unit, to) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize("unit", SECONDS_PER_UNIT)
def test_time_unit_accepts_singular_and_capitalised(unit):
    assert time_unit(f" {unit[:-1].title()} ") == unit


@pytest.mark.parametrize(
    ("name", "message"),
    [(None, "no default unit.*days"), ("wekes", "Did you mean 'weeks'"), ("m", "Use one of")],
)
def test_missing_or_unknown_time_unit_raises(name, message):
    with pytest.raises(InputError, match=message):
        time_unit(name)


@pytest.mark.parametrize(
    ("dimension", "in_days_and_cents", "label"),
    [
        (UNITLESS, 2, "unitless"),
        (TIME, 14, "weeks"),
        (RATE, 2 / 7, "per week"),
        (MONEY, 200, "money"),
        (MUDDLED, 2 / 49, "(per week)^s"),
        (TIME.logged, 2 + log(7), "ln re 1 week"),
        (RATE.logged, 2 - log(7), "ln re 1 per week"),
        (MUDDLED.logged, 2 - log(49), "ln re 1 (per week)^s"),
        (Dimension(time=-2, money=1), 200 / 49, "money week^-2"),
    ],
)
def test_dimension_rescale_and_label(dimension, in_days_and_cents, label):
    assert dimension.rescale(2, {"s": 2}, time=7, money=100) == pytest.approx(in_days_and_cents)
    assert dimension.label("weeks") == label


@settings(max_examples=50)
@given(st.sampled_from([TIME, RATE, MUDDLED, TIME.logged, MUDDLED.logged]), FACTORS, FACTORS)
def test_rescale_composition(dimension, first, second):
    others = {"s": 0.6}
    composed = dimension.rescale(dimension.rescale(3.0, others, first), others, second)
    assert composed == pytest.approx(dimension.rescale(3.0, others, first * second), rel=1e-9)


def test_repair_matches_published_values():
    assert repair([0.998, 0.610], [0.68, 0.73]) == pytest.approx([0.997, 0.508], abs=5e-4)


def test_repair_is_elementwise_and_aligns_labels():
    k, s = np.array([[0.04, 0.2], [0.008, 0.3]]), np.array([[2, 0.5], [3, 1]])
    np.testing.assert_allclose(repair(k, s), [[0.2, 0.04], [0.2, 0.3]])
    np.testing.assert_allclose(muddle(repair(k, s), s), k)
    actual = repair(pd.Series({"a": 0.04, "b": 0.2}), pd.Series({"b": 0.5, "a": 2}))
    assert actual.to_dict() == pytest.approx({"a": 0.2, "b": 0.04})


def test_log_level_unit_invariance():
    daily_reference = {"reference": (1, "days")}
    assert log_level(2, RATE, "days", base=10, **daily_reference) == pytest.approx(0.30103)
    assert log_level(14, RATE, "weeks", **daily_reference) == pytest.approx(0.6931472)
    assert log_level(2 * e, TIME, "weeks", reference=(14, "days")) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: repair(-3, 0.7), "exponentiate"),
        (lambda: muddle(0.1, 0), "exponent above 0"),
        (lambda: log_level(2, MUDDLED, "days", reference=(1, "days")), "kappa"),
        (lambda: log_level(2, RATE, "days", reference=1), "and its time unit"),
        (lambda: log_level(-2, RATE, "days", reference=(1, "days")), "already a logarithm"),
        (lambda: log_level(2, RATE, "days", reference=(1, "days"), base=1), "above 1"),
    ],
)
def test_invalid_power_law_and_log_level_arguments_raise(call, message):
    with pytest.raises(InputError, match=message):
        call()
