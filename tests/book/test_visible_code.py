"""Visible code must run without the cells that a reader cannot see."""

from pathlib import Path

import pytest
from bookbuild.visible_code import find_hidden_dependencies
from myst_nb.core.read import read_myst_markdown_notebook
from nbformat.v4 import new_code_cell, new_notebook

PAGES = sorted((Path(__file__).parents[2] / "book").rglob("*.md"))


@pytest.mark.parametrize(
    ("hidden", "visible", "expected"),
    [
        ("x = 1", "print(x)", ["x"]),
        ("x = 1", "x = x + 1", ["x"]),
        ("x = 1", "x += 1", ["x"]),
        ("def f(): pass", "def g():\n    return f()", ["f"]),
        ("import json", "json.dumps(1)", ["json"]),
        ("table = 2", "print(table)", ["table"]),
        ("table['k'] = 2", "print(table)", ["table"]),
        ("x = 1", "x = 2\nprint(x)", []),
        ("x = 1", "for x in range(2):\n    print(x)", []),
        ("x = 1", "[x for x in range(2)], lambda x: x", []),
        ("assert all([table for table in (1, 2)])", "print(table)", []),
        ("import numpy as np", "np.ones(1)", []),
    ],
)
def test_hidden_dependencies(hidden, visible, expected):
    cells = [
        new_code_cell("import numpy as np\ntable = {}"),
        new_code_cell(hidden, metadata={"tags": ["remove-cell"]}),
        new_code_cell(visible, metadata={"tags": ["hide-input"]}),
    ]
    assert find_hidden_dependencies(new_notebook(cells=cells)) == expected


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_page_has_no_hidden_dependency(path):
    assert find_hidden_dependencies(read_myst_markdown_notebook(path.read_text("utf-8"))) == []


def test_hidden_dependency_fails_build(sample_book, tmp_path):
    book = sample_book.copy(tmp_path)
    cells = (
        "\n```{code-cell}\n:tags: [remove-cell]\nsecret = 1\n```\n\n```{code-cell}\nsecret\n```\n"
    )
    with (book.directory / "book/03-features.md").open("a", encoding="utf-8") as file:
        file.write(cells)
    result = book.build(has_data=False)
    assert result.returncode != 0
    assert "book/03-features: visible code uses secret" in result.stderr
