"""The cache of outputs in `_build/executed`, keyed by a page's code and by its environment."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from nbformat import NotebookNode, from_dict

import intertemporal
from bookbuild.execution import runner

#: The name of the cache's directory in `_build`.
DIRECTORY_NAME = "executed"
#: The file that maps each document name to its peak memory in MB.
MEMORY_FILE_NAME = "memory.json"

_INDEX_FILE_NAME = "index.json"


def compute_fingerprint() -> str:
    """Return a hash of the library, the code that runs a page, and the installed packages."""
    library_directory = Path(intertemporal.__file__).parent
    paths = [x for x in sorted(library_directory.rglob("*.*")) if "__pycache__" not in x.parts]
    digest = hashlib.sha256()
    for path in [*paths, *map(Path(__file__).with_name, ["runner.py", "kernel.py", "reflow.py"])]:
        digest.update(path.read_bytes())
    digest.update(str(sorted({(x.name, x.version) for x in distributions()})).encode())
    return digest.hexdigest()


def compute_result_path(page: NotebookNode, cache_directory: Path, fingerprint: str) -> Path:
    """Return the file in `cache_directory` for the outputs of `page` under `fingerprint`."""
    key = hashlib.sha256(json.dumps([fingerprint, runner.list_steps(page)]).encode()).hexdigest()
    return cache_directory / f"{key[:24]}.json"


def load_step_outputs(result_path: Path) -> list[list[NotebookNode]]:
    """Return the outputs that `result_path` stores for each step."""
    return from_dict(json.loads(result_path.read_bytes()))


def load_page_outputs(cache_directory: Path, docname: str) -> list[NotebookNode]:
    """Return all outputs of the page `docname` in the last build, in order."""
    file_name = json.loads((cache_directory / _INDEX_FILE_NAME).read_bytes()).get(docname)
    step_outputs = load_step_outputs(cache_directory / file_name) if file_name else []
    return [output for outputs in step_outputs for output in outputs]


def write_index(cache_directory: Path, result_paths: Mapping[str, Path]) -> None:
    """Record `result_paths`, which is keyed by document name, for `load_page_outputs`."""
    index = {docname: path.name for docname, path in result_paths.items()}
    (cache_directory / _INDEX_FILE_NAME).write_text(json.dumps(index, indent=1), "utf-8")


def remove_stale_results(
    cache_directory: Path, result_paths: Mapping[str, Path], fingerprint: str
) -> None:
    """Delete the results that are not in `result_paths`, once for each new `fingerprint`.

    Under an unchanged fingerprint, a page whose data are missing retains its earlier results.
    """
    stamp_path = cache_directory / f"{fingerprint}.stamp"
    if not stamp_path.exists():
        for path in set(cache_directory.iterdir()) - set(result_paths.values()):
            if path.name not in (_INDEX_FILE_NAME, MEMORY_FILE_NAME):
                path.unlink()
        stamp_path.touch()
