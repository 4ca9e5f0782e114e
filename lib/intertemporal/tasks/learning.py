"""Simulated observers who learn their prior as they answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal import observer
from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.errors import InputError
from intertemporal.models import CATALOGUE, REAL, Model, Parameter, Prior
from intertemporal.models.predict import build_trial_values
from intertemporal.models.resolution import Parameters, resolve_parameters
from intertemporal.models.sequence import TrialOrder
from intertemporal.observer.learning import Belief, checked_reading, update
from intertemporal.tasks.simulation import create_response_rng, ensure_design, replicate_design

_STATIC_MODEL = CATALOGUE["noisy_coding"]
_OBSERVER_PARAMETERS = [
    Parameter("mu", prior=Prior(0, 1), support=REAL),
    *(p for p in _STATIC_MODEL.parameters if p.name != "alpha"),
    *(Parameter(name, prior=Prior(0, 1)) for name in ("weight", "shape")),
]
#: Declares the names and ranges that `parameters` is checked against. Its index is never used.
_OBSERVER_MODEL = Model(
    "learning observer",
    _OBSERVER_PARAMETERS,
    index=lambda trials, mu, nu, sigma, psi, weight, shape: np.nan,
    constants=_STATIC_MODEL.constants,
)


@dataclass(frozen=True)
class Learning:
    """The choices of simulated learners, and the trajectories of their beliefs.

    Attributes:
        choices: The design with their answers.
        path: For each row of `choices.frame`, the `participant`, their `trial` (from 1), the `mu`
            and `sigma` of their belief before it, and the `signal` that it gave.
        final: For each participant, `mu`, `sigma`, `weight` and `shape` after the last trial.
        unit: The time unit of `mu` and `signal`, which are logarithms.
    """

    choices: Choices
    path: pd.DataFrame
    final: pd.DataFrame
    unit: str


def simulate_learning(
    design: Choices | pd.DataFrame,
    parameters: Parameters,
    *,
    reading: str,
    unit: str | None = None,
    seed: Seed = None,
) -> Learning:
    """Simulate the learning process trial by trial. Vieider (2023), equations 12 to 14.

    On each trial, in the order of their rows, an observer draws one signal, chooses by it, and
    then learns from it. `reading` is `"signal"` or `"inference"`; see `observer.learning`.

    `parameters` is a dict, or a DataFrame with a row for each observer, in the time unit `unit`.
    It gives `nu`, `psi`, and the starting belief: `mu`, `sigma`, `weight` (the paper's κ₀) and
    `shape` (ζ₀). It may add a `lapse` and a `reference_rate`. `design` is as for `simulate`.
    """
    checked_reading(reading)
    design = ensure_design(design, unit)
    resolved = resolve_parameters(_OBSERVER_MODEL, parameters, unit, design.delay_unit)
    design = replicate_design(design, resolved.parameters)
    frame, values = build_trial_values(design, resolved)
    if any(np.ndim(value) > 1 for value in values.values()):
        raise InputError(
            "Each value in `parameters` must be one number, or a column of a DataFrame."
        )
    if zero_names := [name for name in ("sigma", "weight", "shape") if np.any(values[name] == 0)]:
        raise InputError(f"`{zero_names[0]}` must be above 0, or the observer cannot learn; got 0.")
    values = {name: np.broadcast_to(value, len(frame)) for name, value in values.items()}
    order = TrialOrder.from_sequences(frame["participant"])
    sequence_index, position, participant_ids = (
        order.sequence_index,
        order.position,
        design.participants,
    )
    offer = {name: frame[name].to_numpy() for name in OFFER_COLUMNS}

    rng = create_response_rng(seed)
    interval = observer.coded_interval(offer["delay_sooner"], offer["delay_later"], values["psi"])
    signal = observer.draw_signal(interval, values["nu"], rng)
    state = np.array([*order.get_sequence_values(values, Belief._fields).values()])
    prior_beliefs = np.empty((2, len(frame)))
    for rows in np.split(np.argsort(position, kind="stable"), np.bincount(position).cumsum()[:-1]):
        belief = Belief(*state[:, sequence_index[rows]])
        prior_beliefs[:, rows] = belief.mu, belief.sigma
        state[:, sequence_index[rows]] = update(
            belief, signal[rows], values["nu"][rows], reading=reading
        )

    mu, sigma = prior_beliefs
    choice_parameters = {name: values[name] for name in ("nu", "psi", "reference_rate")}
    chose_later = observer.choose(**offer, **choice_parameters, mu=mu, sigma=sigma, signal=signal)
    chose_later = chose_later ^ (rng.random(len(frame)) < values["lapse"])
    final = pd.DataFrame(
        state.T, pd.Index(participant_ids, name="participant"), list(Belief._fields)
    )
    final.attrs["time_unit"] = resolved.unit
    return Learning(
        Choices(design.frame.assign(chose_later=chose_later.astype(float)), design.delay_unit),
        frame[["participant"]].assign(trial=position + 1, mu=mu, sigma=sigma, signal=signal),
        final,
        resolved.unit,
    )
