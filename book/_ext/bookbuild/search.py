"""Keep folded code and TeX out of the search index. search.js ranks the results."""

from pathlib import Path

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.config import Config

_UNINDEXED_NODES = (HideCodeCellNode, nodes.math, nodes.math_block)


class FilteredIndexBuilder(StandaloneHTMLBuilder):
    """The HTML builder, with the content of `_UNINDEXED_NODES` hidden from its indexer."""

    def index_page(self, pagename: str, doctree: nodes.document, title: str) -> None:
        excluded = doctree.findall(lambda node: isinstance(node, _UNINDEXED_NODES))
        saved_children = [(node, node.children) for node in excluded]
        for node, _ in saved_children:
            node.children = []
        super().index_page(pagename, doctree, title)
        for node, children in saved_children:
            node.children = children


def setup(app: Sphinx) -> None:
    """Replace the HTML builder and the search page's scorer."""
    app.add_builder(FilteredIndexBuilder, override=True)
    app.connect("config-inited", _set_scorer)


def _set_scorer(app: Sphinx, config: Config) -> None:
    config.html_search_scorer = str(Path(__file__).with_suffix(".js"))
