"""Standard errors of comparisons: over participants, with Monte Carlo error."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import intertemporal as it
from intertemporal.model_selection import loo
from intertemporal.model_selection.score_errors import ScoreTerms
from intertemporal.model_selection.tempering import log_mean_exp

DESIGN = it.designs.crossed([(0, 4), (0, 12), (0, 40)], range(10, 50), 50, unit="weeks", seed=1)


@pytest.fixture(scope="module")
def mixed_fits():
    """Return both models' fits to four hyperbolic and four exponential participants."""
    models, parameters = (
        ("hyperbolic", "exponential"),
        pd.DataFrame({"k": [0.04] * 4, "noise": 0.3}),
    )
    frames = [it.simulate(DESIGN, x, parameters, seed=i).frame for i, x in enumerate(models)]
    frames[1]["participant"] = "e" + frames[1]["participant"]
    choices = it.Choices(pd.concat(frames, ignore_index=True), "weeks")
    return [it.fit(choices, model, "ml") for model in models]


@pytest.mark.parametrize(("hold_out", "column"), [("trials", "aic"), ("intervals", "elpd")])
def test_errors_match_paired_t_test(mixed_fits, hold_out, column):
    table = it.compare(*mixed_fits, hold_out=hold_out)
    scores = table.get_participant_scores()
    assert list(scores.index) == list(mixed_fits[0].choices.participants)
    np.testing.assert_allclose(scores.sum(), table[column])
    first, second = scores.to_numpy().T
    assert table["se_diff"].iloc[1] == pytest.approx(8 * stats.sem(first - second))
    assert table["p_value"].iloc[1] == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert table.attrs["winner"] is None
    assert "over 8 participants" in repr(table)


def test_participant_aic_matches_separate_maxima(mixed_fits):
    expected = 4 - 2 * mixed_fits[0].diagnostics["log_likelihood"]
    actual = it.compare(*mixed_fits).get_participant_scores()["hyperbolic"]
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_single_participant_error_includes_overfitting(mixed_fits):
    choices = mixed_fits[0].choices.participant("0")
    table = it.compare(*(it.fit(choices, x, "ml") for x in ("hyperbolic", "exponential")))
    differences = table.pointwise["hyperbolic"] - table.pointwise["exponential"]
    assert table["se_diff"].iloc[1] == pytest.approx(2 * np.sqrt(120 * differences.var() + 2 + 2))
    assert "one participant's 120 trials" in repr(table)


def test_clearly_better_model_is_the_winner(mixed_fits):
    choices = mixed_fits[0].choices
    misspecified_fit = it.fit(choices, "hyperbolic", "ml", fixed={"k": 0.4}, pooled=True)
    table = it.compare(misspecified_fit, mixed_fits[0], names=["wrong", "free"])
    assert table.attrs["winner"] == "free"
    assert "Winner: free" in repr(table)


def test_penalty_bias_selects_no_winner_in_short_tasks():
    design = it.designs.crossed([(0, 2), (0, 12), (0, 52)], [20, 40], 50, unit="weeks", seed=1)
    parameters = pd.DataFrame({"k": np.geomspace(0.05, 0.3, 60), "s": 0.6, "noise": 0.05})
    choices = it.simulate(design, "rachlin", parameters, seed=1)
    with pytest.warns(it.FitWarning, match="say little"):
        fits = [it.fit(choices, model, "ml") for model in ("hyperbolic", "rachlin")]
    table = it.compare(*fits)
    differences = table.get_participant_scores().diff(axis=1)["rachlin"]
    assert differences.mean() > 4 * differences.sem()
    assert table.attrs["winner"] is None
    assert table["aic_diff"].max() < table["se_diff"].max()
    assert table["bic_diff"].max() < table["bic_se_diff"].max()


def test_batch_errors_match_replicates_of_autocorrelated_chains():
    rng, loadings = np.random.default_rng(1), np.linspace(0.1, 0.5, 10)
    chains = signal.lfilter([0.6], [1, -0.8], rng.normal(size=(400, 2000)))
    totals = [log_mean_exp(np.outer(x, loadings)).sum() for x in chains]
    errors = [loo.compute_batch_errors(np.outer(x, loadings)).sum(axis=0) for x in chains]
    assert np.sqrt(np.square(errors).sum(axis=1).mean()) == pytest.approx(np.std(totals), rel=0.1)


def test_constant_monte_carlo_offset_is_not_significant():
    terms = ScoreTerms(pd.DataFrame({"a": np.zeros(100), "b": -0.02}))
    assert terms.rank_fits()["p_value"]["b"] < 0.001
    assert terms.rank_fits(extra_se=1.0)["se_diff"]["b"] == pytest.approx(np.sqrt(2))


@settings(max_examples=20)
@given(st.integers(5, 30), st.integers(2, 6), st.integers(0, 1000))
def test_duplicating_trials_adds_no_evidence(participant_count, copy_count, seed):
    values = np.random.default_rng(seed).normal(size=(participant_count, 3))
    original, duplicated = (
        ScoreTerms(pd.concat([pd.DataFrame(values)] * n)).rank_fits() for n in (1, copy_count)
    )
    np.testing.assert_allclose(original["p_value"], duplicated["p_value"])
