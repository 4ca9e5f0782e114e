"""Validation of the parameter values that a user passes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from intertemporal.arrays import Array
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.models.model import Model
from intertemporal.models.parameter import POSITIVE, Parameter


def check_values(model: Model, raw_values: Mapping[str, Any]) -> dict[str, Array]:
    """Return `raw_values` as arrays, after checking each name and each value's support."""
    settable_quantities = {q.name: q for q in (*model.all_parameters, *model.constants)}
    values = {}
    for name, value in raw_values.items():
        if name in model.quantities and name not in settable_quantities:
            parameter_names = ", ".join(p.name for p in model.parameters)
            raise InputError(
                f"{model.name} derives {name} from its parameters. Set {parameter_names} instead."
            )
        if name not in settable_quantities:
            raise build_unknown_name_error(f"{model.name} parameter", name, settable_quantities)
        try:
            values[name] = array = np.asarray(value, float)
        except (TypeError, ValueError):
            raise InputError(f"{name} is {value!r}. Give it as a number.") from None
        quantity = settable_quantities[name]
        low, high = quantity.support if isinstance(quantity, Parameter) else POSITIVE
        if (invalid_mask := ~(np.isfinite(array) & (low <= array) & (array <= high))).any():
            raise InputError(
                f"{name} is {array[invalid_mask].flat[0]:g}, which {model.name} does not allow. "
                f"Give a finite number from {low:g} to {high:g}."
            )
    for p in model.parameters:
        if p.name in values and p.exceeds in values and np.any(values[p.name] < values[p.exceeds]):
            raise InputError(f"{p.name} must not be below {p.exceeds}. Swap their values.")
    return values


def complete_values(
    model: Model, raw_values: Mapping[str, Any], unit: str, required_parameters: Iterable[Parameter]
) -> dict[str, Array]:
    """Check `raw_values`, add the constants and a lapse of 0, and require `required_parameters`."""
    values = {"lapse": 0.0, **model.constant_values(unit), **check_values(model, raw_values)}
    if missing_names := [
        p.name for p in (*required_parameters, *model.constants) if p.name not in values
    ]:
        raise InputError(
            f"{model.title} also needs a value for {', '.join(missing_names)}. Add it to the "
            "parameters."
        )
    return values
