"""Detect a reversed response coding: "later" chosen less often as it becomes the better offer.

Two trials of one participant are compared only if one dominates as a reason to wait: its later
option gains at least as much, both absolutely and proportionally, for no worse a wait. No discount
function is assumed, so a staircase, which makes poorer offers at the delays where a participant
waits, is not mistaken for a reversal. A pair with different responses is concordant if "later" was
chosen in the dominant trial, and discordant otherwise.
"""

import numpy as np
import pandas as pd

from intertemporal.data.choices import Choices
from intertemporal.data.extra_columns import Column, TrialContext
from intertemporal.data.features import OFFER_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.io.schemas.column_terms import ANSWER_DERIVED
from intertemporal.errors import InputError

MAX_PARTICIPANT_COUNT, MAX_TRIAL_COUNT = 200, 200
"""The size of the evenly spaced sample of participants, and of each participant's trials."""

MIN_Z_SCORE, MIN_DISCORDANT_FRACTION = 3.0, 2 / 3
"""The combined z score, and the fraction of discordant pairs, that an error requires."""

_MIN_SUBSET_FRACTION = 0.15
"""The fraction of discordant pairs above which subsets are tested, and their minimum size."""


def check_direction(choices: Choices) -> None:
    """Raise `InputError` if most participants choose "later" less often as it becomes better.

    The trials at each level of another column of `choices`, such as unsigned losses, are tested
    too.
    """
    evidence = _collect_evidence(choices.frame)
    concordant, discordant, _ = evidence
    if _is_reversed(evidence):
        raise InputError(
            f"The choice coding is probably reversed. It was read as: {choices.coding}. But then "
            f"{(discordant > concordant).sum()} of the {np.count_nonzero(concordant + discordant)} "
            "participants who could be checked choose the later option less often as it pays "
            "more or comes sooner. Pass the other value as later= "
            "(as right= for sides). If the amounts are losses, make them negative, or pass "
            "losses=True to read_choices. If the coding is right as it is, insist with "
            "check_coding=False."
        )
    if discordant.sum() > _MIN_SUBSET_FRACTION * (discordant.sum() + concordant.sum()):
        _check_subset_directions(choices)


def _check_subset_directions(choices: Choices) -> None:
    frame = choices.frame
    trials, context = frame[list(STANDARD_COLUMNS)], TrialContext(participants=frame["participant"])
    for name in frame.columns.drop([*STANDARD_COLUMNS, *choices.ignore_columns]):
        column = Column(frame[name], context)
        if column.tokens & ANSWER_DERIVED or not 2 <= len(column.levels) <= 4:
            continue
        for level_mask in np.eye(len(column.levels), dtype=bool):
            row_mask = column.broadcast_levels(level_mask)
            if (
                not column.varies_within_participant
                and trials["participant"][row_mask].nunique() < 3
            ):
                continue  # `screen` flags individual participants.
            if row_mask.mean() >= _MIN_SUBSET_FRACTION and _is_reversed(
                _collect_evidence(trials[row_mask])
            ):
                subset = column.format_filter(row_mask)
                raise InputError(
                    f"On the trials with {subset}, participants choose the later option less often "
                    "as it pays more or comes sooner. If these are losses, pass "
                    f"losses={subset} to read_choices. If their answers are coded the other way "
                    "round, recode them. If they are right as they are, pass check_coding=False."
                )


def _collect_evidence(frame: pd.DataFrame) -> np.ndarray:
    """Return the results of `_count_pairs` as three rows, with a column per sampled participant."""
    answered_rows = np.flatnonzero(frame["chose_later"].notna())
    trials = frame[[*OFFER_COLUMNS, "chose_later"]].to_numpy()
    participant_codes = pd.factorize(frame["participant"])[0][answered_rows]
    participant_rows = np.split(
        answered_rows[np.argsort(participant_codes, kind="stable")],
        np.bincount(participant_codes).cumsum()[:-1],
    )
    sample = _sample_evenly(np.arange(len(participant_rows)), MAX_PARTICIPANT_COUNT)
    return np.transpose(
        [_count_pairs(trials[_sample_evenly(participant_rows[i], MAX_TRIAL_COUNT)]) for i in sample]
    )


def _is_reversed(evidence: np.ndarray) -> bool:
    """Return whether `evidence` shows a significant reversal in most informative participants."""
    concordant, discordant, z_scores = evidence
    informative_count = np.count_nonzero(concordant + discordant)
    reversed_count = (discordant > concordant).sum()
    return bool(
        reversed_count > informative_count / 2
        and reversed_count >= min(2, len(z_scores))
        and discordant.sum() >= MIN_DISCORDANT_FRACTION * (concordant.sum() + discordant.sum())
        and z_scores.sum() <= -MIN_Z_SCORE * np.sqrt(informative_count)
    )


def _sample_evenly(values: np.ndarray, max_count: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(max_count, len(values))).astype(int)]


def _count_pairs(trials: np.ndarray) -> tuple[int, int, float]:
    """Return one participant's concordant and discordant pair counts, and their z score.

    Gains, losses and mixed-sign `trials` are each compared among themselves.
    """
    signs = np.sign(np.sign(trials[:, 0]) + np.sign(trials[:, 2]))
    concordant, discordant, variance = 0, 0, 0.0
    for sign in np.unique(signs):
        subset = trials[signs == sign]
        later_mask = subset[:, 4] == 1
        if later_mask.all() or not later_mask.any():
            continue
        dominance = _compute_dominance(subset, sign)
        concordant += int(dominance[later_mask][:, ~later_mask].sum())
        discordant += int(dominance[~later_mask][:, later_mask].sum())
        # concordant - discordant is the sum of these scores over the "later" responses, so its
        # permutation variance is that of a sample drawn without replacement.
        scores = dominance.sum(axis=1) - dominance.sum(axis=0)
        variance += later_mask.sum() * (~later_mask).sum() * scores.var() / (len(subset) - 1)
    return (
        concordant,
        discordant,
        (concordant - discordant) / np.sqrt(variance) if variance else 0.0,
    )


def _compute_dominance(trials: np.ndarray, sign: float) -> np.ndarray:
    """Return a matrix of whether trial i is a stronger reason to wait than trial j."""
    sooner, start, later, end = trials[:, :4].T
    magnitude = np.abs(later) + np.abs(sooner)
    relative_gain = np.round((later - sooner) / np.where(magnitude > 0, magnitude, 1), 9)
    gain = np.round((later - sooner) / (magnitude.max() or 1), 12)
    pays_no_less = (relative_gain[:, None] >= relative_gain) & (gain[:, None] >= gain)
    waits_no_longer = (start[:, None] >= start) & (end[:, None] <= end)
    if sign > 0:
        weak_dominance = pays_no_less & waits_no_longer
        return weak_dominance & ~weak_dominance.T
    # Some participants postpone a loss and others expedite it, so its delay is uninformative.
    return (
        pays_no_less
        & ~pays_no_less.T
        & (waits_no_longer.T if sign < 0 else waits_no_longer & waits_no_longer.T)
    )
