"""The probability of some of one participant's responses, with their parameters integrated out.

Particles move from one posterior to another as the likelihood of those responses is raised to a
power that changes in stages. Bridge sampling (Meng and Wong, 1996) gives the ratio of normalising
constants across each stage. Each particle has one draw of the population, and resampling reweights
these, which accounts for the population's uncertainty and for the responses' effect on it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from intertemporal.arrays import xp
from intertemporal.inference.aggregated_trials import AggregatedTrials, aggregate_trials
from intertemporal.inference.draws import DrawIndices, GroupPrior
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.trial_values import find_delay_sets, list_formula_keys, take_delay_sets
from intertemporal.models.observation import Responses

_MIN_LOG_DENSITY = -1e30
_BLOCK_SIZE = 30_000
_MAX_STAGE_COUNT = 200


class _ParticleState(NamedTuple):
    """Each particle's population draw and effects, and the two parts of its log density."""

    draw_index: np.ndarray
    effects: np.ndarray
    scored_log_likelihood: np.ndarray
    other_log_density: np.ndarray


@dataclass(frozen=True)
class ParticipantModel:
    """One group's responses, and draws of the normal distribution that its effects come from."""

    estimate: Estimate
    group: int
    cells: AggregatedTrials
    prior: GroupPrior
    whitening: np.ndarray

    @classmethod
    def from_trials(
        cls, estimate: Estimate, rows: np.ndarray, responses: Responses, draw_indices: DrawIndices
    ) -> tuple["ParticipantModel", np.ndarray]:
        """Return the fitted or new participant with `responses` at `rows`, and the rows' cells."""
        design, keys = estimate.design, list_formula_keys(estimate)
        cells, cell_rows, cell_index = aggregate_trials(design, responses, rows, keys)
        prior = estimate.build_group_prior(draw_indices, rows if design.model.memory else cell_rows)
        group = design.group_index[rows[0]]
        return cls(estimate, group, cells, prior, np.linalg.inv(prior.root)), cell_index

    def score_held_out_trial(
        self, cell: int, effects: np.ndarray, rng: np.random.Generator
    ) -> float:
        """Return ln P of a response in `cell` given the others. `effects` are posterior draws."""
        scored_counts = (np.arange(len(self.cells.count)) == cell).astype(float)
        return -self._estimate_log_ratio(
            effects, scored_counts, 1.0, 0.0, 8 + 4 * len(self.prior.varying_terms), rng
        )

    def score_new_participant(self, rng: np.random.Generator) -> float:
        """Return the joint ln P of all responses, for a new participant from the population."""
        effects = self.prior.mean + np.einsum(
            "sij,sj->si", self.prior.root, rng.normal(size=self.prior.mean.shape)
        )
        return self._estimate_log_ratio(
            effects, self.cells.count, 0.0, 1.0, 2 + 2 * len(self.prior.varying_terms), rng
        )

    @cached_property
    def _delay_sets(self) -> list[tuple[np.ndarray, AggregatedTrials]]:
        """The result of `find_delay_sets` for the cells, and the cells at each of its arrays."""
        trials = self.cells.trials
        return [
            (sets, self.cells.take(sets[..., None])._replace(trials=take_delay_sets(trials, sets)))
            for sets in find_delay_sets(trials)
        ]

    def _compute_log_densities(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the log density of each cell at `coefficients`, as (particle, cell)."""
        design = self.estimate.design
        scale = [size[self.group] for size in design.scale]
        point = coefficients @ self.prior.matrix.swapaxes(0, 1)
        if design.model.memory or point.shape[-1] > 1:  # The values differ between cells.
            values = design.space.values(list(point), *scale)
            return self.cells.compute_log_density(design.model, values)
        values = design.space.values(list(point[..., 0]), *scale)
        terms = np.empty((len(self.cells.count), len(coefficients)))
        for sets, cells in self._delay_sets:
            terms[sets] = cells.compute_log_density(design.model, values)
        return terms.T

    def _evaluate_particles(
        self, draw_index: np.ndarray, effects: np.ndarray, scored_counts: np.ndarray
    ) -> _ParticleState:
        cells = self.cells
        deviation = effects - self.prior.mean[draw_index]
        coefficients = self.prior.coefficients[draw_index]
        coefficients[:, self.prior.varying_terms] += deviation
        weights = np.column_stack([scored_counts, cells.count - scored_counts])
        # A sequential model evaluates one trial position at a time, so its blocks are larger.
        sums = []
        block_size = max(1, _BLOCK_SIZE * min(cells.sequence_length or 1, 30) // len(scored_counts))
        for start in range(0, len(coefficients), block_size):
            terms = self._compute_log_densities(coefficients[start : start + block_size])
            sums.append(np.fmax(terms, _MIN_LOG_DENSITY) @ weights)
        scored_sum, other_sum = np.concatenate(sums).T
        log_prior = -0.5 * (
            np.einsum("sij,sj->si", self.whitening[draw_index], deviation) ** 2
        ).sum(axis=1)
        return _ParticleState(draw_index, effects, scored_sum, other_sum + log_prior)

    @np.errstate(all="ignore")
    def _estimate_log_ratio(
        self,
        effects: np.ndarray,
        scored_counts: np.ndarray,
        power: float,
        target_power: float,
        move_count: int,
        rng: np.random.Generator,
    ) -> float:
        """Return the change in ln evidence as the scored responses' `power` goes to its target."""
        particle_count = len(effects)
        particles = self._evaluate_particles(np.arange(particle_count), effects, scored_counts)
        previous_scores, log_ratio = particles.scored_log_likelihood, 0.0
        for stage in range(_MAX_STAGE_COUNT, 0, -1):
            remaining, scores = target_power - power, particles.scored_log_likelihood
            step = _limit_power_step(scores, remaining) if stage > 1 else remaining
            power += step
            cumulative_weights = np.cumsum(_normalize_weights(step * scores))
            levels = (np.arange(particle_count) + rng.random()) / particle_count
            indices = np.searchsorted(cumulative_weights[:-1], levels)
            particles, score_history = _ParticleState(*(x[indices] for x in particles)), []
            for _ in range(move_count):
                particles = self._move_particles(particles, scored_counts, power, rng)
                score_history.append(particles.scored_log_likelihood)
            current_scores = np.concatenate(score_history[move_count // 2 :])
            log_ratio += estimate_bridge_log_ratio(step * previous_scores, step * current_scores)
            previous_scores = current_scores
            if step == remaining:
                break
        return log_ratio

    def _move_particles(
        self,
        particles: _ParticleState,
        scored_counts: np.ndarray,
        power: float,
        rng: np.random.Generator,
    ) -> _ParticleState:
        """Take a Metropolis step along the difference between two particles, at a random scale."""
        particle_count, dimension = particles.effects.shape
        first, second = particles.effects[rng.integers(particle_count, size=(2, particle_count))]
        step_size = 1.7 / np.sqrt(dimension) * rng.lognormal(0, 0.6, (particle_count, 1))
        proposal = self._evaluate_particles(
            particles.draw_index, particles.effects + step_size * (first - second), scored_counts
        )
        log_acceptance_ratio = (
            proposal.other_log_density
            - particles.other_log_density
            + power * (proposal.scored_log_likelihood - particles.scored_log_likelihood)
        )
        rejected_mask = ~(log_acceptance_ratio > -rng.exponential(size=particle_count))
        for proposed, current in zip(proposal[1:], particles[1:], strict=True):
            proposed[rejected_mask] = current[rejected_mask]
        return proposal


def _normalize_weights(log_values: np.ndarray) -> np.ndarray:
    weights = np.exp(log_values - log_values.max())
    return weights / weights.sum()


def _limit_power_step(log_likelihood: np.ndarray, step: float) -> float:
    """Shrink `step` until the effective sample size is a third of the particle count."""
    values = log_likelihood[log_likelihood > _MIN_LOG_DENSITY]
    while len(values) and len(values) * (_normalize_weights(step * values) ** 2).sum() > 3:
        step *= 0.8
    return step


def estimate_bridge_log_ratio(first: np.ndarray, second: np.ndarray) -> float:
    """Return ln(Z₂/Z₁), from ln(q₂/q₁) at the draws `first` of q₁/Z₁ and `second` of q₂/Z₂."""
    from scipy.optimize import brentq

    def compute_residual(log_ratio: float) -> float:
        return log_mean_exp(xp.log_expit(first - log_ratio)) - log_mean_exp(
            xp.log_expit(log_ratio - second)
        )

    bounds = log_mean_exp(first), -log_mean_exp(-np.fmax(second, first.max() - 1e3))
    return brentq(compute_residual, min(bounds) - 50, max(bounds) + 50, xtol=1e-5)


def log_mean_exp(log_values: np.ndarray) -> np.ndarray:
    """Return the logarithm of the mean of exp(`log_values`) along the first axis."""
    maximum = np.fmax(log_values.max(axis=0), _MIN_LOG_DENSITY)
    with np.errstate(divide="ignore"):
        return maximum + np.log(np.exp(log_values - maximum).mean(axis=0))
