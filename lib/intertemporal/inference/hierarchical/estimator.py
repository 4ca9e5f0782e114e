"""The joint posterior of participants and their population. This module does not import JAX."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.design import Design
from intertemporal.inference.estimate import format_names
from intertemporal.inference.estimator import Estimator, check_prior_draw_count
from intertemporal.inference.population.diagnostics import compute_r_hat
from intertemporal.inference.population.draws import (
    MAX_PARTICIPANT_R_HAT,
    MIN_CONVERGED_SHARE,
    PopulationDraws,
)
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.population.prior_sampling import sample_population_prior
from intertemporal.inference.posterior import Posterior
from intertemporal.models.observation import Responses
from intertemporal.parallel.runner import Runner

if TYPE_CHECKING:
    from intertemporal.inference.setup import Setup

CHAIN_COUNT = 4


@dataclass(frozen=True, kw_only=True)
class HierarchicalPosterior(HierarchicalDraws, Posterior):
    """It has converged if the population has, and nearly all participants' parameters."""

    method = "hierarchical"
    flag_message = "Participants' estimates lean mostly on the population for {}."

    @classmethod
    def from_population(
        cls, population: PopulationDraws, responses: Responses, seed: int
    ) -> "HierarchicalPosterior":
        """Return the posterior of `population`, with each participant's diagnostics and flags."""
        hierarchy = population.hierarchy
        effects = np.moveaxis(population.effects[..., : hierarchy.varying_count], (0, 1), (2, 3))
        r_hat = compute_r_hat(effects.reshape(-1, *effects.shape[2:])).reshape(effects.shape[:2])
        failure_count = (~(r_hat < MAX_PARTICIPANT_R_HAT)).sum(axis=1)
        advice = (
            f"R-hat is not below {MAX_PARTICIPANT_R_HAT}; raise max_steps before you use "
            "their estimates"
        )
        diagnostics = {
            "r_hat": r_hat.max(axis=1),
            "unsettled_parameters": failure_count,
            "trouble": np.where(failure_count, advice, ""),
        }
        points = hierarchy.compute_participant_points(population.effects)
        sd = np.median(np.linalg.norm(population.root, axis=-1), axis=(0, 1))
        sd = np.pad(sd, (0, len(hierarchy.effect_term_indices) - len(sd)), constant_values=np.inf)
        between_sd = sd[[term.column_index == 0 for term in hierarchy.effects]]
        within_sd = np.array([x.std(axis=(0, 1), dtype=float) for x in np.moveaxis(points, 2, 0)])
        return cls(
            design=hierarchy.design,
            responses=responses,
            draws=points,
            seed=seed,
            population=population,
            diagnostics=pd.DataFrame(diagnostics, hierarchy.design.groups),
            identifiability_flags=np.where(within_sd > 0.75 * between_sd, "mostly population", ""),
        )

    @property
    def converged_share(self) -> float:
        """The share of participants' parameters whose R-hat passes."""
        failure_count = self.diagnostics["unsettled_parameters"].mean()
        return 1 - failure_count / self.population.hierarchy.varying_count

    @property
    def converged_mask(self) -> np.ndarray:
        """Whether the one run that includes everyone converged, for each participant."""
        converged = (
            not self.population.failure_message and self.converged_share >= MIN_CONVERGED_SHARE
        )
        return np.full(len(self.diagnostics), converged)

    def describe_convergence(self) -> list[str]:
        """Return the population's diagnostics, and the participants whose R-hat is high."""
        population, messages = self.population, self.diagnostics["trouble"]
        r_hat, ess = population.diagnostics["r_hat"].max(), population.diagnostics["ess_bulk"].min()
        success = f"the population has R-hat up to {r_hat:.4f} and bulk ESS from {ess:.0f}"
        failures = messages[messages != ""]
        return [
            f"{'Converged' if self.converged else 'NOT CONVERGED'} after {population.steps:,} "
            f"steps of {len(self.draws)} chains: {population.failure_message or success}.",
            "Divergent trajectories: {:.2%} of the population's, {:.2%} of people's.".format(
                *population.divergences
            ),
            *(f"Participant {format_names(failures.index)}: {x}." for x in failures.iloc[:1]),
        ]

    def list_data_warnings(self) -> list[str]:
        """Return none, since the population stands in for a participant's weak data."""
        return []


class HierarchicalEstimator(Estimator):
    """Chains that run until their diagnostics pass."""

    name = "hierarchical"
    title = "a hierarchical model"
    estimate_types = (HierarchicalPosterior,)
    is_joint = True
    packages = ("JAX",)
    thread_count = CHAIN_COUNT

    def estimate_seconds(self, group_count: int) -> float:
        """Return a duration that includes compilation."""
        return 15.0

    def check_design(self, setup: "Setup", design: Design) -> None:
        """Check the formulas and their priors against `design`."""
        build_hierarchy(setup, design)

    def sample_prior(self, setup: "Setup", design: Design, draw_count: int) -> HierarchicalDraws:
        """Return independent draws of populations and their participants."""
        hierarchy = build_hierarchy(setup, design)
        draw_count = check_prior_draw_count(
            draw_count, len(design.groups) * len(hierarchy.effect_term_indices)
        )
        rng = np.random.default_rng(setup.seed)
        population = sample_population_prior(hierarchy, draw_count, rng)
        points = hierarchy.compute_participant_points(population.effects)
        return HierarchicalDraws(
            design=design, draws=points, seed=setup.seed, population=population
        )

    def fit(
        self, setup: "Setup", design: Design, responses: Responses, runner: Runner
    ) -> HierarchicalPosterior:
        """Return the posterior."""
        hierarchy = build_hierarchy(setup, design)
        if find_spec("jax") is None:
            raise InputError(
                "A hierarchical fit needs JAX, which is not installed and has no wheel for Intel "
                "Macs or Windows on ARM. Fit each participant with method='emcee' or 'ml', or run "
                "this fit on Linux (WSL included), Apple silicon or x86-64 Windows, after "
                "`pip install jax`. A fit that was saved there opens here."
            )
        from intertemporal.inference.hierarchical import sampling  # This imports JAX.

        return sampling.sample_posterior(
            hierarchy, responses, setup.seed, setup.max_steps, runner.progress
        )


def build_hierarchy(setup: "Setup", design: Design) -> Hierarchy:
    """Return the hierarchical model of `design` under the formulas and priors of `setup`."""
    priors = {name: prior for name, prior in setup.priors.items() if ":" in name}
    options = setup.lkj, setup.common_lapse_formula, setup.legacy
    return Hierarchy(design, setup.formulas, priors, *options)
