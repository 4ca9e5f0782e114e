"""The log-likelihood over a grid of two parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.data import Choices
from intertemporal.data.features import find_distinct_trials
from intertemporal.errors import InputError
from intertemporal.models import Model, log_likelihood
from intertemporal.models.predict import get_delay_unit
from intertemporal.models.resolution import resolve_parameters
from intertemporal.models.values import check_values

MAX_POINTS = 4_000_000
MAX_TERMS = 2_000_000_000
_BLOCK_TERM_COUNT = 500_000


def likelihood_surface(
    choices: Choices,
    model: str | Model,
    parameters: Mapping[str, ArrayLike],
    unit: str | None = None,
    *,
    pooled: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Return one participant's log-likelihood at every pair of values of two parameters.

    In `parameters`, give those two as increasing arrays and the rest as numbers, at which they
    are fixed: the surface is a slice, not a profile. With `pooled`, all participants share the
    parameters. The other arguments are those of `choice_probability`.

    Returns:
        A table whose columns are the values of the first array, and whose index those of the
        second. `.attrs["units"]` names their units. A pair that the model forbids (k1 below k2)
        is NaN. `plots.contours` draws it.
    """
    model, parameters, unit = resolve_parameters(
        model, parameters, unit, get_delay_unit(choices), **options
    )
    if not model.observation.find_observed_trials(choices.frame).any():
        raise InputError("`choices` must have responses, as from read_choices or simulate.")
    if len(choices.participants) > 1 and not pooled:
        raise InputError(
            f"`choices` must have one participant; got {len(choices.participants):,}. Select one "
            "with choices.participant(...), or share the parameters with pooled=True."
        )
    checked_values = {name: check_values(model, {name: x})[name] for name, x in parameters.items()}
    choices, counts = _deduplicate_trials(choices, model)
    x_axis, y_axis = _build_axes(checked_values, len(choices))
    grids = np.meshgrid(x_axis, y_axis)
    points = checked_values | {x_axis.name: grids[0].ravel(), y_axis.name: grids[1].ravel()}
    valid_mask = np.ones(grids[0].size, bool)
    for p in model.parameters:
        if p.exceeds in points and {p.name, p.exceeds} & {x_axis.name, y_axis.name}:
            valid_mask &= points.get(p.name, np.inf) >= points[p.exceeds]
    log_likelihoods = np.full(len(valid_mask), np.nan)
    valid_indices = np.flatnonzero(valid_mask)
    if not len(valid_indices):
        raise InputError(f"No point of the grid has the parameters of {model.name} in order.")
    block_size = max(1, _BLOCK_TERM_COUNT // len(choices))
    for rows in np.split(valid_indices, range(block_size, len(valid_indices), block_size)):
        values = {name: x[rows, None] if x.ndim else x for name, x in points.items()}
        log_likelihoods[rows] = (log_likelihood(choices, model, values, unit) * counts).sum(axis=-1)
    surface = pd.DataFrame(log_likelihoods.reshape(grids[0].shape), y_axis, x_axis)
    units = {x.name: model.quantities[x.name].dimension.label(unit) for x in (x_axis, y_axis)}
    surface.attrs.update(units=units, time_unit=unit)
    return surface


def _deduplicate_trials(choices: Choices, model: Model) -> tuple[Choices, np.ndarray]:
    """Return each distinct trial and response with its count, unless `model` depends on order."""
    if model.memory:
        return choices, np.ones(len(choices))
    frame = choices.frame
    responses = model.observation.read_responses(frame)
    rows, set_index = find_distinct_trials(
        [*frame[list(model.feature_columns)].to_numpy().T, *responses.values()]
    )
    return Choices(frame.iloc[rows], choices.delay_unit), np.bincount(set_index)


def _build_axes(
    checked_values: Mapping[str, np.ndarray], trial_count: int
) -> tuple[pd.Index, pd.Index]:
    """Return the values of the two parameters that vary, after checking their order and count."""
    varied = {name: x for name, x in checked_values.items() if x.ndim}
    if len(varied) != 2:
        raise InputError(
            f"`parameters` must have two that vary; got {len(varied)}. Pass two as arrays, "
            "and the rest as numbers."
        )
    for name, x in varied.items():
        if x.ndim > 1 or len(x) < 2 or not np.all(np.diff(x) > 0):
            raise InputError(
                f"`parameters[{name!r}]` must list 2 or more increasing values; got {x}."
            )
    x_axis, y_axis = (pd.Index(x, name=name) for name, x in varied.items())
    max_point_count = min(MAX_POINTS, MAX_TERMS // trial_count)
    if len(x_axis) * len(y_axis) > max_point_count:
        raise InputError(
            f"The grid has {len(x_axis) * len(y_axis):,} points, and the limit for {trial_count:,} "
            f"distinct trials is {max_point_count:,}. Use fewer values."
        )
    return x_axis, y_axis
