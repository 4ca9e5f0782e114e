"""The sampling error of a pooled fit, with participants as the independent units."""

from typing import NamedTuple

import numpy as np

from intertemporal.arrays import xp
from intertemporal.inference.aggregated_trials import group_trials
from intertemporal.inference.design import Design
from intertemporal.inference.maximum_likelihood.batches import iterate_batches
from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood
from intertemporal.inference.maximum_likelihood.search_box import SearchBox
from intertemporal.models.observation import Responses

_HESSIAN_STEP = 1e-3
_CANDIDATE_COUNT = 50
_CELLS_PER_BATCH = 50_000
_DF_CALIBRATION_FACTOR = 0.85  # From simulations of the noise, whose shifts are skewed.


class ClusterError(NamedTuple):
    """The leave-one-participant-out jackknife of a pooled estimate.

    `shifts` has the change in the estimate, as (participant, coordinate). `effective_count` is
    1/Σw², where w is a participant's share of the information.
    """

    shifts: np.ndarray
    effective_count: float

    @property
    def covariance(self) -> np.ndarray:
        """The jackknife covariance of the estimate."""
        return (1 - 1 / len(self.shifts)) * self.shifts.T @ self.shifts

    @property
    def degrees_of_freedom(self) -> np.ndarray:
        """For each coordinate, the Satterthwaite degrees of freedom of its variance.

        They are low if a few participants supply most of the information or of the variance.
        """
        squares = self.shifts**2 + 1e-100
        contributor_count = squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0)
        return np.minimum(
            self.effective_count - 1, _DF_CALIBRATION_FACTOR * contributor_count
        ).clip(1)

    def compute_student_covariance(self, level: float) -> np.ndarray:
        """Return the covariance under which one standard error reaches the quantile `level`."""
        quantiles = xp.stdtrit(self.degrees_of_freedom, level)
        return self.covariance * np.outer(quantiles, quantiles)


def has_clusters(design: Design) -> bool:
    """Return whether `design` pools the trials of two or more participants."""
    return (
        design.is_pooled and design.choices.frame["participant"][design.fitted_mask].nunique() > 1
    )


def estimate_cluster_error(
    design: Design,
    responses: Responses,
    point: np.ndarray,
    prior_precision: np.ndarray | float = 0.0,
) -> ClusterError:
    """Return the leave-one-participant-out jackknife of the estimate `point`.

    Each refit is one Newton step, which gives the CR3 sandwich estimator.
    """
    identity = np.eye(len(point))
    trials = group_trials(design, responses, design.fitted_sequence_index)
    likelihoods = [x for _, x in iterate_batches(design, trials, cell_count=_CELLS_PER_BATCH)]
    scores, information = _compute_derivatives(likelihoods, point)
    ridge = (prior_precision + 1e-8 + 1e-12 * information.sum(axis=0).trace()) * identity
    total_information, gradient = information.sum(axis=0) + ridge, scores.sum(axis=0)
    leverage = information @ np.linalg.inv(total_information)
    scores -= leverage @ gradient  # `point` may lie near the maximum, and not at it.
    shifts = np.linalg.solve(total_information - information, scores[..., None])[..., 0]

    # A pooled model is misspecified, so its observed information can be below Fisher's.
    shifted_gradients = [
        _compute_derivatives(likelihoods, x)[0].sum(axis=0)
        for x in point + _HESSIAN_STEP * identity
    ]
    observed_information = (gradient - np.array(shifted_gradients)) / _HESSIAN_STEP + ridge
    root = np.linalg.cholesky((total_information + total_information.T) / 2)
    whitening = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(
        whitening @ (observed_information + observed_information.T) @ whitening.T / 2
    )
    shifts = shifts @ root @ (axes / ratios.clip(1 / 3, 1)) @ axes.T @ whitening
    weights = leverage.trace(axis1=1, axis2=2).clip(1e-100)
    return ClusterError(shifts, weights.sum() ** 2 / (weights**2).sum())


def widen_draws(
    design: Design, responses: Responses, draws: np.ndarray, seed: int | None
) -> np.ndarray:
    """Return a pooled posterior's `draws`, with the error between participants added.

    Normal noise raises each draw's covariance to the jackknife's, scaled at random so that the
    result has Student tails. An axis on which the posterior is already wider is unchanged.
    """
    points = draws.reshape(-1, draws.shape[-1]).astype(float)
    _, width, (low, high) = SearchBox.from_design(design)
    # The mean of a curved posterior can lie off its ridge, so scores are taken at the best draw.
    candidates = points[:: max(1, len(points) // _CANDIDATE_COUNT)]
    ((_, likelihood),) = iterate_batches(design, group_trials(design, responses))
    with np.errstate(all="ignore"):
        log_likelihoods = [
            likelihood.compute_log_likelihood(likelihood.compute_terms(x[None])) for x in candidates
        ]
    error = estimate_cluster_error(
        design, responses, candidates[np.nanargmax(log_likelihoods)], width**-2.0
    )
    root = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)) + 1e-12 * np.eye(len(width)))
    whitening = np.linalg.inv(root)
    rng = np.random.default_rng(seed)
    degrees = error.degrees_of_freedom
    strata = (rng.permutation(len(points))[:, None] + 0.5) / len(points)
    scales = whitening * np.sqrt(degrees / xp.chdtri(degrees, strata))[:, None]
    ratios, axes = np.linalg.eigh(scales @ error.covariance @ scales.mT)
    standardized_noise = np.sqrt((ratios - 1).clip(0)) * rng.standard_normal(points.shape)
    noise = (root @ axes @ standardized_noise[..., None])[..., 0]
    limits = np.minimum(low, points), np.maximum(high, points)
    return np.clip(points + noise, *limits).reshape(draws.shape)


@np.errstate(all="ignore")
def _compute_derivatives(likelihoods: list[BatchLikelihood], point: np.ndarray) -> list[np.ndarray]:
    """Return each participant's gradient and Fisher information at `point`."""
    points = [np.tile(point, (len(x.time), 1)) for x in likelihoods]
    results = [
        x.compute_derivatives(y, x.compute_terms(y))
        for x, y in zip(likelihoods, points, strict=True)
    ]
    return [np.concatenate(arrays) for arrays in zip(*results, strict=True)]
