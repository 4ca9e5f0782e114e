"""Validation of a `Model` at the point where it is declared."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.models.observation import BinaryChoice
from intertemporal.models.observation.base import check_observation_model
from intertemporal.models.parameter import (
    Memory,
    Parameter,
    get_argument_names,
    list_required_arguments,
)
from intertemporal.models.probes import generate_probe_values
from intertemporal.models.rules import LINKS, RULES

if TYPE_CHECKING:
    from intertemporal.models.model import Model

OPTION_VALUES: dict[str, Collection[str]] = {
    "rule": RULES,
    "link": LINKS,
    "utility": ("linear", "power"),
}
"""The valid values of each option of a `Model`."""


def check_declaration(model: "Model") -> None:
    """Raise `InputError` unless the fields of `model` are valid and mutually consistent."""
    check_observation_model(model.observation_model)
    is_mapping = isinstance(model.features, Mapping)
    if not (is_mapping and all(isinstance(x, Real) for x in model.features.values())):
        raise InputError(
            "`features` must map column names to reference values, such as "
            f"{{'probability': 1}}; got {model.features!r}."
        )
    if model.features and not model.index:
        raise InputError(f"To read `features`, {model.name} needs index=, not log_discount=.")
    if bool(model.log_discount) == bool(model.index):
        raise InputError(f"The model {model.name!r} must have either log_discount or index.")
    for parameter in (*model.parameters, *model.observation_model.parameters):
        if not isinstance(parameter, Parameter):
            raise InputError(
                f"Declare each parameter of {model.name} as "
                f"Parameter(name, prior=Prior(mean, sd)); got {parameter!r}."
            )
    for option, valid_values in OPTION_VALUES.items():
        if getattr(model, option) not in valid_values:
            raise build_unknown_name_error(option, getattr(model, option), valid_values)
    if model.index and (model.rule, model.utility) != ("ratio", "linear"):
        raise InputError(
            f"{model.name} has a choice rule of its own. Omit rule= and utility=, "
            "which apply only to discount functions."
        )
    if model.memory and not (model.index and isinstance(model.memory, Memory)):
        raise InputError(f"To give {model.name} a memory, use Memory(state, function) and index.")
    _check_names(model)
    if model.observation_model is not BinaryChoice:
        _check_observation_methods(model)


@np.errstate(all="ignore")
def _check_observation_methods(model: "Model") -> None:
    """Check that the observation model samples and scores one response for each index."""
    observation, index = model.observation, np.linspace(0.1, 1, 5)
    values, columns = next(generate_probe_values(model)), list(observation.response_columns)
    method = f"{type(observation).__name__}.sample_responses"
    expected = f"a dict with an array of the shape of `index` for each of {columns}"
    try:
        responses = observation.sample_responses(index, values, np.random.default_rng(0))
        shapes = isinstance(responses, Mapping) and {k: np.shape(x) for k, x in responses.items()}
        if is_valid := shapes == dict.fromkeys(columns, index.shape):
            method = f"{type(observation).__name__}.compute_log_density"
            expected = "an array of the shape of `index`"
            responses = {name: np.asarray(x, float) for name, x in responses.items()}
            log_density = observation.compute_log_density(index, responses, values)
            is_valid = np.shape(log_density) == index.shape
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{method} raised {error!r}. It receives arrays, so use xp.where for `if`. The keys "
            f"of `values` are {list(values)}, and those of `responses` are {columns}."
        ) from error
    if not is_valid:
        raise InputError(f"{method} must return {expected}.")


def _check_names(model: "Model") -> None:
    """Check that the names in `model` are unique, and match the signatures of its functions."""
    main_function = model.log_discount or model.index
    memory_function = model.memory.function if model.memory else None
    state_names = list(model.memory.state) if model.memory else []
    input_names = [q.name for q in (*model.all_parameters, *model.constants)]
    names = [*input_names, *(q.name for q in model.all_derived), *state_names]
    if duplicates := {name for name in names if names.count(name) > 1}:
        raise InputError(f"{model.name} has {duplicates.pop()!r} twice. Rename one of them.")
    parameter_names = [p.name for p in model.parameters]
    argument_names = [
        name for f in (main_function, memory_function) if f for name in get_argument_names(f)[1:]
    ]
    if unused_names := [name for name in parameter_names if name not in argument_names]:
        raise InputError(
            f"The function of {model.name} takes no argument named {unused_names[0]!r}. Add it "
            "after the first argument, or remove the parameter."
        )
    for p in model.parameters:
        for referenced_name in (p.exceeds, p.dimension.power):
            if referenced_name not in (None, *parameter_names):
                raise build_unknown_name_error(
                    f"parameter in the declaration of {p.name}:", referenced_name, parameter_names
                )
    for function, positional_count, valid_names in [
        (main_function, 1, input_names + state_names),
        (model.log_indifference, 2, input_names + state_names),
        *((d.function, 0, input_names) for d in model.derived),
        (memory_function, 1, input_names),
    ]:
        for name in list_required_arguments(function, positional_count) if function else ():
            if name not in valid_names:
                raise InputError(
                    f"A function of {model.name} takes {name!r}, which is not among its "
                    "parameters or constants. Declare it, or remove the argument."
                )
