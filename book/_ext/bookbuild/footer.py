"""Show the library's version and licence in the footer of every page."""

from importlib.metadata import metadata
from typing import Any

from sphinx.application import Sphinx

_INSTALL_DOCNAME = "book/install"


def setup(app: Sphinx) -> None:
    """Set the theme's `extra_footer` for each page, since its link is relative to the page."""
    app.connect("html-page-context", _set_footer)


def _set_footer(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    package = metadata("intertemporal")
    text = f"Version {package['Version']} · {package['License-Expression']} licence"
    if _INSTALL_DOCNAME in app.env.found_docs:  # A preview may lack the page.
        text += f' · <a href="{context["pathto"](_INSTALL_DOCNAME)}">Install, run and cite</a>'
    context["theme_extra_footer"] = f"<p>{text}</p>"
