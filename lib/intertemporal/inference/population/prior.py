"""The prior of a hierarchical model, which is independent normal in a standardised basis.

Tables report the formulas' own coefficients, such as the difference from a reference level. A prior
that is independent in those would depend on which level is the reference.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from intertemporal.inference.design import Design
from intertemporal.models import Parameter

if TYPE_CHECKING:
    from intertemporal.inference.population.hierarchy import Hierarchy, Term

LOG_SD_EFFECT_PRIOR_SD = 0.75
"""Per standardised column. For two groups, their ratio of SDs is log-normal(0, 1.5)."""


@dataclass(frozen=True)
class PopulationPrior:
    """Independent priors on standardised quantities, and the maps to the reported ones.

    Attributes:
        mean: The mean of the normal prior of each standardised coefficient.
        sd: Its standard deviation.
        spread: The scale of the half-normal prior of the SD of each standardised varying effect.
        coefficient_basis: Reported coefficients are this times the standardised ones.
        effect_basis: A participant's reported effects are this times the standardised ones.
    """

    mean: np.ndarray
    sd: np.ndarray
    spread: np.ndarray
    coefficient_basis: np.ndarray
    effect_basis: np.ndarray

    @classmethod
    def build(cls, hierarchy: "Hierarchy") -> "PopulationPrior":
        """Combine the default priors with the term priors of `hierarchy`."""
        from scipy.linalg import block_diag

        design, terms = hierarchy.design, hierarchy.terms
        space, scale = design.space, [size[0] for size in design.scale]
        prior_rows = np.transpose([*space.compute_prior(*scale), space.compute_spread(*scale)])
        parts = []
        for parameter, (mean, sd, spread) in zip(space.free, prior_rows, strict=True):
            parameter_terms = [term for term in terms if term.parameter == parameter]
            effects = [term for term in hierarchy.effects if term.parameter == parameter]
            effect_sd = (
                _compute_effect_sd(parameter, sd, design) if len(parameter_terms) > 1 else sd
            )
            basis, means, sds = _standardize_prior(
                hierarchy, parameter_terms, mean, sd, effect_sd, "sd"
            )
            effect_basis, _, spreads = _standardize_prior(
                hierarchy, effects, mean, spread, spread / 2, "spread"
            )
            parts.append((means, sds, spreads, basis, effect_basis))
        means, sds, spreads, bases, effect_bases = zip(*parts, strict=True)
        return cls(
            np.concatenate(means),
            np.concatenate(sds),
            np.concatenate(spreads)[: hierarchy.varying_count],
            block_diag(*bases),
            block_diag(*effect_bases),
        )

    @property
    def varying_basis(self) -> np.ndarray:
        """`effect_basis`, restricted to the effects that differ between participants."""
        return self.effect_basis[: len(self.spread), : len(self.spread)]

    def compute_marginals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each reported coefficient's prior mean and SD, and each effect's prior spread."""
        return (
            self.coefficient_basis @ self.mean,
            np.linalg.norm(self.coefficient_basis * self.sd, axis=1),
            np.linalg.norm(self.varying_basis * self.spread, axis=1),
        )


def _compute_effect_sd(parameter: Parameter, intercept_sd: float, design: Design) -> float:
    """Return the prior SD of a standardised effect on `parameter`.

    It is the SD of the parameter's prior. For a parameter with a unit it grows with the range of
    the design's intervals or amounts, since a rate can differ between a task in seconds and a task
    in days by as much as the intervals do.
    """
    dimension, trials = parameter.coordinate.dimension, design.trials.take(design.fitted_mask)
    widths = [max(intercept_sd, parameter.prior.sd)]
    if dimension.log:
        amounts = np.abs(trials.amount_later[trials.amount_later != 0])
        widths.append(dimension.time * np.log(trials.delay_later - trials.delay_sooner).std())
        widths.append(dimension.money * np.log(amounts).std() if len(amounts) else 0)
    return float(np.linalg.norm(widths))


