"""Figures of the result tables of `intertemporal.planning`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.plots.estimates.headings import abbreviate_name, add_heading
from intertemporal.plots.estimates.indifference import RATIO_LABEL
from intertemporal.plots.figures import add_legend, create_panel_grid, draw
from intertemporal.plots.panels import Line, Mark, Panel, Points, compute_axis_limits, drop_outliers
from intertemporal.plots.theme import COLORS, FIGURE_WIDTH, GREY, style, subplots
from intertemporal.plots.ticks import compute_axis_ticks, format_number

MAX_PANELS = 24
_MAX_POINTS = 400
_RATE_MEASURES = ("power", "coverage", "flagged")
_MEASURE_LABELS = {"rmse": "RMS error", "median_error": "Median error", "flagged": "Share flagged"}


@style()
def draw_standard_errors(table: pd.DataFrame) -> Figure:
    """Draw the standard errors in `table`, with a row per parameter and a point per design."""
    units = dict(zip(table["parameter"], table["unit"], strict=True))
    parameters = list(units)
    series = _split_series(table, ["design", "trials"])
    limits = compute_axis_limits([table["se"].to_numpy()[table["identified"].to_numpy()]], "log")
    figure, axes = subplots(
        figsize=(FIGURE_WIDTH, 1.3 + len(parameters) * (0.25 + 0.08 * len(series)))
    )
    for index, (label, rows) in enumerate(series):
        y = rows["parameter"].map(parameters.index) + 0.6 * ((index + 0.5) / len(series) - 0.5)
        identified_mask, color = rows["identified"], COLORS[index % len(COLORS)]
        error = 2 * rows["se_mc"][identified_mask].replace(np.inf, np.nan)
        legend_label = _escape_label(label or "")
        axes.errorbar(
            rows["se"][identified_mask],
            y[identified_mask],
            xerr=error,
            fmt="o",
            color=color,
            label=legend_label,
        )
        for position in y[~identified_mask]:
            placement = {"transform": axes.get_yaxis_transform(), "ha": "left", "va": "center"}
            axes.text(1.01, position, "not identified", color=color, fontsize=9, **placement)
    limits = limits[0] / 1.3, limits[1] * 1.3
    axes.set(
        xscale="log",
        xlim=limits,
        ylim=(len(parameters) - 0.5, -0.5),
        xlabel="Standard error for one person",
    )
    tick_labels = compute_axis_ticks(limits, "log", 7)
    axes.set_xticks(list(tick_labels), list(tick_labels.values()))
    axes.minorticks_off()
    axes.set_yticks(
        range(len(parameters)),
        [_escape_label(x + _format_difference_unit(units[x])) for x in parameters],
    )
    if len(series) > 1:
        add_legend(figure)
    add_heading(figure, [f"{table.attrs['title']}: by the Fisher information"])
    return figure


@style()
def draw_chosen_questions(questions: Choices, candidates: Choices) -> Figure:
    """Draw `questions` over `candidates`, with panels for immediate and delayed sooner options."""
    immediate_mask = candidates.frame["delay_sooner"] == 0
    panel_keys = sorted(immediate_mask.unique(), reverse=True)
    figure = create_panel_grid(len(panel_keys), share_axes=True)
    for axes, is_immediate in zip(figure.axes, panel_keys, strict=True):
        for choices, label, color, area in (
            (candidates, "Candidate", GREY, 0),
            (questions, "Chosen (larger if repeated)", COLORS[1], 22),
        ):
            trials = choices.frame[(choices.frame["delay_sooner"] == 0) == is_immediate]
            wait = trials["delay_later"] - trials["delay_sooner"]
            repeat_counts = trials.groupby(
                [wait, trials["amount_sooner"] / trials["amount_later"]]
            ).size()
            x, y = (repeat_counts.index.get_level_values(i) for i in (0, 1))
            sizes = area * repeat_counts if area else 6
            axes.scatter(x, y, sizes, color, alpha=0.7, linewidths=0, label=label)
        axes.set_title(f"Sooner option {'now' if is_immediate else 'delayed'}")
        axes.set_xlabel(f"Wait ({questions.delay_unit})")
        axes.margins(0.08)
    figure.axes[0].set_ylabel(RATIO_LABEL)
    add_legend(figure)
    for handle in figure.legends[0].findobj(PathCollection):
        handle.set_sizes([22])
    return figure


def draw_recovered_estimates(details: pd.DataFrame, table: pd.DataFrame) -> Figure:
    """Draw the estimates in `details` against the true values, with a panel per parameter.

    Outliers are clipped to the edge. If there is only one true value, the estimates are drawn in
    rank order. `table` supplies the units and the notes.
    """
    panels, units = [], dict(zip(table["parameter"], table["unit"], strict=True))
    for (name,), rows in _group_rows(details, ["parameter"]):
        truth, estimates = rows["truth"].to_numpy(), rows["estimate"].to_numpy()
        estimates = estimates[np.isfinite(estimates)]
        limits = compute_axis_limits(
            [truth, drop_outliers(estimates, "linear") if len(estimates) else truth], "linear"
        )
        is_constant, unit = np.allclose(truth, truth[0], rtol=1e-9, atol=0), units[name]
        x, y = ((0, 1), truth[0]) if is_constant else (compute_axis_limits([truth], "linear"),) * 2
        marks: list[Mark] = [Line(x, y, label="The truth", color="grey", dashed=True)]
        for color, (label, series) in enumerate(
            _split_series(rows, ["design", "participants", "trials"])
        ):
            series = series.head(_MAX_POINTS)
            quantiles = (series["estimate"].rank(method="first") - 0.5) / len(series)
            x, y = quantiles if is_constant else series["truth"], series["estimate"].clip(*limits)
            marks.append(Points(x, y, label=label, color=color))
        xlabel = "Share of lower estimates" if is_constant else f"True ({unit})"
        panels.append(Panel(marks, title=name, xlabel=xlabel, ylabel=f"Estimate ({unit})"))
    figure = draw(*panels)
    for line in (line for axes in figure.axes for line in axes.lines[1:]):
        line.set(markersize=3, alpha=0.6)
    return _add_simulation_heading(
        figure, table, "Estimates beyond the axes are drawn at the edge."
    )


def draw_measure_curves(table: pd.DataFrame, measure: str, target: float | None) -> Figure:
    """Draw `measure` ± 2 Monte Carlo errors against the column of `table` with the most levels.

    `target` is the value of a horizontal reference line.
    """
    panels, panel_sizes = [], []
    for (name,), rows in _group_rows(table, ["parameter"]):
        x_candidates = [x for x in ("participants", "trials", "effect") if x in rows]
        x_column = max(x_candidates, key=lambda x: rows[x].nunique())
        series_keys = [x for x in ("design", "participants", "trials", "scenario") if x in rows]
        series_keys.remove("scenario" if x_column == "effect" else x_column)
        panel_sizes.append([] if x_column == "effect" else rows[x_column].unique())
        marks: list[Mark] = []
        if target is not None:
            x_limits = compute_axis_limits([rows[x_column].to_numpy()], "linear")
            marks.append(Line(x_limits, target, label="Nominal" if target else None, color="grey"))
        for color, (label, series) in enumerate(_split_series(rows, series_keys)):
            series = series.sort_values(x_column)
            x, y, half_width = series[x_column], series[measure], 2 * series[f"{measure}_mc"]
            bars = np.column_stack(
                [y - half_width, y + half_width, np.full(len(x), np.nan)]
            ).ravel()
            label = label or ("With the effect" if "type_i" in series else None)
            marks += [*_build_curve(x, y, label, color), Line(np.repeat(x, 3), bars, color=color)]
            if "type_i" in series:
                marks += _build_curve(x, series["type_i"], "With no effect", -1, dashed=True)
        unit = _format_difference_unit(rows["unit"].iloc[0])
        ylabel = _MEASURE_LABELS.get(measure, measure.capitalize())
        panels.append(
            Panel(
                marks,
                title=name,
                xlabel=f"True effect{unit}" if x_column == "effect" else x_column.capitalize(),
                ylabel=ylabel + unit * (measure not in (*_RATE_MEASURES, "correlation")),
                ylim=(-0.02, 1.02) if measure in _RATE_MEASURES else None,
            )
        )
    figure = draw(*panels)
    for axes, sizes in zip(figure.axes, panel_sizes, strict=True):  # Sample sizes are integers.
        integer_ticks = [x for x in axes.get_xticks() if x == round(x)] or sizes
        if len(sizes):
            axes.set_xticks(integer_ticks, [*map(format_number, integer_ticks)])
    return _add_simulation_heading(figure, table, "Bars reach two Monte Carlo errors each way.")


@style()
def draw_confusion_matrices(matrix: pd.DataFrame, level: str) -> Figure:
    """Draw the confusion matrices in `matrix`, which may be stacked under outer index levels."""
    keys = list(matrix.index.names[:-1])
    matrices = _split_series(matrix.reset_index(keys), keys)
    figure = create_panel_grid(
        len(matrices), share_axes=True, row_height=1.2 + 0.4 * matrix.shape[1]
    )
    for axes, (label, rows) in zip(figure.axes, matrices, strict=True):
        shares = rows.drop(columns=keys)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        for (row, column), value in np.ndenumerate(shares):
            text_color = "white" if value > 0.55 else COLORS[-1]
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=text_color)
        x_labels, y_labels = (
            [_escape_label(abbreviate_name(x)) for x in names] for names in shares.axes[::-1]
        )
        axes.set_xticks(range(len(x_labels)), x_labels, rotation=30, ha="right")
        axes.set_yticks(range(len(y_labels)), y_labels)
        axes.set_title(label or "", parse_math=False)
        axes.set_xlabel("Winner")
        axes.grid(False)
    figure.axes[0].set_ylabel("Simulated model")
    add_heading(figure, [f"Simulated: the share of wins, {level} by {level}"])
    return figure


def _build_curve(x: Any, y: Any, label: str | None, color: int, dashed: bool = False) -> list[Mark]:
    return [
        Line(x, y, label=label, color=color, dashed=dashed),
        Points(x, y, label=label, color=color),
    ]


def _format_difference_unit(unit: str) -> str:
    """Return `unit` in brackets, for an error or an effect. A difference of logs has none."""
    return "" if unit == "unitless" or unit.startswith("ln re") else f" ({unit})"


def _escape_label(text: str) -> str:
    """Escape `text`, so that Matplotlib neither parses it as math nor omits it from a legend."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _group_rows(table: pd.DataFrame, keys: list[str]) -> Any:
    groups = table.groupby(keys, sort=False)
    if len(groups) > MAX_PANELS:
        raise InputError(
            f"The figure would have {len(groups)} panels or curves, and the limit is {MAX_PANELS}. "
            "Plot the table's columns directly instead."
        )
    return groups


def _split_series(table: pd.DataFrame, keys: list[str]) -> list[tuple[str | None, pd.DataFrame]]:
    """Return the label and the rows of each combination of those `keys` that vary in `table`."""
    varying_keys = [key for key in keys if table[key].nunique() > 1]
    if not varying_keys:
        return [(None, table)]
    return [
        (", ".join(map(_format_series_key, varying_keys, x)), rows)
        for x, rows in _group_rows(table, varying_keys)
    ]


def _format_series_key(key: str, value: Any) -> str:
    if key == "design":
        return abbreviate_name(value)
    return value if key == "scenario" else f"{value:,} {key}"


@style()
def _add_simulation_heading(figure: Figure, table: pd.DataFrame, caption: str) -> Figure:
    failure_notes = [
        x.split(". ")[0] for x in table.attrs["notes"] if x.startswith(("FAILED", "NOT "))
    ]
    add_heading(figure, [table.attrs["notes"][0], caption, *failure_notes])
    return figure
