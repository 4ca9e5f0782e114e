"""Conversion between the text of a formula and its terms and factors."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from intertemporal.errors import InputError
from intertemporal.inference.formulas.expressions import (
    MAX_COLUMN_COUNT,
    Operation,
    parse_expression,
)

_MAX_FORMULA_LENGTH = 5_000
_MAX_EXPANDED_TERM_COUNT = 20_000
_RANDOM_EFFECT = re.compile(r"\|\s*participant\b")
"""A random effect in lme4's notation: `(1 | participant)`."""
_PYTHON_ERRORS = (SyntaxError, TypeError, ValueError, OverflowError, RecursionError, MemoryError)


@contextmanager
def translate_errors(cause: str, advice: str) -> Iterator[None]:
    """Re-raise formulaic's errors as an `InputError` that has `cause` and `advice`.

    The excerpt of the formula is dropped, since it contains terminal colour codes.
    """
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings(action="error", category=DataMismatchWarning):
            yield
    except InputError:
        raise
    except (FormulaicError, DataMismatchWarning, *_PYTHON_ERRORS) as error:
        reason = str(error).split("\n\n")[0].rstrip(".")
        raise InputError(f"{cause}: {reason}. {advice}.") from error


def parse_terms(formula: str) -> Any:
    """Return the terms of `formula` as a formulaic `SimpleFormula`, the intercept first."""
    from formulaic import Formula, SimpleFormula

    terms = None
    if isinstance(formula, str) and not _RANDOM_EFFECT.search(formula):
        _check_expansion_size(formula)
        terms = Formula(formula)
    if not isinstance(terms, SimpleFormula) or not len(terms) or terms[0] != "1":
        raise InputError(
            "A formula must be a string with an intercept, nothing left of '~' and no '|', such "
            f"as '~ condition'; got {formula!r}. Effects within participants vary by participant "
            "automatically."
        )
    return terms


def _check_expansion_size(formula: str) -> None:
    """Raise `InputError` if `formula` is too long or would expand into too many terms."""
    from formulaic.parser import DefaultFormulaParser
    from formulaic.parser.types import ASTNode

    def count_terms(node: Any) -> int:
        if not isinstance(node, ASTNode):
            return 1
        counts, symbol = [count_terms(x) for x in node.args], node.operator.symbol
        if symbol in ("**", "^"):
            exponent = str(node.args[1])
            return max(counts[0], 2) ** min(int(exponent) if exponent.isdigit() else 20, 20)
        return math.prod(x + 1 for x in counts) if symbol in (":", "*") else sum(counts)

    if (
        len(formula) > _MAX_FORMULA_LENGTH
        or count_terms(DefaultFormulaParser().get_ast(formula)) > _MAX_EXPANDED_TERM_COUNT
    ):
        raise InputError(
            f"The formula is too large: the limit is {MAX_COLUMN_COUNT} coefficients and "
            f"{_MAX_FORMULA_LENGTH:,} characters. Remove some terms or interactions."
        )


def parse_factor(factor: Any) -> Operation:
    """Return the operation that computes a formulaic `factor`."""
    if factor.eval_method is factor.EvalMethod.LOOKUP:
        return Operation("column", factor.expr)
    return parse_expression(factor.expr)


def format_formula(name: str, formula: str) -> str:
    """Return the parameter `name` with its `formula`, as in `k ~ group`."""
    return f"{name} ~ {formula.strip().removeprefix('~').strip()}"


def format_factor(factor: Any) -> str:
    """Return text that parses to `factor`."""
    if factor.eval_method is factor.EvalMethod.LITERAL:
        return factor.expr
    if factor.eval_method is factor.EvalMethod.LOOKUP:
        return factor.expr if factor.expr.isidentifier() else f"`{factor.expr}`"
    is_call = parse_factor(factor).kind not in ("operator", "column")
    return factor.expr if is_call else f"{{{factor.expr}}}"
