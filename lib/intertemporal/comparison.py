"""Comparison of fits to the same choices or indifference points."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.errors import FitWarning, InputError
from intertemporal.inference.least_squares.sandwich import compare_residuals
from intertemporal.model_selection import comparison_validation
from intertemporal.model_selection.rankings import rank_estimates
from intertemporal.model_selection.score_errors import SIGNIFICANCE
from intertemporal.notebook_html import AnnotatedTable, escape_math
from intertemporal.results.fit import Fit
from intertemporal.results.indifference_fit import IndifferenceFit, check_same_points, label_fits
from intertemporal.validation import check_seed


class Comparison(AnnotatedTable):
    """The table of `compare`. It prints the sentences of `.attrs["notes"]` below itself.

    `pointwise` has the terms of each fit's score, by row of `choices.frame` or by participant.
    """

    _metadata: ClassVar[list[str]] = ["pointwise", "_participant_scores"]
    _format_options: ClassVar[dict[str, Any]] = {"float_format": "{:.2f}".format}
    pointwise: pd.DataFrame
    _participant_scores: pd.DataFrame

    def get_participant_scores(self) -> pd.DataFrame:
        """Return a row for each scored participant and a column for each fit.

        The columns sum to the table's `elpd` (higher is better) or to its `aic` (lower is better).
        """
        return escape_math(self._participant_scores.copy())

    @property
    def _constructor(self) -> type["Comparison"]:
        return Comparison


def compare(
    *fits: Fit,
    hold_out: str = "trials",
    folds: int = 5,
    names: Sequence[str] | None = None,
    seed: Seed = 0,
    progress: bool = True,
) -> Comparison:
    """Rank fits of the same choices by how well they predict held-out responses.

    The result is a DataFrame with a row for each fit, the best first. `elpd` is the sum of the log
    probabilities of the held-out responses, `elpd_diff` its distance from the best, and `se` and
    `se_diff` their standard errors. Those are over participants, or over trials if there is one
    participant, and include the Monte Carlo error `mc_se`. `p_value` tests whether a fit is worse
    than the best. `.attrs["winner"]` names the best fit if every `p_value` is below 0.05, and is
    otherwise `None`. Only trials that every fit used are scored. Notes under the table count the
    rest, and point out any difference in choice rule or lapse.

    Args:
        fits: Results of `fit` or `load_fit`.
        hold_out: `"trials"` leaves out one at a time, by Pareto-smoothed importance sampling, and
            needs no refit. `p_loo` is then the effective number of parameters, and `high_k`
            counts the trials where Pareto k was high or under 100 draws were effective, which
            are scored by tempering instead.
            Maximum-likelihood fits get AIC and BIC, and cannot be mixed with others. Their
            `se_diff` and `p_value` are those of `aic_diff`.
            `"participants"` refits, and predicts all of a new participant's responses jointly.
            `"intervals"` refits, and predicts the responses at unseen pairs of delays.
        folds: The number of folds that the participants or intervals are split into. If there are
            no more of those than folds, each is held out alone.
        names: A name for each fit. By default it is the model's, with the settings that differ.
        seed: Seeds the folds and the Monte Carlo integrals. A refit uses its own fit's seed.
        progress: Show progress bars for anything that takes more than a second.

    Example:
        >>> import intertemporal as it
        >>> truth = {"k": 0.1, "noise": 0.1}
        >>> design = it.designs.experiment_one(4, seed=1)
        >>> choices = it.simulate(design, "hyperbolic", truth, "weeks", seed=1)
        >>> fits = [it.fit(choices, name, "ml") for name in ("exponential", "hyperbolic")]
        >>> it.compare(*fits).index[0]
        'hyperbolic'
    """
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError(
            "`fits` must be results of `fit`, as in compare(first, second) or compare(*fits); got "
            f"the types {[type(fit).__name__ for fit in fits]}."
        )
    setups = comparison_validation.index_setups([fit._setup for fit in fits], names)
    estimates = {name: fit._estimate for name, fit in zip(setups, fits, strict=True)}
    seed = check_seed(seed)
    comparison_validation.check_same_data(estimates)
    ranking = rank_estimates(estimates, setups, hold_out, folds, seed, progress)
    table, notes, observed_mask = (
        ranking.table,
        ranking.notes,
        fits[0]._estimate.design.observed_mask,
    )
    scored_count, missed_count = int(table["trials"].iloc[0]), int((~observed_mask).sum())
    excluded_count = len(observed_mask) - missed_count - scored_count
    notes.insert(
        1,
        f"Trials: {scored_count:,} scored, {missed_count:,} missed, {excluded_count:,} left out"
        f"{' that not every fit can score' * bool(excluded_count)}.",
    )
    notes.append(ranking.terms.describe_errors())
    winner, winner_note = _select_winner(table["p_value"])
    notes += [winner_note] * (len(table) > 1)
    notes += comparison_validation.describe_differences(setups)
    if unconverged_names := list(table.index[~table["converged"]]):
        notes.append(
            f"NOT CONVERGED: {'; '.join(unconverged_names)}. Do not rely on the ranking: see the "
            "fit's summary, or raise its `max_steps`."
        )
        warnings.warn(notes[-1], FitWarning, stacklevel=2)
    result = Comparison(table)
    result.attrs.update(notes=notes, left_out=excluded_count, winner=winner)
    result.pointwise = ranking.pointwise[table.index]
    participant_scores = ranking.terms.sum_by_participant()[table.index]
    result._participant_scores = -participant_scores if "aic" in table else participant_scores
    return result


def _select_winner(p_values: pd.Series) -> tuple[str | None, str]:
    """Return the first fit if it is significantly better than all others, and the note on it."""
    best, *other_names = p_values.index
    if tied_names := [name for name in other_names if not p_values[name] < SIGNIFICANCE]:
        return None, (
            f"No winner: {best} is not distinguished from {'; '.join(tied_names)} "
            f"(p_value is not below {SIGNIFICANCE})."
        )
    return best if other_names else None, f"Winner: {best} (every p_value is below {SIGNIFICANCE})."


def compare_indifference(*fits: IndifferenceFit) -> pd.DataFrame:
    """Compare fits to the same indifference points, with the participant as the unit.

    A function is `rejected`, at the 5% level, if a `rival` fits better by more than its extra
    parameters explain. There is a winner only if every other function is rejected. The rows start
    with those that are not, and among them with the simplest that no rival improves on.

    `excess_error` is the mean over participants of the function's RSS minus the rival's penalised
    RSS, relative to the mean of the two RSS. `se` is its standard error, and `p_value` is that of a
    one-sided t test, multiplied by the number of rivals. One participant gives no test. A function
    is never rejected in favour of a special case of itself, which cannot fit better.

    The other columns are descriptive: with few points, AIC and BIC favour the larger function.
    `aic` and `bic` are sums over the participants whom every function could be fitted to, and
    `aic_diff` and `bic_diff` are their excess over the lowest. `best_aic` and `best_bic` count
    the participants for whom a function is lowest; a tie, such as that between two forms of one
    function, counts for each. `goodness` returns the values for each participant.
    """
    if len(fits) < 2:
        raise InputError(
            "`fits` must be 2 or more results of fit_indifference, as separate arguments; "
            f"got {len(fits)}."
        )
    check_same_points(fits)
    labels = label_fits(fits)
    criteria = [fit.goodness()[["rmse", "aic", "bic"]].reset_index(drop=True) for fit in fits]
    participant_criteria = pd.concat(criteria, axis=1, keys=labels).dropna().swaplevel(axis=1)
    all_residuals = (fit._estimate.residuals for fit in fits)
    residuals = [
        x[x["curve"].isin(participant_criteria.index)].reset_index(drop=True) for x in all_residuals
    ]
    participant_index = pd.factorize(fits[0]._curves.names.get_level_values("participant"))[0]
    parameter_counts = [fit._estimate.draws.shape[-1] for fit in fits]
    table = compare_residuals(residuals, parameter_counts, participant_index[residuals[0]["curve"]])
    table = table.set_axis(pd.Index(labels, name="model"))
    table["rival"] = [labels[index] for index in table["rival"]]
    table.insert(0, "parameters", parameter_counts)
    table.insert(1, "participants", len(participant_criteria))
    table["median_rmse"] = participant_criteria["rmse"].median()
    for name in ("aic", "bic"):
        scores = participant_criteria[name]
        table[name] = total = scores.sum()
        table[f"{name}_diff"] = total - total.min()
        table[f"best_{name}"] = scores.le(scores.min(axis=1) + 1e-3, axis=0).sum()
    excess_error = table["excess_error"]
    sort_keys = (excess_error, parameter_counts, excess_error.clip(lower=0), table["rejected"])
    return table.iloc[np.lexsort(sort_keys)]
