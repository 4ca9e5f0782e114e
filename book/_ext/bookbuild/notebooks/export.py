"""Write each page as a notebook, for the download button and for Binder.

The prose is converted from the built HTML, in which Sphinx has resolved every number, reference
and citation.
"""

import base64
import mimetypes
import posixpath
import re
import shutil
from copy import copy
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_notebook
from sphinx.application import Sphinx

from bookbuild.notebooks.cells import CellBuilder, link_to_cell_ids

#: The directory, in `_build` and at the root of a Binder session, that holds the notebooks.
NOTEBOOK_DIRECTORY = "notebooks"

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_USAGE_NOTE = (
    "<blockquote>Choose <em>Run › Run All Cells</em> to start the sliders and to try your own "
    "values. The numbers in the text are the book's, and do not follow your changes. Outside "
    'Binder, first <a href="{install_page}">install</a> the library <code>intertemporal</code>.'
    "</blockquote>"
)


def setup(app: Sphinx) -> None:
    """Point the theme's buttons, which it adds at priority 501, to the generated notebooks."""
    app.connect("html-page-context", _enable_download_button, priority=500)
    app.connect("html-page-context", _redirect_binder_button, priority=502)
    app.connect("build-finished", _write_notebooks)


def get_site_url(base_url: str, repository_url: str) -> str | None:
    """Return `base_url` if it is set, or else the GitHub Pages URL of `repository_url`, if any."""
    if base_url:
        return base_url.rstrip("/") + "/"
    match = re.fullmatch(r"https://github\.com/([^/]+)/([^/]+?)(?:\.git)?/?", repository_url)
    if not match:
        return None
    host = f"{match[1].lower()}.github.io"
    return f"https://{host}/" if match[2].lower() == host else f"https://{host}/{match[2]}/"


def _get_notebook_path(docname: str) -> str:
    return f"{NOTEBOOK_DIRECTORY}/{docname.removeprefix('book/')}.ipynb"


def _has_code(app: Sphinx, docname: str) -> bool:
    return "language_info" in app.env.metadata.get(docname, {})


