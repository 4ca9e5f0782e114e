"""The Fisher information of a design about simulated participants' parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from intertemporal.errors import InputError
from intertemporal.inference.aggregated_trials import AggregatedTrials, GroupedTrials
from intertemporal.inference.space import Space
from intertemporal.models import Trials
from intertemporal.planning.participant_distribution import ParticipantDistribution
from intertemporal.planning.question_sets import QuestionSet

MAX_TOTAL_TRIALS = 4_000_000
_DIFFERENCE_STEP = 1e-5
# Derivatives are accurate to about 1e-10, so smaller relative singular values are rounding error.
_RANK_TOLERANCE = 1e-7
NULL_SPACE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class FisherInformation:
    """The information of each trial about each participant, with coordinates in prior SDs.

    A trial's information is the outer product with itself of its row of `factors`, which has the
    axes (participant, trial, coordinate). `values` has the reported quantities, and `gradients`
    their gradients by (participant, quantity, coordinate).
    """

    factors: np.ndarray
    gradients: np.ndarray
    values: np.ndarray

    @classmethod
    def build(
        cls,
        distribution: ParticipantDistribution,
        points: np.ndarray,
        question_set: QuestionSet,
        assigned_rows: list[np.ndarray],
        fixed: Mapping[str, Any],
    ) -> Self:
        """Return the information of `assigned_rows` at `points`, given `fixed` and the lapse."""
        model, free_indices = distribution.model, distribution.find_estimated_indices(fixed)
        fixed_values = Space.of(model, question_set.unit, fixed, {}).fixed
        fixed_values = {name: np.float64(fixed_values[name]) for name in fixed}
        trial_counts = np.array([len(rows) for rows in assigned_rows])
        observation = model.observation
        if not observation.has_information([distribution.space.free[i] for i in free_indices]):
            raise InputError(
                f"The observation model {observation.name!r} has no analytic information for these "
                "parameters. Measure the design's precision with recover_parameters."
            )
        frame = question_set.build_frame(np.concatenate(assigned_rows))
        aggregated = AggregatedTrials(
            Trials.from_frame(frame, model.features),
            {},
            np.ones(trial_counts.sum()),
            trial_counts.max() if model.memory else None,
        )
        aggregated = GroupedTrials(aggregated, trial_counts).pad_groups(slice(None))

        def compute_predictor(x: np.ndarray) -> np.ndarray:
            values = distribution.compute_values(x[:, None])
            for p in model.parameters:  # Fixing the exponent must leave a muddled root unchanged.
                if (power := p.dimension.power) in fixed_values:
                    values[p.name] = values[p.name] ** (fixed_values[power] / values[power])
            return aggregated.compute_predictor(model, values | fixed_values)

        def compute_quantities(x: np.ndarray) -> np.ndarray:
            return distribution.compute_true_quantities(x, fixed, **fixed_values)

        def compute_gradient(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            steps = (_DIFFERENCE_STEP * np.diag(distribution.prior_sd))[free_indices]
            differences = [function(points + step) - function(points - step) for step in steps]
            return np.stack(differences, axis=-1) / (2 * _DIFFERENCE_STEP)

        values = distribution.compute_values(points[:, None]) | fixed_values
        with np.errstate(all="ignore"):
            if np.isnan(z := compute_predictor(points)).any():
                raise InputError(
                    f"{model.name} is undefined for some participants of `population`. Move any "
                    "parameter at the boundary of its range inside it, or reduce `sd`."
                )
            # The information does not depend on the responses, so these are placeholders.
            responses = dict.fromkeys(observation.response_columns, 0.0)
            predictor_information = observation.compute_information(z, responses, values)[1]
            weight = aggregated.count * np.sqrt(predictor_information)
            factors = weight[..., None] * compute_gradient(compute_predictor)
            gradients = compute_gradient(compute_quantities)
        factors[~np.isfinite(factors)] = 0  # A deterministic response has no information.
        return cls(factors, gradients, compute_quantities(points))

    def compute_standard_errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return standard errors by (participant, quantity), and projectors on the null space.

        The null space has the directions in which no response probability changes. A quantity
        whose gradient has a component in it has an infinite standard error.
        """
        padded = np.pad(self.factors, [(0, 0), (0, self.factors.shape[-1]), (0, 0)])
        _, singular_values, basis = np.linalg.svd(padded, full_matrices=False)
        null_mask = singular_values < _RANK_TOLERANCE * np.maximum(singular_values[:, :1], 1)
        with np.errstate(all="ignore"):
            components = self.gradients @ basis.mT
            null_norm = np.linalg.norm(components * null_mask[:, None], axis=-1)
            unidentified_mask = null_norm / self.compute_prior_sds() > NULL_SPACE_TOLERANCE
            divisors = np.where(null_mask, np.inf, singular_values)
            errors = np.linalg.norm(components / divisors[:, None], axis=-1)
        errors[unidentified_mask | np.isnan(errors)] = np.inf
        return errors, basis.mT @ (basis * null_mask[..., None])

    def compute_prior_sds(self) -> np.ndarray:
        """Return each quantity's standard deviation under the one-person prior, to first order."""
        with np.errstate(all="ignore"):
            return np.linalg.norm(self.gradients, axis=-1)


def check_total_trials(draw_count: int, trial_count: int) -> None:
    """Raise `InputError` if `draw_count` times `trial_count` exceeds `MAX_TOTAL_TRIALS`."""
    if draw_count * trial_count > MAX_TOTAL_TRIALS:
        raise InputError(
            f"{draw_count:,} draws of {trial_count:,} questions exceed the limit of "
            f"{MAX_TOTAL_TRIALS:,} trials in total. Reduce `draws`."
        )
