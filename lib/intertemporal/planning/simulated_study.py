"""One replicate of a simulation: its random streams, responses and fit."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import DELAY_COLUMNS
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.setup import Setup
from intertemporal.models import Trials
from intertemporal.models.sequence import add_memory_state
from intertemporal.parallel.runner import Runner
from intertemporal.planning.participant_distribution import (
    ParticipantDistribution,
    list_derived_quantities,
)
from intertemporal.planning.question_sets import QuestionSet
from intertemporal.units import convert_time
from intertemporal.validation import check_seed


class RandomStream(IntEnum):
    """The independent random streams of a replicate. The values are part of the spawn key."""

    PARTICIPANTS, QUESTIONS, RESPONSES, EFFECTS, FIT = range(5)


@dataclass(frozen=True)
class SimulatedStudy:
    """One replicate, whose random numbers depend only on `seed` and `replicate`.

    Designs therefore share their participants, and a smaller study has a prefix of a larger one's.
    """

    question_set: QuestionSet
    participant_count: int
    seed: int
    replicate: int

    def create_rng(self, stream: RandomStream, group: int = 0) -> np.random.Generator:
        """Return the generator of `stream` for `group`, the index of a group or condition."""
        key = (self.replicate, int(stream), group)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def sample_points(self, distribution: ParticipantDistribution, group: int = 0) -> np.ndarray:
        """Return the coordinates of the participants of `group`, sampled from `distribution`."""
        rng = self.create_rng(RandomStream.PARTICIPANTS, group)
        return distribution.sample_points(self.participant_count, rng)

    def build_trials(self, group: int = 0) -> pd.DataFrame:
        """Return the trials of `group`, whose participants are numbered from 0."""
        rng = self.create_rng(RandomStream.QUESTIONS, group)
        rows = self.question_set.assign_rows(self.participant_count, rng)
        participant = np.repeat(np.arange(self.participant_count), [*map(len, rows)])
        return self.question_set.build_frame(np.concatenate(rows)).assign(participant=participant)

    def simulate_responses(
        self,
        distribution: ParticipantDistribution,
        points: np.ndarray,
        group: int = 0,
        condition: int = 0,
    ) -> pd.DataFrame:
        """Return the trials of `group`, with responses in `condition` simulated at `points`."""
        frame, model = self.build_trials(group), distribution.model
        participant = frame["participant"].to_numpy()
        time_factor = convert_time(1.0, self.question_set.unit, distribution.space.unit)
        converted = frame.assign(**{name: frame[name] * time_factor for name in DELAY_COLUMNS})
        trials = Trials.from_frame(converted, model.features)
        rng = self.create_rng(RandomStream.RESPONSES, condition)
        with np.errstate(all="ignore"):
            values = add_memory_state(
                model, trials, distribution.compute_values(points[participant]), participant
            )
            responses = model.sample_responses(trials, values, rng)
        if any(np.isnan(column).any() for column in responses.values()):
            raise InputError(f"{model.name} is undefined for one of the simulated people.")
        return frame.assign(**responses)

    def fit_responses(self, setup: Setup, frame: pd.DataFrame, condition: int = 0) -> Estimate:
        """Fit `frame` as `setup` specifies, with the seed of this replicate and `condition`."""
        choices = Choices(frame, self.question_set.unit)
        setup = replace(setup, seed=check_seed(self.create_rng(RandomStream.FIT, condition)))
        estimate = setup.fit(choices, Runner())
        if len(estimate.design.groups) < len(choices.participants):
            raise InputError("A simulated participant has no trial that the model can fit.")
        return estimate


def compute_reported_quantities(
    estimate: Estimate, points: np.ndarray, groups: Any = slice(None)
) -> np.ndarray:
    """Return the quantities of `list_quantities` at `points` of `estimate`, on the last axis."""
    space = estimate.design.space
    coordinates = estimate.compute_coordinates(None, points, groups)
    values = estimate.compute_values(None, points, groups)
    columns = [coordinates[..., i] for i, p in enumerate(space.free) if p.name != "lapse"]
    return np.stack(columns + [values[q.name] for q in list_derived_quantities(space.model)], -1)


def compute_median_quantities(estimate: Estimate) -> np.ndarray:
    """Return the median over the draws of `estimate`, by (participant, reported quantity)."""
    return np.median(compute_reported_quantities(estimate, estimate.draws), axis=(0, 1))
