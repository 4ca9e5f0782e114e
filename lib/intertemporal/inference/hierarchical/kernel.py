"""One step of a chain: updates of the SDs, of each participant, and of the population.

Participants are independent given the population, so each has their own step size and their own
Metropolis test. One irregular likelihood then slows no other participant, and the steps
need not shrink as the study grows.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from intertemporal.arrays import Array
from intertemporal.inference.hierarchical.density import (
    Evaluation,
    Priors,
    compute_effects,
    compute_scales,
    evaluate_participants,
    unpack_by_participant,
    unpack_population,
)
from intertemporal.inference.hierarchical.likelihood import Likelihood, TrialLayout
from intertemporal.inference.hierarchical.ridge import Ridge
from intertemporal.inference.hierarchical.sd_update import SD_CANDIDATE_COUNT, update_sds
from intertemporal.inference.hierarchical.whitening import (
    Whitening,
    sum_to_shape,
)

_LEAPFROG_STEP_COUNT = 4
_TARGET_ACCEPTANCE = 0.7
_MAX_PARTICIPANT_IMPULSE, _MAX_POPULATION_IMPULSE = 2.0, 3.0
_DIVERGENCE_THRESHOLD = 1000.0


class Tuning(NamedTuple):
    """The results of the warm-up. `adaptation_rate` applies to step sizes, and is 0 afterwards."""

    curvature: Array
    slope: Array
    metric: Array
    ridge: Ridge
    adaptation_rate: Array


class ChainState(NamedTuple):
    """The population, participants standardised by it, and the log step sizes."""

    population: Array
    standardized: Array
    participant_log_step: Array
    population_log_step: Array


class RandomInputs(NamedTuple):
    """The random numbers of a step. NumPy draws them faster than JAX compiles a generator."""

    independent_proposal: Array
    participant_momentum: Array
    participant_uniform: Array
    population_momentum: Array
    population_uniform: Array
    sd_steps: Array
    sd_uniform: Array

    @classmethod
    def generate(cls, rng: np.random.Generator, state: ChainState, steps: int) -> "RandomInputs":
        """Return the inputs of `steps` steps from `state`."""
        normal, uniform = (partial(f, dtype=np.float32) for f in (rng.standard_normal, rng.random))
        return cls(
            normal((steps, *state.standardized.shape)),
            normal((steps, *state.standardized.shape)),
            uniform((steps, 3, state.standardized.shape[1])),
            normal((steps, len(state.population))),
            uniform((steps, 2)),
            normal((steps, SD_CANDIDATE_COUNT, len(state.standardized))),
            uniform((steps, SD_CANDIDATE_COUNT)),
        )


class StepRecord(NamedTuple):
    """The output of a step. `diverged` refers to the population's trajectory."""

    coefficients: Array
    root: Array
    scales: Array
    effects: Array
    unshifted: Array
    w: Array
    gradient: Array
    w_gradient: Array
    population_gradient: Array
    diverged: Array
    participant_divergence_count: Array
    log_target: Array


def _clip_force(force: Array, step: Array, max_impulse: float) -> Array:
    """Return `force`, scaled so that its impulse over `step` is at most `max_impulse`.

    Leapfrog is reversible and keeps volume under any force, so the Metropolis test stays exact.
    """
    return force * lax.rsqrt(jnp.maximum(1, sum(x**2 for x in force) * (step / max_impulse) ** 2))


def _run_metropolis_test(change: Array, uniform: Array) -> tuple[Array, Array, Array]:
    """Return whether to accept, the probability of that, and whether the trajectory diverged."""
    change = jnp.where(jnp.isnan(change), -jnp.inf, change)
    acceptance_probability = jnp.exp(jnp.minimum(change, 0))
    return uniform < acceptance_probability, acceptance_probability, change < -_DIVERGENCE_THRESHOLD


def _select_accepted(is_accepted: Array, new: Array, old: Array) -> Array:
    return jax.tree.map(partial(jnp.where, is_accepted), new, old)


