"""The book's Sphinx extension. docs/building.md describes its features."""

from typing import Any

_MODULES = (
    "execution.pages",
    "notebooks.export",
    "numbering",
    "repository",
    "footer",
    "library_source",
    "visible_code",
    "responsive_images",
    "api_links",
    "search",
)


def setup(app: Any) -> None:
    """Load each module by name, so that a kernel can import `execution.kernel` without Sphinx."""
    for module_name in _MODULES:
        app.setup_extension(f"{__name__}.{module_name}")
