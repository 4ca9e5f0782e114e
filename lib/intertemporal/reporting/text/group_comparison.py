"""The contrasts between the levels of each condition in a fit's formulas, as sentences."""

import re
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.formulas.design_matrix import DesignMatrix
from intertemporal.models import Parameter
from intertemporal.postestimation import contrasts
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text.formatting import format_number
from intertemporal.reporting.text.labels import capitalise
from intertemporal.reporting.text.term_labels import format_level

_MAX_LEVELS_FOR_ALL_PAIRS = 4
"""A condition with more levels has each compared with the first only."""


class LevelComparison(NamedTuple):
    """The two levels that are compared, and a sentence for each parameter."""

    heading: str
    sentences: list[str]


def describe_comparisons(context: ReportContext) -> list[LevelComparison]:
    """Return the contrasts of the typical participant. Empty if no formula has a condition."""
    comparisons = []
    for column, levels in _find_conditions(context.estimate).items():
        pairs = list(combinations(levels, 2))
        if len(levels) > _MAX_LEVELS_FOR_ALL_PAIRS:
            pairs = pairs[: len(levels) - 1]
        # An interaction without a main effect can leave the typical participant unchanged.
        with suppress(InputError):
            comparisons += [_compare_levels(context, column, b, a) for a, b in pairs]
    return comparisons


def _compare_levels(
    context: ReportContext, column: str, level: Any, reference: Any
) -> LevelComparison:
    terms = [
        term
        for term in context.estimate.formula_terms
        if column in _get_variables(term.design_matrix, term.column_index)
    ]
    table = contrasts.compute_contrast(
        context.estimate, {column: level}, {column: reference}, context.unit, context.mass
    )
    levels, sentences = (format_level(level), format_level(reference)), []
    for parameter in dict.fromkeys(term.parameter for term in terms):
        if parameter.sound_name in table.index:
            rows = [f"effect {term.name}" for term in terms if term.parameter == parameter]
            flags = context.population.loc[[parameter.sound_name, *rows], "flag"]
            sentences.append(
                _describe_contrast(context, parameter, table.loc[parameter.sound_name], levels)
                + " The data say little about this." * bool((flags != "").any())
            )
    return LevelComparison(f"{capitalise(column)}: {levels[0]} versus {levels[1]}", sentences)


def _get_variables(design: DesignMatrix, column_index: int) -> set[str]:
    return design.source.column_variables[design.source_index[column_index]]


def _find_conditions(estimate: Estimate) -> dict[str, list[Any]]:
    """Return the levels of each column that a formula uses as a condition, untransformed."""
    frame, conditions = estimate.design.choices.frame[estimate.design.fitted_mask], {}
    for design in dict.fromkeys(term.design_matrix for term in estimate.formula_terms):
        if (spec := design.source.spec) is None:
            continue
        for name in spec.variables:
            pattern = rf"C\(`?{re.escape(name)}`?[,)]"
            if name in spec.levels:
                conditions[name] = list(spec.levels[name])
            elif any(re.match(pattern, factor) for factor in spec.operations):
                conditions[name] = sorted(frame[name].unique().tolist())
    return conditions


def _describe_contrast(
    context: ReportContext, parameter: Parameter, rows: pd.DataFrame, levels: tuple[str, str]
) -> str:
    """Describe the ratio of a positive parameter between `levels`, or else its difference."""
    name = parameter.sound_name
    is_ratio = "ratio" in rows.index and parameter.support[0] >= 0
    row = rows.loc["ratio" if is_ratio else "difference"]
    subject, size = f"The typical {context.labels.by_name[name]}", format_number(row["estimate"])
    if is_ratio:
        claim = f"{subject} for {levels[0]} is {size} times that for {levels[1]}"
    else:
        size = f"{size} {row['unit']}".removesuffix(" unitless")
        claim = f"{subject} for {levels[0]} minus that for {levels[1]} is {size}"
    probability = f"{row['p_greater']:.0%}"
    probability = {"0%": "below 1%", "100%": "above 99%"}.get(probability, probability)
    return (
        f"{claim} ({context.mass:.0%} credible interval {format_number(row['low'])} to "
        f"{format_number(row['high'])}). The probability that it is higher for {levels[0]} is "
        f"{probability}."
    )
