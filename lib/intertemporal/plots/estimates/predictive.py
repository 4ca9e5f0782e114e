"""Observed shares of later choices against those of simulated replicas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.posterior import Posterior
from intertemporal.plots.estimates.headings import (
    abbreviate_name,
    abbreviate_names,
    add_heading,
    describe_fit,
)
from intertemporal.plots.estimates.indifference import RATIO_LABEL
from intertemporal.plots.figures import add_legend, compute_column_count, create_panel_grid
from intertemporal.plots.theme import COLORS, style

_MAX_PANELS = 24
_MAX_NAMED_TICKS = 40
_TIME_LABELS = {"interval": "Wait", "delay_sooner": "Sooner delay", "delay_later": "Later delay"}


def plot_posterior_check(estimate: Estimate, table: pd.DataFrame) -> Figure:
    """Plot `table`, a posterior predictive check of `estimate`."""
    heading = describe_fit(estimate, None if len(estimate.design.groups) > 1 else 0)
    heading.append(
        f"Observed shares outside their interval: {table['outside'].sum():,} of {len(table):,}."
    )
    if not isinstance(estimate, Posterior):
        heading.append("The replicas leave out any doubt about the parameters.")
    return draw_check(table, estimate.design.space.unit, heading)


@style()
def draw_check(table: pd.DataFrame, unit: str, heading: Sequence[str]) -> Figure:
    """Plot `table` against its last index level, with a panel for each value of the others."""
    *panel_columns, x_column = table.index.names
    keys = table.index.to_frame(index=False)
    rows = table.reset_index(drop=True)
    panel_index = (
        keys.groupby(panel_columns, dropna=False, observed=True).ngroup()
        if panel_columns
        else 0 * rows.index
    )
    if (panel_count := panel_index.max() + 1) > _MAX_PANELS:
        raise InputError(
            f"`by` must give at most {_MAX_PANELS} panels; got {panel_count:,}. Its last column is "
            "the x axis, so put the column with the most values last."
        )
    medians = table.attrs["medians"].get(x_column)
    x_values = keys[x_column].astype(object).map(medians) if medians else keys[x_column]
    is_numeric = x_values.dtype.kind in "iuf" and np.isfinite(x_values).all()
    names = pd.unique(keys[x_column].sort_values())
    is_ranked = not is_numeric and len(names) > _MAX_NAMED_TICKS
    rows["x"] = x_values if is_numeric else pd.Index(names).get_indexer(keys[x_column])
    labels = {name: f"{x} ({unit})" for name, x in _TIME_LABELS.items()} | {"ratio": RATIO_LABEL}
    label = labels.get(x_column, str(x_column))
    figure = create_panel_grid(panel_count, share_axes=True)
    for axes, (index, subset) in zip(figure.axes, rows.groupby(panel_index), strict=True):
        if is_ranked:
            subset = subset.sort_values("predicted").assign(x=np.arange(1, len(subset) + 1))
        _draw_shares(axes, subset, table.attrs["mass"], is_connected=is_numeric)
        title = (_format_title(name, keys[name][subset.index[0]], unit) for name in panel_columns)
        axes.set_title("\n".join(title), size=9, parse_math=False)
        if is_numeric and 0 < 50 * x_values.min() < x_values.max():
            axes.set_xscale("log")
        elif not is_numeric and not is_ranked:
            texts = abbreviate_names(x if isinstance(x, str) else _format_value(x) for x in names)
            is_crowded = (
                sum(len(text) + 2 for text in texts) * compute_column_count(panel_count) > 70
            )
            axes.set_xticks(range(len(names)), texts, rotation=90 * is_crowded, parse_math=False)
            axes.set_xlim(-0.5, len(names) - 0.5)
        if index + compute_column_count(panel_count) >= panel_count:
            axes.set_xlabel(
                label + ", in order of prediction" * is_ranked, size=9, parse_math=False
            )
    figure.supylabel("Share of choices for later", size=10)
    add_legend(figure)
    note = "Each point stands at the median of a range of values."
    add_heading(figure, [*heading, *[note] * bool(medians and is_numeric)])
    return figure


def _draw_shares(axes: Axes, rows: pd.DataFrame, mass: float, *, is_connected: bool) -> None:
    size = float(np.clip(45 / np.sqrt(len(rows) + 60), 1.5, 5))
    label = f"Replicas: median and {100 * mass:g}% interval"
    width = float(np.clip(120 / len(rows), 0.5, 5))
    axes.vlines(rows["x"], rows["low"], rows["high"], COLORS[5], linewidth=width, label=label)
    line_format = "_-" if is_connected else "_"
    axes.plot(
        rows["x"],
        rows["predicted"],
        line_format,
        color=COLORS[0],
        lw=1.2,
        ms=2 * width,
        label=label,
    )
    if "observed" in rows:
        styles = (("o", COLORS[-1], "Observed"), ("D", COLORS[1], "Observed, outside it"))
        for is_outside, subset in rows.groupby("outside"):
            marker, color, label = styles[int(is_outside)]
            axes.plot(
                subset["x"], subset["observed"], marker, color=color, ms=0.8 * size, label=label
            )
    axes.set_ylim(-0.04, 1.04)


def _format_title(name: str, value: Any, unit: str) -> str:
    if name not in _TIME_LABELS:
        return f"{name}: {_format_value(value)}"
    unit = unit.removesuffix("s") if value == 1 else unit
    return f"{_TIME_LABELS[name]}: {_format_value(value)} {unit}"


def _format_value(value: Any) -> str:
    if isinstance(value, pd.Interval):
        return " to ".join(dict.fromkeys(map(_format_value, (value.left, value.right))))
    if isinstance(value, float) or value is pd.NA:
        return "missing" if pd.isna(value) else f"{value:.4g}"
    return abbreviate_name(str(value))
