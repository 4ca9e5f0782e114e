"""`recover_models`: how often the generating model has the best score."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.comparison import compare
from intertemporal.errors import FitWarning, InputError, build_unknown_name_error
from intertemporal.inference.ensemble.sampler import MAX_STEPS
from intertemporal.inference.setup import Setup
from intertemporal.model_selection import comparison_validation
from intertemporal.model_selection.information_criteria import compute_information_criteria
from intertemporal.models import Model, Prior
from intertemporal.parallel.checkpoints import JobResult
from intertemporal.parallel.runner import CheckpointDirectory, Runner, Workers
from intertemporal.planning import monte_carlo
from intertemporal.planning.participant_distribution import ParticipantDistribution
from intertemporal.planning.population import Population
from intertemporal.planning.question_sets import Designs
from intertemporal.planning.simulated_study import SimulatedStudy
from intertemporal.planning.simulation_plan import SimulationPlan
from intertemporal.planning.tables import PlanningTable
from intertemporal.results.fit import Fit
from intertemporal.validation import check_mapping

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FAILED_LABEL = "(failed)"
MAX_MODELS = 24
_TIE_TOLERANCE = 1e-3
PopulationOrModel = Population | str | Model


class ModelRecovery(PlanningTable):
    """The table of `recover_models`. `details` has each study's score for each model."""

    def matrix(self, level: str = "study") -> pd.DataFrame:
        """Return the confusion matrix at `level`, by simulated model (row) and winner (column).

        If there are multiple designs or sizes, their matrices are stacked.
        """
        keys = [x for x in ("design", "participants", "trials") if self[x].nunique() > 1]
        rows = self._select_level(level)
        options = {"index": [*keys, "simulated"], "columns": "winner", "sort": False}
        return rows.pivot_table("share", **options)[list(rows["winner"].unique())]

    def plot(self, level: str = "study") -> "Figure":
        """Plot the matrices of `matrix(level)` side by side."""
        from intertemporal.plots import planning

        return planning.draw_confusion_matrices(self.matrix(level), level)


def recover_models(
    design: Designs,
    populations: Sequence[PopulationOrModel] | Mapping[str, PopulationOrModel],
    *,
    participants: int | Sequence[int] = 20,
    trials: int | Sequence[int] | None = None,
    replicates: int = 50,
    method: str = "ml",
    criterion: str | None = None,
    fixed: Mapping[str, float] | None = None,
    priors: Mapping[str, Prior] | None = None,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    workers: Workers = None,
    checkpoint: CheckpointDirectory = None,
    progress: bool = True,
) -> ModelRecovery:
    """Simulate studies under each model, fit every model to them, and count the winners.

    The table has a row for each design, size, `level`, `simulated` model and `winner`, with the
    `share` of wins and its Monte Carlo error. The level is `"study"` for scores summed over the
    participants, or `"participant"` for each alone. The best score wins by any margin, whereas
    `compare` also tests that margin. Models that tie share the win.
    If any replicate fails, `"(failed)"` is among the winners.

    Args:
        populations: A `Population` for each model, or a model to sample from its prior.
            Pass a dict to name them.
        criterion: After `"ml"`, `"aic"` (the default) or `"bic"`. Bayesian fits are ranked by
            leave-one-out cross-validation, `"loo"`.
        fixed: Fixed values for every model with such a parameter, in the first population's unit.
        priors: Priors for every model with such a parameter.

    The other arguments are those of `recover_parameters`.
    """
    sources = list(populations.values()) if isinstance(populations, Mapping) else populations
    is_sequence = isinstance(sources, Sequence) and not isinstance(sources, str)
    if not (is_sequence and 1 < len(sources) <= MAX_MODELS):
        raise InputError(
            f"`populations` must be a list or a dict of 2 to {MAX_MODELS} populations or models; "
            f"got {len(sources) if is_sequence else type(sources).__name__}."
        )
    runner = Runner(progress, workers, checkpoint)
    plan = SimulationPlan(design, sources, participants, trials, replicates, method, seed, runner)
    criteria = ["loo"] if plan.estimator.uses_priors else ["aic", "bic"]
    if (criterion := criterion or criteria[0]) not in criteria:
        raise build_unknown_name_error(f"criterion after {method!r}:", criterion, criteria)
    models = [x.model for x in plan.distributions]
    model_arguments = zip(
        plan.distributions,
        _split_by_model("fixed", fixed, models),
        _split_by_model("priors", priors, models),
        strict=True,
    )
    setups = [plan.prepare_setup(*arguments, max_steps) for arguments in model_arguments]
    names = (
        [*map(str, populations)]
        if isinstance(populations, Mapping)
        else comparison_validation.name_fits(setups)
    )
    configurations = plan.run_replicates(
        [partial(_score_models, distribution, setups) for distribution in plan.distributions]
    )
    has_failures = any(x.count_replicates(*range(len(names)))["failed"] for x in configurations)
    rows, details = [], []
    for configuration in configurations:
        for variant, name in enumerate(names):
            successful = configuration.find_successful_replicates(variant)
            counts = configuration.count_replicates(variant)
            shape = (len(successful), configuration.participant_count, len(names))
            scores = configuration.stack_arrays(variant, criterion, successful).reshape(shape)
            totals = scores.sum(axis=1, keepdims=True)
            for level, level_scores in {"study": totals, "participant": scores}.items():
                wins = _compute_wins(level_scores, successful, plan.replicate_count)
                clusters = plan.build_clusters(wins.shape[1], counts["failed"] > 0)
                key = configuration.key | {"level": level, "simulated": name}
                for j, winner in enumerate(names + [FAILED_LABEL] * has_failures):
                    share_columns = monte_carlo.build_columns(
                        share=monte_carlo.estimate_rate(wins[..., j].ravel(), clusters)
                    )
                    rows.append(key | {"winner": winner} | share_columns | counts)
            detail_columns = {
                "simulated": name,
                "replicate": np.repeat(successful, len(names)),
                "fitted": names * len(successful),
                "score": totals.ravel(),
            }
            details.append(pd.DataFrame(configuration.key | detail_columns))
    notes = [f"The winner has the best {criterion.upper()}. Models that tie share the win."]
    attributes = plan.build_table_attributes(
        configurations, "each model in turn", notes, f"count as wins for {FAILED_LABEL}"
    )
    return ModelRecovery.from_rows(rows, details, **attributes)


