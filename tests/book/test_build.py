"""Rendering, cache invalidation and failure conditions of the build."""

import json
import re

import pytest
import yaml
from bookbuild.execution import cache, memory, runner
from bookbuild.repository import parse_repository_url
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import intertemporal


def read_article(book, page):
    return BeautifulSoup(book.read_html(page), "html.parser").article


def list_executed_pages(result):
    assert result.returncode == 0, result.stderr
    return re.findall(r"executed book/(\S+)", result.stdout)


def test_eval_roles_are_escaped_and_evaluated_in_order(sample_book):
    text = read_article(sample_book, "03-features").text
    assert "Values: 0.64, −0.641, 2,091, <b>*x*</b>." in text
    assert "Later: 2." in text
    assert "a hidden assertion" not in text


def test_figure_renders_once_with_caption_and_alt_text(sample_book):
    page = read_article(sample_book, "03-features")
    assert [image["alt"] for image in page.select("img")] == ["A falling curve.", "Curves."]
    assert page.figcaption.text.split()[:7] == ["Fig.", "3.1", "A", "curve", "of", "21", "points.#"]
    assert page.select_one(".eqno").text.startswith("(3.1)")


def test_library_source_and_generated_markdown_render(sample_book):
    page = read_article(sample_book, "03-features")
    assert "def build_unknown_name_error(" in page.select_one(".library-source").text
    assert page.h2.text.startswith("Generated heading")


def test_missing_data_notice(sample_book):
    page = read_article(sample_book, "17-study")
    assert page.h1.text.startswith("A real study")
    for phrase in ("not available", "castrellon2019", "INTERTEMPORAL_DATA"):
        assert phrase in page.text
    assert "participants" not in page.text


def test_rebuild_tracks_data_availability(sample_book, load_study, tmp_path):
    load_study("castrellon2019")
    book = sample_book.copy(tmp_path)
    assert list_executed_pages(book.build()) == ["17-study"]
    assert "There are 25 participants." in book.read_html("17-study")
    assert list_executed_pages(book.build(has_data=False)) == []
    assert "There are 25 participants." not in book.read_html("17-study")


def test_prose_edit_uses_cache_and_repository_url_enables_binder(sample_book, tmp_path):
    assert "mybinder.org" not in sample_book.read_html("03-features")
    book = sample_book.copy(tmp_path)
    book.edit("book/03-features.md", "Later:", "Afterwards:")
    book.edit("_config.yml", 'url: ""', "url: https://github.com/example/book")
    assert list_executed_pages(book.build(has_data=False)) == []
    assert "Afterwards: 2." in book.read_html("03-features")
    assert (
        "/v2/gh/example/book/main?urlpath=lab/tree/notebooks/03-features.ipynb"
        in book.read_html("03-features")
    )
    download = (book.directory / "_build/html/_sources/book/03-features.ipynb").read_text("utf-8")
    assert "(https://example.github.io/book/book/17-study.html#study-results)" in download
    binder_notebook = (book.directory / "_build/notebooks/03-features.ipynb").read_text("utf-8")
    assert "(17-study.ipynb#cell-id=cell-0)" in binder_notebook


def test_false_hidden_assertion_fails_build(sample_book, tmp_path):
    book = sample_book.copy(tmp_path)
    book.edit("book/03-features.md", "weight < 1", "weight > 1")
    result = book.build(has_data=False)
    assert result.returncode != 0
    assert "book/03-features" in result.stderr
    assert "a hidden assertion" in result.stderr


def test_cache_key_depends_on_library_source(tmp_path, monkeypatch):
    monkeypatch.setattr(intertemporal, "__file__", str(tmp_path / "__init__.py"))
    page = new_notebook(cells=[new_code_cell("1")])
    paths = []
    for source in ("x = 1", "x = 2", "x = 1"):
        (tmp_path / "model.py").write_text(source)
        paths.append(cache.compute_result_path(page, tmp_path, cache.compute_fingerprint()))
    assert paths[0] == paths[2] != paths[1]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (new_code_cell("import warnings; warnings.warn('careful')"), "careful"),
        (new_code_cell("import ipywidgets; ipywidgets.IntSlider()"), "widget"),
        (new_markdown_cell("{eval}`[1, 2]`"), "a string or a number"),
    ],
)
def test_disallowed_output_raises_and_is_not_cached(cell, message, tmp_path):
    with pytest.raises(runner.PageError, match=message):
        runner.execute_page(new_notebook(cells=[cell]), tmp_path / "result.json", tmp_path)
    assert not list(tmp_path.iterdir())


def test_peak_memory_is_recorded(sample_book):
    peak_memory_mb = json.loads(
        (sample_book.directory / "_build/executed/memory.json").read_bytes()
    )
    assert 50 < peak_memory_mb["book/03-features"] < memory.MEMORY_LIMIT_MB


def test_memory_limit_includes_subprocesses(tmp_path, monkeypatch):
    def run_with_allocation(byte_count):
        script = f"import time; data = b'x' * {byte_count}; time.sleep(1)"
        source = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {script!r}])"
        page = new_notebook(cells=[new_code_cell(source)])
        return runner.execute_page(page, tmp_path / f"{byte_count}.json", tmp_path)

    monkeypatch.setattr(memory, "MEMORY_LIMIT_MB", run_with_allocation(0) + 200)
    with pytest.raises(runner.PageError, match="Peak memory was"):
        run_with_allocation(300_000_000)
    assert [path.name for path in tmp_path.iterdir()] == ["0.json"]


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("git@github.com:example/book.git\n", "https://github.com/example/book"),
        ("https://name:token@github.com/example/book", "https://github.com/example/book"),
        ("ssh://git@gitlab.com/example/book.git", "https://gitlab.com/example/book"),
        ("/some/directory", None),
        ("", None),
    ],
)
def test_parse_repository_url(remote, expected):
    assert parse_repository_url(remote) == expected


@pytest.mark.built_book
def test_full_book_builds_without_data(book_copy):
    assert list_executed_pages(book_copy.build(has_data=False)) == []
    for source in (book_copy.directory / "book").glob("*.md"):
        datasets_match = re.search(r"^datasets:.*", source.read_text("utf-8"), re.MULTILINE)
        if datasets_match:
            assert yaml.safe_load(datasets_match[0])["datasets"][0] in book_copy.read_html(
                source.stem
            )
            assert "were not available" in book_copy.read_html(source.stem)
