"""The initial state and tuning of the chains, and the replacement of a chain that is trapped."""

import numpy as np

from intertemporal.inference.hierarchical.density import Priors
from intertemporal.inference.hierarchical.kernel import ChainState, Tuning
from intertemporal.inference.hierarchical.likelihood import Likelihood, TrialLayout
from intertemporal.inference.hierarchical.ridge import Ridge

_CANDIDATE_COUNT = 32
_MAX_DEFICIT_IN_SDS = 8


def sample_initial_state(
    likelihood: Likelihood, layout: TrialLayout, priors: Priors, rng: np.random.Generator
) -> ChainState:
    """Return a wide population, with each participant resampled from it by their likelihood.

    Far from a participant's data, lapses explain every response and the likelihood is flat. One
    who started there could stay, once the population had contracted around the others.
    """
    size, participant_count = len(priors.spread), len(priors.participant_mask)
    coefficients = rng.normal(priors.mean, np.minimum(priors.sd, 1) / 3)
    coefficients[priors.loadings.shape[1] :] = 0  # All groups start with the same SDs.
    relative_sd = 0.8 * rng.lognormal(0, 0.2, size)
    mean = np.einsum("ecp,c->ep", priors.loadings, coefficients[: priors.loadings.shape[1]])
    candidates = rng.standard_normal((_CANDIDATE_COUNT, size, participant_count))
    effects = np.tile(mean, (_CANDIDATE_COUNT, 1, 1))
    effects[:, :size] += (priors.spread * relative_sd)[:, None] * candidates
    scores = np.array([likelihood.evaluate_with_numpy(layout, x) for x in effects])
    best = (np.nan_to_num(scores, nan=-np.inf) + rng.gumbel(size=scores.shape)).argmax(axis=0)
    population = np.r_[coefficients, np.sqrt(relative_sd), np.zeros(size * (size - 1) // 2)]
    standardized = candidates[best, :, np.arange(participant_count)].T
    return ChainState(population, standardized, np.full(participant_count, -2), -1)


def build_initial_tuning(layout: TrialLayout, priors: Priors) -> Tuning:
    """Return a tuning that assumes moderately informative data at the centre of the prior."""
    size, mask = len(priors.spread), priors.participant_mask
    centre = np.einsum("ecp,c->ep", priors.loadings, priors.mean[: priors.loadings.shape[1]])[:size]
    curvature = 2 / np.minimum(priors.spread, 1)[:, None] ** 2 * mask
    widths = np.concatenate([priors.sd, np.ones(size * (size + 1) // 2)]).clip(max=1)
    metric = np.diag(widths) * 0.3 / np.sqrt(mask.sum())
    ridge = Ridge.build_identity(layout, size, len(mask))
    return Tuning(np.eye(size)[..., None] * curvature, curvature * centre, metric, ridge, 0.5)


def select_source_chains(log_likelihood: np.ndarray) -> np.ndarray:
    """Return, for each chain, itself or the best chain if it is trapped far below that one.

    `log_likelihood` is by (chain, step). The threshold is far beyond the variation within a mode,
    so that chains in modes of comparable height stay apart, for R-hat to detect.
    """
    recent = log_likelihood[:, log_likelihood.shape[1] // 2 :].astype(float)
    levels = np.nan_to_num(np.median(recent, axis=1), nan=-np.inf)
    best = levels.argmax()
    is_trapped = levels < levels[best] - _MAX_DEFICIT_IN_SDS * max(recent[best].std(), 2)
    return np.where(is_trapped, best, np.arange(len(levels)))
