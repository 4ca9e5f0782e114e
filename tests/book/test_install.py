"""The install page, the citation file and the footer agree with pyproject.toml."""

import tomllib
from pathlib import Path

import pytest
import yaml
from bookbuild.repository import expand_placeholders
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PAGE = (ROOT / "book/install.md").read_text("utf-8")


def test_citation_file_matches_project_metadata():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert {"cff-version", "message", "title", "authors"} <= set(citation)
    assert citation["version"] == PROJECT["version"]
    assert citation["license"] == PROJECT["license"]
    author = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))["author"]
    assert citation["authors"] == [{"name": author}]


def test_install_page_matches_project_metadata():
    assert f"Python {PROJECT['requires-python'].removeprefix('>=')} or later" in PAGE
    assert f"{PROJECT['license']} licence" in PAGE
    for extra in PROJECT["optional-dependencies"]:
        assert f".[{extra}]" in PAGE


def test_install_page_has_no_url_without_repository():
    page = expand_placeholders(PAGE, "")
    assert "python -m pip install .\n" in page
    assert "://" not in page
    assert "% repository" not in page


def test_built_page_uses_configured_repository_url(sample_book, tmp_path):
    book = sample_book.copy(tmp_path)
    book.edit("book/03-features.md", "\n# 3", "\n% repository-installation\n\n# 3")
    book.edit("_config.yml", 'url: ""', "url: https://github.com/example/book")
    result = book.build(has_data=False)
    assert result.returncode == 0, result.stderr
    text = BeautifulSoup(book.read_html("03-features"), "html.parser").article.text
    assert 'python -m pip install "git+https://github.com/example/book"' in text


@pytest.mark.parametrize("page", ["03-features", "17-study", "bibliography", "../search"])
def test_footer_shows_version_and_licence(sample_book, page):
    footer = BeautifulSoup(sample_book.read_html(page), "html.parser").select_one(
        "footer .extra_footer"
    )
    assert f"Version {PROJECT['version']} · {PROJECT['license']} licence" in footer.text
