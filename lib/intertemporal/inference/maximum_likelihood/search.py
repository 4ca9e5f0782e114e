"""The global maximum of many likelihoods at once."""

import numpy as np

from intertemporal.inference.maximum_likelihood.fisher_scoring import (
    maximize_from_starts,
    maximize_log_likelihood,
)
from intertemporal.inference.maximum_likelihood.likelihood import BatchLikelihood
from intertemporal.inference.maximum_likelihood.search_box import SearchBox, generate_lattice

_START_COUNT, _EXTRA_START_COUNT, _DISTANT_START_COUNT = 5, 10, 20
_SCREENING_ITERATION_COUNT, _REFINED_START_COUNT = 16, 8
_MIN_SCALED_INFORMATION = 4.0
_GAIN_TOLERANCE = 0.01


def find_global_maxima(
    likelihood: BatchLikelihood, box: SearchBox
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's maximum within `box`, its log-likelihood, and whether it converged.

    Local searches start from the best points of a lattice around `box.centre`. If their results
    differ, or the information is low in some direction, more starts are screened and the best are
    refined. Narrow peaks near the maximum are then searched until they give no further gain.
    """
    centre, width, bounds = box
    lattice = generate_lattice(len(centre), 32)
    candidates = np.clip(centre + 1.25 * width * lattice, *bounds)
    ranking, totals = likelihood.rank_candidates(candidates[:, None])
    ranked = candidates[ranking[: _START_COUNT + _EXTRA_START_COUNT]]
    maxima, log_likelihood = ranked[0].copy(), totals.max(axis=0)

    def update_maxima(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Maximise `rows` from `starts` (start, row, coordinate), and return each start's gain."""
        points, totals = maximize_from_starts(likelihood, rows, starts, bounds, 50, 1e-4)
        gains, best = totals - log_likelihood[rows], (totals.argmax(axis=0), np.arange(len(rows)))
        is_improved = totals[best] > log_likelihood[rows]
        maxima[rows[is_improved]] = points[best][is_improved]
        log_likelihood[rows[is_improved]] = totals[best][is_improved]
        return gains

    rows = np.arange(len(maxima))
    is_consistent = np.ptp(update_maxima(rows, ranked[:_START_COUNT]), axis=0) < _GAIN_TOLERANCE
    information = likelihood.compute_derivatives(maxima, likelihood.compute_terms(maxima))[1]
    min_eigenvalue = np.linalg.eigvalsh(information * np.outer(width, width))[:, 0]
    if len(retry_rows := rows[~is_consistent | (min_eigenvalue < _MIN_SCALED_INFORMATION)]):
        distant_starts = np.clip(centre + 2 * width * lattice[:_DISTANT_START_COUNT], *bounds)
        distant_starts = np.repeat(distant_starts[:, None], len(retry_rows), axis=1)
        starts = np.concatenate([ranked[_START_COUNT:, retry_rows], distant_starts])
        points, totals = maximize_from_starts(
            likelihood, retry_rows, starts, bounds, _SCREENING_ITERATION_COUNT, 1e-4
        )
        best_indices = np.argsort(-totals, axis=0)[:_REFINED_START_COUNT]
        update_maxima(retry_rows, points[best_indices, np.arange(len(retry_rows))])
    while len(rows):
        starts, has_peak = likelihood.take(rows).find_narrow_peaks(
            maxima[rows], log_likelihood[rows], box
        )
        if len(rows := rows[has_peak]):
            rows = rows[update_maxima(rows, starts[:, has_peak]).max(axis=0) > _GAIN_TOLERANCE]
    return maximize_log_likelihood(likelihood, maxima, bounds, 1000, 1e-7)
