"""The tidy tables of a fit, with a unit beside every estimate."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from intertemporal.data.features import DELAY_COLUMNS
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.estimate import Estimate
from intertemporal.postestimation import areas, half_life, predictions, summary
from intertemporal.postestimation.shared_columns import ExtraColumns
from intertemporal.reporting import output_paths, provenance, spreadsheets
from intertemporal.reporting.context import ReportContext
from intertemporal.serialization.file_output import write_file


def write_tables(
    estimate: Estimate,
    path: str | PathLike[str],
    names: str | Sequence[str] | None,
    unit: str | None,
    mass: float,
    screening: pd.DataFrame | None,
    columns: ExtraColumns,
    include_muddled: bool,
) -> Path:
    """Write the tables in `names`, or the defaults, in the format of the suffix of `path`."""
    target = output_paths.check_output_path(path, (".xlsx", ".zip", ".csv"))
    suffix = target.suffix.lower()
    context = ReportContext(
        estimate, estimate.resolve_unit(unit), mass, screening, columns, include_muddled
    )
    if names is None:
        names = "estimates" if suffix == ".csv" else _list_default_tables(context)
    table_names: list[Any] = list(names) if isinstance(names, list | tuple) else [names]
    for name in table_names or [None]:
        if not isinstance(name, str) or name not in _TABLE_BUILDERS:
            raise build_unknown_name_error("table", name, _TABLE_BUILDERS)
    if suffix == ".csv" and len(table_names) > 1:
        raise InputError(
            f"A CSV file holds one table; got `tables`={table_names!r}. Name one, or export to "
            ".zip or .xlsx."
        )

    def encode_tables() -> bytes:
        tables = {name: _TABLE_BUILDERS[name](context) for name in table_names}
        if suffix == ".csv":
            return spreadsheets.encode_csv(*tables.values())
        encode = spreadsheets.encode_zip if suffix == ".zip" else spreadsheets.encode_workbook
        return provenance.add_archive_checksum(encode(tables))

    is_unedited = provenance.is_unedited_csv if suffix == ".csv" else provenance.is_unedited_archive
    data_columns = [*map(str, estimate.design.choices.frame)]
    write_file(target, encode_tables, partial(is_unedited, data_columns=data_columns))
    if suffix == ".csv":
        provenance.store_csv_checksum(target)
    return target


def _list_default_tables(context: ReportContext) -> list[str]:
    has_curve = not context.estimate.design.model.memory
    is_included = {
        "population": bool(context.estimate.formula_terms),
        "half_life": has_curve,
        "auc": has_curve,
        "screening": context.has_choices,
        "trials": False,
    }
    return [name for name in _TABLE_BUILDERS if is_included.get(name, True)]


def _tabulate_about(context: ReportContext) -> pd.DataFrame:
    estimate = context.estimate
    topics = {
        "fit": summary.describe_setup(estimate, context.unit),
        "convergence": estimate.describe_convergence(),
        "estimates": [estimate.describe_intervals(context.mass)],
        "caution": context.cautions,
        "screening flag": context.screening.attrs["rules"] if context.has_choices else [],
        "written by": [f"intertemporal {version('intertemporal')}"],
    }
    rows = [(topic, line) for topic, lines in topics.items() for line in lines]
    return pd.DataFrame(rows, columns=["topic", "note"])


def _add_interval_metadata(context: ReportContext, table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` of intervals with the columns `mass` and `converged`."""
    table = table.rename_axis(columns=None).reset_index()
    table.insert(table.columns.get_loc("high") + 1, "mass", context.mass)
    if "participant" in table:
        return table.assign(converged=table["participant"].map(_get_convergence(context.estimate)))
    return table.assign(converged=context.estimate.converged)


def _get_convergence(estimate: Estimate) -> pd.Series:
    """Return, for each group, whether both its own diagnostics and those of its run pass."""
    return (estimate.diagnostics["trouble"] == "") & estimate.converged_mask


def _format_header(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if "(" in unit else f"{name} ({unit})"


def _tabulate_participants(context: ReportContext) -> pd.DataFrame:
    by_name = context.estimates.groupby("parameter", sort=False)
    table = pd.DataFrame(
        {_format_header(name, x["unit"].iloc[0]): x["estimate"].to_numpy() for name, x in by_name},
        context.estimate.design.groups,
    )
    flags = context.estimate.flags
    table["flagged_parameters"] = [", ".join(flags.columns[x]) for x in (flags != "").to_numpy()]
    table["converged"] = _get_convergence(context.estimate)
    if not context.estimate.design.is_pooled:
        if context.has_choices:
            table["screening_flags"] = context.screening["flags"]
        table = table.join(_rename_conflicts(context.participant_columns, table))
    return _add_model_metadata(context, table.reset_index())


def _add_model_metadata(context: ReportContext, table: pd.DataFrame) -> pd.DataFrame:
    """Append to `table` the columns that allow it to be read back as parameters."""
    metadata = summary.build_metadata_columns(context.estimate, context.unit)
    return _rename_conflicts(table, metadata).assign(**metadata)


def _tabulate_areas(context: ReportContext) -> pd.DataFrame:
    table = areas.tabulate_areas(context.estimate, unit=context.unit, mass=context.mass)
    return _add_interval_metadata(context, table).assign(definition=table.attrs["definition"])


def _tabulate_trials(context: ReportContext) -> pd.DataFrame:
    estimate = context.estimate
    model = estimate.design.model
    predicted = predictions.tabulate_choice_probabilities(estimate).to_frame()
    predicted.insert(0, "fitted", estimate.design.fitted_mask)
    if model.log_discount or model.log_indifference:
        scale = "money^power" if model.utility == "power" else "money"
        values = predictions.tabulate_subjective_values(estimate)
        predicted = predicted.join(values.rename(columns=lambda name: _format_header(name, scale)))
    frame = estimate.design.choices.to_unit(context.unit).frame[list(context.shared_data)]
    frame = frame.rename(
        columns={name: _format_header(name, context.unit) for name in DELAY_COLUMNS}
    )
    return _rename_conflicts(frame, predicted).join(predicted)


def _rename_conflicts(table: pd.DataFrame, reserved_names: Iterable[str]) -> pd.DataFrame:
    """Return `table` with the suffix `_source` on each column that is in `reserved_names`."""
    return table.rename(columns={name: f"{name}_source" for name in reserved_names})


_TABLE_BUILDERS: dict[str, Callable[[ReportContext], pd.DataFrame]] = {
    "about": _tabulate_about,
    "population": lambda context: _add_interval_metadata(context, context.population),
    "participants": _tabulate_participants,
    "estimates": lambda context: _add_model_metadata(
        context, _add_interval_metadata(context, context.estimates)
    ),
    "half_life": lambda context: _add_interval_metadata(
        context, half_life.tabulate_half_lives(context.estimate, context.unit, context.mass)
    ),
    "auc": _tabulate_areas,
    "screening": lambda context: context.screening.reset_index(),
    "diagnostics": lambda context: context.estimate.diagnostics.reset_index(),
    "trials": _tabulate_trials,
}
