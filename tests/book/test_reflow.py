"""The narrow layout of a figure: stacked panels, complete labels, and no overlapping text."""

from io import BytesIO
from itertools import combinations, pairwise
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bookbuild.execution.reflow import get_tick_labels, reflow_figure
from matplotlib.text import Text

import intertemporal as it
from intertemporal.plots import Band, Line, Panel, draw, style, subplots
from intertemporal.plots.estimates.chains import draw_corner

WIDTH = 340
SAVED_FITS = Path(__file__).parents[1] / "serialization/saved/version-2"


def render_png(figure):
    buffer = BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def build_panels():
    x = np.linspace(0, 5e5, 9)
    label = "A legend entry that is much too long for a single line on a phone"
    return draw(
        Panel([Line(x, x, label=label), Band(x, 0 * x, x, label=label)], xlabel="Delay (days)"),
        Panel([Line(x, -x, label="Other")], title="A long title " * 3, ylabel="A long label " * 3),
    )


def build_mosaic():
    with style():
        figure, _ = subplots(figsize=(7.2, 6))
        figure.clear()
        panels = figure.subplot_mosaic("aa;bc")
        for name, axes in panels.items():
            axes.plot([0, 1], label=f"Series {name}, simulated")
        panels["a"].set_xticks(np.linspace(0, 1, 6), [f"Category {i}" for i in range(6)])
        panels["a"].twinx().set_ylabel("Second scale")
        figure.legend(loc="outside upper center", ncols=3)
        figure.supxlabel("Delay (days)")
        figure.text(0.99, 0.01, "Simulated data", ha="right", size=6)
    return figure


def build_corner():
    draws = np.random.default_rng(0).normal(size=(3, 2, 50))
    return draw_corner(dict(zip("abc", draws, strict=True)), ["A heading"])


def build_fit_plot():
    return it.load_fit(SAVED_FITS / "emcee.nc").plot()


def build_narrow_figure(original):
    render_png(original)
    narrow = reflow_figure(original, WIDTH)
    plt.close(original)
    narrow.draw_without_rendering()
    return narrow


def collect_texts(figure):
    texts = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        texts += [child for child in axes.get_children() if isinstance(child, Text)]
        texts += [*get_tick_labels(axes, "x"), *get_tick_labels(axes, "y")]
        texts += [axis.label for axis in (axes.xaxis, axes.yaxis) if axis.get_visible()]
        texts += axes.get_legend().get_texts() if axes.get_legend() else []
    return [text for text in texts if text.get_text()]


@pytest.mark.parametrize("build_figure", [build_panels, build_mosaic, build_corner, build_fit_plot])
def test_text_size_bounds_and_overlap(build_figure):
    narrow = build_narrow_figure(build_figure())
    assert narrow.bbox.width == pytest.approx(WIDTH)
    extents = {text: text.get_window_extent() for text in collect_texts(narrow)}
    for text, extent in extents.items():
        assert text.get_fontsize() * narrow.dpi / 72 >= 12
        assert narrow.bbox.padded(1).count_contains(extent.corners()) == 4, text
    for first, second in combinations(extents, 2):
        assert not extents[first].padded(-1).overlaps(extents[second]), (first, second)
    panels = sorted({tuple(axes.bbox.extents) for axes in narrow.axes})
    for lower, upper in pairwise(panels):
        assert lower[3] < upper[1]
        assert lower[2] - lower[0] > WIDTH / 2


def test_shared_axis_labels_are_copied_to_each_panel():
    panels = sorted(build_narrow_figure(build_corner()).axes, key=lambda axes: -axes.bbox.y0)
    labels = [axes.get_xlabel() + axes.get_ylabel() for axes in panels]
    assert labels == ["a", "ab", "b", "ac", "bc", "c"]
    assert all(get_tick_labels(axes, "x") for axes in panels)


def test_original_figure_and_pyplot_state_are_unchanged():
    figure, control = build_panels(), build_panels()
    assert render_png(figure) == render_png(control)
    expected_numbers = plt.get_fignums()
    render_png(reflow_figure(figure, WIDTH))
    assert plt.get_fignums() == expected_numbers
    assert render_png(figure) == render_png(control)
    plt.close("all")
