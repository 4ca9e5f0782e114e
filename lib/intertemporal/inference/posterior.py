"""An estimate whose draws are a sample of the posterior."""

from dataclasses import dataclass

import numpy as np

from intertemporal.inference.estimate import CurveFunction, Estimate, Evaluator
from intertemporal.validation import compute_interval_levels

_VALUES_PER_BLOCK = 20_000  # The temporary arrays of a block fit in the CPU cache.


@dataclass(frozen=True, kw_only=True)
class Posterior(Estimate):
    """Its estimates are medians, and its intervals are equal-tailed."""

    interval_method = "posterior"
    interval_name = "credible"

    def compute_point_estimates(self, evaluate: Evaluator) -> dict[str, np.ndarray]:
        """Return the posterior medians."""
        return _compute_group_quantiles(evaluate, self.draws, 0.5)

    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return quantiles of `reported_draws`."""
        return _compute_group_quantiles(
            evaluate, self.reported_draws, compute_interval_levels(mass)
        )

    def compute_band(self, curve: CurveFunction, groups: np.ndarray, draw_count: int) -> np.ndarray:
        """Return quantiles of the curves of `draw_count` draws."""
        chain, draw = (x[:, None] for x in self.select_draw_indices(draw_count))
        curves = curve(self.reported_draws[chain, draw, groups], groups)
        return np.quantile(curves, [0.5, 0.025, 0.975], axis=0)

    def describe_intervals(self, mass: float) -> str:
        """Return the sentence on medians and credible intervals."""
        return f"Posterior medians, with {100 * mass:g}% equal-tailed credible intervals."

    def check_posterior(self, purpose: str) -> None:
        """Accept any `purpose`."""


def compute_quantiles(values: np.ndarray, levels: float | list[float]) -> np.ndarray:
    """Return `np.quantile(values, levels, axis=-1)`, with one partition for each level.

    NumPy vectorises a partition at a single index, but not at the several that `np.quantile` uses.
    """
    values, last_index, quantiles = np.array(values, float, order="C"), values.shape[-1] - 1, []
    for position in np.atleast_1d(levels) * last_index:
        index = int(position)
        values.partition(index)
        # NaN is ordered last, so it propagates through the minimum.
        lower, upper = values[..., index], values[..., min(index + 1, last_index) :].min(axis=-1)
        with np.errstate(invalid="ignore"):
            interpolated = lower + (upper - lower) * (position - index)
        quantiles.append(np.where(lower == upper, lower, interpolated))
    return np.array(quantiles) if np.ndim(levels) else quantiles[0]


def _compute_group_quantiles(
    evaluate: Evaluator, draws: np.ndarray, levels: float | list[float]
) -> dict[str, np.ndarray]:
    chain_count, draw_count, group_count = draws.shape[:3]
    step, blocks = max(1, _VALUES_PER_BLOCK // (chain_count * draw_count)), []
    for groups in np.split(np.arange(group_count), range(step, group_count, step)):
        values = evaluate(draws[..., groups, :], groups)
        samples = [x.reshape(-1, *x.shape[2:]) for x in values.values()]
        blocks.append([compute_quantiles(np.moveaxis(x, 0, -1), levels) for x in samples])
    return dict(zip(values, np.concatenate(blocks, -1), strict=True))
