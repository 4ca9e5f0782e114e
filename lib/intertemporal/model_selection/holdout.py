"""Cross-validation by refitting without whole participants or whole intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.setup import Setup
from intertemporal.inference.trial_values import iterate_log_densities
from intertemporal.model_selection.loo import (
    DRAW_COUNT,
    compute_batch_errors,
    estimate_replicate_variance,
)
from intertemporal.model_selection.tempering import ParticipantModel, log_mean_exp
from intertemporal.models import Model
from intertemporal.models.observation import Responses
from intertemporal.parallel.progress import create_progress_bar
from intertemporal.parallel.runner import Runner
from intertemporal.tasks.simulation import replace_responses
from intertemporal.validation import check_integer

HOLDOUT_COLUMNS = {"participants": ["participant"], "intervals": ["delay_sooner", "delay_later"]}
PARTICLE_COUNT = 1000


def mask_responses(choices: Choices, model: Model, mask: np.ndarray) -> Choices:
    """Return the trials without the responses at `mask`. Formulas thus keep their columns."""
    responses = model.observation.read_responses(choices.frame)
    return replace_responses(choices, {k: np.where(mask, np.nan, x) for k, x in responses.items()})


@dataclass(frozen=True)
class Folds:
    """The fold in which each trial is held out, or -1 for none, and whether the trial is scored."""

    hold_out: str
    fold_index: np.ndarray
    scored_mask: np.ndarray

    @property
    def scored_folds(self) -> np.ndarray:
        """The folds that have a scored trial."""
        return np.unique(self.fold_index[self.scored_mask])

    def check_refits(self, name: str, choices: Choices, setup: Setup) -> None:
        """Raise the `InputError` that any fold's refit would raise, before running the first."""
        if self.hold_out == "participants" and not (setup.estimator.is_joint or setup.pooled):
            raise InputError(
                f"{name} fits each participant separately, so it cannot predict a new one. "
                "Fit with method='hierarchical' or pooled=True, or use hold_out='intervals'."
            )
        for fold_number in self.scored_folds:
            try:
                setup.check_choices(
                    mask_responses(choices, setup.model, self.fold_index == fold_number)
                )
            except InputError as error:
                raise InputError(
                    f"{name} cannot be fitted without the {self.hold_out} of fold "
                    f"{fold_number + 1}. Use more `folds` or another `hold_out`. The refit raised: "
                    f"{error}"
                ) from error

    def score_refits(
        self, estimate: Estimate, setup: Setup, seed: int, progress: bool
    ) -> tuple[pd.Series, float, list[int]]:
        """Return ln P of each held-out participant, or trial, from refits.

        Also returns the Monte Carlo variance of their sum, and the folds that did not converge.
        """
        choices, responses = estimate.design.choices, estimate.responses
        score_fold = _score_participants if self.hold_out == "participants" else _score_trials
        scores, mc_variance, failed_folds = [], 0.0, []
        for fold_number in create_progress_bar(progress, iterable=self.scored_folds, unit="fold"):
            refit = setup.fit(
                mask_responses(choices, setup.model, self.fold_index == fold_number),
                Runner(progress),
            )
            rows = np.flatnonzero(self.scored_mask & (self.fold_index == fold_number))
            fold_scores, fold_variance = score_fold(refit, rows, responses, seed)
            scores.append(fold_scores)
            mc_variance += fold_variance
            failed_folds += [] if refit.converged else [int(fold_number) + 1]
        return pd.concat(scores).sort_index(), mc_variance, failed_folds


