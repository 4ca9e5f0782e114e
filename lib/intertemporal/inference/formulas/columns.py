"""The columns of a formula on the fitted trials, and the checks of the data that they read."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.formulas.expressions import (
    MAX_COLUMN_COUNT,
)
from intertemporal.inference.formulas.parsing import (
    format_factor,
    parse_factor,
    parse_terms,
    translate_errors,
)
from intertemporal.inference.formulas.spec import FormulaSpec, stack_columns

_MAX_LEVEL_COUNT = 50
_RESERVED_COLUMN_REASONS = {
    "participant": "each participant already has separate parameters",
    "chose_later": "it is the response that the model predicts",
}


@dataclass(frozen=True, eq=False)
class FormulaColumns:
    """A formula's columns, the intercept first, with a row for each trial.

    Numeric factors are centred before any product is taken. Each column that involves one
    (`numeric_mask`) is divided by its standard deviation (`scales`). Only the fitted trials
    determine centres, scales and levels. `factors` has the factors of each column's term, and
    `column_variables` the columns of the data that those read.
    """

    names: list[str]
    matrix: np.ndarray
    scales: np.ndarray
    numeric_mask: np.ndarray
    factors: list[frozenset[str]]
    column_variables: list[set[str]]
    spec: FormulaSpec | None

    @property
    def variables(self) -> set[str]:
        """The columns of the data that the formula reads."""
        return set().union(*self.column_variables)

    def compute_average(self, frame: pd.DataFrame, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the mean of each column over the rows of `frame`, weighted by `weights`."""
        if self.spec is None:
            return np.ones(1)
        for name in self.variables:
            levels = self.spec.levels.get(name)
            if levels is None and not is_numeric_dtype(frame[name].infer_objects()):
                raise InputError(
                    f"The covariate {name} must be passed as a number; got {frame[name].iloc[0]!r}."
                )
            if levels is not None and len(unknown := frame[name][~frame[name].isin(levels)]):
                raise build_unknown_name_error(
                    f"value of {name}", unknown.tolist()[0], map(repr, levels)
                )
        with translate_errors("The formula is undefined at these values", "Choose other values"):
            return np.average(self.spec.compute_rows(frame), 0, weights) / self.scales


def evaluate_formula(
    formula: str | None,
    frame: pd.DataFrame,
    fitted_mask: np.ndarray,
    weights: np.ndarray | None = None,
) -> FormulaColumns:
    """Evaluate `formula`, such as `"~ condition + log(amount_later)"`, on `frame`.

    `None` gives only an intercept. `weights` has the weight of each row in `fitted_mask` in the
    means on which numeric factors are centred.
    """
    if formula is not None:
        with translate_errors(
            f"Cannot use the formula {formula!r}", "Write it as '~ condition + age'"
        ):
            if len(terms := parse_terms(formula)) > 1:
                return _evaluate_terms(terms, frame, fitted_mask, weights)
    ones = np.ones((len(frame), 1))
    return FormulaColumns(
        ["Intercept"], ones, np.ones(1), np.zeros(1, bool), [frozenset()], [set()], None
    )


def merge_formulas(
    formulas: Iterable[str], frame: pd.DataFrame, fitted_mask: np.ndarray
) -> str | None:
    """Return one formula with the terms of all `formulas`, or `None` if they have no terms.

    A formula is skipped if its terms are invalid together with the earlier ones on `frame`, as when
    two formulas code one column differently.
    """
    merged: list[str] = []
    for formula in dict.fromkeys(formulas):
        if not evaluate_formula(formula, frame, fitted_mask).variables:
            continue
        terms = (":".join(map(format_factor, term.factors)) for term in parse_terms(formula)[1:])
        candidate = list(dict.fromkeys([*merged, *terms]))
        with suppress(InputError):
            if merged:
                evaluate_formula(f"~ {' + '.join(candidate)}", frame, fitted_mask)
            merged = candidate
    return f"~ {' + '.join(merged)}" if merged else None


