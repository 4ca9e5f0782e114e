"""Each group's posterior under the single-participant prior, sampled separately with emcee."""

from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from intertemporal.inference.aggregated_trials import AggregatedTrials, group_trials
from intertemporal.inference.design import Design
from intertemporal.inference.ensemble.sampler import EnsembleRun, sample_ensemble
from intertemporal.inference.estimate import Evaluator
from intertemporal.inference.estimator import Estimator
from intertemporal.inference.maximum_likelihood.clustering import has_clusters, widen_draws
from intertemporal.inference.posterior import Posterior
from intertemporal.inference.space import Space
from intertemporal.models.observation import Responses
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.parallel.runner import Runner

if TYPE_CHECKING:
    from intertemporal.inference.setup import Setup

_SECONDS_PER_GROUP = 0.7
_CELLS_PER_BLOCK = 500_000
_DIAGNOSTIC_COLUMNS = ["steps", "autocorrelation_time", "stuck_walkers", "trouble"]


class EnsemblePosterior(Posterior):
    """Draws in which each walker is a chain."""

    method = "emcee"

    def describe_convergence(self) -> list[str]:
        """Return the failures or, if there are none, the shortest chain's length."""
        if not self.converged:
            return super().describe_convergence()
        length = (self.diagnostics["steps"] / self.diagnostics["autocorrelation_time"]).min()
        return [f"Converged: at least {length:.0f} autocorrelation times, and no stuck walker."]


class ClusteredPosterior(EnsemblePosterior):
    """A pooled posterior, whose intervals include the error between participants."""

    interval_method = "cluster"
    interval_name = "clustered"

    @cached_property
    def reported_draws(self) -> np.ndarray:
        """The draws, widened to the jackknife covariance."""
        return widen_draws(self.design, self.responses, self.draws, self.seed)

    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return widened limits around medians to which widening adds no Monte Carlo error."""
        intervals = super().compute_intervals(evaluate, mass)
        for name, median in self.compute_point_estimates(evaluate).items():
            intervals[name][0] = median
        return intervals

    def describe_intervals(self, mass: float) -> str:
        """Return the sentence on the widened posterior."""
        return (
            f"Posterior medians, with {100 * mass:g}% equal-tailed intervals from a posterior that "
            "is widened by a jackknife clustered by participant."
        )


class EnsembleEstimator(Estimator):
    """One run of emcee for each group."""

    name = title = "emcee"
    estimate_types = (EnsemblePosterior, ClusteredPosterior)
    packages = ("emcee",)

    def estimate_seconds(self, group_count: int) -> float:
        """Return a duration that is proportional to `group_count`."""
        return _SECONDS_PER_GROUP * group_count

    def fit(
        self, setup: "Setup", design: Design, responses: Responses, runner: Runner
    ) -> EnsemblePosterior:
        """Return each group's posterior."""
        scales = list(zip(*design.scale, strict=True))
        cells = group_trials(design, responses).split_groups()
        seeds = np.random.SeedSequence(setup.seed).spawn(len(scales))
        options = setup.max_steps, runner.progress and len(scales) == 1
        jobs = [
            partial(_sample_group, design.space, *arguments, *options)
            for arguments in zip(cells, scales, seeds, strict=True)
        ]
        runner = replace(runner, progress=runner.progress and len(scales) > 1)
        runs = [
            EnsembleRun(**result)
            for result in runner.run_jobs(jobs, "fit", seconds_per_job=_SECONDS_PER_GROUP)
        ]
        draws = np.stack([run.draws for run in runs], axis=2)
        diagnostics = [
            (run.step_count, run.autocorrelation_time, run.stuck_walker_count, run.failure_message)
            for run in runs
        ]
        prior_sd = np.array([design.space.person_prior(*scale)[1] for scale in scales])
        is_prior_dominated = draws.std(axis=(0, 1)) > 0.75 * prior_sd
        return (ClusteredPosterior if has_clusters(design) else EnsemblePosterior)(
            design=design,
            responses=responses,
            draws=draws,
            seed=setup.seed,
            diagnostics=pd.DataFrame(diagnostics, design.groups, _DIAGNOSTIC_COLUMNS),
            identifiability_flags=np.where(is_prior_dominated, "mostly prior", ""),
        )


def _sample_group(
    space: Space,
    cells: AggregatedTrials,
    scale: tuple[float, float],
    seed: np.random.SeedSequence,
    max_steps: int,
    progress: bool,
) -> JobResult:
    mean, sd = space.person_prior(*scale)
    block_size = max(1, _CELLS_PER_BLOCK // len(cells.count))

    def compute_log_posterior(points: np.ndarray) -> np.ndarray:
        total = -0.5 * (((points - mean) / sd) ** 2).sum(axis=1)
        for start in range(0, len(points), block_size):
            block = slice(start, start + block_size)
            values = space.values(list(points[block].T[..., None]), *scale)
            total[block] += cells.compute_log_density(space.model, values) @ cells.count
        return np.where(np.isnan(total), -np.inf, total)

    return asdict(sample_ensemble(compute_log_posterior, mean, sd, seed, max_steps, progress))
