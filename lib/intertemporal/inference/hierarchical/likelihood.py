"""Each participant's log-likelihood and its gradient, in single precision, for any model."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from intertemporal.arrays import Array, is_jax, xp
from intertemporal.inference.aggregated_trials import AggregatedTrials, aggregate_trials
from intertemporal.inference.hierarchical.fast_powers import call_with_fast_powers
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.space import Space
from intertemporal.models import Model, Trials
from intertemporal.models.observation import Responses
from intertemporal.models.parameter import Values

_DOMINATED_INDEX = 50.0
_CELLS_PER_TILE = 32_768


class TrialLayout(NamedTuple):
    """Cells as (cell, row). Each row belongs to one participant, who may have several.

    For a sequential model each participant has one row, in order, and `sequences` has the same
    trials as (participant, position), with none substituted.
    """

    cells: AggregatedTrials
    columns: list[Array]
    dominance: Array
    participant_index: Array
    scale: tuple[Array, Array]
    sequences: Trials | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of cells and of rows. An array that is constant along an axis has one."""
        return self.cells.count.shape


def round_size(size: int) -> int:
    """Round up to a multiple of 8 with four significant bits, so that studies share programs."""
    multiple = max(8, 1 << max(0, int(size).bit_length() - 4))
    return -(-size // multiple) * multiple


def _pack_cells(group_index: np.ndarray, is_sequential: bool) -> tuple[np.ndarray, ...]:
    """Return the cell at each (position, row), which are not padding, and each row's participant.

    Padding adds participants without trials, which leave the posterior of the others unchanged.
    """
    sizes = np.bincount(group_index)
    has_single_rows = is_sequential or sizes.max() < 1.25 * sizes.mean()
    width = sizes.max() if has_single_rows else int(np.ceil(sizes.mean() / 3))
    width = round_size(2 * width) // 2
    sizes = np.pad(sizes, (0, round_size(len(sizes)) - len(sizes)))
    row_counts = np.maximum(1, -(-sizes // width))
    row_counts[-1] += round_size(row_counts.sum()) - row_counts.sum()
    participant_index = np.repeat(np.arange(len(sizes)), row_counts)
    first_rows = np.searchsorted(participant_index, participant_index)
    position = width * (np.arange(len(first_rows)) - first_rows) + np.arange(width)[:, None]
    starts, sizes = (np.cumsum(sizes) - sizes)[participant_index], sizes[participant_index]
    # An added participant repeats the first row, so that an axis that is constant remains so.
    cell = starts + np.minimum(position, sizes - 1)
    return np.where(sizes > 0, cell, cell[:, :1]), position < sizes, participant_index


def build_layout(hierarchy: Hierarchy, responses: Responses) -> TrialLayout:
    """Lay out the fitted trials so that a participant's parameters broadcast over their cells."""
    design = hierarchy.design
    keys = list(hierarchy.trial_columns.T)
    cells, cell_rows, _ = aggregate_trials(design, responses, design.fitted_rows, keys)
    cell, is_cell, participant_index = _pack_cells(
        design.group_index[cell_rows], bool(design.model.memory)
    )
    row, sequences = cell_rows[cell], None
    if design.model.memory:
        sequences = design.trials.take(row.T).map_arrays(np.float32)
    dominance = design.dominance[row]
    # A dominated trial has infinite terms, so an ordinary one is substituted for it.
    substitute = np.argmax(design.fitted_mask & (design.dominance == 0))
    trials = design.trials.take(np.where(dominance == 0, row, substitute))
    columns = list(np.moveaxis(hierarchy.trial_columns[row] @ hierarchy.prior.effect_basis, -1, 0))
    trials, columns, dominance = jax.tree.map(_drop_constant_axes, (trials, columns, dominance))
    count = np.float32(cells.count[cell] * is_cell)
    cell_responses = {name: np.float32(x[cell]) for name, x in cells.responses.items()}
    time, money = (np.float32(x[0]) for x in design.scale)
    cells = AggregatedTrials(trials, cell_responses, count)
    return TrialLayout(cells, columns, dominance, participant_index, (time, money), sequences)


def _drop_constant_axes(array: np.ndarray) -> np.ndarray:
    """Reduce each axis along which nothing varies to length 1, so that it is computed once."""
    for axis in (0, 1):
        if (array == array.take([0], axis)).all():
            array = array.take([0], axis)
    return array.astype(np.float32)


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of a space, whose coordinate `coordinate_indices[i]` includes effect i."""

    space: Space
    coordinate_indices: tuple[int, ...]

    @classmethod
    def from_hierarchy(cls, hierarchy: Hierarchy) -> "Likelihood":
        """Return the likelihood of `hierarchy`."""
        return cls(hierarchy.design.space, tuple(hierarchy.membership.argmax(axis=1).tolist()))

    @property
    def model(self) -> Model:
        """The model."""
        return self.space.model

    def lower_to_text(self, layout: TrialLayout, effects: Array) -> str:
        """Return the program of the likelihood and its gradient, with every constant in it.

        It therefore changes with any code, variable or file that the model depends on.
        """
        function = jax.value_and_grad(lambda x, layout: self(layout, x).sum())
        return jax.jit(function).lower(effects, layout).as_text()

    def __call__(self, layout: TrialLayout, effects: Array) -> Array:
        """Return each participant's log-likelihood at `effects`, as (effect, participant)."""
        participant_count, (width, row_count) = effects.shape[1], layout.shape
        if layout.sequences is None and width * row_count > 3 * _CELLS_PER_TILE:
            total = self._evaluate_tiles(
                layout, effects[:, layout.participant_index], max(1, _CELLS_PER_TILE // width)
            )
        else:
            total = self._evaluate_rows(layout, effects)
        return (
            total
            if row_count == participant_count
            else jax.ops.segment_sum(total, layout.participant_index, participant_count, True)
        )

    @np.errstate(all="ignore")
    def evaluate_with_numpy(self, layout: TrialLayout, effects: np.ndarray) -> np.ndarray:
        """Return each participant's log-likelihood without compiling anything."""
        values = self._compute_values(layout, effects.astype(np.float32))
        index, responses = self._compute_predictor(layout, values), layout.cells.responses
        terms = self.model.observation.compute_log_density(index, responses, values)
        totals = np.where(layout.cells.count > 0, layout.cells.count * terms, 0).sum(axis=0)
        return np.bincount(layout.participant_index, totals)

    def _evaluate_rows(self, layout: TrialLayout, effects: Array) -> Array:
        values = self._compute_values(layout, effects)
        index, responses = self._compute_predictor(layout, values), layout.cells.responses
        terms = self.model.observation.compute_fast_log_density(index, responses, values)
        return (layout.cells.count * terms).sum(axis=0)

    def _evaluate_tiles(self, layout: TrialLayout, effects: Array, size: int) -> Array:
        """Return `_evaluate_rows` with its gradient, in tiles of `size` rows that fit the cache."""
        constant_effects = lax.stop_gradient(effects)

        def evaluate_tile(i: Array, results: Array) -> Array:
            def slice_tile(x: Array) -> Array:  # The last tile overlaps the previous one.
                return x if x.shape[-1] == 1 else lax.dynamic_slice_in_dim(x, i * size, size, -1)

            tile_layout = layout._replace(
                **dict(zip(TrialLayout._fields, jax.tree.map(slice_tile, layout[:4]), strict=False))
            )
            total, pullback = jax.vjp(
                partial(self._evaluate_rows, tile_layout), slice_tile(constant_effects)
            )
            stacked = jnp.concatenate([total[None], *pullback(jnp.ones_like(total))])
            return lax.dynamic_update_slice_in_dim(results, stacked, i * size, -1)

        row_count = effects.shape[1]
        results = lax.fori_loop(
            0, -(-row_count // size), evaluate_tile, jnp.zeros((1 + len(effects), row_count))
        )
        # The second term is 0, and passes the gradient to automatic differentiation.
        return results[0] + (
            jnp.nan_to_num(results[1:], posinf=0, neginf=0) * (effects - constant_effects)
        ).sum(axis=0)

    def compute_index(self, layout: TrialLayout, effects: Array) -> Array:
        """Return the predictor of each cell, on JAX or NumPy."""
        return self._compute_predictor(layout, self._compute_values(layout, effects))

    def _compute_values(self, layout: TrialLayout, effects: Array) -> Values:
        space = self.space
        point: list[Array] = [0.0] * len(space.free)
        for i, effect, column in zip(self.coordinate_indices, effects, layout.columns, strict=True):
            row_effect = (
                effect
                if effect.shape[-1] == len(layout.participant_index)
                else effect[..., layout.participant_index]
            )
            point[i] = point[i] + row_effect * column
        values = space.values(point, *layout.scale)
        if layout.sequences is None:
            return values
        state = self.model.remember(
            layout.sequences, {name: xp.transpose(x) for name, x in values.items()}
        )
        return values | {name: x.T for name, x in state.items()}

    def _compute_predictor(self, layout: TrialLayout, values: Values) -> Array:
        if is_jax(layout.dominance):
            index = call_with_fast_powers(self.model.compute_predictor, layout.cells.trials, values)
        else:
            index = self.model.compute_predictor(layout.cells.trials, values)
        return (
            index
            if layout.dominance.size == 1
            else xp.where(layout.dominance == 0, index, _DOMINATED_INDEX * layout.dominance)
        )
