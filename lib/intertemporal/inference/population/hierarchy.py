"""The structure of the hierarchical model: the effects of each participant, and their priors.

Each coordinate of a trial is a sum of the participant's *effects*, each times a column: 1 for
the intercept, and any condition or covariate that varies within participants. A participant's
effects are multivariate normal around a mean that is linear in the population's *coefficients*,
with standard deviations that are log-linear in the terms that differ between participants.
Vieider (2023), appendix E, is the case of intercepts alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from intertemporal.data.features import DELAY_COLUMNS
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.design import Design
from intertemporal.inference.formulas.columns import evaluate_formula
from intertemporal.inference.formulas.design_matrix import DesignMatrix
from intertemporal.inference.population.prior import PopulationPrior, SpreadModel
from intertemporal.models import Parameter, Prior
from intertemporal.validation import check_positive

_MAX_EFFECT_COUNT = 24
_MAX_PARTICIPANT_COUNT = 20_000
_EFFECT_LIMIT_MESSAGE = (
    f"Each participant would have over {_MAX_EFFECT_COUNT} effects, which is the limit. Remove "
    "some terms that vary within participants, or merge their levels. A parameter without a "
    "formula inherits the terms of the others: give it the formula '~ 1' to prevent that."
)


class Term(NamedTuple):
    """One column of one parameter's formula, which has one coefficient."""

    parameter: Parameter
    design_matrix: DesignMatrix
    column_index: int
    delay_unit: str = ""
    capped_expression: str = ""
    """The argument of the coordinate's logarithm, if not the parameter. See `Space.capped`."""

    @property
    def column(self) -> np.ndarray:
        """The value at each trial."""
        return self.design_matrix.matrix[:, self.column_index]

    @property
    def name(self) -> str:
        """The coordinate, and for anything but its intercept the column: `log_k:group[T.b]`."""
        suffix = f":{self.design_matrix.names[self.column_index]}" if self.column_index else ""
        return self.parameter.coordinate.name + suffix

    def format_unit(self, unit: str, *, change: bool = False) -> str:
        """Return the coefficient's unit for the time `unit`, or with `change` a difference's."""
        dimension = self.parameter.coordinate.dimension
        label = dimension.label(unit, change=change or self.column_index > 0)
        if self.design_matrix.numeric_mask[self.column_index]:
            column = self.design_matrix.names[self.column_index]
            # A formula's columns are never converted to `unit`.
            if any(name in column for name in DELAY_COLUMNS):
                column += f" (delays in {self.delay_unit})"
            label = f"{label} per unit of {column}".removeprefix("unitless ")
        if self.capped_expression:
            return f"{label}, with {self.capped_expression} for {self.parameter.name}"
        return label


