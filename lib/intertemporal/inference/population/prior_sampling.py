"""Independent draws from the prior of a hierarchical model."""

import numpy as np

from intertemporal.inference.population.draws import DRAW_FIELDS, PopulationDraws
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.population.prior import LOG_SD_EFFECT_PRIOR_SD


def sample_population_prior(
    hierarchy: Hierarchy, draw_count: int, rng: np.random.Generator
) -> PopulationDraws:
    """Return `draw_count` populations with their participants, as a single chain."""
    prior, spread_model, varying_count = (
        hierarchy.prior,
        hierarchy.spread_model,
        hierarchy.varying_count,
    )
    standardized = rng.normal(prior.mean, prior.sd, (draw_count, len(prior.mean)))
    coefficients = standardized @ prior.coefficient_basis.T
    # The correlations of a Wishart matrix of order n with 2η + n - 1 degrees of freedom are LKJ(η).
    # `root` is its Bartlett factor, with each row rescaled to the norm in `sds`.
    degrees_of_freedom = 2 * hierarchy.lkj + varying_count - 1 - np.arange(varying_count)
    root = np.tril(rng.standard_normal((draw_count, varying_count, varying_count)), -1)
    root += np.sqrt(rng.chisquare(degrees_of_freedom, (draw_count, varying_count)))[
        ..., None
    ] * np.eye(varying_count)
    sds = np.abs(rng.normal(0, prior.spread, (draw_count, varying_count)))
    root *= (sds / np.linalg.norm(root, axis=-1))[..., None]
    effects = np.einsum("ecp,dc->dpe", hierarchy.loadings, coefficients)
    deviations = rng.standard_normal((*effects.shape[:2], varying_count)) @ root.mT
    spread_coefficients = rng.normal(
        0, LOG_SD_EFFECT_PRIOR_SD, (draw_count, len(spread_model.names))
    )
    spread_coefficients = spread_coefficients @ spread_model.basis.T
    deviations *= spread_model.compute_scales(spread_coefficients, hierarchy.first_rows)
    effects[..., :varying_count] += deviations @ prior.varying_basis.T
    diverged = np.zeros(draw_count, bool)
    arrays = (coefficients, prior.varying_basis @ root, effects, diverged, spread_coefficients)
    named_arrays = {name: x[None] for name, x in zip(DRAW_FIELDS, arrays, strict=True)}
    return PopulationDraws(hierarchy, steps=0, divergences=(0, 0), **named_arrays)
