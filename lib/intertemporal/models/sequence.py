"""The order of each participant's trials, for models with a memory."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.models.parameter import Values
from intertemporal.models.trials import Trials

if TYPE_CHECKING:
    from intertemporal.models.model import Model

MAX_PADDED_TRIALS = 40_000_000


class TrialOrder(NamedTuple):
    """Each trial's `sequence_index` and its `position` in that sequence, both from 0.

    `rows` is the inverse: trial indices by (sequence, position). A short sequence is padded with
    its last trial.
    """

    sequence_index: np.ndarray
    position: np.ndarray
    rows: np.ndarray

    @classmethod
    def from_sequences(cls, participant: Array) -> "TrialOrder":
        """Build the order from each trial's `participant`. Sequences may be interleaved."""
        sequence_index = pd.factorize(participant)[0]
        lengths = np.bincount(sequence_index)
        if len(lengths) * lengths.max() > MAX_PADDED_TRIALS:
            raise InputError(
                f"{len(lengths):,} participants with up to {lengths.max():,} trials each exceed "
                f"the limit of {MAX_PADDED_TRIALS:,} for a model that learns. Split the "
                "participants into batches."
            )
        order, offsets = np.argsort(sequence_index, kind="stable"), np.cumsum(lengths) - lengths
        rows = order[offsets[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)]
        return cls(sequence_index, np.argsort(order) - offsets[sequence_index], rows)

    def get_sequence_values(self, values: Values, names: Iterable[str]) -> dict[str, Array]:
        """Return the `values` in `names`, with sequences instead of trials on the last axis."""
        sequence_values = {}
        for name in names:
            sequence_values[name] = value = np.atleast_1d(values[name])
            if value.shape[-1] > 1:
                sequence_values[name] = value[..., self.rows[:, 0]]
                if (sequence_values[name][..., self.sequence_index] != value).any():
                    raise InputError(
                        f"{name} changes from trial to trial, but a model that learns needs one "
                        "value for each participant. Give a number, or a DataFrame."
                    )
        return sequence_values


def add_memory_state(model: "Model", trials: Trials, values: Values, participant: Array) -> Values:
    """Return `values` with any memory state of `model` at each of the one-dimensional `trials`."""
    if not model.memory:
        return values
    order = TrialOrder.from_sequences(participant)
    inputs = order.get_sequence_values(values, model.memory.inputs(values))
    state = model.remember(trials.take(order.rows), {k: x[..., None] for k, x in inputs.items()})
    return {
        **values,
        **{name: x[..., order.sequence_index, order.position] for name, x in state.items()},
    }
