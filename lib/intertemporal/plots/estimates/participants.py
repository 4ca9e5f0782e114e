"""Forest plots and shrinkage plots of all participants' estimates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.posterior import Posterior
from intertemporal.models import POSITIVE, Parameter
from intertemporal.plots.estimates.headings import (
    abbreviate_names,
    add_heading,
    describe_averaging,
    describe_fit,
)
from intertemporal.plots.figures import add_legend, compute_column_count, create_panel_grid
from intertemporal.plots.panels import Limits, Scale, compute_axis_limits, drop_outliers
from intertemporal.plots.theme import COLORS, GREY, style
from intertemporal.plots.ticks import compute_axis_ticks
from intertemporal.postestimation.contrasts import compute_typical_values
from intertemporal.postestimation.summary import tabulate_estimates

_MAX_NAMED_PARTICIPANTS = 40
_MAX_CONNECTED_PARTICIPANTS = 100
_MAX_INTERVAL_FACTOR = 1000.0
"""A log axis extends at most this factor beyond the estimates to contain confidence intervals."""
_TYPICAL_LINE_STYLE: dict[str, Any] = {
    "color": COLORS[-1],
    "ls": "--",
    "lw": 1,
    "label": "Typical participant",
}
_CLIPPING_NOTE = "An estimate beyond the scale is drawn at its edge."


@dataclass(frozen=True)
class _QuantityPanel:
    """One quantity: each participant's estimate, interval and flag, and the typical value."""

    label: str
    rows: pd.DataFrame
    scale: Scale
    typical: float | None


@style()
def plot_forest(
    estimate: Estimate, parameter: str | None, unit: str | None, table: pd.DataFrame | None = None
) -> Figure:
    """Plot the intervals of `parameter`, or of each quantity that is estimated per participant.

    `table` is the result of `tabulate_estimates` with 95% intervals, if already computed.
    """
    panels = _build_panels(estimate, unit, table)
    participant_count = len(estimate.design.groups)
    for p in estimate.design.model.parameters:
        if p.name == parameter and p.dimension.muddled and parameter not in panels:
            raise InputError(
                f"The unit of {p.name} depends on each participant's {p.dimension.power}, so they "
                f"cannot share an axis. Plot {p.repaired!r}, its root, whose unit is constant."
            )
    if parameter is not None and parameter not in panels:
        raise build_unknown_name_error("parameter", parameter, panels)
    names = _list_varying_quantities(estimate) if parameter is None else [parameter]
    is_clipped = False
    row_height = (
        0.5 + 0.14 * participant_count if participant_count <= _MAX_NAMED_PARTICIPANTS else 2.6
    )
    figure = create_panel_grid(len(names), share_axes=False, row_height=row_height)
    for axes, name in zip(figure.axes, names, strict=True):
        panel = panels[name]
        limits = _compute_forest_limits(estimate, panel)
        is_clipped |= not panel.rows["estimate"].between(*limits).all()
        _draw_intervals(
            axes, panel.rows, limits, f"Estimate and 95% {estimate.interval_name} interval"
        )
        _configure_axis(axes, "x", panel.scale, limits, len(names))
        axes.set_xlabel(panel.label, size=9, parse_math=False)
        if panel.typical is not None:
            axes.axvline(panel.typical, **_TYPICAL_LINE_STYLE)
    figure.supylabel("Participants, by estimate", size=10)
    add_legend(figure)
    heading = describe_fit(estimate, None if participant_count > 1 else 0)
    add_heading(figure, heading + describe_averaging(estimate) + [_CLIPPING_NOTE] * is_clipped)
    return figure


