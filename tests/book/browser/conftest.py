"""Built pages in Chromium, from file://. Those of the real book need `make test-book`."""

import re
from pathlib import Path

import pytest
from bookbuild.execution.cache import load_page_outputs
from bookbuild.execution.runner import REFERENCE_MIME_TYPE
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[3]
PAGES = [
    pytest.param(("sample", "book/03-features"), id="sample"),
    pytest.param(("sample", "book/04-navigation"), id="sample-navigation"),
    pytest.param(("sample", "book/17-study"), id="sample-without-data"),
    *(
        pytest.param(("book", docname), id=docname, marks=pytest.mark.built_book)
        for docname in parse_toc_yaml(ROOT / "_toc.yml")
    ),
]
EXPAND_FOLDS_SCRIPT = """() => {
    for (const fold of document.querySelectorAll("details, .toggle-hidden")) {
        fold.open = true;
        fold.classList.remove("toggle-hidden");
    }
}"""


class BrowserTab:
    """An open page, with its script errors, console errors and failed requests in `errors`."""

    def __init__(self, browser, directory, docname, **options):
        self.errors = []
        self.page = browser.new_page(**options)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.on("requestfailed", lambda request: self.errors.append(request.url))
        self.page.route(re.compile(r"^(?!file:)"), lambda route: route.abort())
        self.page.goto((directory / f"_build/html/{docname}.html").as_uri())
        self.explorers = self.page.locator(".explorer").all()
        bundles = [
            x.get("data", {}) for x in load_page_outputs(directory / "_build/executed", docname)
        ]
        self.references = [
            bundle[REFERENCE_MIME_TYPE] for bundle in bundles if REFERENCE_MIME_TYPE in bundle
        ]

    def expand_folds(self):
        self.page.evaluate(EXPAND_FOLDS_SCRIPT)

    def wait_for_mathjax(self):
        self.page.evaluate("window.MathJax?.startup?.promise")


@pytest.fixture
def open_tab(browser):
    """Yield a function that opens the page `docname` of the book in `directory`."""
    yield lambda directory, docname, **options: BrowserTab(browser, directory, docname, **options)
    for context in browser.contexts:
        context.close()


@pytest.fixture(params=PAGES)
def page_location(request):
    """Return the book's directory and the document name of each page in turn."""
    site, docname = request.param
    return request.getfixturevalue("sample_book").directory if site == "sample" else ROOT, docname
