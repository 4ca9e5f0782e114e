"""Leave-one-trial-out cross-validation from the draws of a single fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from intertemporal.inference.aggregated_trials import find_distinct_rows, take_responses
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.trial_values import iterate_trial_batches, list_formula_keys
from intertemporal.model_selection.pareto import smooth_sorted_weights
from intertemporal.model_selection.tempering import ParticipantModel, log_mean_exp
from intertemporal.parallel.progress import create_progress_bar

DRAW_COUNT, PARTICLE_COUNT = 2000, 400
_MAX_UNSMOOTHED_WEIGHT, _MIN_EFFECTIVE_DRAWS = 5.0, 100
_BATCH_COUNT, _REPLICATE_COUNT = 20, 4


class LooScores(NamedTuple):
    """For each trial: ln P given the others, ln P given all, and whether Pareto k was high.

    `batch_errors` is the result of `compute_batch_errors` for `held_out`.
    """

    held_out: np.ndarray
    in_sample: np.ndarray
    high_k_mask: np.ndarray
    batch_errors: np.ndarray


def compute_batch_errors(log_values: np.ndarray) -> np.ndarray:
    """Return the error terms of `log_mean_exp(log_values)` by (trial, batch of consecutive draws).

    This is the method of batch means, with the delta method. Trials share their draws, so their
    errors are correlated: sum over trials, and the sum of squares is the Monte Carlo variance.
    """
    with np.errstate(all="ignore"):
        return _compute_relative_errors(np.exp(log_values - log_values.max(axis=0)).T)


def _compute_relative_errors(values: np.ndarray) -> np.ndarray:
    """Return the error terms of ln of the mean of `values`, which are by (trial, draw)."""
    draw_count = values.shape[1]
    batch_count = min(_BATCH_COUNT, draw_count)
    if batch_count == 1:
        return np.zeros((len(values), 1))
    sizes = draw_count // batch_count + (np.arange(batch_count) < draw_count % batch_count)
    means = np.add.reduceat(values, np.cumsum(sizes) - sizes, axis=1) / sizes
    errors = means / means.mean(axis=1, keepdims=True) - 1
    return np.where(np.isnan(errors), 0, errors) / np.sqrt(batch_count * (batch_count - 1))


def estimate_replicate_variance(
    scores: np.ndarray, recompute_scores: Callable[[np.ndarray], np.ndarray]
) -> float:
    """Return the Monte Carlo variance of the sum of `scores`, whose errors are independent.

    `recompute_scores` repeats the calculation at a few indices, with other random numbers.
    """
    if not len(scores):
        return 0.0
    indices = np.unique(np.linspace(0, len(scores) - 1, _REPLICATE_COUNT).astype(int))
    return float(len(scores) * np.mean((recompute_scores(indices) - scores[indices]) ** 2) / 2)


def score_leave_one_out(
    estimate: Estimate, rows: np.ndarray, seed: int, progress: bool
) -> tuple[LooScores, float]:
    """Score each of the fitted `rows` by Pareto-smoothed importance sampling, or by tempering.

    Also returns the Monte Carlo variance of the sum of the scores.
    """
    responses = estimate.responses
    distinct_rows, distinct_index = find_distinct_rows(
        estimate.design, responses, rows, list_formula_keys(estimate)
    )
    batches, batch_scores = [], []
    with create_progress_bar(
        progress, total=len(distinct_rows), unit="trial", desc="Leaving out"
    ) as bar:
        for batch, trials, values in iterate_trial_batches(estimate, distinct_rows, DRAW_COUNT):
            batch_responses = take_responses(responses, distinct_rows[batch, None])
            with np.errstate(all="ignore"):
                terms = estimate.design.model.compute_log_density(trials, batch_responses, values)
            batch_scores.append(score_by_importance_sampling(terms.reshape(batch.size, -1).T))
            batches.append(batch.ravel())
            bar.update(batch.size)
    order = np.argsort(np.concatenate(batches))
    scores = LooScores(*(np.concatenate(x)[order] for x in zip(*batch_scores, strict=True)))
    high_k_mask = scores.high_k_mask
    tempered_rows, counts = distinct_rows[high_k_mask], np.bincount(distinct_index)[high_k_mask]
    scores.held_out[high_k_mask] = score_by_tempering(estimate, tempered_rows, seed, progress)
    scores.batch_errors[high_k_mask] = 0
    mc_variance = estimate_replicate_variance(
        counts * scores.held_out[high_k_mask],
        lambda i: counts[i] * score_by_tempering(estimate, tempered_rows[i], seed + 1, False),
    )
    scores = LooScores(*(x[distinct_index] for x in scores))
    return scores, mc_variance + float(np.sum(scores.batch_errors.sum(axis=0) ** 2))


@np.errstate(all="ignore")
def score_by_importance_sampling(terms: np.ndarray) -> LooScores:
    """Score by PSIS (Vehtari, Gelman and Gabry, 2017) from log-likelihoods by (draw, trial).

    Weights are not smoothed if none exceeds `_MAX_UNSMOOTHED_WEIGHT` times their mean. That holds
    for most trials, where fitting the tail is slow and has a negligible effect. Since k is itself
    noisy, weights that leave few effective draws count as a high k too.
    """
    # Relative to the largest, the weights are in [0, 1], and the likelihoods are their inverses.
    minimum = terms.min(axis=0)
    raw_weights = np.exp(minimum - terms)
    mean_weight = raw_weights.mean(axis=0)
    held_out = minimum - np.log(mean_weight)
    in_sample = minimum + np.log((1 / raw_weights).mean(axis=0))
    if (overflow_mask := ~np.isfinite(in_sample)).any():
        in_sample[overflow_mask] = log_mean_exp(terms[:, overflow_mask])
    high_k_mask = ~(mean_weight * _MAX_UNSMOOTHED_WEIGHT > 1)
    if len(index := np.flatnonzero(high_k_mask)) and len(terms) >= _MIN_EFFECTIVE_DRAWS:
        sorted_weights = np.sort(raw_weights.T[index])
        weights, pareto_k = smooth_sorted_weights(sorted_weights)
        total = weights.sum(axis=1)
        # A weight below the tail is unchanged, so its ratio is 1 even if it underflows to 0.
        ratios = np.where(weights == sorted_weights, 1, weights / sorted_weights)
        held_out[index] = minimum[index] + np.log(ratios.sum(axis=1) / total)
        max_pareto_k = min(0.7, 1 - 1 / np.log10(len(terms)))
        effective_draws = total**2 / (weights**2).sum(axis=1)
        high_k_mask[index] = ~(
            (pareto_k <= max_pareto_k) & (effective_draws >= _MIN_EFFECTIVE_DRAWS)
        )
    return LooScores(held_out, in_sample, high_k_mask, -_compute_relative_errors(raw_weights.T))


def score_by_tempering(
    estimate: Estimate, rows: np.ndarray, seed: int, progress: bool
) -> np.ndarray:
    """Return ln P of each of `rows` given the other trials, from the posterior without it."""
    design = estimate.design
    draw_indices, rng = estimate.select_draw_indices(PARTICLE_COUNT), np.random.default_rng(seed)
    scores = np.empty(len(rows))
    with create_progress_bar(progress, total=len(rows), unit="trial", desc="High Pareto k") as bar:
        for group in np.unique(design.group_index[rows]):
            group_rows = np.flatnonzero(design.fitted_mask & (design.group_index == group))
            participant, cell_index = ParticipantModel.from_trials(
                estimate, group_rows, estimate.responses, draw_indices
            )
            initial_effects = estimate.get_group_effects(draw_indices, group)
            for i in np.flatnonzero(design.group_index[rows] == group):
                cell = cell_index[np.searchsorted(group_rows, rows[i])]
                scores[i] = participant.score_held_out_trial(cell, initial_effects, rng)
                bar.update()
    return scores
