"""Ranking of named estimates by leave-one-out scores, by refits or by information criteria."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.posterior import Posterior
from intertemporal.inference.setup import Setup
from intertemporal.inference.trial_values import iterate_log_densities
from intertemporal.model_selection import holdout, loo
from intertemporal.model_selection.information_criteria import compute_information_criteria
from intertemporal.model_selection.score_errors import ScoreTerms, estimate_criterion_bias
from intertemporal.parallel.runner import Runner


class Ranking(NamedTuple):
    """A `table` with the best fit first, its scores by trial or participant, and its `notes`."""

    table: pd.DataFrame
    pointwise: pd.DataFrame
    terms: ScoreTerms
    notes: list[str]


def rank_estimates(
    estimates: Mapping[str, Estimate],
    setups: Mapping[str, Setup],
    hold_out: str,
    fold_count: int,
    seed: int,
    progress: bool,
) -> Ranking:
    """Rank `estimates` of the same data on the trials that all of them were fitted to."""
    common_mask = np.all([x.design.fitted_mask for x in estimates.values()], axis=0)
    if not common_mask.any():
        raise InputError("No trial was used by every fit. Give each model a lapse above 0.")
    if hold_out != "trials":
        folds = holdout.assign_folds([*estimates.values()], common_mask, hold_out, fold_count, seed)
        return _rank_by_refits(estimates, setups, folds, seed, progress)
    is_posterior = [isinstance(x, Posterior) for x in estimates.values()]
    if all(is_posterior):
        return _rank_by_leave_one_out(estimates, np.flatnonzero(common_mask), seed, progress)
    if any(is_posterior):
        raise InputError(
            "`fits` must be all maximum-likelihood (ranked by AIC and BIC) or all Bayesian (ranked "
            "by leave-one-out cross-validation); got both kinds. Use one `method` for all, "
            "or use hold_out='intervals'."
        )
    return _rank_by_criteria(estimates, setups, common_mask, progress)


def _build_elpd_table(
    terms: ScoreTerms, mc_variances: Sequence[float], **columns: object
) -> pd.DataFrame:
    """Return the summed scores with their errors and any other `columns`, the best first."""
    mc_se = np.sqrt(mc_variances)
    table = terms.rank_fits(mc_se).rename(columns={"score": "elpd", "diff": "elpd_diff"})
    return table.assign(mc_se=mc_se, **columns).sort_values("elpd", ascending=False, kind="stable")


def _get_trials(estimates: Mapping[str, Estimate], rows: np.ndarray | pd.Index) -> pd.DataFrame:
    return next(iter(estimates.values())).design.choices.frame.iloc[rows]


def _rank_by_leave_one_out(
    estimates: Mapping[str, Estimate], rows: np.ndarray, seed: int, progress: bool
) -> Ranking:
    results = [loo.score_leave_one_out(x, rows, seed, progress) for x in estimates.values()]
    scores, mc_variances = zip(*results, strict=True)
    pointwise = pd.DataFrame(np.transpose([x.held_out for x in scores]), rows, list(estimates))
    terms = ScoreTerms(pointwise.set_axis(_get_trials(estimates, rows)["participant"]))
    table = _build_elpd_table(
        terms,
        mc_variances,
        p_loo=[(x.in_sample - x.held_out).sum() for x in scores],
        high_k=[x.high_k_mask.sum() for x in scores],
        trials=len(rows),
        converged=[x.converged for x in estimates.values()],
    )
    note = "Each trial is predicted from all the others (PSIS-LOO). Higher elpd is better."
    if table["high_k"].any():
        note += " Trials with a high Pareto k (high_k) were scored by tempering instead."
    return Ranking(table, pointwise, terms, [note])


def _rank_by_refits(
    estimates: Mapping[str, Estimate],
    setups: Mapping[str, Setup],
    folds: holdout.Folds,
    seed: int,
    progress: bool,
) -> Ranking:
    for name, estimate in estimates.items():
        folds.check_refits(name, estimate.design.choices, setups[name])
    results = [folds.score_refits(x, setups[name], seed, progress) for name, x in estimates.items()]
    scores, mc_variances, failed_folds = zip(*results, strict=True)
    pointwise = pd.concat(scores, axis=1, keys=list(estimates))
    terms = ScoreTerms(pointwise, "participant")
    if folds.hold_out == "intervals":  # A participant's errors at one interval are correlated.
        trials = _get_trials(estimates, pointwise.index)
        keys = [
            trials[x].to_numpy() for x in ("participant", *holdout.HOLDOUT_COLUMNS["intervals"])
        ]
        terms = ScoreTerms(pointwise.groupby(keys, sort=False).sum().droplevel([1, 2]), "interval")
    notes = [
        f"Whole {folds.hold_out} are predicted from refits without them, in "
        f"{len(folds.scored_folds)} folds. Higher elpd is better.",
        *(
            f"The refit of {name} did not converge in fold {', '.join(map(str, numbers))}."
            for name, numbers in zip(estimates, failed_folds, strict=True)
            if numbers
        ),
    ]
    table = _build_elpd_table(
        terms, mc_variances, trials=folds.scored_mask.sum(), converged=[not x for x in failed_folds]
    )
    return Ranking(table, pointwise, terms, notes)


def _rank_by_criteria(
    estimates: Mapping[str, Estimate],
    setups: Mapping[str, Setup],
    common_mask: np.ndarray,
    progress: bool,
) -> Ranking:
    rows, biases = np.flatnonzero(common_mask), []
    fit_statistics, pointwise, aic_terms, bic_terms = {}, {}, {}, {}
    for name, estimate in estimates.items():
        design = estimate.design
        if (design.fitted_mask != common_mask).any():  # Maximise over the scored trials only.
            choices = holdout.mask_responses(design.choices, design.model, ~common_mask)
            estimate = setups[name].fit(choices, Runner(progress))
            design = estimate.design
        blocks = iterate_log_densities(estimate, estimate.responses, rows, 1)
        pointwise[name] = np.concatenate([terms[0] for _, terms in blocks])
        parameter_count = len(design.space.free)
        trial_counts = np.bincount(design.group_index[rows])
        # Each trial takes an equal fraction of its group's penalty. The terms are negated criteria.
        group_size = trial_counts[design.group_index[rows]]
        trial_criteria = compute_information_criteria(
            pointwise[name], parameter_count / group_size, group_size
        )
        aic_terms[name], bic_terms[name] = -trial_criteria["aic"], -trial_criteria["bic"]
        biases.append(estimate_criterion_bias(parameter_count, trial_counts))
        fit_statistics[name] = {
            "log_likelihood": pointwise[name].sum(),
            "parameters": parameter_count * len(trial_counts),
            "trials": len(rows),
            "converged": estimate.converged,
        }
    participants = _get_trials(estimates, rows)["participant"]
    terms = [ScoreTerms(pd.DataFrame(x, participants)) for x in (aic_terms, bic_terms)]
    # Overfitting has sampling variance. Differences between participants include it, but one
    # participant's fitted terms do not, so it is taken as 1 in ln L for each parameter.
    parameter_counts = np.array([x["parameters"] for x in fit_statistics.values()])
    overfitting_se = 2 * np.sqrt(parameter_counts) * (participants.nunique() == 1)
    aic, bic = (x.rank_fits(overfitting_se, np.array(biases)) for x in terms)
    criteria = {
        "aic": -aic["score"],
        "aic_diff": aic["diff"].abs(),
        "se_diff": aic["se_diff"],
        "p_value": aic["p_value"],
        "bic": -bic["score"],
        "bic_diff": bic["diff"].abs(),
        "bic_se_diff": bic["se_diff"],
    }
    table = pd.DataFrame(criteria).join(pd.DataFrame.from_dict(fit_statistics, orient="index"))
    note = "Ranked by AIC. Lower is better. Separate fits' criteria are summed over participants."
    if any(biases):
        note += (
            " Some fits have too few trials for the penalties to be exact, which the standard "
            "errors allow for."
        )
    table = table.sort_values("aic", kind="stable")
    return Ranking(table, pd.DataFrame(pointwise, rows), terms[0], [note])
