"""Conversion of a table of parameters and their statistics between units."""

from collections.abc import Mapping
from math import log
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.models.dimensions.dimensional_analysis import check_consistent_units
from intertemporal.models.dimensions.statistic_columns import (
    Statistic,
    classify_column,
    rescale_statistic,
)
from intertemporal.models.model import Model
from intertemporal.models.parameter_tables import ParameterTable, split_header
from intertemporal.models.resolution import (
    parse_numbers,
)
from intertemporal.units import (
    SECONDS_PER_UNIT,
    TIME,
    Dimension,
    time_unit,
)

LOG_BASE_BY_PREFIX = {"": 0.0, "log_": 1.0, "log10_": log(10)}
_DURATION_DIMENSIONS = {"ed50": TIME, "half_life": TIME}


def _select_target_unit(table: ParameterTable, unit: str | None, to: str | None) -> str:
    """Return the unit of the result, after checking `unit` against the units of `table`."""
    units = table.units
    if unit and units and units != [time_unit(unit)]:
        raise InputError(
            f"The table's own time unit is {' and '.join(units)}, not {time_unit(unit)}. Omit "
            f"unit=, and pass to={time_unit(to or unit)!r} to convert it."
        )
    if not to:
        table.check_single_unit("to")
    source_unit = time_unit(units[0] if units else unit)
    return time_unit(to or source_unit)


def convert_table(
    model: Model,
    table: ParameterTable,
    unit: str | None,
    to: str | None,
    money: float,
    source_headers: Mapping[Any, Statistic],
) -> pd.DataFrame:
    """Convert each column of `table` that belongs to a parameter of `model`.

    `source_headers` has the headers that held the estimates, if they have since been renamed.
    """
    check_consistent_units(model)
    frame, to = table.frame, _select_target_unit(table, unit, to)
    default_seconds = (
        SECONDS_PER_UNIT[time_unit(unit or table.units[0])] if len(table.units) < 2 else np.nan
    )
    dimensions = _DURATION_DIMENSIONS | {name: q.dimension for name, q in model.quantities.items()}
    statistic_by_header = {
        prefix + name: Statistic(name, log_base=base)
        for prefix, base in LOG_BASE_BY_PREFIX.items()
        for name in dimensions
    }
    estimates = list(source_headers.values()) or [
        statistic_by_header[x] for x in frame if x in statistic_by_header
    ]
    if not estimates:
        raise InputError(
            f"No column names a parameter of {model.name}: {', '.join(model.quantities)}."
        )
    aliases = statistic_by_header | dict(source_headers)
    fixed = table.metadata.get("fixed", {})
    unit_labels = dict(table.metadata.get("units", {}))
    converted_columns, renamed_headers = {}, {}
    for header in (x for x in frame if x not in table.unit_columns):
        base_header, header_unit = split_header(header)
        statistic = statistic_by_header.get(base_header) or classify_column(
            base_header, aliases, estimates
        )
        if ":" in str(header) and header in unit_labels:
            if not header.startswith(("log_", "logit_")):
                raise InputError(
                    f"{header} is an effect in a formula. Use fit.participants({to!r})."
                )
            continue
        if statistic is None or statistic.kind == "invariant":
            continue
        unit_header = header if header in table.column_seconds else statistic.name
        seconds = (
            SECONDS_PER_UNIT[header_unit]
            if header_unit
            else table.get_seconds(unit_header, default_seconds)
        )
        time = seconds / SECONDS_PER_UNIT[to]
        if statistic.name is None:
            if np.any(time != 1) or money != 1:
                raise InputError(
                    f"The column {header!r} does not say which parameter it belongs to. Rename it "
                    f"as in '{estimates[0].name}_{header}', or remove it with "
                    f"table.drop(columns={header!r})."
                )
            continue
        dimension = dimensions[statistic.name]
        factor = time**dimension.time * money**dimension.money
        if np.isnan(factor).any():
            raise InputError(
                f"The column {header!r} states no time unit. Add one, as in '{header} (days)'."
            )
        if np.any(factor != 1):
            factor = factor ** _get_exponent(
                header, base_header in statistic_by_header, dimension, frame, fixed
            )
            is_text = statistic.kind is None
            value = frame[header] if is_text else parse_numbers(header, frame[header])
            converted_columns[header] = rescale_statistic(
                header, value, statistic, dimension, factor
            )
        elif base_header in statistic_by_header and statistic.name in model.quantities:
            converted_columns[header] = parse_numbers(header, frame[header])
        if header_unit and base_header not in frame:
            renamed_headers[header] = base_header
        elif header_unit:
            renamed_headers[header] = f"{base_header} ({dimension.label(to)})"
        if base_header in statistic_by_header and statistic.log_base in (0, 1):
            unit_labels[base_header] = (
                dimension.logged if statistic.log_base else dimension
            ).label(to)
    result = frame.copy()
    for header, value in (converted_columns | dict.fromkeys(table.unit_columns, to)).items():
        result[header] = value
    result = result.rename(columns=renamed_headers).rename_axis(columns=f"(time in {to})")
    result.attrs = table.metadata | {"units": unit_labels, "time_unit": to}
    if fixed:
        time = np.max(table.get_seconds(None, default_seconds)) / SECONDS_PER_UNIT[to]
        result.attrs["fixed"] = {k: float(x) for k, x in model.rescale(fixed, time, money).items()}
        result = result.drop(columns="fixed", errors="ignore")  # An export's copy is out of date.
    return result


def _get_exponent(
    header: Any,
    is_estimate: bool,
    dimension: Dimension,
    frame: pd.DataFrame,
    fixed: Mapping[str, float],
) -> Array:
    """Return the exponent of the unit of the column `header`: 1 unless its parameter is muddled."""
    if (power := dimension.power) is None:
        return 1
    if power not in frame and power not in fixed:
        raise build_missing_exponent_error(header, power)
    exponent = parse_numbers(power, frame[power]) if power in frame else fixed[power]
    if not is_estimate and power in frame and (len(frame) == 1 or np.ptp(exponent) != 0):
        raise InputError(
            f"The column {header!r} belongs to a parameter whose unit depends on {power}, so it "
            f"cannot be converted without their covariance. Remove it with "
            f"table.drop(columns={header!r})."
        )
    return exponent


def build_missing_exponent_error(name: object, power: str) -> InputError:
    return InputError(
        f"The unit of {name} depends on {power}. Give each participant's {power} with it."
    )
