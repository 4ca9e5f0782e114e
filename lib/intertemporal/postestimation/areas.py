"""The area under each participant's fitted discount function, computed for each draw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.measures.area import LOG_UNIT, compute_axis_positions, format_axis_label
from intertemporal.models.parameter import Quantity, Values
from intertemporal.models.predict import compute_indifference_ratio
from intertemporal.postestimation.functionals import tabulate_functional
from intertemporal.units import convert_time

MAX_DELAYS = 1000
_NODE_COUNT, _NODE_SPACING_POWER = 32, 4
_MAX_BISECTED_DRAWS = 100


def tabulate_areas(
    estimate: Estimate,
    delays: float | Sequence[float] | None = None,
    scale: str = "delay",
    unit: str | None = None,
    mass: float = 0.95,
    residuals: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return each group's normalised area from (0, 1): estimate, interval, unit and flag.

    If `delays` is one number, the area is the integral up to it, and by default up to the study's
    longest delay. If it is a list, the area is that of the trapezoids through the curve at those
    delays, as `auc` takes it from indifference points. `scale` is `"delay"`, `"log"` for
    ln(1 + delay) or `"rank"`, which needs a list and by default takes the study's later delays.
    `unit` is that of `delays` and of the logarithm. Without it, `delays` are in the unit of the
    data and the logarithm is of days. `.attrs["definition"]` says all this in words.

    The curve is the present value of the typical later amount, as a ratio. For a model with no
    discount factor that takes a search for each draw, so only 100 draws of each chain are used.

    `residuals` has the `curve`, `delay` and `residual` of fitted indifference points. Each interval
    is then extended by twice the area of its residuals: a wrong function biases the area, and the
    residuals measure that bias only roughly.
    """
    log_unit = unit or LOG_UNIT
    unit, model = estimate.resolve_unit(unit), estimate.design.model
    model.require_history({})
    axis_label = format_axis_label(scale, log_unit)
    to_log_unit = convert_time(1.0, unit, log_unit)
    if delays is None:
        choices = estimate.design.choices
        study_delays = convert_time(choices.frame["delay_later"].unique(), choices.delay_unit, unit)
        delays = study_delays if scale == "rank" else study_delays.max()
    sorted_delays = _check_delays(delays)
    if np.ndim(delays) == 0 and scale != "rank":
        nodes, weights = _build_quadrature(sorted_delays[-1] * to_log_unit, scale)
        nodes, method = nodes / to_log_unit, "integral"
    else:
        gaps = np.diff(
            compute_axis_positions(
                sorted_delays * to_log_unit, np.arange(len(sorted_delays)), scale
            )
        )
        nodes, weights = sorted_delays, np.convolve(gaps / gaps.sum(), [0.5, 0.5])
        method = f"trapezoids at {len(sorted_delays) - 1:,} delays"
    has_closed_form = bool(model.log_discount or model.log_indifference)

    def compute_ratio(values: Values, delay: float, amount: np.ndarray) -> np.ndarray:
        return (
            compute_indifference_ratio(model, values, 0.0, delay, amount) if delay else np.ones(())
        )

    def compute_area(values: Values, amount: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            terms = (
                w * compute_ratio(values, x, amount) for x, w in zip(nodes, weights, strict=True)
            )
            return np.asarray(sum(terms))

    if not has_closed_form:
        step = -(-estimate.draws.shape[1] // _MAX_BISECTED_DRAWS)
        estimate = estimate.take_draws(slice(None, None, step)) if step > 1 else estimate
    table = tabulate_functional(estimate, Quantity("auc"), compute_area, unit, mass)
    if residuals is not None:
        data_nodes = convert_time(nodes, unit, estimate.design.choices.delay_unit)
        bias = 2 * _integrate_residuals(residuals, data_nodes, weights)
        table["low"] = (table["low"] - bias.clip(min=0)).clip(lower=0)
        table["high"] -= bias.clip(max=0)
    table.attrs["definition"] = (
        f"{method} over {axis_label}, from (0, 1) to {sorted_delays[-1]:g} {unit}"
    )
    table.columns.name = f"({axis_label}, 0 to {sorted_delays[-1]:g} {unit})"
    return table


def _integrate_residuals(
    residuals: pd.DataFrame, nodes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weighted sum over `nodes` of each curve's linearly interpolated residuals.

    A residual is 0 at delay 0, and constant beyond the curve's last point.
    """
    # Curve i occupies [2i, 2i + 1] of one axis, so that one call interpolates all of them.
    offset = 2.0 * pd.factorize(residuals["curve"])[0]
    last_delay = residuals.groupby("curve")["delay"].transform("max").to_numpy()
    starts, first_rows = np.unique(offset, return_index=True)
    knots = np.r_[starts, offset + residuals["delay"].to_numpy() / last_delay]
    values, order = np.r_[0 * starts, residuals["residual"]], np.argsort(knots)
    knots, values = knots[order], values[order]
    terms = (
        weight * np.interp(starts + np.minimum(node / last_delay[first_rows], 1), knots, values)
        for node, weight in zip(nodes, weights, strict=True)
    )
    return np.asarray(sum(terms))


def _check_delays(delays: float | Sequence[float]) -> np.ndarray:
    """Return the distinct `delays` in increasing order, starting from 0."""
    values = np.atleast_1d(delays)
    is_numeric = values.dtype.kind in "iuf" and values.ndim == 1
    if not (is_numeric and np.all((values >= 0) & (values < np.inf)) and values.any()):
        raise InputError(
            f"`delays` must be the longest delay, or a list such as [7, 30, 365]; got {delays!r}."
        )
    sorted_delays = np.union1d(values, [0.0])
    if len(sorted_delays) > MAX_DELAYS + 1:
        raise InputError(
            f"`delays` must have at most {MAX_DELAYS:,} distinct values; got "
            f"{len(sorted_delays) - 1:,}. Pass a shorter list."
        )
    return sorted_delays


def _build_quadrature(max_delay: float, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """Return Gauss-Legendre delays and weights, dense near 0, where a steep curve has its area."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODE_COUNT)
    unit_nodes = (nodes + 1) / 2
    fractions = unit_nodes**_NODE_SPACING_POWER
    delays = np.expm1(fractions * np.log1p(max_delay)) if scale == "log" else fractions * max_delay
    return delays, weights / 2 * _NODE_SPACING_POWER * unit_nodes ** (_NODE_SPACING_POWER - 1)
