"""Evaluate a query on trials, comparing text columns with numbers by value.

pandas finds the text `"3"` unequal to the number 3, so `participant not in [3]` would exclude
no row. Each comparison that involves text is evaluated here, and pandas evaluates the rest.
"""

import ast
import operator
import re
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.errors import InputError

_TOKEN = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`|@(\w+)|([&|])""")
_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_METHODS = {
    "isin": ast.In,
    "eq": ast.Eq,
    "ne": ast.NotEq,
    "lt": ast.Lt,
    "le": ast.LtE,
    "gt": ast.Gt,
    "ge": ast.GtE,
}


def evaluate_query(frame: pd.DataFrame, query: str, variables: Mapping[str, object]) -> Any:
    """Evaluate `query` on the columns of `frame`. `@name` refers to one of `variables`."""
    rewriter = _ComparisonRewriter(frame, variables)
    try:
        tree = ast.parse(_TOKEN.sub(rewriter.replace_token, query).strip(), mode="eval")
        return frame.eval(ast.unparse(rewriter.visit(tree)), resolvers=[rewriter.bindings])
    except InputError:
        raise
    except (AttributeError, KeyError, NameError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot select by {query!r}: {error}. Write a condition on the columns "
            f"{format_values(frame.columns)}."
        ) from error


def match_levels(cells: pd.Series, values: Any) -> pd.Series:
    """Return a mask of the text `cells` in `values`. The number 7 matches `"7"`, or `"007"`.

    Raises:
        InputError: If a value matches no level, or a number matches more than one.
    """
    levels = pd.Series(cells.dropna().unique(), dtype=object)
    level_by_text = dict(zip(map(convert_to_text, levels), levels, strict=True))
    numbers = pd.to_numeric(levels, errors="coerce")
    matched_levels = []
    for value in dict.fromkeys(values):
        if convert_to_text(value) in level_by_text:
            matched_levels.append(level_by_text[convert_to_text(value)])
        elif isinstance(value, Real) and (numbers == value).sum() == 1:
            matched_levels.append(levels[numbers == value].item())
        else:
            noun = "participant" if cells.name == "participant" else f"{cells.name!r} value"
            raise InputError(
                f"Unknown {noun} {format_values([value])}. Use one of: {format_values(levels)}."
            )
    return cells.isin(matched_levels)


class _ComparisonRewriter(ast.NodeTransformer):
    """Replaces each comparison that involves text with a name bound to its boolean mask."""

    def __init__(self, frame: pd.DataFrame, variables: Mapping[str, object]) -> None:
        self.frame, self.variables = frame, variables
        self.bindings: dict[str, object] = {}

    def replace_token(self, token: re.Match[str]) -> str:
        """Translate one token of pandas' query syntax into Python."""
        string, column, variable, connective = token.groups()
        if connective:
            return " and " if connective == "&" else " or "
        if variable and variable not in self.variables:
            raise NameError(f"local variable {variable!r} is not defined")
        return (
            string
            or self._bind_value(self.variables[variable] if variable else self.frame[column]).id
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        pairs = zip(pairwise([node.left, *node.comparators]), node.ops, strict=True)
        parts = [
            self._rewrite_comparison(left, type(op), right) or ast.Compare(left, [op], [right])
            for (left, right), op in pairs
        ]
        return parts[0] if len(parts) == 1 else ast.BoolOp(ast.And(), parts)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if isinstance(method := node.func, ast.Attribute) and arguments:
            if method.attr in _METHODS:
                return (
                    self._rewrite_comparison(method.value, _METHODS[method.attr], arguments[0])
                    or node
                )
            if method.attr == "between" and _is_text(cells := self._evaluate_operand(method.value)):
                method.value = self._bind_value(_parse_numbers(cells))
        return node

    def _bind_value(self, value: object) -> ast.Name:
        name = f"query_operand_{len(self.bindings)}"
        self.bindings[name] = value
        return ast.Name(name)

    def _evaluate_operand(self, node: ast.expr) -> Any:
        """Return the value of `node`, or `None` if only pandas can evaluate it."""
        try:
            return eval(ast.unparse(node), {"__builtins__": {}}, {**self.frame, **self.bindings})
        except (NameError, TypeError, ValueError):
            return None

    def _rewrite_comparison(
        self, left_node: ast.expr, op: type, right_node: ast.expr
    ) -> ast.expr | None:
        left, right = self._evaluate_operand(left_node), self._evaluate_operand(right_node)
        if left is None or right is None or not (_is_text(left) or _is_text(right)):
            return None
        if op in _ORDERINGS:
            try:
                return self._bind_value(_ORDERINGS[op](_parse_numbers(left), _parse_numbers(right)))
            except InputError:
                if all(_is_text(x) or _is_datetime(x) for x in (left, right)):
                    return None
                raise
        is_membership = op in (ast.In, ast.NotIn)
        if not isinstance(left, pd.Series):
            left, right = right, left
        if not isinstance(left, pd.Series) or _is_datetime(left):
            return None
        if isinstance(right, pd.Series) and not is_membership:
            if _is_text(left) and _is_text(right):
                return None
            mask = _parse_numbers(left) == _parse_numbers(right)
        else:
            values = list(right) if pd.api.types.is_list_like(right) else [right]
            is_text = _is_text(left)
            mask = match_levels(left, values) if is_text else left.isin(map(_parse_numbers, values))
        return self._bind_value(~mask if op in (ast.NotEq, ast.NotIn) else mask)


def _is_datetime(value: object) -> bool:
    return isinstance(value, pd.Series) and value.dtype.kind in "mM"


def _is_text(value: Any) -> bool:
    """Return whether `value` is a string, or a collection that contains a string."""
    if isinstance(value, pd.Series):
        return value.dtype.kind == "O" and any(isinstance(x, str) for x in value.unique())
    if isinstance(value, list | tuple | set | pd.Index | np.ndarray):
        return any(isinstance(item, str) for item in value)
    return isinstance(value, str)


def _parse_numbers(value: Any) -> Any:
    """Return `value`, a column or a scalar, as numbers. Raise `InputError` for other text."""
    if not _is_text(value):
        return value
    cells = value.astype(object) if isinstance(value, pd.Series) else pd.Series([value])
    numbers = pd.to_numeric(cells, errors="coerce")
    if (invalid_mask := numbers.isna() & cells.notna()).any():
        origin = f" in column {cells.name!r}" if cells.name else ""
        raise InputError(
            f"Cannot compare the text {format_values(cells[invalid_mask].unique(), 3)}"
            f"{origin} with a number. Compare text with quoted values, as in "
            "\"participant in ['p1', 'p2']\"."
        )
    return numbers if isinstance(value, pd.Series) else numbers.item()