@dataclass(frozen=True)
class Hierarchy:
    """A design with formulas, priors by term name, and the LKJ prior's shape.

    `common_lapse_formula` gives the terms of a lapse that has no variance between participants.
    `legacy` selects the model of fits saved in format versions 1 and 2: one spread for all groups,
    no person means, priors on the reported coefficients, and averages weighted by trials.
    """

    design: Design
    formulas: Mapping[str, str]
    priors: Mapping[str, Prior]
    lkj: float = 2.0
    common_lapse_formula: str | None = None
    legacy: bool = False

    def __post_init__(self) -> None:
        free_names = [p.name for p in self.design.space.free]
        for name, formula in self.formulas.items():
            if name not in free_names:
                raise build_unknown_name_error("free parameter in formulas=", name, free_names)
            if not isinstance(formula, str):
                raise InputError(
                    f"The formula of {name} must be a string, such as '~ group'; got {formula!r}."
                )
        slope_names = [term.name for term in self.terms if term.column_index]
        for name, prior in self.priors.items():
            if name not in slope_names:
                raise build_unknown_name_error(
                    "term in priors=", name, slope_names or ["(the formulas have no terms)"]
                )
            if not isinstance(prior, Prior) or prior.unit:
                raise InputError(
                    f"The prior of {name} must be Prior(mean, sd), with no unit; got {prior!r}."
                )
        check_positive("lkj", self.lkj)
        if len(self.design.groups) < 2:
            raise InputError(
                f"A hierarchical fit needs several participants; got {len(self.design.groups)}. "
                "Use method='emcee'."
            )
        if len(self.design.groups) > _MAX_PARTICIPANT_COUNT:
            raise InputError(
                f"A hierarchical fit takes up to {_MAX_PARTICIPANT_COUNT:,} participants; got "
                f"{len(self.design.groups):,}. Fit a random sample of them, or use method='ml'."
            )
        if self.varying_count > _MAX_EFFECT_COUNT:
            raise InputError(_EFFECT_LIMIT_MESSAGE)
        if self.has_within_effects and self.design.model.memory:
            raise InputError(
                f"{self.design.model.name} learns from trial to trial, so its parameters must be "
                "constant within a person. Keep only terms that differ between participants."
            )
        if self.varying_count == 0:
            raise InputError(
                "Only the lapse is free, and it is common to all participants. Free another "
                "parameter, pass formulas={'lapse': '~ 1'}, or fit with pooled=True."
            )

    @property
    def all_formulas(self) -> dict[str, str]:
        """`formulas`, and that of a common lapse."""
        common = {"lapse": self.common_lapse_formula} if self.common_lapse_formula else {}
        return {**self.formulas, **common}

    @property
    def split_names(self) -> list[str]:
        """The columns that have one effect within participants and another between them."""
        return list(dict.fromkeys(x for term in self.terms for x in term.design_matrix.split_names))

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each fitted trial in an average, such that participants count equally."""
        group_index = self.design.group_index[self.design.fitted_mask]
        return (
            np.ones(len(group_index)) if self.legacy else 1 / np.bincount(group_index)[group_index]
        )

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The index of each participant's first fitted trial."""
        rows = self.design.fitted_rows
        return rows[np.unique(self.design.group_index[rows], return_index=True)[1]]

    @cached_property
    def terms(self) -> list[Term]:
        """The population's coefficients, parameter by parameter."""
        frame, fitted_mask = self.design.choices.frame, self.design.fitted_mask
        space = self.design.space
        formulas = {p: self.all_formulas.get(p.name) for p in space.free}
        design_matrices = {
            formula: DesignMatrix.build(
                evaluate_formula(formula, frame, fitted_mask, self.weights),
                self.design.sequence_index,
                fitted_mask,
                split=not self.legacy,
            )
            for formula in set(formulas.values())
        }
        return [
            Term(
                p, design_matrices[formula], column_index, space.unit, space.capped.get(p.name, "")
            )
            for p, formula in formulas.items()
            for column_index in range(len(design_matrices[formula].names))
        ]

    @cached_property
    def _effect_structure(self) -> tuple[list[int], np.ndarray]:
        """`effect_term_indices` and `loadings`.

        A term is a new effect unless, for every participant, it is a linear combination of the
        earlier effects.
        """
        fitted_mask, group_index = (
            self.design.fitted_mask,
            self.design.group_index[self.design.fitted_mask],
        )
        effect_indices: list[int] = []
        loadings = np.zeros(
            (min(2 * _MAX_EFFECT_COUNT, len(self.terms)), len(self.terms), len(self.design.groups))
        )
        for i, term in enumerate(self.terms):
            earlier_indices = [
                j for j in effect_indices if self.terms[j].parameter == term.parameter
            ]
            for basis in (earlier_indices[:1], earlier_indices) if earlier_indices else ():
                basis_columns = np.array([self.terms[j].column[fitted_mask] for j in basis])
                weights = _solve_loadings(term.column[fitted_mask], basis_columns, group_index)
                if weights is not None:
                    loadings[[effect_indices.index(j) for j in basis], i] = weights
                    break
            else:
                if len(effect_indices) == len(loadings):
                    raise InputError(_EFFECT_LIMIT_MESSAGE)
                loadings[len(effect_indices), i] = 1
                effect_indices.append(i)
        return effect_indices, loadings[: len(effect_indices)].copy()

    @property
    def effect_term_indices(self) -> list[int]:
        """The indices in `terms` of the effects: intercepts and within-participant terms."""
        return self._effect_structure[0]

    @property
    def loadings(self) -> np.ndarray:
        """The map from coefficients to mean effects, as (effect, coefficient, participant)."""
        return self._effect_structure[1]

    @property
    def effects(self) -> list[Term]:
        """The terms at `effect_term_indices`."""
        return [self.terms[i] for i in self.effect_term_indices]

    @property
    def varying_count(self) -> int:
        """The number of effects that vary between participants. A common lapse's come last."""
        return sum(x.parameter.name != "lapse" or "lapse" in self.formulas for x in self.effects)

    @property
    def has_within_effects(self) -> bool:
        """Whether any parameter varies between the trials of a participant."""
        return len(self.effect_term_indices) > len(self.design.space.free)

    @cached_property
    def membership(self) -> np.ndarray:
        """The indicator of each effect's coordinate, as (effect, coordinate)."""
        free = self.design.space.free
        return np.array([[term.parameter == p for p in free] for term in self.effects], np.float32)

    @cached_property
    def trial_columns(self) -> np.ndarray:
        """The multiplier of each effect, as (trial, effect)."""
        return np.transpose([term.column for term in self.effects])

    def compute_participant_points(self, effects: np.ndarray) -> np.ndarray:
        """Return each participant's mean coordinates from `effects` (..., participant, effect)."""
        if not self.has_within_effects:
            return effects
        fitted_mask = self.design.fitted_mask
        means = (
            pd.DataFrame(self.trial_columns[fitted_mask])
            .groupby(self.design.group_index[fitted_mask])
            .mean()
        )
        return (effects * means.to_numpy(effects.dtype)) @ self.membership

    @cached_property
    def prior(self) -> PopulationPrior:
        """The prior of the coefficients, and of the standard deviations between participants."""
        return PopulationPrior.build(self)

    @cached_property
    def spread_model(self) -> SpreadModel:
        """The model of the differences between groups in those standard deviations."""
        return SpreadModel.build(self)


def _solve_loadings(
    column: np.ndarray, basis: np.ndarray, group_index: np.ndarray
) -> np.ndarray | None:
    """Return each participant's weights on `basis` that give `column`, or `None` if inexact."""
    gram = np.array([[np.bincount(group_index, a * b) for a in (*basis, column)] for b in basis])
    gram = np.moveaxis(gram, -1, 0)
    weights = (np.linalg.pinv(gram[..., :-1], rcond=1e-10) @ gram[..., -1:])[..., 0].T
    error = np.abs((weights[:, group_index] * basis).sum(axis=0) - column).max()
    return weights if error < 1e-7 else None