def _compute_wins(scores: np.ndarray, successful: list[int], replicate_count: int) -> np.ndarray:
    """Return fractional wins by (replicate, case, model), from the `successful` ones' `scores`.

    An extra last column gets the wins of the failed replicates.
    """
    wins = np.zeros((replicate_count, scores.shape[1], scores.shape[2] + 1))
    best_mask = scores >= scores.max(axis=-1, keepdims=True) - _TIE_TOLERANCE
    wins[successful, :, :-1] = best_mask / best_mask.sum(axis=-1, keepdims=True).clip(1)
    wins[..., -1] = wins.sum(axis=-1) == 0
    return wins


def _split_by_model(argument_name: str, argument: Any, models: list[Model]) -> list[dict[str, Any]]:
    """Return, for each of `models`, the entries of the dict `argument` that name its quantities."""
    entries = check_mapping(argument_name, argument)
    valid_names = dict.fromkeys(name for model in models for name in model.quantities)
    if unknown_parameters := [name for name in entries if name not in valid_names]:
        raise build_unknown_name_error(
            f"parameter in {argument_name}=", unknown_parameters[0], valid_names
        )
    return [{k: x for k, x in entries.items() if k in model.quantities} for model in models]


def _score_models(
    distribution: ParticipantDistribution, setups: list[Setup], study: SimulatedStudy
) -> JobResult:
    """Return scores by (participant, setup), on the log-probability scale: higher is better."""
    frame = study.simulate_responses(distribution, study.sample_points(distribution))
    estimates = [study.fit_responses(setup, frame) for setup in setups]
    names = [*map(str, range(len(setups)))]
    # The table counts unconverged fits, so their warnings are redundant.
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        comparison = compare(*map(Fit, estimates, setups), names=names, progress=False)
        trial_scores = comparison.pointwise[names]
    if trial_scores.isna().any(axis=None):
        raise InputError("A model's score is undefined.")
    by_participant = trial_scores.groupby(frame["participant"])
    log_scores, trial_counts = (
        x.reindex(range(study.participant_count), fill_value=0).to_numpy()
        for x in (by_participant.sum(), by_participant.count())
    )
    result = {"converged": np.all([x.converged_mask for x in estimates], axis=0)}
    if setups[0].estimator.uses_priors:
        return result | {"loo": log_scores}
    parameter_counts = np.array([len(x.design.space.free) for x in estimates])
    criteria = compute_information_criteria(log_scores, parameter_counts, trial_counts.clip(1))
    return result | {name: -x / 2 for name, x in criteria.items()}