def assign_folds(
    estimates: Sequence[Estimate],
    common_mask: np.ndarray,
    hold_out: str,
    fold_count: int,
    seed: int,
) -> Folds:
    """Assign the `hold_out` units to folds at random, stratifying participants by condition."""
    if not isinstance(hold_out, str) or hold_out not in HOLDOUT_COLUMNS:
        raise build_unknown_name_error("hold_out", hold_out, ["trials", *HOLDOUT_COLUMNS])
    fold_count = check_integer("folds", fold_count, 2)
    frame = estimates[0].design.choices.frame
    unit_index = frame.groupby(HOLDOUT_COLUMNS[hold_out], sort=False).ngroup().to_numpy()
    order = np.random.default_rng(seed).permutation(np.unique(unit_index[common_mask]))
    if len(order) < 2:
        raise InputError(
            f"hold_out={hold_out!r} needs 2 or more {hold_out}; got {len(order)}. Use "
            "hold_out='trials'."
        )
    if hold_out == "participants":
        for column in _list_condition_columns(estimates):
            codes = pd.Series(pd.factorize(column)[0][common_mask])
            level = codes.groupby(unit_index[common_mask]).max()
            order = order[np.argsort(level[order].to_numpy(), kind="stable")]
    unit_folds = np.full(unit_index.max() + 1, -1)
    unit_folds[order] = np.arange(len(order)) % fold_count
    fold_index, scored_mask = unit_folds[unit_index], common_mask.copy()
    if hold_out == "intervals" and not all(x.design.is_pooled for x in estimates):
        participants = frame["participant"].to_numpy()[common_mask]
        scored_mask[common_mask] = (
            pd.Series(fold_index[common_mask]).groupby(participants).transform("nunique") > 1
        )
    if not scored_mask.any():
        raise InputError(
            "Each participant's intervals all fall in one fold, which leaves nothing to "
            "predict them from. Use more folds, or hold_out='participants'."
        )
    return Folds(hold_out, fold_index, scored_mask)


def _score_trials(
    refit: Estimate, rows: np.ndarray, responses: Responses, _seed: int
) -> tuple[pd.Series, float]:
    """Return ln P of each of `rows`, and the Monte Carlo variance of the sum."""
    scores, batch_errors = [], []
    for block, terms in iterate_log_densities(refit, responses, rows, DRAW_COUNT):
        scores.append(pd.Series(log_mean_exp(terms), block))
        batch_errors.append(compute_batch_errors(terms).sum(axis=0))
    return pd.concat(scores), float(np.sum(np.sum(batch_errors, axis=0) ** 2))


def _score_participants(
    refit: Estimate, rows: np.ndarray, responses: Responses, seed: int
) -> tuple[pd.Series, float]:
    """Return ln P of each participant among `rows`, and the Monte Carlo variance of the sum."""
    participants = refit.design.choices.frame["participant"].to_numpy()[rows]
    if not refit.design.is_pooled:
        scores = score_new_participants(refit, rows, responses, seed)

        def recompute_scores(indices: np.ndarray) -> np.ndarray:
            names = scores.index[indices]
            subset = rows[np.isin(participants, names)]
            return score_new_participants(refit, subset, responses, seed + 1)[names].to_numpy()

        return scores, estimate_replicate_variance(scores.to_numpy(), recompute_scores)
    totals = {
        name: sum(
            x.sum(axis=1)
            for _, x in iterate_log_densities(refit, responses, rows[indices], DRAW_COUNT)
        )
        for name, indices in pd.Series(rows).groupby(participants).indices.items()
    }
    terms = np.column_stack(list(totals.values()))
    batch_errors = compute_batch_errors(terms).sum(axis=0)
    return pd.Series(log_mean_exp(terms), list(totals)), float(np.sum(batch_errors**2))


def _list_condition_columns(estimates: Sequence[Estimate]) -> list[pd.Series]:
    """Return the categorical columns of the formulas, sorted by name."""
    columns = {
        name: x.design.choices.frame[name]
        for x in estimates
        for term in x.formula_terms
        for name in term.design_matrix.variables
    }
    return [
        column
        for _, column in sorted(columns.items())
        if not pd.api.types.is_numeric_dtype(column) or column.nunique() == 2
    ]


def score_new_participants(
    refit: Estimate, rows: np.ndarray, responses: Responses, seed: int
) -> pd.Series:
    """Return the joint ln P of each unfitted participant's `responses` among `rows`."""
    rng, scores = np.random.default_rng(seed), {}
    draw_indices = tuple(
        np.resize(x, PARTICLE_COUNT) for x in refit.select_draw_indices(PARTICLE_COUNT)
    )
    participants = refit.design.choices.frame["participant"].to_numpy()[rows]
    for name, indices in pd.Series(rows).groupby(participants).indices.items():
        participant, _ = ParticipantModel.from_trials(refit, rows[indices], responses, draw_indices)
        scores[name] = participant.score_new_participant(rng)
    return pd.Series(scores, dtype=float)
