"""Profile intervals of maximum likelihood: calibration, nuisance limits and caching."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from intertemporal.arrays import xp
from intertemporal.inference.aggregated_trials import group_trials
from intertemporal.inference.design import Design
from intertemporal.inference.estimate import Evaluator
from intertemporal.inference.maximum_likelihood.batches import iterate_batches
from intertemporal.inference.maximum_likelihood.fisher_scoring import maximize_from_starts
from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood
from intertemporal.inference.maximum_likelihood.likelihood_region import LikelihoodRegion, Objective
from intertemporal.inference.maximum_likelihood.search_box import SearchBox, generate_lattice
from intertemporal.models.observation import Responses
from intertemporal.models.rules import RULES

_MAX_NOISE_RATIO = 2.0
_CELLS_PER_BATCH = 16_000
_START_COUNT = 8


def compute_cutoff(
    mass: float, trial_count: np.ndarray, informative_count: np.ndarray, dimension: int
) -> np.ndarray:
    """Return the largest likelihood-ratio statistic that an interval of this `mass` accepts.

    It is the χ²(1) quantile times a Bartlett-type factor, which tends to 1 as `informative_count`,
    the sum of 4P(1 - P) over trials, grows. With very few trials the statistic is bounded, so
    the factor is smaller again. The constants were calibrated by simulation.
    """
    excess = 0.7 * np.sqrt(dimension / 2) * trial_count / (trial_count + 6)
    return xp.ndtri((1 + mass) / 2) ** 2 * (1 + excess / (1 + informative_count / (5 * dimension)))


class _RegionBatch(NamedTuple):
    """Some `rows` of a profile, with one region for the noise and one for other quantities."""

    rows: np.ndarray
    region: LikelihoodRegion
    noise_region: LikelihoodRegion


@dataclass(frozen=True)
class LikelihoodProfile:
    """The likelihood regions of `groups`, around `maxima` of shape (group, coordinate)."""

    design: Design
    responses: Responses
    maxima: np.ndarray
    groups: np.ndarray

    @cached_property
    def _regions(self) -> dict[float, list[_RegionBatch]]:
        return {}

    @cached_property
    def _noise_mask(self) -> np.ndarray:
        """A mask of the noise coordinate of a discount function's choice rule, if it is free."""
        model = self.design.model
        name = RULES[model.rule].parameter.name if model.log_discount else None
        return np.array([p.name == name for p in self.design.space.free])

    def compute_limits(self, names: list[str], evaluate: Evaluator, mass: float) -> np.ndarray:
        """Return the intervals of the quantities `names` for `groups`, as (2, name, group).

        `evaluate` receives indices into the design's groups. Each interval contains the estimate.
        """
        limits = np.empty((2, len(names), len(self.groups)))
        with np.errstate(all="ignore"):
            if mass not in self._regions:
                self._regions[mass] = self._build_regions(mass)
            for batch in self._regions[mass]:
                # In a small batch, several quantities share the overhead of each iteration.
                size = max(1, _CELLS_PER_BATCH // batch.region.likelihood.cells.count.size)
                for block in (slice(x, x + size) for x in range(0, len(names), size)):
                    limits[:, block, batch.rows] = self._compute_ranges(
                        batch, names[block], evaluate
                    )
            values = evaluate(self.maxima[self.groups], self.groups)
        estimates = [values[name] for name in names]
        return np.array([np.fmin(limits[0], estimates), np.fmax(limits[1], estimates)])

    def _compute_ranges(
        self, batch: _RegionBatch, names: list[str], evaluate: Evaluator
    ) -> np.ndarray:
        """Return the range of each of `names` in `batch`, as (2, name, row), from one search."""
        noise_names = np.array([p.name for p in self.design.space.free])[self._noise_mask]
        regions = [batch.noise_region if x in noise_names else batch.region for x in names]

        def evaluate_rows(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
            name_index, batch_index = np.divmod(rows, len(batch.rows))
            values = evaluate(points, self.groups[batch.rows[batch_index]])
            return np.select(
                [name_index == i for i in range(len(names))], [values[x] for x in names]
            )

        limits = LikelihoodRegion.concatenate(regions).compute_range(evaluate_rows)
        return limits.reshape(2, len(names), -1)

    def compute_envelope(self, objective: Objective, mass: float) -> np.ndarray:
        """Return the extremes of a vector `objective` over the known points of each region.

        The result is (2, group, component). It can be narrower than the true range, since
        `objective` is not optimised.
        """
        with np.errstate(all="ignore"):
            batches = self._build_regions(mass)
            values = [objective(x.region.points, self.groups[x.rows]) for x in batches]
        limits = np.concatenate([[np.fmin.reduce(x), np.fmax.reduce(x)] for x in values], axis=1)
        return limits[:, np.argsort(np.concatenate([x.rows for x in batches]))]

    def _build_regions(self, mass: float) -> list[_RegionBatch]:
        trials = group_trials(self.design, self.responses)
        return [
            _RegionBatch(
                rows,
                *self._build_batch_regions(
                    x.profile_nuisance(), self.maxima[self.groups[rows]], mass
                ),
            )
            for rows, x in iterate_batches(self.design, trials, self.groups, _CELLS_PER_BATCH)
        ]

    def _build_batch_regions(
        self, likelihood: BatchLikelihood, maxima: np.ndarray, mass: float
    ) -> tuple[LikelihoodRegion, LikelihoodRegion]:
        """Return the `region` and `noise_region` of each row of `likelihood` for this `mass`."""
        rows, dimension = np.arange(len(maxima)), maxima.shape[1]
        centre, width, bounds = SearchBox.from_design(self.design)
        # Unlimited noise predicts P = 1/2 whatever the other parameters, so on a short task it
        # would leave both ends of every interval open.
        noise_limit = np.maximum(centre + width, maxima + np.log(_MAX_NOISE_RATIO))
        upper_limit = np.where(self._noise_mask, noise_limit, np.inf)
        high = np.minimum(bounds[1], upper_limit)

        candidates = np.clip(
            centre + 1.25 * width * generate_lattice(dimension, 16)[:, None], bounds[0], high
        )
        ranking = likelihood.rank_candidates(candidates)[0]
        starts = np.concatenate([maxima[None], candidates[ranking[:_START_COUNT], rows]])
        points, log_likelihood = maximize_from_starts(
            likelihood, rows, starts, (bounds[0], high), 12, 1e-3
        )
        best = points[log_likelihood.argmax(axis=0), rows]

        informative_count = likelihood.count_informative_trials(likelihood.compute_terms(best))
        counts = likelihood.cells.count.sum(axis=1), informative_count
        # Each fitted parameter biases the noise downwards, so its interval needs a larger cutoff.
        threshold, noise_threshold = (
            log_likelihood.max(axis=0) - compute_cutoff(mass, *counts, x) / 2
            for x in (dimension, 2 * dimension)
        )
        points = np.where((log_likelihood >= threshold)[..., None], points, best)
        distance = (((points - centre) / width) ** 2).sum(axis=-1)
        central_points = points[distance.argmin(axis=0), rows]
        region = LikelihoodRegion(likelihood, threshold, points, bounds, upper_limit)
        region = region.add_coordinate_extremes(central_points)
        no_limit = np.full_like(upper_limit, np.inf)
        return region, replace(region, threshold=noise_threshold, upper_limit=no_limit)
