"""Lay out a finished Matplotlib figure again, in one column, for a narrow screen.

All lengths are in display pixels, at the figure's own dpi.
"""

import re
from copy import deepcopy
from itertools import pairwise

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.offsetbox import HPacker
from matplotlib.text import Text
from matplotlib.transforms import Bbox

#: The smallest font size in the result, in points.
MIN_FONT_SIZE = 9
DPI = 100

_PADDING = 3
_GAP = 12
_PANEL_HEIGHT = 190
_TICK_LINE_HEIGHT = 15
_COLORBAR_HEIGHT = 12
# A short unit in parentheses counts as one word.
_WORD = re.compile(r"\([^()]{1,16}\)\S*|\S+")


def reflow_figure(original: Figure, width: int) -> Figure:
    """Return a copy of `original` that is `width` pixels wide, with its panels stacked.

    Text is wrapped, never scaled down. Each panel gets the axis labels that it shared with its
    row or column. `original` must have been drawn, and is not modified.
    """
    if original.subfigs:
        raise ValueError("A figure with subfigures cannot be reflowed. Use `subplot_mosaic`.")
    figure = deepcopy(original)
    plt.close(figure)  # The copy of a pyplot figure registers itself with pyplot.
    FigureCanvasAgg(figure)
    figure.set_layout_engine("none")
    figure.set_dpi(DPI)
    # Undo `align_labels`, whose rows and columns no longer exist. It has no public inverse.
    for grouper in vars(figure)["_align_label_groups"].values():
        for axes in figure.axes:
            grouper.remove(axes)
    for text in figure.findobj(Text):
        text.set_fontsize(max(float(text.get_fontsize()), MIN_FONT_SIZE))

    colorbars = [_replace_colorbar(figure, x) for x in figure.axes if hasattr(x, "_colorbar")]
    cells = {
        x: _get_grid_cell(figure, x) for x in figure.axes if x.get_visible() and x not in colorbars
    }
    panels = sorted(cells, key=lambda axes: (-round(cells[axes].y1, 3), cells[axes].x0))
    _distribute_axis_labels(figure, cells)
    # Twin axes occupy one cell, and so one row.
    rows: dict[tuple[float, ...], list[Axes]] = {}
    for axes in panels:
        rows.setdefault(tuple(cells[axes].bounds), []).append(axes)
    heights = {axes: _choose_panel_height(row[0]) for row in rows.values() for axes in row}
    heights |= dict.fromkeys(colorbars, _COLORBAR_HEIGHT)
    groups = [*rows.values(), *([axes] for axes in colorbars)]

    items: list[Text | Legend] = [*figure.texts, *figure.legends]
    items = [x for x in items if x.get_visible() and (isinstance(x, Legend) or x.get_text())]
    header = [x for x in items if x.get_window_extent().y0 > figure.bbox.height / 2]
    footer = sorted((x for x in items if x not in header), key=lambda x: isinstance(x, Text))

    figure.set_figwidth(width / DPI)
    for item in items:
        _fit_width(item, width - 2 * _PADDING)
    left, right = _fit_panels(heights, width)
    _stack_blocks(figure, [*header, *groups, *footer], heights, left, right)
    return figure


def get_tick_labels(axes: Axes, axis_name: str) -> list[Text]:
    """Return the major tick labels that are drawn on the "x" or "y" axis of `axes`."""
    axis = _get_axis(axes, axis_name)
    if not (axes.axison and axis.get_visible()):
        return []
    low, high = sorted(axis.get_view_interval())
    tolerance = 1e-10 * (high - low) * (axis.get_scale() == "linear")
    return [
        label
        for label in axis.get_majorticklabels()
        if label.get_text()
        and low - tolerance <= label.get_position()[axis_name == "y"] <= high + tolerance
    ]


def _get_axis(axes: Axes, axis_name: str) -> Axis:
    return axes.xaxis if axis_name == "x" else axes.yaxis


def _get_grid_cell(figure: Figure, axes: Axes) -> Bbox:
    subplot_spec = axes.get_subplotspec()
    return subplot_spec.get_position(figure) if subplot_spec else axes.get_position(original=True)


