"""Profile intervals: the range of a function over a level set of any log-likelihood surface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood, add_ridge
from intertemporal.inference.maximum_likelihood.search_box import Bounds

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps points of shape (..., n, coordinate) and their n row indices to values of shape (..., n)."""

_DIFFERENCE_STEP = 1e-5
_MAX_ITERATIONS = 60
_MAX_STEP = 4.0
_TOLERANCE = 2e-3
_MAX_VIOLATION = 0.4
_BOUNDS_EXPANSION = 3.0
_DIVERGENCE_RATIO = 1.6


@dataclass(frozen=True)
class LikelihoodRegion:
    """For each row of `likelihood`, the points whose log-likelihood is at least `threshold`.

    `points`, of shape (point, row, coordinate), lie in the region and start the optimiser. `bounds`
    are those of the search for the maximum, which the region may exceed. It may not exceed
    `upper_limit`, of shape (row, coordinate).
    """

    likelihood: BatchLikelihood
    threshold: np.ndarray
    points: np.ndarray
    bounds: Bounds
    upper_limit: np.ndarray

    @classmethod
    def concatenate(cls, regions: Sequence["LikelihoodRegion"]) -> "LikelihoodRegion":
        """Return the rows of `regions` in turn, which share their `likelihood` and `bounds`."""
        first = regions[0]
        return cls(
            first.likelihood.take(np.tile(np.arange(len(first.threshold)), len(regions))),
            np.concatenate([x.threshold for x in regions]),
            np.concatenate([x.points for x in regions], axis=1),
            first.bounds,
            np.concatenate([x.upper_limit for x in regions]),
        )

    def add_coordinate_extremes(self, starts: np.ndarray) -> "LikelihoodRegion":
        """Return the region with more `points`: each coordinate's extremes, from `starts`."""
        row_count, dimension = starts.shape
        directions = np.concatenate([np.eye(dimension), -np.eye(dimension)])
        direction, row = np.indices((2 * dimension, row_count)).reshape(2, -1)

        def project_points(points: np.ndarray, run_indices: np.ndarray) -> np.ndarray:
            return (points * directions[direction[run_indices]]).sum(axis=-1)

        maximizers, _ = self._maximize(project_points, row, starts[row], self.bounds)
        extremes = maximizers.reshape(-1, row_count, dimension)
        return replace(self, points=np.concatenate([self.points, extremes]))

    def compute_range(self, objective: Objective) -> np.ndarray:
        """Return the minimum and maximum of `objective` over the region, as (2, row).

        An extreme at the search bounds is recomputed within wider bounds. If its magnitude then
        changes by `_DIVERGENCE_RATIO`, the end is open: 0 or infinite.
        """
        row_count = len(self.threshold)
        row, sign = np.tile(np.arange(row_count), 2), np.repeat([-1.0, 1.0], row_count)
        candidates = sign * objective(self.points, np.arange(row_count))[:, row]
        best = np.where(np.isnan(candidates), -np.inf, candidates).argmax(axis=0)

        def maximize_ends(ends: np.ndarray, starts: np.ndarray, bounds: Bounds) -> list[np.ndarray]:
            def compute_signed_objective(points: np.ndarray, run_indices: np.ndarray) -> np.ndarray:
                return sign[ends[run_indices]] * objective(points, row[ends[run_indices]])

            points, values = self._maximize(compute_signed_objective, row[ends], starts, bounds)
            return [points, values, np.asarray(((points <= low) | (points >= high)).any(axis=1))]

        ends, (low, high) = np.arange(2 * row_count), self.bounds
        # The region need not be convex, so the coordinate extremes are starts too.
        starts = np.concatenate([self.points[best, row][None], self.points[-2 * len(low) :, row]])
        run_ends, run_starts = np.tile(ends, len(starts)), np.concatenate(starts)
        _, first, inverse = np.unique(
            np.column_stack([run_ends, run_starts]), return_index=True, return_inverse=True, axis=0
        )
        results = [
            x[inverse] for x in maximize_ends(run_ends[first], run_starts[first], self.bounds)
        ]
        best_start = np.nan_to_num(results[1], nan=-np.inf).reshape(len(starts), -1).argmax(axis=0)
        points, values, is_at_bound = (x[best_start * len(ends) + ends] for x in results)
        if len(ends := ends[is_at_bound]):
            margin = (high - low) * (_BOUNDS_EXPANSION - 1) / 2
            _, expanded, is_at_bound = maximize_ends(
                ends, points[ends], (low - margin, high + margin)
            )
            ratio = np.abs(expanded / values[ends])
            is_diverging = is_at_bound & (expanded > 0) & (ratio > _DIVERGENCE_RATIO)
            is_vanishing = is_at_bound & (expanded <= 0) & (ratio < 1 / _DIVERGENCE_RATIO)
            values[ends] = np.select([is_diverging, is_vanishing], [np.inf, 0.0], expanded)
        return (sign * values + 0.0).reshape(2, row_count)  # Adding 0.0 normalises -0.0.

    def _maximize(
        self, objective: Objective, rows: np.ndarray, starts: np.ndarray, bounds: Bounds
    ) -> tuple[np.ndarray, np.ndarray]:
        """Maximise `objective` from each of `starts`, within `bounds` and the region of its row.

        Each step maximises the linearised objective subject to a damped quadratic model of the
        log-likelihood. Iterates may leave the region slightly; the best feasible one is returned,
        with its value. `objective` receives indices into `starts`.
        """
        likelihood, threshold = self.likelihood.take(rows), self.threshold[rows]
        low, high = bounds[0], np.minimum(bounds[1], self.upper_limit[rows])
        active, points = np.arange(len(rows)), starts.copy()
        log_likelihood, differentiate_rows = likelihood.evaluate_points(starts)
        gradient, information = differentiate_rows(np.ones(len(rows), bool))
        slack = log_likelihood - threshold
        values, slope = _differentiate_objective(objective, points, active)
        best_points, best_values = points.copy(), values.copy()
        damping = np.ones(len(rows))
        for _ in range(_MAX_ITERATIONS):
            direction = np.nan_to_num(slope / np.abs(slope).max(axis=1, keepdims=True))
            curvature = add_ridge(information, damping)
            step = _solve_step(direction, gradient, curvature, slack)
            blocked_mask = (points <= low) & (step < 0) | (points >= high) & (step > 0)
            if (is_blocked := blocked_mask.any(axis=1)).any():
                free_mask = ~blocked_mask[is_blocked]
                curvature_mask = free_mask[:, None] & free_mask[:, :, None] | np.eye(
                    points.shape[1], dtype=bool
                )
                direction[is_blocked] *= free_mask
                step[is_blocked] = _solve_step(
                    direction[is_blocked],
                    gradient[is_blocked] * free_mask,
                    curvature[is_blocked] * curvature_mask,
                    slack[is_blocked],
                )
            step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / _MAX_STEP)
            proposal = np.clip(points + step, low, high)
            step = proposal - points
            log_likelihood, differentiate_rows = likelihood.evaluate_points(proposal)
            new_slack = log_likelihood - threshold
            new_values, new_slope = _differentiate_objective(objective, proposal, active)

            quadratic = np.einsum("ri,rij,rj->r", step, information, step) / 2
            squared_length = (step**2).sum(axis=1).clip(1e-300)
            prediction_error = slack + (gradient * step).sum(axis=1) - quadratic - new_slack
            is_improved = (new_values > values) & (new_slack > -_MAX_VIOLATION)
            is_accepted = is_improved | (slack < 0) & (new_slack > slack) & ~np.isnan(new_values)
            is_stationary = quadratic + damping * squared_length / 2 < _TOLERANCE**2 * 10
            is_finished = is_stationary | ~direction.any(axis=1)
            # The damping at which the model would have predicted the log-likelihood at `proposal`.
            required_damping = np.nan_to_num(2 * prediction_error.clip(0, 8) / squared_length)
            damping = np.where(
                is_accepted,
                np.maximum(damping / 8, required_damping),
                np.maximum(4 * damping, required_damping),
            ).clip(1e-6, 1e30)
            points[is_accepted], slope[is_accepted] = proposal[is_accepted], new_slope[is_accepted]
            slack[is_accepted], values[is_accepted] = (
                new_slack[is_accepted],
                new_values[is_accepted],
            )
            is_feasible = slack > -_TOLERANCE
            is_best = is_feasible & (values > best_values[active])
            best_points[active[is_best]] = points[is_best]
            best_values[active[is_best]] = values[is_best]
            if (is_finished := is_finished & is_feasible).all():
                break
            if (is_stale := is_accepted & ~is_finished).any():
                gradient[is_stale], information[is_stale] = differentiate_rows(is_stale)
            if is_finished.any():
                likelihood = likelihood.take(is_active := ~is_finished)
                gradient, information, slope = (
                    x[is_active] for x in (gradient, information, slope)
                )
                active, points, slack, values, damping, threshold, high = (
                    x[is_active] for x in (active, points, slack, values, damping, threshold, high)
                )
        return best_points, best_values


def _differentiate_objective(
    objective: Objective, points: np.ndarray, run_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `objective` at `points` and its forward differences as (run, coordinate)."""
    offsets = _DIFFERENCE_STEP * np.eye(points.shape[1] + 1, points.shape[1], -1)[:, None]
    values = np.array(objective(points + offsets, run_indices))
    return values[0], (values[1:] - values[0]).T


def _solve_step(
    direction: np.ndarray, gradient: np.ndarray, curvature: np.ndarray, slack: np.ndarray
) -> np.ndarray:
    """Return the d that maximises direction·d, given slack + gradient·d - d·curvature·d/2 ≥ 0.

    If no d is feasible, return the Newton step, which comes closest.
    """
    solved = np.linalg.solve(curvature, np.stack([gradient, direction], axis=-1))
    newton, ascent = solved[..., 0], solved[..., 1]
    radius_squared = (2 * slack + (gradient * newton).sum(axis=1)).clip(0)
    multiplier = np.sqrt(radius_squared / (direction * ascent).sum(axis=1).clip(1e-300))
    return np.nan_to_num(newton + multiplier[:, None] * ascent)
