"""The map covers both papers, and everything that it names exists."""

import ast
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

from intertemporal.models import CATALOGUE

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "book/map.md").read_text("utf-8")
MAP = tomllib.loads(re.search(r'MAP = """(.*?)"""', PAGE, re.DOTALL)[1])
ENTRIES = {f"{paper}: {item}": entry for paper in MAP for item, entry in MAP[paper].items()}
NUMBERED_ITEMS = {
    "vieider2023": {"Equation": range(1, 20), "Figure": range(1, 13)},
    "vincent2020": {"Equation": [*range(1, 9), "A1", "B2", "B3", "B4"], "Figure": range(1, 7)},
}


def find_labels(page):
    """Return the equation labels and the figure labels of `page`."""
    text = (ROOT / f"book/{page}.md").read_text("utf-8")
    patterns = {"equations": r"^\$\$ \((\S+)\)$", "figures": r"^ +:?name: (\S+)$"}
    return {kind: set(re.findall(x, text, re.MULTILINE)) for kind, x in patterns.items()}


def list_function_names(path):
    module = ast.parse((ROOT / "tests" / path).read_text("utf-8"))
    return {node.name for node in module.body if isinstance(node, ast.FunctionDef)}


@pytest.mark.parametrize("paper", NUMBERED_ITEMS)
def test_map_lists_numbered_items_in_order(paper):
    expected = [f"{kind} {n}" for kind, numbers in NUMBERED_ITEMS[paper].items() for n in numbers]
    assert [item for item in MAP[paper] if not item.startswith("Appendix")] == expected


def test_only_screenshot_entry_lacks_code_and_test():
    incomplete_items = [
        item for item, entry in ENTRIES.items() if not {"code", "test"} <= set(entry)
    ]
    assert incomplete_items == ["vieider2023: Figure 2"]


@pytest.mark.parametrize("item", ENTRIES)
def test_entry_references_resolve(item):
    entry = ENTRIES[item]
    assert set(entry) <= {"what", "page", "equations", "figures", "note", "code", "model", "test"}
    assert f"file: book/{entry['page']}\n" in (ROOT / "_toc.yml").read_text("utf-8")
    assert {"equations", "figures", "note"} & set(entry)
    for kind, page_labels in find_labels(entry["page"]).items():
        assert set(entry.get(kind, [])) <= page_labels
    for name in entry.get("code", []):
        assert callable(pkgutil.resolve_name(f"intertemporal:{name}"))
    assert entry.get("model") in {None, *CATALOGUE}
    if "test" in entry:
        path, name = entry["test"].split("::")
        assert name.startswith("test_")
        assert name in list_function_names(path)
