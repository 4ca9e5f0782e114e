"""Profile-likelihood intervals after maximum likelihood, on simulated participants."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import intertemporal as it
from intertemporal.inference.maximum_likelihood.profile_intervals import (
    LikelihoodProfile,
    compute_cutoff,
)

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")


def build_choices(sooner, later, delay, chose_later, participant=1):
    offers = {"amount_sooner": sooner, "delay_sooner": 0, "amount_later": later}
    other_columns = {"delay_later": delay, "chose_later": chose_later, "participant": participant}
    return it.Choices(pd.DataFrame(offers | other_columns), "days")


def simulate_participants(k, noise, trial_count, seed=0):
    rng = np.random.default_rng(seed)
    participant_index = np.repeat(np.arange(len(k)), trial_count)
    delay, sooner = (
        rng.choice([3, 10, 30, 90, 365], len(participant_index)),
        rng.integers(10, 100, len(participant_index)),
    )
    index = np.log(100 / sooner / (1 + np.asarray(k)[participant_index] * delay)) / noise
    chose_later = rng.random(len(participant_index)) < 0.01 + 0.98 * stats.norm.cdf(index)
    return build_choices(sooner, 100, delay, 1 * chose_later, participant_index)


def fit_short_task(choices):
    with pytest.warns(it.FitWarning, match="The data say little about"):
        return it.fit(choices, "hyperbolic", "ml", progress=False)


def test_consistent_responses_give_finite_limits_around_switch_point():
    fit = fit_short_task(build_choices(200, range(220, 301, 20), 60, [0, 0, 1, 1, 1]))
    table = fit.intervals().loc["1"]
    assert 0 < table.low["k"] < 0.2 / 60 < 0.3 / 60 < table.high["k"] < 0.02
    assert table.low["noise"] == 0
    assert table.flag["noise"]


def test_one_reversal_gives_wide_interval():
    choices = build_choices(30, [40, 60, 33, 35, 36, 36], 10, [1, 1, 0, 0, 1, 0])
    k = fit_short_task(choices).intervals().loc[("1", "k")]
    assert k["low"] < 0.01 < 0.04 < k["high"] < np.inf


@pytest.mark.parametrize("mass", [0.5, 0.95, 0.999])
def test_limits_match_scipy_profile_at_cutoff(mass):
    choices = simulate_participants([0.02], 0.3, 120)
    fit = it.fit(choices, "hyperbolic", "ml", fixed={"lapse": 0})
    trials, best = choices.frame, fit.participants().iloc[0]

    def compute_probability(k, noise):
        advantage = np.log(100 / trials["amount_sooner"] / (1 + k * trials["delay_later"]))
        return stats.norm.cdf((2 * trials["chose_later"] - 1) * advantage / noise)

    probability = compute_probability(best["k"], best["noise"])
    cutoff = compute_cutoff(mass, 120, (4 * probability * (1 - probability)).sum(), 2)
    assert 1 < cutoff / stats.chi2.ppf(mass, 1) < 1.3
    for k in fit.intervals(mass=mass).loc[("0", "k"), ["low", "high"]]:
        profile = optimize.minimize_scalar(
            lambda noise, k=k: -np.log(compute_probability(k, noise)).sum(), bounds=(0.15, 1)
        )
        assert 2 * (best["log_likelihood"] + profile.fun) == pytest.approx(cutoff, abs=0.01)


@pytest.mark.parametrize("trial_count", [6, 27])
def test_short_tasks_have_nominal_coverage_and_one_finite_limit(trial_count):
    k = np.random.default_rng(1).lognormal(-4.5, 1.2, 300)
    table = fit_short_task(simulate_participants(k, 0.15, trial_count)).intervals()
    assert table[["low", "high"]].notna().all(axis=None)
    rows = table.xs("k", level="parameter")
    assert ((rows["low"] <= k) & (k <= rows["high"])).mean() >= 0.92
    assert ((rows["low"] > 0) | (rows["high"] < np.inf)).mean() >= 0.95


def test_half_life_and_auc_limits_follow_from_k_limits():
    fit = fit_short_task(simulate_participants(np.geomspace(1e-4, 1, 12), 0.15, 10))
    k = fit.intervals().xs("k", level="parameter")[["high", "low"]].to_numpy(float)
    assert (k == 0).any()
    assert np.isinf(k).any()
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(fit.half_life()[["low", "high"]], 1 / k, rtol=0.01)
    area = (1 + 1 / (1 + 30 * k)) / 2
    np.testing.assert_allclose(fit.auc([30])[["low", "high"]], area, atol=1e-3)


def test_repr_profiles_only_displayed_rows_and_caches_limits(monkeypatch):
    fit = fit_short_task(simulate_participants(np.full(50, 0.02), 0.15, 12))
    group_counts, compute_limits = [], LikelihoodProfile.compute_limits

    def record_call(profile, *arguments):
        group_counts.append(len(profile.groups))
        return compute_limits(profile, *arguments)

    monkeypatch.setattr(LikelihoodProfile, "compute_limits", record_call)
    fit.participants()
    assert group_counts == []
    text = repr(fit)
    assert "95% profile-likelihood intervals" in text
    assert text == repr(fit.summary())
    fit.intervals()
    assert group_counts == [20, 50]


def test_interval_method_save_load_round_trip(tmp_path):
    fit = fit_short_task(simulate_participants([0.01, 0.03], 0.05, 12))
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(it.load_fit(tmp_path / "fit.nc").intervals(), fit.intervals())


def test_saved_fit_without_interval_method_uses_wald_intervals():
    fit = it.load_fit(Path(__file__).parents[2] / "serialization/saved/version-2" / "ml.nc")
    assert "95% Wald intervals" in repr(fit)
    expected = [1.9818947, 0.68282185, 5.7524619]  # Computed by release 0.2.0.
    actual = fit.intervals().loc[("c", "acuity"), ["estimate", "low", "high"]]
    assert list(actual) == pytest.approx(expected, rel=1e-5)
