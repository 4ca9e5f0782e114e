"""The expressions inside a formula, such as `log(age / 10)`, as a closed set of operations.

A formula is stored in a saved fit, so its text must never run as Python. It is parsed into a syntax
tree, which this module interprets. Any node that is not handled here is rejected.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from intertemporal.errors import InputError

MAX_COLUMN_COUNT = 100
_ELEMENTWISE: dict[str, Callable[[Any], Any]] = {"I": lambda values: values} | {
    prefix + name: getattr(np, name)
    for prefix in ("", "np.")
    for name in ("log", "log2", "log10", "exp", "sqrt", "abs")
}
_TRANSFORM_OPTIONS = {
    "C": ("contrasts", "levels"),
    "center": (),
    "scale": ("center", "scale", "ddof"),
    "poly": ("degree", "raw"),
    "bs": (
        "df",
        "knots",
        "degree",
        "include_intercept",
        "lower_bound",
        "upper_bound",
        "extrapolation",
    ),
}
"""formulaic's transforms, each with its options in positional order."""
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_STRING_OR_QUOTED_NAME = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")


@dataclass(frozen=True)
class Operation:
    """A node of an expression: a `"column"`, a `"constant"`, an `"operator"`, or a function.

    `state` holds the statistics that a transform such as `scale` computes at its first evaluation,
    so that new rows are transformed like the fitted ones.
    """

    kind: str
    value: Any = None
    operands: tuple["Operation", ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)

    def get_variables(self) -> set[str]:
        """Return the names of the columns that the expression reads."""
        names = {self.value} if self.kind == "column" else set()
        return names.union(*(operand.get_variables() for operand in self.operands))

    def get_marked_condition(self) -> str | None:
        """Return `name` if the expression is `C(name, ...)`."""
        is_marked = self.kind == "C" and self.operands[0].kind == "column"
        return self.operands[0].value if is_marked else None

    def evaluate(self, data: Mapping[str, Any]) -> Any:
        """Compute the expression on the columns in `data`."""
        from formulaic.transforms import TRANSFORMS

        values = [operand.evaluate(data) for operand in self.operands]
        if self.kind == "column":
            return data[self.value]
        if self.kind == "constant":
            return self.value
        if self.kind == "operator":
            return _OPERATORS[self.value](*values)
        if self.kind in _ELEMENTWISE:
            return _ELEMENTWISE[self.kind](*values)
        state = {} if self.kind == "C" else {"_state": self.state}
        transform: Any = TRANSFORMS[self.kind]
        return transform(*values, **self.options, **state)


def parse_expression(text: str) -> Operation:
    """Parse `text`, in which an unusual column name is quoted with backticks."""
    quoted_names: dict[str, str] = {}

    def replace_quoted_name(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        quoted_names[placeholder := f"_quoted{len(quoted_names)}"] = match[2]
        return placeholder

    def convert_node(node: ast.expr, *, is_compared: bool = False) -> Operation:
        match node:
            case ast.Name(name):
                return Operation("column", quoted_names.get(name, name))
            case ast.Constant(str(value) | bool(value)) if is_compared:
                return Operation("constant", value)
            case ast.Constant(int(number) | float(number)):
                return Operation("constant", np.float64(number))  # It overflows to infinity.
            case ast.UnaryOp(symbol, operand) if type(symbol) in _OPERATORS:
                return Operation("operator", type(symbol), (convert_node(operand),))
            case ast.BinOp(left, symbol, right) if type(symbol) in _OPERATORS:
                return Operation(
                    "operator", type(symbol), (convert_node(left), convert_node(right))
                )
            case ast.Compare(left, [symbol], [right]) if type(symbol) in _OPERATORS:
                operands = tuple(convert_node(side, is_compared=True) for side in (left, right))
                return Operation("operator", type(symbol), operands)
            case ast.Call(function, [operand], []) if ast.unparse(function) in _ELEMENTWISE:
                return Operation(ast.unparse(function), operands=(convert_node(operand),))
            case ast.Call(ast.Name(name), [operand, *arguments], keywords) if (
                name in _TRANSFORM_OPTIONS
            ):
                options = _parse_options(name, _TRANSFORM_OPTIONS[name], arguments, keywords)
                return Operation(name, operands=(convert_node(operand),), options=options)
        functions = (x for x in (*_ELEMENTWISE, *_TRANSFORM_OPTIONS) if "." not in x)
        raise InputError(
            f"A formula cannot compute {text!r}. It may use arithmetic, comparisons and "
            f"{', '.join(functions)}. Quote an unusual column name with `backticks`, and add any "
            "other quantity to the data as a column."
        )

    source = _STRING_OR_QUOTED_NAME.sub(replace_quoted_name, text)
    return convert_node(ast.parse(source.strip(), mode="eval").body)


def _parse_options(
    function: str,
    option_names: tuple[str, ...],
    arguments: list[ast.expr],
    keywords: list[ast.keyword],
) -> dict[str, Any]:
    """Return the options of a call of `function`. Each is a literal or a contrast coding."""
    nodes = dict(zip(option_names, arguments, strict=False)) | {
        str(x.arg): x.value for x in keywords
    }
    if len(arguments) > len(option_names) or not nodes.keys() <= set(option_names):
        raise InputError(
            f"In a formula, {function} takes a column and then these options: "
            f"{', '.join(option_names) or 'none'}."
        )
    options = {
        name: _parse_contrasts(node) if name == "contrasts" else _parse_literal(node)
        for name, node in nodes.items()
    }
    column_counts = [
        options.get("df") or 0,
        options.get("degree") or 0,
        len(options.get("knots") or ()),
    ]
    if max(column_counts) > MAX_COLUMN_COUNT:
        raise InputError(
            f"{function} would create {max(column_counts):,} columns, and the limit is "
            f"{MAX_COLUMN_COUNT}."
        )
    return options


def _parse_literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise InputError(
            f"A formula cannot compute the option {ast.unparse(node)!r}. Write a number, a string "
            "or a list; a contrast may also be contr.sum or contr.treatment('level')."
        ) from None


def _parse_contrasts(node: ast.expr) -> Any:
    from formulaic.transforms.contrasts import SumContrasts, TreatmentContrasts

    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = ast.unparse(call.func)
    if name == "contr.sum":
        return SumContrasts(**_parse_options(name, (), call.args, call.keywords))
    if name == "contr.treatment":
        return TreatmentContrasts(**_parse_options(name, ("base",), call.args, call.keywords))
    return _parse_literal(node)
