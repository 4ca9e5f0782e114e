import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from intertemporal.errors import InputError
from intertemporal.plots import COLORS, GREY, Band, Line, Panel, Points, draw
from intertemporal.plots.panels import assign_colors, fill_missing_limits
from intertemporal.plots.ticks import compute_axis_ticks, format_number

X = np.array([1.0, 2.0, 4.0])


def list_legends(figure):
    return [*figure.legends, *(axes.get_legend() for axes in figure.axes if axes.get_legend())]


def test_draw_renders_marks_and_axis_settings():
    marks = [Line(X, X**2, dashed=True), Points(X, 3), Band(X, X, 2 * X)]
    figure = draw(Panel(marks, xlabel="Delay", yscale="log", xlim=(0, 5)))
    (axes,) = figure.axes
    line, points = axes.lines
    assert line.get_xydata().tolist() == [[1, 1], [2, 4], [4, 16]]
    assert line.get_linestyle() == "--"
    assert points.get_ydata().tolist() == [3, 3, 3]
    assert axes.collections[0].get_paths()[0].get_extents().bounds == (1, 1, 3, 7)
    assert (axes.get_xlabel(), axes.get_yscale(), axes.get_xlim()) == ("Delay", "log", (0, 5))
    assert plt.get_fignums() == [figure.number]  # So pyplot.show() shows it.


def test_draw_restores_rc_params():
    draw(Panel([Line(X, X)]))  # Resolves the backend, which is one of the settings.
    with mpl.rc_context({"font.size": 31}):
        expected = dict(mpl.rcParams)
        draw(Panel([Line(X, X)]))
        assert dict(mpl.rcParams) == expected


def test_labels_are_not_parsed_as_mathtext(tmp_path):
    text = r"_$\notacommand$"
    figure = draw(Panel([Line(X, X, label=text)], xlabel=text, ylabel=text, title=text))
    figure.savefig(tmp_path / "figure.png")  # Mathtext would raise here.
    assert [entry.get_text() for entry in figure.legends[0].get_texts()] == [text]


@pytest.mark.parametrize("panel_count", [1, 2, 3, 4])
@pytest.mark.parametrize("has_shared_labels", [True, False])
def test_legends_are_inside_figure_and_outside_axes(panel_count, has_shared_labels):
    def build_panel(index):
        marks = [
            Line(X, X * n, label=f"Curve {n} of {0 if has_shared_labels else index}")
            for n in range(5)
        ]
        return Panel(marks, xlabel="Delay", ylabel="Value")

    figure = draw(*map(build_panel, range(panel_count)))
    figure.draw_without_rendering()
    assert len(list_legends(figure)) == (1 if has_shared_labels else panel_count)
    for legend in list_legends(figure):
        extent = legend.get_window_extent()
        assert all(figure.bbox.contains(*corner) for corner in extent.corners())
        for axes in figure.axes:
            assert not extent.overlaps(axes.bbox)
            assert not extent.overlaps(axes.xaxis.label.get_window_extent())


def test_colors_follow_label_or_preceding_mark():
    first = [Line(X, X, label="a", color=0), Line(X, X, label="b"), Band(X, 0, X)]
    second = [Line(X, X, color="grey"), Points(X, X, label="b")]
    assert assign_colors([Panel(first), Panel(second)]) == [
        [COLORS[0], COLORS[1], COLORS[1]],
        [GREY, COLORS[1]],
    ]


@given(
    st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 9)), min_size=1, max_size=5),
    st.sampled_from(["linear", "log"]),
)
def test_default_limits_contain_all_frames_and_have_ticks(values, scale):
    frames = fill_missing_limits([[Panel([Points(0, [y, np.nan])], yscale=scale)] for y in values])
    ((low, high),) = {panel.ylim for (panel,) in frames}
    assert all(low < y < high for y in values if scale == "linear" or y > 0)
    assert 2 <= len(compute_axis_ticks((low, high), scale, 4)) <= 5


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.1 + 0.2, "0.3"), (-0.0, "0"), (-2500, "−2,500"), (1e-5, "10⁻⁵"), (2.5e7, "2.5×10⁷")],
)
def test_format_number(value, expected):
    assert format_number(value) == expected


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: Line([1, 2], [1, 2, 3]), "same length"),
        (lambda: Line(X, np.ones((2, 3))), "one-dimensional"),
        (lambda: Line(X, X, color="red"), "index into COLORS"),
        (lambda: Panel([X]), "Line, Band and Points"),
        (lambda: Panel([], xscale="logg"), "Did you mean 'log'"),
        (lambda: Panel([], yscale="log", ylim=(0, 1)), "above zero"),
        (lambda: draw(Line(X, X)), "Wrap marks"),
        (lambda: draw(), "one or more"),
    ],
)
def test_invalid_input_error_messages(invalid_call, message):
    with pytest.raises(InputError, match=message):
        invalid_call()
