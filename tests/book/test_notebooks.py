"""The generated notebooks: the sample's always, and the book's under `make test-book`."""

import ast
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from bookbuild.notebooks.assertions import remove_assertions
from bookbuild.notebooks.cells import link_to_cell_ids
from bookbuild.notebooks.export import get_site_url
from bookbuild.notebooks.html_to_markdown import convert_blocks
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat.v4 import new_markdown_cell, new_notebook
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[2]
MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin)
PAGES = [
    pytest.param(("sample", "book/03-features"), id="sample"),
    pytest.param(("sample", "book/17-study"), id="sample-without-data"),
    *(
        pytest.param(("book", name), id=name, marks=pytest.mark.built_book)
        for name in parse_toc_yaml(ROOT / "_toc.yml")
    ),
]
MYST_MARKUP = re.compile(r"\{[a-z:-]+\}`|(```|:::)\{|^\([\w-]+\)=$|\$\$ *\([\w-]+\)", re.MULTILINE)


def read_notebook(path):
    return nbformat.read(path, nbformat.NO_CONVERT)


def get_sources(notebook, cell_type):
    return [cell.source for cell in notebook.cells if cell.cell_type == cell_type]


def parse_html(html):
    return BeautifulSoup(html, "html.parser")


@cache
def render_prose(path):
    return parse_html("".join(map(MARKDOWN.render, get_sources(read_notebook(path), "markdown"))))


@cache
def list_cell_fragments(path):
    return [f"cell-id={cell.id}" for cell in read_notebook(path).cells]


def extract_words(element):
    return re.findall(r"\w+", element.get_text())


@pytest.fixture(params=PAGES)
def paths(request):
    """Return the paths of a page's notebook, its downloadable copy and its HTML."""
    site, name = request.param
    build_directory = (
        request.getfixturevalue("sample_book").directory if site == "sample" else ROOT
    ) / "_build"
    notebook_path = build_directory / f"notebooks/{name.removeprefix('book/')}.ipynb"
    return (
        notebook_path,
        build_directory / f"html/_sources/{name}.ipynb",
        build_directory / f"html/{name}.html",
    )


def test_notebook_is_valid_and_has_no_myst_markup(paths):
    for path in paths[:2]:
        notebook = read_notebook(path)
        nbformat.validate(notebook)
        assert not MYST_MARKUP.search("\n".join(get_sources(notebook, "markdown")))
    # Sphinx leaves the label of an unresolved reference in an element of these classes.
    article = parse_html(paths[2].read_text("utf-8")).article
    assert article.select("span.xref:not(a *), code.std-numref:not(a *), .problematic") == []


def test_every_link_resolves(paths):
    for link in render_prose(paths[0]).select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        if url.path:
            fragments = list_cell_fragments((paths[0].parent / url.path).resolve())
            assert url.fragment in ["", *fragments], link
        else:
            assert render_prose(paths[0]).find(id=url.fragment), link


def test_cross_notebook_links_use_target_cell_id():
    def create_notebook(*sources):
        cells = [new_markdown_cell(source, id=f"cell-{i}") for i, source in enumerate(sources)]
        return new_notebook(cells=cells)

    source = create_notebook("[a](../target.ipynb#equation) [b](../target.ipynb#figure)")
    target = create_notebook("Title", '<div id="equation"></div>x<div id="figure"></div>', "Code")
    link_to_cell_ids({"book/manual/source": source, "book/target": target})
    assert source.cells[0].source == (
        "[a](../target.ipynb#cell-id=cell-1) [b](../target.ipynb#cell-id=cell-2)"
    )


def test_notebook_contains_every_paragraph_and_equation_number(paths):
    prose = render_prose(paths[0])
    article = parse_html(paths[2].read_text("utf-8")).article
    expected_numbers = [number.text.strip("()#") for number in article.select(".eqno")]
    assert re.findall(r"\\tag\{(.*?)\}", prose.text) == expected_numbers
    prose = parse_html(str(prose))
    for element in [*prose.select(".math"), *article.select(".math, .headerlink, summary")]:
        element.replace_with(" ")
    text = "".join(extract_words(prose))
    for paragraph in article.select("p:not(.output *, .toctree-wrapper *), h1, h2, h3"):
        assert "".join(extract_words(paragraph)) in text


