"""The update of the population's standard deviations with every participant's effects fixed."""

import jax.numpy as jnp
from jax import lax

from intertemporal.arrays import Array
from intertemporal.inference.hierarchical.density import Priors, unpack_population
from intertemporal.inference.hierarchical.whitening import multiply_batched

SD_CANDIDATE_COUNT = 16


def update_sds(
    priors: Priors, population: Array, standardized: Array, normal: Array, uniform: Array
) -> tuple[Array, Array]:
    """Return the new `population` and `standardized`, given random numbers for each candidate.

    This needs no likelihood, and keeps a chain mixing in regions where the whitening fits badly.
    Candidates scatter around a point near the current one, which makes them exchangeable with it,
    and one is selected in proportion to its density.
    """
    mask, root = priors.participant_mask, unpack_population(priors, population)[1]
    sd_slice = slice(len(priors.mean), len(priors.mean) + len(root))
    inverse, deviations = _invert_triangular(root), multiply_batched(root[..., None], standardized)
    weights = (inverse.T @ inverse) * ((deviations * mask) @ deviations.T)
    change = (normal - normal[0]) * (0.7 / jnp.sqrt(2 * mask.sum()))
    divisors = jnp.exp(-change)
    density = (1 - mask.sum()) * change - (population[sd_slice] ** 2 / divisors) ** 2 / 2
    density = (density - divisors * (divisors @ weights) / 2).sum(axis=1)
    divisor = divisors[jnp.argmax(density - jnp.log(-jnp.log1p(-uniform) + 1e-30))]
    updated = multiply_batched((inverse * divisor)[..., None], deviations)
    # A participant without trials is independent of the population once standardised.
    return population.at[sd_slice].multiply(lax.rsqrt(divisor)), jnp.where(
        mask, updated, standardized
    )


def _invert_triangular(matrix: Array) -> Array:
    """Return the inverse of an upper triangular `matrix`, by back substitution.

    A cached program must not call LAPACK, which JAX initialises only when it compiles such a call.
    """
    identity = jnp.eye(len(matrix))

    def solve_row(step: Array, inverse: Array) -> Array:
        row = len(matrix) - 1 - step
        return inverse.at[row].set((identity[row] - matrix[row] @ inverse) / matrix[row, row])

    return lax.fori_loop(0, len(matrix), solve_row, 0 * identity)
