"""Compare the offers and responses at two levels of a column, within each participant."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal.arrays import xp
from intertemporal.data.features import STANDARD_COLUMNS

_MAX_LEVEL_COUNT = 12
MIN_LEVEL_SIZE = 3
_MAX_SIZE_RATIO = 1.5
_MIN_SHARED_FRACTION = 0.8
_MIN_RATIO_SHIFT = 0.15
"""The difference between the last offers of two staircases that marks different tasks."""


@dataclass(frozen=True)
class _Level:
    """One participant's rows under one value of a column."""

    rows: np.ndarray
    delays: np.ndarray
    """Sooner and later delay, as the real and imaginary part."""
    ratios: np.ndarray
    amounts: np.ndarray
    questions: np.ndarray
    responses: np.ndarray

    def get_staircase_ends(self) -> dict[complex, tuple[float, float]]:
        """Return the first and last ratio at each delay whose offers move by shrinking steps."""
        series = {delay: self.ratios[self.delays == delay] for delay in np.unique(self.delays)}
        return {
            delay: (ratios[0], ratios[-1])
            for delay, ratios in series.items()
            if len(ratios) >= MIN_LEVEL_SIZE and (np.diff(np.abs(np.diff(ratios))) < -1e-9).all()
        }


_Pair = tuple[_Level, _Level]


def split_levels(
    frame: pd.DataFrame, rows: np.ndarray, codes: np.ndarray, min_size: int, is_named: bool
) -> list[_Level]:
    """Return up to four levels of `codes` with `min_size` or more `rows`, the largest first."""
    level_codes, sizes = np.unique(codes, return_counts=True)
    if len(level_codes) > _MAX_LEVEL_COUNT and not is_named:
        return []
    if np.median(sizes) < min_size and len(level_codes) > 2:
        return []
    sooner, start, later, end, responses = (frame[x].to_numpy()[rows] for x in STANDARD_COLUMNS[1:])
    questions = np.unique(np.c_[sooner, start, later, end], axis=0, return_inverse=True)[1].ravel()
    arrays = (
        rows,
        start + 1j * end,
        sooner / np.where(later == 0, np.nan, later),
        np.abs(later),
        questions,
        responses,
    )
    largest_levels = [
        index for index in np.argsort(-sizes, kind="stable")[:4] if sizes[index] >= min_size
    ]
    return [_Level(*(x[codes == level_codes[index]] for x in arrays)) for index in largest_levels]


def has_shared_delays(first: _Level, second: _Level) -> bool:
    """Return whether two levels share a sooner delay, and their ranges of later delays overlap."""
    a, b = first.delays.imag, second.delays.imag
    is_overlapping = max(a.min(), b.min()) <= min(a.max(), b.max())
    return bool(is_overlapping and set(first.delays.real) & set(second.delays.real))


def has_task_structure(pairs: list[_Pair], is_text: bool, is_replicate: bool) -> bool:
    """Return whether `pairs`, one per participant, of a neutrally named column are two tasks."""
    shifts = [shift for pair in pairs if (shift := _compute_staircase_shift(*pair)) is not None]
    if 2 * len(shifts) > len(pairs):
        return not is_replicate or bool(np.median(shifts) > _MIN_RATIO_SHIFT)
    is_repeated = np.mean([_has_shared_questions(*pair) for pair in pairs]) >= 0.5
    is_consecutive = all(a.rows[-1] < b.rows[0] or b.rows[-1] < a.rows[0] for a, b in pairs)
    if not is_repeated:
        return is_text and is_consecutive and not is_response_code(pairs)
    if not is_replicate and (is_text or is_consecutive):
        return not is_response_code(pairs) or is_consecutive
    return _has_response_difference(pairs) and (is_consecutive or not is_response_code(pairs))


def _has_shared_questions(first: _Level, second: _Level) -> bool:
    a, b = set(first.questions), set(second.questions)
    return len(a & b) >= max(MIN_LEVEL_SIZE, _MIN_SHARED_FRACTION * max(len(a), len(b)))


def _compute_staircase_shift(first: _Level, second: _Level) -> float | None:
    """Return the distance between the staircases' last ratios, or `None` if their first differ."""
    a, b = first.get_staircase_ends(), second.get_staircase_ends()
    shifts = [a[x][1] - b[x][1] for x in a if x in b and np.isclose(a[x][0], b[x][0])]
    is_restarted = 2 * len(shifts) > len(set(first.delays))
    return abs(float(np.mean(shifts))) if is_restarted else None


def is_response_code(pairs: list[_Pair]) -> bool:
    """Return whether the response is constant within every level of `pairs`."""
    return all(np.ptp(level.responses) == 0 for pair in pairs for level in pair)


def _has_response_difference(pairs: list[_Pair]) -> bool:
    """Run McNemar's test on the first responses to shared questions, summed over `pairs`."""
    changes = []
    for first, second in pairs:
        _, i, j = np.intersect1d(first.questions, second.questions, return_indices=True)
        changes.append(first.responses[i] - second.responses[j])
    return _is_systematic(changes)


def has_neighbour_difference(pairs: list[_Pair]) -> bool:
    """Return whether `pairs` with similar sizes and amounts differ at neighbouring offers."""
    return _is_systematic(
        np.r_[_compare_with_neighbours(a, b), -_compare_with_neighbours(b, a)]
        for a, b in pairs
        if len(a.rows) <= _MAX_SIZE_RATIO * len(b.rows)
        and a.amounts.min() <= np.median(b.amounts) <= a.amounts.max()
    )


def _compare_with_neighbours(level: _Level, other: _Level) -> np.ndarray:
    """Return each response of `level` minus that of `other`, where its enclosing offers agree."""
    changes = [np.empty(0)]
    for delay in np.intersect1d(level.delays, other.delays):
        delay_mask, rows = level.delays == delay, np.flatnonzero(other.delays == delay)
        rows = rows[np.argsort(other.ratios[rows])]
        responses = np.r_[np.nan, other.responses[rows], np.nan]
        lower_index = np.searchsorted(other.ratios[rows], level.ratios[delay_mask])
        changes.append(
            (level.responses[delay_mask] - responses[lower_index])[
                responses[lower_index] == responses[lower_index + 1]
            ]
        )
    return np.concatenate(changes)


def _is_systematic(changes: Iterable[np.ndarray]) -> bool:
    """Return whether the response `changes`, one array per participant, each have one direction."""
    statistics = [np.nansum(x) ** 2 / count for x in changes if (count := np.nansum(np.abs(x)))]
    total = sum(statistics)
    return bool(total > 3 * len(statistics) and xp.chdtrc(len(statistics), total) < 0.001)
