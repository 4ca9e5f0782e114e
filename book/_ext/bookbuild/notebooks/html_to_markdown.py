"""Convert the HTML of a built page to Markdown that JupyterLab renders without extensions."""

import re
import textwrap
from collections.abc import Iterable

from bs4 import Comment, Tag
from bs4.element import PageElement

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_BLOCK_TAGS = {
    *HEADING_TAGS,
    *("aside", "blockquote", "dd", "details", "div", "dl", "dt", "figcaption", "figure", "hr"),
    *("nav", "ol", "p", "pre", "section", "summary", "table", "ul"),
}
# Markdown's `*` is not parsed as emphasis between a letter and punctuation; these tags always are.
_PRESERVED_INLINE_TAGS = {"b", "em", "i", "kbd", "strong", "sub", "sup"}
# JupyterLab reads \[ and \( as math delimiters, and pairs dollar signs within one element.
_ENTITIES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", "$": "<span>&#36;</span>"} | {x: f"&#{ord(x)};" for x in "[]\\"}
)


def convert_blocks(nodes: Iterable[PageElement], separator: str = "\n\n") -> str:
    """Convert sibling nodes. Each run of inline nodes becomes one paragraph."""
    blocks = [""]
    for node in nodes:
        if isinstance(node, Tag) and node.name in _BLOCK_TAGS:
            blocks += [format_anchor(node), _convert_block(node), ""]
        else:
            blocks[-1] += convert_inline([node])
    return separator.join(filter(None, map(str.strip, blocks)))


def convert_inline(nodes: Iterable[PageElement]) -> str:
    """Convert sibling nodes to a single line of Markdown."""
    return "".join(map(_convert_inline_node, nodes))


def format_anchor(element: Tag) -> str:
    """Return an empty link target with the `id` of `element`, or "" if it has none."""
    return f'<div id="{element["id"]}"></div>' if element.has_attr("id") else ""


def has_class(element: Tag, name: str) -> bool:
    """Return whether `name` is one of the CSS classes of `element`."""
    return name in element.get_attribute_list("class")


def _convert_block(element: Tag) -> str:
    if has_class(element, "math"):
        return _convert_equation(element)
    if has_class(element, "admonition-title") or element.name == "summary":
        return f"<strong>{convert_inline(element.children).strip()}</strong>"
    if has_class(element, "admonition") or element.name in ("blockquote", "dd"):
        return textwrap.indent(convert_blocks(element.children), "> ", lambda _: True)
    if has_class(element, "sig"):
        return _format_code(element.get_text())
    if has_class(element, "citation"):
        return convert_blocks(element.find_all("p"))
    if element.name in HEADING_TAGS:
        return f"{'#' * int(element.name[1])} {convert_inline(element.children).strip()}"
    match element.name:
        case "pre":
            return _convert_code_block(element)
        case "ol" | "ul":
            return _convert_list(element)
        case "table":
            return _convert_table(element)
        case "hr":
            return "---"
    return convert_blocks(element.children)


def _convert_equation(element: Tag) -> str:
    """Write the TeX on one line, so that no list or quotation prefix ends up inside it."""
    tex = "".join(element.find_all(string=True, recursive=False)).strip()
    tex = re.sub(r"(?<!\\)%.*", "", tex.removeprefix(r"\[").removesuffix(r"\]"))
    number = element.select_one(".eqno")
    tag = rf" \tag{{{number.get_text().strip('()')}}}" if number else ""
    return f"$${' '.join(tex.split())}{tag}$$"


def _convert_code_block(element: Tag) -> str:
    classes = " ".join(str(parent.get("class", "")) for parent in element.parents)
    match = re.search(r"highlight-(\w+)", classes)
    language = re.sub("ipython3|default", "python", match[1]) if match else ""
    code = element.get_text().rstrip()
    fence = "```" + max(re.findall("`{3,}", code), key=len, default="")
    return f"{fence}{language}\n{code}\n{fence}"


def _convert_list(element: Tag) -> str:
    items = []
    start = int(str(element.get("start", "1")))
    for number, item in enumerate(element.find_all("li", recursive=False), start):
        marker = f"{number}. " if element.name == "ol" else "- "
        items.append(marker + textwrap.indent(convert_blocks(item), " " * len(marker)).lstrip())
    return "\n".join(items)


def _convert_table(element: Tag) -> str:
    rows = [
        [convert_blocks(cell, "<br>") for cell in row.find_all(["th", "td"])]
        for row in element.find_all("tr")
    ]
    column_count = max(map(len, rows))
    header = rows.pop(0) if element.thead else [""] * column_count
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|").replace("\n", " ") for cell in row) + " |"
        for row in [header, [":--"] * column_count, *rows]
    ]
    caption = convert_blocks(element.caption) if element.caption else ""
    return caption + "\n\n" + "\n".join(lines)


def _convert_inline_node(node: PageElement) -> str:
    if not isinstance(node, Tag):
        return "" if isinstance(node, Comment) else _escape_text(str(node))
    if node.name in ("script", "style"):
        return ""
    if has_class(node, "math"):
        tex = " ".join(node.get_text()[2:-2].split())
        # A vertical bar would end a table cell.
        return "$" + tex.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}") + "$"
    if node.name == "code":
        return _format_code(node.get_text())
    if node.name in ("br", "img"):
        return str(node)
    text = convert_inline(node.children)
    if has_class(node, "caption-number"):
        return f"<strong>{text.strip()}</strong> "
    if node.name == "a" and node.has_attr("href"):
        target = str(node["href"]).replace("(", "%28").replace(")", "%29").replace(" ", "%20")
        return f"[{text}]({target})"
    if node.name in _PRESERVED_INLINE_TAGS:
        return f"<{node.name}>{text}</{node.name}>"
    if node.has_attr("id") and not text:
        return f'<span id="{node["id"]}"></span>'
    return text


def _format_code(code: str) -> str:
    code = " ".join(code.split())
    return f"`` {code} ``" if "`" in code else f"`{code}`"


def _escape_text(text: str) -> str:
    text = re.sub(r"[ \t\r\n]+", " ", text).translate(_ENTITIES)
    text = re.sub(r"[`*_~]|!$", r"\\\g<0>", text)
    # These characters would start a heading, a quotation or a list at the start of a paragraph.
    return re.sub(r"^( ?| ?\d+(?=[.)](?: |$)))([#>+-]|(?<=\d)[.)])", r"\1\\\2", text)
