"""Formulas, figures, tables and navigation, mainly at the width of a phone."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
import pytest
from bookbuild.responsive_images import load_narrow_renderings
from playwright.sync_api import expect

PHONE_VIEWPORT = {"width": 390, "height": 800}
# MathJax shows an unknown command in red instead of reporting it.
BROKEN_FORMULA_SELECTOR = "mjx-container:has(mjx-merror, mjx-mtext[style*='color: red'])"
# For each table that overflows: where its first row name is after scrolling to the last column.
READ_TABLES_SCRIPT = """async tables => {
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
    return tables.filter(table => table.checkVisibility()).map(table => {
        const container = table.parentElement;
        container.scrollLeft = container.scrollWidth;
        const getBox = element => element.getBoundingClientRect();
        const firstRow = table.tBodies[0].rows[0];
        const names = firstRow?.querySelectorAll("th, :scope > :first-child") ?? [];
        return {
            text: table.textContent.slice(0, 80),
            overflows: container.scrollLeft > 1,
            has_hint: container.previousElementSibling.checkVisibility(),
            name_edges: [...names].flatMap(cell => [getBox(cell).left, getBox(cell).right])
                .map(x => (x - getBox(container).left) / container.clientWidth),
            right_edge: getBox(container).right,
        };
    });
}"""


def test_phone_page_has_no_rendering_or_link_errors(open_tab, page_location):
    tab = open_tab(*page_location, viewport=PHONE_VIEWPORT, color_scheme="dark")
    tab.wait_for_mathjax()
    page = tab.page
    assert page.locator(".math:not(:has(mjx-container))").all_text_contents() == []
    assert page.locator(BROKEN_FORMULA_SELECTOR).all_text_contents() == []
    assert page.locator("article .stderr, article .problematic").all_text_contents() == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_VIEWPORT["width"]
    for alt in page.locator("article img").evaluate_all("images => images.map(i => i.alt)"):
        assert alt
        assert not alt.endswith(".png"), "a figure has no alt text"
    for link in page.locator("article a[href]").evaluate_all("links => links.map(a => a.href)"):
        assert not link.startswith("file:") or Path(url2pathname(urlsplit(link).path)).exists()
    page.locator("button.primary-toggle:visible").click()
    page.locator("dialog[open] .bd-docs-nav, dialog[open] .bd-links").first.wait_for(timeout=5000)
    assert tab.errors == []


def test_phone_figure_labels_are_at_least_11_pixels(open_tab, page_location):
    directory, name = page_location
    tab = open_tab(*page_location, viewport=PHONE_VIEWPORT)
    tab.expand_folds()
    renderings = load_narrow_renderings(directory / "_build/executed", name)
    images = tab.page.locator(".cell_output img[src*='_images/']").evaluate_all(
        "images => images.map(i => [i.src, i.currentSrc, i.naturalWidth, i.clientWidth])"
    )
    for desktop_url, current_url, natural_width, displayed_width in images:
        narrow = renderings[Path(desktop_url).stem]
        assert current_url != desktop_url
        assert natural_width == pytest.approx(narrow["width"], abs=1)
        assert narrow["min_font_pixels"] * displayed_width / natural_width >= 11


def test_wide_tables_have_scroll_hint_and_sticky_row_names(open_tab, page_location):
    tab = open_tab(*page_location, viewport=PHONE_VIEWPORT)
    tab.wait_for_mathjax()
    tab.expand_folds()
    tables = tab.page.locator("article table").evaluate_all(READ_TABLES_SCRIPT)
    for table in tables:
        assert table["right_edge"] <= PHONE_VIEWPORT["width"], table
        assert table["has_hint"] == table["overflows"], table
        if table["overflows"]:
            assert all(-0.01 <= edge <= 0.7 for edge in table["name_edges"]), table
            assert np.all(np.diff(table["name_edges"]) > -0.01), table
    if page_location[1] == "book/04-navigation":
        assert [table["overflows"] for table in tables] == [True, False, True]
    assert tab.errors == []


def test_solution_title_links_to_exercise_without_toggling(open_tab, page_location):
    tab = open_tab(*page_location, viewport=PHONE_VIEWPORT, reduced_motion="reduce")
    tab.wait_for_mathjax()
    closed_count = tab.page.locator(".toggle-hidden").count()
    for link in tab.page.locator(".solution > .admonition-title a").all():
        link.click()
        exercise = tab.page.locator(".exercise:target > .admonition-title")
        expect(exercise).to_contain_text(link.text_content().strip())
        expect(exercise).to_be_in_viewport()
        assert tab.page.locator(".toggle-hidden").count() == closed_count
    assert tab.errors == []


def test_contents_drawer_closes_on_link_click(open_tab, page_location):
    tab = open_tab(*page_location, viewport=PHONE_VIEWPORT, reduced_motion="reduce")
    tab.wait_for_mathjax()
    page = tab.page
    drawers = [("primary", "a.current")] if page.locator(".bd-links a.current").count() else []
    if page.locator(".bd-toc-nav a").count():
        drawers.append(("secondary", ".bd-toc-nav a:visible"))
    for name, link_selector in drawers:
        page.locator(f"button.{name}-toggle:visible").click()
        page.locator(f"dialog[open] {link_selector}").last.click()
        expect(page.locator("dialog[open]")).to_have_count(0)
        if name == "secondary":
            expect(page.locator(":target > :is(h2, h3, h4), dt:target")).to_be_in_viewport()


def test_desktop_uses_wide_figure(open_tab, sample_book):
    image = open_tab(sample_book.directory, "book/03-features").page.get_by_alt_text(
        "A falling curve."
    )
    assert image.evaluate("image => image.currentSrc === image.src")
    assert image.bounding_box()["width"] > 650


def test_selector_detects_broken_formulas(open_tab, sample_book):
    tab = open_tab(sample_book.directory, "book/03-features")
    tab.wait_for_mathjax()
    for formula in (r"\notacommand", "x^1^2"):
        tab.page.evaluate("tex => document.body.append(MathJax.tex2chtml(tex))", formula)
    assert tab.page.locator(BROKEN_FORMULA_SELECTOR).count() == 2
