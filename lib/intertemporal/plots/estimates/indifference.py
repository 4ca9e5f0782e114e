"""Indifference curves of an estimate, with their uncertainty bands."""

import numpy as np

from intertemporal.inference.estimate import Estimate
from intertemporal.models.predict import compute_indifference_ratio

RATIO_LABEL = "Sooner amount / later amount"

#: The sooner delay, an array of later delays, and the later amount.
Offer = tuple[float, np.ndarray, float]

BAND_DRAW_COUNT = 2_000
_TOTAL_DRAW_COUNT = 20_000
_MIN_DRAW_COUNT = 21


def compute_bands(
    estimate: Estimate,
    groups: np.ndarray,
    unit: str,
    offer: Offer,
    draw_count: int = BAND_DRAW_COUNT,
) -> np.ndarray:
    """Return the curves of `groups` and their pointwise 95% limits, as (3, group, delay)."""
    return estimate.compute_band(
        lambda points, rows: _compute_curves(estimate, points, rows, unit, offer),
        groups,
        draw_count,
    )


def compute_median_curves(
    estimate: Estimate, groups: np.ndarray, unit: str, offer: Offer
) -> np.ndarray:
    """Return the pointwise median curve of each of `groups`, as (group, delay).

    This differs from the curve at the median parameters, which can lie off a curved posterior.
    """
    draw_count = int(np.clip(_TOTAL_DRAW_COUNT // len(groups), _MIN_DRAW_COUNT, BAND_DRAW_COUNT))
    chain, draw = (x[:, None] for x in estimate.select_draw_indices(draw_count))
    medians = []
    for block in np.array_split(groups, -(-len(groups) // 200)):
        points = estimate.reported_draws[chain, draw, block]
        medians.append(np.median(_compute_curves(estimate, points, block, unit, offer), axis=0))
    return np.concatenate(medians)


def _compute_curves(
    estimate: Estimate, points: np.ndarray, groups: np.ndarray, unit: str, offer: Offer
) -> np.ndarray:
    values = {
        name: x[..., None] for name, x in estimate.compute_values(unit, points, groups).items()
    }
    ratios = compute_indifference_ratio(estimate.design.model, values, *offer)
    return np.broadcast_to(ratios, (*points.shape[:-1], len(offer[1])))
