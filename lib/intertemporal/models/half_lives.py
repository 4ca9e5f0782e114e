"""The half-life, or ED50: the shortest delay at which a payment is worth half of itself now."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.models.model import Model
from intertemporal.models.parameter import Values
from intertemporal.models.predict import check_defined, get_curve_values
from intertemporal.models.resolution import Parameters, resolve_parameters
from intertemporal.models.rules import POWER
from intertemporal.models.trials import Trials
from intertemporal.units import convert_time, time_unit

_POSITIVE_LOG_DELAYS = np.array([*range(1, 9), 10, 12, 16, 20, 32, 64, 128, 256, 690], float)
_LOG_DELAY_GRID = np.concatenate([-_POSITIVE_LOG_DELAYS[::-1], [0], _POSITIVE_LOG_DELAYS])
_BISECTION_STEP_COUNT, _MAX_SECANT_STEPS = 40, 10
_LOG_TOLERANCE = 0.5 ** (_BISECTION_STEP_COUNT + 1)
_SECANT_STEP_TOLERANCE = 1e-9  # Convergence is superlinear, so the error is far below the step.

_Objective = Callable[[Array], np.ndarray]
"""Maps log delays to the advantage of the later amount, which is 0 at the half-life."""


@np.errstate(all="ignore")
def compute_half_life(model: Model, values: Values, amount: Array = 1.0) -> np.ndarray:
    """Return the half-life at `values`: bracket the first crossing of one half, then refine it."""
    has_discount_factor = bool(model.log_discount or model.log_indifference)

    def compute_later_advantage(values: Values, amount: Array, log_delay: Array) -> Array:
        delay = np.exp(log_delay)
        if has_discount_factor:
            return model.compute_log_indifference_ratio(np.zeros(()), delay, values) + np.log(2)
        offer = np.broadcast_arrays(amount / 2, 0.0, amount, delay)
        return model.choice_index(Trials.of(*offer), values) * np.sign(amount)

    undefined_mask = np.isnan(compute_later_advantage(values, amount, 0.0))
    shape = undefined_mask.shape
    amounts = np.broadcast_to(amount, shape).ravel()
    columns = {
        name: np.broadcast_to(x, shape).ravel()
        for name, x in values.items()
        if np.broadcast_shapes(np.shape(x), shape) == shape  # Any other value is unused.
    }

    def build_objective(index: Array) -> _Objective:
        subset = {name: x[index] for name, x in columns.items()}
        return partial(compute_later_advantage, subset, amounts[index])

    objective = build_objective(slice(None))
    crossing_index, bracket_values = _find_first_crossing(objective, len(amounts))
    bracketed_mask = (crossing_index > 0) & (crossing_index < len(_LOG_DELAY_GRID))
    upper_index = np.clip(crossing_index, 1, len(_LOG_DELAY_GRID) - 1)
    low, high = _LOG_DELAY_GRID[upper_index - 1], _LOG_DELAY_GRID[upper_index]
    # An element without a crossing gets an empty bracket, so that it converges at once.
    roots = _solve_by_secant(objective, low, np.where(bracketed_mask, high, low), *bracket_values)
    verified_mask = (objective(roots - _LOG_TOLERANCE) > 0) & (
        objective(roots + _LOG_TOLERANCE) <= 0
    )
    if len(index := np.flatnonzero(bracketed_mask & ~verified_mask)):
        roots[index] = _solve_by_bisection(build_objective(index), low[index], high[index])
    conditions = [undefined_mask.ravel(), bracketed_mask, crossing_index == 0]
    return np.select(conditions, [np.nan, np.exp(roots), 0.0], np.inf).reshape(shape)


def _find_first_crossing(objective: _Objective, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first grid index with `objective` ≤ 0, and its values before and at that index."""
    scanned, pending_mask, crossing_index = [], np.ones(size, bool), np.zeros(size, int)
    for log_delay in _LOG_DELAY_GRID:
        scanned.append(objective(log_delay))
        pending_mask &= ~(scanned[-1] <= 0)
        crossing_index += pending_mask
        if not pending_mask.any():
            break
    rows = np.clip([crossing_index - 1, crossing_index], 0, len(scanned) - 1)
    return crossing_index, np.take_along_axis(np.array(scanned), rows, axis=0)


def _solve_by_secant(
    objective: _Objective, low: Array, high: Array, previous_value: Array, value: Array
) -> np.ndarray:
    """Return an unverified root in [`low`, `high`], from the values at those two limits."""
    root, step = high, high - low
    for _ in range(_MAX_SECANT_STEPS):
        step = step * value / (previous_value - value)
        step[~np.isfinite(step)] = 0
        previous_root, root = root, np.minimum(np.maximum(root + step, low), high)
        step = root - previous_root
        if (np.abs(step) < _SECANT_STEP_TOLERANCE).all():
            break
        previous_value, value = value, objective(root)
    return root


def _solve_by_bisection(objective: _Objective, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    width = high - low
    for _ in range(_BISECTION_STEP_COUNT):
        width = width / 2
        low = np.where(objective(low + width) <= 0, low, low + width)
    return low + width / 2


def half_life(
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    *,
    to: str | None = None,
    amount: float | None = None,
) -> Any:
    """Return the delay at which an amount is as good as half of it now (ED50).

    With linear utility, that is where the discount factor falls to one half. With power utility
    the factor must fall to one half raised to that `power`.

    It is 0 if the factor jumps below a half at once, and infinite if it never reaches one half.
    `parameters` is a dict of numbers or draws in the time unit `unit`, or a DataFrame with a row
    for each participant, which gives a Series. A table or row that states its own unit is converted
    to `unit`. The result is in `to`, by default `unit`.

    `amount` is needed only for a model in which it matters.

    Example:
        >>> import intertemporal as it
        >>> round(float(it.half_life("hyperbolic", {"k": 0.01}, "days")))
        100
    """
    resolved = resolve_parameters(model, parameters, unit, predicts_choices=False)
    model, parameters, unit = resolved
    if amount is not None and not 0 < abs(amount) < np.inf:
        raise InputError(f"`amount` must be a finite gain or loss other than 0; got {amount}.")
    values = get_curve_values(resolved, [POWER] * (model.utility == "power"))
    half_lives = check_defined(model, compute_half_life(model, values, amount or 1.0))
    may_depend_on_amount = amount is None and not (model.log_discount or model.log_indifference)
    if may_depend_on_amount and not np.allclose(
        half_lives, compute_half_life(model, values, 100.0), rtol=1e-6, atol=0
    ):
        raise InputError(f"In {model.name} the half-life depends on the amount. Give amount=.")
    half_lives = half_lives * convert_time(1.0, unit, to or unit)
    if isinstance(parameters, pd.DataFrame):
        return pd.Series(half_lives, parameters.index, name=f"half-life ({time_unit(to or unit)})")
    return half_lives
