"""List the data files of a directory, recording each file that is skipped and the reason."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from intertemporal.data.formatting import format_values
from intertemporal.data.io.parsers.answers import normalize_code
from intertemporal.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNSUPPORTED_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers", ".sav", ".dta")
BROKEN_LINK = "broken link"

SkippedFiles = dict[str, str]
"""The reason for which each file was skipped, by its path."""

# Unsupported formats are listed too, so that they raise and are not skipped.
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, *UNSUPPORTED_SUFFIXES)
_BIDS_MARKERS = ("dataset_description.json", "participants.tsv")
BIDS_LOG_SUFFIXES = ("_events.tsv", "_beh.tsv")
_NON_DATA_PREFIXES = (".", "~$", "readme", "licence", "license")
_TASK = re.compile(r"(?:^|_)task-([^\W_]+)")


def get_task_label(path: Path) -> str | None:
    """Return the BIDS task label in the name of `path`, if any."""
    return match[1] if (match := _TASK.search(path.stem)) else None


def list_data_files(directory: Path, skipped_files: SkippedFiles) -> list[Path]:
    """Return the tables under `directory` in natural order. Add other files to `skipped_files`."""
    files = []
    for file in _walk_files(directory, skipped_files):
        if any(
            part.lower().startswith(_NON_DATA_PREFIXES)
            for part in file.relative_to(directory).parts
        ):
            skipped_files[str(file)] = "hidden file, lock file, README or licence"
        elif not file.exists():
            skipped_files[str(file)] = BROKEN_LINK
        elif file.suffix.lower() not in _TABLE_SUFFIXES or not file.is_file():
            skipped_files[str(file)] = "not a table"
        else:
            files.append(file)
    if any(os.path.lexists(directory / name) for name in _BIDS_MARKERS):
        files = _select_bids_logs(directory, files, skipped_files)
    if not files:
        broken_links = [name for name, reason in skipped_files.items() if reason == BROKEN_LINK]
        raise InputError(
            f"The directory {str(directory)!r} has no .csv, .tsv, .txt or .xlsx file. "
            + (
                f"Restore the targets of its broken links, such as {broken_links[0]}. "
                if broken_links
                else ""
            )
            + "Check the path, or pass a list of the files."
        )
    return sorted(files, key=_get_natural_sort_key)


def select_task(
    files: list[Path], tasks: Collection[str] | None, skipped_files: SkippedFiles
) -> list[Path]:
    """Return the files whose names carry one of `tasks`, or no task.

    Raises:
        InputError: If the names carry several tasks and `tasks` picks none of them.
    """
    labels = {file: get_task_label(file) for file in files}
    available = {normalize_code(label): label for label in labels.values() if label}
    selected = set(tasks or ()) & set(available)
    if len(available) > 1 and (not selected or selected != set(tasks or ())):
        names = sorted(available.values())
        raise InputError(
            f"The files belong to {len(names)} tasks: {format_values(names)}. Name the task to "
            f"read, or a list of tasks, as in where={{'task': {names[0]!r}}}."
        )
    for file, label in labels.items():
        if selected and label and normalize_code(label) not in selected:
            skipped_files[str(file)] = "another task"
    return [file for file in files if str(file) not in skipped_files]


def _walk_files(directory: Path, skipped_files: SkippedFiles) -> list[Path]:
    """Return every file under `directory`, following links and visiting each directory once."""

    def raise_unreadable(error: OSError) -> None:
        raise InputError(
            f"{error.filename}: cannot be listed ({error.strerror}). Check that you may read it, "
            "or pass a list of the files."
        ) from error

    root, visited, files = directory.resolve(), set(), []
    for parent, children, names in os.walk(directory, onerror=raise_unreadable, followlinks=True):
        files += [Path(parent, name) for name in names]
        visible = sorted(name for name in children if not name.startswith("."))
        children.clear()
        for name in visible:
            child = Path(parent, name)
            target = child.resolve()
            is_walked = target.is_relative_to(root) and not any(
                part.startswith(".") for part in target.relative_to(root).parts
            )
            is_repeat = target in visited or root.is_relative_to(target)
            if is_repeat or (child.is_symlink() and is_walked and not name.startswith("sub-")):
                skipped_files[str(child)] = "link to a directory that is already read"
            else:
                visited.add(target)
                children.append(name)
    return files


def _select_bids_logs(
    directory: Path, files: list[Path], skipped_files: SkippedFiles
) -> list[Path]:
    """Return the event and behavioural logs under `sub-*`, or all `files` if there are none."""
    logs = {
        file
        for file in files
        if file.name.endswith(BIDS_LOG_SUFFIXES)
        and file.relative_to(directory).parts[0].startswith("sub-")
    }
    # A behavioural log beside the events file of the same recording holds the same trials.
    logs -= {
        file.with_name(file.name.replace("_events.tsv", "_beh.tsv"))
        for file in logs
        if file.name.endswith("_events.tsv")
    }
    if not logs:
        return files
    skipped_files.update(
        {str(file): "not a BIDS log of trials" for file in files if file not in logs}
    )
    return list(logs)


def _get_natural_sort_key(path: Path) -> str:
    """Return a sort key for `path` under which `run-2` precedes `run-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())
