"""`choose_design`: the most informative questions among some candidates."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.models import Model
from intertemporal.planning.information import FisherInformation, check_total_trials
from intertemporal.planning.population import Population, resolve_population
from intertemporal.planning.precision import MAX_DRAWS, build_precision_table
from intertemporal.planning.question_sets import QuestionSet
from intertemporal.planning.tables import PlanningTable
from intertemporal.validation import check_integer, check_mapping, check_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_QUESTIONS = 2_000
MAX_COMPARISONS = 2_000_000_000
_MAX_EXCHANGE_PASSES = 3
_GAIN_DECIMALS = 7


class ChosenDesign(PlanningTable):
    """The table of `choose_design`. `questions` is the chosen design, as `Choices`."""

    _metadata: ClassVar[list[str]] = [*PlanningTable._metadata, "questions", "candidates"]
    questions: Choices
    candidates: Choices

    def plot(self) -> "Figure":
        """Plot the chosen questions among the candidates, by interval and ratio of amounts."""
        from intertemporal.plots import planning

        return planning.draw_chosen_questions(self.questions, self.candidates)


def choose_design(
    candidates: Choices,
    population: Population | str | Model,
    n: int,
    *,
    repeats: bool = False,
    focus: str | Sequence[str] | None = None,
    fixed: Mapping[str, float] | None = None,
    draws: int = 200,
    seed: Seed = 0,
) -> ChosenDesign:
    """Select the `n` questions that measure a population's parameters most precisely.

    The objective is the geometric mean, over participants and parameters, of the standard errors
    that the Fisher information and the one-person prior give together. Questions are added
    greedily and then exchanged, which does not guarantee the global minimum.

    The result's `questions` is the design. Its table is a `check_design` of that design and of all
    the candidates, on a sample of participants independent of the one used for the selection.

    Args:
        candidates: The questions to choose from, as `Choices`.
        population: A `Population`, or a model to sample participants from its prior.
        n: The number of trials in the design.
        repeats: Allow a question more often than `candidates` lists it for one participant.
        focus: The parameters or derived quantities in the objective. By default, every parameter.
        fixed: Parameters that are known, with their values in the population's unit.
        draws: The number of participants to sample.
        seed: Determines the participants.
    """
    if not isinstance(candidates, Choices):
        raise InputError(
            f"`candidates` must be Choices; got {type(candidates).__name__}. Create them with "
            "it.designs.crossed."
        )
    distribution, fixed = resolve_population(population, candidates), check_mapping("fixed", fixed)
    model, frame, seed = distribution.model, candidates.frame, check_seed(seed)
    occurrence = frame.groupby(["participant", *model.feature_columns]).cumcount()
    frame = frame[~frame[list(model.feature_columns)].assign(occurrence=occurrence).duplicated()]
    pool = Choices(frame.assign(participant="1", chose_later=np.nan), candidates.delay_unit)
    n = check_integer("n", n, 1, MAX_QUESTIONS)
    if n > len(pool) and not repeats:
        raise InputError(
            f"`n` is {n:,}, but there are only {len(pool):,} candidates. Pass repeats=True."
        )
    draw_count = 1 if distribution.is_homogeneous else check_integer("draws", draws, 2, MAX_DRAWS)
    check_total_trials(draw_count, len(pool))
    if draw_count * len(pool) * n > MAX_COMPARISONS:
        raise InputError(
            f"Choosing {n:,} of {len(pool):,} questions for {draw_count:,} draws exceeds the limit "
            f"of {MAX_COMPARISONS:,} comparisons. Reduce `draws` or `candidates`."
        )
    focus_indices = (
        range(len(distribution.find_estimated_indices(fixed)))
        if focus is None
        else distribution.find_quantity_indices(focus, fixed)
    )
    candidate_set = QuestionSet.from_choices(pool, distribution.space.unit, model.features)
    points = distribution.sample_points(draw_count, np.random.default_rng([seed, 2]))
    information = FisherInformation.build(
        distribution, points, candidate_set, [*candidate_set.versions] * draw_count, fixed
    )
    indices = _select_questions(
        information.factors, information.gradients[:, focus_indices], n, repeats
    )
    design = Choices(pool.frame.iloc[np.sort(indices)], pool.delay_unit)
    question_sets = [
        ("chosen", QuestionSet.from_choices(design, candidate_set.unit, candidate_set.features)),
        ("candidates", candidate_set),
    ]
    table = build_precision_table(ChosenDesign, distribution, question_sets, fixed, draws, seed)
    table.attrs["notes"].append("The chosen design is .questions.")
    table.questions, table.candidates = design, pool
    return table


def _select_questions(
    factors: np.ndarray, gradients: np.ndarray, question_count: int, allows_repeats: bool
) -> list[int]:
    """Return `question_count` indices of questions, by greedy addition and then exchange.

    `factors` and `gradients` are those of `FisherInformation`.
    """
    precision = np.tile(np.eye(factors.shape[-1]), (len(factors), 1, 1))
    selected: list[int] = []

    def compute_outer_product(index: int) -> np.ndarray:
        return factors[:, index, :, None] * factors[:, index, None, :]

    def compute_gains() -> np.ndarray:
        """Return each question's reduction of the mean log variance, by Sherman-Morrison."""
        covariance = np.linalg.inv(precision)
        weighted_factors = factors @ covariance
        variance = np.einsum("pqi,pqi->pq", gradients @ covariance, gradients)
        with np.errstate(all="ignore"):
            reduction = (weighted_factors @ (gradients / np.sqrt(variance)[..., None]).mT) ** 2
            reduction /= 1 + np.einsum("pci,pci->pc", weighted_factors, factors)[..., None]
            gains = -np.log1p(-np.nan_to_num(reduction, copy=False).clip(max=1 - 1e-12)).mean(
                (0, 2)
            )
        gains[[] if allows_repeats else selected] = -1
        return gains.round(_GAIN_DECIMALS)  # Equivalent questions must tie in any unit.

    for _ in range(question_count):
        selected.append(int(compute_gains().argmax()))
        precision += compute_outer_product(selected[-1])
    for _ in range(_MAX_EXCHANGE_PASSES):
        previous_selection = list(selected)
        for _ in range(question_count):
            precision -= compute_outer_product(removed := selected.pop(0))
            gains = compute_gains()
            selected.append(removed if gains[removed] == gains.max() else int(gains.argmax()))
            precision += compute_outer_product(selected[-1])
        if selected == previous_selection:
            break
    return selected
