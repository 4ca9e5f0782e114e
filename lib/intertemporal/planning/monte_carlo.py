"""Summary statistics of simulations, each with its Monte Carlo standard error.

Values that share a label in `clusters` may be dependent, as the participants of one hierarchical
fit are. All other values are independent.
"""

import numpy as np

ValueAndError = tuple[float, float]
_UNDEFINED = (np.nan, np.nan)


def estimate_mean(values: np.ndarray, clusters: np.ndarray | None = None) -> ValueAndError:
    """Return the mean of `values`, with a standard error that is robust to `clusters`."""
    if not len(values):
        return _UNDEFINED
    with np.errstate(all="ignore"):
        mean = values.mean()
        residuals = values - mean
        if clusters is not None:
            residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], residuals)
        variance = np.divide((residuals**2).sum() * len(residuals), len(residuals) - 1)
    return float(mean), float(np.sqrt(variance) / len(values))


def estimate_rate(values: np.ndarray, clusters: np.ndarray | None = None) -> ValueAndError:
    """Return the mean of `values` in [0, 1]. At 0 or 1, the error is that of one other outcome."""
    rate, error = estimate_mean(values, clusters)
    if rate in (0, 1):
        error = 1 / (len(values) if clusters is None else len(np.unique(clusters)))
    return rate, error


def estimate_root_mean_square(
    values: np.ndarray, clusters: np.ndarray | None = None
) -> ValueAndError:
    """Return the root mean square of `values`, with its error by the delta method."""
    with np.errstate(all="ignore"):
        mean_square, error = estimate_mean(values**2, clusters)
    return mean_square**0.5, error / (2 * mean_square**0.5) if mean_square else 0.0


def estimate_median(values: np.ndarray, clusters: np.ndarray | None = None) -> ValueAndError:
    """Return the median of `values`, with a quarter of Woodruff's ±2 SE interval as its error."""
    if not len(values):
        return _UNDEFINED
    median = np.quantile(values, 0.5, method="inverted_cdf")
    half_width = 2 * estimate_mean(values <= median, clusters)[1]
    if not (np.isfinite(median) and np.isfinite(half_width)):
        return float(median), np.nan
    levels = np.clip([0.5 - half_width, 0.5 + half_width], 0, 1)
    return float(median), float(np.ptp(np.quantile(values, levels, method="inverted_cdf")) / 4)


def estimate_correlation(
    x: np.ndarray, y: np.ndarray, clusters: np.ndarray | None = None
) -> ValueAndError:
    """Return Pearson's correlation of `x` and `y`, with its error from the influence function."""
    if len(x) < 3 or not np.isfinite([x, y]).all() or not (np.ptp(x) and np.ptp(y)):
        return _UNDEFINED
    with np.errstate(all="ignore"):
        x, y = ((v - v.mean()) / v.std() for v in (x, y))
    r = float(np.mean(x * y))
    return r, estimate_mean(x * y - r * (x**2 + y**2) / 2, clusters)[1]


def build_columns(**measures: ValueAndError) -> dict[str, float]:
    """Return each of `measures` under its name, followed by its error under `<name>_mc`."""
    return {
        name + suffix: value
        for name, pair in measures.items()
        for suffix, value in zip(("", "_mc"), pair, strict=True)
    }
