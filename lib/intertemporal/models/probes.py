"""A model's predictions on fixed trials, by which its units and its identity are checked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from intertemporal.models.sequence import add_memory_state
from intertemporal.models.trials import Trials

if TYPE_CHECKING:
    from intertemporal.models.model import Model

ProbeValues = dict[str, np.float64]


def generate_probe_values(model: "Model") -> Iterator[ProbeValues]:
    """Yield four sets of parameter values near the prior means, in which no two are equal."""
    rng = np.random.default_rng(0)
    for _ in range(4):
        values = {c.name: np.float64(c.value) for c in model.constants}
        for p in model.all_parameters:
            offset = min(p.prior.sd, 1) * rng.uniform(-1, 1)
            values[p.name] = np.float64(p.constrain(p.prior.mean + offset))
        yield values | {
            p.name: values[p.name] + values[p.exceeds] for p in model.parameters if p.exceeds
        }


def predict_probe_trials(
    model: "Model", values: ProbeValues, time: float = 1, money: float = 1
) -> np.ndarray:
    """Return the choice indices and any log discount factors of 60 trials of many magnitudes.

    The delays are multiplied by `time`, and the amounts by `money`.
    """
    amount_fraction, start_fraction, magnitude = (np.arange(1, 61) * np.sqrt([[2], [3], [5]])) % 1
    delay, amount = np.geomspace(0.01, 5000, 60), 0.01 * 5e5**magnitude * np.resize([1, 1, -1], 60)
    offers = np.array(
        [
            amount * (0.2 + 0.75 * amount_fraction),
            delay * start_fraction * (start_fraction < 0.5),
            amount,
            delay,
        ]
    )
    trials = Trials.of(*offers * np.array([[money], [time], [money], [time]]))
    trials = trials._replace(features=dict.fromkeys(model.features, 0.1 + 0.8 * magnitude))
    values_with_state = add_memory_state(model, trials, values, np.zeros(len(delay)))
    predictions = [model.compute_predictor(trials, values_with_state)]
    if model.log_indifference:
        predictions.append(
            model.log_discount_between(trials.delay_sooner, trials.delay_later, values_with_state)
        )
    return np.hstack(predictions)


@np.errstate(all="ignore")
def compute_probe_predictions(model: "Model", money: float = 1) -> np.ndarray:
    """Return `predict_probe_trials` at each of `generate_probe_values`, in single precision."""
    rows = [predict_probe_trials(model, x, money=money) for x in generate_probe_values(model)]
    return np.array(rows, np.float32)
