"""Assemble a notebook's cells from a page's HTML and its executed code cells."""

import re
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from bookbuild.notebooks.assertions import remove_assertions
from bookbuild.notebooks.html_to_markdown import (
    HEADING_TAGS,
    convert_blocks,
    convert_inline,
    format_anchor,
    has_class,
)

_MIME_TYPES = {
    *("image/jpeg", "image/png", "image/svg+xml"),
    *("text/html", "text/latex", "text/markdown", "text/plain"),
}
# JupyterLab shows the first line of a collapsed cell.
_COLLAPSED_CODE_COMMENT = "# Click to show the code.\n"
_ANCHOR = re.compile(r'<(?:div|span) id="([^"]+)"></(?:div|span)>\s*')
_NOTEBOOK_LINK = re.compile(r"(?<=\]\()([^():]+)\.ipynb#([^()]+)(?=\))")


class CellBuilder:
    """Append cells in reading order. Prose is split at headings, link targets and code."""

    def __init__(self, executed_page: NotebookNode) -> None:
        self.cells: list[NotebookNode] = []
        self._code_cells = _iterate_rendered_code_cells(executed_page)
        self._blocks: list[str] = []
        self._anchors: list[str] = []
        self._section_title = ""
        self._section_level = 1
        self._collapsed_level: int | None = None

    def add_children(self, parent: Tag) -> None:
        """Append the content of `parent`."""
        for node in list(parent.children):
            if not isinstance(node, Tag):
                self.add_markdown(convert_blocks([node]))
            elif node.name in HEADING_TAGS:
                self._section_title = convert_inline(node.children).strip()
                self._section_level = int(node.name[1])
                self.add_heading(self._section_title, self._section_level)
            elif node.name == "span" and not node.contents:
                self._anchors.append(format_anchor(node))
            elif has_class(node, "cell"):
                self._add_code_cell(node)
            elif has_class(node, "exercise") or has_class(node, "solution"):
                self._add_exercise_or_solution(node)
            elif node.name == "section" or node.select_one("div.cell"):
                self._anchors.append(format_anchor(node))
                self.add_children(node)
            else:
                self.add_markdown(convert_blocks([node]))

    def add_heading(self, title: str, level: int) -> None:
        """Start a Markdown cell with a heading."""
        self.flush_markdown()
        self._collapsed_level = None
        self.add_markdown(f"{'#' * level} {title}")

    def add_markdown(self, text: str) -> None:
        """Append `text`, and the link targets that precede it, to the current Markdown cell."""
        if text:
            self._end_collapsed_section()
            if any(self._anchors) or _ANCHOR.match(text):
                self.flush_markdown()
            self._blocks += [*filter(None, self._anchors), text]
            self._anchors = []

    def flush_markdown(self) -> None:
        """End the current Markdown cell."""
        if self._blocks:
            self.cells.append(new_markdown_cell("\n\n".join(self._blocks)))
            self._blocks = []

    def _end_collapsed_section(self) -> None:
        """A collapsed heading hides all cells up to the next heading, so insert one if needed."""
        if self._collapsed_level:
            self.add_heading(f"{self._section_title} (continued)", self._collapsed_level)

    def _add_exercise_or_solution(self, element: Tag) -> None:
        is_solution = has_class(element, "solution")
        level = min(self._section_level + 1 + is_solution, 6)
        title = element.select(".admonition-title")[0]
        self._anchors.append(format_anchor(element))
        for tag in title.select("a, .caption-number"):
            tag.unwrap()
        self.add_heading(" ".join(convert_inline(title.children).split()), level)
        if is_solution:
            self.flush_markdown()
            self.cells[-1].metadata["jp-MarkdownHeadingCollapsed"] = True
        title.extract()
        for content in element.find_all("section", recursive=False):
            del content["id"]  # sphinx-exercise repeats the same id in every exercise.
        self.add_children(element)
        self._collapsed_level = level if is_solution else None

    def _add_code_cell(self, element: Tag) -> None:
        cell = next(self._code_cells)
        tags = set(cell.metadata.get("tags", []))
        source = remove_assertions(cell.source)
        if not source:
            return
        self._end_collapsed_section()
        self._anchors += map(format_anchor, element.select("figure"))
        self._blocks += filter(None, self._anchors)
        self._anchors = []
        self.flush_markdown()
        outputs = [] if "remove-output" in tags else list(map(_convert_output, cell.outputs))
        result = new_code_cell(source, outputs=outputs)
        if tags & {"hide-input", "hide-cell", "remove-input"}:
            result.metadata["jupyter"] = {"source_hidden": True}
            result.source = source if source.startswith("%%") else _COLLAPSED_CODE_COMMENT + source
        if "raises-exception" in tags:
            result.metadata["tags"] = ["raises-exception"]
        self.cells.append(result)
        self.add_markdown(convert_blocks(element.select("figcaption")))


def link_to_cell_ids(notebooks: dict[str, NotebookNode]) -> None:
    """Rewrite links between `notebooks`, which are keyed by document name, to `#cell-id=`.

    JupyterLab finds an HTML id only in a rendered cell, so not in a notebook that it is opening.
    """
    cell_ids = {}
    for docname, notebook in notebooks.items():
        for cell, next_cell in zip(
            notebook.cells, [*notebook.cells[1:], notebook.cells[-1]], strict=True
        ):
            for anchor in _ANCHOR.finditer(cell.source):
                # A figure's anchor ends the Markdown cell before its code cell.
                is_trailing = anchor.end() == len(cell.source)
                cell_ids[docname, anchor[1]] = (next_cell if is_trailing else cell).id

    def rewrite_link(docname: str, link: re.Match[str]) -> str:
        cell_id = cell_ids.get((urljoin(docname, link[1]), link[2]))
        return f"{link[1]}.ipynb#cell-id={cell_id}" if cell_id else link[0]

    for docname, notebook in notebooks.items():
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _NOTEBOOK_LINK.sub(partial(rewrite_link, docname), cell.source)


def _iterate_rendered_code_cells(page: NotebookNode) -> Iterator[NotebookNode]:
    """Yield the code cells for which MyST-NB writes a `div.cell`."""
    for cell in page.cells:
        tags = set(cell.metadata.get("tags", []))
        is_removed = "remove-cell" in tags or {"remove-input", "remove-output"} <= tags
        if cell.cell_type == "code" and not is_removed:
            yield cell


def _convert_output(output: NotebookNode) -> NotebookNode:
    """Keep the standard MIME types, and reduce an explorer to the image of its initial frame."""
    output = deepcopy(output)
    if "execution_count" in output:
        output.execution_count = None
    if "data" in output:
        output.data = {key: value for key, value in output.data.items() if key in _MIME_TYPES}
        output.metadata.get("image/png", {}).pop("narrow", None)  # The rendering for phones.
        html = output.data.get("text/html", "")
        # JupyterLab runs no script in the saved output of an untrusted notebook.
        if 'class="explorer"' in html:
            output.data["text/html"] = str(BeautifulSoup(html, "html.parser").img)
    return output
