"""The replacement of trapped chains during the warm-up."""

import numpy as np

from intertemporal.inference.hierarchical.initialization import select_source_chains


def test_only_chains_far_below_the_best_are_replaced():
    levels = np.array([-3320, -3300, -3700, -np.inf])[:, None]
    log_likelihood = levels + np.random.default_rng(0).normal(0, 10, (4, 100))
    assert select_source_chains(log_likelihood).tolist() == [0, 1, 1, 1]
