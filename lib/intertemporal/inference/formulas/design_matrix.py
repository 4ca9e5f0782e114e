"""A formula's columns, with effects within participants separated from effects between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.inference.formulas.columns import FormulaColumns

_MIN_BETWEEN_VARIANCE_SHARE = 0.02
"""The share of a term's variance that must lie between participants for it to be split."""
_PERSON_MEAN_FACTOR = "<person mean>"


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """The columns of a formula, followed by the person means of any term that was split.

    Attributes:
        source: The formula's columns before any split.
        names: The name of each column, such as `stress` and `mean(stress)`.
        matrix: (trial, column), with each column divided by its scale.
        source_index: For each column, the column of `source` that it derives from.
        factors: For each column, the factors of its term. Columns with equal factors form a block.
        is_between: Whether each column is constant within every participant.
        person_mean_map: (source column, column). `matrix` is `source.matrix`, padded with zeros,
            plus each participant's mean of `source.matrix` times this.
    """

    source: FormulaColumns
    names: list[str]
    matrix: np.ndarray
    source_index: np.ndarray
    factors: list[frozenset[str]]
    is_between: np.ndarray
    person_mean_map: np.ndarray

    @classmethod
    def build(
        cls,
        source: FormulaColumns,
        participant_index: np.ndarray,
        fitted_mask: np.ndarray,
        *,
        split: bool,
    ) -> "DesignMatrix":
        """Wrap `source`, and with `split` add its means for each code in `participant_index`."""
        column_count = len(source.names)
        is_between = np.ones(column_count, bool)
        design_matrix = cls(
            source,
            source.names,
            source.matrix,
            np.arange(column_count),
            source.factors,
            is_between,
            np.zeros((column_count, column_count)),
        )
        if column_count == 1:
            return design_matrix
        is_fitted = np.bincount(participant_index, fitted_mask) > 0
        # A participant without fitted trials is held out, and is averaged over all their trials.
        is_counted = fitted_mask | ~is_fitted[participant_index]
        means = (
            pd.DataFrame(source.matrix[is_counted]).groupby(participant_index[is_counted]).mean()
        )
        means = means.to_numpy()
        deviations = source.matrix[fitted_mask] - means[participant_index[fitted_mask]]
        design_matrix = replace(design_matrix, is_between=np.abs(deviations).max(axis=0) < 1e-9)
        if not split:
            return design_matrix
        weights = 1 / (
            np.bincount(participant_index, fitted_mask)[participant_index[fitted_mask]]
            * is_fitted.sum()
        )
        within_covariance = (deviations.T * weights) @ deviations
        return design_matrix._add_person_means(
            means[participant_index], means[is_fitted], within_covariance
        )

    def _add_person_means(
        self, trial_means: np.ndarray, person_means: np.ndarray, within_covariance: np.ndarray
    ) -> "DesignMatrix":
        """Split each term x whose mean differs between participants into x - mean(x) and mean(x).

        One coefficient for both would mix the effect within a participant with the difference
        between participants. Amounts and delays are never split: the task assigns them, and in an
        adaptive task their means depend on the responses.
        """
        column_count = len(self.names)
        identity, indices, mean_rows = np.eye(column_count), [], []
        between_columns = person_means[:, self.is_between]
        for block in self.get_blocks(np.flatnonzero(~self.is_between)):
            if self.source.column_variables[block[0]] & set(OFFER_COLUMNS):
                continue
            residuals = _solve_least_squares(person_means[:, block], between_columns)[1]
            between_variance = residuals.T @ residuals / len(residuals)
            total_variance = between_variance + within_covariance[np.ix_(block, block)]
            shares = np.linalg.eigvals(np.linalg.pinv(total_variance) @ between_variance).real
            if shares.max() < _MIN_BETWEEN_VARIANCE_SHARE:
                continue
            marginal_indices = self.get_marginal_indices(block[0], np.flatnonzero(self.is_between))
            for index in block:
                if (
                    np.abs(_solve_least_squares(person_means[:, index], between_columns)[1]).max()
                    < 1e-7
                ):
                    continue
                slopes = _solve_least_squares(
                    person_means[:, index], person_means[:, marginal_indices]
                )[0]
                indices.append(index)
                mean_rows.append(identity[index] - slopes @ identity[marginal_indices])
                between_columns = np.column_stack([between_columns, person_means[:, index]])
        if not indices:
            return self
        mean_map = np.transpose(mean_rows)
        person_mean_map = np.hstack([-mean_map @ identity[indices], mean_map])
        padded = np.pad(self.matrix, ((0, 0), (0, len(indices))))
        return DesignMatrix(
            self.source,
            self.names + [f"mean({self.names[index]})" for index in indices],
            padded + trial_means @ person_mean_map,
            np.r_[self.source_index, indices],
            self.factors + [self.factors[index] | {_PERSON_MEAN_FACTOR} for index in indices],
            np.r_[self.is_between, np.ones(len(indices), bool)],
            person_mean_map,
        )

    @property
    def scales(self) -> np.ndarray:
        """The divisor of each column."""
        return self.source.scales[self.source_index]

    @property
    def numeric_mask(self) -> np.ndarray:
        """Whether each column involves a covariate, as opposed to conditions alone."""
        return self.source.numeric_mask[self.source_index]

    @property
    def variables(self) -> set[str]:
        """The columns of the data that the formula reads."""
        return self.source.variables

    @property
    def split_names(self) -> list[str]:
        """The columns that have a person mean."""
        return [self.names[index] for index in self.source_index[len(self.source.names) :]]

    def get_blocks(self, indices: Sequence[int] | np.ndarray) -> list[list[int]]:
        """Group the columns at `indices` by term."""
        blocks: dict[frozenset[str], list[int]] = {}
        for index in indices:
            blocks.setdefault(self.factors[index], []).append(int(index))
        return list(blocks.values())

    def get_marginal_indices(self, index: int, candidates: Sequence[int] | np.ndarray) -> list[int]:
        """Return the `candidates` whose term is contained in that of column `index`.

        They are the columns that change meaning with the reference level of its conditions.
        """
        return [
            int(other)
            for other in candidates
            if self.factors[other] < self.factors[index]
            and (self.is_between[other] or not self.is_between[index])
        ]

    def compute_average(
        self, frame: pd.DataFrame, person_frame: pd.DataFrame, weights: np.ndarray
    ) -> np.ndarray:
        """Return the weighted column means over `frame`, with person means from `person_frame`."""
        average = self.source.compute_average(frame, weights)
        if not self.split_names:
            return average
        padded = np.pad(average, (0, len(self.split_names)))
        return padded + self.source.compute_average(person_frame, weights) @ self.person_mean_map

    def compute_standard_basis(self, indices: Sequence[int], fitted_mask: np.ndarray) -> np.ndarray:
        """Return B such that `matrix[:, indices] @ B` does not depend on how levels are coded.

        Over its distinct rows, each block becomes orthogonal to its marginal columns and has a
        total variance of 1, shared equally by uncorrelated columns. Every level then counts
        equally, and independent priors on the new coefficients favour none. `indices` starts with
        the intercept.
        """
        basis = np.eye(len(self.names))
        for block in self.get_blocks(indices[1:]):
            marginal_indices = self.get_marginal_indices(block[0], indices)
            rows = pd.DataFrame(self.matrix[:, marginal_indices + block][fitted_mask].round(10))
            predictors, outcomes = np.hsplit(
                rows.drop_duplicates().to_numpy(), [len(marginal_indices)]
            )
            slopes, residuals = _solve_least_squares(outcomes, predictors)
            whitening = _compute_whitening(residuals) / np.sqrt(len(block))
            basis[np.ix_(marginal_indices + block, block)] = np.vstack(
                [-slopes @ whitening, whitening]
            )
        return basis[np.ix_(indices, indices)]


def _solve_least_squares(
    outcomes: np.ndarray, predictors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and residuals of the regression of `outcomes` on `predictors`."""
    coefficients = np.linalg.lstsq(predictors, outcomes)[0]
    return coefficients, outcomes - predictors @ coefficients


def _compute_whitening(columns: np.ndarray) -> np.ndarray:
    """Return W such that `columns @ W` has identity covariance and depends only on their span.

    The order of the rows fixes the rotation and the signs, which whitening leaves free.
    """
    whitening = np.linalg.inv(np.linalg.cholesky(columns.T @ columns / len(columns))).T
    whitened, row_weights = columns @ whitening, np.log(np.arange(len(columns)) + 2.0)
    rotation = np.linalg.eigh((whitened.T * row_weights) @ whitened)[1]
    return whitening @ rotation * np.where(row_weights @ whitened @ rotation < 0, -1, 1)
