"""The proportion of later choices in each question."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from intertemporal.data import Choices
from intertemporal.data.features import AMOUNT_COLUMNS, DELAY_COLUMNS
from intertemporal.data.groups import resolve_group_keys
from intertemporal.data.task_columns import check_single_task
from intertemporal.errors import InputError
from intertemporal.measures.factors import get_answered_trials


def choice_proportions(choices: Choices, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """Return the proportion of later choices in each question, in order of the sooner amount.

    Within a wait these are the decumulative choice proportions of Vieider (2023), figure 5. A
    participant's repeats are averaged first, so that participants have equal weight in `proportion`
    and in its `standard_error`. `by` names further grouping columns, such as a condition.
    """
    frame = get_answered_trials(choices)
    if frame.empty:
        raise InputError("No trial has an answer. Give data, or simulate answers to the design.")
    group_columns: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    resolve_group_keys(
        frame.head(0).drop(columns="chose_later"), group_columns
    )  # Raises for an unknown column.
    check_single_task(frame, group_columns, choices.ignore_columns)
    keys = list(dict.fromkeys([*group_columns, *DELAY_COLUMNS, *reversed(AMOUNT_COLUMNS)]))
    participants = frame["participant"].to_numpy()
    participant_means = frame.groupby([*keys, participants], dropna=False, observed=True)[
        "chose_later"
    ].mean()
    table = participant_means.groupby(
        level=list(range(len(keys))), dropna=False, observed=True
    ).agg(proportion="mean", standard_error="sem", participants="size")
    return table.reset_index()
