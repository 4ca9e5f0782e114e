"""A model's predictions at given parameter values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.models.model import Model
from intertemporal.models.parameter import Parameter, Values
from intertemporal.models.resolution import Parameters, ResolvedParameters, resolve_parameters
from intertemporal.models.sequence import add_memory_state
from intertemporal.models.trials import Trials
from intertemporal.models.values import complete_values
from intertemporal.units import time_unit


def _expand_to_trials(table: pd.DataFrame, participant: pd.Series) -> dict[str, Array]:
    """Return the columns of `table`, which has a row for each participant, at each trial."""
    table = table.set_axis(table.index.astype(str))
    if not table.index.is_unique:
        raise InputError("The table of parameters repeats a participant. Give each one row.")
    row_indices = table.index.get_indexer(participant)
    if len(missing_ids := participant[row_indices < 0]):
        raise InputError(
            f"The table of parameters has no row for participant {missing_ids.iloc[0]!r}. Index it "
            "by participant."
        )
    if effect_columns := [name for name in table if ":" in str(name)]:
        raise InputError(
            f"{effect_columns[0]} changes a parameter from trial to trial, which a row of "
            "parameters cannot. Predict with fit.choice_probabilities() instead."
        )
    return {name: np.asarray(table[name])[row_indices] for name in table}


def get_delay_unit(choices: Choices) -> str:
    """Return the time unit of the argument `choices`, after checking its type."""
    if not isinstance(choices, Choices):
        raise InputError(
            f"`choices` must be Choices; got {type(choices).__name__}. Create them with "
            "read_choices(source, delay_unit=...)."
        )
    return choices.delay_unit


def build_trial_values(
    choices: Choices, resolved: ResolvedParameters
) -> tuple[pd.DataFrame, dict[str, Array]]:
    """Return the trials in the parameters' time unit, and checked values that broadcast to them."""
    model, parameters, unit = resolved
    frame = choices.to_unit(unit).frame
    if isinstance(parameters, pd.DataFrame):
        parameters = _expand_to_trials(parameters, frame["participant"])
    values = complete_values(model, parameters, unit, model.all_parameters)
    for name, value in values.items():
        if np.shape(value)[-1:] not in ((), (1,), (len(frame),)):
            raise InputError(
                f"{name} has {np.shape(value)[-1]} values for {len(frame)} trials. Give one "
                "number, one for each trial, or a DataFrame with a row for each participant."
            )
    return frame, values


def build_trial_inputs(choices: Choices, resolved: ResolvedParameters) -> tuple[Trials, Values]:
    """Return the trials, and the values of the parameters and of any memory at each."""
    frame, values = build_trial_values(choices, resolved)
    trials = Trials.from_frame(frame, resolved.model.features)
    with np.errstate(all="ignore"):
        return trials, add_memory_state(resolved.model, trials, values, frame["participant"])


def check_defined(model: Model, result: Array) -> np.ndarray:
    """Return `result`, or raise `InputError` if `model` gave NaN anywhere in it."""
    if np.isnan(result).any():
        raise InputError(
            f"{model.name} is undefined at these parameters. Move any that is 0, or on a boundary "
            "of its support, into the interior."
        )
    return result


def choice_probability(
    choices: Choices,
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    *,
    rule: str | None = None,
    link: str | None = None,
    utility: str | None = None,
) -> np.ndarray:
    """Return P(later) for each trial of `choices`.

    `parameters` is a dict, a DataFrame with one row for each participant, or one such row. A table
    from a fit states its time unit, rule, link, utility and fixed values, and those are used. Other
    values are in the time unit `unit`, by default that of the choices, and their lapse is 0 if
    omitted. A parameter named `acuity` selects the difference rule, and one named `power` selects
    power utility.
    """
    resolved = resolve_parameters(
        model, parameters, unit, get_delay_unit(choices), rule=rule, link=link, utility=utility
    )
    trials, values = build_trial_inputs(choices, resolved)
    with np.errstate(all="ignore"):
        return check_defined(resolved.model, resolved.model.probability(trials, values))


def log_likelihood(
    choices: Choices,
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    **options: Any,
) -> np.ndarray:
    """Return the log probability of each response in `choices`, and 0 for a missed trial.

    The arguments are those of `choice_probability`, and `observation_model`. A parameter of shape
    (n, 1) gives n rows, which is the way to evaluate a grid.
    """
    resolved = resolve_parameters(model, parameters, unit, get_delay_unit(choices), **options)
    model, (trials, values) = resolved.model, build_trial_inputs(choices, resolved)
    with np.errstate(all="ignore"):
        log_densities = model.compute_log_density(
            trials, model.observation.read_responses(choices.frame), values
        )
    return check_defined(
        model, np.where(model.observation.find_observed_trials(choices.frame), log_densities, 0)
    )


def get_curve_values(
    resolved: ResolvedParameters, extra_parameters: Sequence[Parameter] = ()
) -> dict[str, Array]:
    """Return the checked values of a curve's parameters and of `extra_parameters` only."""
    model, parameters, unit = resolved
    required_parameters = (*model.parameters, *extra_parameters)
    if isinstance(parameters, pd.DataFrame):
        parameters = {
            q.name: parameters[q.name]
            for q in (*required_parameters, *model.constants)
            if q.name in parameters
        }
    return complete_values(model, parameters, unit, required_parameters)


def discount_factor(
    model: str | Model, parameters: Parameters, delay: Array, *, unit: str, start: Array = 0
) -> np.ndarray:
    """Return the fraction of its value that a payment keeps when it moves from `start` to `delay`.

    The factor multiplies utility. Under power utility, the ratio of two equally good amounts is
    the factor raised to 1 / `power`, and half-lives, areas and plots refer to that ratio.

    The times are in `unit`, as are the parameters unless they are a table or row that states its
    own unit. The rows of a table broadcast against `delay`.
    """
    resolved = resolve_parameters(model, parameters, time_unit(unit), predicts_choices=False)
    model, values = resolved.model, get_curve_values(resolved)
    start, delay = np.asarray(start, float), np.asarray(delay, float)
    if not np.all(start >= 0) or not np.all(delay >= 0):
        raise InputError("`start` or `delay` is negative or NaN. Count time from the present, 0.")
    if np.any(delay < start):
        raise InputError(
            "A `delay` is before its `start`. Count both from the present, or swap them."
        )
    with np.errstate(all="ignore"):
        return check_defined(model, np.exp(model.log_discount_between(start, delay, values)))


def compute_indifference_ratio(
    model: Model, values: Values, start: Array, delay: Array, amount_later: Array
) -> np.ndarray:
    """Return the ratio sooner/later of amounts at which P(later) is one half.

    For a model without a discount factor, it is found by bisection between 0 and 2.
    """
    ratio = np.asarray(1.0)
    with np.errstate(all="ignore"):
        if model.log_discount or model.log_indifference:
            dates = np.asarray(start), np.asarray(delay)
            return np.exp(model.compute_log_indifference_ratio(*dates, values))
        for step in 0.5 ** np.arange(1, 25):
            trials = Trials.of(ratio * amount_later, start, amount_later, delay)
            prefers_later = model.choice_index(trials, values) * np.sign(amount_later) > 0
            ratio = ratio + np.where(prefers_later, step, -step)
    return ratio
