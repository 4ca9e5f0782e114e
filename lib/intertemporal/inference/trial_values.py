"""The parameters of each trial at each draw, and the predictions and responses that they give."""

from collections.abc import Iterator, Sequence

import numpy as np

from intertemporal.data.features import find_distinct_trials
from intertemporal.inference.aggregated_trials import find_distinct_rows, take_responses
from intertemporal.inference.design import Design
from intertemporal.inference.draws import DrawIndices, ParameterDraws
from intertemporal.models import Trials
from intertemporal.models.observation import Responses
from intertemporal.models.parameter import Values

DRAW_COUNT = 1000
_VALUES_PER_BLOCK = 500_000
_VALUES_PER_BATCH = 60_000  # The temporary arrays of a batch fit in the CPU cache.


def list_formula_keys(sample: ParameterDraws) -> list[np.ndarray]:
    """Return the columns of the formulas, by which otherwise equal trials can differ."""
    return [term.column for term in sample.formula_terms if term.column_index]


def iterate_trial_values(
    sample: ParameterDraws, rows: np.ndarray, draw_count: int = DRAW_COUNT
) -> Iterator[tuple[np.ndarray, Trials, Values]]:
    """Yield consecutive blocks of `rows`, with their trials and their parameters as (draw, row).

    Both are in the design's own scale.
    """
    indices = sample.select_draw_indices(draw_count)
    for block in _split_rows(rows, len(indices[0]), _VALUES_PER_BLOCK):
        yield block, sample.design.trials.take(block), _compute_values(sample, indices, block)


def iterate_trial_batches(
    sample: ParameterDraws, rows: np.ndarray, draw_count: int = DRAW_COUNT
) -> Iterator[tuple[np.ndarray, Trials, Values]]:
    """Yield indices into `rows` as (set, trial), with the trials and parameters at those indices.

    Both broadcast to (set, trial, draw). The trials of a set have equal parameters and delays.
    """
    design, indices = sample.design, sample.select_draw_indices(draw_count)
    keys = [design.group_index, *list_formula_keys(sample)]
    if design.model.memory:  # No two trials have the same state.
        keys.append(np.arange(len(design.choices)))
    for sets in find_delay_sets(design.trials.take(rows), [key[rows] for key in keys]):
        values_per_set = sets.shape[1] * len(indices[0])
        for block in _split_rows(sets, len(indices[0]), _VALUES_PER_BLOCK):
            values = _compute_values(sample, indices, rows[block[:, 0]])
            for i in _split_rows(np.arange(len(block)), values_per_set, _VALUES_PER_BATCH):
                batch_values = {
                    name: np.atleast_2d(x).T[i, None] if np.ndim(x) else x
                    for name, x in values.items()
                }
                yield block[i], take_delay_sets(design.trials, rows[block[i]]), batch_values


