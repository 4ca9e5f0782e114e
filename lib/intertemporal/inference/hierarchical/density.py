"""The log posterior of the hierarchical model, in the coordinates that the chains move in."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from intertemporal.arrays import Array
from intertemporal.inference.hierarchical.likelihood import Likelihood, TrialLayout, round_size
from intertemporal.inference.hierarchical.ridge import Ridge
from intertemporal.inference.hierarchical.whitening import multiply_batched
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.population.prior import LOG_SD_EFFECT_PRIOR_SD


class Priors(NamedTuple):
    """The prior and structure of a hierarchy, in its standardised basis.

    `mean` and `sd` cover the coefficients of the means, followed by those of the log SDs.
    `participant_mask` is 0 for the participants that padding adds.
    """

    mean: Array
    sd: Array
    spread: Array
    lkj: Array
    loadings: Array
    spread_columns: Array
    spread_membership: Array
    participant_mask: Array

    @classmethod
    def build(cls, hierarchy: Hierarchy) -> "Priors":
        """Transform the loadings and columns of `hierarchy` to the standardised basis."""
        prior, spread_model = hierarchy.prior, hierarchy.spread_model
        count = len(spread_model.names)
        loadings = np.tensordot(np.linalg.inv(prior.effect_basis), hierarchy.loadings, 1)
        indices = np.arange(round_size(len(hierarchy.first_rows)))
        participant_mask = indices < len(hierarchy.first_rows)
        indices *= participant_mask
        return cls(
            np.pad(prior.mean, (0, count)),
            np.pad(prior.sd, (0, count), constant_values=LOG_SD_EFFECT_PRIOR_SD),
            prior.spread,
            hierarchy.lkj,
            prior.coefficient_basis.T @ loadings[..., indices],
            spread_model.basis.T @ spread_model.columns[:, hierarchy.first_rows[indices]],
            spread_model.membership,
            participant_mask,
        )


class Evaluation(NamedTuple):
    """All participants at `w`, which the ridge shifts to `standardized` and so to `effects`.

    `log_target` is the log-likelihood plus the change that the shift makes to the log prior. The
    rest are its gradients in the unshifted effects, in w[0], and in the first entry of the root.
    """

    w: Array
    standardized: Array
    effects: Array
    log_target: Array
    gradient: Array
    w_gradient: Array
    sd_gradient: Array


def unpack_population(priors: Priors, population: Array) -> tuple[Array, Array, Array]:
    """Return the mean effects, their unscaled covariance root, and the log prior.

    `population` holds the coefficients, the square root of each standard deviation over its prior
    scale, and the entries y above a unit diagonal. (A logarithm would stretch a spread near zero
    into a long tail, where chains mix slowly.) Rows of that triangle, normalised, are the root of
    the correlation matrix, and LKJ(η) gives a row the density (1 + |y|²)^(-(size + 2η - 1)/2).
    """
    size = len(priors.spread)
    coefficients, sqrt_sd, off_diagonal = jnp.split(
        population, len(priors.mean) + np.array([0, size])
    )
    entry_index = np.zeros((size, size), int)
    entry_index[np.triu_indices(size, 1)] = 1 + np.arange(len(off_diagonal))
    triangle = jnp.pad(off_diagonal, (1, 0))[entry_index] + jnp.eye(size)
    squared_norm, sd = (triangle**2).sum(axis=1), priors.spread * sqrt_sd**2
    row_terms = (
        jnp.log(abs(sqrt_sd))
        - sqrt_sd**4 / 2
        - (size + 2 * priors.lkj - 1) / 2 * jnp.log(squared_norm)
    )
    log_prior = row_terms.sum() - (((coefficients - priors.mean) / priors.sd) ** 2).sum() / 2
    mean = (priors.loadings * coefficients[: priors.loadings.shape[1], None]).sum(axis=1)
    return mean, triangle * (sd * lax.rsqrt(squared_norm))[:, None], log_prior


def compute_scales(priors: Priors, population: Array) -> Array:
    """Return the factor on each SD, as (effect, person), or (effect, 1) if groups do not differ."""
    if not len(priors.spread_columns):
        return jnp.ones((len(priors.spread), 1))
    coefficients = population[priors.loadings.shape[1] : len(priors.mean)]
    return jnp.exp((priors.spread_membership * coefficients) @ priors.spread_columns)


def unpack_by_participant(priors: Priors, population: Array) -> tuple[Array, Array, Array]:
    """Return `unpack_population`, with each participant's root along a last axis."""
    mean, root, log_prior = unpack_population(priors, population)
    return mean, root[..., None] * compute_scales(priors, population)[:, None], log_prior


def compute_effects(mean: Array, root: Array, w: Array) -> Array:
    """Return m + Lw, where effects common to all participants have no row in L."""
    return mean + multiply_batched(jnp.pad(root, ((0, len(mean) - len(root)), (0, 0), (0, 0))), w)


def evaluate_participants(
    likelihood: Likelihood,
    layout: TrialLayout,
    ridge: Ridge,
    participant_mask: Array,
    mean: Array,
    root: Array,
    w: Array,
) -> Evaluation:
    """Evaluate every participant at w."""

    def compute_log_target(effects: Array, first_w: Array, conditional_sd: Array) -> Array:
        shift = ridge.compute_shift(likelihood, effects, conditional_sd)
        shifted = effects.at[0].add(conditional_sd * shift)
        return likelihood(layout, shifted) - shift * (first_w + shift / 2), (shift, shifted)

    conditional_sd = jnp.broadcast_to(root[0, 0], w[0].shape)
    value, pullback, (shift, effects) = jax.vjp(
        compute_log_target, compute_effects(mean, root, w), w[0], conditional_sd, has_aux=True
    )
    gradients = (jnp.where(jnp.isfinite(x), x, 0) for x in pullback(jnp.ones_like(value)))
    value = jnp.where(participant_mask, jnp.where(jnp.isnan(value), -jnp.inf, value), 0)
    return Evaluation(w, w.at[0].add(shift), effects, value, *gradients)
