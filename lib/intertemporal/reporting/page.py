"""The report: a self-contained HTML file without scripts."""

from collections import defaultdict
from datetime import date
from functools import partial
from importlib.resources import files as resources
from math import ceil
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.postestimation import summary
from intertemporal.postestimation.shared_columns import ExtraColumns
from intertemporal.reporting import figure_images, output_paths, participant_svg, provenance
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text import methods, references
from intertemporal.reporting.text.formatting import format_range
from intertemporal.reporting.text.group_comparison import describe_comparisons
from intertemporal.reporting.text.labels import Labels, capitalise
from intertemporal.serialization.file_output import write_file

MAX_PARTICIPANTS = 20_000
_MAX_TABLE_COLUMNS = 5
_MAX_LEVELS = 8
_SCREENING_HEADERS = {
    "trials": "Trials",
    "missed": "Missed",
    "catch_trials": "Catch trials",
    "dominated": "Dominated",
    "share_later": "Share later",
    "repeats": "Repeats",
    "consistency": "Agreement",
    "largest_rise": "Largest rise",
    "decline": "Decline",
}
_DIAGNOSTIC_HEADERS = {"r_hat": "R-hat", "ess_bulk": "Bulk ESS"}


def write_report(
    estimate: Estimate,
    path: str | PathLike[str],
    unit: str | None,
    title: str | None,
    screening: pd.DataFrame | None,
    saved_by: str | None,
    columns: ExtraColumns,
) -> Path:
    """Write the report of `estimate` to `path`. `saved_by` is the release that saved it, if any."""
    target = output_paths.check_output_path(path, (".html", ".htm"))
    estimate.check_choices("A report")
    participants = estimate.design.choices.participants
    if len(participants) > MAX_PARTICIPANTS:
        raise InputError(
            f"A report takes up to {MAX_PARTICIPANTS:,} participants; got "
            f"{len(participants):,}. Use fit.export for the tables, and fit.plot for the group."
        )
    context = ReportContext(
        estimate, estimate.resolve_unit(unit), custom_screening=screening, columns=columns
    )
    return write_file(
        target, lambda: _render_page(context, title, saved_by), provenance.is_unedited_report
    )


def _render_page(context: ReportContext, title: str | None, saved_by: str | None) -> bytes:
    estimate, labels = context.estimate, context.labels
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        name=labels.format_name,
        meaning=labels.format_meaning,
        unit=labels.format_unit,
        message=labels.format_message,
        cell=_format_cell,
        capitalise=capitalise,
    )
    assets, paragraph = resources(__package__), methods.build_methods_paragraph(context, saved_by)
    page = environment.from_string((assets / "report.html").read_text("utf-8")).render(
        style=(assets / "report.css").read_text("utf-8"),
        title=title or "Delay discounting report",
        today=date.today(),
        is_converged=estimate.converged,
        is_pooled=estimate.design.is_pooled,
        setup_lines=summary.describe_setup(estimate, context.unit),
        comparisons=describe_comparisons(context),
        convergence_lines=estimate.describe_convergence(),
        interval_description=estimate.describe_intervals(context.mass),
        cautions=context.cautions,
        file_names=_get_file_names(context),
        anchors={name: f"p{i}" for i, name in enumerate(estimate.design.choices.participants, 1)},
        data_summary=_summarize_data(context),
        screening_rules=context.screening.attrs["rules"],
        screening_flags=context.screening["flags"].to_dict(),
        screening=_format_screening(context.screening),
        diagnostics=_format_diagnostics(estimate.diagnostics, labels),
        failures=estimate.diagnostics["trouble"].to_dict(),
        population=_split_population(context),
        **_tabulate_participants(context),
        **_summarize_parameters(context),
        trace_images=figure_images.render_trace_figures(context),
        estimate_images=figure_images.render_estimate_figures(context),
        plots=participant_svg.build_participant_plots(context),
        methods=paragraph,
        references=references.find_cited_references(paragraph),
    )
    return provenance.add_report_checksum(page.encode("utf-8", "replace"))


def _format_cell(value: Any) -> str:
    """Return `value` with three significant digits, or as an integer. A missing one is blank."""
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else ""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    is_integer = pd.api.types.is_integer(value) or value == 0 or 99.95 <= abs(value) < 1e7
    return (f"{value:,.0f}" if is_integer else f"{value:#.3g}").replace("-", "−")


def _format_screening(table: pd.DataFrame) -> pd.DataFrame:
    """Return the statistics of `table`. A check with no trials is blank, as 0 implies a pass."""
    table = table[list(_SCREENING_HEADERS)].astype(object)
    table.loc[table["catch_trials"] == 0, ["catch_trials", "dominated"]] = None
    table.loc[table["repeats"] == 0, "repeats"] = None
    return table.dropna(axis=1, how="all").rename(columns=_SCREENING_HEADERS)


