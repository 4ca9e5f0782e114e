"""Estimates that are one point for each group, with confidence intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from intertemporal.arrays import xp
from intertemporal.inference.estimate import CurveFunction, Estimate, Evaluator
from intertemporal.inference.maximum_likelihood.clustering import (
    ClusterError,
    estimate_cluster_error,
)
from intertemporal.inference.maximum_likelihood.profile_intervals import LikelihoodProfile
from intertemporal.validation import compute_interval_levels

_WALD_ITERATION_COUNT = 8
_CURVE_DIFFERENCE_STEP = 1e-3
_MAX_TRIALS_FOR_POOLED_PROFILE = 1000


@dataclass(frozen=True, kw_only=True)
class PointEstimate(Estimate):
    """A single draw, with a `covariance` for each group from which Wald intervals are computed."""

    covariance: np.ndarray

    method = "ml"
    interval_method = "wald"
    interval_name = "Wald"
    has_flagged_intervals = False
    interval_note: ClassVar[str] = (
        "Intervals were formed on the unconstrained scale, and only where the data identify a "
        "parameter."
    )
    """A sentence for a methods paragraph."""

    @property
    def maxima(self) -> np.ndarray:
        """The estimates, as (group, coordinate)."""
        return self.draws[0, 0]

    @property
    def band_mask(self) -> np.ndarray:
        """The converged groups without a flag. A Wald band is invalid on a flat likelihood."""
        return self.converged_mask & (self.parameter_flags == "").all(axis=1).to_numpy()

    def compute_point_estimates(self, evaluate: Evaluator) -> dict[str, np.ndarray]:
        """Return each quantity at `maxima`."""
        return evaluate(self.maxima, slice(None))

    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return the extremes of each quantity over an ellipsoid around `maxima`.

        A quantity such as μ is not monotone along a straight line, so the direction is iterated.
        """
        covariance, radius = self.compute_ellipsoid(compute_interval_levels(mass)[2])
        radii, groups = np.array([[-radius], [radius]]), slice(None)
        steps = 1e-5 * np.eye(self.maxima.shape[1])[:, None, None]
        intervals = {}
        for name, estimate in self.compute_point_estimates(evaluate).items():
            limits, points = np.tile(estimate, (2, 1)), np.tile(self.maxima, (2, 1, 1))
            for iteration in range(_WALD_ITERATION_COUNT):
                with np.errstate(all="ignore"):
                    above, below = (evaluate(points + x, groups)[name] for x in (steps, -steps))
                    direction = np.einsum("gij,jlg->lgi", covariance, above - below)
                    length = np.sqrt(np.einsum("lgi,ilg->lg", direction, above - below))
                    direction /= length[..., None]
                direction = np.where(np.isfinite(direction), direction, 0)
                boundary = self.maxima + radii[..., None] * direction
                values = evaluate(boundary, groups)[name]
                limits = np.where(radii < 0, np.fmin(limits, values), np.fmax(limits, values))
                points += (boundary - points) * 2 / (iteration + 2)
            intervals[name] = np.vstack([estimate, limits])
        return intervals

    def compute_ellipsoid(self, level: float) -> tuple[np.ndarray, float]:
        """Return a covariance, and the number of its standard errors to the quantile `level`."""
        return self.covariance, xp.ndtri(level)

    def compute_band(self, curve: CurveFunction, groups: np.ndarray, draw_count: int) -> np.ndarray:
        """Return the band of the delta method, on the logarithm of `curve`."""
        points = self.maxima[None, groups]
        steps = _CURVE_DIFFERENCE_STEP * np.eye(points.shape[-1])[:, None]
        above, below = (curve(points + x, groups) for x in (steps, -steps))
        with np.errstate(all="ignore"):
            slope = np.log(above / below) / (2 * _CURVE_DIFFERENCE_STEP)
            sd = np.sqrt(np.einsum("igx,gij,jgx->gx", slope, self.covariance[groups], slope))
            return curve(points, groups) * np.exp(xp.ndtri([0.5, 0.025, 0.975])[:, None, None] * sd)

    def describe_intervals(self, mass: float) -> str:
        """Return the sentence on maximum likelihood and its intervals."""
        return f"Maximum likelihood estimates, with {100 * mass:g}% {self.interval_name} intervals."

    def list_data_warnings(self) -> list[str]:
        """Return the flags too, since a maximum alone does not show its uncertainty."""
        return [*self.describe_one_sided(), *self.describe_flags()]


