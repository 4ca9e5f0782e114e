"""The estimators that `method=` can name."""

from intertemporal.errors import build_unknown_name_error
from intertemporal.inference.ensemble.estimator import EnsembleEstimator
from intertemporal.inference.estimator import Estimator
from intertemporal.inference.hierarchical.estimator import HierarchicalEstimator
from intertemporal.inference.maximum_likelihood.estimator import MaximumLikelihoodEstimator

ESTIMATORS: dict[str, Estimator] = {
    estimator.name: estimator
    for estimator in (HierarchicalEstimator(), EnsembleEstimator(), MaximumLikelihoodEstimator())
}


def get_estimator(method: str) -> Estimator:
    """Return the estimator that is named `method`."""
    if not isinstance(method, str) or method not in ESTIMATORS:
        raise build_unknown_name_error("method", method, ESTIMATORS)
    return ESTIMATORS[method]
