"""Designs as arrays, and the assignment of their questions to simulated participants."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.errors import InputError
from intertemporal.models.trials import read_features
from intertemporal.validation import check_integers

Designs: TypeAlias = Choices | Mapping[str, Choices]
MAX_TRIALS_PER_PARTICIPANT = 100_000


@dataclass(frozen=True)
class QuestionSet:
    """A design, as a row of `offers` for each trial and the row indices of each of its `versions`.

    A version is the trials of one participant of the design. Simulated participants cycle through
    the versions, which are subsampled or repeated to `requested_trial_count` if that is set.
    """

    offers: np.ndarray
    versions: tuple[np.ndarray, ...]
    unit: str
    features: tuple[str, ...]
    requested_trial_count: int | None = None

    @classmethod
    def from_choices(cls, design: Choices, unit: str, features: Iterable[str]) -> Self:
        """Return the offers and `features` of `design`, with delays in `unit`."""
        frame = design.to_unit(unit).frame
        versions = frame.groupby(pd.factorize(frame["participant"])[0]).indices
        columns = read_features(frame, features)
        offers = np.column_stack([frame[list(OFFER_COLUMNS)].to_numpy(float), *columns.values()])
        return cls(offers, tuple(versions.values()), unit, tuple(columns))

    @property
    def mean_trial_count(self) -> int:
        """The number of trials per participant, averaged over the versions and rounded."""
        return self.requested_trial_count or round(len(self.offers) / len(self.versions))

    @property
    def max_trial_count(self) -> int:
        """The largest number of trials of any participant."""
        return self.requested_trial_count or max(map(len, self.versions))

    @property
    def is_homogeneous(self) -> bool:
        """Whether all participants get the same questions."""
        return len(self.versions) == 1 and self.mean_trial_count % len(self.offers) == 0

    def assign_rows(self, participant_count: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return each participant's row indices: whole passes of a version, then a subset."""
        assigned_rows = []
        for participant in range(participant_count):
            rows = self.versions[participant % len(self.versions)]
            pass_count, remainder = divmod(self.requested_trial_count or len(rows), len(rows))
            subset = np.sort(rng.choice(rows, remainder, replace=False)) if remainder else rows[:0]
            assigned_rows.append(np.concatenate([np.tile(rows, pass_count), subset]))
        return assigned_rows

    def build_frame(self, rows: Any = slice(None)) -> pd.DataFrame:
        """Return the questions at the indices `rows`, in the standard columns."""
        return pd.DataFrame(self.offers[rows], columns=[*OFFER_COLUMNS, *self.features])


def check_designs(design: Designs) -> dict[str, Choices]:
    """Return the argument `design` as a dict of named designs."""
    designs = dict(design) if isinstance(design, Mapping) else {"design": design}
    invalid_types = [type(x).__name__ for x in designs.values() if not isinstance(x, Choices)]
    if invalid_types or not designs:
        raise InputError(
            "`design` must be Choices, or a dict of named Choices; got "
            f"{invalid_types[0] if designs else 'an empty dict'}. Create them with it.designs, or "
            "with it.Choices(frame, delay_unit)."
        )
    return {str(name): x for name, x in designs.items()}


def build_question_sets(
    designs: dict[str, Choices], unit: str, features: Iterable[str], trials: Any
) -> list[tuple[str, QuestionSet]]:
    """Return (name, question set) for each of `designs` at each trial count in `trials`."""
    trial_counts: list[Any] = (
        [None]
        if trials is None
        else check_integers("trials", trials, 1, MAX_TRIALS_PER_PARTICIPANT)
    )
    full_sets = {name: QuestionSet.from_choices(x, unit, features) for name, x in designs.items()}
    return [
        (name, replace(question_set, requested_trial_count=count))
        for name, question_set in full_sets.items()
        for count in trial_counts
    ]
