"""R-hat and bulk ESS against ArviZ."""

import numpy as np
from arviz_stats.base import array_stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from intertemporal.inference.population.diagnostics import compute_bulk_ess, compute_r_hat


@settings(max_examples=40)
@given(st.integers(0, 1000), st.integers(50, 301), st.floats(-0.5, 0.99), st.sampled_from([0, 9]))
def test_diagnostics_match_arviz(seed, length, correlation, decimals):
    """Autoregressive chains, of which some are shifted or scaled, with and without ties."""
    draws = lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=(3, 4, length)))
    draws[1, 0] += 1
    draws[2, 0] *= 3
    draws = draws.round(decimals)
    np.testing.assert_allclose(compute_r_hat(draws), array_stats.rhat(draws), rtol=1e-9)
    np.testing.assert_allclose(compute_bulk_ess(draws), array_stats.ess(draws), rtol=1e-9)


def test_constant_or_undefined_draws_have_no_diagnostics():
    draws = np.random.default_rng(0).normal(size=(3, 4, 100))
    draws[0], draws[1, 2, 3] = 1, np.nan
    for diagnostic in (compute_r_hat, compute_bulk_ess):
        assert np.isnan(diagnostic(draws)).tolist() == [True, True, False]
