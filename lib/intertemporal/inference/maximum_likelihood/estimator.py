"""Maximum likelihood, for any number of groups at once."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from intertemporal.inference.aggregated_trials import group_trials
from intertemporal.inference.design import Design
from intertemporal.inference.estimator import Estimator
from intertemporal.inference.maximum_likelihood.batches import iterate_batches
from intertemporal.inference.maximum_likelihood.binary_likelihood import PROFILED_LAPSES
from intertemporal.inference.maximum_likelihood.clustering import (
    estimate_cluster_error,
    has_clusters,
)
from intertemporal.inference.maximum_likelihood.estimates import (
    ClusteredEstimate,
    PointEstimate,
    ProfileEstimate,
)
from intertemporal.inference.maximum_likelihood.fisher_scoring import maximize_log_likelihood
from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood, add_ridge
from intertemporal.inference.maximum_likelihood.search import find_global_maxima
from intertemporal.inference.maximum_likelihood.search_box import SearchBox
from intertemporal.models.observation import Responses
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.parallel.runner import Runner

if TYPE_CHECKING:
    from intertemporal.inference.setup import Setup

DEFAULT_LAPSE = PROFILED_LAPSES[0]
"""The fixed lapse of maximum likelihood, unless `fixed` has another."""
_ALLOCATOR_WARM_UP_BYTES = 30 * 2**20
_CHI_SQUARED_95_QUANTILE = 3.841458820694124


class MaximumLikelihoodEstimator(Estimator):
    """A global search for each group's maximum."""

    name = "ml"
    title = "maximum likelihood"
    estimate_types = (PointEstimate, ProfileEstimate, ClusteredEstimate)
    uses_priors = False
    default_fixed: ClassVar = {"lapse": DEFAULT_LAPSE}

    def fit(
        self, setup: "Setup", design: Design, responses: Responses, runner: Runner
    ) -> PointEstimate:
        """Return the maxima, with intervals that are clustered if participants are pooled."""
        batches = iterate_batches(design, group_trials(design, responses))
        result = maximize_batches(design, batches, runner)
        estimate_type, covariance = ProfileEstimate, result["covariance"]
        if has_clusters(design):
            error = estimate_cluster_error(design, responses, result["maxima"][0])
            estimate_type, covariance = ClusteredEstimate, error.covariance[None]
        advice = "the search did not settle; fix a flagged parameter, or use method='emcee'"
        diagnostics = {
            "log_likelihood": result["log_likelihood"],
            "trouble": np.where(result["converged"], "", advice),
        }
        return estimate_type(
            design=design,
            responses=responses,
            draws=result["maxima"][None, None],
            diagnostics=pd.DataFrame(diagnostics, design.groups),
            identifiability_flags=result["flags"],
            covariance=covariance,
        )


def maximize_batches(
    design: Design, batches: Iterable[tuple[np.ndarray, BatchLikelihood]], runner: Runner
) -> dict[str, np.ndarray]:
    """Return each group's `maxima`, `log_likelihood`, `converged`, `covariance` and `flags`."""
    groups, likelihoods = zip(*batches, strict=True)
    box = SearchBox.from_design(design)
    jobs = [partial(_maximize_batch, likelihood, box) for likelihood in likelihoods]
    results = runner.run_jobs(jobs, "fit", job_sizes=[*map(len, groups)])
    order = np.argsort(np.concatenate(groups))
    return {name: np.concatenate([x[name] for x in results])[order] for name in results[0]}


def _maximize_batch(likelihood: BatchLikelihood, box: SearchBox) -> JobResult:
    # Freeing one large array raises glibc's dynamic trim threshold. Otherwise the temporary arrays
    # of each evaluation return to the kernel, and page faults take up to a quarter of the time.
    np.empty(_ALLOCATOR_WARM_UP_BYTES, np.uint8)
    with np.errstate(all="ignore"):
        maxima, log_likelihood, converged = find_global_maxima(likelihood, box)
        information = likelihood.compute_derivatives(maxima, likelihood.compute_terms(maxima))[1]
        covariance = np.linalg.inv(add_ridge(information, 1e-8))
        is_flat = _find_flat_coordinates(likelihood, maxima, log_likelihood, covariance, box)
    is_at_bound = (maxima == box.bounds[0]) | (maxima == box.bounds[1])
    return {
        "maxima": maxima,
        "log_likelihood": log_likelihood,
        "converged": converged,
        "covariance": covariance,
        "flags": np.where(is_at_bound, "at a bound", np.where(is_flat, "not identified", "")),
    }


def _find_flat_coordinates(
    likelihood: BatchLikelihood,
    maxima: np.ndarray,
    log_likelihood: np.ndarray,
    covariance: np.ndarray,
    box: SearchBox,
) -> np.ndarray:
    """Return a mask of the coordinates whose 95% profile interval extends one `box.width`."""
    variance, is_flat = covariance.diagonal(axis1=1, axis2=2), np.zeros(maxima.shape, bool)
    row, column = (np.tile(x, 2) for x in np.nonzero(variance > (box.width / 6) ** 2))
    if len(row):
        is_fixed = np.eye(maxima.shape[1], dtype=bool)[column]
        shift = box.width[column] * np.repeat([-1, 1], len(row) // 2)
        start = maxima[row] + shift[:, None] * is_fixed
        low, high = (np.where(is_fixed, start, bound) for bound in box.bounds)
        profile = maximize_log_likelihood(likelihood.take(row), start, (low, high), 40, 1e-2)[1]
        np.logical_or.at(
            is_flat, (row, column), 2 * (log_likelihood[row] - profile) < _CHI_SQUARED_95_QUANTILE
        )
    return is_flat
