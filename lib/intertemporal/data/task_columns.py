"""Find the columns that split one participant's trials into separate sessions or conditions.

A column's header and labels set how much evidence its structure must supply:

- A session or condition by name needs only two levels that cover the same delays.
- A run, block or repetition must also change the responses, or else it is one task repeated.
- Any other column must repeat the questions, restart a staircase, label consecutive parts, or
  change the responses to similar offers.
"""

import re
from collections.abc import Collection
from itertools import combinations

import numpy as np
import pandas as pd

from intertemporal.data.extra_columns import tokenize
from intertemporal.data.features import OFFER_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.groups import (
    GroupColumns,
    factorize_groups,
    find_varying_rows,
    resolve_group_keys,
)
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.task_levels import (
    MIN_LEVEL_SIZE,
    has_neighbour_difference,
    has_shared_delays,
    has_task_structure,
    is_response_code,
    split_levels,
)
from intertemporal.errors import InputError

_SESSION_TERMS = terms.LOSS | terms.split_terms(
    "session sess ses sitting visit wave timepoint occasion pre post baseline followup retest"
)
_CONDITION_TERMS = terms.split_terms(
    "condition cond cue treatment drug placebo dose frame framing context commodity domain sign "
    "valence manipulation"
)
_TASK_TERMS = _SESSION_TERMS | _CONDITION_TERMS
_QUALIFIER_TERMS = terms.FLAG_FILLER | terms.split_terms(
    "id no nr num number index idx code name label type day date test study task reward"
)
_REPLICATE_TERMS = terms.split_terms(
    "run runs block blocks scan rep reps repeat repetition round half page"
)
_TRIAL_DETAIL_TERMS = terms.TIMING | terms.split_terms(
    "side left right top bottom position pos location flip flipped swap swapped key keys button "
    "response resp answer choice chose chosen correct accuracy confidence rating latency duration "
    "step item question index counter censored"
)
_DESIGN_LABELS = terms.split_terms(
    "left right top bottom up down l r easy hard difficult small medium large catch check filler "
    "sooner later ss ll now immediate delayed"
)

_MAX_SAMPLE_SIZE = 40
"""The number of participants inspected, among those within whom a column varies."""

_MAX_CONDITION_COUNT = 4


def find_task_columns(
    frame: pd.DataFrame, by: GroupColumns = (), ignore_columns: Collection[str] = ()
) -> list[str]:
    """Return the further columns that `by` needs to separate each participant's tasks.

    `frame` is a `Choices.frame`, or a table of points with `participant` and `delay`. A column
    that adds no split to those before it is omitted.
    """
    keys = resolve_group_keys(frame, by)
    is_trial_table = "delay_later" in frame and "amount_later" in frame
    standard_columns = (
        STANDARD_COLUMNS if is_trial_table else ("delay", "indifference", "delay_unit")
    )
    skipped_columns = {*keys, *ignore_columns, *standard_columns}
    candidates = [
        name for name in frame if name not in skipped_columns and not _is_trial_detail(name)
    ]
    if frame.empty or not candidates:
        return []
    candidates.sort(key=lambda name: not tokenize(str(name)) & _TASK_TERMS)
    if not is_trial_table:
        frame = frame.assign(
            delay_sooner=0.0,
            delay_later=frame["delay"],
            amount_sooner=1.0,
            amount_later=1.0,
            chose_later=np.nan,
        )
    task_columns: list[str] = []
    groups = factorize_groups(frame, keys)[0]
    for name in candidates:
        if _is_task_column(frame, name, groups, MIN_LEVEL_SIZE if is_trial_table else 1):
            task_columns.append(name)
            groups = factorize_groups(frame, [*keys, *task_columns])[0]
    return task_columns


def check_single_task(
    frame: pd.DataFrame,
    by: GroupColumns = (),
    ignore_columns: Collection[str] = (),
    *,
    accepts_by: bool = True,
) -> None:
    """Raise `InputError` if grouping `frame` by `by` would merge tasks.

    `accepts_by` is whether the calling function has a `by` argument, which determines the advice.
    """
    if not (task_columns := find_task_columns(frame, by, ignore_columns)):
        return
    name, keys = task_columns[0], [*resolve_group_keys(frame, by)[1:], *task_columns]
    values = frame[name].dropna().unique().tolist()
    fix = f"Separate them with by={keys[0] if len(keys) == 1 else keys!r}."
    if not accepts_by:
        fix = f"Analyse each with choices.select(choices.frame[{name!r}] == {values[0]!r})."
    raise InputError(
        f"The column {name!r} ({', '.join(map(repr, values[:4]))}) splits a participant's rows "
        f"into separate sessions or conditions, which would be merged. {fix} To pool them, read "
        f"the data with ignore_columns={task_columns!r}."
    )


