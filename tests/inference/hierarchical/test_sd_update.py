"""The update of the SDs leaves the joint prior of the population and its participants invariant."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import stats

from intertemporal.inference.hierarchical.density import Priors, unpack_by_participant
from intertemporal.inference.hierarchical.sd_update import update_sds

SIZE, SAMPLE_COUNT = 3, 20_000


def build_priors(participant_count):
    """Return three varying effects and a common one, with a group that changes a mean and an SD."""
    group = np.resize([-0.5, 0.5], 16)
    loadings = np.zeros((4, 5, 16))
    loadings[[0, 1, 2, 3], [0, 2, 3, 4]], loadings[0, 1] = 1, group
    mean, sd = np.array([-2, 0, 1, 0, -4, 0]), np.array([2, 1, 0.5, 1, 1, 0.75])
    mask = np.arange(16) < participant_count
    arrays = mean, sd, np.array([2.5, 1, 0.5]), 2, loadings, group[None], np.eye(3, 1), mask
    return Priors(*(np.asarray(x, np.float32) for x in arrays))


def sample_prior(priors, rng):
    """Return coordinates of the population, in which LKJ(2) makes each row a scaled Student t."""
    coefficients = rng.normal(priors.mean, priors.sd, (SAMPLE_COUNT, 6))
    sqrt_sd = np.abs(rng.standard_normal((SAMPLE_COUNT, SIZE))) ** 0.5
    rows = [
        rng.standard_normal((SAMPLE_COUNT, n)) / np.sqrt(rng.chisquare(6 - n, (SAMPLE_COUNT, 1)))
        for n in (2, 1)
    ]
    return np.hstack([coefficients, sqrt_sd, *rows])


@pytest.mark.parametrize("participant_count", [2, 12])
def test_update_preserves_prior_and_effects(participant_count):
    priors, rng = build_priors(participant_count), np.random.default_rng(0)
    update = jax.jit(jax.vmap(partial(update_sds, priors)))
    initial = state = sample_prior(priors, rng), rng.standard_normal((SAMPLE_COUNT, SIZE, 16))
    for _ in range(4):
        state = update(
            *state, rng.standard_normal((SAMPLE_COUNT, 16, SIZE)), rng.random((SAMPLE_COUNT, 16))
        )

    def compute_effects(population, standardized):
        mean, root, _ = unpack_by_participant(priors, population)
        return mean.at[:SIZE].add((root * standardized).sum(axis=1))[:, :participant_count]

    effects = [jax.vmap(compute_effects)(*x) for x in (initial, state)]
    assert np.quantile(np.abs(effects[0] - effects[1]), 0.999) < 1e-3
    assert stats.ks_2samp(np.asarray(state[0]), sample_prior(priors, rng)).pvalue.min() > 1e-3
    assert stats.kstest(np.asarray(state[1][:, :, 0]), "norm").pvalue.min() > 1e-3
    share_moved = np.mean(np.abs(state[0] - initial[0]) > 1e-4, axis=0)
    assert np.flatnonzero(share_moved).tolist() == [6, 7, 8]
    assert share_moved[6:9].min() > 0.9
