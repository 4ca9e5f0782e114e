"""Resolution of the model, time unit and parameter values that a public call receives."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.models.catalogue import get_model
from intertemporal.models.declaration_checks import OPTION_VALUES
from intertemporal.models.model import Model
from intertemporal.models.parameter_tables import ParameterTable, parse_table
from intertemporal.units import SECONDS_PER_UNIT, muddle, time_unit

Parameters: TypeAlias = Mapping[str, Any] | pd.DataFrame | pd.Series

_EQUIVALENT_MODELS = [
    {"rachlin", "modified_rachlin"},
    {"power_exponential", "constant_sensitivity"},
    {"noisy_coding", "learning observer"},
]


class ResolvedParameters(NamedTuple):
    """The model with its options, and its parameters in the time unit `unit`.

    `parameters` is a DataFrame indexed by participant if one was given, and otherwise a dict.
    """

    model: Model
    parameters: Any
    unit: str


def infer_model_options(model: str | Model, parameters: Parameters, **options: Any) -> Model:
    """Return `model` with `options`, and the rule and utility that `parameters` implies."""
    model = get_model(model)
    if not hasattr(parameters, "items"):
        parameter_names = ", ".join(p.name for p in model.parameters)
        raise InputError(
            f"`parameters` is {parameters!r}. Give a dict that names {parameter_names}."
        )
    if model.log_discount:
        for name, option, value in (
            ("acuity", "rule", "difference"),
            ("power", "utility", "power"),
        ):
            if name in parameters and name not in model.quantities:
                options[option] = options.get(option) or value
    return get_model(model, **options)


def list_parameter_names(model: str | Model) -> set[str]:
    """Return the names of the quantities of `model`, under any choice rule and utility."""
    return {*get_model(model).quantities, "noise", "acuity", "power"}


def resolve_model(model: str | Model, table: ParameterTable, **options: Any) -> Model:
    """Return `model` with the options that `table` states. Conflicting `options` are an error."""
    model, metadata = get_model(model), table.metadata
    model_names = {metadata.get("model", model.name), model.name}
    if len(model_names) > 1 and model_names not in _EQUIVALENT_MODELS:
        raise InputError(
            f"The table holds parameters of {metadata['model']}, not of {model.name}. Pass that "
            f"model, or set table.attrs['model'] = {model.name!r} to reuse the numbers."
        )
    for option in OPTION_VALUES:
        if stated_value := metadata.get(option):
            requested_value = options.get(option) or getattr(model, option)
            if requested_value != stated_value and (
                options.get(option) or requested_value != getattr(Model, option)
            ):
                raise InputError(
                    f"The table was fitted with {option}={stated_value!r}, not "
                    f"{requested_value!r}. Pass fit.model without {option}=, or set "
                    f"table.attrs[{option!r}] = {requested_value!r} to reuse the numbers."
                )
            options[option] = stated_value
    return infer_model_options(model, dict.fromkeys(table.frame), **options)


def resolve_parameters(
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    default_unit: str | None = None,
    *,
    predicts_choices: bool = True,
    **options: Any,
) -> ResolvedParameters:
    """Resolve `model` and `options` into one `Model`, and `parameters` into one time unit.

    A table or row may state its time unit, model, options and fixed values. The result is in
    `unit`, else in the table's own unit, else in `default_unit`. Values that state no unit are
    taken to be in it, and the others are converted. A muddled parameter is computed from its root
    if it is absent. Without `predicts_choices`, the link and the lapse are not needed. Resolving a
    result again, with its model and unit, changes nothing.
    """
    if not isinstance(parameters, pd.DataFrame | pd.Series):
        model = infer_model_options(model, parameters, **options)
        unit = time_unit(get_mapping_unit(parameters, unit) or default_unit)
        return ResolvedParameters(model, _replace_roots(model, dict(parameters)), unit)
    has_explicit_link = isinstance(model, Model) or bool(options.get("link"))
    model = get_model(model, observation_model=options.pop("observation_model", None))
    table = parse_table(parameters, list_parameter_names(model))
    if predicts_choices:
        _check_choice_metadata(table, has_explicit_link)
    model = resolve_model(model, table, **options)
    unit = _select_unit(table, unit, default_unit)
    frame = table.frame.set_index("participant") if "participant" in table.frame else table.frame
    settable_names = [q.name for q in (*model.all_parameters, *model.constants)]
    fixed = {
        name: x for name, x in table.metadata.get("fixed", {}).items() if name in settable_names
    }
    values = fixed | {
        name: parse_numbers(name, column)
        for name, column in frame.items()
        if name in model.quantities
    }
    for name, value in values.items():
        dimension = model.quantities[name].dimension
        factor = table.get_seconds(name, SECONDS_PER_UNIT[unit]) / SECONDS_PER_UNIT[unit]
        if np.any(factor != 1) and (dimension.power is None or dimension.power in values):
            values[name] = dimension.rescale(value, values, factor)
    values = {
        name: x for name, x in _replace_roots(model, values).items() if name in settable_names
    }
    for name in frame:
        if name not in model.quantities and _is_unresolved(str(name), table, settable_names):
            values[name] = frame[name].to_numpy()
    if isinstance(parameters, pd.Series):
        row = {name: x[0] if np.ndim(x) else x for name, x in values.items()}
        return ResolvedParameters(model, row, unit)
    return ResolvedParameters(model, pd.DataFrame(values, frame.index), unit)


def parse_numbers(name: object, value: Any) -> np.ndarray:
    """Return `value` as floats. A cell of a row may hold an array, such as a grid."""
    try:
        is_nested = isinstance(value, pd.Series) and len(value) == 1 and np.ndim(value.iloc[0])
        return np.asarray(value.tolist() if is_nested else value, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a number throughout ({error}). Correct it.") from None


def _is_unresolved(name: str, table: ParameterTable, settable_names: list[str]) -> bool:
    """Return whether to keep the non-parameter column `name` for the caller to reject or ignore."""
    if name == "log_likelihood":
        return False
    return (
        not table.units or ":" in name or bool(get_close_matches(name, settable_names, cutoff=0.8))
    )


def _replace_roots(model: Model, values: dict[str, Any]) -> dict[str, Any]:
    """Replace each root in `values` by its muddled parameter, if that is absent."""
    for p in model.parameters:
        if p.dimension.power in values and p.repaired in values and p.name not in values:
            root = parse_numbers(p.repaired, values.pop(p.repaired))
            values[p.name] = muddle(
                root, parse_numbers(p.dimension.power, values[p.dimension.power])
            )
    return values


def get_mapping_unit(parameters: Mapping[str, Any], unit: str | None) -> str | None:
    """Return the unit of the dict `parameters`: `unit`, or that of a table column in it."""
    for name, value in parameters.items():
        if isinstance(value, pd.Series) and value.name == name:
            column_unit = value.attrs.get("time_unit")
            if column_unit and time_unit(unit := unit or column_unit) != column_unit:
                raise InputError(
                    f"{name} is a column with time in {column_unit}, not {unit}. Pass the whole "
                    f"table, or take the column from fit.participants({unit!r})."
                )
    return unit


def _select_unit(table: ParameterTable, unit: str | None, default_unit: str | None) -> str:
    units = table.units
    if unit or len(units) == 1:
        return time_unit(unit or units[0])
    if not default_unit:
        table.check_single_unit("unit")
    if not units and _is_fit_output(table.frame):
        raise InputError(
            "The table comes from a fit but no longer states its time unit, as after pd.concat of "
            "tables in different units. Take every table in one unit, as in "
            "fit.participants('days'), and pass unit='days'."
        )
    return time_unit(default_unit)


def _is_fit_output(frame: pd.DataFrame) -> bool:
    """Return whether `frame` has a fit's diagnostics, or its index and a shared estimated lapse."""
    if "log_likelihood" in frame or "converged" in frame:
        return True
    if frame.index.name != "participant" or "lapse" not in frame:
        return False
    lapse = parse_numbers("lapse", frame["lapse"])
    is_estimated = np.all(lapse != lapse.round(8)) and len(np.unique(lapse)) < len(lapse)
    return frame.index.inferred_type == "string" and bool(is_estimated)


def _check_choice_metadata(table: ParameterTable, has_explicit_link: bool) -> None:
    """Raise `InputError` if `table` is from a fit and has lost its link or lapse."""
    if "model" in table.metadata or not _is_fit_output(table.frame):
        return
    if not has_explicit_link or "lapse" not in table.frame:
        raise InputError(
            "The table comes from a fit but no longer states its link and fixed values, as after "
            "pd.concat of different fits, a merge or to_csv. Pass fit.model and unit=, and "
            "table.assign(**fit.fixed) if any value was fixed."
        )
