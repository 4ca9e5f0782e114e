"""Conversion of a model's parameters and of published estimates to other units."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.models.dimensions.dimensional_analysis import check_consistent_units
from intertemporal.models.dimensions.statistic_columns import (
    Statistic,
    classify_column,
)
from intertemporal.models.dimensions.table_conversion import (
    LOG_BASE_BY_PREFIX,
    build_missing_exponent_error,
    convert_table,
)
from intertemporal.models.model import Model
from intertemporal.models.parameter_tables import parse_table
from intertemporal.models.resolution import (
    Parameters,
    get_mapping_unit,
    infer_model_options,
    list_parameter_names,
    parse_numbers,
    resolve_model,
)
from intertemporal.models.values import check_values
from intertemporal.units import (
    convert_time,
    muddle,
    repair,
    time_unit,
)
from intertemporal.validation import check_positive

_ROW_KINDS = ("participants", "draws", "groups")
_SUMMARY_LABELS = {"mean", "median", "average", "sd", "std"}
_INVERSE_BY_PREFIX: dict[str, Callable[[Array], Array]] = {
    "": lambda x: x,
    "log_": np.exp,
    "log10_": lambda x: 10**x,
}


def convert_parameters(
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    *,
    to: str | None = None,
    money: float = 1.0,
) -> Any:
    """Convert `parameters` from the time unit `unit` to the unit `to`.

    `parameters` is a dict of one participant's values or draws, a DataFrame with a row for each
    participant, or one such row, and the result is of the same kind. A table from a fit states its
    own `unit`. Derived quantities convert too, as do natural logarithms with names such as `log_k`.
    A table's other columns are treated as in `convert_estimates`. `money` multiplies every amount:
    100 turns dollars to cents.

    Example:
        >>> import intertemporal as it
        >>> weekly = it.convert_parameters("hyperbolic", {"k": 0.01}, "days", to="weeks")
        >>> round(float(weekly["k"]), 2)
        0.07
    """
    money = check_positive("money", money, example=100)
    if isinstance(parameters, pd.DataFrame | pd.Series):
        table = parse_table(parameters, _list_headers(model))
        frame = convert_table(resolve_model(model, table), table, unit, to, money, {})
        return frame if parameters.ndim == 2 else frame.iloc[0].rename(parameters.name)
    model = infer_model_options(model, parameters)
    check_consistent_units(model)
    unit = time_unit(get_mapping_unit(parameters, unit))
    linear_dimensions = {name: q.dimension for name, q in model.quantities.items()}
    dimensions = {
        f"log_{name}": x.logged for name, x in linear_dimensions.items() if not x.log
    } | linear_dimensions
    for name in parameters:
        if name not in dimensions and name != "log_likelihood":
            raise build_unknown_name_error(f"{model.name} parameter", name, linear_dimensions)
    values = {name: parse_numbers(name, x) for name, x in parameters.items() if name in dimensions}
    time, result = convert_time(1.0, unit, to or unit), dict(parameters)
    for name, value in values.items():
        if (power := dimensions[name].power) and power not in values:
            raise build_missing_exponent_error(name, power)
        value = dimensions[name].rescale(value, values, time, money)
        result[name] = value if value.ndim else float(value)
    return result


def _list_headers(model: str | Model) -> set[str]:
    return {prefix + name for prefix in _INVERSE_BY_PREFIX for name in list_parameter_names(model)}


def convert_estimates(
    table: pd.DataFrame,
    model: str | Model = "rachlin",
    *,
    rows: str | None = None,
    unit: str | None = None,
    to: str | None = None,
    columns: Mapping[str, str] | None = None,
    unit_column: str | None = None,
) -> pd.DataFrame:
    """Turn published estimates into a table like that of `Fit.participants`, with both k and κ.

    Standard errors, interval ends and logarithms convert with their parameter if their headers
    name it, as `k_se`, `k_low` and `log10_k` do. A column that seems to belong to a parameter and
    cannot be converted raises `InputError`.

    Args:
        table: The estimates. Columns that belong to no parameter are kept as they are.
        model: The model that they belong to. For `"rachlin"`, give `s` with `k` or with `kappa`.
        rows: What one row is: `"participants"`, `"draws"` or `"groups"`. It is required, because
            the mean or median of a group's muddled parameter cannot be converted.
        unit: The time unit of the estimates, if the table does not state it.
        to: The time unit of the result; by default the same.
        columns: The table's header for any parameter, as in `{"log_kappa": "logk"}`. The prefixes
            `log_` and `log10_` mark a natural and a common logarithm, relative to one `unit`.
        unit_column: The column that names each row's time unit. One headed `unit` or `time_unit`
            is detected automatically.
    """
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            "`table` must be a DataFrame with a row for each participant, as from "
            f"pandas.read_csv; got {type(table).__name__}. For one participant's values, use "
            "convert_parameters or units.repair."
        )
    columns = dict(columns or {})
    parsed_table = parse_table(table, {*_list_headers(model), *columns.values()}, unit_column)
    table = parsed_table.frame
    model = infer_model_options(resolve_model(model, parsed_table), dict.fromkeys(columns))
    _check_row_kind(model, table, rows)
    forms = {
        prefix + name: (name, prefix) for prefix in _INVERSE_BY_PREFIX for name in model.quantities
    }
    headers = {form: form for form in forms if form in table and form not in columns.values()}
    values: dict[str, Array] = {}
    source_headers, column_seconds = {}, dict(parsed_table.column_seconds)
    for form, header in (columns | headers | columns).items():
        if form not in forms:
            raise build_unknown_name_error(
                f"{model.name} parameter in columns=", form, model.quantities
            )
        if header not in table:
            raise build_unknown_name_error("column", header, map(str, table))
        name, prefix = forms[form]
        value = _INVERSE_BY_PREFIX[prefix](parse_numbers(header, table[header]))
        if name not in values:
            values[name], source_headers[header] = (
                value,
                Statistic(name, log_base=LOG_BASE_BY_PREFIX[prefix]),
            )
            if header in column_seconds:
                column_seconds[name] = column_seconds[header]
        elif (
            header != form
            or not prefix
            or not np.allclose(value, values[name], 0.05, 0, equal_nan=True)
        ):
            raise InputError(f"Two columns give {name}. Drop one of them from the table.")
    for p in model.all_parameters:
        if p.name in values:
            check_values(model, {p.name: values[p.name][~np.isnan(values[p.name])]})
    fixed = parsed_table.metadata.get("fixed", {})
    exponents = set(fixed) & {p.dimension.power for p in model.parameters}
    values = _add_roots_and_muddled_values(
        model, {name: fixed[name] for name in exponents} | values
    )
    for p in (p for p in model.parameters if p.dimension.muddled):
        for name, counterpart in ((p.name, p.repaired), (p.repaired, p.name)):
            if counterpart in column_seconds:
                column_seconds.setdefault(name, column_seconds[counterpart])
    combined_frame = pd.DataFrame(values, table.index)
    for header in table.columns.difference(list(source_headers), sort=False):
        combined_frame[header] = table[header].array
    if len(estimates := list(source_headers.values())) == 1 and estimates[0].log_base:
        # A column such as "se" stays on the scale of the logarithm, so its header must say so.
        prefix = "log_" if estimates[0].log_base == 1 else "log10_"
        unnamed_statistics = [x for x in combined_frame if classify_column(x, {}, estimates)]
        combined_frame = combined_frame.rename(
            columns={x: f"{prefix}{estimates[0].name}_{x}" for x in unnamed_statistics}
        )
    parsed_table = replace(parsed_table, frame=combined_frame, column_seconds=column_seconds)
    return convert_table(model, parsed_table, unit, to, 1.0, source_headers)


def _check_row_kind(model: Model, table: pd.DataFrame, rows: str | None) -> None:
    if rows not in _ROW_KINDS:
        raise InputError(
            "`rows` must state what one row of the table is: 'participants', 'draws' or 'groups'; "
            f"got {rows!r}. A muddled parameter converts for each participant, never from a "
            "group's mean."
        )
    label_columns = [table.index, *(x for _, x in table.select_dtypes(exclude="number").items())]
    summary_labels = _SUMMARY_LABELS & {
        str(x).strip().lower() for labels in label_columns for x in labels
    }
    for p in model.parameters:
        if p.dimension.muddled and (rows == "groups" or summary_labels):
            context = (
                f"The table has a row named {min(summary_labels)!r}. " if summary_labels else ""
            )
            raise InputError(
                f"{context}A group's mean or median {p.name} mixes units, so it cannot be "
                f"converted. Give only rows with one participant's {p.name} and "
                f"{p.dimension.power}, or refit the choices, and then summarise {p.repaired}."
            )


def _add_roots_and_muddled_values(model: Model, values: dict[str, Array]) -> dict[str, Array]:
    """Add to `values` the root of each muddled parameter, or the muddled parameter of each root."""
    for p in model.parameters:
        if (power := p.dimension.power) is None:
            continue
        if power not in values or not {p.name, p.repaired} & set(values):
            raise InputError(
                f"The table needs {power}, and {p.name} or {p.repaired}. Name their headers, as in "
                f"columns={{'log_{p.name}': 'ln {p.name}', '{power}': 'exponent'}}."
            )
        if p.repaired not in values:
            values[p.repaired] = repair(values[p.name], values[power])
        elif p.name not in values:
            values[p.name] = muddle(values[p.repaired], values[power])
    return values
