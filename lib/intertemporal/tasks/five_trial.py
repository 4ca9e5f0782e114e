"""The five-trial adjusting-delay task of Koffarnus and Bickel (2014), simulated and scored."""

from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices, read_choices
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.io.five_trial import DELAY_TOLERANCE, compute_delay_ladder
from intertemporal.data.io.reading import ensure_choices
from intertemporal.data.io.sources import Source
from intertemporal.data.score_tables import label_scores
from intertemporal.data.task_columns import check_single_sign, check_single_task
from intertemporal.errors import InputError
from intertemporal.models import Model
from intertemporal.models.resolution import Parameters, resolve_parameters
from intertemporal.tasks.staircase import AdjustingTask
from intertemporal.units import time_unit

_START_INDEX = 15
_STEP_SIZES = np.array([8, 4, 2, 1, 0.5])


def adjusting_delay(
    model: str | Model,
    parameters: Parameters,
    unit: str | None = None,
    *,
    participants: int | None = None,
    amount_later: float = 1000,
    seed: Seed = None,
    **options: Any,
) -> Choices:
    """Simulate participants who take the five-trial adjusting-delay task.

    Each question offers half of `amount_later` now, or all of it later. The first delay is three
    weeks. Waiting for a gain, or paying a loss at once, moves the next delay up by 8, 4, 2 and
    then 1 of the task's 31 levels, and the other response moves it down. The arguments and the
    result are as for `adjusting_amount`.
    """
    resolved = resolve_parameters(model, parameters, unit, **options)
    task = AdjustingTask(resolved, participants, amount_later, len(_STEP_SIZES), seed)
    offers = task.build_initial_offers(np.array([np.nan]))
    delays = compute_delay_ladder(resolved.unit)
    delay_index = np.full(len(offers), float(_START_INDEX))
    for step_size in _STEP_SIZES:
        trials = task.simulate_step(offers.assign(delay_later=delays[delay_index.astype(int)]))
        delay_index += np.where(_is_patient_choice(trials), step_size, -step_size)
    return task.collect_choices()


def _is_patient_choice(trials: pd.DataFrame) -> pd.Series:
    return (trials["chose_later"] == 1) == (trials["amount_later"] > 0)


def score_adjusting_delay(
    source: Source | Choices, unit: str | None = None, *, by: GroupColumns = (), **reading: Any
) -> pd.DataFrame:
    """Return each participant's half-life (ED50) from the five-trial adjusting-delay task.

    ED50 is the geometric mean of the fifth delay and its neighbour in the direction of the fifth
    answer. Beyond the shortest or longest delay it is that delay, and is flagged as a bound. The
    hyperbolic rate is k = 1/ED50.

    Args:
        source: An export of the task's Qualtrics template, or five trials for each participant
            in order, as `Choices` or anything that `read_choices` takes. A delay may be up to
            10% off the nominal one, so a month can be 30 days.
        unit: The time unit of the result, by default that of the choices.
        by: Columns that distinguish the runs of one participant.
        reading: `delay_unit`, `later` and the other options of `read_choices`.

    Returns:
        A row for each participant, with `ed50`, `k` and `flag`. An unfinished run has no score.

    Raises:
        InputError: If a record does not follow the procedure, with the participant and trial.
    """
    choices = ensure_choices(source, read_choices, reading)
    if choices is source:
        choices.check_extra_columns()
    frame, unit = choices.frame, time_unit(unit or choices.delay_unit)
    check_single_task(frame, by, choices.ignore_columns)
    check_single_sign(frame, by)
    run_index, run_keys = factorize_groups(frame, resolve_group_keys(frame, by))
    answered_mask = frame["chose_later"].notna()
    # A missed trial leaves the delay index unchanged if it is repeated, and otherwise ends the run.
    trials, trial_runs = frame[answered_mask], run_index[answered_mask]
    step_index = trials.groupby(trial_runs).cumcount().to_numpy()
    index_change = (
        np.where(_is_patient_choice(trials), 1, -1)
        * _STEP_SIZES[step_index.clip(max=len(_STEP_SIZES) - 1)]
    )
    next_index = _START_INDEX + pd.Series(index_change).groupby(trial_runs).cumsum().to_numpy()
    no_miss_mask = np.bincount(run_index, ~answered_mask) == 0
    delay_index = (next_index - index_change).astype(int).clip(0, 30)
    expected_delays = compute_delay_ladder(choices.delay_unit)[delay_index]
    mismatch_mask = np.abs(trials["delay_later"].to_numpy() / expected_delays - 1) > DELAY_TOLERANCE
    _check_procedure(
        trials,
        step_index,
        mismatch_mask & no_miss_mask[trial_runs],
        expected_delays,
        choices.delay_unit,
    )

    complete_mask = (np.bincount(trial_runs, minlength=len(run_keys)) == len(_STEP_SIZES)) & (
        np.bincount(trial_runs, mismatch_mask, len(run_keys)) == 0
    )
    final_index = np.where(
        complete_mask, _START_INDEX + np.bincount(trial_runs, index_change, len(run_keys)), np.nan
    )
    log_delays = np.log(compute_delay_ladder(unit))
    ed50 = np.exp(np.interp(final_index, np.arange(len(log_delays)), log_delays))
    mask_by_flag = {
        "not scored: a trial is missing": ~complete_mask,
        "only a bound: ED50 is below 1 hour": final_index < 0,
        "only a bound: ED50 is above 25 years": final_index > len(log_delays) - 1,
    }
    flag = np.select(list(mask_by_flag.values()), list(mask_by_flag), "")
    table = pd.DataFrame({"ed50": ed50, "k": 1 / ed50, "flag": flag}, run_keys)
    table.attrs.update(units={"ed50": unit, "k": f"per {unit.removesuffix('s')}"}, time_unit=unit)
    return label_scores(table, unit, choices)


def _check_procedure(
    trials: pd.DataFrame,
    step_index: np.ndarray,
    mismatch_mask: np.ndarray,
    expected_delays: np.ndarray,
    unit: str,
) -> None:
    half_offer_mask = np.isclose(
        trials["amount_sooner"] / trials["amount_later"], 0.5, rtol=0.02, atol=0
    )
    immediate_mask = trials["delay_sooner"].to_numpy() == 0
    mask_by_message = {
        "the offer is not half of the later amount now, so this is another task. Exclude any "
        "attention checks with choices.select": ~(half_offer_mask & immediate_mask),
        "the task has only five trials. Distinguish a participant's runs with by=, or exclude "
        "the extra trials with choices.select": step_index >= len(_STEP_SIZES),
        "the delay is {delay:.4g} {unit}, but the procedure gives {expected:.4g}. Check the unit, "
        "the order of the rows, and which answer means later": mismatch_mask,
    }
    for template, invalid_mask in mask_by_message.items():
        if invalid_mask.any():
            row = int(invalid_mask.argmax())
            trial = trials.iloc[row]
            cause = template.format(
                delay=trial["delay_later"], unit=unit, expected=expected_delays[row]
            )
            raise InputError(
                f"Participant {trial['participant']!r}, trial {step_index[row] + 1}: {cause}."
            )