class ProfileEstimate(PointEstimate):
    """Maximum likelihood with profile-likelihood intervals."""

    interval_method = "profile"
    interval_name = "profile-likelihood"
    has_flagged_intervals = True
    interval_note = (
        "The likelihood-ratio cutoff had a small-sample correction, and an end that the data do "
        "not bound is given as 0 or infinity."
    )

    @cached_property
    def _profiles(self) -> dict[int, LikelihoodProfile]:
        """The likelihood regions, which all quantities share, by their number of groups."""
        return {}

    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return the range of each quantity over each group's likelihood region."""
        compute_interval_levels(mass)
        profiled_count = min(group_count or len(self.maxima), len(self.maxima))
        profile = self._profiles.setdefault(
            profiled_count, self._build_profile(np.arange(profiled_count))
        )
        estimates = self.compute_point_estimates(evaluate)
        limits = np.full((2, len(estimates), len(self.maxima)), np.nan)
        limits[..., :profiled_count] = profile.compute_limits([*estimates], evaluate, mass)
        return {name: np.array([x, *limits[:, i]]) for i, (name, x) in enumerate(estimates.items())}

    def compute_band(self, curve: CurveFunction, groups: np.ndarray, draw_count: int) -> np.ndarray:
        """Return the Wald band, widened to contain the curves at the profile limits."""
        estimate, low, high = super().compute_band(curve, groups, draw_count)
        envelope_low, envelope_high = self._build_profile(groups).compute_envelope(curve, 0.95)
        return np.array([estimate, np.fmin(low, envelope_low), np.fmax(high, envelope_high)])

    def _build_profile(self, groups: np.ndarray) -> LikelihoodProfile:
        return LikelihoodProfile(self.design, self.responses, self.maxima, groups)


class ClusteredEstimate(ProfileEstimate):
    """Pooled maximum likelihood, whose `covariance` is the jackknife's over participants."""

    interval_method = "cluster"
    interval_name = "clustered"
    interval_note = (
        "Intervals were formed on the unconstrained scale, from Student's t with Satterthwaite "
        "degrees of freedom."
    )

    @cached_property
    def _cluster_error(self) -> ClusterError:
        return estimate_cluster_error(self.design, self.responses, self.maxima[0])

    def compute_ellipsoid(self, level: float) -> tuple[np.ndarray, float]:
        """Return the ellipsoid that reaches each coordinate's Student quantile."""
        return self._cluster_error.compute_student_covariance(level)[None], 1.0

    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return Student limits from the jackknife, or profile limits if those are wider.

        The jackknife assumes a quadratic log-likelihood, which few trials or a flag rule out.
        """
        intervals = PointEstimate.compute_intervals(self, evaluate, mass)
        is_large = self.design.fitted_mask.sum() > _MAX_TRIALS_FOR_POOLED_PROFILE
        if not (is_large and (self.identifiability_flags == "").all()):
            for name, (_, low, high) in super().compute_intervals(evaluate, mass).items():
                limits = intervals[name]
                limits[1:] = np.fmin(limits[1], low), np.fmax(limits[2], high)
        return intervals

    def compute_band(self, curve: CurveFunction, groups: np.ndarray, draw_count: int) -> np.ndarray:
        """Return the Wald band."""
        return PointEstimate.compute_band(self, curve, groups, draw_count)

    def describe_intervals(self, mass: float) -> str:
        """Return the sentence on the jackknife."""
        return (
            f"Maximum likelihood estimates, with {100 * mass:g}% jackknife intervals clustered by "
            "participant."
        )
