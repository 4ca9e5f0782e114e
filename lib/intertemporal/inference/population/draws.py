"""Draws of the population of a hierarchical fit, their diagnostics, and contrasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.population.diagnostics import compute_bulk_ess, compute_r_hat
from intertemporal.inference.population.hierarchy import Hierarchy, Term
from intertemporal.units import convert_time

MAX_R_HAT, MIN_ESS, _MAX_DIVERGENCE_SHARE = 1.01, 400, 0.005
MAX_PARTICIPANT_R_HAT, MIN_CONVERGED_SHARE = 1.05, 0.99
DRAW_FIELDS = ("coefficients", "root", "effects", "diverged", "spread_coefficients")
"""The arrays of `PopulationDraws`."""


@dataclass(frozen=True)
class PopulationDraws:
    """Draws in the design's scale, each with (chain, draw) as its first axes.

    `root` times its transpose is the covariance of the varying effects where the columns of the
    hierarchy's `spread_model` are 0, and `spread_coefficients` multiply those. `effects` is by
    participant and effect. The draws are thinned from `steps` steps of each chain. `divergences`
    is the share of all trajectories that diverged: the population's, then the participants'.
    """

    hierarchy: Hierarchy
    coefficients: np.ndarray
    root: np.ndarray
    effects: np.ndarray
    diverged: np.ndarray
    spread_coefficients: np.ndarray
    steps: int
    divergences: tuple[float, float]

    def convert_to_unit(
        self, term: Term, values: np.ndarray, unit: str, *, change: bool
    ) -> np.ndarray:
        """Convert `values` of `term`, or with `change` their differences, to the time `unit`."""
        design = self.hierarchy.design
        time, money = (size[0] for size in design.scale)
        dimension = term.parameter.coordinate.dimension
        values = values.astype(float) / term.design_matrix.scales[term.column_index]
        if dimension.log and (change or term.column_index):
            return values
        return dimension.rescale(values, {}, convert_time(time, design.space.unit, unit), money)

    def compute_coefficient(self, term_index: int, unit: str) -> np.ndarray:
        """Return the draws of the coefficient at `term_index`, for the time `unit`."""
        term = self.hierarchy.terms[term_index]
        return self.convert_to_unit(term, self.coefficients[..., term_index], unit, change=False)

    def compute_sd(self, effect_index: int, unit: str) -> np.ndarray:
        """Return the draws of the SD between participants of the effect at `effect_index`."""
        sd = np.linalg.norm(self.root[..., effect_index, :], axis=-1)
        return self.convert_to_unit(self.hierarchy.effects[effect_index], sd, unit, change=True)

    def compute_participant_root(self, indices: tuple[np.ndarray, ...], row: int) -> np.ndarray:
        """Return a covariance root of the effects of trial `row`'s participant, at `indices`."""
        basis = self.hierarchy.prior.varying_basis
        coefficients = self.spread_coefficients[indices].astype(float)
        scales = self.hierarchy.spread_model.compute_scales(coefficients, np.array([row]))
        return (basis * scales) @ np.linalg.inv(basis) @ self.root[indices]

    def compute_sd_ratios(self) -> dict[str, tuple[np.ndarray, str]]:
        """Return the draws and unit of the factor by which each term multiplies an SD."""
        model, ratios = self.hierarchy.spread_model, {}
        for index, (name, term) in enumerate(zip(model.names, model.terms, strict=True)):
            slope = self.spread_coefficients[..., index].astype(float)
            unit = f"per SD of {term.design_matrix.names[term.column_index]}"
            is_numeric = term.design_matrix.numeric_mask[term.column_index]
            ratios[name] = np.exp(slope), unit if is_numeric else "unitless"
        return ratios

    @cached_property
    def correlation(self) -> np.ndarray:
        """The correlation matrices of the varying effects."""
        root = self.root.astype(float)
        root /= np.linalg.norm(root, axis=-1, keepdims=True)
        return root @ root.mT

    def compute_quantities(self, unit: str) -> dict[str, tuple[np.ndarray, str]]:
        """Return the draws and unit of every coefficient, SD and correlation, for `unit`."""
        hierarchy, quantities = self.hierarchy, {}
        for i, term in enumerate(hierarchy.terms):
            name = f"{'effect' if term.column_index else 'mean'} {term.name}"
            quantities[name] = self.compute_coefficient(i, unit), term.format_unit(unit)
        varying = hierarchy.effects[: hierarchy.varying_count]
        for i, term in enumerate(varying):
            quantities[f"sd {term.name}"] = (
                self.compute_sd(i, unit),
                term.format_unit(unit, change=True),
            )
        for (i, first), (j, second) in combinations(enumerate(varying), 2):
            quantities[f"corr {first.name} {second.name}"] = self.correlation[..., i, j], "unitless"
        return quantities | {f"sd_ratio {name}": x for name, x in self.compute_sd_ratios().items()}

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Rank-normalised split R-hat and bulk effective sample size of each quantity."""
        quantities = self.compute_quantities(self.hierarchy.design.space.unit)
        draws = np.array([x for x, _ in quantities.values()])
        table = {"r_hat": compute_r_hat(draws), "ess_bulk": compute_bulk_ess(draws)}
        return pd.DataFrame(table, list(quantities))

    @property
    def failure_message(self) -> str:
        """The first failed convergence criterion with advice, or an empty string."""
        r_hat = self.diagnostics["r_hat"].fillna(np.inf)
        ess = self.diagnostics["ess_bulk"].fillna(0)
        if max(self.divergences) >= _MAX_DIVERGENCE_SHARE:
            return (
                f"{max(self.divergences):.1%} of trajectories diverged; let the lapse be free, or "
                "narrow the priors"
            )
        advice = "raise max_steps, or narrow the prior of that parameter or fix it"
        if r_hat.max() >= MAX_R_HAT:
            return (
                f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()}, not below {MAX_R_HAT}; {advice}"
            )
        if ess.min() < MIN_ESS:
            return f"bulk ESS is {ess.min():.0f} for {ess.idxmin()}, below {MIN_ESS}; {advice}"
        return ""

    def compute_typical_points(
        self, setting: Mapping[str, Any], *, between: bool = False
    ) -> np.ndarray:
        """Return the mean coordinates over participants, with the columns in `setting` replaced.

        The person means of a column that varies within participants are unchanged, unless
        `between`.
        """
        hierarchy, design = self.hierarchy, self.hierarchy.design
        variables = sorted(set().union(*(term.design_matrix.variables for term in hierarchy.terms)))
        frame = design.choices.frame.loc[design.fitted_mask, variables]
        person_frame, group_index = frame.copy(), design.group_index[design.fitted_mask]
        if not isinstance(setting, Mapping):
            raise InputError(
                f"A contrast's setting must be a mapping; got {setting!r}. Give a dict, such as "
                "{'group': 'a'}."
            )
        for name, value in setting.items():
            if name not in variables:
                raise build_unknown_name_error(
                    "column of the formulas", name, variables or ["(there are none)"]
                )
            if not pd.api.types.is_scalar(value):
                raise InputError(f"{name} must have one value in each setting; got {value!r}.")
            if between or frame[name].groupby(group_index).nunique().max() == 1:
                person_frame[name] = value
            frame[name] = value
        averages = {
            design_matrix: design_matrix.compute_average(frame, person_frame, hierarchy.weights)
            for design_matrix in {term.design_matrix for term in hierarchy.terms}
        }
        if not all(np.isfinite(average).all() for average in averages.values()):
            raise InputError(f"The formulas are undefined at {dict(setting)}. Choose other values.")
        points = np.zeros((*self.coefficients.shape[:2], len(design.space.free)))
        for index, term in enumerate(hierarchy.terms):
            coordinate = design.space.free.index(term.parameter)
            weight = averages[term.design_matrix][term.column_index]
            points[..., coordinate] += self.coefficients[..., index] * weight
        return points
