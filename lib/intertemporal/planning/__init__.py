"""Plan a study: what a design can measure, and how many participants and trials it needs."""

from intertemporal.planning.model_recovery import recover_models
from intertemporal.planning.parameter_recovery import recover_parameters
from intertemporal.planning.population import Population
from intertemporal.planning.power_analysis import power
from intertemporal.planning.precision import check_design
from intertemporal.planning.selection import choose_design

__all__ = [
    "Population",
    "check_design",
    "choose_design",
    "power",
    "recover_models",
    "recover_parameters",
]
