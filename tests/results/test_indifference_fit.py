"""Discount functions fitted to indifference points, against SciPy and known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import intertemporal as it

DELAYS = np.array([1, 2, 7, 14, 30, 90, 365, 1825.0])
TRUE_PARAMETERS = {
    "exponential": {"k": 0.01},
    "hyperbolic": {"k": 0.03},
    "modified_rachlin": {"kappa": 0.02, "s": 0.6},
    "rachlin": {"k": 0.05, "s": 1.3},
    "constant_sensitivity": {"kappa": 0.004, "s": 0.5},
    "power_exponential": {"k": 0.1, "s": 0.4},
    "hyperboloid": {"k": 0.2, "s": 0.4},
    "quasi_hyperbolic": {"beta": 0.8, "k": 0.002},
    "double_exponential": {"omega": 0.4, "k1": 0.2, "k2": 0.001},
}


def build_points(curves, delays=DELAYS, unit="days"):
    rows = [(f"p{i}", *x) for i, y in enumerate(curves) for x in zip(delays, y, strict=False)]
    points = pd.DataFrame(rows, columns=["participant", "delay", "indifference"])
    points.attrs["delay_unit"] = unit
    return points


def compute_hc2_half_widths(curve, delays, points, estimate, level):
    """Return HC2 errors times Student's quantile, with Bell and McCaffrey's degrees of freedom."""
    design = optimize.approx_fprime(estimate, lambda x: np.asarray(curve(delays, *x)))
    influence = np.linalg.pinv(design)
    annihilator = np.eye(len(delays)) - design @ influence
    weights = influence**2 / annihilator.diagonal()
    eigenvalues = np.array([np.linalg.eigvalsh(annihilator * w @ annihilator) for w in weights])
    degrees = (eigenvalues.sum(axis=1) ** 2 / (eigenvalues**2).sum(axis=1)).min()
    squares = np.asarray(points - curve(delays, *estimate)) ** 2
    return stats.t.ppf(level, degrees) * np.sqrt(weights @ squares)


def simulate_points(participant_count, s=1.0, sd=0.04):
    """Return points that are far enough from 0 and 1 for their errors to be normal."""
    delays = np.geomspace(15, 170, 6)
    errors = np.random.default_rng(1).normal(0, sd, (participant_count, 6))
    return build_points(1 / (1 + (0.02 * delays) ** s) + errors, delays)


@pytest.mark.parametrize("model", TRUE_PARAMETERS)
def test_exact_points_recover_parameters(model):
    points = build_points([it.discount_factor(model, TRUE_PARAMETERS[model], DELAYS, unit="days")])
    fit = it.fit_indifference(points, model)
    for name, value in TRUE_PARAMETERS[model].items():
        assert fit.participants()[name].astype(float).item() == pytest.approx(value, rel=1e-5)
    assert (fit.flags == "").all(axis=None)


def test_estimates_intervals_and_criteria_match_scipy():
    points = simulate_points(3, 0.8, 0.02)
    fit = it.fit_indifference(points, "modified_rachlin")

    def compute_curve(delay, log_kappa, log_s):
        return 1 / (1 + (np.exp(log_kappa) * delay) ** np.exp(log_s))

    for name, rows in points.groupby("participant"):
        optimum, _ = optimize.curve_fit(compute_curve, rows["delay"], rows["indifference"], [-4, 0])
        half_widths = compute_hc2_half_widths(
            compute_curve, rows["delay"], rows["indifference"], optimum, 0.95
        )
        actual = fit.intervals(mass=0.9).loc[name][["estimate", "low", "high"]]
        np.testing.assert_allclose(
            actual.T, np.exp([optimum, optimum - half_widths, optimum + half_widths]), rtol=1e-3
        )
        half_life = fit.half_life(mass=0.9).loc[name, ["estimate", "high", "low"]].astype(float)
        np.testing.assert_allclose(half_life, 1 / actual.iloc[0], rtol=1e-4)
        errors = rows["indifference"] - compute_curve(rows["delay"], *optimum)
        deviance = -2 * stats.norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))).sum()
        criteria = fit.goodness().loc[name, ["aic", "bic"]]
        np.testing.assert_allclose(criteria, deviance + np.array([6, 3 * np.log(6)]), atol=1e-4)


def test_search_matches_grid_minimum():
    curves = np.random.default_rng(2).uniform(size=(40, 8))
    rss = it.fit_indifference(build_points(curves), "exponential").goodness()["rss"]
    grid = np.exp(-np.outer(np.geomspace(1e-8, 1e3, 3000), DELAYS))
    assert np.all(rss <= ((curves[:, None] - grid) ** 2).sum(axis=2).min(axis=1) + 1e-5)


def compute_coverage(intervals, truth):
    return ((intervals["low"] < truth) & (truth < intervals["high"])).mean()


def test_half_life_interval_coverage():
    fit = it.fit_indifference(simulate_points(1000))
    assert compute_coverage(fit.half_life(), 50) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("s", [1, 0.6])
def test_area_interval_coverage_under_misspecification(s):
    fit = it.fit_indifference(simulate_points(500, s, sd=0.02), "hyperbolic")
    truth = integrate.quad(lambda delay: 1 / (1 + (0.02 * delay) ** s), 0, 100)[0] / 100
    area = fit.auc(100)
    assert compute_coverage(area, truth) > 0.925
    assert (area["high"] - area["low"]).median() < 0.25


def test_curve_worse_than_a_constant_is_flagged():
    points = [0.8, 0.78, 0.75, 0.76, 0.74, 0.72, 0.73, 0.7]
    with pytest.warns(it.FitWarning, match="worse than a constant"):
        fit = it.fit_indifference(build_points([points]), "hyperbolic")
    residuals = points - 1 / (1 + fit.participants()["k"].item() * DELAYS)
    expected = 1 - np.mean(residuals**2) / np.var(points)
    assert fit.goodness()["r_squared"].item() == pytest.approx(expected)
    for result in (fit.goodness(), fit.half_life(), fit.auc(), fit.intervals()):
        assert result["flag"].item() == "fits worse than a constant"


@pytest.mark.parametrize(("s", "rejected"), [(1, []), (0.5, ["hyperbolic"])])
def test_comparison_with_four_points_per_participant(s, rejected):
    rng, delays = np.random.default_rng(0), np.array([7, 30, 180, 365])
    means = 1 / (1 + (rng.lognormal(-4.5, 0.8, (60, 1)) * delays) ** s)
    points = build_points(rng.normal(means, 0.05).clip(0, 1), delays)
    fits = (it.fit_indifference(points, name) for name in ("modified_rachlin", "hyperbolic"))
    result = it.compare_indifference(*fits)
    assert list(result.index[result["rejected"]]) == rejected
    assert result.index[0] == ("hyperbolic" if s == 1 else "modified_rachlin")


@pytest.mark.parametrize("unit", ["seconds", "years"])
def test_fit_is_unit_invariant(unit):
    points = simulate_points(5, 0.8)
    other = points.assign(delay=it.units.convert_time(points["delay"], "days", unit))
    other.attrs["delay_unit"] = unit
    first, second = (it.fit_indifference(x, "rachlin") for x in (points, other))
    expected = first.participants().astype(float)
    np.testing.assert_allclose(second.participants("days").astype(float), expected, rtol=1e-6)
    assert it.compare_indifference(first, second)["best_bic"].tolist() == [5, 5]


def test_k_is_omitted_unless_its_exponent_is_fixed():
    fit = it.fit_indifference(simulate_points(4, 0.8), "rachlin")
    assert "k" not in fit.participants()
    fixed_estimate = (
        it.fit_indifference(simulate_points(4), "rachlin", fixed={"s": 1})
        .participants()["k"]
        .mean()
    )
    assert fixed_estimate == pytest.approx(
        it.fit_indifference(simulate_points(4)).participants()["k"].mean()
    )


def test_undetermined_and_unfitted_participants_are_flagged():
    points = build_points([[0.5], np.ones(8), np.zeros(8), 1 / (1 + 0.02 * DELAYS), [np.nan] * 8])
    with pytest.warns(it.FitWarning, match="4 of 5"):
        fit = it.fit_indifference(points)
    assert (fit.flags["k"] == "").tolist() == [False, False, False, True, False]
    assert fit.participants()["k"].isna().tolist() == [True, False, False, False, True]
    for result in (fit.intervals(), fit.half_life(), fit.auc()):
        assert result["low"].isna().tolist() == (result["flag"] != "").tolist()
        assert result["flag"].iloc[0] == "not fitted: too few points"
    assert "3 of 5 curves" in repr(fit)


@pytest.mark.parametrize(("s", "winner"), [(1, "hyperbolic"), (0.4, "modified_rachlin")])
def test_comparison_ranks_true_model_first(s, winner):
    points = simulate_points(200, s)
    names = ["exponential", "hyperbolic", "modified_rachlin"]
    fits = [it.fit_indifference(points.drop(index=range(4)), name) for name in names]
    result = it.compare_indifference(*fits)
    assert result.index[0] == winner
    assert (result["participants"] == 199).all()
    assert result["best_aic"].sum() == 199
    assert result["bic"]["hyperbolic"] == pytest.approx(fits[1].goodness()["bic"][1:].sum())
    with pytest.raises(it.InputError, match="different indifference points"):
        it.compare_indifference(fits[0], it.fit_indifference(points))


def test_custom_model_with_two_tasks_per_participant():
    rate = it.Parameter("k", dimension=it.units.RATE, prior=it.models.RATE_PRIOR)
    model = it.Model("custom", [rate], log_discount=lambda delay, k: -it.xp.sqrt(k * delay))
    frames = [
        it.adjusting_amount(model, {"k": k, "noise": 1e-6}, "days", amount_later=x, seed=1).frame
        for k, x in [(0.02, 100), (0.005, -100)]
    ]
    fit = it.fit_indifference(it.Choices(pd.concat(frames), "days"), model, by="amount_later")
    np.testing.assert_allclose(fit.participants()["k"], [0.02, 0.005], rtol=0.02)
    assert fit.intervals().index.tolist() == [("1", 100, "k"), ("1", -100, "k")]


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (build_points([[0.9, 0.5]]), {"model": "rachlin"}, "3 or more points"),
        (simulate_points(1), {"model": "noisy_coding"}, "not a discount function"),
        (simulate_points(1), {"fixed": {"noise": 1}}, "has no noise"),
        (pd.DataFrame({"id": 1, "x": [1, 2], "y": 0.5}), {}, "no default unit"),
    ],
)
def test_invalid_arguments_raise(points, options, message):
    with pytest.raises(it.InputError, match=message):
        it.fit_indifference(points, **options)
