"""Rendering of panels with Matplotlib."""

from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from intertemporal.plots.panels import (
    Band,
    Line,
    Mark,
    Panel,
    assign_colors,
    check_panels,
    fill_missing_limits,
    get_axis_ranges,
)
from intertemporal.plots.theme import FIGURE_WIDTH, style, subplots
from intertemporal.plots.ticks import compute_axis_ticks

# The artists that share each label.
LegendEntries = dict[str, Any]


def draw(*panels: Panel) -> Figure:
    """Draw panels side by side in the book's style, with legends below the axes.

    The figure shows once in a notebook; in a script, use `savefig` or `pyplot.show`.
    """
    return _draw_figure(check_panels(panels), lambda: subplots()[0])


@style()
def render_png(panels: Sequence[Panel], dpi: int) -> bytes:
    """Return the figure that `draw` makes of `panels` as PNG data, bypassing pyplot."""
    buffer = BytesIO()
    _draw_figure(panels, Figure).savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()


def compute_column_count(panel_count: int) -> int:
    """Return the number of grid columns for `panel_count` panels."""
    return 2 if panel_count == 4 else min(panel_count, 3)


def create_panel_grid(panel_count: int, *, share_axes: bool, row_height: float = 2.2) -> Figure:
    """Return a figure of `panel_count` empty panels, in rows `row_height` inches high.

    With `share_axes`, all panels have the same axes. Call it inside `with style():`.
    """
    column_count = compute_column_count(panel_count)
    row_count = -(-panel_count // column_count)
    figure, _ = subplots(figsize=(FIGURE_WIDTH, 1.4 + row_height * row_count))
    figure.clear()
    for index in range(panel_count):
        shared_axes = figure.axes[0] if share_axes and index else None
        axes = figure.add_subplot(
            row_count, column_count, index + 1, sharex=shared_axes, sharey=shared_axes
        )
        axes.tick_params(labelleft=not share_axes or index % column_count == 0)
    return figure


def add_legend(figure: Figure) -> None:
    """Add one legend below the panels of `figure`. Artists with one label share an entry."""
    entries: LegendEntries = {}
    for axes in figure.axes:
        entries |= _group_artists(zip(*axes.get_legend_handles_labels(), strict=True))
    legend = figure.legend([*entries.values()], [*entries], loc="outside lower center", ncols=3)
    for handle in legend.findobj(Line2D):  # Translucent marks must be visible here.
        handle.set(alpha=1, ms=max(handle.get_markersize(), 4), lw=max(handle.get_linewidth(), 1))


def compute_panel_ticks(
    panel: Panel, column_count: int
) -> tuple[dict[float, str], dict[float, str]]:
    """Return the x and y ticks of `panel`, which has limits, in a row of `column_count` panels."""
    x, y = get_axis_ranges(panel)
    return compute_axis_ticks(*x, {1: 7, 2: 6, 3: 4}[column_count]), compute_axis_ticks(*y, 6)


def _group_artists(labelled_artists: Iterable[tuple[Any, str | None]]) -> LegendEntries:
    entries: LegendEntries = {}
    for artist, label in labelled_artists:
        if label:
            entries[label] = (*entries.get(label, ()), artist)
    return entries


@style()
def _draw_figure(panels: Sequence[Panel], create_figure: Callable[[], Figure]) -> Figure:
    figure = create_figure()
    figure.clear()
    (panels,) = fill_missing_limits([panels])
    column_count = compute_column_count(len(panels))
    row_count = -(-len(panels) // column_count)
    colors = assign_colors(panels)
    entries = [
        _draw_panel(
            figure.add_subplot(row_count, column_count, index + 1),
            panel,
            colors[index],
            column_count,
        )
        for index, panel in enumerate(panels)
    ]
    legend_keys = [
        {(mark.label, color) for mark, color in zip(p.marks, c, strict=True) if mark.label}
        for p, c in zip(panels, colors, strict=True)
    ]
    all_keys = set().union(*legend_keys)
    if all(legend_keys) and all_keys in legend_keys:  # One panel's legend has every entry.
        line_count = _add_fitted_legend(
            figure, entries[legend_keys.index(all_keys)], FIGURE_WIDTH, loc="outside lower center"
        )
    else:
        placement = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.6}
        line_count = row_count * max(
            _add_fitted_legend(axes, entry, FIGURE_WIDTH / column_count - 0.6, **placement)
            for axes, entry in zip(figure.axes, entries, strict=True)
        )
    figure.set_size_inches(FIGURE_WIDTH, row_count * (4.1 - 0.5 * column_count) + 0.22 * line_count)
    return figure


def _draw_panel(
    axes: Axes, panel: Panel, colors: Sequence[str], column_count: int
) -> LegendEntries:
    axes.set(xscale=panel.xscale, yscale=panel.yscale, xlim=panel.xlim, ylim=panel.ylim)
    entries = _group_artists(
        (_draw_mark(axes, mark, color), mark.label)
        for mark, color in zip(panel.marks, colors, strict=True)
    )
    for axis, tick_labels in zip(
        (axes.xaxis, axes.yaxis), compute_panel_ticks(panel, column_count), strict=True
    ):
        axis.set_ticks(list(tick_labels), list(tick_labels.values()))
    axes.minorticks_off()
    axes.set_xlabel(panel.xlabel, parse_math=False)
    axes.set_ylabel(panel.ylabel, parse_math=False)
    axes.set_title(panel.title, parse_math=False)
    return entries


def _draw_mark(axes: Axes, mark: Mark, color: str) -> Any:
    if isinstance(mark, Band):
        x, low, high = mark.arrays
        return axes.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    if isinstance(mark, Line):
        return axes.plot(*mark.arrays, "--" if mark.dashed else "-", color=color)[0]
    return axes.plot(*mark.arrays, "o", color=color, markeredgewidth=0, alpha=0.85)[0]


def _add_fitted_legend(
    parent: Figure | Axes, entries: LegendEntries, max_width: float, **placement: Any
) -> int:
    """Add a legend of at most `max_width` inches to `parent`, and return its number of lines."""
    if not entries:
        return 0
    max_column_count = max(1, int(max_width / (0.6 + 0.075 * max(map(len, entries)))))
    line_count = -(-len(entries) // max_column_count)
    # Matplotlib drops a label that starts with an underscore, so the texts are set afterwards.
    placeholders = [" "] * len(entries)
    legend = parent.legend(
        list(entries.values()), placeholders, ncols=-(-len(entries) // line_count), **placement
    )
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)
    return line_count
