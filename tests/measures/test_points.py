"""Indifference points from choices, and the area under them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it


def simulate_staircase(k, noise=1e-6, **options):
    return it.adjusting_amount("hyperbolic", {"k": k, "noise": noise}, "days", seed=3, **options)


def build_points(curves, delays=(1, 7, 30, 365)):
    rows = [(name, *x) for name, y in curves.items() for x in zip(delays, y, strict=False)]
    points = pd.DataFrame(rows, columns=["participant", "delay", "indifference"])
    points.attrs["delay_unit"] = "days"
    return points


@pytest.mark.parametrize("amount", [100, -20])
@pytest.mark.parametrize("steps", [3, 8])
def test_staircase_point_equals_next_offer(amount, steps):
    options = {"k": [1e-9, 0.01, 0.3, 1e6], "noise": 0.4, "amount_later": amount}
    extended_staircase = simulate_staircase(**options, steps=steps + 1)
    result = it.indifference_points(extended_staircase.select(f"step <= {steps}"))
    next_trials = extended_staircase.frame.query("step > @steps")
    np.testing.assert_allclose(result["indifference"], next_trials["amount_sooner"] / amount)
    assert result["delay"].tolist() == next_trials["delay_later"].tolist()
    assert result["participant"].tolist() == next_trials["participant"].tolist()
    assert result.attrs["delay_unit"] == "days"


def test_censored_point_requires_option():
    design = it.designs.crossed([(0, 7)], [70, 80, 90], 100, unit="days")
    choices = it.Choices(design.frame.assign(chose_later=0), "days")
    with pytest.raises(it.InputError, match="beyond the offers"):
        it.auc(choices)
    bounds = [
        it.indifference_points(choices, censored=x)["indifference"][0] for x in ("low", "high")
    ]
    assert bounds == [0, 0.7]


@pytest.mark.parametrize("other_amount", [1000, -100])
def test_multiple_staircases_require_by(other_amount):
    parts = [simulate_staircase(0.1), simulate_staircase(0.001, amount_later=other_amount)]
    combined = it.Choices(pd.concat([x.frame for x in parts]), "days")
    with pytest.raises(it.InputError, match="by='amount_later'"):
        it.indifference_points(combined)
    with pytest.raises(it.InputError, match=r"more than one indifference point|gains and losses"):
        it.auc(it.indifference_points(combined, by="amount_later"))
    areas = it.auc(combined, by="amount_later")["auc"]
    assert areas.to_dict() == {
        ("1", amount): it.auc(part)["auc"].item()
        for amount, part in zip((100, other_amount), parts, strict=True)
    }


def test_mcq_choices_raise():
    choices = it.simulate(it.designs.mcq(), "hyperbolic", {"k": 0.01, "noise": 0.1}, seed=1)
    with pytest.raises(it.InputError, match="no indifference points"):
        it.indifference_points(choices)


def test_auc_reference_values():
    points = build_points({"a": [0.8, 0.2]}, [1, 3])
    assert it.auc(points)["auc"].item() == pytest.approx((0.9 + 2 * 0.5) / 3)
    assert it.auc(points, "rank")["auc"].item() == pytest.approx(0.7)
    assert it.auc(points, "log")["auc"].item() == pytest.approx(0.7)  # ln 2 and ln 4
    assert it.auc(points, origin=False)["auc"].item() == pytest.approx(0.5)


@settings(max_examples=20)
@given(st.lists(st.lists(st.floats(0, 1), min_size=4, max_size=4), min_size=2, max_size=4))
def test_auc_matches_trapezoid_per_participant(curves):
    points = build_points(dict(zip("zyxw", curves, strict=False))).sample(frac=1, random_state=0)
    x = np.array([0, 1, 7, 30, 365])
    for scale, axis in {"delay": x, "log": np.log10(1 + x), "rank": np.arange(5)}.items():
        expected = [np.trapezoid([1, *y], axis / axis[-1]) for y in curves]
        result = it.auc(points, scale)["auc"].sort_index(ascending=False)
        np.testing.assert_allclose(result, expected, atol=1e-12)


def test_auc_unit_affects_only_log_scale():
    points = build_points({"a": [0.9, 0.7, 0.4, 0.1]})
    for scale, is_invariant in {"delay": True, "rank": True, "log": False}.items():
        days, years = (it.auc(points, scale, unit=unit) for unit in ("days", "years"))
        assert np.isclose(days["auc"].item(), years["auc"].item()) == is_invariant
    assert years.attrs["definition"] == "trapezoids over ln(1 + delay in years), from (0, 1)"
    unitless_points = pd.DataFrame({"id": 1, "x": [1, 2], "y": [0.9, 0.5]})
    assert it.auc(unitless_points)["auc"].item() == pytest.approx(0.825)
    with pytest.raises(it.InputError, match="no default unit"):
        it.auc(unitless_points, "log")


def test_point_at_zero_delay_replaces_origin():
    assert it.auc(build_points({"a": [0.8, 0.4]}, [0, 5]), "rank")["auc"].item() == pytest.approx(
        0.6
    )


def test_incomparable_areas_are_flagged():
    complete_curve, incomplete_curve = [0.9, 0.7, 0.5, 0.1], [0.9, np.nan, 0.5, 0.1]
    points = build_points(
        {
            "a": complete_curve,
            "gap": incomplete_curve,
            "short": complete_curve[:3],
            "none": [np.nan] * 4,
        }
    )
    areas = it.auc(points, "rank")
    assert areas["auc"]["gap"] == pytest.approx(areas["auc"]["a"])
    assert np.isnan(areas["auc"]["none"])
    assert areas["points"].tolist() == [4, 3, 3, 0]
    assert [flag[:7] for flag in areas["flag"]] == ["", "some po", "delays ", "too few"]


@pytest.mark.parametrize(("point", "delay"), [(80, 7), (-0.1, 7), (0.5, -1), (0.5, np.inf)])
def test_invalid_points_raise(point, delay):
    with pytest.raises(it.InputError):
        it.auc(build_points({"a": [0.9, point]}, [1, delay]))
