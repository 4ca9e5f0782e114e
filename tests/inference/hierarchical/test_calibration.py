"""A short run of benchmarks/calibration.py, and checks on the script itself."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it

pytestmark = pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
sbc = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks/calibration.py"))


def compute_ranks(replicates, **options):
    return pd.DataFrame(
        [
            sbc.run_replicate("hyperbolic", seed, max_steps=200, **options)
            for seed in range(replicates)
        ]
    )


def test_ranks_of_true_values_are_uniform():
    assert sbc.compute_corrected_p_value(compute_ranks(30)) > sbc.SIGNIFICANCE_LEVEL


def test_wrong_prior_fails_calibration():
    assert (
        sbc.compute_corrected_p_value(
            compute_ranks(10, priors={"noise": it.Prior(-1.5, 0.05, 0.05)})
        )
        < sbc.SIGNIFICANCE_LEVEL
    )


def test_simulated_correlations_have_lkj_marginal():
    rng = np.random.default_rng(0)
    correlations = np.array([sbc.draw_lkj_matrix(4, rng)[1, 3] for _ in range(2000)])
    p = {
        eta: stats.kstest(correlations, stats.beta(eta + 1, eta + 1, -1, 2).cdf).pvalue
        for eta in (1, 2)
    }
    assert p[1] < 0.01 < p[2]


@pytest.mark.parametrize("name", sbc.MODELS)
def test_script_probabilities_match_library(name):
    truth = sbc.MODELS[name]
    state = sbc.draw_prior_state(truth, np.random.default_rng(0))
    values = dict(zip(truth.priors, np.exp(state.log_parameters.T)[..., None], strict=True))
    design = it.Choices(sbc.QUESTIONS, "weeks")
    expected = it.choice_probability(design, name, values | {"lapse": state.lapse})
    np.testing.assert_allclose(
        truth.compute_probability(state.log_parameters, state.lapse), expected
    )
