"""R-hat and bulk ESS (Vehtari et al., 2021), for many quantities at once.

Both take draws as (quantity, chain, draw), and agree with ArviZ. Its own functions take one
quantity at a time, and importing them takes longer than a small fit.
"""

import numpy as np

from intertemporal.arrays import xp

_VALUES_PER_BLOCK = 200_000


def compute_r_hat(draws: np.ndarray) -> np.ndarray:
    """Return the larger of the rank-normalised split R-hats of the bulk and of the tails."""
    results = []
    for block in np.array_split(draws, -(-draws.size // _VALUES_PER_BLOCK)):
        halves = _split_chains(block)
        folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True).astype(float))
        variances = [_compute_variances(_normalize_ranks(x)) for x in (halves, folded)]
        with np.errstate(all="ignore"):
            results.append(np.sqrt(np.fmax(*(total / within for within, total in variances))))
    return np.concatenate(results)


def compute_bulk_ess(draws: np.ndarray) -> np.ndarray:
    """Return the effective sample size of the rank-normalised draws, by Geyer's estimator."""
    scores = _normalize_ranks(_split_chains(draws))
    within, total = _compute_variances(scores)
    length, size = scores.shape[-1], scores[0].size
    spectrum = np.fft.rfft(scores - scores.mean(axis=-1, keepdims=True), 2 * length)
    autocovariance = np.fft.irfft((abs(spectrum) ** 2).mean(axis=1))[:, :length] / length
    with np.errstate(all="ignore"):
        correlation = 1 - (within[:, None] - autocovariance) / total[:, None]
    correlation[:, 0] = 1
    pairs = correlation[:, : (length - 1) // 2 * 2].reshape(len(draws), -1, 2)
    sums = pairs.sum(axis=-1)
    # The sums of pairs are added while they are positive, and are made non-increasing.
    is_included = np.logical_and.accumulate(sums > 0, axis=1)
    is_included[:, -1] = False
    next_term = pairs[np.arange(len(draws)), is_included.sum(axis=1), 0].clip(min=0)
    time = 2 * (np.minimum.accumulate(sums, axis=1) * is_included).sum(axis=1) - 1 + next_term
    return size / np.maximum(time, 1 / np.log10(size))


def _split_chains(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


def _compute_variances(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean variance within chains, and the estimate of the marginal variance."""
    within = scores.var(axis=-1, ddof=1).mean(axis=-1)
    return within, within * (1 - 1 / scores.shape[-1]) + scores.mean(axis=-1).var(axis=-1, ddof=1)


def _normalize_ranks(draws: np.ndarray) -> np.ndarray:
    """Return the normal score of each draw's rank within its quantity. Ties are averaged."""
    rows, size = draws.reshape(len(draws), -1), draws[0].size
    order = (rows.argsort(axis=1) + size * np.arange(len(rows))[:, None]).ravel()
    values = rows.ravel()[order]
    is_first = np.r_[True, values[1:] != values[:-1]]
    is_first[::size] = True
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=len(values))
    scores_by_half_rank = xp.ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(len(values))
    scores[order] = np.repeat(scores_by_half_rank[2 * (starts % size) + lengths - 1], lengths)
    return np.where(np.isnan(rows).any(axis=1)[:, None, None], np.nan, scores.reshape(draws.shape))
