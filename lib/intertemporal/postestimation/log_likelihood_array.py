"""ArviZ's `log_likelihood` group, as an array that is computed when it is first read."""

from typing import Any, Self

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from intertemporal.inference.estimate import Estimate
from intertemporal.inference.trial_values import iterate_log_densities

MAX_VALUE_COUNT = 50_000_000
"""Draws are thinned until draws times trials is at most this, which is 400 MB."""


def build_log_likelihood(estimate: Estimate) -> xr.Dataset:
    """Return ln P of each fitted response by (chain, draw, trial), without computing it yet."""
    rows = estimate.design.fitted_rows
    chain_count, draw_count = estimate.draws.shape[:2]
    max_draw_count = max(1, MAX_VALUE_COUNT // (chain_count * len(rows)))
    draw_step = -(-draw_count // max_draw_count)
    thinned = estimate.take_draws(slice(None, None, draw_step))
    array: Any = indexing.LazilyIndexedArray(_LogLikelihoodArray(thinned, rows))
    values = indexing.MemoryCachedArray(indexing.CopyOnWriteArray(array))
    trials = estimate.design.choices.frame.index[rows]
    return xr.Dataset(
        {next(iter(estimate.responses)): xr.Variable(("chain", "draw", "trial"), values)},
        {"chain": range(chain_count), "draw": range(0, draw_count, draw_step), "trial": trials},
    )


class _LogLikelihoodArray(BackendArray):
    """The log-likelihoods of `rows` at each draw, by xarray's lazy-loading protocol."""

    def __init__(self, estimate: Estimate, rows: np.ndarray) -> None:
        self._estimate, self._rows = estimate, rows
        self.shape = (*estimate.draws.shape[:2], len(rows))
        self.dtype = np.dtype(float)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._compute_values)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # It is immutable.

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the values, since a model's functions may not be picklable."""
        return indexing.NumpyIndexingAdapter, (self._compute_values((slice(None),) * 3),)

    def _compute_values(self, key: tuple[Any, ...]) -> np.ndarray:
        estimate, selected_rows = self._estimate, self._rows[key[2]]
        rows = np.atleast_1d(selected_rows)
        values = np.empty((self.shape[0] * self.shape[1], len(rows)))
        blocks = iterate_log_densities(estimate, estimate.responses, rows, len(values))
        for block, terms in blocks if len(rows) else ():
            values[:, np.searchsorted(rows, block)] = terms
        return values.reshape(*self.shape[:2], *np.shape(selected_rows))[key[:2]]
