"""The content and ranking of search results."""

import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[3]


def search_pages(open_tab, directory, query):
    """Return the names of the pages that the search page lists for `query`, in order."""
    page = open_tab(directory, "search").page
    page.goto(f"{page.url}?{urlencode({'q': query})}")
    expect(page.locator(".search-summary")).not_to_be_empty(timeout=30_000)
    urls = page.locator("ul.search > li > a").evaluate_all("links => links.map(a => a.href)")
    return [re.search(r"/html/book/(.*)\.html", url)[1] for url in urls]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("visible_name", ["04-navigation"]), ("folded_name", []), ("boldsymbol", []), ("varrho", [])],
)
def test_index_excludes_folded_code_and_tex(open_tab, sample_book, query, expected):
    assert search_pages(open_tab, sample_book.directory, query) == expected


def test_excerpts_exclude_folded_code_and_tex(open_tab, sample_book):
    page = open_tab(sample_book.directory, "search").page
    text = page.evaluate("html => Search.htmlToText(html)", sample_book.read_html("04-navigation"))
    assert "visible_name" in text
    assert "folded_name" not in text
    assert "varrho" not in text


@pytest.mark.built_book
@pytest.mark.parametrize(
    ("query", "expected_prefix"),
    [
        ("compare two groups", "manual/compare-groups"),
        ("file format", "manual/"),
        ("beta-delta", "manual/"),
        ("pip", "install"),
        ("read_choices", "api"),
    ],
)
def test_first_search_result(open_tab, query, expected_prefix):
    assert search_pages(open_tab, ROOT, query)[0].startswith(expected_prefix)
