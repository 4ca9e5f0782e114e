"""Models of choice: how to declare one, the catalogue, and their predictions."""

from intertemporal.models.catalogue import CATALOGUE, get_model
from intertemporal.models.dimensions.conversion import convert_estimates, convert_parameters
from intertemporal.models.dimensions.dimensional_analysis import UnitCheck, check_units
from intertemporal.models.half_lives import half_life
from intertemporal.models.model import Model
from intertemporal.models.observation import ObservationModel
from intertemporal.models.parameter import (
    POSITIVE,
    PROPORTION,
    RATE_PRIOR,
    REAL,
    Constant,
    Derived,
    Memory,
    Parameter,
    Prior,
)
from intertemporal.models.predict import choice_probability, discount_factor, log_likelihood
from intertemporal.models.rules import LINKS, RULES
from intertemporal.models.trials import Trials

__all__ = [
    "CATALOGUE",
    "LINKS",
    "POSITIVE",
    "PROPORTION",
    "RATE_PRIOR",
    "REAL",
    "RULES",
    "Constant",
    "Derived",
    "Memory",
    "Model",
    "ObservationModel",
    "Parameter",
    "Prior",
    "Trials",
    "UnitCheck",
    "check_units",
    "choice_probability",
    "convert_estimates",
    "convert_parameters",
    "discount_factor",
    "get_model",
    "half_life",
    "log_likelihood",
]
