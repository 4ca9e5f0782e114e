"""Simulated responses, computed without the library so that they are an independent check."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

import intertemporal as it

DELAYS = np.array([3.0, 10, 30, 90, 180, 365])


def simulate_trials(
    rng: np.random.Generator,
    log_k: np.ndarray,
    trial_count: int,
    *,
    noise: ArrayLike = 0.25,
    lapse: ArrayLike = 0.01,
    compute_loss: Callable[[np.ndarray], np.ndarray] = np.log1p,
    **columns: Any,
) -> pd.DataFrame:
    """Simulate one participant for each `log_k` (per day), under the ratio rule and a probit link.

    All participants have the same `trial_count` questions, so a hierarchical fit compiles
    once. `compute_loss` maps k times the delay to minus the log discount factor: `np.log1p` is
    hyperbolic and `np.abs` exponential. `noise`, `lapse` and `columns` are scalars or have one
    value for each participant.
    """
    participant = np.repeat(np.arange(len(log_k)), trial_count)
    delay = np.tile(np.resize(DELAYS, trial_count), len(log_k))
    amounts = 10 + 89 * ((0.5 + np.arange(trial_count) * (5**0.5 - 1) / 2) % 1)
    amount = np.tile(amounts, len(log_k))

    def expand_to_trials(values: ArrayLike) -> np.ndarray:
        return np.broadcast_to(values, len(log_k))[participant]

    index = (
        np.log(100 / amount) - compute_loss(np.exp(log_k)[participant] * delay)
    ) / expand_to_trials(noise)
    probability = expand_to_trials(lapse) + (1 - 2 * expand_to_trials(lapse)) * ndtr(index)
    return pd.DataFrame(
        {
            "participant": participant,
            "amount_sooner": amount,
            "delay_sooner": 0.0,
            "amount_later": 100.0,
            "delay_later": delay,
            "chose_later": (rng.random(len(participant)) < probability).astype(float),
            **{name: expand_to_trials(values) for name, values in columns.items()},
        }
    )


def build_choices(*frames: pd.DataFrame) -> it.Choices:
    """Concatenate `frames` of trials whose delays are in days."""
    return it.Choices(pd.concat(frames, ignore_index=True), "days")
