"""Designs: questions without responses, as input for `simulate`."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.data.checks import MAX_TRIALS
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.mcq import items
from intertemporal.errors import InputError
from intertemporal.validation import check_integer

DISPLAY_CONDITIONS = ("textual", "visual", "outcome")
ADAPTATION_INTERVALS = {
    "short": ((0, 6), (0, 8), (6, 12), (6, 18)),
    "long": ((0, 84), (0, 92), (6, 84), (12, 82)),
}


def crossed(
    intervals: Iterable[Sequence[float]],
    amounts_sooner: Iterable[float],
    amount_later: float,
    *,
    unit: str,
    participants: int = 1,
    repeats: int = 0,
    seed: Seed = None,
) -> Choices:
    """Cross `amounts_sooner` with the (sooner, later) delays of `intervals`, in random order.

    The participants are named "1", "2" and so on. The order, and the `repeats` extra questions,
    which are drawn with replacement, are sampled independently for each.
    """
    intervals = list(intervals)
    if invalid := [pair for pair in intervals if np.shape(pair) != (2,)]:
        raise InputError(
            "Each of `intervals` must be a pair of delays, as in [(0, 6), (6, 12)]; "
            f"got {invalid[0]!r}."
        )
    participants = check_integer("participants", participants, 1)
    repeats = check_integer("repeats", repeats, 0)
    questions = pd.DataFrame(
        [(y, start, amount_later, end) for (start, end), y in product(intervals, amounts_sooner)],
        columns=list(OFFER_COLUMNS),
    )
    trial_count = len(questions) + repeats
    if questions.empty or participants * trial_count > MAX_TRIALS:
        raise InputError(
            f"{participants} participants, {len(questions)} questions and {repeats} repeats make "
            f"no design. The total trial count must be from 1 to {MAX_TRIALS:,}."
        )
    rng = np.random.default_rng(seed)
    base_indices = np.tile(np.arange(len(questions)), (participants, 1))
    repeat_indices = rng.integers(len(questions), size=(participants, repeats))
    order = rng.permuted(np.hstack([base_indices, repeat_indices]), axis=1)
    identifiers = np.repeat(np.arange(1, participants + 1).astype(str), trial_count)
    return Choices(questions.iloc[order.ravel()].assign(participant=identifiers), unit)


def classroom(participants: int = 1, seed: Seed = None) -> Choices:
    """Return the 158 questions of Vieider's (2023) classroom experiment, with delays in weeks.

    33 to 49 sooner against 50 later, over 24 weeks whole, in halves and in quarters. That makes
    119 questions, and 39 repeats bring them to the paper's 158. The paper had 175 participants.
    """
    intervals = [(0, 6), (6, 12), (12, 18), (18, 24), (0, 12), (12, 24), (0, 24)]
    return crossed(
        intervals, range(33, 50), 50, unit="weeks", participants=participants, repeats=39, seed=seed
    )


def experiment_one(
    participants: int = 1, seed: Seed = None, *, conditions: bool = False
) -> Choices:
    """Return Vieider's (2023) experiment I, which put the `classroom` questions to 451 subjects.

    With `conditions=True`, a column `condition` assigns the participants in rotation to the
    displays "textual", "visual" and "outcome". The questions and their order do not depend on
    `conditions`.
    """
    if not isinstance(conditions, bool | np.bool_):
        raise InputError(
            f"`conditions` must be True for all three displays, or False; got {conditions!r}."
        )
    design = classroom(participants, seed)
    if not conditions:
        return design
    return Choices(
        design.frame.assign(condition=_assign_conditions(design, DISPLAY_CONDITIONS)),
        design.delay_unit,
    )


def experiment_two(participants: int = 2, seed: Seed = None) -> Choices:
    """Return the 220 questions of Vieider's (2023) experiment II, with delays in weeks.

    25 to 49 sooner against 50 later. The column `condition` assigns the participants alternately to
    "short" and "long". The column `phase` marks 100 "adaptation" trials, whose delays depend on the
    condition, and then 120 "test" trials: 100 common to all participants, and 20 repeats. Each
    phase is in random order. The paper does not report its number of participants.
    """
    participants = check_integer("participants", participants, 1, MAX_TRIALS // 220)
    build_phase = partial(
        crossed,
        amounts_sooner=range(25, 50),
        amount_later=50,
        unit="weeks",
        participants=participants,
        seed=np.random.default_rng(seed),
    )
    parts = []
    for condition, intervals in ADAPTATION_INTERVALS.items():
        adaptation_phase = build_phase(intervals)
        trials = adaptation_phase.frame[
            _assign_conditions(adaptation_phase, list(ADAPTATION_INTERVALS)) == condition
        ]
        parts.append(trials.assign(condition=condition, phase="adaptation"))
    test_phase = build_phase([(0, 12), (0, 24), (24, 48), (0, 48)], repeats=20)
    parts.append(
        test_phase.frame.assign(
            condition=_assign_conditions(test_phase, list(ADAPTATION_INTERVALS)), phase="test"
        )
    )
    frame = pd.concat(parts).sort_values(
        "participant", key=lambda identifiers: identifiers.astype(int), kind="stable"
    )
    return Choices(frame, "weeks")


def mcq(participants: int = 1) -> Choices:
    """Return the 27 items of the Monetary Choice Questionnaire in printed order, in days.

    Kirby, Petry and Bickel (1999). The columns `item`, `size` and `rank` describe each item.
    """
    questions = items()
    participants = check_integer("participants", participants, 1, MAX_TRIALS // len(questions))
    participant_index, item_index = np.divmod(
        np.arange(participants * len(questions)), len(questions)
    )
    return Choices(questions.iloc[item_index].assign(participant=participant_index + 1), "days")


def _assign_conditions(design: Choices, conditions: Sequence[str]) -> np.ndarray:
    """Return the condition of each trial of `design`, assigning `conditions` in rotation."""
    participant_index, _ = pd.factorize(design.frame["participant"])
    return np.array(conditions)[participant_index % len(conditions)]
