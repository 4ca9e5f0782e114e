"""Explorers draw the values of their view functions.

Each drawn path is measured against the tick labels. It is compared with the raw values of a
separate call of the page's view function, which the build records.
"""

import re

import numpy as np
import pytest

PIXEL_TOLERANCE = 0.5
READ_PANELS_SCRIPT = """element => [...element.querySelectorAll(".explorer-panel")].map(panel => ({
    ticks: ["x", "y"].map(axis => [...panel.querySelectorAll(`.${axis}tick`)]
        .map(tick => [tick.textContent, +tick.getAttribute(axis)])),
    marks: [...panel.querySelectorAll(".marks path")].map(path => path.getAttribute("d")),
}))"""


def parse_number(label):
    ascii_label = label.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ","))
    if label[-1] in "⁰¹²³⁴⁵⁶⁷⁸⁹":
        ascii_label = (
            ascii_label.replace("×10", "e") if "×" in ascii_label else "1e" + ascii_label[2:]
        )
    return float(ascii_label)


def convert_to_pixels(values, ticks, scale):
    """Return the pixel positions of `values`, from the first and last of an axis's `ticks`."""
    (first, start), (last, end) = ticks[0], ticks[-1]
    values = np.array([parse_number(first), parse_number(last), *values])
    with np.errstate(divide="ignore"):
        coordinates = np.log(np.maximum(values, 0)) if scale == "log" else values
    return start + (end - start) * (coordinates[2:] - coordinates[0]) / (
        coordinates[1] - coordinates[0]
    )


def compute_vertices(arrays):
    """Return a mark's vertices in drawing order: for a band, the lower edge and then the upper."""
    rows = np.array(arrays, float).T
    gap_mask = np.isnan(rows).any(axis=1)
    segments = [rows[~gap_mask & (gap_mask.cumsum() == n)] for n in range(gap_mask.sum() + 1)]
    if len(arrays) == 3:
        segments = [side for s in segments for side in (s[:, :2], s[::-1, ::2])]
    return np.concatenate(segments)


def assert_panels_drawn(explorer, panels):
    for drawn, panel in zip(explorer.evaluate(READ_PANELS_SCRIPT), panels, strict=True):
        for path, arrays in zip(drawn["marks"], panel["marks"], strict=True):
            actual = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), float).reshape(-1, 2)
            axes = zip(compute_vertices(arrays).T, drawn["ticks"], panel["scales"], strict=True)
            expected = np.column_stack([convert_to_pixels(*axis) for axis in axes])
            # Points far outside the axes need only lie outside, on the right side.
            actual, expected = np.clip(actual, -50, 800), np.clip(expected, -50, 800)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=PIXEL_TOLERANCE)


def set_sliders(explorer, position):
    for slider, index in zip(explorer.locator("input").all(), position, strict=True):
        slider.fill(str(index))


def test_sliders_draw_view_values(open_tab, page_location):
    tab = open_tab(*page_location)
    tab.expand_folds()
    for explorer, references in zip(tab.explorers, tab.references, strict=True):
        initial_frame = references[0]
        assert_panels_drawn(explorer, initial_frame["panels"])
        initial_html = explorer.locator(".explorer-plot").inner_html()
        effective_sliders = set()
        for reference in references[1:]:
            set_sliders(explorer, reference["position"])
            assert_panels_drawn(explorer, reference["panels"])
            slider_labels = explorer.locator("output").all_inner_texts()
            for text, value in zip(slider_labels, reference["values"], strict=True):
                assert text == value or parse_number(text) == pytest.approx(value)
            moved_sliders = np.flatnonzero(
                np.array(reference["position"]) != initial_frame["position"]
            )
            if (
                len(moved_sliders) == 1
                and explorer.locator(".explorer-plot").inner_html() != initial_html
            ):
                effective_sliders.add(moved_sliders[0])
        assert len(effective_sliders) == len(initial_frame["position"]), "a slider changes nothing"
        explorer.get_by_role("button", name="Reset").click()
        assert_panels_drawn(explorer, initial_frame["panels"])
    assert tab.errors == []


def test_sample_matches_formula_and_rejects_perturbation(open_tab, sample_book):
    (explorer,) = open_tab(sample_book.directory, "book/03-features").explorers
    set_sliders(explorer, [4, 10])  # k = 10, s = 2
    delay = np.linspace(0, 5, 21)

    def build_panels(factor):
        gapped = np.where(delay == 2, np.nan, factor)
        marks = [[delay, factor], [delay, 0.9 * gapped, 1.1 * gapped], [delay[::5], factor[::5]]]
        return [
            {"scales": ["linear", "linear"], "marks": marks},
            {"scales": ["log", "log"], "marks": [[delay, factor]]},
        ]

    assert_panels_drawn(explorer, build_panels(1 / (1 + 100 * delay**2)))
    with pytest.raises(AssertionError):
        assert_panels_drawn(explorer, build_panels(1 / (1 + 95 * delay**2)))
    assert explorer.locator(".explorer-title").first.inner_text() == "k = 10.0"


def test_labels_are_escaped(open_tab, sample_book):
    (explorer,) = open_tab(sample_book.directory, "book/03-features").explorers
    assert explorer.locator(".explorer-legend span").first.inner_text() == "</script><b>$x$</b>"


def test_fallback_image_without_javascript(open_tab, sample_book):
    (explorer,) = open_tab(
        sample_book.directory, "book/03-features", java_script_enabled=False
    ).explorers
    assert explorer.get_by_alt_text("Curves.").bounding_box()["height"] > 200
    assert explorer.locator("input").count() == 0