@style()
def plot_shrinkage(estimate: Estimate, separate: Estimate, unit: str | None) -> Figure:
    """Plot each participant's hierarchical `estimate` against their `separate` estimate."""
    estimate.get_population("A shrinkage plot")
    _check_comparable(estimate, separate)
    unit = estimate.resolve_unit(unit)
    panels, separate_panels = _build_panels(estimate, unit), _build_panels(separate, unit)
    participants = estimate.design.groups.intersection(separate.design.groups)
    names = [
        name
        for name in _list_varying_quantities(estimate)
        if name in _list_varying_quantities(separate)
    ]
    if not names:
        raise InputError("The two fits estimate no parameter in common. Fix the same ones in both.")
    is_clipped = False
    figure = create_panel_grid(
        len(names), share_axes=False, row_height=2.9 if len(names) < 3 else 2.3
    )
    for axes, name in zip(figure.axes, names, strict=True):
        panel, separate_rows = panels[name], separate_panels[name].rows.loc[participants]
        shrunken = panel.rows["estimate"][participants].to_numpy()
        reliable_values = _select_reliable_values(separate, separate_rows, panel.scale)[0]
        limits = compute_axis_limits(
            [shrunken, drop_outliers(reliable_values, panel.scale)], panel.scale
        )
        is_clipped |= not separate_rows["estimate"].between(*limits).all()
        _draw_shrinkage(axes, separate_rows.assign(shrunken=shrunken), limits)
        for axis_name in "xy":
            _configure_axis(axes, axis_name, panel.scale, limits, len(names))
        if panel.typical is not None:
            axes.axhline(panel.typical, **_TYPICAL_LINE_STYLE)
        axes.set_title(panel.label, size=9, parse_math=False)
        axes.set_xlabel("Fitted separately")
    figure.supylabel("Fitted hierarchically", size=10)
    add_legend(figure)
    separate_warnings = describe_fit(separate, None)[1:]
    heading = describe_fit(estimate, None) + [
        f"The separate fit: {line}" for line in separate_warnings
    ]
    add_heading(figure, heading + describe_averaging(estimate) + [_CLIPPING_NOTE] * is_clipped)
    return figure


def _check_comparable(estimate: Estimate, separate: Estimate) -> None:
    if separate.formula_terms or separate.design.is_pooled:
        raise InputError(
            "`separate` must be a fit of each participant alone. Pass one made with "
            "method='ml' or method='emcee', without pooled=True."
        )
    first, second = (x.design.model.title for x in (estimate, separate))
    if first != second:
        raise InputError(f"The fits are of {first} and {second}. Fit the same model in both.")
    if estimate.design.groups.intersection(separate.design.groups).empty:
        raise InputError("The two fits have no participant in common. Fit the same data in both.")


def _list_varying_quantities(estimate: Estimate) -> list[str]:
    """Return the quantities estimated per participant. A muddled parameter's root replaces it."""
    if not isinstance(estimate, HierarchicalDraws):
        return [p.sound_name for p in estimate.design.space.free]
    hierarchy = estimate.population.hierarchy
    varying = hierarchy.effects[: hierarchy.varying_count]
    return [term.name if term.column_index else term.parameter.sound_name for term in varying]


def _build_panels(
    estimate: Estimate, unit: str | None, table: pd.DataFrame | None = None
) -> dict[str, _QuantityPanel]:
    table = tabulate_estimates(estimate, unit, 0.95) if table is None else table
    unit = estimate.resolve_unit(unit)
    typical_draws = compute_typical_values(estimate, {}, unit) if estimate.formula_terms else {}
    typical_values = {q.name: float(np.median(draws)) for q, draws in typical_draws.items()}
    quantities = estimate.design.model.quantities
    panels = {}
    for name, rows in table.groupby("parameter", sort=False):
        q = quantities.get(name)
        if isinstance(q, Parameter):
            is_log = q.support == POSITIVE
        else:  # A derived quantity declares no support, and a participant's effect has any sign.
            is_log = q is not None and 0 < 10 * rows["estimate"].min() < rows["estimate"].max()
            is_log |= q is not None and q.name in _list_varying_quantities(estimate)
        label = f"{name} ({rows['unit'].iloc[0]})".removesuffix(" (unitless)")
        label = label.replace(" (", "\n(", 1) if len(label) > 28 else label
        rows = rows.droplevel("parameter")
        panels[name] = _QuantityPanel(
            label, rows, "log" if is_log else "linear", typical_values.get(name)
        )
    return panels


