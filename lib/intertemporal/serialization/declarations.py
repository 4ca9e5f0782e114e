"""A model's declaration as plain data, so that a saved fit is independent of current defaults."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import inf, isfinite
from typing import Any

from intertemporal.errors import InputError
from intertemporal.models import CATALOGUE, Constant, Model, Parameter, Prior, get_model
from intertemporal.models.observation import BinaryChoice, ObservationModel
from intertemporal.serialization import format_keys as keys
from intertemporal.serialization.format_keys import decode_attributes, encode_attributes
from intertemporal.units import Dimension

_CODE_FIELDS = ("log_discount", "index", "log_indifference", "memory", "derived", "features")


@dataclass(frozen=True, repr=False)
class _RestoredModel(Model):
    """A model whose rule, utility and lapse also keep the parameters that were `saved`."""

    saved: tuple[Parameter, ...] = field(default=(), kw_only=True)

    @cached_property
    def all_parameters(self) -> tuple[Parameter, ...]:
        saved = {p.name: p for p in self.saved}
        return tuple(saved.get(p.name, p) for p in super().all_parameters)


def encode_model(model: Model) -> dict[str, Any]:
    """Return the parts of the declaration of `model` that define the draws, apart from code."""
    catalogue_model, is_binary = CATALOGUE.get(model.name), model.observation_model is BinaryChoice
    features = model.features
    return {
        "name": model.name,
        "in_catalogue": bool(catalogue_model)
        and all(getattr(model, x) == getattr(catalogue_model, x) for x in _CODE_FIELDS),
        **encode_attributes(model, keys.MODEL_OPTION_KEYS),
        **({} if is_binary else {"observation_model": model.observation_model.name}),
        **({"features": {k: float(x) for k, x in features.items()}} if features else {}),
        "parameters": [
            {
                **encode_attributes(p, keys.PARAMETER_KEYS),
                "dimension": encode_attributes(p.dimension, keys.DIMENSION_KEYS),
                "support": [bound if isfinite(bound) else None for bound in p.support],
                "prior": encode_attributes(p.prior, keys.PRIOR_KEYS),
            }
            for p in model.all_parameters
        ],
        "constants": [
            encode_attributes(constant, keys.CONSTANT_KEYS)
            | {"dimension": encode_attributes(constant.dimension, keys.DIMENSION_KEYS)}
            for constant in model.constants
        ],
    }


def decode_model(
    saved: dict[str, Any],
    custom_model: Model | None,
    observation_model: type[ObservationModel] | None = None,
) -> Model:
    """Return the code of `custom_model`, or of the catalogue's, with the `saved` declaration."""
    name = saved["name"]
    if custom_model is None and not saved["in_catalogue"]:
        raise InputError(
            f"This fit is of your own model {name!r}, and a saved fit holds no code. Declare the "
            "model again, and call load_fit(path, model)."
        )
    model = get_model(
        name if custom_model is None else custom_model, observation_model=observation_model
    )
    if model.observation_model.name != (expected := saved.get("observation_model", "binary")):
        raise InputError(
            f"This fit has the observation model {expected!r}, not "
            f"{model.observation_model.name!r}, and a saved fit holds no code. Pass that one, "
            "as in load_fit(path, observation_model=...)."
        )
    if model.name != name:
        raise InputError(f"`model` must be the saved model {name!r}; got {model.name!r}.")
    model = get_model(model, **decode_attributes(saved, keys.MODEL_OPTION_KEYS))
    if set(features := saved.get("features", {})) != set(model.features):
        raise InputError(
            f"This fit's {name} has the features {list(features)}, and `model` has "
            f"{list(model.features)}. Pass the model as it was when it was fitted."
        )
    current = {p.name: p for p in model.all_parameters}
    names = [p["name"] for p in saved["parameters"]]
    if set(names) != set(current):
        raise InputError(
            f"This fit's {name} has the parameters {', '.join(names)}, and `model` has "
            f"{', '.join(current)}. Pass the model as it was when it was fitted."
        )
    parameters = tuple(_decode_parameter(current[p["name"]], p) for p in saved["parameters"])
    constants = {c.name: c for c in model.constants} | {
        c["name"]: Constant(
            **decode_attributes(c, keys.CONSTANT_KEYS), dimension=_decode_dimension(c)
        )
        for c in saved["constants"]
    }
    model_parameters = parameters[: len(model.parameters)]
    model = replace(
        model, parameters=model_parameters, constants=tuple(constants.values()), features=features
    )
    if model.all_parameters == parameters:
        return model
    return _RestoredModel(
        **{x.name: getattr(model, x.name) for x in fields(Model)}, saved=parameters
    )


def _decode_parameter(current: Parameter, saved: dict[str, Any]) -> Parameter:
    low, high = saved["support"]
    return replace(
        current,
        dimension=_decode_dimension(saved),
        support=(-inf if low is None else low, inf if high is None else high),
        prior=decode_prior(saved["prior"]),
        **decode_attributes(saved, keys.PARAMETER_KEYS),
    )


def _decode_dimension(quantity: dict[str, Any]) -> Dimension:
    return Dimension(**decode_attributes(quantity["dimension"], keys.DIMENSION_KEYS))


def decode_prior(saved: dict[str, Any]) -> Prior:
    """Return the prior that `saved` describes."""
    return Prior(**decode_attributes(saved, keys.PRIOR_KEYS))
