"""The tables of estimates, and the text summary of a fit."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.inference.draws import ParameterDraws
from intertemporal.inference.estimate import Estimate, format_names
from intertemporal.inference.formulas.parsing import format_formula
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.registry import get_estimator
from intertemporal.models.parameter import Quantity
from intertemporal.notebook_html import wrap_html
from intertemporal.postestimation.contrasts import tabulate_population
from intertemporal.units import convert_time
from intertemporal.validation import compute_interval_levels

_MAX_DISPLAYED_ROWS = 40


@dataclass(frozen=True)
class Summary:
    """The setup and the diagnostics (`lines`), and the estimates with their units (`table`)."""

    lines: list[str]
    table: pd.DataFrame

    def _format_for_display(self) -> tuple[list[str], pd.DataFrame]:
        table = self.table.head(_MAX_DISPLAYED_ROWS)
        truncation_note = [
            f"The first {len(table)} of {len(self.table):,} rows; all are in .table."
        ]
        table = table.map(lambda x: x if isinstance(x, str) else "" if np.isnan(x) else f"{x:.3g}")
        return self.lines + truncation_note * (len(table) < len(self.table)), table

    def __repr__(self) -> str:
        lines, table = self._format_for_display()
        return "\n".join([*lines, "", table.to_string()])

    def _repr_html_(self) -> str:
        lines, table = self._format_for_display()
        return wrap_html(table.to_html(border=0), heading=lines)


def select_quantities(estimate: ParameterDraws, include_muddled: bool = False) -> list[Quantity]:
    """Return the quantities to tabulate. By default, omit any whose unit differs between rows."""
    if include_muddled or len(estimate.design.groups) == 1:
        return estimate.reported_quantities
    fixed = estimate.design.space.fixed
    return [
        q
        for q in estimate.reported_quantities
        if not q.dimension.muddled or q.dimension.power in fixed
    ]


def build_metadata(estimate: ParameterDraws, unit: str | None) -> dict[str, Any]:
    """Return the `.attrs` of a table of estimates: time unit, estimator, model and fixed values.

    `fixed` is in `unit`. It omits a muddled parameter whose exponent is free, because its value
    in `unit` differs between participants and follows from its root.
    """
    space, unit = estimate.design.space, estimate.resolve_unit(unit)
    model, factor = space.model, convert_time(1.0, space.unit, unit)
    metadata: dict[str, Any] = {"time_unit": unit, "method": estimate.method, "model": model.name}
    names = [q.name for q in (*model.parameters, *model.constants)]
    if model.observation_model.uses_choice_rule:
        metadata.update(rule=model.rule, link=model.link, utility=model.utility)
        names = list(model.quantities)
    dimensions = {name: model.quantities[name].dimension for name in space.fixed if name in names}
    metadata["fixed"] = {
        name: float(dimension.rescale(space.fixed[name], space.fixed, factor))
        for name, dimension in dimensions.items()
        if not dimension.muddled or dimension.power in space.fixed
    }
    return metadata


def build_metadata_columns(estimate: Estimate, unit: str | None) -> dict[str, str]:
    """Return `build_metadata` as constant columns, so that an exported table is valid input."""
    metadata = build_metadata(estimate, unit)
    return metadata | {"fixed": json.dumps(metadata["fixed"])}


def tabulate_participants(
    estimate: Estimate, unit: str | None, include_muddled: bool = False
) -> pd.DataFrame:
    """Return a row for each group and a column for each quantity, with the units in `.attrs`."""
    unit, quantities = estimate.resolve_unit(unit), select_quantities(estimate, include_muddled)
    medians = estimate.compute_point_estimates(estimate.build_evaluator(unit))
    table = pd.DataFrame({q.name: medians[q.name] for q in quantities}, estimate.design.groups)
    if "log_likelihood" in estimate.diagnostics:
        table["log_likelihood"] = estimate.diagnostics["log_likelihood"]
    units = {q.name: q.dimension.label(unit) for q in quantities}
    slopes = estimate.compute_participant_effects(unit)
    for term, draws in slopes.items():
        table[term.name], units[term.name] = np.median(draws, axis=(0, 1)), term.format_unit(unit)
    table.attrs.update(build_metadata(estimate, unit), units=units)
    table.columns.name = f"(time in {unit})"
    return table


def tabulate_estimates(
    estimate: Estimate,
    unit: str | None,
    mass: float,
    include_muddled: bool = False,
    group_count: int | None = None,
) -> pd.DataFrame:
    """Return a row for each group and quantity: estimate, interval, unit and flag.

    With `group_count`, the intervals of any later groups may be NaN.
    """
    quantiles = estimate.compute_parameter_intervals(unit, mass, group_count)
    unit, blocks = estimate.resolve_unit(unit), {}
    for q in select_quantities(estimate, include_muddled):
        flag = estimate.flags[q.name]
        point_estimate, low, high = quantiles[q.name]
        if not estimate.has_flagged_intervals:  # A Wald interval needs a curved likelihood.
            low, high = (np.where(flag == "", limit, np.nan) for limit in (low, high))
        label = q.dimension.label(unit)
        columns = {
            "estimate": point_estimate,
            "low": low,
            "high": high,
            "unit": label,
            "flag": flag,
        }
        blocks[q.name] = pd.DataFrame(columns)
    slopes = estimate.compute_participant_effects(unit)
    for term, draws in slopes.items():
        limits = np.quantile(draws, compute_interval_levels(mass), axis=(0, 1)).T
        block = pd.DataFrame(limits, estimate.design.groups, ["estimate", "low", "high"])
        blocks[term.name] = block.assign(unit=term.format_unit(unit), flag="")
    table = stack_by_group(blocks)
    table.attrs.update(build_metadata(estimate, unit))
    return table


def stack_by_group(blocks: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `blocks`, indexed by their common index and then by `parameter`."""
    table = pd.concat(blocks, names=["parameter"])
    table = table.reorder_levels([*range(1, table.index.nlevels), 0])
    return table.iloc[np.arange(len(table)).reshape(len(blocks), -1).T.ravel()]


