"""The grid of designs, sample sizes and replicates of a simulation, and its execution."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.data.checks import MAX_TRIALS
from intertemporal.errors import FitWarning, InputError
from intertemporal.inference.maximum_likelihood.estimator import DEFAULT_LAPSE
from intertemporal.inference.registry import get_estimator
from intertemporal.inference.setup import Setup, build_setup
from intertemporal.models import Model, Prior
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.parallel.runner import ERROR_KEY, Runner
from intertemporal.planning.participant_distribution import ParticipantDistribution
from intertemporal.planning.population import Population, resolve_population
from intertemporal.planning.question_sets import Designs, build_question_sets, check_designs
from intertemporal.planning.simulated_study import SimulatedStudy
from intertemporal.units import convert_time
from intertemporal.validation import check_integer, check_integers

MAX_REPLICATES, MAX_PARTICIPANTS = 100_000, 100_000
MAX_JOBS, MAX_TOTAL_PARTICIPANTS = 500_000, 20_000_000
_MAX_UNCONVERGED_FRACTION = 0.05


class ConfigurationResults(NamedTuple):
    """The `job_results` of one design and sample size, by job variant and then by replicate.

    `key` has the table columns that identify the configuration. Arrays in a job result have
    participants on their first axis, and may have more than `participant_count`.
    """

    key: dict[str, Any]
    participant_count: int
    job_results: list[list[JobResult]]

    def find_successful_replicates(self, *variants: int) -> list[int]:
        """Return the indices of the replicates in which none of `variants` failed."""
        rows = enumerate(zip(*(self.job_results[v] for v in variants), strict=True))
        return [r for r, results in rows if not any(ERROR_KEY in x for x in results)]

    def stack_arrays(self, variant: int, name: str, replicates: list[int]) -> np.ndarray:
        """Stack the array `name` of `variant` in `replicates`, by (replicate, participant, ...)."""
        results = self.job_results[variant]
        return np.array([results[r][name][: self.participant_count] for r in replicates])

    def count_replicates(self, *variants: int) -> dict[str, int]:
        """Return the counts of all, failed and unconverged replicates, over `variants`."""
        successful = self.find_successful_replicates(*variants)
        replicate_count = len(self.job_results[0])
        converged_mask = [
            all(self.stack_arrays(v, "converged", [r]).all() for v in variants) for r in successful
        ]
        return {
            "replicates": replicate_count,
            "failed": replicate_count - len(successful),
            "unconverged": converged_mask.count(False),
        }


class SimulationPlan:
    """The validated designs, populations, sample sizes and replicates of a simulation."""

    def __init__(
        self,
        design: Designs,
        populations: Sequence[Population | str | Model],
        participants: Any,
        trials: Any,
        replicates: int,
        method: str,
        seed: Seed,
        runner: Runner,
        min_participants: int = 1,
    ) -> None:
        self.estimator, self.runner = get_estimator(method), runner
        designs = check_designs(design)
        minimum = max(min_participants, 2 if self.estimator.is_joint else 1)
        self.sample_sizes = check_integers("participants", participants, minimum, MAX_PARTICIPANTS)
        self.replicate_count = check_integer("replicates", replicates, 2, MAX_REPLICATES)
        first_design = next(iter(designs.values()))
        self.distributions = [resolve_population(x, first_design) for x in populations]
        self.unit = self.distributions[0].space.unit
        features = dict.fromkeys(name for x in self.distributions for name in x.model.features)
        self.question_sets = build_question_sets(designs, self.unit, features, trials)
        trial_count = self.sample_sizes[-1] * max(x.max_trial_count for _, x in self.question_sets)
        if trial_count > MAX_TRIALS // 2:
            raise InputError(
                f"A study of {trial_count:,} trials exceeds the limit of {MAX_TRIALS // 2:,}. "
                "Reduce `participants` or `trials`."
            )
        self.seed = runner.resolve_seed(seed)
        self._lapse_notes: list[str] = []

    def prepare_setup(
        self,
        distribution: ParticipantDistribution,
        fixed: Mapping[str, float],
        priors: Mapping[str, Prior],
        max_steps: int,
        formulas: Mapping[str, str] | None = None,
        join_conditions: Callable[[list[pd.DataFrame]], pd.DataFrame] = lambda frames: frames[0],
    ) -> Setup:
        """Return the `Setup` that fits the model of `distribution` to each study.

        Raise any `InputError` that every replicate would raise. `join_conditions` makes one
        study's trials from those of two conditions.
        """
        time_factor = convert_time(1.0, distribution.space.unit, self.unit)
        fixed = distribution.model.rescale(distribution.space.fixed, time_factor) | dict(fixed)
        participant_count = self.sample_sizes[-1] if self.estimator.is_joint else 1
        for _, question_set in self.question_sets:
            full_set = replace(question_set, requested_trial_count=None)
            frame = SimulatedStudy(full_set, participant_count, 0, 0).build_trials()
            choices = Choices(join_conditions([frame] * 2), self.unit)
            setup = build_setup(
                choices,
                distribution.model,
                self.estimator.name,
                fixed=fixed,
                priors=priors,
                formulas=formulas,
                max_steps=max_steps,
                seed=0,
            )
            setup.check_choices(choices)
        lapse = distribution.compute_values(distribution.centres)["lapse"]
        if (
            "lapse" not in fixed
            and "lapse" in self.estimator.default_fixed
            and (distribution.sd[-1] or not np.allclose(lapse, DEFAULT_LAPSE))
        ):
            self._lapse_notes = [
                f"The fits hold the lapse at {DEFAULT_LAPSE:g}, and the simulated people's "
                "differs. Give another value in fixed=, or use a method that estimates it."
            ]
        return setup

    def run_replicates(
        self, variants: Sequence[Callable[[SimulatedStudy], JobResult]]
    ) -> list[ConfigurationResults]:
        """Run each of the job `variants` in every replicate of every configuration.

        Separate fits run once, at the largest sample size. Smaller samples are prefixes of it.
        """
        sizes = self.sample_sizes if self.estimator.is_joint else self.sample_sizes[-1:]
        shape = (self.replicate_count, len(self.question_sets), len(sizes), len(variants))
        job_count = int(np.prod(shape))
        if job_count > MAX_JOBS or job_count * sizes[-1] > MAX_TOTAL_PARTICIPANTS:
            raise InputError(
                f"{job_count:,} simulated groups of up to {sizes[-1]:,} participants exceed the "
                f"limit of {MAX_JOBS:,} groups or {MAX_TOTAL_PARTICIPANTS:,} participants. Reduce "
                "`replicates` or `participants`, or split the simulation into separate calls."
            )
        jobs = [
            partial(
                _run_job,
                variants[v],
                SimulatedStudy(self.question_sets[d][1], sizes[s], self.seed, r),
            )
            for r, d, s, v in np.ndindex(shape)
        ]
        seconds = self.estimator.estimate_seconds(sizes[-1])
        job_results = self.runner.run_jobs(
            jobs, "study", seconds_per_job=seconds, thread_count=self.estimator.thread_count
        )
        result_grid = np.array(job_results, object).reshape(shape)
        return [
            ConfigurationResults(
                {"design": name, "participants": size, "trials": question_set.mean_trial_count},
                size,
                result_grid[:, d, s if self.estimator.is_joint else 0].T.tolist(),
            )
            for d, (name, question_set) in enumerate(self.question_sets)
            for s, size in enumerate(self.sample_sizes)
        ]

    def build_clusters(self, cluster_size: int, has_failures: bool) -> np.ndarray | None:
        """Return the replicate index of each outcome, or None if the outcomes are independent.

        A replicate's `cluster_size` outcomes are dependent if it is fitted jointly, or if
        `has_failures`, since they fail together.
        """
        is_dependent = self.estimator.is_joint or has_failures
        return np.repeat(np.arange(self.replicate_count), cluster_size) if is_dependent else None

    def build_table_attributes(
        self,
        configurations: list[ConfigurationResults],
        title: str,
        notes: list[str],
        failure_treatment: str,
    ) -> dict[str, Any]:
        """Return the keywords of `PlanningTable.from_rows`, and warn of failures.

        `failure_treatment` completes the sentence "... simulations, which" in the failure note.
        """
        is_joint = self.estimator.is_joint
        jobs = [
            (configuration.key | {"replicate": replicate}, result)
            for configuration in configurations
            if is_joint or configuration.participant_count == self.sample_sizes[-1]
            for variant_results in configuration.job_results
            for replicate, result in enumerate(variant_results)
        ]
        failures = pd.DataFrame(
            [key | {"error": result[ERROR_KEY]} for key, result in jobs if ERROR_KEY in result],
            columns=[*configurations[0].key, "replicate", "error"],
        )
        masks = [x["converged"][: 1 if is_joint else None] for _, x in jobs if ERROR_KEY not in x]
        converged_mask = np.concatenate([np.ones(0, bool), *masks])
        warning_notes = []
        if len(failures):
            warning_notes.append(
                f"FAILED: {len(failures):,} of {len(jobs):,} simulations, which "
                f"{failure_treatment}. See .failures. The first error was {failures['error'][0]}"
            )
        if unconverged_count := int((~converged_mask).sum()):
            warning_notes.append(
                f"NOT CONVERGED: {unconverged_count:,} of {len(converged_mask):,} fits. Their "
                "estimates are kept."
            )
        if len(failures) or unconverged_count > _MAX_UNCONVERGED_FRACTION * len(converged_mask):
            warnings.warn(" ".join(warning_notes), FitWarning, stacklevel=3)
        heading = f"Simulated under {title}, and fitted by {self.estimator.name!r}."
        notes = [heading, *notes, *self._lapse_notes, *warning_notes]
        return {"notes": notes, "failures": failures, "seed": self.seed, "title": title}


def _run_job(variant: Callable[[SimulatedStudy], JobResult], study: SimulatedStudy) -> JobResult:
    """Return the result of `variant` for `study`, or a failure result if it raises."""
    try:
        with np.errstate(all="ignore"):
            return variant(study)
    except Exception as error:  # A user's model may raise any type, and other jobs must continue.
        return {ERROR_KEY: f"{type(error).__name__}: {error}"}