def _evaluate_terms(
    terms: Any, frame: pd.DataFrame, fitted_mask: np.ndarray, weights: np.ndarray | None
) -> FormulaColumns:
    operations = {
        factor.expr: parse_factor(factor)
        for term in terms
        for factor in term.factors
        if factor.eval_method is not factor.EvalMethod.LITERAL
    }
    if constant_factors := [text for text, x in operations.items() if not x.get_variables()]:
        raise InputError(
            f"The factor {constant_factors[0]} uses no column of the data. Remove it from the "
            "formula."
        )
    spec = FormulaSpec([[x.expr for x in term.factors] for term in terms], operations, {})
    fitted_frame = frame[fitted_mask]
    marked_names = {operation.get_marked_condition() for operation in operations.values()}
    for name in spec.variables:
        if levels := _find_levels(fitted_frame, name, is_marked=name in marked_names):
            spec.levels[name] = levels
    factors, column_counts = spec.evaluate_factors(fitted_frame), {}
    for text, values in factors.items():
        if operations[text].kind == "C" or getattr(values, "dtype", None) == "category":
            column_counts[text] = pd.Series(np.asarray(values)).nunique() - 1
            continue
        numbers = stack_columns(values)
        if (is_invalid := ~np.isfinite(numbers).all(axis=1)).any():
            raise InputError(
                f"{text} is not finite in row {fitted_frame.index[is_invalid.argmax()]} of "
                "choices.frame. For a logarithm of losses, write log(abs(...)), and exclude any "
                "zeros."
            )
        # Centring a constant leaves only rounding error, which scaling would amplify.
        if (np.ptp(numbers, axis=0) <= 1e-12 * np.abs(numbers).max(axis=0)).any():
            raise _build_dependence_error(text)
        spec.centres[text], column_counts[text] = np.average(numbers, 0, weights), numbers.shape[1]
    _check_column_count(
        sum(math.prod(column_counts.get(text, 1) for text in term) for term in spec.terms)
    )
    model_spec = spec.build_matrix(factors, len(fitted_frame)).model_spec
    names = list(model_spec.column_names)
    _check_column_count(len(names))
    column_factors = [
        frozenset(factor.expr for factor in term.factors if factor.expr in operations)
        for term, indices in model_spec.term_indices.items()
        for _ in indices
    ]
    variables = [set().union(*(operations[x].get_variables() for x in f)) for f in column_factors]
    numeric_mask = np.array([not texts.isdisjoint(spec.centres) for texts in column_factors])
    matrix = spec.compute_rows(frame)
    scales = np.where(numeric_mask, matrix[fitted_mask].std(axis=0), 1.0)
    matrix /= np.where(scales > 0, scales, 1)
    _check_full_rank(matrix[fitted_mask], names)
    return FormulaColumns(names, matrix, scales, numeric_mask, column_factors, variables, spec)


def _find_levels(frame: pd.DataFrame, name: str, *, is_marked: bool) -> list[Any]:
    """Validate the column `name` of `frame`, and return its levels, or none for a covariate.

    Levels are in their declared order, or else sorted. `is_marked` means that the formula has
    `C(name)`.
    """
    if name in _RESERVED_COLUMN_REASONS:
        raise InputError(f"Remove {name} from the formula: {_RESERVED_COLUMN_REASONS[name]}.")
    if name not in frame:
        raise build_unknown_name_error(
            "column in a formula",
            name,
            (str(x) for x in frame if x not in _RESERVED_COLUMN_REASONS),
        )
    column = frame[name].infer_objects()
    if column.isna().any():
        raise InputError(
            f"{name} is missing in row {column.isna().idxmax()} of choices.frame, which would be "
            "fitted. Supply the value, or exclude such trials with choices.select."
        )
    if column.nunique() == 1:
        raise InputError(f"{name} never varies, so it has no effect. Remove it from the formula.")
    if is_numeric_dtype(column) and not is_bool_dtype(column) and not is_marked:
        return []
    levels = column.astype("category").cat.remove_unused_categories().cat.categories
    text_levels = levels[pd.to_numeric(levels.astype(str), errors="coerce").isna()]
    if len(levels) - len(text_levels) > max(2, len(text_levels)) and not (
        is_marked or column.dtype == "category"
    ):
        example = f", such as {text_levels[0]!r}" if len(text_levels) else ""
        raise InputError(
            f"{name} is mostly numbers but contains text{example}. Convert it to a numeric column "
            f"or, if each value is a condition, write C({name})."
        )
    if len(levels) > _MAX_LEVEL_COUNT:
        raise InputError(
            f"{name} would be a condition with {len(levels):,} levels, and the limit is "
            f"{_MAX_LEVEL_COUNT}. If it is a covariate, convert it to a numeric column."
        )
    return levels.tolist()


def _check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(
            f"The formula has {column_count:,} coefficients or more, and the limit is "
            f"{MAX_COLUMN_COUNT}. Remove some interactions, or merge levels."
        )


def _check_full_rank(matrix: np.ndarray, names: list[str]) -> None:
    gram = matrix.T @ matrix / len(matrix)
    for column_count, name in enumerate(names, 1):
        if np.linalg.matrix_rank(gram[:column_count, :column_count], tol=1e-9) < column_count:
            raise _build_dependence_error(name)


def _build_dependence_error(name: str) -> InputError:
    return InputError(
        f"{name} is constant or collinear with the formula's other terms, so its effect is not "
        "identified. Remove it from the formula."
    )
