"""Least squares on indifference points, by the global search of maximum likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from intertemporal.arrays import xp
from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.inference.aggregated_trials import AggregatedTrials, GroupedTrials
from intertemporal.inference.design import Design
from intertemporal.inference.least_squares.sandwich import compute_sandwich
from intertemporal.inference.maximum_likelihood.batches import iterate_batches
from intertemporal.inference.maximum_likelihood.estimates import PointEstimate
from intertemporal.inference.maximum_likelihood.estimator import maximize_batches
from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood
from intertemporal.inference.space import Space
from intertemporal.models import Model
from intertemporal.models.observation import IndifferencePoints
from intertemporal.parallel.runner import Runner

RESIDUAL_RESOLUTION = 1e-6
"""Residuals smaller than this share of the amount count as an exact fit."""
WORSE_THAN_CONSTANT_FLAG = "fits worse than a constant"


@dataclass(frozen=True, kw_only=True)
class LeastSquaresEstimate(PointEstimate):
    """A least-squares estimate, with Student intervals from a sandwich `covariance`.

    `residuals` has each point's `curve`, `delay`, `residual`, `leverage` and error `variance`.
    """

    residuals: pd.DataFrame

    method = "least_squares"

    def compute_ellipsoid(self, level: float) -> tuple[np.ndarray, float]:
        """Return the ellipsoid that reaches each curve's Student quantile."""
        quantiles = xp.stdtrit(self.diagnostics["degrees_of_freedom"].to_numpy(), level)
        return self.covariance * quantiles[:, None, None] ** 2, 1.0


class _ConcentratedLikelihood(BatchLikelihood):
    """-w/2 ln(RSS) for each row. The terms are the residuals, and 0 where a row is padded.

    With w = n that is the log-likelihood of `IndifferencePoints`, maximised over `error_sd`. w is
    instead chosen so that a drop of 1.92, which the search takes as the limit of a 95% interval, is
    the limit by the F test, which holds also for few points.
    """

    def compute_terms(self, points: np.ndarray) -> np.ndarray:
        ratio = self.cells.compute_predictor(self.space.model, self.compute_values(points))
        return (ratio - self.cells.responses["indifference"]) * self.cells.count

    def _compute_rss_and_weight(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        point_count = self.cells.count.sum(axis=-1)
        weights = _compute_weights(int(point_count.max()), len(self.space.free))
        rss = (residuals**2).sum(axis=-1) + point_count * RESIDUAL_RESOLUTION**2
        return rss, weights[point_count.astype(int)]

    def compute_log_likelihood(self, terms: np.ndarray) -> np.ndarray:
        rss, weight = self._compute_rss_and_weight(terms)
        return -weight / 2 * np.log(np.where(np.isnan(rss), np.inf, rss))

    def compute_derivatives(
        self, points: np.ndarray, terms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the Gauss-Newton curvature."""
        jacobian = self.compute_jacobian(points, terms)
        rss, weight = self._compute_rss_and_weight(terms)
        scaled = jacobian * np.nan_to_num(weight / rss)[:, None, None]
        return -(scaled @ np.nan_to_num(terms)[..., None])[..., 0], scaled @ jacobian.mT


@lru_cache(maxsize=256)
def _compute_weights(max_point_count: int, parameter_count: int) -> np.ndarray:
    """Return w for each number of points up to `max_point_count`."""
    degrees = np.maximum(np.arange(max_point_count + 1) - parameter_count, 1)
    return xp.ndtri(0.975) ** 2 / np.log1p(xp.stdtrit(degrees, 0.975) ** 2 / degrees)


def build_point_space(model: Model, unit: str, fixed: Mapping[str, float]) -> Space:
    """Return the free parameters of the discount function `model`."""
    if not model.log_discount:
        raise InputError(
            f"{model.name} is a model of choice, not a discount function, so indifference points "
            "cannot determine it. Fit it to the choices with fit, or use a discount function. "
            "From the present, noisy coding with psi = 0 has the curve of constant_sensitivity."
        )
    if unused_names := [name for name in ("noise", "lapse") if name in fixed]:
        raise InputError(
            f"A fit to indifference points has no {unused_names[0]}. Remove it from `fixed`."
        )
    model = replace(model, rule="ratio", utility="linear", observation_model=IndifferencePoints)
    return Space.of(model, unit, {**fixed, "error_sd": 1.0}, {})


def fit_least_squares(space: Space, points: pd.DataFrame) -> LeastSquaresEstimate:
    """Fit each `curve` of `points`, which are sorted and outnumber the parameters of `space`."""
    frame = points.rename(columns={"delay": "delay_later"})
    frame = frame.assign(amount_sooner=0.5, delay_sooner=0.0, amount_later=1.0)
    design = Design(Choices(frame, space.unit), space, ("curve",))
    responses, group_index = design.read_responses(), design.group_index
    cells = AggregatedTrials(design.trials, responses, np.ones(len(points)))
    trials = GroupedTrials(cells, np.bincount(group_index))
    batches = iterate_batches(design, trials, likelihood_type=_ConcentratedLikelihood)
    result = maximize_batches(design, batches, Runner(workers=1))

    # One row for each point avoids padding.
    time, money = (size[group_index] for size in design.scale)
    pointwise = _ConcentratedLikelihood(space, cells.take(np.s_[:, None]), time, money)
    with np.errstate(all="ignore"):
        residual = pointwise.compute_terms(result["maxima"][group_index])
        jacobian = pointwise.compute_jacobian(result["maxima"][group_index], residual)[..., 0]
    sandwich = compute_sandwich(residual[:, 0], jacobian, trials.sizes)
    points = points.assign(
        residual=residual, leverage=sandwich.leverage, variance=sandwich.variance
    )
    diagnostics = _compute_goodness_of_fit(points)
    is_unconverged = (result["flags"] == "") & ~result["converged"][:, None]
    flags = np.where(is_unconverged, "did not settle", result["flags"])
    flags = np.where(diagnostics[["is_worse_than_constant"]], WORSE_THAN_CONSTANT_FLAG, flags)
    return LeastSquaresEstimate(
        design=design,
        responses=responses,
        draws=result["maxima"][None, None],
        diagnostics=diagnostics.assign(degrees_of_freedom=sandwich.degrees_of_freedom, trouble=""),
        identifiability_flags=flags,
        covariance=sandwich.covariance,
        residuals=points,
    )


def _compute_goodness_of_fit(points: pd.DataFrame) -> pd.DataFrame:
    """Compare each curve's residuals with those about the mean of its points.

    A correct curve that is nearly flat often has R² below 0 from sampling error, especially near 0
    and 1, where errors have one sign. The root of the excess mean square must exceed a tolerance.
    """
    indifference = points.groupby("curve")["indifference"]
    mse, variance = (
        (points["residual"] ** 2).groupby(points["curve"]).mean(),
        indifference.var(ddof=0),
    )
    tolerance = np.where(indifference.mean().between(0.1, 0.9), 0.02, 0.05)
    columns = {
        "points": indifference.size(),
        "rss": mse * indifference.size(),
        "r_squared": 1 - mse / variance.where(variance > RESIDUAL_RESOLUTION**2),
        "is_worse_than_constant": mse - variance > tolerance**2,
    }
    return pd.DataFrame(columns)
