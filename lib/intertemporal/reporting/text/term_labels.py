"""Plain-language labels for the factors and columns of a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.inference.formulas.design_matrix import DesignMatrix

STANDARD_COLUMN_LABELS = {
    "amount_sooner": "sooner amount",
    "delay_sooner": "sooner delay",
    "amount_later": "later amount",
    "delay_later": "later delay",
}
_FUNCTION_TEMPLATES = {
    "C": "{}",
    "I": "{}",
    "center": "{}",
    "scale": "standardised {}",
    "poly": "polynomial in {}",
    "bs": "spline in {}",
    "abs": "size of {}",
    "sqrt": "square root of {}",
    "exp": "exponential of {}",
    **{name: f"{name} {{}}" for name in ("log", "log2", "log10")},
}
_INNERMOST_CALL = re.compile(rf"\b(?:np\.)?({'|'.join(_FUNCTION_TEMPLATES)})\(([^()]*)\)")
_STANDARD_COLUMN = re.compile(rf"\b({'|'.join(STANDARD_COLUMN_LABELS)})\b")


def format_factor(factor: str, design: DesignMatrix) -> str:
    """Return the expression `factor` in words: `log(amount_later)` gives `log later amount`."""

    def format_call(call: re.Match[str]) -> str:
        argument = call[2].partition(",")[0]
        is_compound = call[1] not in ("C", "I") and re.search(r"[-+*/]", argument)
        return _FUNCTION_TEMPLATES[call[1]].format(f"[{argument}]" if is_compound else argument)

    # Placeholders protect column names that contain commas or parentheses.
    variables = sorted(design.variables, key=len, reverse=True)
    if factor not in variables:
        for index, name in enumerate(variables):
            factor = factor.replace(f"`{name}`", f"\0{index}\0")
        factor = re.sub(r"(contr\.\w+)\([^()]*\)", r"\1", factor)
        while _INNERMOST_CALL.search(factor):
            factor = _INNERMOST_CALL.sub(format_call, factor)
        factor = re.sub(r"\0(\d+)\0", lambda match: variables[int(match[1])], factor)
    return _STANDARD_COLUMN.sub(lambda match: STANDARD_COLUMN_LABELS[match[0]], factor)


def format_terms(design: DesignMatrix) -> list[str]:
    """Return each term of the formula in words, without the intercept."""
    return [
        " × ".join(format_factor(factor, design) for factor in sorted(factors))
        for factors in dict.fromkeys(design.source.factors[1:])
    ]


def format_level(level: Any) -> str:
    """Return a level of a condition in quotation marks. A whole number has no decimal point."""
    return "“" + re.sub(r"^(-?\d+)\.0$", r"\1", str(level)) + "”"


def format_columns(design: DesignMatrix, frame: pd.DataFrame) -> list[str]:
    """Return a label for each column of `design`, whose fitted trials are `frame`.

    The column `group[T.patient]` becomes `group “patient” versus “control”`.
    """
    source = design.source
    if source.spec is None:
        return [""]
    factor_values = source.spec.evaluate_factors(frame)

    def format_part(factor: str, suffix: str | None) -> str:
        label = format_factor(factor, design)
        if suffix is None:
            return label
        if isinstance(factor_values[factor], dict):
            return f"{label}, component {suffix}"
        levels = [str(x) for x in pd.unique(np.asarray(factor_values[factor], object))]
        if suffix in levels:
            return f"{label} {format_level(suffix)}"
        coding, _, level = suffix.partition(".")
        if coding == "S":
            return f"{label} {format_level(level)} versus the average"
        references = [x for x in levels if f"{factor}[T.{x}]" not in ":".join(source.names)]
        if coding == "T" and len(references) == 1:
            return f"{label} {format_level(level)} versus {format_level(references[0])}"
        return f"{label}, contrast {format_level(level or suffix)}"

    labels = [""]
    for name, factors in zip(source.names[1:], source.factors[1:], strict=True):
        any_factor = "|".join(map(re.escape, sorted(factors, key=len, reverse=True)))
        parts = re.finditer(
            rf"({any_factor})(?:\[(.*?)\])?(?=:(?:{any_factor})|$)", name, re.DOTALL
        )
        labels.append(" × ".join(format_part(part[1], part[2]) for part in parts) or name)
    person_mean_indices = design.source_index[len(source.names) :]
    return labels + [f"a person's mean of {labels[index]}" for index in person_mean_indices]
