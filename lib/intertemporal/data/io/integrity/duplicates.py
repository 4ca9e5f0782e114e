"""Detect files or rows that repeat recorded trials, even if renamed, sorted or re-saved.

Equal answers alone prove nothing: two people, or one person twice, may give them.
"""

import re
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from intertemporal.data.extra_columns import tokenize
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import normalize_name, normalize_words
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError

ANSWER_COLUMNS = ("chose_later", "side_chosen", "indifference")

_MIN_RANDOMIZED_TRIAL_COUNT = 30
_MIN_REPEATED_ROW_COUNT = 8
_MAX_COMPARED_FILE_COUNT = 50
"""The maximum number of files with equal trials that are compared pairwise."""

_CLOCK_HEADER = re.compile(r"(response|resp|decision|choice)time(ms|s)?|time")


def hash_rows(cells: pd.DataFrame) -> np.ndarray:
    """Return a hash of each row of `cells` that ignores how its numbers are formatted."""
    hashes = np.zeros(len(cells), np.uint64)
    for _, column in cells.items():
        codes, levels = pd.factorize(column)
        texts = np.array([str(x).casefold().replace(",", ".") for x in levels.tolist()], object)
        numbers = pd.to_numeric(texts, errors="coerce").astype(float).round(4)
        level_hashes = np.where(
            np.isnan(numbers), pd.util.hash_array(texts), pd.util.hash_array(numbers + 0.0)
        )
        hashes = pd.util.hash_array(
            hashes * np.uint64(31) + np.r_[level_hashes, np.uint64(0)][codes]
        )
    return hashes


def check_duplicate_files(stacked: StackedTable) -> None:
    """Raise if the trials of one file in `stacked` are a copy of trials in another."""
    if sum(match.table.path is not None for match in stacked.matches) < 2:
        return
    trials = stacked.cells.drop(columns=["participant", *stacked.extra_columns])
    rows = pd.DataFrame(
        {
            "table": stacked.table_indices,
            "participant": stacked.participants,
            "hash": hash_rows(trials),
        }
    )
    _check_partial_copies(stacked, rows)
    groups = rows.groupby(["table", "participant"], sort=False)
    records = groups["hash"].sum().reset_index()
    participant_counts = records["table"].value_counts()
    # A copy of a file that is named after its participant has another identifier.
    is_named = np.array(["participant" in match.headers for match in stacked.matches])
    records["identity"] = records["participant"].where(is_named[records["table"]], "")
    duplicates = records[records.duplicated(["hash", "identity"], keep=False)]
    pairs_by_tables: dict[tuple[int, int], list[tuple[str, str]]] = {}
    for _, group in duplicates.groupby(["hash", "identity"]):
        members = sorted(
            zip(group["table"], group["participant"], strict=True),
            key=lambda member: not _has_copy_marker(stacked.matches[member[0]].table.path),
        )
        for (a, first), (b, second) in combinations(members[:_MAX_COMPARED_FILE_COUNT], 2):
            pairs_by_tables.setdefault((a, b), []).append((first, second))
    indices = groups.indices if pairs_by_tables else {}
    is_randomized = len(pairs_by_tables) == 1 and _is_design_randomized(
        trials, stacked.table_indices
    )
    for (a, b), pairs in pairs_by_tables.items():
        paths = [stacked.matches[index].table.path for index in (a, b)]
        if None in paths or len(pairs) < min(participant_counts[a], participant_counts[b]):
            continue
        first, second = pairs[0]
        parts = stacked.cells.iloc[indices[a, first]], stacked.cells.iloc[indices[b, second]]
        if _is_copy(parts, paths, stacked, first == second, is_randomized):  # type: ignore
            raise _build_copy_error(*paths)


def check_duplicate_rows(stacked: StackedTable) -> None:
    """Raise if consecutive rows repeat a participant's earlier rows, recorded times included."""
    columns = [name for name in stacked.cells if name not in ("participant", *terms.PATH_COLUMNS)]
    get_row_hashes = cache(lambda: hash_rows(stacked.cells[columns].astype(str)))
    for name in [
        x for x in stacked.extra_columns if _is_clock_header(x) and normalize_name(x) != "time"
    ]:
        times = pd.factorize(stacked.cells[name].astype(str))[0]
        keys = pd.DataFrame({"participant": pd.factorize(stacked.participants)[0], "time": times})
        if keys.duplicated().sum() < _MIN_REPEATED_ROW_COUNT:
            continue
        keys["row"] = get_row_hashes()
        is_repeat = keys.duplicated()
        run_indices = (~is_repeat).cumsum()[is_repeat]
        time_counts = keys["time"][is_repeat].groupby(run_indices).transform("nunique")
        stacked.reject_cells(
            (time_counts >= _MIN_REPEATED_ROW_COUNT).reindex(keys.index, fill_value=False),
            name,
            "this row and the next ones repeat earlier rows of the participant, down to the "
            "time {}, so they would count twice. Delete the repeated rows.",
        )