def _update_participants(
    evaluate: Callable[[Array], Evaluation],
    whitening: Whitening,
    w: Array,
    log_step: Array,
    randoms: RandomInputs,
) -> tuple[Evaluation, Array, Array]:
    """Propose an independent draw from the population, then a Hamiltonian trajectory in z."""
    # Step sizes vary sixfold, so that some suit the narrow parts of a person's posterior.
    step = jnp.exp(log_step + 1.8 * (randoms.participant_uniform[1] - 0.5))

    def compute_impulse(evaluation: Evaluation) -> Array:
        force = whitening.compute_force(
            evaluation.w, evaluation.gradient[: len(w)], evaluation.w_gradient
        )
        return step / 2 * _clip_force(force, step, _MAX_PARTICIPANT_IMPULSE)

    def take_leapfrog_step(_: int, carry: Array) -> Array:
        current, momentum, impulse = carry
        proposal = evaluate(current.w + step * whitening.transform_displacement(momentum + impulse))
        new_impulse = compute_impulse(proposal)
        return proposal, momentum + impulse + new_impulse, new_impulse

    pair = lax.map(evaluate, jnp.stack([w, randoms.independent_proposal]))
    old, independent = (Evaluation(*(x[i] for x in pair)) for i in (0, 1))
    start = _select_accepted(
        _run_metropolis_test(
            independent.log_target - old.log_target, randoms.participant_uniform[0]
        )[0],
        independent,
        old,
    )
    initial_momentum = randoms.participant_momentum
    end, final_momentum, _ = lax.fori_loop(
        0,
        _LEAPFROG_STEP_COUNT,
        take_leapfrog_step,
        (start, initial_momentum, compute_impulse(start)),
    )
    change = (
        end.log_target
        - start.log_target
        - sum(end.w**2 - start.w**2 + final_momentum**2 - initial_momentum**2) / 2
    )
    is_accepted, acceptance_probability, diverged = _run_metropolis_test(
        change, randoms.participant_uniform[2]
    )
    return _select_accepted(is_accepted, end, start), acceptance_probability, diverged


class _PopulationPoint(NamedTuple):
    """A value of the population, with its mean effects and its whitening."""

    population: Array
    mean: Array
    whitening: Whitening

    @classmethod
    def from_population(
        cls, priors: Priors, tuning: Tuning, population: Array
    ) -> "_PopulationPoint":
        mean, root, _ = unpack_by_participant(priors, population)
        whitening = Whitening.from_population(
            mean[: len(root)], root, tuning.curvature, tuning.slope
        )
        return cls(population, mean, whitening)


