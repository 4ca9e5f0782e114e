"""Serve each figure's narrow rendering to narrow screens, through a <picture> element."""

import re
from base64 import b64decode
from hashlib import sha256
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from bookbuild.execution import cache

#: Below this window width, a desktop figure's labels would be under 11 px. See also book.css.
MEDIA_QUERY = "(max-width: 700px)"

# MyST-NB names an image file after the SHA-256 hash of its content.
_IMAGE_TAG = re.compile(r'<img [^>]*?src="(?P<directory>[./]*_images)/(?P<hash>\w{64})\.png"[^>]*>')


def setup(app: Sphinx) -> None:
    """Rewrite each page's images once its body is HTML."""
    app.connect("html-page-context", _add_narrow_sources)


def load_narrow_renderings(cache_directory: Path, docname: str) -> dict[str, dict[str, Any]]:
    """Return the narrow renderings of the page `docname`, keyed by the hash of each desktop PNG."""
    return {
        sha256(b64decode(output.data["image/png"])).hexdigest(): narrow
        for output in cache.load_page_outputs(cache_directory, docname)
        if (narrow := output.get("metadata", {}).get("image/png", {}).get("narrow"))
    }


def _add_narrow_sources(
    app: Sphinx, docname: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    if not _IMAGE_TAG.search(context.get("body", "")):
        return
    renderings = load_narrow_renderings(Path(app.outdir).parent / cache.DIRECTORY_NAME, docname)
    image_directory = Path(app.outdir) / "_images"
    image_directory.mkdir(exist_ok=True)

    def wrap_image(match: re.Match[str]) -> str:
        narrow = renderings.get(match["hash"])
        if narrow is None:
            return match[0]
        content = b64decode(narrow["png"])
        file_name = f"{sha256(content).hexdigest()}.png"
        (image_directory / file_name).write_bytes(content)
        return (
            f'<picture><source media="{MEDIA_QUERY}" srcset="{match["directory"]}/{file_name} 2x" '
            f'width="{narrow["width"]}" height="{narrow["height"]}">{match[0]}</picture>'
        )

    context["body"] = _IMAGE_TAG.sub(wrap_image, context["body"])
