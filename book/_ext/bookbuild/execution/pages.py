"""Give MyST-NB each page with its outputs, or a notice if its data are missing."""

import functools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from myst_nb.core.read import read_myst_markdown_notebook
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from bookbuild.execution import cache, runner
from intertemporal import datasets

MAX_CONCURRENT_PAGES = 2

_LOGGER = logging.getLogger(__name__)
_MISSING_DATA_NOTICE = """\
{labels}
{title}

````{{warning}}
This page analyses real data, which were not available when this copy of the book was built.
Its text and results are left out, and no simulated data stand in for them.

{reasons}

Once the data are in place, build the book again.
````
"""


def setup(app: Sphinx) -> None:
    """Read Markdown through `read_page`, and execute pages before Sphinx reads them."""
    app.connect("config-inited", _register_reader, priority=400)
    app.connect("env-get-outdated", _list_outdated_pages)
    app.connect("env-before-read-docs", _execute_pages)


def read_page(text: str, cache_directory: str, fingerprint: str) -> NotebookNode:
    """Return `text` as a notebook with its cached outputs, and each {eval} role's value."""
    page = _parse_page(text)
    if not runner.list_steps(page):
        return page
    result_path = cache.compute_result_path(page, Path(cache_directory), fingerprint)
    outputs = iter(cache.load_step_outputs(result_path))
    for index, cell in enumerate(page.cells):
        if cell.cell_type == "code":
            cell.outputs = next(outputs)
        for container, key in runner.find_text_fields(cell):
            container[key] = runner.EVAL_ROLE.sub(
                lambda _: _format_inline_value(next(outputs)), container[key]
            )
        bundles = [output.get("data", {}) for output in cell.get("outputs", [])]
        for bundle in bundles:
            bundle.pop(runner.REFERENCE_MIME_TYPE, None)
        is_markdown_output = bundles and all("text/markdown" in bundle for bundle in bundles)
        if is_markdown_output and "remove-input" in cell.metadata.get("tags", []):
            page.cells[index] = new_markdown_cell("\n\n".join(b["text/markdown"] for b in bundles))
    page.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    return page


def _format_inline_value(outputs: list[NotebookNode]) -> str:
    """Return the value in a role's `outputs` as escaped Markdown, with Unicode minus signs."""
    text = re.sub(r"(?<![\w.%])-(?=\d)", "−", outputs[-1].data["text/plain"])
    return re.sub(r"([\\`*_<\[\]$|])", r"\\\1", text)


def _parse_page(text: str) -> NotebookNode:
    """Parse `text` as a notebook. If its data are missing, return only its title and a notice."""
    page = read_myst_markdown_notebook(text, add_source_map=True)
    study_names = page.metadata.get("datasets", [])
    reasons = list(filter(None, map(_find_unavailability_reason, study_names)))
    if not reasons:
        return page
    prose = "\n".join(cell.source for cell in page.cells if cell.cell_type == "markdown")
    notice = _MISSING_DATA_NOTICE.format(
        # Links from other pages to this page's sections lead to the notice.
        labels="\n".join(re.findall(r"^\([^()\s]+\)=$", prose, re.MULTILINE)),
        title=re.findall(r"^# .*", prose, re.MULTILINE)[0],
        reasons="\n\n".join(f"```text\n{reason}\n```" for reason in reasons),
    )
    return read_myst_markdown_notebook(notice, add_source_map=True)


@functools.cache
def _find_unavailability_reason(study_name: str) -> str | None:
    """Return the error message from loading `study_name`, or None if it loads."""
    try:
        datasets.load(study_name)
    except datasets.DataUnavailable as error:
        return str(error)
    return None


def _register_reader(app: Sphinx, config: Config) -> None:
    cache_directory = Path(app.outdir).parent / cache.DIRECTORY_NAME
    cache_directory.mkdir(parents=True, exist_ok=True)
    reader_arguments = {
        "cache_directory": str(cache_directory),
        "fingerprint": cache.compute_fingerprint(),
    }
    config.nb_custom_formats = {".md": [f"{__name__}.read_page", reader_arguments]}


def _list_outdated_pages(app: Sphinx, env: BuildEnvironment, *_: object) -> set[str]:
    """Return every page: the availability of its data may change, and its warnings must repeat."""
    return env.found_docs


def _execute_pages(app: Sphinx, env: BuildEnvironment, docnames: list[str]) -> None:
    reader_arguments = app.config.nb_custom_formats[".md"][1]
    cache_directory = Path(reader_arguments["cache_directory"])
    source_paths = {docname: Path(env.doc2path(docname)) for docname in docnames}
    pages = {
        docname: _parse_page(path.read_text("utf-8")) for docname, path in source_paths.items()
    }
    result_paths = {
        docname: cache.compute_result_path(page, cache_directory, reader_arguments["fingerprint"])
        for docname, page in pages.items()
        if runner.list_steps(page)
    }

    memory_path = cache_directory / cache.MEMORY_FILE_NAME
    peak_memory_mb = json.loads(memory_path.read_bytes()) if memory_path.exists() else {}

    def try_execute(docname: str) -> str | None:
        start_time = time.perf_counter()
        try:
            peak_memory_mb[docname] = runner.execute_page(
                pages[docname], result_paths[docname], source_paths[docname].parent
            )
        except runner.PageError as error:
            return f"{docname}: {error}"
        duration = time.perf_counter() - start_time
        _LOGGER.info(
            "executed %s in %.1f s, using %d MB", docname, duration, peak_memory_mb[docname]
        )
        return None

    # The slowest pages fit real data and come late in the book, so start from the end.
    pending = {path: docname for docname, path in sorted(result_paths.items()) if not path.exists()}
    with ThreadPoolExecutor(MAX_CONCURRENT_PAGES) as pool:
        failures = list(filter(None, pool.map(try_execute, reversed(pending.values()))))
    memory_path.write_text(json.dumps(peak_memory_mb, indent=1, sort_keys=True), "utf-8")
    if failures:
        raise SystemExit("\n\n".join(failures))  # Avoids Sphinx's long traceback.
    cache.write_index(cache_directory, result_paths)
    cache.remove_stale_results(cache_directory, result_paths, reader_arguments["fingerprint"])
