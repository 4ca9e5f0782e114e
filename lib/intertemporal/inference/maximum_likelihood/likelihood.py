"""The log-likelihoods of many groups at once, with their gradients and Fisher information."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from intertemporal.arrays import Array
from intertemporal.inference.aggregated_trials import AggregatedTrials
from intertemporal.inference.maximum_likelihood.search_box import SearchBox
from intertemporal.inference.space import Space
from intertemporal.models.parameter import Values

Derivatives = tuple[np.ndarray, np.ndarray]
Differentiator = Callable[[np.ndarray], Derivatives]
"""Maps a mask of rows to their gradients and Fisher information."""

_DIFFERENCE_STEP = 1e-6
# A block should fit in the CPU cache, but a sequential model also has an overhead for each trial.
_CELLS_PER_BLOCK, _SEQUENTIAL_CELLS_PER_BLOCK = 60_000, 350_000


@dataclass(frozen=True)
class BatchLikelihood:
    """One log-likelihood for each row of `cells`, whose scales are `time` and `money`.

    Points have the shape (..., row, coordinate). An evaluation has two stages, so that an optimiser
    can keep the *terms* of a point and differentiate from them. Here they are the log densities.
    """

    space: Space
    cells: AggregatedTrials
    time: np.ndarray
    money: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        """Return the likelihoods of `rows`, which may repeat."""
        cells = self.cells.take(rows)
        return replace(self, cells=cells, time=self.time[rows], money=self.money[rows])

    def compute_values(self, points: np.ndarray) -> Values:
        """Return the parameters at `points`, with an axis that broadcasts over the cells."""
        point = [points[..., i, None] for i in range(points.shape[-1])]
        return self.space.values(point, self.time[:, None], self.money[:, None])

    def compute_terms(self, points: np.ndarray) -> np.ndarray:
        """Return the term of each cell at `points`."""
        return self.cells.compute_log_density(self.space.model, self.compute_values(points))

    def compute_log_likelihood(self, terms: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each row from its `terms`."""
        total = np.einsum("...c,...c->...", terms, self.cells.count)
        return np.where(np.isnan(total), -np.inf, total)

    def evaluate_points(self, points: np.ndarray) -> tuple[np.ndarray, Differentiator]:
        """Return the log-likelihood of each row, and a function that differentiates some rows."""
        terms = self.compute_terms(points)
        differentiate_rows = self._bind_derivatives(type(self).compute_derivatives, points, terms)
        return self.compute_log_likelihood(terms), differentiate_rows

    def _bind_derivatives(
        self,
        compute_derivatives: Callable[..., Derivatives],
        points: np.ndarray,
        *arrays: np.ndarray,
    ) -> Differentiator:
        """Return a function that applies the unbound method to the masked rows of its arguments."""

        def differentiate_rows(mask: np.ndarray) -> Derivatives:
            rows = np.flatnonzero(mask)
            results = [
                compute_derivatives(self.take(block), *(x[block] for x in (points, *arrays)))
                for block in self.split_blocks(rows, points.shape[1])
            ]
            gradient, information = map(np.concatenate, zip(*results, strict=True))
            return gradient, information

        return differentiate_rows

    def split_blocks(self, items: np.ndarray, points_per_item: int) -> list[np.ndarray]:
        """Return blocks of `items`, each item of which is `points_per_item` rows to evaluate."""
        limit = _SEQUENTIAL_CELLS_PER_BLOCK if self.cells.sequence_length else _CELLS_PER_BLOCK
        size = max(1, limit // (points_per_item * self.cells.count.shape[1]))
        return [items[first : first + size] for first in range(0, len(items), size)]

    def compute_jacobian(self, points: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Return the derivatives of `terms` as (row, coordinate, cell), or 0 where infinite."""
        return _divide_differences(self.compute_terms(_shift_points(points)), terms)

    def compute_terms_and_jacobian(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms at `points` and their Jacobian, from one call of the model."""
        terms = self.compute_terms(np.concatenate([points[None], _shift_points(points)]))
        return terms[0], _divide_differences(terms[1:], terms[0])

    def compute_derivatives(self, points: np.ndarray, terms: np.ndarray) -> Derivatives:
        """Return the gradient and the Fisher information of each row.

        The information is the expected outer product of the scores over a discrete response, and
        the outer product of the observed scores for any other.
        """
        model, cells = self.space.model, self.cells
        observation = model.observation
        values = self.compute_values(np.concatenate([points[None], _shift_points(points)]))
        predictor = cells.compute_predictor(model, values)
        log_density = observation.compute_log_density(predictor, cells.responses, values)
        scores = _divide_differences(log_density[1:], log_density[0])
        gradient = (scores @ cells.count[..., None])[..., 0]
        if not len(observation.response_values):
            return gradient, sum_outer_products(scores, cells.count)
        information = np.zeros((*points.shape, points.shape[-1]))
        for value in observation.response_values:
            responses = {name: np.full_like(x, value) for name, x in cells.responses.items()}
            log_density = observation.compute_log_density(predictor, responses, values)
            scores = _divide_differences(log_density[1:], log_density[0])
            weights = cells.count * _replace_nonfinite(np.exp(log_density[0]))
            information += sum_outer_products(scores, weights)
        return gradient, information

    def rank_candidates(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the descending order and the log-likelihoods of `candidates`, as (point, row)."""
        blocks = self.split_blocks(candidates, len(self.time))
        totals = np.concatenate(
            [self.compute_log_likelihood(self.compute_terms(x)) for x in blocks]
        )
        return np.argsort(-totals, axis=0), totals

    def find_narrow_peaks(
        self, maxima: np.ndarray, log_likelihood: np.ndarray, box: SearchBox
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return starts as (start, row, coordinate), and a mask of the rows they may improve."""
        return maxima[None], np.zeros(len(maxima), bool)

    def count_informative_trials(self, terms: np.ndarray) -> np.ndarray:
        """Return the effective number of trials of each row, which calibrates its intervals."""
        return self.cells.count.sum(axis=1)

    def profile_nuisance(self) -> "BatchLikelihood":
        """Return the likelihood from which intervals are computed."""
        return self


class AnalyticLikelihood(BatchLikelihood):
    """For an observation model with analytic information. The terms are its predictors."""

    def compute_terms(self, points: np.ndarray) -> np.ndarray:
        """Return the predictor of each cell at `points`."""
        return self.cells.compute_predictor(self.space.model, self.compute_values(points))

    def compute_log_likelihood(self, terms: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of each row from its predictors."""
        observation, responses = self.space.model.observation, self.cells.responses
        log_density = observation.compute_log_density(terms, responses, self.space.fixed)
        return super().compute_log_likelihood(log_density)

    def compute_derivatives(self, points: np.ndarray, terms: np.ndarray) -> Derivatives:
        """Return the gradient and the Fisher information of each row, by the chain rule."""
        observation, responses = self.space.model.observation, self.cells.responses
        derivatives = observation.compute_information(terms, responses, self.space.fixed)
        return self._apply_chain_rule(self.compute_jacobian(points, terms), derivatives)

    def _apply_chain_rule(self, jacobian: np.ndarray, derivatives: Derivatives) -> Derivatives:
        """Convert each cell's score and information in its predictor to those of each row."""
        score, information = (_replace_nonfinite(x) * self.cells.count for x in derivatives)
        return (jacobian @ score[..., None])[..., 0], sum_outer_products(jacobian, information)


def sum_outer_products(vectors: np.ndarray, weights: Array) -> np.ndarray:
    """Return the weighted sum over cells of v vᵀ, for `vectors` as (row, coordinate, cell)."""
    return (vectors * weights[:, None]) @ vectors.mT


def add_ridge(information: np.ndarray, damping: np.ndarray | float) -> np.ndarray:
    """Return each matrix of `information` plus (`damping` + 1e-12 × its trace) on the diagonal."""
    ridge = damping + 1e-12 * information.trace(axis1=1, axis2=2)
    return information + ridge[:, None, None] * np.eye(information.shape[-1])


def _shift_points(points: np.ndarray) -> np.ndarray:
    return points + _DIFFERENCE_STEP * np.eye(points.shape[-1])[:, None]


def _divide_differences(shifted_terms: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return _replace_nonfinite((shifted_terms - terms).transpose(1, 0, 2) / _DIFFERENCE_STEP)


def _replace_nonfinite(values: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(values)
    return values if is_finite.all() else np.where(is_finite, values, 0)
