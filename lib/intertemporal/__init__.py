"""Models of delay discounting: noisy coding of time, and parameters with units."""

from intertemporal import measures, models, observer, planning, psychophysics, units
from intertemporal.arrays import xp
from intertemporal.comparison import compare, compare_indifference
from intertemporal.data import Choices, datasets, read_choices, read_indifference, read_mcq
from intertemporal.errors import FitWarning, InputError
from intertemporal.fitting import fit, fit_indifference, prior_predictive
from intertemporal.measures import auc, indifference_points, score_mcq, screen
from intertemporal.models import (
    Model,
    ObservationModel,
    Parameter,
    Prior,
    check_units,
    choice_probability,
    convert_estimates,
    convert_parameters,
    discount_factor,
    half_life,
    log_likelihood,
)
from intertemporal.postestimation.effect_sizes import EffectSize, effect_size
from intertemporal.postestimation.likelihood_surfaces import likelihood_surface
from intertemporal.results.fit import Fit, load_fit
from intertemporal.results.indifference_fit import IndifferenceFit
from intertemporal.results.prior_predictive import PriorPredictive
from intertemporal.tasks import (
    adjusting_amount,
    adjusting_delay,
    designs,
    score_adjusting_delay,
    simulate,
    simulate_learning,
)

__all__ = [
    "Choices",
    "EffectSize",
    "Fit",
    "FitWarning",
    "IndifferenceFit",
    "InputError",
    "Model",
    "ObservationModel",
    "Parameter",
    "Prior",
    "PriorPredictive",
    "adjusting_amount",
    "adjusting_delay",
    "auc",
    "check_units",
    "choice_probability",
    "compare",
    "compare_indifference",
    "convert_estimates",
    "convert_parameters",
    "datasets",
    "designs",
    "discount_factor",
    "effect_size",
    "fit",
    "fit_indifference",
    "half_life",
    "indifference_points",
    "likelihood_surface",
    "load_fit",
    "log_likelihood",
    "measures",
    "models",
    "observer",
    "planning",
    "prior_predictive",
    "psychophysics",
    "read_choices",
    "read_indifference",
    "read_mcq",
    "score_adjusting_delay",
    "score_mcq",
    "screen",
    "simulate",
    "simulate_learning",
    "units",
    "xp",
]
