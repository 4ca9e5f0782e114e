"""A shear that straightens each participant's posterior.

Choices determine a participant's indifference point far more precisely than any one
parameter, so the posterior is a thin ridge, and a curved one: noisy coding holds β ln α nearly
constant. The index of the trial that is best determined traces that ridge for any model. Shifting
the first effect by the ridge's departure from a straight line makes the posterior close to normal.
A shift that depends only on the other effects keeps volume, so it needs no Jacobian.
"""

from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from intertemporal.arrays import Array, xp
from intertemporal.inference.hierarchical.likelihood import Likelihood, TrialLayout

_ANCHOR_DRAW_COUNT = 32
_MAX_DISTANCE = 30.0


class Ridge(NamedTuple):
    """For each participant, an `anchor` trial whose index is `level` on the ridge.

    The first effect that gives this level is found by a secant through `secant_points`.
    `regression` predicts it from 1 and the participant's other effects, and `weight` is how far the
    draws follow the residual. An effect common to everyone is no regressor: the participants'
    spurious slopes on it would add up, and stop it from mixing in a large study.
    """

    anchor: TrialLayout
    level: Array
    secant_points: Array
    min_index_change: Array
    regression: Array
    weight: Array
    thickness: Array

    @classmethod
    def build_identity(
        cls, layout: TrialLayout, varying_count: int, participant_count: int
    ) -> "Ridge":
        """Return a ridge that shifts nobody."""
        anchor = _select_cells(
            layout, np.zeros(participant_count, int), np.zeros(participant_count, int)
        )
        zero, one = np.zeros(participant_count), np.ones(participant_count)
        return cls(
            anchor,
            zero,
            np.array([-one, zero]),
            one,
            np.zeros((varying_count, participant_count)),
            zero,
            one,
        )

    @classmethod
    def from_draws(
        cls, likelihood: Likelihood, layout: TrialLayout, effects: np.ndarray, varying_count: int
    ) -> "Ridge":
        """Fit draws as (effect, draw, participant), of which `varying_count` effects vary."""
        first_effect = effects[0]
        secant_points = first_effect.mean(axis=0) + np.array([[-1], [1]]) * first_effect.std(
            axis=0
        ).clip(1e-3)
        anchor = _find_anchor(likelihood, layout, effects, secant_points)
        level = likelihood.compute_index(anchor, effects).mean(axis=0)
        index_change = np.abs(
            np.subtract(*_compute_secant_indices(likelihood, anchor, effects, secant_points))
        )
        # With no other effects, the change is one number for each participant.
        index_change = np.broadcast_to(index_change, first_effect.shape)
        ridge = cls(
            anchor,
            level,
            secant_points,
            np.median(index_change, axis=0) / 20 + 1e-6,
            None,
            None,
            None,
        )
        # Regress the first effect and the ridge on the others, then one residual on the other.
        predictors = np.stack([np.ones_like(first_effect), *effects[1:varying_count]]).T
        outcomes = np.stack(
            np.broadcast_arrays(first_effect, ridge.compute_position(likelihood, effects))
        ).T
        regressions = np.linalg.pinv(predictors.mT @ predictors, hermitian=True) @ (
            predictors.mT @ outcomes
        )
        residuals, deviation = (outcomes - predictors @ regressions).T
        weight = (
            (residuals * deviation).mean(axis=0)
            / (deviation.var(axis=0) + 0.01 * residuals.var(axis=0) + 1e-9)
        ).clip(0, 1)
        thickness = (residuals - weight * deviation).std(axis=0) + 1e-3
        return ridge._replace(regression=regressions[..., 1].T, weight=weight, thickness=thickness)

    def compute_position(self, likelihood: Likelihood, effects: Array) -> Array:
        """Return the first effect on the ridge, given the others, from the lower secant point."""
        low, high = _compute_secant_indices(likelihood, self.anchor, effects, self.secant_points)
        fraction = (
            (self.level - low) * (high - low) / ((high - low) ** 2 + self.min_index_change**2)
        )
        distance = fraction * (self.secant_points[1] - self.secant_points[0])
        return xp.clip(xp.nan_to_num(distance), -_MAX_DISTANCE, _MAX_DISTANCE)

    def compute_shift(self, likelihood: Likelihood, effects: Array, conditional_sd: Array) -> Array:
        """Return the shift, in units of the first effect's `conditional_sd` given the others.

        It fades where the population is narrower than the ridge is thick. A sequential model has
        none, because the index of its anchor would need all the trials before it.
        """
        if likelihood.model.memory:
            return 0 * conditional_sd
        linear_part = self.regression[0] + sum(
            a * x for a, x in zip(self.regression[1:], effects[1:], strict=False)
        )
        deviation = self.weight * (self.compute_position(likelihood, effects) - linear_part)
        return deviation * conditional_sd / (conditional_sd**2 + self.thickness**2)


def _compute_secant_indices(
    likelihood: Likelihood, layout: TrialLayout, effects: Array, secant_points: Array
) -> Array:
    return [likelihood.compute_index(layout, [end, *effects[1:]]) for end in secant_points]


def _select_cells(layout: TrialLayout, cell: np.ndarray, row: np.ndarray) -> TrialLayout:
    def take_cells(x: np.ndarray) -> np.ndarray:
        return x[cell % x.shape[0], row % x.shape[1]]

    cells, columns, dominance = jax.tree.map(take_cells, layout[:3])
    return TrialLayout(cells, columns, dominance, np.arange(len(row)), layout.scale)


def _find_anchor(
    likelihood: Likelihood, layout: TrialLayout, effects: np.ndarray, secant_points: np.ndarray
) -> TrialLayout:
    """Return each participant's trial whose index varies least per slope in the first effect."""
    draw_indices = np.linspace(0, effects.shape[1] - 1, _ANCHOR_DRAW_COUNT).astype(int)
    indices = [
        likelihood.compute_index(layout, effects[:, draw].astype(np.float32))
        for draw in draw_indices
    ]
    low, high = _compute_secant_indices(likelihood, layout, effects.mean(axis=1), secant_points)
    relative_sd = np.nan_to_num(np.std(indices, axis=0) / np.abs(high - low), nan=np.inf)
    relative_sd = np.broadcast_to(relative_sd, layout.shape)
    row = pd.Series(relative_sd.min(axis=0)).groupby(layout.participant_index).idxmin().to_numpy()
    return _select_cells(layout, relative_sd.argmin(axis=0)[row], row)
