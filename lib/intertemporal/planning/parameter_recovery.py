"""`recover_parameters`: fit simulated participants, and compare estimates with true values."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed, xp
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.ensemble.sampler import MAX_STEPS
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.maximum_likelihood.estimates import PointEstimate
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.setup import Setup
from intertemporal.models import Model, Prior
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.parallel.runner import CheckpointDirectory, Runner, Workers
from intertemporal.planning import monte_carlo
from intertemporal.planning.participant_distribution import (
    ParticipantDistribution,
    list_derived_quantities,
)
from intertemporal.planning.population import Population
from intertemporal.planning.question_sets import Designs
from intertemporal.planning.simulated_study import (
    SimulatedStudy,
    compute_median_quantities,
    compute_reported_quantities,
)
from intertemporal.planning.simulation_plan import ConfigurationResults, SimulationPlan
from intertemporal.planning.tables import PlanningTable
from intertemporal.validation import check_mapping, check_positive, compute_interval_levels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("bias", "rmse", "median_error", "coverage", "correlation", "flagged")
_INTERVAL_COLUMNS = ("estimate", "low", "high")


class ParameterRecovery(PlanningTable):
    """The table of `recover_parameters`. `details` has every true value, estimate and interval."""

    def plot(self, measure: str | None = None, level: str = "participant") -> "Figure":
        """Plot estimates against true values at `level`, or the column `measure` by study size."""
        from intertemporal.plots import planning

        rows = self._select_level(level)
        if measure is None:
            if self.details.empty:
                raise InputError("Every replicate failed, so there is nothing to plot.")
            return planning.draw_recovered_estimates(
                self.details[self.details["level"] == level], self
            )
        if measure not in MEASURES:
            raise build_unknown_name_error("measure", measure, MEASURES)
        if rows[measure].isna().all():
            raise InputError(
                f"{measure!r} is undefined in every {level!r} row, so there is nothing to plot. "
                "Choose another `measure` or `level`."
            )
        target = {"bias": 0.0, "coverage": self.attrs["mass"]}.get(measure)
        return planning.draw_measure_curves(rows, measure, target)


def recover_parameters(
    design: Designs,
    population: Population | str | Model,
    *,
    participants: int | Sequence[int] = 20,
    trials: int | Sequence[int] | None = None,
    replicates: int = 50,
    method: str = "ml",
    mass: float = 0.95,
    participant_intervals: bool = True,
    fixed: Mapping[str, float] | None = None,
    priors: Mapping[str, Prior] | None = None,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    workers: Workers = None,
    checkpoint: CheckpointDirectory = None,
    progress: bool = True,
) -> ParameterRecovery:
    """Simulate studies, fit them, and measure bias, error and the coverage of intervals.

    The table has a row for each design, size, `level` and quantity. The level is that of each
    `"participant"`'s estimate, or that of the `"population"`'s mean, which after separate fits is
    the mean of the estimates with a t interval. `median_error` is the median absolute error,
    `correlation` is with the true values, and `flagged` is the fraction of flagged estimates.
    Each measure has its Monte Carlo standard error in the column that ends in `_mc`.

    Args:
        design: `Choices`, or a dict of named `Choices`. See `check_design`.
        population: A `Population`, or a model to sample participants from its prior.
        participants: The number of participants in a study, or a list of such numbers.
        trials: Numbers of trials per participant, which replace the design's. See `check_design`.
        replicates: The number of studies to simulate for each design and size.
        method: `"ml"`, `"emcee"` or `"hierarchical"`, as in `fit`.
        mass: The nominal coverage of the intervals.
        participant_intervals: With `False`, skip each participant's interval, which takes most of
            the time after `"ml"`. Their coverage is then NaN.
        fixed: The fits' fixed values, in the population's unit. They may differ from the true ones.
        priors: The fits' priors, as in `fit`.
        max_steps: As in `fit`.
        seed: Reproduces the table, for any number of workers.
        workers: A number of processes, or a Dask `Client`. By default every core is used, once
            that would save time.
        checkpoint: A directory that stores each study as it finishes. A later call runs only the
            studies that are not stored there.
        progress: Show a progress bar if the run takes more than a second.
    """
    runner, fixed = Runner(progress, workers, checkpoint), check_mapping("fixed", fixed)
    mass = check_positive("mass", mass, 1, example=0.95)
    plan = SimulationPlan(
        design, [population], participants, trials, replicates, method, seed, runner
    )
    (distribution,) = plan.distributions
    setup = plan.prepare_setup(distribution, fixed, check_mapping("priors", priors), max_steps)
    quantities = distribution.list_quantities(fixed)
    true_means = distribution.centres.mean(axis=0)[distribution.find_estimated_indices(fixed)]
    configurations = plan.run_replicates(
        [partial(_simulate_and_fit, distribution, setup, mass, bool(participant_intervals))]
    )
    rows, details = [], []
    for configuration in configurations:
        successful = configuration.find_successful_replicates(0)
        counts = configuration.count_replicates(0)
        levels = {"participant": _collect_participants(configuration, successful, len(quantities))}
        if configuration.participant_count > 1:
            levels["population"] = _collect_population_means(
                configuration, successful, levels["participant"]["estimate"], true_means, mass
            )
        for level, arrays in levels.items():
            is_individual = level == "participant"
            cluster_size = configuration.participant_count if is_individual else 1
            identifiers = {
                "replicate": np.repeat(successful, cluster_size),
                "person": np.tile(np.arange(cluster_size), len(successful))
                if is_individual
                else -1,
            }
            for j, q in enumerate(quantities[: arrays["truth"].shape[-1]]):
                columns = identifiers | {name: x[..., j].ravel() for name, x in arrays.items()}
                key = configuration.key | {"level": level, "parameter": q.name}
                measures = _compute_measures(columns, cluster_size, plan)
                if is_individual and not participant_intervals:
                    measures |= {"coverage": np.nan, "coverage_mc": np.nan}
                rows.append(key | {"unit": q.dimension.label(plan.unit)} | measures | counts)
                details.append(pd.DataFrame(key | columns))
    notes = [f"Coverage is that of {100 * mass:g}% intervals."]
    if not plan.estimator.uses_priors:
        notes[0] += " It counts flagged estimates too."
    failure_treatment = "count as intervals that missed, and have no error to count"
    attributes = plan.build_table_attributes(
        configurations, distribution.model.title, notes, failure_treatment
    )
    return ParameterRecovery.from_rows(rows, details, mass=mass, **attributes)


def _simulate_and_fit(
    distribution: ParticipantDistribution,
    setup: Setup,
    mass: float,
    has_intervals: bool,
    study: SimulatedStudy,
) -> JobResult:
    """Return the true values, estimates, intervals of `mass` and flags of one `study`."""
    points = study.sample_points(distribution)
    estimate = study.fit_responses(setup, study.simulate_responses(distribution, points))
    names = [p.sound_name for p in estimate.design.space.free if p.name != "lapse"]
    flags = estimate.flags[names + [q.name for q in list_derived_quantities(distribution.model)]]
    if has_intervals:
        intervals = _compute_intervals(estimate, mass)
    else:
        medians = compute_median_quantities(estimate)
        intervals = np.stack([medians, *[np.full_like(medians, np.nan)] * 2])
    result = {
        "truth": distribution.compute_true_quantities(points, setup.fixed),
        "intervals": np.moveaxis(intervals, 0, -1),
        "flagged": (flags != "").to_numpy(),
        "converged": estimate.converged_mask,
    }
    if isinstance(estimate, HierarchicalDraws):
        typical_points = estimate.population.compute_typical_points({})
        draws = compute_reported_quantities(estimate, typical_points, 0)
        result["means"] = np.quantile(draws, compute_interval_levels(mass), axis=(0, 1)).T
    return result


def _compute_intervals(estimate: Estimate, mass: float) -> np.ndarray:
    """Return estimates and intervals of `mass`, by (quantile level, participant, quantity)."""
    levels = compute_interval_levels(mass)
    if not isinstance(estimate, PointEstimate):
        draws = compute_reported_quantities(estimate, estimate.draws)
        return np.quantile(draws, levels, axis=(0, 1))
    space, fit_intervals = estimate.design.space, estimate.compute_parameter_intervals(None, mass)
    # A fit reports no interval for the difference of two parameters, so that gets a Wald interval.
    errors = np.sqrt(estimate.covariance.diagonal(axis1=1, axis2=2))
    wald_points = estimate.draws[0] + xp.ndtri(levels)[:, None, None] * errors
    intervals = compute_reported_quantities(estimate, wald_points)
    parameters = [p for p in space.free if p.name != "lapse"]
    for index, p in enumerate(parameters):
        if not p.exceeds:
            intervals[1:, :, index] = p.unconstrain(fit_intervals[p.sound_name][1:])
    for index, q in enumerate(list_derived_quantities(space.model), len(parameters)):
        intervals[..., index] = fit_intervals[q.name]
    return intervals


def _collect_participants(
    configuration: ConfigurationResults, replicates: list[int], quantity_count: int
) -> dict[str, np.ndarray]:
    """Return true values, estimates, intervals and flags, by (replicate, participant, quantity)."""
    shape = (len(replicates), configuration.participant_count, quantity_count)
    stack_arrays = partial(configuration.stack_arrays, 0, replicates=replicates)
    intervals = np.moveaxis(stack_arrays("intervals").reshape(*shape, 3), -1, 0)
    return {
        "truth": stack_arrays("truth").reshape(shape),
        **dict(zip(_INTERVAL_COLUMNS, intervals, strict=True)),
        "flagged": stack_arrays("flagged").reshape(shape),
    }


def _collect_population_means(
    configuration: ConfigurationResults,
    replicates: list[int],
    participant_estimates: np.ndarray,
    true_means: np.ndarray,
    mass: float,
) -> dict[str, np.ndarray]:
    """Return `true_means` with their estimates and intervals, by (replicate, coordinate).

    After separate fits, the interval is a t interval of `mass` on `participant_estimates`.
    """
    results = [configuration.job_results[0][r] for r in replicates]
    if results and "means" in results[0]:
        intervals = np.moveaxis(np.array([x["means"][: len(true_means)] for x in results]), -1, 0)
    else:
        estimates = participant_estimates[..., : len(true_means)]
        error = estimates.std(axis=1, ddof=1) / np.sqrt(configuration.participant_count)
        t = xp.stdtrit(configuration.participant_count - 1, compute_interval_levels(mass))
        intervals = estimates.mean(axis=1) + t[:, None, None] * error
    return {
        "truth": np.broadcast_to(true_means, intervals[0].shape),
        **dict(zip(_INTERVAL_COLUMNS, intervals, strict=True)),
    }


def _compute_measures(
    columns: dict[str, Any], cluster_size: int, plan: SimulationPlan
) -> dict[str, Any]:
    """Return `MEASURES` from one quantity's `columns`, with `cluster_size` rows per replicate."""
    truth, estimate, replicate = columns["truth"], columns["estimate"], columns["replicate"]
    success_mask = np.isin(np.repeat(np.arange(plan.replicate_count), cluster_size), replicate)
    covered_mask = np.zeros_like(success_mask)
    covered_mask[success_mask] = (columns["low"] <= truth) & (truth <= columns["high"])
    clusters = replicate if plan.estimator.is_joint else None
    with np.errstate(invalid="ignore"):
        error = estimate - truth
    absolute_error = np.where(np.isnan(error), np.inf, abs(error))
    return monte_carlo.build_columns(
        bias=monte_carlo.estimate_mean(error, clusters),
        rmse=monte_carlo.estimate_root_mean_square(error, clusters),
        median_error=monte_carlo.estimate_median(absolute_error, clusters),
        coverage=monte_carlo.estimate_rate(
            covered_mask, plan.build_clusters(cluster_size, not success_mask.all())
        ),
        correlation=monte_carlo.estimate_correlation(truth, estimate, clusters),
        flagged=monte_carlo.estimate_rate(columns.get("flagged", np.array([])), clusters),
    )