def _check_partial_copies(stacked: StackedTable, rows: pd.DataFrame) -> None:
    """Raise if a file named as another's copy has only trials of that file, or has all of them."""
    paths = {i: match.table.path for i, match in enumerate(stacked.matches) if match.table.path}
    originals = {(path.parent, normalize_name(path.stem)): index for index, path in paths.items()}
    copies = {index: path for index, path in paths.items() if _has_copy_marker(path)}
    hashes = rows.groupby("table")["hash"].agg(set) if copies else {}
    for index, path in copies.items():
        name = re.sub(rf"{terms.COPY_NAME.pattern}( of| \d+$)?", "", normalize_words(path.stem))
        original = originals.get((path.parent, normalize_name(name)), -1)
        if original in hashes and index in hashes:
            smaller, larger = sorted((hashes[index], hashes[original]), key=len)
            if smaller <= larger:
                raise _build_copy_error(path, paths[original])


def _build_copy_error(copy: Path | None, original: Path | None) -> InputError:
    return InputError(
        f"{copy} repeats the trials and answers of {original}, so it looks like a copy. Remove "
        "one, or pass a list of the other files. If they are two sessions, name the files like "
        "p01_run1.csv and p01_run2.csv; if two participants, give each a 'participant' column."
    )


def _is_clock_header(name: str) -> bool:
    return bool(tokenize(name) & terms.CLOCK or _CLOCK_HEADER.fullmatch(normalize_name(name)))


def _has_copy_marker(path: Path | None) -> bool:
    return bool(path and terms.COPY_NAME.search(normalize_words(path.stem)))


def _is_copy(
    parts: tuple[pd.DataFrame, pd.DataFrame],
    paths: list[Path],
    stacked: StackedTable,
    is_same_participant: bool,
    is_randomized: bool,
) -> bool:
    """Return whether the equal trials in `parts` are one recording, by `paths` and extras."""
    shorter, longer = sorted((path.stem for path in paths), key=len)
    is_same_directory = paths[0].parent == paths[1].parent
    differing_words = get_differing_words(str(paths[0]), str(paths[1]))
    if terms.COPY_NAME.search(" ".join(differing_words)) or (
        is_same_directory
        and re.fullmatch(rf"{re.escape(shorter)}( ?\(\d+\)| \d|[ _-](old|new|final))?", longer)
    ):
        return True
    is_equal = {
        name: hash_rows(parts[0][[name]].astype(str)).sum()
        == hash_rows(parts[1][[name]].astype(str)).sum()
        for name in stacked.extra_columns
        if name not in terms.PATH_COLUMNS and all(part[name].notna().any() for part in parts)
    }
    clock_columns = [
        name for name in is_equal if _is_clock_header(name) and parts[0][name].nunique() > 2
    ]
    if clock_columns:
        return all(is_equal[name] for name in clock_columns)
    if not all(is_equal.values()):
        return False
    if is_same_participant:
        return not differing_words & terms.OCCASION
    answers = parts[0].filter(ANSWER_COLUMNS)
    return (
        is_randomized
        and len(answers) >= _MIN_RANDOMIZED_TRIAL_COUNT
        and answers.value_counts(normalize=True).max() <= 0.8
    )


def get_differing_words(first: str, second: str) -> set[str]:
    """Return the words in which two paths differ, with the word before each differing number."""
    a, b = (
        Counter(re.findall(r"([^\W\d]+) ?(\d*)", normalize_words(text))) for text in (first, second)
    )
    return {word for word, _ in (a - b) + (b - a)}


def _is_design_randomized(trials: pd.DataFrame, table_indices: np.ndarray) -> bool:
    """Return whether each table of `trials`, apart from one pair, has a unique set of questions."""
    questions = trials.drop(columns=list(ANSWER_COLUMNS), errors="ignore")
    designs = pd.Series(hash_rows(questions)).groupby(table_indices).sum()
    return len(designs) > 2 and designs.nunique() == len(designs) - 1