def summarize_estimate(
    estimate: Estimate,
    unit: str | None,
    mass: float,
    include_muddled: bool = False,
    *,
    display_only: bool = False,
) -> Summary:
    """Describe a fit. With `display_only`, the rows that are not displayed may lack intervals."""
    interval_note, unit = estimate.describe_intervals(mass), estimate.resolve_unit(unit)
    if isinstance(estimate, HierarchicalDraws):
        table = tabulate_population(estimate, unit, mass)
        table = table.drop(columns=["r_hat", "ess_bulk"])
        interval_note += (
            " The first rows are for the typical participant, at the population's mean."
        )
    else:
        displayed_count = -(
            -_MAX_DISPLAYED_ROWS // len(select_quantities(estimate, include_muddled))
        )
        group_count = displayed_count if display_only else None
        table = tabulate_estimates(estimate, unit, mass, include_muddled, group_count)
    if len(estimate.design.groups) == 1:
        table = table.droplevel("participant")
    diagnostic_lines = [
        *estimate.describe_convergence(),
        *estimate.describe_one_sided(),
        *estimate.describe_flags(),
    ]
    return Summary([*describe_setup(estimate, unit), *diagnostic_lines, interval_note], table)


def describe_setup(estimate: Estimate, unit: str) -> list[str]:
    """Return sentences on the model, the estimator, the trials and the fixed values."""
    design, space = estimate.design, estimate.design.space
    estimator = get_estimator(estimate.method)
    participants = design.choices.participants
    subject = f"participant {design.groups[0]}"
    if design.is_pooled or len(design.groups) > 1:
        pooling = (
            ", pooled" if design.is_pooled else "" if estimator.is_joint else ", each separately"
        )
        subject = (
            f"{len(participants if design.is_pooled else design.groups):,} participants{pooling}"
        )
    fitted_count, missed_count = design.fitted_mask.sum(), (~design.observed_mask).sum()
    excluded_count = len(design.choices) - fitted_count - missed_count
    time = convert_time(design.scale[0], space.unit, unit)
    shortest, longest = f"{time.min():.3g}", f"{time.max():.3g}"
    lines = [
        f"{space.model.title}, fitted by {estimator.title} to {subject}.",
        f"Trials: {fitted_count:,} fitted, {missed_count:,} missed, {excluded_count:,} set "
        "aside because the model gives them probability 0 or 1.",
        f"Typical interval T: {' to '.join(dict.fromkeys([shortest, longest]))} {unit}."
        + (f" Seed: {estimate.seed}." if estimate.seed is not None else ""),
    ]
    if unfitted := [] if design.is_pooled else [x for x in participants if x not in design.groups]:
        lines.append(f"Left out for having no trial to fit: participant {format_names(unfitted)}.")
    if isinstance(estimate, HierarchicalDraws) and (
        formulas := estimate.population.hierarchy.all_formulas
    ):
        formula_texts = (format_formula(name, text) for name, text in formulas.items())
        lines.append(f"Formulas: {'; '.join(formula_texts)}.")
        lines += [
            f"{name} varies within and between people: the effect of {name} is within a person, "
            f"and that of mean({name}) between people."
            for name in estimate.population.hierarchy.split_names
        ]
    if space.fixed:
        lines.append(f"Fixed: {', '.join(format_fixed_values(estimate, unit))}.")
    return lines


def format_fixed_values(estimate: Estimate, unit: str) -> list[str]:
    """Return each value that was not estimated, as `name = value unit`."""
    space, texts = estimate.design.space, []
    for name, value in space.fixed.items():
        dimension = space.model.quantities[name].dimension
        # A muddled value has no unique equivalent in another unit, so it is not converted.
        target_unit = space.unit if dimension.muddled else unit
        if target_unit != space.unit:
            value = dimension.rescale(value, {}, convert_time(1.0, space.unit, target_unit))
        text = f"{name} = {value:.3g} {dimension.label(target_unit)}".removesuffix(" unitless")
        texts.append(text.replace(f"= 1 {target_unit}", f"= 1 {target_unit.removesuffix('s')}"))
    return texts
