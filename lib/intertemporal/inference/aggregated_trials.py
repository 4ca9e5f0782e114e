"""Trials with their responses, in the layouts that likelihoods are evaluated on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data.features import find_distinct_trials
from intertemporal.inference.design import Design
from intertemporal.models import Model, Trials
from intertemporal.models.observation import Responses
from intertemporal.models.parameter import Values

_DISCOUNT_COST = 5
"""The approximate time to evaluate a discount function, relative to a choice rule."""


class AggregatedTrials(NamedTuple):
    """Distinct pairs of trial and response, called cells, each of which occurs `count` times.

    For a sequential model the cells are whole sequences of `sequence_length` trials, in which a
    trial that was presented but is not scored has a count of 0.

    After `group_by_delays`, `trials` is a grid in which `grid_index` locates each cell of a row.
    """

    trials: Trials
    responses: Responses
    count: Array
    sequence_length: int | None = None
    grid_index: np.ndarray | None = None

    def take(self, index: Array) -> "AggregatedTrials":
        """Return the cells at `index`."""
        return AggregatedTrials(
            self.trials.take(index),
            take_responses(self.responses, index),
            self.count[index],
            self.sequence_length,
            None if self.grid_index is None else self.grid_index[index],
        )

    def group_by_delays(self) -> "AggregatedTrials":
        """Return rows of cells on which a discount function is evaluated once per pair of delays.

        The trials become a grid of shape (row, pair of delays, repeat), in which the delays have
        a last axis of length 1. If too few delays repeat, the cells are returned unchanged.
        """
        row, column = np.nonzero(self.count)
        delays = self.trials.delay_sooner[row, column], self.trials.delay_later[row, column]
        first, pair = find_distinct_trials([row, *delays])
        repeat = pd.Series(pair).groupby(pair).cumcount().to_numpy()
        pair = pair - np.searchsorted(row[first], row)
        pair_count, repeat_count = pair.max() + 1, repeat.max() + 1
        if pair_count * (repeat_count + _DISCOUNT_COST) > _DISCOUNT_COST * self.count.shape[1]:
            return self
        grid_index = np.zeros(self.count.shape, int)
        grid_index[row, column] = pair * repeat_count + repeat
        last_index = grid_index[np.arange(len(grid_index)), (self.count > 0).sum(axis=1) - 1]
        grid_index = np.where(self.count > 0, grid_index, last_index[:, None])  # As in pad_groups.
        source = np.zeros((len(grid_index), pair_count, repeat_count), int)
        source[row, pair, repeat] = column
        grid = self.trials.take((np.arange(len(source))[:, None, None], source))
        grid = grid._replace(
            delay_sooner=grid.delay_sooner[..., :1], delay_later=grid.delay_later[..., :1]
        )
        return self._replace(trials=grid, grid_index=grid_index)

    def compute_predictor(self, model: Model, values: Values) -> Array:
        """Return the predictor of each cell. `values` are constant along the last axis."""
        if self.grid_index is not None:
            grid = model.compute_predictor(
                self.trials, {k: x[..., None] for k, x in values.items()}
            )
            offsets = np.arange(0, self.trials.sign.size, self.trials.sign[0].size)[:, None]
            return grid.reshape(*grid.shape[:-3], -1).take(self.grid_index + offsets, axis=-1)
        if length := self.sequence_length:
            sequences = self.trials.map_arrays(lambda x: x.reshape(*x.shape[:-1], -1, length))
            state = model.remember(sequences, {k: np.expand_dims(x, -1) for k, x in values.items()})
            values = {**values, **{k: x.reshape(*x.shape[:-2], -1) for k, x in state.items()}}
        return model.compute_predictor(self.trials, values)

    def compute_log_density(self, model: Model, values: Values) -> Array:
        """Return the log density of each cell's response, not yet multiplied by `count`."""
        index = self.compute_predictor(model, values)
        return model.observation.compute_log_density(index, self.responses, values)


class GroupedTrials(NamedTuple):
    """`cells` in consecutive runs, one for each group, whose lengths are `sizes`."""

    cells: AggregatedTrials
    sizes: np.ndarray

    def pad_groups(self, groups: Array) -> AggregatedTrials:
        """Return a row for each of `groups`, padded with cells whose count is 0."""
        starts, sizes = (np.cumsum(self.sizes) - self.sizes)[groups], self.sizes[groups, None]
        columns = np.arange(sizes.max())
        rows = self.cells.take(starts[:, None] + np.minimum(columns, sizes - 1))
        return rows._replace(count=rows.count * (columns < sizes))

    def split_groups(self) -> list[AggregatedTrials]:
        """Return the cells of each group."""
        ends = np.cumsum(self.sizes)
        return [self.cells.take(slice(*x)) for x in zip(ends - self.sizes, ends, strict=True)]


def take_responses(responses: Responses, index: Array) -> dict[str, np.ndarray]:
    """Return each response column at `index`."""
    return {name: column[index] for name, column in responses.items()}


def find_distinct_rows(
    design: Design, responses: Responses, rows: np.ndarray, keys: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each set of `rows` that the model cannot tell apart, and each row's set.

    Rows are equivalent if they agree in their group, in the arrays `keys`, in every feature that
    the model reads and in their response. The sets are sorted in that order.
    """
    if design.model.memory:  # No two trials have the same history.
        return rows, np.arange(len(rows))
    features = [design.choices.frame[name].to_numpy() for name in design.model.feature_columns]
    columns = [design.group_index, *keys, *features, *responses.values()]
    first, set_index = find_distinct_trials(column[rows] for column in columns)
    return rows[first], set_index


def aggregate_trials(
    design: Design, responses: Responses, rows: np.ndarray, keys: Sequence[np.ndarray] = ()
) -> tuple[AggregatedTrials, np.ndarray, np.ndarray]:
    """Return the cells that score `rows`, the trial of each cell, and the cell of each row."""
    if not design.model.memory:
        cell_rows, cell_index = find_distinct_rows(design, responses, rows, keys)
        cell_responses, length = take_responses(responses, cell_rows), None
    else:
        order = design.trial_order
        sequence_index, sequences = pd.factorize(order.sequence_index[rows])
        length = int(order.position[order.rows[sequences, -1]].max()) + 1
        cell_rows = order.rows[sequences, :length].ravel()
        cell_index, cell_responses = sequence_index * length + order.position[rows], {}
        for name, column in responses.items():
            # An unscored trial gets a response that is possible, so that its term is finite.
            first, *_, last = [*design.model.observation.response_values] or [column[rows[0]]] * 2
            cell_responses[name] = np.where(design.dominance[cell_rows] < 0, first, last) * 1.0
            cell_responses[name][cell_index] = column[rows]
    count = np.bincount(cell_index, minlength=len(cell_rows)).astype(float)
    cells = AggregatedTrials(design.trials.take(cell_rows), cell_responses, count, length)
    return cells, cell_rows, cell_index


def group_trials(
    design: Design, responses: Responses, group_index: np.ndarray | None = None
) -> GroupedTrials:
    """Aggregate the fitted trials by group, or by a finer `group_index` in order of appearance."""
    keys = [] if group_index is None else [group_index]
    cells, cell_rows, _ = aggregate_trials(design, responses, design.fitted_rows, keys)
    return GroupedTrials(cells, np.bincount([*keys, design.group_index][0][cell_rows]))
