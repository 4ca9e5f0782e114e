"""Results of finished jobs, stored in a directory so that an interrupted run can resume."""

from hashlib import sha256
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeAlias
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from intertemporal.errors import InputError
from intertemporal.parallel.fingerprints import compute_software_digest

JobResult: TypeAlias = dict[str, Any]
"""The return value of a job: arrays, numbers and strings, by name."""


class CheckpointStore:
    """One NumPy archive for each job, named by its fingerprint. Nothing is pickled."""

    def __init__(self, directory: str | PathLike[str]) -> None:
        try:
            self.directory = Path(directory).expanduser()
            self.directory.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.directory).close()  # Fail before any job has run.
        except (OSError, TypeError) as error:
            raise InputError(
                f"`checkpoint` must be a writable directory; got {directory!r}: {error}."
            ) from error

    def load_result(self, key: bytes) -> JobResult | None:
        """Return the result stored under `key`, or None if it is missing or corrupt."""
        try:
            with self._get_path(key).open("rb") as file, np.load(file) as archive:
                return {name: archive[name][()] for name in archive.files}
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            return None

    def save_result(self, key: bytes, result: JobResult) -> None:
        """Store `result` under `key`, atomically."""
        temporary_path = self.directory / f"{uuid4().hex}.partial"
        with temporary_path.open("wb") as file:
            np.savez(file, **result)
        temporary_path.replace(self._get_path(key))

    def _get_path(self, key: bytes) -> Path:
        return (
            self.directory
            / f"{sha256(compute_software_digest().encode() + key).hexdigest()[:32]}.npz"
        )
