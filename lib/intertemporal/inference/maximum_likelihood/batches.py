"""Batches of groups of similar size, each with the likelihood type for its observation model."""

from collections.abc import Iterator

import numpy as np

from intertemporal.inference.aggregated_trials import GroupedTrials
from intertemporal.inference.design import Design
from intertemporal.inference.maximum_likelihood.binary_likelihood import BinaryLikelihood
from intertemporal.inference.maximum_likelihood.likelihood import (
    AnalyticLikelihood,
    BatchLikelihood,
)
from intertemporal.models.observation import BinaryChoice

CELLS_PER_BATCH = 32_000


def iterate_batches(
    design: Design,
    trials: GroupedTrials,
    groups: np.ndarray | None = None,
    cell_count: int | None = None,
    likelihood_type: type[BatchLikelihood] | None = None,
) -> Iterator[tuple[np.ndarray, BatchLikelihood]]:
    """Yield indices into `groups` (default: all) with a likelihood of about `cell_count` cells."""
    groups = np.arange(len(trials.sizes)) if groups is None else groups
    cell_count = cell_count or CELLS_PER_BATCH
    likelihood_type = likelihood_type or _select_likelihood_type(design)
    time, money = (np.broadcast_to(x, trials.sizes.shape) for x in design.scale)
    order = np.argsort(-trials.sizes[groups], kind="stable")
    while len(order):
        indices, order = np.split(order, [max(1, cell_count // trials.sizes[groups[order[0]]])])
        batch = groups[indices]
        cells = trials.pad_groups(batch)
        if likelihood_type is BinaryLikelihood and design.model.log_discount:
            cells = cells.group_by_delays()
        yield indices, likelihood_type(design.space, cells, time[batch], money[batch])


def _select_likelihood_type(design: Design) -> type[BatchLikelihood]:
    if not design.model.observation.has_information(design.space.free):
        return BatchLikelihood
    is_binary = design.model.observation_model is BinaryChoice
    return BinaryLikelihood if is_binary else AnalyticLikelihood
