"""The built-in models, by name."""

from dataclasses import replace
from types import MappingProxyType
from typing import Any

from intertemporal.errors import build_unknown_name_error
from intertemporal.models.catalogue.discount_functions import DISCOUNT_FUNCTIONS
from intertemporal.models.catalogue.heuristics import HEURISTICS
from intertemporal.models.catalogue.learning import LEARNING
from intertemporal.models.catalogue.magnitude import MAGNITUDE_EFFECT
from intertemporal.models.catalogue.noisy_coding import NOISY_CODING
from intertemporal.models.catalogue.noisy_rewards import NOISY_REWARDS
from intertemporal.models.model import Model
from intertemporal.models.observation import BinaryChoice, ObservationModel
from intertemporal.parallel.pickling import register_functions

CATALOGUE = MappingProxyType(
    {
        model.name: model
        for model in [
            NOISY_CODING,
            NOISY_REWARDS,
            *LEARNING,
            *DISCOUNT_FUNCTIONS,
            MAGNITUDE_EFFECT,
            *HEURISTICS,
        ]
    }
)
register_functions(tuple(CATALOGUE.values()), "catalogue")


def get_model(
    model: str | Model,
    rule: str | None = None,
    link: str | None = None,
    utility: str | None = None,
    observation_model: str | type[ObservationModel] | None = None,
) -> Model:
    """Return a model, by name or as given, with any other rule, link, utility or responses.

    `rule` is `"ratio"` or `"difference"`, `link` is `"probit"` or `"logit"`, and `utility` is
    `"linear"` or `"power"`. The first of each is the default. `observation_model` is `"binary"`,
    the default, or a subclass of `ObservationModel`.
    """
    if not isinstance(model, Model):
        if not isinstance(model, str) or model not in CATALOGUE:
            raise build_unknown_name_error("model", model, CATALOGUE)
        model = CATALOGUE[model]
    if observation_model == BinaryChoice.name:
        observation_model = BinaryChoice
    options = {
        "rule": rule,
        "link": link,
        "utility": utility,
        "observation_model": observation_model,
    }
    overrides: dict[str, Any] = {name: value for name, value in options.items() if value}
    return replace(model, **overrides)