def check_single_sign(frame: pd.DataFrame, by: GroupColumns = ()) -> None:
    """Raise `InputError` if a group of `frame` has trade-offs of both gains and losses."""
    sooner, later = frame["amount_sooner"].to_numpy(), frame["amount_later"].to_numpy()
    gain_mask, loss_mask = (later > sooner) & (sooner >= 0), (later < sooner) & (sooner <= 0)
    if not (gain_mask.any() and loss_mask.any()):
        return
    groups, group_labels = factorize_groups(frame, resolve_group_keys(frame, by))
    if len(mixed_groups := np.intersect1d(groups[gain_mask], groups[loss_mask])):
        raise InputError(
            f"Participant {group_labels[mixed_groups[0]]!r} has both gains and losses, which are "
            "discounted at different rates. Analyse each with choices.select('amount_later > 0') "
            "and choices.select('amount_later < 0')."
        )


def _is_trial_detail(name: object) -> bool:
    tokens = tokenize(str(name))
    return bool(tokens & _TRIAL_DETAIL_TERMS) and not tokens & _TASK_TERMS


def _is_task_column(frame: pd.DataFrame, name: str, groups: np.ndarray, min_size: int) -> bool:
    tokens = tokenize(str(name))
    try:
        codes, labels = pd.factorize(frame[name], use_na_sentinel=False)
    except TypeError:  # Unhashable cells, such as lists.
        return False
    samples = _sample_groups(codes, groups)
    if not samples:
        return False
    used_labels = labels[np.unique(codes[np.concatenate(samples)])[:100]]
    label_tokens = [tokenize(x) for x in used_labels if isinstance(x, str)]
    design_label_count = sum(bool(x & _DESIGN_LABELS) for x in label_tokens)
    is_design = design_label_count >= max(1, len(used_labels) - 1) and not tokens & _SESSION_TERMS
    if is_design and not (tokens & _CONDITION_TERMS and _has_repeats(frame, samples)):
        return False
    # A term that every label has, as in the file names `ses-1_run-1` and `ses-1_run-2`, is ignored.
    common_tokens = set.intersection(*label_tokens) if label_tokens else set()
    distinctive_tokens = set().union(*label_tokens) - common_tokens
    # Numbers under a compound header, such as `cue_duration` or `frame_rate`, are measurements.
    if label_tokens or all(x.isdigit() for x in tokens - _TASK_TERMS - _QUALIFIER_TERMS):
        distinctive_tokens |= tokens
    is_session = bool(distinctive_tokens & _SESSION_TERMS) and not tokens & (
        terms.FEEDBACK - {"cue"}
    )
    is_named = is_session or bool(distinctive_tokens & _CONDITION_TERMS)
    min_size = min_size if is_named else max(min_size, 2)
    levels = [split_levels(frame, rows, codes[rows], min_size, is_named) for rows in samples]
    has_curves = any(len(x) > 1 and len(set(x[0].delays)) > 1 for x in levels)
    if is_session and "trial" not in tokens and has_curves:
        return True
    pairs = [[pair for pair in combinations(x, 2) if has_shared_delays(*pair)] for x in levels]
    if is_named:
        return any(pairs)
    if 2 * sum(map(bool, pairs)) < len(pairs):
        return False
    first_pairs = [x[0] for x in pairs if x]
    is_text = len(label_tokens) > 1 and not any(re.search(r"\d|^.$", str(x)) for x in used_labels)
    is_replicate = bool((tokens | common_tokens) & _REPLICATE_TERMS) or _matches_replicate(
        frame, codes, samples
    )
    if has_task_structure(first_pairs, is_text, is_replicate and not is_text):
        return True
    is_factor = len(used_labels) <= _MAX_CONDITION_COUNT and not is_replicate
    return is_factor and not is_response_code(first_pairs) and has_neighbour_difference(first_pairs)


def _sample_groups(codes: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of evenly spaced `groups` in which `codes` varies."""
    varying_groups = np.flatnonzero(np.bincount(groups, find_varying_rows(codes, groups)))
    sampled_groups = varying_groups[:: max(1, -(-len(varying_groups) // _MAX_SAMPLE_SIZE))]
    rows = np.flatnonzero(np.isin(groups, sampled_groups))
    return [rows[groups[rows] == group] for group in sampled_groups]


def _has_repeats(frame: pd.DataFrame, samples: list[np.ndarray]) -> bool:
    return bool(frame.iloc[samples[0]].duplicated(list(OFFER_COLUMNS)).mean() >= 0.4)


def _matches_replicate(frame: pd.DataFrame, codes: np.ndarray, samples: list[np.ndarray]) -> bool:
    """Return whether `codes` is equivalent to a column of runs, as a run's start time is."""
    rows = samples[0]
    return any(
        np.array_equal(
            pd.factorize(frame[x].iloc[rows].astype(str))[0], pd.factorize(codes[rows])[0]
        )
        for x in frame
        if tokenize(str(x)) & _REPLICATE_TERMS
    )