def _enable_download_button(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    if _has_code(app, docname):
        context["ipynb_source"] = f"{docname}.ipynb"


def _redirect_binder_button(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    for group in context.get("header_buttons", []):
        for button in group.get("buttons", []):
            if button.get("text") == "Binder":
                button["url"] = button["url"].replace(f"{docname}.md", _get_notebook_path(docname))


def _write_notebooks(app: Sphinx, exception: Exception | None) -> None:
    if exception or app.builder.name != "html":
        return
    html_directory = Path(app.outdir)
    build_directory = html_directory.parent
    site = _Site(html_directory, app.env.found_docs)
    repository_url = app.config.html_theme_options["repository_url"]
    site_url = get_site_url(app.config.html_baseurl, repository_url)
    shutil.rmtree(build_directory / NOTEBOOK_DIRECTORY, ignore_errors=True)
    notebooks, downloads = {}, {}
    # Pages without code are written too, as targets for the links of the others.
    for docname in app.env.found_docs:
        page = nbformat.read(build_directory / "jupyter_execute" / f"{docname}.ipynb", 4)
        notebooks[docname] = site.build_notebook(docname, page, site_url, link_to_notebooks=True)
        if site_url:  # A downloaded notebook has no siblings, so it links to the published pages.
            downloads[docname] = site.build_notebook(
                docname, page, site_url, link_to_notebooks=False
            )
    link_to_cell_ids(notebooks)
    for docname, notebook in notebooks.items():
        _write_notebook(notebook, build_directory / _get_notebook_path(docname))
        download_path = html_directory / "_sources" / f"{docname}.ipynb"
        _write_notebook(downloads.get(docname, notebook), download_path)


def _write_notebook(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


class _Site:
    """The built HTML pages, by document name."""

    def __init__(self, html_directory: Path, docnames: set[str]) -> None:
        self._html_directory = html_directory
        self._articles = {docname: self._read_article(docname) for docname in docnames}
        self._bibliography = {
            (f"{docname}.html", str(entry["id"])): entry
            for docname, article in self._articles.items()
            for entry in article.select(".citation[id]")
        }

    def build_notebook(
        self, docname: str, page: NotebookNode, site_url: str | None, link_to_notebooks: bool
    ) -> NotebookNode:
        """Combine the prose of `docname` with the code cells of the executed `page`."""
        article = copy(self._articles[docname])
        if article.h1 and article.select_one("div.cell"):
            install_page = posixpath.relpath("book/install.html", posixpath.dirname(docname))
            article.h1.insert_after(_parse_html(_USAGE_NOTE.format(install_page=install_page)))
        self._append_references(article, docname)
        self._rewrite_links(article, docname, site_url, link_to_notebooks)
        self._embed_images(article, docname)
        builder = CellBuilder(page)
        builder.add_children(article)
        builder.flush_markdown()
        for index, cell in enumerate(builder.cells):
            cell.id = f"cell-{index}"
        return new_notebook(cells=builder.cells, metadata=_METADATA)

    def _read_article(self, docname: str) -> Tag:
        document = _parse_html((self._html_directory / f"{docname}.html").read_text("utf-8"))
        article = document.select("article.bd-article")[0]
        for element in article.select(".headerlink, .cell_input, .toctree-wrapper, script, style"):
            element.extract()
        # Run All selects the last cell, which would expand a solution if it ended the notebook.
        footer = _parse_html('<section class="navigation"><h2>Other pages</h2><ul></ul></section>')
        for label, selector in (("Previous", "a.left-prev"), ("Next", "a.right-next")):
            for link in document.select(selector):
                title = link.select(".prev-next-title")[0].decode_contents()
                item = f'<li>{label}: <a href="{link["href"]}">{title}</a></li>'
                footer.select("ul")[0].append(_parse_html(item))
        article.append(footer)
        return article

    def _append_references(self, article: Tag, docname: str) -> None:
        """List the bibliography entries that `article` cites, and link its citations to them."""
        entries = {}
        for link in article.select("a[href]"):
            url = urlsplit(urljoin(docname, str(link["href"])))
            entry = self._bibliography.get((url.path, url.fragment))
            if entry and url.path != f"{docname}.html":
                link["href"] = f"#reference-{url.fragment}"
                entries[url.fragment] = copy(entry)
                entries[url.fragment]["id"] = f"reference-{url.fragment}"
        if entries:
            section = _parse_html("<section><h2>References</h2></section>").select("section")[0]
            order = [fragment for _, fragment in self._bibliography]
            section.extend([entries[fragment] for fragment in sorted(entries, key=order.index)])
            article.select("section.navigation")[0].insert_before(section)

    def _rewrite_links(
        self, article: Tag, docname: str, site_url: str | None, link_to_notebooks: bool
    ) -> None:
        for link in article.select("a[href]"):
            href = str(link["href"])
            url = urlsplit(href)
            if url.scheme or url.netloc:
                continue
            target = urljoin(docname, url.path) if url.path else f"{docname}.html"
            is_page = target.removesuffix(".html") in self._articles
            if target == f"{docname}.html" and url.fragment:
                link["href"] = f"#{url.fragment}"
            elif is_page and link_to_notebooks:
                path = (url.path or posixpath.basename(target)).removesuffix(".html")
                link["href"] = url._replace(path=f"{path}.ipynb").geturl()
            elif site_url and not link.img:
                link["href"] = urljoin(f"{site_url}{docname}.html", href)
            else:
                link.unwrap()

    def _embed_images(self, article: Tag, docname: str) -> None:
        """Inline the images of the prose. Those of code cells are already in the outputs."""
        for image in article.select("img[src]:not(.cell img)"):
            source = str(image["src"])
            if not urlsplit(source).scheme:
                path = self._html_directory / unquote(urljoin(docname, source))
                data = base64.b64encode(path.read_bytes()).decode()
                image["src"] = f"data:{mimetypes.guess_type(path)[0]};base64,{data}"


def _parse_html(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")
