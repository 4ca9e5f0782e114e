"""Each page of the manual opens with a self-contained example, and the links to it resolve."""

import ast
import re
import tempfile
from pathlib import Path

import pytest
from myst_nb.core.read import read_myst_markdown_notebook
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "book/manual").glob("*.md"))
MAX_INTRODUCTION_WORDS = 80

for_each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)


def read_cells(path):
    return read_myst_markdown_notebook(path.read_text("utf-8")).cells


def test_table_of_contents_lists_every_page():
    toc_docnames = {
        name for name in parse_toc_yaml(ROOT / "_toc.yml") if name.startswith("book/manual/")
    }
    assert toc_docnames
    assert toc_docnames == {f"book/manual/{path.stem}" for path in PAGES}


@for_each_page
def test_page_opens_with_visible_example_on_simulated_data(path):
    introduction, example, *_ = read_cells(path)
    assert re.findall(r"^#+ |^```", introduction.source, re.MULTILINE) == ["# "]
    assert len(introduction.source.split()) <= MAX_INTRODUCTION_WORDS
    assert example.cell_type == "code"
    assert not example.metadata.get("tags")
    assert "simulate" in introduction.source
    assert "simulated" in example.source.lower()
    assert isinstance(ast.parse(example.source).body[-1], ast.Expr), "The example shows no result."


@for_each_page
def test_opening_example_runs_in_empty_namespace(path, tmp_path, monkeypatch, capsys):
    working_directory = tmp_path / "working"
    working_directory.mkdir()
    monkeypatch.chdir(working_directory)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    *statements, expression = ast.parse(read_cells(path)[1].source).body
    namespace = {}
    exec(ast.unparse(statements), namespace)
    result = eval(ast.unparse(expression), namespace)
    assert result is not None
    assert tmp_path.name not in repr(result) + capsys.readouterr().out
    assert not list(working_directory.iterdir())


@pytest.mark.parametrize(
    "path", [x for x in PAGES if "```python" in x.read_text("utf-8")], ids=lambda path: path.stem
)
def test_unexecuted_code_blocks_run_in_order(path, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pattern = r"```(?:python|\{code-cell\} ipython3)\n(?!:tags: \[remove)(.*?)```"
    blocks = re.findall(pattern, path.read_text("utf-8"), re.DOTALL)
    assert len(blocks) > 1
    namespace = {"__name__": "__main__"}
    for block in blocks:
        exec(block, namespace)


@pytest.mark.built_book
@for_each_page
def test_built_page_shows_no_temporary_path(path):
    html = (ROOT / f"_build/html/book/manual/{path.stem}.html").read_text("utf-8")
    assert str(Path(tempfile.gettempdir()) / tempfile.gettempprefix()) not in html


@pytest.mark.parametrize(
    "path", [ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name
)
def test_relative_links_resolve(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
