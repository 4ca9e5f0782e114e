"""The simulation and the significance tests of a study with a control and a treatment condition."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from intertemporal.inference.setup import Setup
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.planning.participant_distribution import ParticipantDistribution
from intertemporal.planning.simulated_study import (
    RandomStream,
    SimulatedStudy,
    compute_median_quantities,
    compute_reported_quantities,
)
from intertemporal.planning.simulation_plan import ConfigurationResults

CONDITIONS = ("control", "treatment")


@dataclass(frozen=True)
class TwoConditionExperiment:
    """Simulates and fits two conditions. `effect_sd` is the SD of individual effects."""

    distribution: ParticipantDistribution
    setup: Setup
    is_paired: bool
    effect_sd: np.ndarray

    def build_job_variants(
        self, shifts: list[np.ndarray]
    ) -> list[Callable[[SimulatedStudy], JobResult]]:
        """Return a job variant for each of `shifts`, of which the first must be zero.

        Separate fits share one control condition, which is an extra last variant.
        """
        if self.setup.estimator.is_joint:
            return [partial(self._fit_jointly, shift) for shift in shifts]
        arms = [*((1, shift) for shift in shifts), (0, shifts[0])]
        return [partial(self._fit_condition, *arm) for arm in arms]

    def _simulate_condition(
        self, condition: int, shift: np.ndarray, study: SimulatedStudy
    ) -> pd.DataFrame:
        """Return the responses in `condition`: 0 for control, or 1 for treatment, with `shift`."""
        group = 0 if self.is_paired else condition
        points = study.sample_points(self.distribution, group)
        rng = study.create_rng(RandomStream.EFFECTS)
        individual_effects = self.effect_sd * rng.standard_normal(points.shape)
        # Each condition gets half of an individual effect, so that their variances are equal.
        points = points + condition * shift + (condition - 0.5) * individual_effects
        return study.simulate_responses(self.distribution, points, group, condition)

    def _fit_condition(self, condition: int, shift: np.ndarray, study: SimulatedStudy) -> JobResult:
        """Return each participant's estimates in `condition`."""
        frame = self._simulate_condition(condition, shift, study)
        estimate = study.fit_responses(self.setup, frame, condition)
        return {
            "estimates": compute_median_quantities(estimate),
            "converged": estimate.converged_mask,
        }

    def _fit_jointly(self, shift: np.ndarray, study: SimulatedStudy) -> JobResult:
        """Return, for each quantity, twice the smaller posterior tail of its difference from 0."""
        frames = [self._simulate_condition(condition, shift, study) for condition in (0, 1)]
        estimate = study.fit_responses(self.setup, join_conditions(self.is_paired, frames))
        compute_points = estimate.get_population("A contrast").compute_typical_points
        control, treatment = (
            compute_reported_quantities(estimate, compute_points({"condition": x}), 0)
            for x in CONDITIONS
        )
        tails = [np.mean(x, axis=(0, 1)) for x in (treatment >= control, treatment <= control)]
        return {"p": (2 * np.min(tails, axis=0)).clip(max=1), "converged": estimate.converged_mask}


def join_conditions(is_paired: bool, frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Return both conditions' `frames` as one study, with distinct IDs unless `is_paired`."""
    control, treatment = (x.assign(condition=c) for x, c in zip(frames, CONDITIONS, strict=True))
    if not is_paired:
        treatment["participant"] += control["participant"].max() + 1
    return pd.concat([control, treatment], ignore_index=True)


def compute_p_values(
    configuration: ConfigurationResults,
    variant: int,
    quantity_indices: list[int],
    test: str,
    is_paired: bool,
) -> np.ndarray:
    """Return the p values of `test` for `variant`, by (replicate, quantity), NaN if undefined."""
    from scipy import stats

    p_values = np.full((len(configuration.job_results[0]), len(quantity_indices)), np.nan)
    if test == "posterior":
        for r in configuration.find_successful_replicates(variant):
            p_values[r] = configuration.job_results[variant][r]["p"][quantity_indices]
    elif successful := configuration.find_successful_replicates(variant, -1):
        arms = (configuration.stack_arrays(v, "estimates", successful) for v in (variant, -1))
        estimates = np.array([arm[..., quantity_indices] for arm in arms])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            # Estimates at the same bound must tie, despite rounding error that depends on the unit.
            scale = np.median(np.abs(estimates), axis=(0, 2), keepdims=True).clip(1e-12)
            x, y = (estimates - np.median(estimates, axis=(0, 2), keepdims=True)) / scale
            if test == "t":
                t_test = stats.ttest_rel if is_paired else partial(stats.ttest_ind, equal_var=False)
                result = t_test(x, y, axis=1)
            elif is_paired:
                differences = np.where(x == y, 0, x - y).round(9)
                result = stats.wilcoxon(differences, method="asymptotic", axis=1)
            else:
                result = stats.mannwhitneyu(x.round(9), y.round(9), method="asymptotic", axis=1)
        p_values[successful] = result.pvalue
    return p_values
