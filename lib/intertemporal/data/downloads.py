"""The registry of public studies, and the retrieval and verification of their files."""

import json
import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path
from typing import Any

TIMEOUT = 4.0
"""The connection and read timeout of a download, in seconds."""
RETRY_DELAYS = (2, 4, 8, 16)
"""Seconds before each retry after HTTP 429, unless the server's `Retry-After` header is set."""
MAX_RETRY_DELAY = 60


class DataUnavailable(RuntimeError):
    """A study's files are neither available locally nor downloadable. The message gives the fix."""


@dataclass(frozen=True)
class Study:
    """A public study: its credit, its licence, and the URL and hash of each file."""

    name: str
    credit: str
    licence: str
    base_url: str
    sha256: Mapping[str, str] = field(repr=False)


def load_registry() -> dict[str, Study]:
    """Return the studies of the package's `studies.json`, by name."""
    entries = json.loads(files(__package__).joinpath("studies.json").read_text(encoding="utf-8"))
    return {name: Study(name, **entry) for name, entry in entries.items()}


def fetch_files(study: Study, paths: Sequence[str]) -> list[Path]:
    """Return verified copies of `paths`, from INTERTEMPORAL_DATA if it is set, or downloaded."""
    if data_directory := os.environ.get("INTERTEMPORAL_DATA"):
        return [
            _verify_local_file(study, path, Path(data_directory).expanduser()) for path in paths
        ]
    return [_download_file(study, path) for path in paths]


def _verify_local_file(study: Study, path: str, data_directory: Path) -> Path:
    file = data_directory / study.name / path
    if not file.is_file():
        problem = "is missing from"
    elif sha256(file.read_bytes()).hexdigest() != study.sha256[path]:
        problem = "differs from the published file (its SHA-256 hash does not match) in"
    else:
        return file
    raise DataUnavailable(
        f"The study {study.name} is not available: {study.name}/{path} {problem} the directory "
        f"that INTERTEMPORAL_DATA names. Put an unchanged copy of {study.base_url}{path} there, "
        "or unset INTERTEMPORAL_DATA to download it."
    )


def _download_file(study: Study, path: str) -> Path:
    import pooch

    cache_directory = Path(os.environ.get("INTERTEMPORAL_CACHE") or pooch.os_cache("intertemporal"))
    file = cache_directory.expanduser() / study.name / path
    # pooch logs a line for each file, and one study has fifty.
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        pooch.retrieve(
            study.base_url + path,
            known_hash=f"sha256:{study.sha256[path]}",
            fname=file.name,
            path=file.parent,
            downloader=_download_with_retries,
        )
    except (OSError, ValueError) as error:
        status = _get_status_code(error)
        cause = f"HTTP {status}" if status else type(error).__name__
        problem, remedy = f"could not be downloaded ({cause})", "Connect to the internet"
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            problem += f": the server limited our requests {len(RETRY_DELAYS) + 1} times in a row"
            remedy = "Completed downloads are cached, so wait a few minutes"
        elif not isinstance(error, OSError):
            problem = "differs from the published file (its SHA-256 hash does not match)"
        raise DataUnavailable(
            f"The study {study.name} is not available: {path} {problem}. {remedy} "
            f"and try again. Or copy the study's files from {study.base_url} into a directory, as "
            f"{study.name}/{path} and so on, and name that directory in the environment variable "
            "INTERTEMPORAL_DATA."
        ) from error
    finally:
        logger.disabled = was_disabled
    return file


def _get_status_code(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _download_with_retries(url: str, output_file: str, pooch_instance: Any) -> None:
    """Download `url` to `output_file`, retrying after a delay while the status is HTTP 429."""
    import pooch

    download = pooch.HTTPDownloader(timeout=TIMEOUT)
    for default_delay in RETRY_DELAYS:
        try:
            return download(url, output_file, pooch_instance)
        except OSError as error:
            if _get_status_code(error) != HTTPStatus.TOO_MANY_REQUESTS:
                raise
            header = error.response.headers.get("Retry-After", "")  # type: ignore[attr-defined]
        delay = min(int(header), MAX_RETRY_DELAY) if header.isdecimal() else default_delay
        message = "The server is limiting requests (HTTP 429). Retrying %s in %d s."
        logging.getLogger(__name__).warning(message, url, delay)
        time.sleep(delay)
    return download(url, output_file, pooch_instance)