def _replace_colorbar(figure: Figure, axes: Axes) -> Axes:
    """Replace the colorbar in `axes` with a horizontal one, and return the new axes."""
    colorbar = vars(axes)["_colorbar"]
    figure.delaxes(axes)
    replacement = figure.add_axes((0, 0, 1, 1))
    figure.colorbar(
        colorbar.mappable,
        cax=replacement,
        orientation="horizontal",
        ticks=colorbar.locator,
        format=colorbar.formatter,
        label=axes.get_ylabel() or axes.get_xlabel(),
    )
    replacement.tick_params(labelsize=MIN_FONT_SIZE)
    return replacement


def _distribute_axis_labels(figure: Figure, cells: dict[Axes, Bbox]) -> None:
    """Copy to each panel in `cells` the labels of its column, its row or the whole `figure`."""
    if len({cell.x0 for cell in cells.values()}) > 1:
        _copy_shared_labels(cells, "x")
        _copy_shared_labels(cells, "y")
    for name, content in (("x", figure.get_supxlabel()), ("y", figure.get_supylabel())):
        for text in (text for text in figure.texts if content and text.get_text() == content):
            for label in (_get_axis(axes, name).label for axes in cells):
                label.set_text(f"{content}\n{label.get_text()}".strip())
            text.set_text("")
    for axes in cells:
        # A horizontal y label would take half of the width, so it becomes the title.
        label = axes.yaxis.label
        if label.get_text() and label.get_rotation() == 0 and not axes.get_title("left"):
            title = " ".join(label.get_text().split())
            axes.set_title(title, loc="left", size=MIN_FONT_SIZE, parse_math=label.get_parse_math())
            label.set_text("")


def _copy_shared_labels(cells: dict[Axes, Bbox], axis_name: str) -> None:
    """Copy "x" labels upwards within each column, or "y" labels rightwards within each row."""
    step = 1 if axis_name == "x" else -1
    sources = [
        (_get_axis(axes, axis_name), *cell.p0[::step])
        for axes, cell in cells.items()
        if _get_axis(axes, axis_name).get_label_text()
    ]
    for axes, cell in cells.items():
        axis, (grid_line, position) = _get_axis(axes, axis_name), cell.p0[::step]
        is_hidden = not get_tick_labels(axes, axis_name) and len(axis.get_ticklocs()) > 0
        for source, source_grid_line, source_position in sources:
            is_shared = is_hidden or [*axis.get_view_interval()] == [*source.get_view_interval()]
            is_aligned = source_grid_line == grid_line and source_position < position
            if is_shared and is_aligned and not axis.get_label_text():
                axis.label.set(
                    text=source.label.get_text(),
                    size=source.label.get_fontsize(),
                    parse_math=source.label.get_parse_math(),
                )
        if is_hidden:
            axis.set_tick_params(label1On=True)


def _choose_panel_height(axes: Axes) -> float:
    """Return a reduced height for `axes` that leaves a line for each y tick label."""
    original = axes.bbox.height
    reduced = min(original, max(_PANEL_HEIGHT, 0.65 * original))
    return max(reduced, _TICK_LINE_HEIGHT * len(get_tick_labels(axes, "y")))


def _wrap_text(text: Text, max_length: float) -> None:
    """Break `text` at spaces, so that no line is longer than `max_length`."""

    def measure_length(content: str) -> float:
        text.set_text(content)
        extent = text.get_window_extent()
        return extent.height if text.get_rotation() == 90 else extent.width

    content = text.get_text()
    is_math = text.get_parse_math() and content.count("$") - content.count(r"\$") > 1
    if is_math or measure_length(content) <= max_length:
        return
    # A line break before a lower-case letter comes from earlier wrapping.
    content = re.sub(r"\n(?=(.))", lambda match: " " if match[1].islower() else "\n", content)
    lines: list[str] = []
    for paragraph in content.split("\n"):
        for index, word in enumerate(_WORD.findall(paragraph) or [""]):
            if index and measure_length(f"{lines[-1]} {word}") <= max_length:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    text.set_text("\n".join(lines))


