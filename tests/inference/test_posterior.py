"""Quantiles by partition, against NumPy."""

import numpy as np
import pytest

from intertemporal.inference.posterior import compute_quantiles


@pytest.mark.parametrize("levels", [0.5, [0.5, 0.025, 0.975], [1.0, 0.0]])
@pytest.mark.parametrize("draw_count", [1, 2, 7, 1000])
def test_quantiles_match_numpy_and_leave_input_unchanged(levels, draw_count):
    values = np.random.default_rng(0).normal(size=(2, 3, draw_count))
    values[0, 0, 0], values[1, 1] = np.nan, 0.1
    original = values.copy()
    actual = compute_quantiles(values, levels)
    np.testing.assert_array_equal(values, original)
    np.testing.assert_allclose(actual, np.quantile(values, levels, axis=-1), rtol=1e-12)