def find_delay_sets(trials: Trials, keys: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
    """Return the sets of `trials` with equal delays and `keys`: a (set, trial) array per size."""
    set_index = find_distinct_trials([*keys, trials.delay_sooner, trials.delay_later])[1]
    order = np.argsort(set_index, kind="stable")
    set_sizes = np.bincount(set_index)[set_index[order]]
    return [order[set_sizes == size].reshape(-1, size) for size in np.unique(set_sizes)]


def take_delay_sets(trials: Trials, sets: np.ndarray) -> Trials:
    """Return the trials at `sets` as (set, trial, 1), with their delays as (set, 1, 1).

    By broadcasting, a model then evaluates any function of the delays once for each set.
    """
    trials = trials.take(sets[..., None])
    return trials._replace(
        delay_sooner=trials.delay_sooner[:, :1], delay_later=trials.delay_later[:, :1]
    )


def _split_rows(rows: np.ndarray, values_per_row: int, value_count: int) -> list[np.ndarray]:
    """Split `rows` into blocks of about `value_count` values, and of at least one row."""
    return np.array_split(rows, max(1, min(len(rows), len(rows) * values_per_row // value_count)))


def _compute_values(sample: ParameterDraws, indices: DrawIndices, rows: np.ndarray) -> Values:
    """Return the parameters and any memory state of `rows` at the draws `indices`."""
    design = sample.design
    points, groups, point_index = sample.compute_trial_points(indices, rows)
    time, money = (size[groups] for size in design.scale)
    with np.errstate(all="ignore"):
        values = design.space.values(list(np.moveaxis(points, -1, 0)), time, money)
    values = {name: x[..., point_index] if np.ndim(x) else x for name, x in values.items()}
    if design.model.memory:
        values |= _compute_memory_state(design, rows, values, len(points))
    return values


def _compute_memory_state(
    design: Design, rows: np.ndarray, values: Values, draw_count: int
) -> Values:
    """Return a sequential model's state at `rows`, from all earlier trials of their sequences."""
    order = design.trial_order
    sequences, first_rows, sequence_index = np.unique(
        order.sequence_index[rows], return_index=True, return_inverse=True
    )
    length = order.position[rows].max() + 1
    step = max(1, _VALUES_PER_BLOCK // (draw_count * length))
    states: dict[str, np.ndarray] = {}
    for start in range(0, len(sequences), step):
        block, row_mask = slice(start, start + step), sequence_index // step == start // step
        inputs = {
            k: x[..., first_rows[block], None] if np.ndim(x) else x for k, x in values.items()
        }
        trials = design.trials.take(order.rows[sequences[block], :length])
        with np.errstate(all="ignore"):
            block_states = design.model.remember(trials, inputs)
        for name, x in block_states.items():
            state = states.setdefault(name, np.empty((draw_count, len(rows))))
            state[:, row_mask] = x[
                ..., sequence_index[row_mask] - start, order.position[rows[row_mask]]
            ]
    return states


def iterate_log_densities(
    sample: ParameterDraws, responses: Responses, rows: np.ndarray, draw_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of `rows`, with the log density of their `responses` as (draw, row)."""
    for block, trials, values in iterate_trial_values(sample, rows, draw_count):
        with np.errstate(all="ignore"):
            block_responses = take_responses(responses, block)
            terms = sample.design.model.compute_log_density(trials, block_responses, values)
        yield block, np.atleast_2d(terms)


@np.errstate(all="ignore")
def compute_choice_probabilities(
    sample: ParameterDraws, draw_count: int = DRAW_COUNT
) -> np.ndarray:
    """Return P(later) for each trial, averaged over the draws, or NaN outside the fitted groups."""
    design = sample.design
    fitted_rows = np.flatnonzero(design.group_index >= 0)
    rows, row_index = find_distinct_rows(design, {}, fitted_rows, list_formula_keys(sample))
    means, probabilities = np.empty(len(rows)), np.full(len(design.choices), np.nan)
    for batch, trials, values in iterate_trial_batches(sample, rows, draw_count):
        means[batch] = design.model.probability(trials, values).mean(axis=-1)
    probabilities[fitted_rows] = means[row_index]
    return probabilities


@np.errstate(all="ignore")
def simulate_draw(sample: ParameterDraws, draw: int) -> dict[str, np.ndarray]:
    """Return the response to each trial under one `draw`, the same on every call.

    A missed trial stays missed, and so does any at which the draw is too extreme to compute.
    """
    design, single_draw = sample.design, sample.take_draws(slice(draw, draw + 1))
    rng = np.random.default_rng(np.random.SeedSequence(sample.seed, spawn_key=(0, draw)))
    blocks = [
        design.model.sample_responses(trials, values, rng)
        for _, trials, values in iterate_trial_values(single_draw, np.arange(len(design.choices)))
    ]
    return {
        name: np.where(design.observed_mask, np.hstack([x[name] for x in blocks]).ravel(), np.nan)
        for name in blocks[0]
    }
