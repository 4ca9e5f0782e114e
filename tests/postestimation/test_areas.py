"""The area under a fitted curve, against closed forms and quadrature."""

import numpy as np
import pytest
from scipy.integrate import quad

import intertemporal as it


def compute_hyperbolic_area(k, max_delay=1825):
    return np.log1p(k * max_delay) / (k * max_delay)


@pytest.fixture(scope="module")
def choices():
    return it.adjusting_amount("hyperbolic", {"k": [5e-4, 0.02, 2], "noise": 0.2}, "days", seed=1)


@pytest.fixture(scope="module")
def fit(choices):
    return it.fit(choices, "hyperbolic", "ml")


def test_area_and_interval_match_closed_form(fit):
    k = fit.intervals().xs("k", level="parameter")[["estimate", "high", "low"]].to_numpy()
    table = fit.auc()
    np.testing.assert_allclose(
        table[["estimate", "low", "high"]], compute_hyperbolic_area(k), rtol=1e-4
    )
    assert table.attrs["definition"] == "integral over delay, from (0, 1) to 1825 days"
    in_years = fit.auc(1, unit="years")["estimate"]
    np.testing.assert_allclose(in_years, compute_hyperbolic_area(k[:, 0], 365.25), rtol=1e-4)


def test_log_rank_and_trapezoid_areas(fit):
    k, log_max_delay = fit.participants()["k"].to_numpy(), np.log1p(1825 / 7)
    expected = [
        quad(lambda x, k=x: 1 / (1 + 7 * k * np.expm1(x)), 0, log_max_delay)[0] / log_max_delay
        for x in k
    ]
    actual = fit.auc(scale="log", unit="weeks")["estimate"]
    np.testing.assert_allclose(actual, expected, rtol=1e-4)
    factors = 1 / (1 + np.outer(k, [0, *it.tasks.staircase.DAYS]))
    actual = fit.auc(scale="rank")["estimate"]
    np.testing.assert_allclose(actual, np.trapezoid(factors) / 8)
    actual = fit.auc([2, 1, 7])["estimate"]
    np.testing.assert_allclose(actual, np.trapezoid(factors[:, :4], [0, 1, 2, 7]) / 7)


def test_posterior_area_is_computed_per_draw(choices):
    fit = it.fit(choices.participant(2), "hyperbolic", fixed={"lapse": 0.01}, seed=1)
    k_interval = fit.intervals(mass=0.8).xs("k", level="parameter")[["estimate", "high", "low"]]
    actual = fit.auc(mass=0.8)[["estimate", "low", "high"]]
    np.testing.assert_allclose(actual, compute_hyperbolic_area(k_interval.to_numpy()), rtol=1e-4)


def test_area_without_discount_factor(choices, fit):
    equivalent_fit = it.fit(choices, "magnitude_effect", "ml", fixed={"m": 0})
    actual, expected = (x.auc()[["estimate", "low", "high"]] for x in (equivalent_fit, fit))
    np.testing.assert_allclose(actual, expected, rtol=0.01)


def test_one_sided_participant_is_flagged(choices):
    one_sided = it.Choices(choices.participant(1).frame.assign(chose_later=1), "days")
    row = it.fit(one_sided, "hyperbolic", "ml").auc().iloc[0]
    assert row["flag"] == "depends on k, which is flagged"
    assert 0 < row["low"] < row["estimate"] <= row["high"] == pytest.approx(1)


@pytest.mark.parametrize("delays", [0, -1, [], [1, np.nan], "30", [[1, 2]], range(1, 2000)])
def test_invalid_delays_raise(fit, delays):
    with pytest.raises(it.InputError, match="delays"):
        fit.auc(delays)


@pytest.mark.parametrize("rule", ["ratio", "difference"])
def test_power_utility_in_area_and_half_life(rule):
    truth = {"k": [0.01], "noise": 0.05, "power": 0.5}
    study = it.adjusting_amount("hyperbolic", truth, "days", seed=1)
    fit = it.fit(study, "hyperbolic", "ml", rule=rule, utility="power", fixed={"power": 0.5})
    k = fit.participants()["k"].item()
    # Equally good amounts have the ratio 1 / (1 + kD)², whose mean up to D is 1 / (1 + kD).
    assert fit.auc(365)["estimate"].item() == pytest.approx(1 / (1 + 365 * k), rel=1e-4)
    expected = pytest.approx((np.sqrt(2) - 1) / k)
    assert fit.half_life()["estimate"].item() == expected
    assert it.half_life("hyperbolic", fit.participants()).item() == expected
