"""The adjusting-amount staircase, in which each offer depends on the answers before it."""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.models import Model
from intertemporal.models.resolution import Parameters, ResolvedParameters, resolve_parameters
from intertemporal.tasks.simulation import check_trial_count, simulate_responses
from intertemporal.units import convert_time
from intertemporal.validation import check_integer

DAYS = (1, 2, 7, 14, 30, 90, 365, 1825)
"""The delays of Vincent and Stewart (2020), appendix B."""

MAX_STEPS = 50
"""Any further step would be below the floating-point precision of the offer."""


def adjusting_amount(
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    *,
    participants: int | None = None,
    delays: Sequence[float] | None = None,
    amount_later: float = 100,
    steps: int = 8,
    seed: Seed = None,
    **options: Any,
) -> Choices:
    """Simulate participants who take the adjusting-amount task of Frye et al. (2016).

    At each delay, the first offer is half of `amount_later` now. Choosing the later option makes
    the immediate one better, and choosing the immediate one makes it worse, at first by a quarter
    of `amount_later` and then by half of the previous change.

    Args:
        model: A name from the catalogue, or your own `Model`.
        parameters: A DataFrame with a row for each participant, or a dict whose values are
            numbers or arrays with an entry for each participant.
        unit: The time unit of the parameters, of `delays` and of the result. A table from
            `Fit.participants` states its own, and is converted if you name another.
        participants: The number of participants who share the values of a dict. By default, one.
        delays: By default 1, 2, 7, 14, 30, 90, 365 and 1,825 days, whatever the `unit`, as in
            appendix B of Vincent and Stewart (2020).
        amount_later: The delayed amount. Make it negative for losses.
        steps: The number of questions at each delay.
        seed: An integer or a NumPy generator.
        options: `rule`, `link` and `utility`, as for `choice_probability`.

    Returns:
        Each participant's trials in order of presentation, with their `step`, counted from 1.
    """
    delay_array = np.array(DAYS) if delays is None else _check_delays(delays)
    steps = check_integer("steps", steps, 1, MAX_STEPS)
    resolved = resolve_parameters(model, parameters, unit, **options)
    task = AdjustingTask(resolved, participants, amount_later, len(delay_array) * steps, seed)
    if delays is None:
        delay_array = convert_time(delay_array, "days", resolved.unit)
    offers = task.build_initial_offers(delay_array)
    for step in range(1, steps + 1):
        chose_later = task.simulate_step(offers)["chose_later"] == 1
        step_size = abs(amount_later) / 2 ** (step + 1)
        offers["amount_sooner"] += np.where(chose_later, step_size, -step_size)
    return task.collect_choices()


class AdjustingTask:
    """A run of an adjusting task, which simulated participants answer one step at a time."""

    def __init__(
        self,
        resolved: ResolvedParameters,
        participant_count: int | None,
        amount_later: Any,
        trials_per_participant: int,
        seed: Seed,
    ) -> None:
        model, parameters, unit = resolved
        model.require_history({})
        if "chose_later" not in model.observation_model.response_columns:
            raise InputError("An adjusting task needs binary choices. Omit `observation_model`.")
        if not (isinstance(amount_later, Real) and 0 < abs(float(amount_later)) < np.inf):
            raise InputError(
                "`amount_later` must be one finite number, above 0 for gains or below 0 for "
                f"losses; got {amount_later!r}."
            )
        table = _tabulate_parameters(parameters, participant_count, trials_per_participant)
        # Parsing the table drops any derived quantities that a dict has.
        self._resolved = resolve_parameters(model, table, unit)
        self._amount_later = amount_later
        is_generator = isinstance(seed, np.random.Generator)
        self._rng = np.random.default_rng(seed if is_generator else deepcopy(seed))
        self._step_frames: list[pd.DataFrame] = []

    def build_initial_offers(self, delays: np.ndarray) -> pd.DataFrame:
        """Return half of the amount now against all of it at `delays`, for each participant."""
        participant_ids = self._resolved.parameters.index.astype(str)
        return pd.DataFrame(
            {
                "participant": np.repeat(participant_ids, len(delays)),
                "amount_sooner": self._amount_later / 2,
                "delay_sooner": 0.0,
                "amount_later": self._amount_later,
                "delay_later": np.tile(delays, len(participant_ids)),
            }
        )

    def simulate_step(self, offers: pd.DataFrame) -> pd.DataFrame:
        """Return `offers` with simulated responses, and record them as the next step."""
        design = Choices(offers, self._resolved.unit)
        frame = simulate_responses(design, self._resolved, self._rng).frame
        self._step_frames.append(frame.assign(step=len(self._step_frames) + 1))
        return frame

    def collect_choices(self) -> Choices:
        """Return the trials of every step, in each participant's order of presentation."""
        return Choices(pd.concat(self._step_frames).sort_index(kind="stable"), self._resolved.unit)


def _check_delays(delays: Sequence[float]) -> np.ndarray:
    array = np.atleast_1d(delays)
    is_numeric_list = array.dtype.kind in "iuf" and array.ndim == 1 and array.size
    if not (is_numeric_list and np.all((array > 0) & (array < np.inf))):
        raise InputError(
            f"`delays` must be a list of finite numbers above 0, such as [7, 30]; got {delays!r}."
        )
    return array


def _tabulate_parameters(
    parameters: dict[str, Any] | pd.DataFrame,
    participant_count: int | None,
    trials_per_participant: int,
) -> pd.DataFrame:
    """Return `parameters` with a row for each participant, subject to `MAX_TRIALS`."""
    if isinstance(parameters, pd.DataFrame):
        row_counts = {len(parameters)}
    elif all(np.ndim(x) <= 1 for x in parameters.values()):
        row_counts = {len(x) for x in parameters.values() if np.ndim(x)}
    else:
        raise InputError(
            "`parameters` must be a DataFrame, or a dict of numbers and one-dimensional arrays."
        )
    if participant_count is not None:
        row_counts.add(check_integer("participants", participant_count, 1))
    if len(row_counts) > 1:
        raise InputError(
            f"The arguments describe {' and '.join(map(str, sorted(row_counts)))} participants. "
            "Give each parameter one value, or one for each participant."
        )
    (row_count,) = row_counts or {1}
    check_trial_count(row_count, trials_per_participant)
    if isinstance(parameters, pd.DataFrame):
        return parameters
    columns = {name: np.asarray(x) if np.ndim(x) else x for name, x in parameters.items()}
    return pd.DataFrame(columns, pd.RangeIndex(1, row_count + 1, name="participant"))
