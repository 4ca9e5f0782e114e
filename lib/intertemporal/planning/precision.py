"""`check_design`: which parameters a design identifies, and how precisely."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.models import Model, Trials
from intertemporal.planning import monte_carlo
from intertemporal.planning.information import (
    NULL_SPACE_TOLERANCE,
    FisherInformation,
    check_total_trials,
)
from intertemporal.planning.participant_distribution import ParticipantDistribution
from intertemporal.planning.population import Population, resolve_population
from intertemporal.planning.question_sets import (
    Designs,
    QuestionSet,
    build_question_sets,
    check_designs,
)
from intertemporal.planning.tables import PlanningTable, TableT
from intertemporal.validation import check_integer, check_mapping, check_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DRAWS = 100_000


class DesignCheck(PlanningTable):
    """The table of `check_design`. `details` has each sampled participant's standard errors."""

    def plot(self) -> "Figure":
        """Plot the standard error of each quantity, under each design."""
        from intertemporal.plots import planning

        return planning.draw_standard_errors(self)


def check_design(
    design: Designs,
    population: Population | str | Model,
    *,
    trials: int | Sequence[int] | None = None,
    fixed: Mapping[str, float] | None = None,
    draws: int = 200,
    seed: Seed = 0,
) -> DesignCheck:
    """Compute one participant's standard error for each parameter, from the Fisher information.

    The table has a row for each design, number of trials and quantity. `se` is the standard error
    of the median participant, with the other parameters unknown and the lapse known, and `se_mc`
    is its Monte Carlo error. If the information is singular, each unidentified quantity has an
    infinite `se`, `identified` is false, and `flag` states the cause. The errors are a
    large-sample approximation, which `recover_parameters` tests.

    Args:
        design: `Choices`, or a dict of named `Choices`. Responses are ignored. If a design has
            multiple participants, the sampled participants cycle through their question sets.
        population: A `Population`, or a model to sample participants from its prior.
        trials: Numbers of trials per participant, which replace the design's. Each participant
            gets whole passes through the design, and a random subset of it for the remainder.
        fixed: Parameters that are known, with their values in the population's unit.
        draws: The number of participants to sample, if their parameters or questions differ.
        seed: Determines the participants and their questions.
    """
    designs, seed = check_designs(design), check_seed(seed)
    distribution = resolve_population(population, next(iter(designs.values())))
    unit, features = distribution.space.unit, distribution.model.features
    question_sets = build_question_sets(designs, unit, features, trials)
    return build_precision_table(
        DesignCheck, distribution, question_sets, check_mapping("fixed", fixed), draws, seed
    )


def build_precision_table(
    table_type: type[TableT],
    distribution: ParticipantDistribution,
    question_sets: list[tuple[str, QuestionSet]],
    fixed: dict[str, Any],
    draws: int,
    seed: int,
) -> TableT:
    """Return the `check_design` table of the named `question_sets`, as a `table_type`."""
    draws = check_integer("draws", draws, 2, MAX_DRAWS)
    quantities, title = distribution.list_quantities(fixed), distribution.model.title
    names, rows, details = [q.name for q in quantities], [], []
    if distribution.is_homogeneous and all(x.is_homogeneous for _, x in question_sets):
        draws = 1
    check_total_trials(draws, max(x.max_trial_count for _, x in question_sets))
    points = distribution.sample_points(draws, np.random.default_rng([seed, 0]))
    for name, question_set in question_sets:
        assigned_rows = question_set.assign_rows(draws, np.random.default_rng([seed, 1]))
        information = FisherInformation.build(
            distribution, points, question_set, assigned_rows, fixed
        )
        errors, null_projectors = information.compute_standard_errors()
        with np.errstate(all="ignore"):
            imprecise_mask = np.mean(errors > information.compute_prior_sds(), axis=0) > 0.5
        requirement_flags = _find_unmet_requirements(distribution.model, question_set)
        for j, q in enumerate(quantities):
            se, se_mc = monte_carlo.estimate_median(errors[:, j])
            flag = "less precise than the prior" * bool(imprecise_mask[j])
            if np.isinf(se):
                flag = _format_unidentified_flag(null_projectors[np.isinf(errors[:, j])], j, names)
            key = {"design": name, "trials": question_set.mean_trial_count, "parameter": q.name}
            values = information.values[:, j]
            rows.append(
                key
                | {"unit": q.dimension.label(question_set.unit), "value": np.median(values)}
                | monte_carlo.build_columns(se=(se, 0.0 if draws == 1 else se_mc))
                | {"identified": bool(np.isfinite(se))}
                | {"flag": "; ".join(filter(None, [flag, requirement_flags.get(q.name)]))}
            )
            details.append(
                pd.DataFrame(key | {"person": range(draws), "value": values, "se": errors[:, j]})
            )
    subject = "one person" if draws == 1 else f"the median of {draws:,} simulated people"
    notes = [f"Standard errors for {subject} under {title}, by the Fisher information."]
    for name in dict(question_sets):
        if unidentified_names := dict.fromkeys(
            str(row["parameter"]) for row in rows if row["design"] == name and not row["identified"]
        ):
            notes.append(
                f"NOT IDENTIFIED by {name}: {', '.join(unidentified_names)}. The information is "
                "singular. Add other kinds of question, or hold a parameter with fixed=."
            )
    return table_type.from_rows(rows, details, notes=notes, seed=seed, title=title)


def _format_unidentified_flag(null_projectors: np.ndarray, index: int, names: list[str]) -> str:
    """Return the flag of the quantity `names[index]`, from the affected `null_projectors`."""
    if index >= null_projectors.shape[-1]:
        return "not identified: it depends on a parameter that is not"
    coupled_mask = np.mean(np.abs(null_projectors[:, index]) > NULL_SPACE_TOLERANCE, axis=0) >= 0.5
    if coupled_names := [names[i] for i in np.flatnonzero(coupled_mask) if i != index]:
        return f"not identified: it trades off with {', '.join(coupled_names)}"
    return "not identified: no answer depends on it"


def _find_unmet_requirements(model: Model, question_set: QuestionSet) -> dict[str, str]:
    """Return a flag for each coordinate of `model` that needs trials that `question_set` lacks."""
    trials = Trials.from_frame(question_set.build_frame(), model.features)
    return {
        p.coordinate.name: f"needs {p.needs[1]}"
        for p in model.parameters
        if p.needs and not p.needs[0](trials)
    }
