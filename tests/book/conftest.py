"""A small book built with the real configuration, and a browser."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bookbuild.browser import find_chromium
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


class BookProject:
    """The sources of a book in a temporary directory."""

    def __init__(self, directory):
        self.directory = directory

    def build(self, has_data=True):
        """Build as `make book` does. Unless `has_data`, the data directory is empty."""
        data_environment = (
            {} if has_data else {"INTERTEMPORAL_DATA": str(self.directory / "no-data")}
        )
        program = shutil.which("jupyter-book", path=Path(sys.executable).parent)
        return subprocess.run(
            [program, "build", self.directory, "--warningiserror", "--keep-going"],
            env=os.environ | data_environment | {"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )

    def copy(self, directory):
        return BookProject(shutil.copytree(self.directory, directory / "copy"))

    def edit(self, name, old, new):
        path = self.directory / name
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")

    def read_html(self, page):
        return (self.directory / f"_build/html/book/{page}.html").read_text("utf-8")


def _create_project(directory):
    """Copy the configuration, extension, static files and bibliography to `directory`."""
    shutil.copy(ROOT / "_config.yml", directory)
    for name in ("_ext", "_static"):
        shutil.copytree(ROOT / "book" / name, directory / "book" / name)
    for name in ("references.bib", "bibliography.md"):
        shutil.copy(ROOT / "book" / name, directory / "book")
    return BookProject(directory)


@pytest.fixture(scope="session")
def sample_book(tmp_path_factory):
    """Return the pages in sample/, built without the real data."""
    book = _create_project(tmp_path_factory.mktemp("sample"))
    shutil.copytree(Path(__file__).with_name("sample"), book.directory / "book", dirs_exist_ok=True)
    shutil.move(book.directory / "book/_toc.yml", book.directory)
    result = book.build(has_data=False)
    assert result.returncode == 0, result.stderr
    return book


@pytest.fixture
def book_copy(tmp_path):
    """Return a copy of the real book's sources, with the cache of its last build."""
    book = _create_project(tmp_path)
    shutil.copy(ROOT / "_toc.yml", tmp_path)
    for name in ("book", "lib", "_build/executed"):
        shutil.copytree(ROOT / name, tmp_path / name, dirs_exist_ok=True)
    return book


@pytest.fixture(scope="module")
def browser():
    """Yield headless Chromium, or skip the test if it is not installed."""
    program = find_chromium()
    if program is None:
        pytest.skip(
            "Chromium is missing. Install it, or name its program in the variable CHROMIUM."
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