def _update_population(
    evaluate: Callable[..., Evaluation],
    priors: Priors,
    tuning: Tuning,
    start: tuple[_PopulationPoint, Evaluation],
    log_step: Array,
    randoms: RandomInputs,
) -> tuple[tuple[_PopulationPoint, Evaluation], Array, Array, Array]:
    """Propose a Hamiltonian trajectory of the population, with every participant's z fixed."""
    z = start[0].whitening.whiten(start[1].w)
    uniform = randoms.population_uniform[0]
    # Some steps are very short, to suit the narrow parts of the posterior.
    step = jnp.exp(log_step) * jnp.minimum(0.5 + uniform, 0.05 + 3 * uniform)

    def evaluate_population(population: Array) -> tuple[_PopulationPoint, Evaluation]:
        _, mean, whitening = point = _PopulationPoint.from_population(priors, tuning, population)
        return point, evaluate(
            mean, whitening.root, whitening.centre + whitening.transform_displacement(z)
        )

    def take_leapfrog_step(carry: Array, i: Array) -> Array:
        ((population, _, whitening), evaluation), momentum = carry
        (_, _, log_prior), pullback = jax.vjp(partial(unpack_by_participant, priors), population)
        mean_gradient, root_gradient = whitening.compute_population_gradient(
            z, evaluation.w, evaluation.gradient[: len(z)], evaluation.w_gradient
        )
        mean_gradient = jnp.concatenate([mean_gradient, evaluation.gradient[len(z) :]])
        root_gradient = root_gradient.at[0, 0].add(
            sum_to_shape(evaluation.sd_gradient, root_gradient)
        )
        (slope,) = pullback((mean_gradient, root_gradient, jnp.float32(1)))
        impulse = jnp.clip(
            step * (tuning.metric.T @ slope), -_MAX_POPULATION_IMPULSE, _MAX_POPULATION_IMPULSE
        )
        momentum += jnp.where((i == 0) | (i == _LEAPFROG_STEP_COUNT), impulse / 2, impulse)
        next_population = population + step * (tuning.metric @ momentum)
        proposal = lax.cond(
            i < _LEAPFROG_STEP_COUNT, evaluate_population, lambda _: carry[0], next_population
        )
        return (proposal, momentum), (
            evaluation.log_target + whitening.compute_log_density(evaluation.w),
            log_prior,
            slope,
        )

    initial_momentum = randoms.population_momentum
    (end, final_momentum), (density, log_prior, slope) = lax.scan(
        take_leapfrog_step, (start, initial_momentum), jnp.arange(_LEAPFROG_STEP_COUNT + 1)
    )
    # Differences are taken person by person, since single precision would lose them in the sum.
    change = (density[-1] - density[0]).sum() + log_prior[-1] - log_prior[0]
    change -= (final_momentum**2 - initial_momentum**2).sum() / 2
    is_accepted, acceptance_probability, diverged = _run_metropolis_test(
        change, randoms.population_uniform[1]
    )
    is_accepted &= (end[0].population[len(priors.mean) :][: len(z)] > 0).all()
    return (
        lax.cond(is_accepted, lambda: end, lambda: start),
        acceptance_probability,
        diverged,
        slope[0],
    )


def advance_chain(
    likelihood: Likelihood,
    layout: TrialLayout,
    priors: Priors,
    tuning: Tuning,
    state: ChainState,
    randoms: RandomInputs,
) -> tuple[ChainState, StepRecord]:
    """Take one step for each row of `randoms`."""
    evaluate = partial(
        evaluate_participants, likelihood, layout, tuning.ridge, priors.participant_mask
    )

    def compute_step_adjustment(acceptance_probability: Array, diverged: Array) -> Array:
        return tuning.adaptation_rate * (acceptance_probability - _TARGET_ACCEPTANCE - 3 * diverged)

    def take_step(state: ChainState, randoms: RandomInputs) -> tuple[ChainState, StepRecord]:
        population, standardized = update_sds(
            priors, *state[:2], randoms.sd_steps, randoms.sd_uniform
        )
        participant_log_step, population_log_step = state[2:]
        _, mean, whitening = point = _PopulationPoint.from_population(priors, tuning, population)
        root = whitening.root
        w = standardized.at[0].add(
            -tuning.ridge.compute_shift(
                likelihood, compute_effects(mean, root, standardized), root[0, 0]
            )
        )
        evaluation, acceptance_probability, participant_divergences = _update_participants(
            partial(evaluate, mean, root), whitening, w, participant_log_step, randoms
        )
        participant_log_step = jnp.minimum(
            participant_log_step
            + compute_step_adjustment(acceptance_probability, participant_divergences),
            0,
        )
        (point, end), acceptance_probability, diverged, slope = _update_population(
            evaluate, priors, tuning, (point, evaluation), population_log_step, randoms
        )
        population_log_step += compute_step_adjustment(acceptance_probability, diverged)
        record = StepRecord(
            population[: len(priors.mean)],
            unpack_population(priors, population)[1],
            compute_scales(priors, population),
            evaluation.effects,
            compute_effects(mean, root, evaluation.w),
            evaluation.w,
            evaluation.gradient[: len(w)],
            evaluation.w_gradient,
            slope,
            diverged,
            (participant_divergences * priors.participant_mask).sum(),
            evaluation.log_target.sum(),
        )
        return ChainState(
            point.population, end.standardized, participant_log_step, population_log_step
        ), record

    return lax.scan(take_step, state, randoms)
