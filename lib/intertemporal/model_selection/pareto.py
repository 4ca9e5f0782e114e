"""Pareto smoothing of importance weights, vectorised over trials. It agrees with ArviZ's PSIS."""

import numpy as np

_PRIOR_SHAPE, _PRIOR_SAMPLE_SIZE = 0.5, 10


def smooth_sorted_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `weights` with their tail replaced by Pareto quantiles, and each trial's Pareto k.

    `weights` are by (trial, draw), and increase along each row. k is NaN for a constant tail, such
    as a stuck chain leaves.
    """
    draw_count = weights.shape[1]
    tail_length = int(min(draw_count / 5, 3 * np.sqrt(draw_count)))
    tail, cutoff = weights[:, -tail_length:], weights[:, -tail_length - 1, None]
    shape, scale = _fit_generalized_pareto(tail - cutoff)
    log_survival = np.log1p(-np.arange(0.5, tail_length) / tail_length)
    quantiles = cutoff + scale * np.expm1(-shape * log_survival) / shape
    smoothed = np.hstack([weights[:, :-tail_length], np.minimum(quantiles, tail[:, -1:])])
    return smoothed, np.where(tail[:, 0] < tail[:, -1], shape[:, 0], np.nan)


def _fit_generalized_pareto(excesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shape and scale of each sorted row of `excesses`, as (row, 1).

    This is Zhang and Stephens's posterior mean of theta = -shape / scale over a grid, with a weak
    prior on the shape.
    """
    count = excesses.shape[1]
    grid_size, quartile = 30 + int(np.sqrt(count)), excesses[:, int(count / 4 - 0.5), None]
    offsets = 1 - np.sqrt(grid_size / np.arange(0.5, grid_size))
    thetas = 1 / excesses[:, -1:] + offsets / (3 * quartile)
    shapes = np.log1p(-thetas[..., None] * excesses[:, None]).mean(axis=2)
    log_likelihoods = count * (np.log(-thetas / shapes) - shapes)
    posterior = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    theta = np.average(thetas, axis=1, weights=posterior, keepdims=True)
    shape = np.log1p(-theta * excesses).mean(axis=1, keepdims=True)
    shrunk_shape = (count * shape + _PRIOR_SAMPLE_SIZE * _PRIOR_SHAPE) / (
        count + _PRIOR_SAMPLE_SIZE
    )
    return shrunk_shape, -shape / theta