def _standardize_prior(
    hierarchy: "Hierarchy",
    terms: list["Term"],
    intercept_mean: float,
    intercept_width: float,
    slope_width: float,
    width_field: str,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the basis, prior means and prior widths of one parameter's `terms`.

    A block with a user's prior keeps its reported coefficients, so that the prior applies to them
    as written. `width_field` names the attribute of `Prior` that replaces the default width.
    """
    design_matrix, column_indices = terms[0].design_matrix, [term.column_index for term in terms]
    means, widths = np.zeros(len(terms)), np.full(len(terms), slope_width)
    means[0], widths[0] = intercept_mean, intercept_width
    basis = design_matrix.compute_standard_basis(column_indices, hierarchy.design.fitted_mask)
    marginal_widths = np.linalg.norm(basis * widths, axis=1)
    inverse = np.linalg.inv(basis)
    user_prior_blocks = {
        design_matrix.factors[x.column_index] for x in terms if x.name in hierarchy.priors
    }
    for index, term in enumerate(terms):
        if hierarchy.legacy or design_matrix.factors[term.column_index] in user_prior_blocks:
            inverse[index] = np.eye(len(terms))[index]
            widths[index] = marginal_widths[index] if index else intercept_width
        if prior := hierarchy.priors.get(term.name):
            column_scale = design_matrix.scales[term.column_index]
            means[index] = prior.mean * column_scale
            widths[index] = (
                getattr(prior, width_field) or widths[index] / column_scale
            ) * column_scale
    return np.linalg.inv(inverse), means, widths


@dataclass(frozen=True)
class SpreadModel:
    """How the SDs between participants depend on the terms that differ between participants.

    Each coefficient times its centred column is added to the log SD of one block of a parameter's
    standardised effects. So groups differ in spread, and share their correlations.

    Attributes:
        names: The name of each coefficient, such as `log_k by group[T.patient]`.
        terms: The term whose column each coefficient multiplies.
        columns: (coefficient, trial), the centred columns.
        membership: (varying effect, coefficient), 1 where the coefficient acts on the effect.
        basis: Reported coefficients are this times the standardised ones.
    """

    names: list[str]
    terms: list["Term"]
    columns: np.ndarray
    membership: np.ndarray
    basis: np.ndarray

    @classmethod
    def build(cls, hierarchy: "Hierarchy") -> "SpreadModel":
        """Pair each block of varying effects in `hierarchy` with its between-participant terms."""
        from scipy.linalg import block_diag

        effects, fitted_mask = (
            hierarchy.effects[: hierarchy.varying_count],
            hierarchy.design.fitted_mask,
        )
        names: list[str] = []
        terms: list[Term] = []
        columns, membership, bases = [], [], [np.zeros((0, 0))]
        for intercept in (
            term for term in effects if term.column_index == 0 and not hierarchy.legacy
        ):
            design_matrix, parameter = intercept.design_matrix, intercept.parameter
            column_indices = np.flatnonzero(
                design_matrix.is_between[: len(design_matrix.source.names)]
            ).tolist()
            basis = design_matrix.compute_standard_basis(column_indices, fitted_mask)
            centres = -basis[0, 1:] @ np.linalg.inv(basis[1:, 1:])
            effect_indices = {
                x.column_index: i for i, x in enumerate(effects) if x.parameter == parameter
            }
            for block in design_matrix.get_blocks(list(effect_indices)):
                label = ":".join(
                    [parameter.coordinate.name, *sorted(design_matrix.factors[block[0]])]
                )
                indicator = np.isin(
                    range(len(effects)), [effect_indices[column_index] for column_index in block]
                )
                bases.append(basis[1:, 1:])
                for column_index, centre in zip(column_indices[1:], centres, strict=True):
                    names.append(f"{label} by {design_matrix.names[column_index]}")
                    terms.append(intercept._replace(column_index=column_index))
                    columns.append(design_matrix.matrix[:, column_index] - centre)
                    membership.append(indicator)
        return cls(
            names,
            terms,
            np.reshape(columns, (len(names), len(fitted_mask))),
            np.reshape(membership, (len(names), len(effects))).T.astype(float),
            block_diag(*bases),
        )

    def compute_prior_sd(self) -> np.ndarray:
        """Return the marginal prior SD of each reported coefficient."""
        return LOG_SD_EFFECT_PRIOR_SD * np.linalg.norm(self.basis, axis=1)

    def compute_scales(self, coefficients: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the factor on each SD at the trials `rows`, as (..., row, varying effect)."""
        return np.exp((coefficients[..., None, :] * self.columns[:, rows].T) @ self.membership.T)