def test_code_has_no_assertion_and_no_undefined_name(paths):
    for source in get_sources(read_notebook(paths[0]), "code"):
        assert not any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(source)))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F821"]
    result = subprocess.run([*command, paths[0]], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_sample_has_values_captions_citations_and_source(sample_book):
    prose = render_prose(sample_book.directory / "_build/notebooks/03-features.ipynb")
    for expected in (
        "Values: 0.64, −0.641, 2,091, <b>*x*</b>.",
        "See (3.1), Fig. 3.1, Read [2001] and",
        "Fig. 3.1 A curve of 21 points.",
        "def build_unknown_name_error(",
        "Is time-discounting hyperbolic or subadditive?",
    ):
        assert expected in prose.text
    assert prose.td.text == "$5 or $10"


def test_download_button_links_to_notebook(sample_book):
    button = parse_html(sample_book.read_html("03-features")).select_one(
        ".btn-download-notebook-button"
    )
    download = read_notebook(sample_book.directory / "_build/html/book" / button["href"])
    assert download == read_notebook(sample_book.directory / "_build/notebooks/03-features.ipynb")
    assert "download-notebook-button" not in sample_book.read_html("bibliography")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 1  # kept\nassert (\n    x\n), 'β'  # removed\nx", "x = 1  # kept\nx"),
        ("for x in y:\n    if x:\n        assert x\nprint(y)", "print(y)"),
        ("for x in y:\n    assert x\n    print(x)", "for x in y:\n    print(x)"),
        ("if x:\n    f()\nelse:\n    assert y\n    assert z", "if x:\n    f()\nelse:\n    pass"),
        ("if x:\n    f()\nelif y:\n    assert y", "if x:\n    f()\npass"),
        ("β = 1; assert β; f()", "β = 1; pass; f()"),
        ("np.testing.assert_allclose(x, y)", ""),
        ("%time f()\nassert x", "%time f()"),
        ("print('assert x')", "print('assert x')"),
    ],
)
def test_remove_assertions(source, expected):
    assert remove_assertions(source) == expected


@given(st.text("ab1 .)*_`[]()<>&#$\\|~!+-", min_size=1).filter(str.strip))
def test_text_round_trip_through_markdown(text):
    paragraph = parse_html("<p></p>")
    paragraph.p.string = text
    rendered = parse_html(MARKDOWN.render(convert_blocks(paragraph)))
    assert rendered.text.split() == text.split()


def test_nested_blocks_round_trip_through_markdown():
    html = (
        "<ol><li><p>One</p><ul><li>Two</li></ul></li></ol>"
        "<blockquote><p>Three</p><pre>four\n\n```</pre></blockquote>"
        "<table><thead><tr><th>Five</th></tr></thead><tr><td><code>a | b</code></td></tr></table>"
    )
    rendered = parse_html(MARKDOWN.render(convert_blocks(parse_html(html))))
    assert rendered.select_one("ol ul li").text == "Two"
    assert rendered.select_one("blockquote pre").text == "four\n\n```\n"
    assert rendered.select_one("td code").text == "a | b"


@pytest.mark.parametrize(
    ("base_url", "repository_url", "expected"),
    [
        ("https://example.org/book", "https://github.com/a/b", "https://example.org/book/"),
        ("", "https://github.com/Example/book", "https://example.github.io/book/"),
        ("", "https://github.com/example/example.github.io", "https://example.github.io/"),
        ("", "https://gitlab.com/example/book", None),
        ("", "", None),
    ],
)
def test_get_site_url(base_url, repository_url, expected):
    assert get_site_url(base_url, repository_url) == expected
