"""The trials of a fit, grouped and scaled, apart from their responses."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data import Choices
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.groups import factorize_groups
from intertemporal.errors import InputError
from intertemporal.inference.space import Space
from intertemporal.models import Model, Trials
from intertemporal.models.parameter import Values, call_with_values
from intertemporal.models.sequence import TrialOrder, add_memory_state
from intertemporal.models.trials import read_features
from intertemporal.validation import check_positive


@dataclass(frozen=True)
class Design:
    """The trials of `choices`, and the space of their parameters.

    A *group* is the trials that share one set of parameters: those with equal `group_columns`, such
    as a participant or a participant's session, or all trials if there are none. Each group has
    its own scale unless `common_scale`, or `time_scale` sets it. Responses matter only in that
    missed trials are left out; if there is no response at all, every trial counts.
    `choices` is copied, so that the caller's later edits do not reach a result.
    """

    choices: Choices
    space: Space
    group_columns: tuple[str, ...] = ("participant",)
    common_scale: bool = False
    time_scale: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "choices", deepcopy(self.choices))
        if self.time_scale is not None:
            check_positive("time_scale", self.time_scale)
        if not (self.fitted_mask & (self.dominance == 0)).any():
            raise InputError(
                f"{self.model.name} gives every trial the same answer whatever its parameters, so "
                "none trades time against amount. Check that the sooner and later amounts are not "
                "swapped, and that no parameter is wrongly fixed at 0."
            )

    @property
    def model(self) -> Model:
        """The model."""
        return self.space.model

    @property
    def is_pooled(self) -> bool:
        """Whether all trials share one set of parameters."""
        return not self.group_columns

    def read_responses(self) -> dict[str, np.ndarray]:
        """Return the responses of `choices`, checked against the observation model."""
        observation = self.model.observation
        responses = observation.read_responses(self.choices.frame)
        if np.isnan(responses[observation.response_columns[0]]).all():
            raise InputError(
                f"No trial has an answer in the column {observation.response_columns[0]!r}. Fit "
                "real or simulated choices, not a design. For responses in another column, pass "
                "observation_model=."
            )
        with np.errstate(all="ignore"):
            index, values = self._typical_predictions[0]
            log_density = observation.compute_log_density(index, responses, values)
        self._check_defined(np.isnan(log_density) & self.fitted_mask, observation.name)
        if (
            is_impossible := np.isinf(log_density) & (self.dominance != 0) & self.fitted_mask
        ).any():
            raise InputError(
                f"Row {is_impossible.argmax()} of choices.frame has an infinite choice index, at "
                f"which the log density of {observation.name!r} is infinite. Clip `index` in "
                "compute_log_density, or exclude such trials with choices.select."
            )
        return responses

    @cached_property
    def _typical_predictions(self) -> list[tuple[Array, Values]]:
        """The predictor of each trial and the parameters, below and above the prior mean."""
        frame, model = self.choices.frame, self.model
        time, money = _compute_scale(frame, np.zeros(len(frame), int))
        trials = _scale_trials(frame, model, time, money)
        mean, sd = self.space.compute_prior(time[0], money[0])
        predictions: list[tuple[Array, Values]] = []
        with np.errstate(all="ignore"):
            if model.check:
                call_with_values(model.check, self.space.values(list(mean), time, money), trials)
            for shift in (-0.5, 0.5):
                values = self.space.values(list(mean + shift * np.minimum(sd, 2)), time, money)
                values = dict(add_memory_state(model, trials, values, self.sequence_index))
                index = model.compute_predictor(trials, values)
                predictions.append((index, values))
        return predictions

    def _check_defined(self, is_undefined: np.ndarray, name: str) -> None:
        if is_undefined.any():
            raise InputError(
                f"{name} is undefined (NaN) for row {is_undefined.argmax()} of choices.frame at "
                "typical parameter values. Check the model's function and any fixed values."
            )

    @cached_property
    def dominance(self) -> np.ndarray:
        """For each trial, ±1 if its index is ±∞ whatever the parameters, and otherwise 0."""
        (first, _), (second, _) = self._typical_predictions
        self._check_defined(np.isnan(first) | np.isnan(second), self.model.name)
        if (np.isinf(first) & (first == -second)).any():
            raise InputError(
                f"With these fixed values {self.model.name} has no noise, so its likelihood is a "
                "step function. Fix the noise above 0, or leave it free."
            )
        return np.where(np.isinf(first) & (first == second), np.sign(first), 0.0)

    @cached_property
    def observed_mask(self) -> np.ndarray:
        """Which trials were not missed."""
        is_observed = self.model.observation.find_observed_trials(self.choices.frame)
        return is_observed | ~is_observed.any()

    @cached_property
    def fitted_mask(self) -> np.ndarray:
        """Which trials are fitted: those observed, less any of probability exactly 0 or 1."""
        return self.observed_mask & ~((self.dominance != 0) & (self.space.fixed.get("lapse") == 0))

    @property
    def fitted_rows(self) -> np.ndarray:
        """The indices of `fitted_mask`."""
        return np.flatnonzero(self.fitted_mask)

    @cached_property
    def _sequences(self) -> tuple[np.ndarray, pd.Index]:
        return factorize_groups(self.choices.frame, list(self.group_columns or ["participant"]))

    @property
    def sequence_index(self) -> np.ndarray:
        """For each trial, a code for its group, fitted or not, or if pooled for its participant."""
        return self._sequences[0]

    @cached_property
    def trial_order(self) -> TrialOrder:
        """The order of the trials within each sequence."""
        return TrialOrder.from_sequences(self.sequence_index)

    @cached_property
    def _fitted_sequences(self) -> pd.Index:
        return pd.Index(pd.unique(self.sequence_index[self.fitted_mask]))

    @property
    def groups(self) -> pd.Index:
        """The keys of the groups that have a trial to fit."""
        if self.is_pooled:
            return pd.Index(["pooled"], name="participant")
        return self._sequences[1].take(self._fitted_sequences)

    @cached_property
    def fitted_sequence_index(self) -> np.ndarray:
        """For each trial, its index among the sequences that have a trial to fit, or else -1."""
        return self._fitted_sequences.get_indexer(self.sequence_index)

    @cached_property
    def group_index(self) -> np.ndarray:
        """For each trial, its index in `groups`, or -1 if its group has no trial to fit."""
        return self.fitted_sequence_index * (not self.is_pooled)

    @cached_property
    def scale(self) -> tuple[np.ndarray, np.ndarray]:
        """For each group, the geometric means of its intervals and of its later amounts."""
        group_index = self.group_index[self.fitted_mask] * (not self.common_scale)
        time, money = _compute_scale(self.choices.frame[self.fitted_mask], group_index)
        ones = np.ones(len(self.groups))
        return ones * (self.time_scale or time), ones * money

    @cached_property
    def trials(self) -> Trials:
        """Every trial, in the scale of its group."""
        time, money = (size[self.group_index] for size in self.scale)
        return _scale_trials(self.choices.frame, self.model, time, money)


def _compute_scale(frame: pd.DataFrame, group_index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    amount = frame["amount_later"].abs()
    amount = amount.where(amount > 0, frame["amount_sooner"].abs())
    sizes = {"time": frame["delay_later"] - frame["delay_sooner"], "money": amount[amount > 0]}
    means = np.exp(np.log(pd.DataFrame(sizes)).groupby(group_index).mean().fillna(0))
    return means["time"].to_numpy(), means["money"].to_numpy()


def _scale_trials(frame: pd.DataFrame, model: Model, time: Array, money: Array) -> Trials:
    sizes = zip(OFFER_COLUMNS, (money, time, money, time), strict=True)
    offer = (_round_mantissa(frame[name].to_numpy() / size) for name, size in sizes)
    return Trials.of(*offer)._replace(features=read_features(frame, model.features))


def _round_mantissa(values: np.ndarray) -> np.ndarray:
    """Round to ten digits, so that data in any unit give the same numbers and the same chain."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(mantissa, 34)), exponent - 34)
