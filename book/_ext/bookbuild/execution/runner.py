"""Run a page's code and {eval} roles in a kernel, and save the outputs.

MyST-NB can cache a page or evaluate roles in it, but not both. Here each role becomes a separate
cell, so one cached run serves both.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

import intertemporal
from bookbuild.execution import memory

EVAL_ROLE = re.compile(r"\{eval\}`([^`]+)`")
#: The MIME type of an explorer's reference frames, which the browser tests read.
REFERENCE_MIME_TYPE = "application/x-explorer-reference+json"
CELL_TIMEOUT_SECONDS = 900

_SETUP_SOURCE = (
    "from bookbuild.execution import kernel as _book; "
    f"_book.configure_kernel({REFERENCE_MIME_TYPE!r})"
)
_ENVIRONMENT = {
    "INTERTEMPORAL_STATIC": "1",
    "TQDM_DISABLE": "1",
    "OPENBLAS_NUM_THREADS": "1",  # Two pages already run at once.
    # The kernel must import the library that was fingerprinted.
    "PYTHONPATH": os.pathsep.join(
        map(str, [Path(__file__).parents[2], Path(intertemporal.__file__).parents[1]])
    ),
}


class PageError(Exception):
    """A page's code failed, exceeded the memory limit, or produced disallowed output."""


def find_text_fields(cell: NotebookNode) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield (dictionary, key) for the prose, caption and alt text of `cell`, where roles occur."""
    if cell.cell_type == "markdown":
        yield cell, "source"
    options = cell.metadata.get("mystnb", {})
    for group, key in (("figure", "caption"), ("image", "alt")):
        if key in options.get(group, {}):
            yield options[group], key


def list_steps(page: NotebookNode) -> list[tuple[str, bool]]:
    """Return (source, whether it is expected to raise) for each cell and role of `page`."""
    steps = []
    for cell in page.cells:
        if cell.cell_type == "code":
            steps.append((cell.source, "raises-exception" in cell.metadata.get("tags", [])))
        for container, key in find_text_fields(cell):
            for expression in EVAL_ROLE.findall(container[key]):
                argument = " ".join(expression.splitlines())
                steps.append((f"_book.display_inline_value({argument})", False))
    return steps


def execute_page(page: NotebookNode, result_path: Path, working_directory: Path) -> int:
    """Execute `page` in `working_directory`, and return its peak memory in MB.

    The outputs are saved at `result_path` only if every check passes.
    """
    cells = [
        new_code_cell(source, metadata={"tags": ["raises-exception"] if expects_error else []})
        for source, expects_error in list_steps(page)
    ]
    client = NotebookClient(
        new_notebook(cells=[new_code_cell(_SETUP_SOURCE), *cells]),
        kernel_name="python3",
        timeout=CELL_TIMEOUT_SECONDS,
        record_timing=False,
        resources={"metadata": {"path": str(working_directory)}},
        extra_arguments=["--log-level=ERROR"],
    )
    try:
        with memory.MemoryMonitor(lambda: _get_kernel_pid(client)) as monitor:
            client.execute(env=os.environ | _ENVIRONMENT)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        raise PageError(str(error)) from error
    if monitor.peak_mb > memory.MEMORY_LIMIT_MB:
        raise PageError(
            f"Peak memory was {monitor.peak_mb:,} MB; the limit for a notebook in Binder is "
            f"{memory.MEMORY_LIMIT_MB:,} MB."
        )
    executed_cells = client.nb.cells[1:]
    for cell in executed_cells:
        _check_outputs(cell)
    temporary_path = result_path.with_suffix(".partial")
    temporary_path.write_text(json.dumps([cell.outputs for cell in executed_cells]), "utf-8")
    temporary_path.replace(result_path)
    return monitor.peak_mb


def _get_kernel_pid(client: NotebookClient) -> int | None:
    """Return the kernel's process id, or None before it starts and after it is shut down."""
    return getattr(getattr(client.km, "provisioner", None), "pid", None)


def _check_outputs(cell: NotebookNode) -> None:
    """Raise `PageError` if `cell` wrote to stderr, showed a widget or had an unexpected error."""
    for output in cell.outputs:
        if output.get("name") == "stderr":
            problem = f"wrote to stderr:\n{output.text}"
        elif "application/vnd.jupyter.widget-view+json" in output.get("data", {}):
            problem = "showed a widget or a progress bar, which cannot work in a built page."
        elif output.output_type == "error" and not cell.metadata.tags:
            problem = f"failed to show its result: {output.ename}: {output.evalue}"
        else:
            continue
        raise PageError(f"The cell\n\n{cell.source}\n\n{problem}")
