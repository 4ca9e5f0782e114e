"""Sample until the diagnostics pass or `max_steps` is reached."""

import numpy as np

from intertemporal.inference.hierarchical.chains import STEPS_PER_BLOCK, Chains
from intertemporal.inference.hierarchical.estimator import HierarchicalPosterior
from intertemporal.inference.hierarchical.kernel import StepRecord
from intertemporal.inference.population.draws import (
    DRAW_FIELDS,
    MAX_R_HAT,
    MIN_ESS,
    PopulationDraws,
)
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.models.observation import Responses
from intertemporal.parallel.progress import create_progress_bar

_STEPS_BEFORE_FIRST_CHECK = 500
_MAX_RETAINED_DRAWS = 1000
_RETUNING_R_HAT = 1.1


def sample_posterior(
    hierarchy: Hierarchy, responses: Responses, seed: int, max_steps: int, progress: bool
) -> HierarchicalPosterior:
    """Draw from the posterior of the hierarchical model."""
    with create_progress_bar(
        progress, total=_STEPS_BEFORE_FIRST_CHECK, unit="step", desc="Warming up"
    ) as bar:
        chains = Chains(hierarchy, responses, seed, bar)
        chains.warm_up()
        population, is_retuned = None, False
        while True:
            steps = population.steps if population else 0
            target_steps = min(max(_STEPS_BEFORE_FIRST_CHECK, steps + steps // 4), max_steps)
            population = _extend_draws(
                chains, hierarchy, population, -(-(target_steps - steps) // STEPS_PER_BLOCK)
            )
            r_hat, ess = (
                population.diagnostics["r_hat"].max(),
                population.diagnostics["ess_bulk"].min(),
            )
            bar.set_description(f"R-hat {r_hat:.3f}, ESS {ess:.0f}", refresh=False)
            # R-hat - 1 and 1 / ESS both fall in inverse proportion to the number of steps.
            shortfall = np.nanmax([(r_hat - 1) / (MAX_R_HAT - 1), MIN_ESS / ess, 1.25])
            bar.total = bar.n + int(min(shortfall * population.steps, max_steps)) - population.steps
            is_exhausted = population.steps >= max_steps
            if is_exhausted or not population.failure_message:
                estimate = HierarchicalPosterior.from_population(population, responses, seed)
                if is_exhausted or estimate.converged:
                    return estimate
            elif (
                not is_retuned
                and population.steps > 2 * _STEPS_BEFORE_FIRST_CHECK
                and not r_hat < _RETUNING_R_HAT
            ):
                # The warm-up was too short for this posterior, so these draws count as more of it.
                chains.warm_up((12, 12))
                population, is_retuned = None, True


def _compute_thinning(steps: int) -> int:
    """Return the smallest power of two that retains at most `_MAX_RETAINED_DRAWS` of `steps`."""
    return 1 << ((steps - 1) // _MAX_RETAINED_DRAWS).bit_length()


def _extend_draws(
    chains: Chains, hierarchy: Hierarchy, previous: PopulationDraws | None, block_count: int
) -> PopulationDraws:
    previous_steps = previous.steps if previous else 0
    steps = previous_steps + block_count * STEPS_PER_BLOCK
    interval = _compute_thinning(steps)

    def select_output(block: int, record: StepRecord) -> tuple[list[np.ndarray], list[np.ndarray]]:
        retained = slice(-(previous_steps + block * STEPS_PER_BLOCK) % interval, None, interval)
        participant_share = record.participant_divergence_count / len(hierarchy.first_rows)
        return _convert_to_reported(hierarchy, StepRecord(*(x[retained] for x in record))), [
            record.diverged,
            participant_share,
        ]

    draws, diverged = chains.run_blocks(block_count, select_output)
    divergence_shares = np.mean(diverged, axis=(1, 2))
    if previous:
        previous_draws = [getattr(previous, name) for name in DRAW_FIELDS]
        relative_interval = interval // _compute_thinning(previous_steps)
        draws = [
            np.concatenate([x[:, ::relative_interval], y], axis=1)
            for x, y in zip(previous_draws, draws, strict=True)
        ]
        divergence_shares = np.average(
            [previous.divergences, divergence_shares],
            axis=0,
            weights=[previous_steps, steps - previous_steps],
        )
    arrays = dict(zip(DRAW_FIELDS, draws, strict=True))
    return PopulationDraws(
        hierarchy, steps=steps, divergences=tuple(divergence_shares.tolist()), **arrays
    )


def _convert_to_reported(hierarchy: Hierarchy, record: StepRecord) -> list[np.ndarray]:
    """Return the `DRAW_FIELDS` of `record`, transformed from the standardised basis."""
    prior = hierarchy.prior
    coefficients, spread_coefficients = np.split(record.coefficients, [len(prior.mean)], axis=-1)
    return [
        (coefficients @ prior.coefficient_basis.T).astype(np.float32),
        (prior.varying_basis @ record.root).astype(np.float32),
        (prior.effect_basis @ record.effects[..., : len(hierarchy.first_rows)])
        .astype(np.float32)
        .mT,
        record.diverged,
        (spread_coefficients @ hierarchy.spread_model.basis.T).astype(np.float32),
    ]