def _fit_legend(legend: Legend, max_width: float) -> None:
    """Reduce the column count of `legend`, then wrap its labels, until it fits `max_width`."""
    # `Legend.set_ncols` does not repack, and a new legend would lose the combined handles.
    # `findobj` lists the outermost packer last.
    columns = legend.findobj(HPacker)[-1].get_children()
    entries = [entry for column in columns for entry in column.get_children()]
    while len(columns) > 1 and legend.get_window_extent().width > max_width:
        row_count = -(-len(entries) // (len(columns) - 1))
        packers = columns[: -(-len(entries) // row_count)]
        for index, packer in enumerate(packers):
            packer.get_children()[:] = entries[index * row_count : (index + 1) * row_count]
        columns[:] = packers
    excess = legend.get_window_extent().width - max_width
    if excess > 0:
        texts = [*legend.get_texts(), legend.get_title()]
        longest = max(text.get_window_extent().width for text in texts)
        for text in texts:
            _wrap_text(text, longest - excess)


def _set_bounds(group: list[Axes], left: float, right: float, top: float, height: float) -> None:
    for axes in group:
        bounds = Bbox.from_extents(left, top - height, right, top)
        axes.set_position(bounds.transformed(axes.figure.transFigure.inverted()))


def _measure_extent(group: list[Axes], *, for_layout_only: bool = False) -> Bbox:
    extents = [axes.get_tightbbox(for_layout_only=for_layout_only) for axes in group]
    return Bbox.union([extent for extent in extents if extent is not None])


def _fit_panels(heights: dict[Axes, float], width: int) -> tuple[float, float]:
    """Fit the text of the panels in `heights` to `width`, and return their left and right edges."""
    panels = list(heights)
    left, right = 0.18 * width, width - 12.0
    for axes, height in heights.items():
        _set_bounds([axes], left, right, height, height)
        _wrap_text(axes.yaxis.label, axes.bbox.height + _GAP)
    for _ in range(4):
        _fit_horizontal_text(panels)
        extent = _measure_extent(panels, for_layout_only=True)
        left_shift, right_shift = _PADDING - extent.x0, width - _PADDING - extent.x1
        if max(abs(left_shift), abs(right_shift)) < _PADDING - 1:
            break
        left, right = left + left_shift, right + right_shift
        for axes, height in heights.items():
            _set_bounds([axes], left, right, height, height)
    _fit_horizontal_text(panels)
    for axes in panels:
        _rotate_overlapping_ticks(axes)
    return left, right


def _fit_horizontal_text(panels: list[Axes]) -> None:
    for axes in panels:
        # The children include the legend, and the three titles, which have no public accessor.
        for child in [axes.xaxis.label, *axes.get_children()]:
            _fit_width(child, axes.bbox.width)


def _fit_width(artist: Artist, max_width: float) -> None:
    if isinstance(artist, Legend):
        _fit_legend(artist, max_width)
    elif isinstance(artist, Text) and artist.get_text():
        _wrap_text(artist, max_width)


def _rotate_overlapping_ticks(axes: Axes) -> None:
    labels = get_tick_labels(axes, "x")
    extents = sorted((label.get_window_extent() for label in labels), key=lambda box: box.x0)
    if any(first.x1 + _PADDING > second.x0 for first, second in pairwise(extents)):
        height = max(extent.height for extent in extents)
        for label in labels:
            label.set(rotation=90, ha="center", rotation_mode="default")
        if (legend := axes.get_legend()) and legend.get_window_extent().y1 < axes.bbox.y0:
            # A legend below the panel must clear the taller labels.
            growth = max(label.get_window_extent().height for label in labels) - height
            legend.borderaxespad += growth * 72 / DPI / legend.prop.get_size_in_points()


def _stack_blocks(
    figure: Figure,
    blocks: list[Text | Legend | list[Axes]],
    heights: dict[Axes, float],
    left: float,
    right: float,
) -> None:
    """Position `blocks` from top to bottom, and set the height of `figure` to contain them."""
    extents = [_measure_extent(x) if isinstance(x, list) else x.get_window_extent() for x in blocks]
    offsets = [
        extent.y1 - heights[block[0]] if isinstance(block, list) else 0
        for block, extent in zip(blocks, extents, strict=True)
    ]
    total_height = round(sum(extent.height + _GAP for extent in extents) - _GAP + 2 * _PADDING)
    figure.set_figheight(total_height / DPI)
    top = float(total_height - _PADDING)
    for block, extent, offset in zip(blocks, extents, offsets, strict=True):
        if isinstance(block, list):
            _set_bounds(block, left, right, top - offset, heights[block[0]])
        elif isinstance(block, Legend):
            block.borderaxespad = 0
            block.set(loc="upper center", bbox_to_anchor=(0.5, top / total_height))
        else:
            position = _PADDING / figure.bbox.width, top / total_height
            block.set(position=position, ha="left", va="top", transform=figure.transFigure)
        top -= extent.height + _GAP
