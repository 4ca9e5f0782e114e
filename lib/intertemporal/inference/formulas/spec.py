"""The evaluation of a parsed formula on the rows of a table.

formulaic multiplies the factors and codes the conditions. It only looks factors up by name:
`expressions` computes their values, so that no text of a formula is executed.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.inference.formulas.expressions import (
    Operation,
)


@dataclass(frozen=True, eq=False)
class FormulaSpec:
    """A formula with the levels and centres that the fitted trials determine.

    Attributes:
        terms: The text of each factor of each term.
        operations: How to compute each factor that is not a literal.
        levels: The levels of each column that is a condition.
        centres: The mean of each column of each numeric factor.
    """

    terms: list[list[str]]
    operations: dict[str, Operation]
    levels: dict[str, list[Any]]
    centres: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def variables(self) -> list[str]:
        """The columns of the data that the formula reads."""
        return sorted(set().union(*(x.get_variables() for x in self.operations.values())))

    def evaluate_factors(self, frame: pd.DataFrame) -> dict[str, Any]:
        """Return each factor's values on `frame`: a condition, an array or a dict of arrays."""
        from formulaic.utils.cast import as_columns

        data = {
            name: pd.Series(
                pd.Categorical(frame[name].to_numpy(object), self.levels[name])
                if name in self.levels
                else frame[name].to_numpy(float)
            )
            for name in self.variables
        }
        with np.errstate(all="ignore"):
            return {text: as_columns(x.evaluate(data)) for text, x in self.operations.items()}

    def build_matrix(self, factors: dict[str, Any], row_count: int) -> Any:
        """Centre the numeric `factors`, code the conditions, and multiply them into terms."""
        from formulaic import FactorValues, SimpleFormula
        from formulaic.parser.types import Factor, Term

        context = dict(factors)
        for text, centre in self.centres.items():
            values = factors[text]
            centred = stack_columns(values) - centre
            context[text] = centred[:, 0]
            if isinstance(values, dict):
                metadata = FactorValues(values).__formulaic_metadata__
                context[text] = FactorValues(dict(zip(values, centred.T, strict=True)), metadata)
        terms = [
            Term(Factor(x, eval_method="lookup" if x in factors else "literal") for x in term)
            for term in self.terms
        ]
        rows = pd.DataFrame(index=range(row_count))
        with np.errstate(all="ignore"):
            return SimpleFormula(terms).get_model_matrix(
                rows, context=context, na_action="ignore", output="numpy"
            )

    def compute_rows(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the columns on `frame`, with NaN for a missing value or an unfitted level."""
        valid_mask = frame[self.variables].notna().all(axis=1)
        for name, levels in self.levels.items():
            valid_mask &= frame[name].isin(levels)
        if not valid_mask.any():
            return np.full((len(frame), 1), np.nan)
        values = self.build_matrix(self.evaluate_factors(frame[valid_mask]), valid_mask.sum())
        matrix = np.full((len(frame), values.shape[1]), np.nan)
        matrix[valid_mask] = np.asarray(values, float)
        return np.where(np.isfinite(matrix), matrix, np.nan)


def stack_columns(values: Any) -> np.ndarray:
    """Return the `values` of a numeric factor as (row, column)."""
    return np.column_stack(list(values.values()) if isinstance(values, dict) else [values]) * 1.0
