"""Build selected pages of the book in a separate directory, and take screenshots of them."""

import argparse
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bookbuild.browser import find_chromium
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
#: Name, window width and colour scheme for each set of screenshots.
VIEWPORTS = (("desktop", 1280, "light"), ("phone", 390, "dark"))
SCREENSHOT_HEIGHT = 1600

_UNRESOLVED_REFERENCE = re.compile(r"\[(ref\.\w+|myst\.xref_missing)\]")


def build_pages(pages: list[str], output_directory: Path) -> bool:
    """Build `pages` in `output_directory`, and return whether the build succeeded.

    Any warning is a failure, except for a reference to a page that is not in `pages`.
    """
    root_docname, *chapter_docnames = (
        f"book/{page}" for page in dict.fromkeys([*pages, "bibliography"])
    )
    toc_path = output_directory / "_toc.yml"
    chapters = (
        {"chapters": [{"file": name} for name in chapter_docnames]} if chapter_docnames else {}
    )
    toc_path.write_text(json.dumps({"format": "jb-book", "root": root_docname} | chapters), "utf-8")
    program = shutil.which("jupyter-book", path=Path(sys.executable).parent)
    options = ["-q", "--toc", str(toc_path), "--path-output", str(output_directory)]
    command = [str(program), "build", str(ROOT), *options]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stderr, end="", file=sys.stderr)
    warnings = re.findall(r".*(?:WARNING|ERROR|CRITICAL).*", result.stderr)
    return result.returncode == 0 and all(map(_UNRESOLVED_REFERENCE.search, warnings))


def save_screenshots(pages: list[str], output_directory: Path, chromium_path: str) -> None:
    """Save each of `pages`, top to bottom, as numbered PNG files in `output_directory`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path)
        for page in pages:
            name = page.replace("/", "-")
            for viewport_name, width, scheme in VIEWPORTS:
                for stale_path in output_directory.glob(f"{name}-{viewport_name}-*.png"):
                    stale_path.unlink()
                browser_page = browser.new_page(viewport={"width": width, "height": 900})
                browser_page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
                browser_page.goto((output_directory / "_build/html/book" / f"{page}.html").as_uri())
                browser_page.evaluate("window.MathJax?.startup?.promise")
                page_height = browser_page.evaluate("document.documentElement.scrollHeight")
                offsets = range(0, page_height, SCREENSHOT_HEIGHT)
                for number, offset in enumerate(offsets, 1):
                    browser_page.screenshot(
                        path=output_directory / f"{name}-{viewport_name}-{number}.png",
                        full_page=True,
                        clip={"x": 0, "y": offset, "width": width, "height": SCREENSHOT_HEIGHT},
                    )
                print(output_directory / f"{name}-{viewport_name}-{{1..{len(offsets)}}}.png")


def main() -> None:
    """Build and capture the pages that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pages", nargs="+", help="paths in book/, such as 04-posterior or manual/fit"
    )
    parser.add_argument("--out", type=Path, default=ROOT / "_build/preview")
    arguments = parser.parse_args()
    pages = [
        Path(page).as_posix().split("book/")[-1].removesuffix(".md") for page in arguments.pages
    ]
    for page in pages:
        if not (ROOT / "book" / f"{page}.md").is_file():
            parser.error(f"there is no book/{page}.md")
    output_directory = arguments.out.resolve()
    if output_directory == ROOT:
        parser.error("--out must not be the repository itself, whose _toc.yml it would replace")
    output_directory.mkdir(parents=True, exist_ok=True)
    if not build_pages(pages, output_directory):
        sys.exit("The build failed.")
    print(f"Built in {output_directory / '_build/html/book'}")
    if chromium_path := find_chromium():
        save_screenshots(pages, output_directory, chromium_path)


if __name__ == "__main__":
    main()
