"""`power`: how often a study detects a difference between two conditions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.ensemble.sampler import MAX_STEPS
from intertemporal.models import Model, Prior
from intertemporal.parallel.runner import CheckpointDirectory, Runner, Workers
from intertemporal.planning import monte_carlo
from intertemporal.planning.participant_distribution import (
    ParticipantDistribution,
    index_coordinates,
    parse_sds,
    parse_shifts,
)
from intertemporal.planning.population import Population
from intertemporal.planning.question_sets import Designs
from intertemporal.planning.simulation_plan import SimulationPlan
from intertemporal.planning.tables import PlanningTable
from intertemporal.planning.two_conditions import (
    TwoConditionExperiment,
    compute_p_values,
    join_conditions,
)
from intertemporal.validation import check_mapping, check_positive

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONDITION_CORRELATION = 0.75
_TEST_DESCRIPTIONS = {
    ("rank", False): "a Mann-Whitney test of the estimates",
    ("rank", True): "a Wilcoxon signed-rank test of the estimates",
    ("t", False): "Welch's t test of the estimates",
    ("t", True): "a paired t test of the estimates",
    ("posterior", False): "whether the posterior interval of the difference leaves out 0",
    ("posterior", True): "whether the posterior interval of the difference leaves out 0",
}


class Power(PlanningTable):
    """The table of `power`. `details` has the p value of every replicate."""

    def plot(self) -> "Figure":
        """Plot power against the study size, above the measured false-positive rate."""
        from intertemporal.plots import planning

        return planning.draw_measure_curves(self, "power", self.attrs["significance"])


def power(
    design: Designs,
    population: Population | str | Model,
    effect: Mapping[str, float | Sequence[float]],
    *,
    participants: int | Sequence[int],
    trials: int | Sequence[int] | None = None,
    within: bool = False,
    effect_sd: Mapping[str, float] | None = None,
    focus: str | Sequence[str] | None = None,
    replicates: int = 200,
    method: str = "ml",
    test: str | None = None,
    significance: float = 0.05,
    fixed: Mapping[str, float] | None = None,
    priors: Mapping[str, Prior] | None = None,
    max_steps: int = MAX_STEPS,
    seed: Seed = 0,
    workers: Workers = None,
    checkpoint: CheckpointDirectory = None,
    progress: bool = True,
) -> Power:
    """Simulate studies of two conditions, analyse each, and count the significant differences.

    The table has a row for each design, size, `scenario` and tested quantity. `effect` is that
    quantity's true change for the typical participant. `power` is the fraction of replicates in
    which a two-sided test is significant, and `type_i` is that fraction when the conditions are
    identical. Each has its Monte Carlo standard error in the column that ends in `_mc`.

    Args:
        effect: What the treatment adds to parameters, on their unconstrained scale: `{"k": 0.5}`
            adds 0.5 to ln k, or to ln κ if k is muddled. Lists give multiple scenarios.
        participants: The number in each condition, or a list of such numbers.
        trials: Numbers of trials per participant and condition, which replace the design's.
        within: Use the same participants in both conditions.
        effect_sd: With `within`, the standard deviation of individual effects. It applies with
            no mean effect too. For a parameter in `effect` it is by default 0.71 times the SD
            between participants, which the table states. With 0, all effects are equal.
        focus: The parameters or derived quantities to test. By default, those in `effect`.
        test: After separate fits, `"rank"` (the default), which is robust to outlying estimates,
            or `"t"`. A hierarchical fit has the condition in its formulas, and its test is
            whether the `"posterior"` interval of the difference excludes 0.
        significance: The nominal rate of false positives.

    The other arguments are those of `recover_parameters`.
    """
    runner, fixed = Runner(progress, workers, checkpoint), check_mapping("fixed", fixed)
    significance = check_positive("significance", significance, 0.5)
    plan = SimulationPlan(
        design,
        [population],
        participants,
        trials,
        replicates,
        method,
        seed,
        runner,
        min_participants=2,
    )
    (distribution,) = plan.distributions
    model, within = distribution.model, bool(within)
    valid_tests = ["posterior"] if plan.estimator.is_joint else ["rank", "t"]
    if (test := test or valid_tests[0]) not in valid_tests:
        raise build_unknown_name_error(f"test after {method!r}:", test, valid_tests)
    shifts, sds = parse_shifts(model, "effect", effect), parse_sds(model, "effect_sd", effect_sd)
    if not (effect_names := list(check_mapping("effect", effect))):
        raise InputError(f"`effect` must name a parameter, as in {{'k': 0.5}}; got {effect!r}.")
    if sds.any() and not within:
        raise InputError(
            f"`effect_sd` is {effect_sd!r}, which needs the same participants in both conditions. "
            "Pass within=True."
        )
    index_by_name, coordinates = index_coordinates(model), distribution.space.coordinates
    for name in effect_names:
        if focus is None and model.all_parameters[index_by_name[name]].name in {*fixed, "lapse"}:
            raise InputError(
                f"`effect` has {name!r}, which is not among the estimates. Remove it from `fixed` "
                "if it is there, or name the quantities to test in `focus`."
            )
    tested_indices = distribution.find_quantity_indices(
        effect_names if focus is None else focus, fixed
    )
    effect_indices = sorted({index_by_name[name] for name in effect_names})
    if within:
        explicit_indices = {index_by_name[name] for name in check_mapping("effect_sd", effect_sd)}
        default_indices = [index for index in effect_indices if index not in explicit_indices]
        sds[default_indices] = _compute_default_effect_sd(distribution)[default_indices]
    affected_indices = sorted({*effect_indices, *np.flatnonzero(sds)})
    scenarios = [np.zeros(len(sds)), *(x for x in shifts if x.any())]
    formulas = _build_formulas(distribution, fixed, tested_indices, affected_indices)
    setup = plan.prepare_setup(
        distribution,
        fixed,
        check_mapping("priors", priors),
        max_steps,
        formulas if plan.estimator.is_joint else {},
        partial(join_conditions, within),
    )
    experiment = TwoConditionExperiment(distribution, setup, within, sds)
    variants = experiment.build_job_variants(scenarios)
    configurations = plan.run_replicates(variants)
    control_variants = range(len(scenarios), len(variants))
    quantities, typical_point = (
        distribution.list_quantities(fixed),
        distribution.centres.mean(axis=0),
    )
    baseline = distribution.compute_true_quantities(typical_point, fixed)
    rows, details = [], []
    for configuration in configurations:
        p_values = [
            compute_p_values(configuration, variant, tested_indices, test, within)
            for variant in range(len(scenarios))
        ]
        non_null_variants = iter(range(1, len(scenarios)))
        for shift in shifts:
            variant = next(non_null_variants) if shift.any() else 0
            counts = configuration.count_replicates(variant, 0, *control_variants)
            label = ", ".join(f"{coordinates[i]} {shift[i]:+.3g}" for i in effect_indices)
            effects = distribution.compute_true_quantities(typical_point + shift, fixed) - baseline
            for j, p, p_null in zip(
                tested_indices, p_values[variant].T, p_values[0].T, strict=True
            ):
                key = configuration.key | {"scenario": label, "parameter": quantities[j].name}
                rates = monte_carlo.build_columns(
                    power=monte_carlo.estimate_rate(p < significance),
                    type_i=monte_carlo.estimate_rate(p_null < significance),
                )
                unit = quantities[j].dimension.label(plan.unit, change=True)
                rows.append(key | {"effect": effects[j], "unit": unit} | rates | counts)
                columns = {"replicate": range(plan.replicate_count), "p": p, "p_null": p_null}
                details.append(pd.DataFrame(key | columns))
    prefix = (
        "The same participants answer in both" if within else "Participants are counted in each"
    )
    description = _TEST_DESCRIPTIONS[test, within]
    notes = [f"{prefix} of two conditions. The test is {description}, at {significance:g}."]
    if within:
        sd_text = ", ".join(
            f"{sds[i]:.2g} in {coordinates[i]}"
            + " (assumed; set effect_sd=)" * (i in default_indices)
            for i in affected_indices
        )
        notes.append(f"People's own effects have a standard deviation of {sd_text}.")
    elif constant_names := [
        coordinates[i] for i in effect_indices if not distribution.compute_total_sd()[i]
    ]:
        notes.append(
            f"The population gives everyone the same {', '.join(constant_names)}. If people "
            "differ, the power is lower: give the Population an sd=."
        )
    attributes = plan.build_table_attributes(
        configurations, model.title, notes, "count as studies that found nothing"
    )
    return Power.from_rows(rows, details, significance=significance, **attributes)


def _compute_default_effect_sd(distribution: ParticipantDistribution) -> np.ndarray:
    """Return the SD of a change in each coordinate, if true values correlate 0.75 over conditions.

    The SD between participants is taken as at least a quarter of the one-person prior's, so that
    the result is not 0 for a parameter that is constant in `distribution`.
    """
    between_sd = np.maximum(distribution.compute_total_sd(), distribution.prior_sd / 4)
    return between_sd * np.sqrt(2 * (1 - _CONDITION_CORRELATION))


def _build_formulas(
    distribution: ParticipantDistribution,
    fixed: dict[str, Any],
    tested_indices: list[int],
    affected_indices: list[int],
) -> dict[str, str]:
    """Return a condition formula for each affected parameter, and for those that are tested.

    A tested derived quantity may depend on any parameter, so all of them then get the formula.
    """
    indices = distribution.find_estimated_indices(fixed)
    if max(tested_indices) < len(indices):
        indices = [indices[j] for j in tested_indices]
    names = (distribution.space.free[i].name for i in sorted({*indices, *affected_indices}))
    return {name: "~ condition" for name in names if name not in fixed}