def _select_reliable_values(
    estimate: Estimate, rows: pd.DataFrame, scale: Scale
) -> list[np.ndarray]:
    """Return the estimates of `rows` that an axis must contain, then the interval limits.

    On a flat likelihood, the maximum and the width of its interval are arbitrary.
    """
    if isinstance(estimate, Posterior):
        return [rows["estimate"].to_numpy(), rows[["low", "high"]].to_numpy().ravel()]
    if (unflagged_mask := rows["flag"] == "").any():
        rows = rows[unflagged_mask]
    estimates = rows["estimate"].to_numpy()
    limits = np.array([rows["low"].quantile(0.1, "higher"), rows["high"].quantile(0.9, "lower")])
    if scale == "log":
        limits = limits.clip(
            estimates.min() / _MAX_INTERVAL_FACTOR, estimates.max() * _MAX_INTERVAL_FACTOR
        )
    return [estimates, limits]


def _compute_forest_limits(estimate: Estimate, panel: _QuantityPanel) -> Limits:
    """Return limits for the reliable values, and for flagged estimates within one range of them."""
    reliable_values = _select_reliable_values(estimate, panel.rows, panel.scale)
    low, high = compute_axis_limits(reliable_values, panel.scale)
    if panel.scale == "log":
        extended_limits = low * (low / high), high * (high / low)
    else:
        extended_limits = 2 * low - high, 2 * high - low
    estimates = panel.rows["estimate"]
    return compute_axis_limits(
        [*reliable_values, estimates[estimates.between(*extended_limits)].to_numpy()], panel.scale
    )


def _configure_axis(
    axes: Axes, axis_name: str, scale: Scale, limits: Limits, panel_count: int
) -> None:
    axes.set(**{f"{axis_name}scale": scale, f"{axis_name}lim": limits})
    axis = axes.xaxis if axis_name == "x" else axes.yaxis
    ticks = compute_axis_ticks(limits, scale, {1: 7, 2: 5, 3: 4}[compute_column_count(panel_count)])
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_ticks([], minor=True)


def _draw_intervals(axes: Axes, rows: pd.DataFrame, limits: Limits, label: str) -> None:
    participant_count = len(rows)
    rows = rows.sort_values("estimate").assign(y=np.arange(1, participant_count + 1))
    width = float(np.clip(100 / participant_count, 0.25, 1.5))
    for is_flagged, subset in rows.groupby(rows["flag"] != ""):
        text = "Flagged: see fit.flags" if is_flagged else label
        low, high = (subset[end].clip(*limits) for end in ("low", "high"))
        axes.hlines(
            subset["y"], low, high, lw=width, alpha=0.45, color=COLORS[int(is_flagged)], label=text
        )
        _draw_markers(
            axes, subset["estimate"].clip(*limits), subset["y"], participant_count, is_flagged, text
        )
    if participant_count <= _MAX_NAMED_PARTICIPANTS:
        axes.set_yticks(rows["y"], abbreviate_names(rows.index), size=7.5, parse_math=False)
    axes.set_ylim(0.5 - 0.02 * participant_count, 0.5 + 1.02 * participant_count)
    axes.grid(False, axis="y")


def _draw_shrinkage(axes: Axes, rows: pd.DataFrame, limits: Limits) -> None:
    separate = rows["estimate"].clip(*limits)
    axes.plot(limits, limits, color=GREY, linewidth=1, label="No shrinkage")
    if len(rows) <= _MAX_CONNECTED_PARTICIPANTS:
        axes.vlines(separate, separate, rows["shrunken"], GREY, linewidth=0.6, alpha=0.6)
    for is_flagged, subset in rows.groupby(rows["flag"] != ""):
        label = "Flagged when alone" if is_flagged else "A participant"
        _draw_markers(
            axes, separate[subset.index], subset["shrunken"], len(rows), is_flagged, label
        )


def _draw_markers(
    axes: Axes, x: pd.Series, y: pd.Series, participant_count: int, is_flagged: bool, label: str
) -> None:
    size = float(np.clip(35 / np.sqrt(participant_count), 1.5, 4.5))
    axes.plot(
        x,
        y,
        "D" if is_flagged else "o",
        ms=size,
        mew=0,
        clip_on=False,
        color=COLORS[int(is_flagged)],
        label=label,
    )
