"""Standard errors and model comparison for indifference points whose errors differ in size."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from intertemporal.arrays import xp
from intertemporal.inference.maximum_likelihood.likelihood import add_ridge

SIGNIFICANCE_LEVEL = 0.05
_MAX_LEVERAGE = 1 - 1e-4
_MIN_RMSE = 0.005
"""Added to the scale of a participant's errors, so that two exact fits tie."""
_TIE_TOLERANCE = 1e-3


class Sandwich(NamedTuple):
    """The linearisation of each curve's least-squares fit."""

    covariance: np.ndarray
    degrees_of_freedom: np.ndarray
    leverage: np.ndarray
    variance: np.ndarray


def compute_sandwich(
    residual: np.ndarray, jacobian: np.ndarray, point_counts: np.ndarray
) -> Sandwich:
    """Return each curve's HC2 covariance, and each point's leverage and estimated error variance.

    `residual` and `jacobian` have a row for each point, in consecutive runs of `point_counts`.
    The degrees of freedom are Satterthwaite's, and the smallest among the coordinates.
    """
    start_indices, curve_index = (
        np.cumsum(point_counts) - point_counts,
        np.repeat(np.arange(len(point_counts)), point_counts),
    )
    residual_count = point_counts - jacobian.shape[1]

    def sum_products(rows: np.ndarray, weight: np.ndarray | float = 1.0) -> np.ndarray:
        return np.add.reduceat((rows.T * weight).T[:, :, None] * rows[:, None], start_indices)

    inverse = np.linalg.inv(add_ridge(sum_products(jacobian), 1e-30))
    influence = np.einsum("pij,pj->pi", inverse[curve_index], jacobian)
    leverage = np.clip((influence * jacobian).sum(axis=1), 0, _MAX_LEVERAGE)
    # The curve passes through a point of leverage 1, so its residual does not estimate its error.
    pooled_variance = (np.add.reduceat(residual**2, start_indices) / residual_count)[curve_index]
    variance = np.where(leverage < _MAX_LEVERAGE, residual**2 / (1 - leverage), pooled_variance)

    degrees = residual_count.astype(float)
    for weight in influence.T**2 / (1 - leverage):
        product = inverse @ sum_products(jacobian, weight)
        mean = np.add.reduceat(weight * (1 - leverage), start_indices)
        spread = np.add.reduceat(weight**2 * (1 - 2 * leverage), start_indices)
        spread += np.einsum("cij,cji->c", product, product)
        with np.errstate(all="ignore"):
            degrees = np.fmin(degrees, mean**2 / spread)
    return Sandwich(sum_products(influence, variance), degrees.clip(1), leverage, variance)


def compare_residuals(
    fits: Sequence[pd.DataFrame], parameter_counts: Sequence[int], participant_index: np.ndarray
) -> pd.DataFrame:
    """Test each fit against every other, with a one-sided t test over participants.

    Each of `fits` has the `curve`, `residual`, `leverage` and `variance` of the same points, and
    `participant_index` has a code for each point. Each row has a fit's test with the lowest
    p-value.
    """
    rows = []
    for fit_index, rival_index in permutations(range(len(fits)), 2):
        extra_count = parameter_counts[rival_index] - parameter_counts[fit_index]
        excess = _compute_excess_error(
            fits[fit_index], fits[rival_index], extra_count, participant_index
        )
        mean, error = excess.mean(), excess.sem()
        with np.errstate(all="ignore"):
            statistic = np.float64(mean) / error if mean else 0.0
        p_value = min(xp.stdtr(len(excess) - 1, -statistic) * (len(fits) - 1), 1.0)
        rows.append((fit_index, rival_index, mean, error, p_value if len(excess) > 1 else np.nan))
    table = pd.DataFrame(rows, columns=["fit_index", "rival", "excess_error", "se", "p_value"])
    table = table.sort_values(
        ["fit_index", "p_value", "excess_error"], ascending=[True, True, False]
    )
    table = table.drop_duplicates("fit_index").set_index("fit_index")
    return table.assign(rejected=table["p_value"] < SIGNIFICANCE_LEVEL)


def _compute_excess_error(
    fit: pd.DataFrame, rival: pd.DataFrame, extra_count: int, participant_index: np.ndarray
) -> pd.Series:
    """Return each participant's RSS under `fit` minus that under `rival`, relative to their mean.

    A rival with `extra_count` more parameters is penalised by twice the error variance for each, as
    in Mallows's Cp. The variance is that of the points which gain leverage from those parameters.
    """
    fit_squares, rival_squares = fit["residual"] ** 2, rival["residual"] ** 2
    difference = fit_squares - rival_squares
    if extra_count > 0:
        gain = (rival["leverage"] - fit["leverage"]).clip(lower=1e-9)
        weight = gain / gain.groupby(fit["curve"]).transform("sum")
        difference -= 2 * extra_count * weight * rival["variance"]
    scale = (fit_squares + rival_squares) / 2 + _MIN_RMSE**2
    excess = difference.groupby(participant_index).sum() / scale.groupby(participant_index).sum()
    return excess.mask(excess.abs() < _TIE_TOLERANCE, 0.0)
