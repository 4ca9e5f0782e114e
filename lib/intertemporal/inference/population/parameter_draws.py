"""Draws of participants' parameters together with draws of their population."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from intertemporal.inference.draws import DrawIndices, GroupPrior, ParameterDraws
from intertemporal.inference.population.draws import DRAW_FIELDS, PopulationDraws
from intertemporal.inference.population.hierarchy import Term


@dataclass(frozen=True, kw_only=True)
class HierarchicalDraws(ParameterDraws):
    """If a parameter varies within a participant, `draws` has its mean over their trials."""

    population: PopulationDraws

    @property
    def formula_terms(self) -> list[Term]:
        """The terms of the population's means."""
        return self.population.hierarchy.terms

    def take_draws(self, draw_slice: slice) -> Self:
        """Return a copy that has only the draws in `draw_slice` of each chain."""
        arrays = {name: getattr(self.population, name)[:, draw_slice] for name in DRAW_FIELDS}
        population = replace(self.population, **arrays)
        return replace(self, draws=self.draws[:, draw_slice], population=population)

    def compute_trial_points(
        self, indices: DrawIndices, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a point for each of `rows` if any parameter changes within a participant."""
        hierarchy, groups = self.population.hierarchy, self.design.group_index[rows]
        if not hierarchy.has_within_effects:
            return super().compute_trial_points(indices, rows)
        chain, draw = (x[:, None] for x in indices)
        weighted = self.population.effects[chain, draw, groups] * hierarchy.trial_columns[rows]
        return weighted @ hierarchy.membership, groups, np.arange(len(rows))

    def get_population(self, purpose: str) -> PopulationDraws:
        """Return the population."""
        return self.population

    def compute_participant_effects(self, unit: str) -> dict[Term, np.ndarray]:
        """Return each participant's effect of each term that varies within participants."""
        population, hierarchy = self.population, self.population.hierarchy
        return {
            term: population.convert_to_unit(
                term, population.effects[..., index], unit, change=True
            )
            for index, term in enumerate(hierarchy.effects[: hierarchy.varying_count])
            if term.column_index
        }

    def get_group_effects(self, indices: DrawIndices, group: int) -> np.ndarray:
        """Return the effects of the participant `group` that vary between participants."""
        effects = self.population.effects[(*indices, group)]
        return effects[:, : self.population.hierarchy.varying_count].astype(float)

    def build_group_prior(self, indices: DrawIndices, rows: np.ndarray) -> GroupPrior:
        """Return the population of the participant, fitted or not, who has the trials `rows`."""
        hierarchy, group = self.population.hierarchy, self.design.group_index[rows[0]]
        varying_terms = hierarchy.effect_term_indices[: hierarchy.varying_count]
        coefficients = self.population.coefficients[indices].astype(float)
        mean = coefficients[:, varying_terms]
        if group >= 0:
            mean = coefficients @ hierarchy.loadings[: len(varying_terms), :, group].T
        free = self.design.space.free
        matrix = np.array(
            [[(x.parameter == p) * x.column[rows] for p in free] for x in hierarchy.terms]
        )
        matrix = matrix[..., :1] if (matrix == matrix[..., :1]).all() else matrix
        root = self.population.compute_participant_root(indices, rows[0])
        return GroupPrior(matrix, varying_terms, coefficients, mean, root)
