"""Find the sessions, conditions and signs that a fit would merge into one set of parameters."""

from collections.abc import Collection
from copy import copy

import numpy as np
import pandas as pd

from intertemporal.arrays import xp
from intertemporal.data import Choices
from intertemporal.data.features import AMOUNT_COLUMNS, STANDARD_COLUMNS
from intertemporal.data.task_columns import find_task_columns
from intertemporal.errors import InputError
from intertemporal.inference.formulas.columns import evaluate_formula
from intertemporal.inference.maximum_likelihood.estimator import DEFAULT_LAPSE
from intertemporal.inference.setup import Setup
from intertemporal.inference.trial_values import compute_choice_probabilities
from intertemporal.models import Model, get_model
from intertemporal.models.probes import compute_probe_predictions
from intertemporal.parallel.runner import Runner

SIGN_KEYWORD = "sign"
"""The name by which `ignore_columns` refers to the difference between gains and losses."""
_SIGNIFICANCE_LEVEL = 0.001
_MAX_TESTED_CELL_COUNT = 200


def check_merged_tasks(setup: Setup, choices: Choices, ignored: Collection[str]) -> list[str]:
    """Return a warning for each distinction that neither a formula nor `ignored` accounts for.

    Raises:
        InputError: If gains and losses would share one rate but the responses differ between them,
            or if an unused column changes what a trial means.
    """
    observation = setup.model.observation
    frame = choices.frame[observation.find_observed_trials(choices.frame)]
    ignored = {*ignored, *setup.model.features, *observation.response_columns}
    if frame.empty:
        return []
    fitted_mask = np.ones(len(frame), bool)
    formulas = {formula for formula in setup.formulas.values() if isinstance(formula, str)}
    formula_columns = [evaluate_formula(formula, frame, fitted_mask) for formula in formulas]
    variables = sorted(set().union(*(columns.variables for columns in formula_columns)))
    conditions = [name for name in variables if name not in STANDARD_COLUMNS]
    declared_choices = copy(choices)
    declared_choices.ignore_columns = (*ignored, *variables)
    declared_choices.check_extra_columns()
    messages = []
    if SIGN_KEYWORD not in ignored and not _distinguishes_signs(setup.model):
        predictors = [] if setup.pooled else [frame["participant"].to_numpy()]
        if set(variables) & set(AMOUNT_COLUMNS):
            predictors += [column for columns in formula_columns for column in columns.matrix.T[1:]]
        predictors += [frame[name].to_numpy() for name in conditions]
        messages += _check_signs(frame, choices.delay_unit, predictors)
    # A column that only restates the sign, such as `domain`, is covered by `_check_signs`.
    is_loss = (frame["amount_later"] < 0).rename("<is loss>")
    if names := find_task_columns(frame.join(is_loss), [*conditions, is_loss.name], ignored):
        name = names[0]
        term = name if str(name).isidentifier() else f"`{name}`"
        parameter = setup.model.parameters[0].name
        messages.append(
            f"The column {name!r} splits a participant's trials into sessions or conditions, and "
            "this fit merges them. To estimate their difference in a hierarchical fit, pass "
            f"formulas={{{parameter!r}: '~ C({term})'}}; to fit one, use choices.select; to merge "
            f"them, pass ignore_columns={names!r}."
        )
    return messages


def _distinguishes_signs(model: Model) -> bool:
    """Return whether negating both amounts changes the magnitude of the index of `model`."""
    gains, losses = compute_probe_predictions(model), compute_probe_predictions(model, money=-1)
    return not np.allclose(np.abs(gains), np.abs(losses), rtol=1e-5, equal_nan=True)


def _check_signs(frame: pd.DataFrame, delay_unit: str, predictors: list[np.ndarray]) -> list[str]:
    """Check the cells of trials with equal `predictors` that contain both gains and losses."""
    sign = np.sign(frame["amount_later"])
    is_tradeoff = (sign * (frame["amount_later"] - frame["amount_sooner"]) > 0) & (
        sign * frame["amount_sooner"] >= 0
    )
    if sign[is_tradeoff].nunique() < 2:
        return []
    cell = frame.groupby(predictors or np.zeros(len(frame)), dropna=False).ngroup()[is_tradeoff]
    mixed_cells = cell[sign[is_tradeoff].groupby(cell).transform("nunique") > 1]
    if mixed_cells.empty:
        return []
    advice = (
        "Fit each with choices.select('amount_later > 0') and choices.select('amount_later < 0'), "
        "or give a hierarchical fit the formula '~ I(amount_later < 0)'. To merge them, pass "
        f"ignore_columns={SIGN_KEYWORD!r}."
    )
    tested_cells = mixed_cells[mixed_cells.isin(mixed_cells.unique()[:_MAX_TESTED_CELL_COUNT])]
    trials = frame.loc[tested_cells.index, list(STANDARD_COLUMNS)].assign(participant=tested_cells)
    has_responses = trials["chose_later"].notna().all()
    if (
        has_responses
        and _compute_sign_effect_p_value(Choices(trials, delay_unit)) < _SIGNIFICANCE_LEVEL
    ):
        raise InputError(
            "The responses show that gains and losses are discounted differently, and this fit "
            f"would give both one rate. {advice}"
        )
    return [f"This fit gives gains and losses one rate. {advice}"]


def _compute_sign_effect_p_value(choices: Choices) -> float:
    """Return the p-value of a score test that each participant has one rate for both signs.

    The residuals are those of a hyperbola. Each score is divided by its empirical standard error,
    which keeps the test conservative when the likelihood is a step function.
    """
    setup = Setup(get_model("hyperbolic"), "ml", 0, {"lapse": DEFAULT_LAPSE})
    estimate = setup.fit(choices, Runner(False, 1))
    probability, group = compute_choice_probabilities(estimate), estimate.design.group_index
    sign, weights = estimate.design.trials.sign, probability * (1 - probability)
    contrast = sign - (np.bincount(group, weights * sign) / np.bincount(group, weights))[group]
    scores = contrast * sign * (choices.frame["chose_later"].to_numpy() - probability)
    statistics = np.bincount(group, scores) ** 2 / np.bincount(group, scores**2).clip(1e-2)
    return float(xp.chdtrc(len(statistics), statistics.sum()))
