"""`effect_size`, against the conjugate posterior and simulated coverage."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import intertemporal as it

FIRST, SECOND = [4.1, 5.3, 6.0, 7.7, 9.4], [1.2, 2.9, 3.3, 3.8, 4.4, 4.6, 5.1, 6.7]
# Fewer than the effective number of a run's 5,000 draws: 40 walkers, 50 autocorrelation times.
EFFECTIVE_DRAW_COUNT = 2000


def sample_conjugate_posterior(groups, rng, draw_count=400_000):
    """Return draws of d, where σ² is scaled inverse χ², and μ given σ is normal."""
    variance = [np.var(g) * len(g) / rng.chisquare(len(g) - 1, draw_count) for g in groups]
    mean = [
        rng.normal(np.mean(g), np.sqrt(v / len(g))) for g, v in zip(groups, variance, strict=True)
    ]
    return (mean[0] - mean[1]) / np.sqrt(sum(variance) / 2)


@pytest.mark.parametrize("sizes", [(3, 3), (5, 40), (20_000, 30_000)])
def test_posterior_matches_conjugate_posterior(sizes):
    rng = np.random.default_rng(1)
    groups = rng.normal(1, 2, sizes[0]), rng.normal(0, 0.7, sizes[1])
    effect, exact = (
        it.effect_size(*groups, mass=0.8, seed=1),
        sample_conjugate_posterior(groups, rng),
    )
    assert effect.converged
    assert stats.ks_2samp(effect.draws, exact).statistic < 1.95 / np.sqrt(EFFECTIVE_DRAW_COUNT)
    quantiles = {0.1: effect.low, 0.5: effect.estimate, 0.9: effect.high, 1 - effect.p_greater: 0}
    for level, value in quantiles.items():
        error = np.sqrt(max(level * (1 - level), 1 / EFFECTIVE_DRAW_COUNT) / EFFECTIVE_DRAW_COUNT)
        assert np.mean(exact < value) == pytest.approx(level, abs=4 * error)


def test_observed_effect_matches_known_value():
    # Means 4 and 2, variances 4 and 1.
    effect = it.effect_size([2, 4, 6], [1, 2, 3], seed=1)
    assert effect.observed == pytest.approx(2 / np.sqrt(2.5))
    assert "95% equal-tailed" in repr(effect)


def test_interval_coverage_for_skewed_values():
    rng = np.random.default_rng(3)
    effects = [
        it.effect_size(rng.exponential(1, 10) + 3.8, rng.exponential(3, 40), seed=2)
        for _ in range(400)
    ]
    assert np.mean([e.low < 1.8 / np.sqrt(5) < e.high for e in effects]) > 0.92


def test_interval_coverage_for_normal_values():
    rng = np.random.default_rng(2)
    effects = [
        it.effect_size(rng.normal(1, 1, 20), rng.normal(0, 2, 30), seed=2) for _ in range(600)
    ]
    coverage = np.mean([e.low < 1 / np.sqrt(2.5) < e.high for e in effects])
    assert coverage == pytest.approx(
        0.95, abs=4 * np.sqrt(0.05 * 0.95 * (1 / 600 + 1 / EFFECTIVE_DRAW_COUNT))
    )


@given(st.floats(-20, 20), st.floats(-1000, 1000))
def test_effect_is_scale_and_shift_invariant(log_scale, shift):
    transformed = (np.exp(log_scale) * np.add(group, shift) for group in (FIRST, SECOND))
    np.testing.assert_allclose(
        it.effect_size(*transformed, seed=3).draws,
        it.effect_size(FIRST, SECOND, seed=3).draws,
        atol=1e-9,
    )


def test_muddled_column_requires_common_exponent():
    truth = {"kappa": np.geomspace(0.01, 0.1, 8), "s": 0.7, "acuity": 4}
    choices = it.adjusting_amount("modified_rachlin", truth, "days", seed=5)
    free, fixed, other = (
        it.fit(choices, "rachlin", "ml", rule="difference", fixed={"acuity": 4} | s).participants(
            include_muddled=True
        )
        for s in ({}, {"s": 0.6}, {"s": 0.8})
    )
    for first, second in ((free, free), (fixed, other)):
        with pytest.raises(it.InputError, match="κ"):
            it.effect_size(np.log(first["k"])[4:], np.log(second["k"])[:4])
    for rate in (free["kappa"], free["k"].to_numpy(), fixed["k"]):
        assert it.effect_size(np.log(rate[4:]), np.log(rate[:4]), seed=5).observed > 1


def simulate_groups():
    truth = {"k": np.geomspace(0.01, 0.1, 8), "noise": 0.2}
    frame = it.adjusting_amount("hyperbolic", truth, "days", seed=5).frame
    group = np.where(frame["participant"].astype(int) > 4, "a", "b")
    return it.Choices(frame.assign(group=group), "days")


def test_mixed_time_units_raise_unless_unitless():
    fit = it.fit(simulate_groups(), "hyperbolic", "ml")
    days, weeks = fit.participants("days"), fit.participants("weeks")
    for first, second in (
        (days["k"], weeks["k"]),
        (np.log(days["k"]), np.log(weeks["k"])),
        (fit.half_life("days")["estimate"], fit.half_life("weeks")["estimate"]),
        (pd.Series(FIRST, name="k (per day)"), pd.Series(SECOND, name="k (per week)")),
    ):
        with pytest.raises(it.InputError, match="days and the other in weeks"):
            it.effect_size(first, second)
    converted = it.convert_parameters("hyperbolic", weeks, to="days")
    for first, second in ((days["k"], converted["k"]), (days["noise"], weeks["noise"])):
        assert it.effect_size(first, second, seed=5).observed == pytest.approx(0, abs=1e-9)


def test_hierarchical_estimates_require_contrast():
    fit = it.fit(simulate_groups(), "hyperbolic", formulas={"k": "~ group"}, seed=1)
    for column in (
        fit.participants()["k"],
        fit.intervals().xs("k", level="parameter")["estimate"],
        fit.half_life()["estimate"],
    ):
        with pytest.raises(it.InputError, match=r"fit\.contrast"):
            it.effect_size(np.log(column[4:]), np.log(column[:4]))
    assert fit.contrast({"group": "a"}, {"group": "b"}).loc[("k", "ratio"), "estimate"] > 1


def test_draws_depend_on_seed():
    first, second = (it.effect_size(FIRST, SECOND, seed=seed).draws for seed in (3, 4))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ([1, 2], "3 or more numbers"),
        (np.ones((4, 2)), "one column"),
        ([1, 2, np.nan, -np.inf], "`second` must be finite; 2 of its 4"),
        ([0.1, 0.1, 0.1], "same value"),
        (["a", "b", "c"], "must be numeric"),
    ],
)
def test_invalid_group_raises(group, message):
    with pytest.raises(it.InputError, match=message):
        it.effect_size(FIRST, group)
