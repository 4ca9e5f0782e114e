"""The {library-source} directive, which shows the source code of a library function."""

import inspect
import pkgutil
import textwrap

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective


def get_source(name: str) -> str:
    """Return the source code of the function or class with the dotted name `name`."""
    return textwrap.dedent(inspect.getsource(pkgutil.resolve_name(name)))


class LibrarySourceDirective(SphinxDirective):
    """Show the source of the function or class whose dotted name is the argument."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (name,) = self.arguments
        try:
            code = get_source(name)
        except (AttributeError, ImportError, TypeError) as error:
            raise self.error(f"Cannot show the source of {name}: {error}") from error
        heading = nodes.paragraph("", "From the library: ", nodes.literal(name, name))
        block = nodes.literal_block(code, code, language="python")
        return [nodes.container("", heading, block, classes=["library-source"])]


def setup(app: Sphinx) -> None:
    """Add the directive."""
    app.add_directive("library-source", LibrarySourceDirective)
