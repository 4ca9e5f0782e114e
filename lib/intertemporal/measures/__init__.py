"""Model-free measures of discounting."""

from intertemporal.measures.additivity import split_factors, subadditivity_test
from intertemporal.measures.area import auc
from intertemporal.measures.factors import chained_discount, direct_discount, discount_factors
from intertemporal.measures.mcq import score_mcq
from intertemporal.measures.points import indifference_points
from intertemporal.measures.proportions import choice_proportions
from intertemporal.measures.screening import screen
from intertemporal.measures.stationarity import decreasing_impatience_test, present_bias_test

__all__ = [
    "auc",
    "chained_discount",
    "choice_proportions",
    "decreasing_impatience_test",
    "direct_discount",
    "discount_factors",
    "indifference_points",
    "present_bias_test",
    "score_mcq",
    "screen",
    "split_factors",
    "subadditivity_test",
]
