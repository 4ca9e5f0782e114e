"""Simulated responses to a design."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.data.checks import MAX_TRIALS
from intertemporal.errors import InputError
from intertemporal.models import Model
from intertemporal.models.observation import Responses
from intertemporal.models.predict import build_trial_inputs, check_defined
from intertemporal.models.resolution import Parameters, ResolvedParameters, resolve_parameters
from intertemporal.units import time_unit


def ensure_design(design: Choices | pd.DataFrame, unit: str | None) -> Choices:
    """Return `design` as `Choices`. The delays of a DataFrame are in `unit`."""
    return design if isinstance(design, Choices) else Choices(design, time_unit(unit))


def check_trial_count(participant_count: int, trials_per_participant: int) -> None:
    """Raise `InputError` unless the total number of trials is from 1 to `MAX_TRIALS`."""
    if not 0 < participant_count * trials_per_participant <= MAX_TRIALS:
        raise InputError(
            f"A simulation must have between 1 and {MAX_TRIALS:,} trials; got "
            f"{participant_count:,} participants (rows of parameters) with "
            f"{trials_per_participant:,} trials each."
        )


def replicate_design(design: Choices, parameters: Parameters) -> Choices:
    """Repeat a single-participant `design` for each row of `parameters`, if that is a DataFrame."""
    if not isinstance(parameters, pd.DataFrame) or len(design.participants) != 1:
        return design
    frame = design.frame
    check_trial_count(len(parameters), len(frame))
    participant_ids = np.repeat(parameters.index.astype(str), len(frame))
    frame = frame.iloc[np.tile(np.arange(len(frame)), len(parameters))]
    return Choices(frame.assign(participant=participant_ids), design.delay_unit)


def create_response_rng(seed: Seed) -> np.random.Generator:
    """Return the random generator of simulated responses for `seed`."""
    if isinstance(seed, np.random.SeedSequence):
        seed = copy(seed)  # Spawning would mutate the caller's seed.
    # A child stream, so that one seed can serve both the design and its answers.
    (rng,) = np.random.default_rng(seed).spawn(1)
    return rng


def simulate(
    design: Choices | pd.DataFrame,
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    seed: Seed = None,
    **options: Any,
) -> Choices:
    """Simulate the responses of `model` to the trials of `design`.

    `design` is `Choices`, whose answers are replaced, or a DataFrame of the standard columns with
    delays in `unit`. The other arguments are those of `choice_probability`, and
    `observation_model`. Given a design for one participant and a DataFrame of parameters, each of
    its rows answers the whole design.

    A model that learns answers by its likelihood, which follows the average belief. For observers
    who each learn from their own signals, use `simulate_learning`.

    Example:
        >>> import intertemporal as it
        >>> truth = {"k": 0.02, "noise": 0.1}
        >>> design = it.designs.experiment_one(4, seed=1)
        >>> choices = it.simulate(design, "hyperbolic", truth, "weeks", seed=1)
        >>> choices.participants
        ['1', '2', '3', '4']
    """
    design = ensure_design(design, unit)
    resolved = resolve_parameters(model, parameters, unit, design.delay_unit, **options)
    return simulate_responses(replicate_design(design, resolved.parameters), resolved, seed)


def simulate_responses(design: Choices, resolved: ResolvedParameters, seed: Seed) -> Choices:
    """Return `design` with responses sampled from the `resolved` model and parameters."""
    trials, values = build_trial_inputs(design, resolved)
    with np.errstate(all="ignore"):
        responses = resolved.model.sample_responses(trials, values, create_response_rng(seed))
    check_defined(resolved.model, responses[resolved.model.observation_model.response_columns[0]])
    return replace_responses(design, responses)


def replace_responses(design: Choices, responses: Responses) -> Choices:
    """Return the trials of `design` with `responses` instead of its original choices."""
    return Choices(design.frame.assign(**{"chose_later": np.nan, **responses}), design.delay_unit)
