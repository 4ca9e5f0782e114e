"""Importance sampling, against ArviZ."""

import numpy as np
import pytest
from scipy.special import log_ndtr, logsumexp

from intertemporal.model_selection import loo
from intertemporal.model_selection.pareto import smooth_sorted_weights


def test_unsmoothed_weights_match_arviz():
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(3)
    terms = log_ndtr(rng.normal(rng.normal(1, 1.5, 200), rng.uniform(0.05, 0.6, 200), (2000, 200)))
    weights, _ = array_stats.psislw(terms.T)
    assert np.allclose(
        loo.score_by_importance_sampling(terms).held_out,
        logsumexp(weights + terms.T, axis=1),
        atol=2e-3,
    )


@pytest.mark.parametrize("draw_count", [150, 2000])
def test_smoothed_weights_and_pareto_k_match_arviz(draw_count):
    from arviz_stats.base import array_stats

    terms = np.random.default_rng(0).normal(0, np.linspace(0.3, 3, 12), (draw_count, 12))
    terms = -np.sort(-terms.T)
    expected_log_weights, expected_k = array_stats.psislw(terms[:, ::-1])
    weights, k = smooth_sorted_weights(np.exp(-terms))
    np.testing.assert_allclose(k, expected_k, atol=1e-10)
    np.testing.assert_allclose(
        weights / weights.sum(axis=1, keepdims=True), np.exp(expected_log_weights[:, ::-1])
    )


def test_underflowing_weight_keeps_scores_finite():
    from arviz_stats.base import array_stats

    terms = np.random.default_rng(0).normal(-900, 0.8, 2000)
    terms[0] = 0
    scores = loo.score_by_importance_sampling(terms[:, None])
    assert scores.in_sample[0] == pytest.approx(-np.log(2000))
    assert scores.held_out[0] == pytest.approx(logsumexp(array_stats.psislw(terms)[0] + terms))
    assert not scores.high_k_mask[0]


@pytest.mark.parametrize("tail_value", [-4.0, -np.inf, np.nan])
@pytest.mark.parametrize("draw_count", [20, 2000])
def test_constant_or_undefined_tail_counts_as_high_k(tail_value, draw_count):
    terms = np.random.default_rng(0).uniform(-0.2, 0, (draw_count, 1))
    terms[: int(0.067 * draw_count)] = tail_value
    assert loo.score_by_importance_sampling(terms).high_k_mask[0]
