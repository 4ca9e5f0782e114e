"""Inline code links to the API reference where its name is unambiguous."""

import re
from pathlib import Path

import pytest
from bookbuild.api_links import ApiIndex
from bs4 import BeautifulSoup
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[2]
OBJECT_TYPES = {
    "intertemporal.fit": "function",
    "intertemporal.read_choices": "function",
    "intertemporal.half_life": "function",
    "intertemporal.units.time_unit": "function",
    "intertemporal.Fit": "class",
    "intertemporal.Fit.contrast": "method",
    "intertemporal.Fit.half_life": "method",
    "intertemporal.measures": "module",
    "intertemporal.measures.screen": "function",
    "intertemporal.planning.power": "function",
    "intertemporal.planning.Population.from_fit": "method",
}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("it.fit", "fit"),
        ("it.fit(choices, 'hyperbolic')", "fit"),
        ("fit.contrast", "Fit.contrast"),
        ("it.Fit.contrast", "Fit.contrast"),
        ("measures.screen", "measures.screen"),
        ("it.screen", "measures.screen"),
        ("it.measures", "measures"),
        ("read_choices", "read_choices"),
        ("power()", "planning.power"),
        ("power", None),  # Also a column.
        ("time_unit", None),  # Also a key of `attrs`.
        ("fit", None),  # Also an argument of `from_fit`.
        ("half_life", None),  # A function and a method.
        ("scipy.fit", None),
        ("it.missing", None),
        ("fit = it.fit(choices)", None),
    ],
)
def test_resolve_name(code, expected):
    assert ApiIndex(OBJECT_TYPES).resolve_name(code) == (expected and f"intertemporal.{expected}")


def test_sample_links_only_unambiguous_names(sample_book):
    paragraph = BeautifulSoup(sample_book.read_html("04-navigation"), "html.parser").article.p
    assert [link["href"] for link in paragraph.select("a")] == [
        "#intertemporal.read_choices",
        "#intertemporal.Fit.contrast",
    ]


@pytest.mark.built_book
@pytest.mark.parametrize("name", parse_toc_yaml(ROOT / "_toc.yml"))
def test_documented_names_link_to_existing_anchors(name):
    html_directory = ROOT / "_build/html"
    anchors = set(
        re.findall(r'id="([^"]+)"', (html_directory / "book/api.html").read_text("utf-8"))
    )
    html = (html_directory / f"{name}.html").read_text("utf-8")
    for code in BeautifulSoup(html, "html.parser").select("article p code"):
        link = code.find_parent("a")
        mention = re.sub(r"\(.*\)$", "", code.text)
        full_name = re.sub(r"^it\.", "intertemporal.", re.sub(r"^fit\.", "it.Fit.", mention))
        if "." in mention and full_name in anchors:
            assert link, code.text
        if link and "api.html#" in link["href"]:
            assert link["href"].partition("#")[2] in anchors
