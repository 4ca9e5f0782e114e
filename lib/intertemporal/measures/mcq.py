"""Scores for the 27-item Monetary Choice Questionnaire of Kirby, Petry and Bickel (1999)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.data import Choices, mcq, read_choices, read_mcq
from intertemporal.data.features import AMOUNT_COLUMNS, OFFER_COLUMNS
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.io.reading import ensure_choices
from intertemporal.data.io.sources import Source
from intertemporal.data.score_tables import label_scores
from intertemporal.data.task_columns import check_single_sign, check_single_task
from intertemporal.errors import InputError

MAX_RATE = 0.25
"""The rate per day that is the upper neighbour of the last item, in the overall score."""


def score_mcq(
    source: Source | Choices, *, impute: bool = False, by: GroupColumns = (), **reading: Any
) -> pd.DataFrame:
    """Return each participant's hyperbolic rate k, per day, from their responses to the MCQ-27.

    The items are sorted by the k that makes their options equally valuable. The score is the
    geometric mean of the two items on either side of the cut that agrees with most responses, and
    of all such cuts if they tie. `consistency` is the fraction of responses that agree. For losses,
    "later" in the result denotes the patient response, which is to pay now.

    Args:
        source: Long or wide responses, as a file, directory, DataFrame or list; or `Choices` with
            the questionnaire's items, in any order and time unit.
        impute: Impute a missing response from the other items of its rank, if they agree.
            Otherwise, and where they do not, any score that needs it is missing.
        by: Columns that distinguish the sessions of one participant.
        reading: `columns`, `later`, `missing` and the other options of `read_mcq`. With
            `delay_unit`, those of `read_choices`, for trials in any layout.

    Returns:
        One row per participant, with `k` and `consistency`; the same for the nine items of each
        size, as in `k_small` and `consistency_large`; `share_later`; the counts `missed` and
        `imputed`; and a `flag` if k is missing, is only a bound, or has low consistency.

    Example:
        >>> import intertemporal as it
        >>> truth = {"k": 0.01, "noise": 0.001}
        >>> answers = it.simulate(it.designs.mcq(), "hyperbolic", truth, "days", seed=1)
        >>> it.score_mcq(answers)["k"].round(2).item()
        0.01
    """
    reader = read_choices if "delay_unit" in reading else partial(read_mcq, by=by)
    choices = ensure_choices(source, reader, reading)
    if choices is source:
        choices.check_extra_columns()
    items = mcq.items()
    items = items.iloc[np.lexsort([items["size"].map(mcq.SIZES.index), items["rank"]])]
    rates = ((items["amount_later"] / items["amount_sooner"] - 1) / items["delay_later"]).to_numpy()
    observed, session_labels = _build_response_matrix(choices, items, by)
    responses = _impute_responses(observed) if impute else observed

    k, consistency = _score_responses(responses, rates, MAX_RATE)
    size_count = len(mcq.SIZES)
    scores_by_size = {
        size: _score_responses(
            responses[:, i::size_count], rates[i::size_count], rates[i::size_count][-1]
        )
        for i, size in enumerate(mcq.SIZES)
    }
    table = pd.DataFrame({"k": k, "consistency": consistency}, session_labels).assign(
        **{f"k_{size}": scores[0] for size, scores in scores_by_size.items()},
        **{f"consistency_{size}": scores[1] for size, scores in scores_by_size.items()},
        share_later=pd.DataFrame(observed, session_labels).mean(axis=1),
        missed=np.isnan(observed).sum(axis=1),
        imputed=(np.isnan(observed) & ~np.isnan(responses)).sum(axis=1),
    )
    flag_masks = {
        "not scored: an answer is missing": np.isnan(k),
        "only a bound: always chose later": (responses == 1).all(axis=1),
        "only a bound: always chose sooner": (responses == 0).all(axis=1),
        "consistency is below 75%": consistency < 0.75,
    }
    table["flag"] = np.select(list(flag_masks.values()), list(flag_masks), "")
    table.attrs.update(units=dict.fromkeys(table.filter(regex="^k"), "per day"), time_unit="days")
    return label_scores(table, "days", choices)


def _build_response_matrix(
    choices: Choices, items: pd.DataFrame, by: GroupColumns
) -> tuple[np.ndarray, pd.Index]:
    """Return a row of responses per session, in the order of `items`, and the session labels."""
    frame = choices.frame if choices.delay_unit == "days" else choices.to_unit("days").frame
    check_single_task(frame, by, choices.ignore_columns)
    session_index, session_labels = factorize_groups(frame, resolve_group_keys(frame, by))
    check_single_sign(frame, by)
    loss_mask = frame["amount_later"] < 0
    item_index = mcq.find_item_indices(
        frame.assign(**{name: frame[name].abs() for name in AMOUNT_COLUMNS})
    )
    if (item_index < 0).any():
        row_index = int((item_index < 0).argmax())
        raise InputError(
            "Row {} of the choices offers {:g} in {:g} days or {:g} in {:g} days, which is no item "
            "of the MCQ-27. Check the unit of the delays, or leave out other trials with "
            "choices.select.".format(row_index, *frame[list(OFFER_COLUMNS)].iloc[row_index])
        )
    flat_index = session_index * len(items) + item_index
    if (counts := np.bincount(flat_index)).max() > 1:
        duplicate_session, duplicate_item = divmod(int(counts.argmax()), len(items))
        raise InputError(
            f"Participant {session_labels[duplicate_session]!r} has item {duplicate_item + 1} "
            "more than once. Name the column that distinguishes the sessions, as in by='session'."
        )
    responses = np.full((len(session_labels), len(items)), np.nan)
    responses.flat[flat_index] = (
        frame["chose_later"].mask(loss_mask, 1 - frame["chose_later"]).to_numpy()
    )
    return responses[:, items["item"] - 1], session_labels


def _impute_responses(responses: np.ndarray) -> np.ndarray:
    ranks = responses.reshape(len(responses), -1, len(mcq.SIZES))
    low, high = (f.reduce(ranks, axis=2, keepdims=True) for f in (np.fmin, np.fmax))
    return np.where(low == high, low, ranks).reshape(responses.shape)


def _score_responses(
    responses: np.ndarray, rates: np.ndarray, upper_rate: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rate and consistency of each row of `responses`.

    `rates` has the rate of each item, and `upper_rate` is the upper neighbour of the last.
    """
    log_rates = np.log([rates[0], *rates, upper_rate])
    cut_log_rates = (log_rates[:-1] + log_rates[1:]) / 2
    # Moving the cut past an item gains an agreement if its response is sooner, else loses one.
    agreement_changes = np.pad(np.cumsum(1 - 2 * responses, axis=1), ((0, 0), (1, 0)))
    agreement_counts = responses.sum(axis=1, keepdims=True) + agreement_changes
    max_agreement = agreement_counts.max(axis=1)
    best_mask = agreement_counts == max_agreement[:, None]
    with np.errstate(invalid="ignore"):
        return np.exp(best_mask @ cut_log_rates / best_mask.sum(axis=1)), max_agreement / len(rates)
