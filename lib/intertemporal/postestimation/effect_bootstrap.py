"""An interval for Cohen's d that does not assume normal values."""

from collections.abc import Sequence

import numpy as np

from intertemporal.arrays import xp

RESAMPLE_COUNT = 1000
MIN_BOOTSTRAP_SIZE = 8
"""In a smaller group, resamples repeat too few values to estimate a standard error."""
MAX_BOOTSTRAP_SIZE = 100
"""If both groups are larger, the studentised d is taken to be normal."""
_MAX_RESAMPLED_VALUES = 2_000_000


def _compute_moments(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the mean and the second to fourth central moments of `values` along the last axis."""
    mean = values.mean(axis=-1)
    deviations = values - mean[..., None]
    squares = deviations * deviations
    return mean, *(x.mean(axis=-1) for x in (squares, squares * deviations, squares * squares))


def is_nonnormal(values: np.ndarray) -> bool:
    """Return whether the skewness exceeds 2.5 normal standard errors, or the kurtosis 4."""
    if (n := len(values)) < MIN_BOOTSTRAP_SIZE:
        return False
    _, second, third, fourth = _compute_moments(values)
    skewness_variance = 6 * (n - 2) / ((n + 1) * (n + 3))
    kurtosis_variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    excess_kurtosis = fourth / second**2 - 3 * (n - 1) / (n + 1)
    is_skewed = abs(third) / second**1.5 > 2.5 * np.sqrt(skewness_variance)
    return bool(is_skewed or excess_kurtosis > 4 * np.sqrt(kurtosis_variance))


def _estimate_effect(groups: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return Cohen's d of `groups` and its delta-method standard error, along the last axis."""
    first, second = (_compute_moments(group) for group in groups)
    scale = np.sqrt((first[1] + second[1]) / 2)
    effect = (first[0] - second[0]) / scale
    slope = effect / (4 * scale)
    variance = sum(
        (m2 - 2 * sign * slope * m3 + slope**2 * (m4 - m2**2)) / group.shape[-1]
        for sign, (_, m2, m3, m4), group in zip((1, -1), (first, second), groups, strict=True)
    )
    return effect, np.sqrt(variance) / scale


def compute_robust_limits(
    groups: Sequence[np.ndarray], levels: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Return the confidence limits of d at probabilities `levels`, by the studentised bootstrap."""
    effect, error = _estimate_effect(groups)
    sizes = [len(group) for group in groups]
    is_within_limit = sum(sizes) * RESAMPLE_COUNT <= _MAX_RESAMPLED_VALUES
    if not (MIN_BOOTSTRAP_SIZE <= min(sizes) <= MAX_BOOTSTRAP_SIZE and is_within_limit):
        return effect + error * xp.ndtri(levels)
    with np.errstate(all="ignore"):
        effects, errors = _estimate_effect(
            [rng.choice(x, (RESAMPLE_COUNT, len(x))) for x in groups]
        )
        pivots = (effect - effects) / errors
    return effect + error * np.quantile(pivots[np.isfinite(pivots)], levels)