def _format_diagnostics(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    if "trouble" in table:
        messages = table["trouble"].map(labels.format_message)
        table = table.assign(trouble=messages) if any(messages) else table.drop(columns="trouble")
    if "r_hat" in table:
        table = table.assign(r_hat=table["r_hat"].map("{:.3f}".format))
    return table.rename(
        columns=lambda x: _DIAGNOSTIC_HEADERS.get(x, x.replace("_", " ").capitalize())
    )


def _summarize_data(context: ReportContext) -> dict[str, str]:
    design = context.estimate.design
    choices = design.choices
    frame, fitted_count = choices.to_unit(context.unit).frame, int(design.fitted_mask.sum())
    format_span = partial(format_range, digits=6)
    counts = {
        "Set aside by the model": len(choices) - fitted_count - choices.n_missed,
        "Dropped for equal delays": choices.n_dropped,
        "Rows that were not trials": choices.n_skipped,
        "Trials excluded before fitting": choices.n_excluded,
        "Files skipped": len(choices.skipped_files),
        "Trials with a loss": ((frame["amount_later"] < 0) | (frame["amount_sooner"] < 0)).sum(),
    }
    entries = {
        "Participants": f"{len(choices.participants):,}",
        "Trials": f"{len(choices):,} ({format_span(frame.groupby('participant').size())} a person)",
        "Fitted": f"{fitted_count:,}",
        "Missed": f"{choices.n_missed:,}",
        **{name: f"{count:,}" for name, count in counts.items() if count},
        "Layout": choices.layout or "Not recorded",
        "Choice coding": choices.coding or "Not recorded",
        "Later option chosen": f"{frame['chose_later'].mean():.1%} of answers",
        "Sooner amounts": format_span(frame["amount_sooner"]),
        "Later amounts": format_span(frame["amount_later"]),
        "Sooner delays": f"{format_span(frame['delay_sooner'])} {context.unit}",
        "Later delays": f"{format_span(frame['delay_later'])} {context.unit}",
    }
    for name, column in context.participant_columns.items():
        counts = column.astype(str).where(column.notna(), "missing").value_counts(sort=False)
        if len(counts) <= min(_MAX_LEVELS, len(column) / 2):
            levels = (f"{level} ({count:,})" for level, count in counts.sort_index().items())
            entries[f"Participants by {name}"] = ", ".join(levels)
    return entries


def _get_file_names(context: ReportContext) -> list[str]:
    """Return the base names of the files that the fit's trials came from, if they are known.

    A column `file` that the reader did not add is user data, and is used only if it is shared.
    A name can identify a participant, so a file whose trials were all excluded is not named, and no
    file is named once the participants' identifiers have been replaced.
    """
    choices = context.estimate.design.choices
    is_pseudonymised = not choices.source_participants.issuperset(choices.participants)
    names = [] if is_pseudonymised else list(choices.source_files)
    column = (
        list(map(str, choices.frame["file"].dropna().unique())) if "file" in choices.frame else []
    )
    if column and (set(column) <= set(names) or ("file" in context.shared_data and not names)):
        return list(dict.fromkeys(PureWindowsPath(name).name for name in column))
    return [] if choices.n_excluded and len(names) > 1 else list(dict.fromkeys(names))


def _split_population(context: ReportContext) -> dict[str, Any] | None:
    """Return the typical and the sampled rows of the population's table, if there is one."""
    if not isinstance(estimate := context.estimate, HierarchicalDraws):
        return None
    table = context.population
    sampled_mask = table.index.isin(estimate.population.diagnostics.index)
    return {
        "typical": table[~sampled_mask],
        "sampled": table[sampled_mask],
        "diagnostics": _format_diagnostics(
            table.loc[sampled_mask, list(_DIAGNOSTIC_HEADERS)], context.labels
        ),
        "has_formulas": bool(estimate.population.hierarchy.formulas),
    }


def _tabulate_participants(context: ReportContext) -> dict[str, Any]:
    """Return each quantity's rows and quartiles, and the column count of a printable table."""
    estimate = context.estimate
    tables = dict(iter(context.estimates.groupby("parameter", sort=False)))
    if (
        isinstance(estimate, HierarchicalDraws)
        and "lapse" not in estimate.population.hierarchy.formulas
    ):
        tables.pop("lapse", None)  # A common lapse is reported with the population.
    quartiles = {
        name: [
            *x["estimate"].quantile(
                [0.5, 0.25, 0.75], "nearest" if np.isinf(x["estimate"]).any() else "linear"
            ),
            x["unit"].iloc[0],
            int((x["flag"] != "").sum()),
        ]
        for name, x in tables.items()
    }
    headers = ["Median", "Lower quartile", "Upper quartile", "Unit", "Flagged"]
    return {
        "groups": list(estimate.design.groups),
        "estimates": context.estimates.droplevel("participant"),
        "rows_by_quantity": {name: list(x.itertuples()) for name, x in tables.items()},
        "quartiles": pd.DataFrame.from_dict(quartiles, orient="index", columns=headers),
        "column_count": ceil(len(tables) / ceil(len(tables) / _MAX_TABLE_COLUMNS)),
    }


def _summarize_parameters(context: ReportContext) -> dict[str, Any]:
    """Return, by group, the free parameters' values as text, and their labels by flag."""
    values: dict[str, list[str]] = defaultdict(list)
    flags: dict[str, dict[str, list[str]]] = defaultdict(dict)
    table = context.estimates
    table = table[table.index.isin(list(context.estimate.parameter_flags), "parameter")]
    for (group, name), value, unit, flag in table[["estimate", "unit", "flag"]].itertuples():
        label = context.labels.by_name[name]
        values[group].append(f"{label} = {_format_cell(value)} {unit}".removesuffix(" unitless"))
        if flag:
            flags[group].setdefault(flag, []).append(label)
    return {"parameter_values": values, "parameter_flags": flags}
