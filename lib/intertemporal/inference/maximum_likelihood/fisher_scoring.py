"""Damped Fisher scoring for many likelihoods at once."""

import numpy as np

from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood, add_ridge
from intertemporal.inference.maximum_likelihood.search_box import Bounds

_STALL_CHECK_INTERVAL = 25
_MIN_GAIN_PER_INTERVAL = 1e-4


def maximize_log_likelihood(
    likelihood: BatchLikelihood,
    start: np.ndarray,
    bounds: Bounds,
    max_iterations: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise each row's log-likelihood from `start` by damped Fisher scoring within `bounds`.

    Return the points, their log-likelihoods, and whether each row converged within
    `max_iterations`: either its predicted gain fell below `tolerance`, or it stalled on a flat
    ridge.
    """
    points = start.copy()
    low, high = (np.broadcast_to(bound, points.shape) for bound in bounds)
    log_likelihood, differentiate_rows = likelihood.evaluate_points(start)
    gradients, informations = differentiate_rows(np.ones(len(points), bool))
    damping = np.full(len(points), 1.0)
    rows = np.arange(len(points))
    last_checked = log_likelihood.copy()
    for iteration in range(1, max_iterations + 1):
        current = points[rows]
        gradient, information = gradients[rows], informations[rows]
        free_mask = ~(
            (current <= low[rows]) & (gradient <= 0) | (current >= high[rows]) & (gradient >= 0)
        )
        gradient *= free_mask
        information *= free_mask[:, None] & free_mask[:, :, None]
        curvature = add_ridge(information, damping[rows])
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 2)
        predicted_gain = np.einsum("rc,rc->r", step, gradient) / 2
        proposal = np.clip(current + step, low[rows], high[rows])
        new_log_likelihood, differentiate_rows = likelihood.evaluate_points(proposal)
        gain = new_log_likelihood - log_likelihood[rows]
        is_improved = gain > 0
        points[rows[is_improved]] = proposal[is_improved]
        log_likelihood[rows[is_improved]] = new_log_likelihood[is_improved]
        # A small step indicates convergence only if the damping is small too.
        active_mask = (predicted_gain > tolerance) | (is_improved & (damping[rows] > 1e-3))
        increased_damping = np.maximum(
            4 * damping[rows], predicted_gain / (step**2).sum(axis=1).clip(1e-300)
        )
        decreased_damping = (damping[rows] / 8).clip(1e-9)
        damping[rows] = np.where(gain > predicted_gain / 4, decreased_damping, increased_damping)
        if iteration % _STALL_CHECK_INTERVAL == 0:
            active_mask &= log_likelihood[rows] > last_checked[rows] + _MIN_GAIN_PER_INTERVAL
            last_checked = log_likelihood.copy()
        if iteration < max_iterations and (is_stale := is_improved & active_mask).any():
            gradients[rows[is_stale]], informations[rows[is_stale]] = differentiate_rows(is_stale)
        if not len(rows := rows[active_mask]):
            break
        if not active_mask.all():
            likelihood = likelihood.take(active_mask)
    return points, log_likelihood, ~np.isin(np.arange(len(points)), rows)


def maximize_from_starts(
    likelihood: BatchLikelihood,
    rows: np.ndarray,
    starts: np.ndarray,
    bounds: Bounds,
    max_iterations: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Run `maximize_log_likelihood` on `rows` from `starts`, of shape (start, row, coordinate).

    Return the maxima in the same shape, and their log-likelihoods as (start, row).
    """
    flat_starts, low, high = (
        np.broadcast_to(x, starts.shape).reshape(-1, starts.shape[-1]) for x in (starts, *bounds)
    )
    repeated = likelihood.take(np.tile(rows, len(starts)))
    points, log_likelihood, _ = maximize_log_likelihood(
        repeated, flat_starts, (low, high), max_iterations, tolerance
    )
    return points.reshape(starts.shape), log_likelihood.reshape(len(starts), -1)
