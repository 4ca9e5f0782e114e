"""Bridge sampling, against a known ratio of normalising constants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from intertemporal.model_selection import tempering


@settings(max_examples=20)
@given(st.floats(-2, 2), st.floats(0.5, 2), st.floats(-500, 500))
def test_bridge_sampling_matches_normal_constants(shift, width, log_scale):
    def compute_log_ratio(x):
        return log_scale - ((x - shift) / width) ** 2 / 2 + x**2 / 2

    z = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    actual = tempering.estimate_bridge_log_ratio(
        compute_log_ratio(z), compute_log_ratio(shift + width * z)
    )
    assert actual == pytest.approx(log_scale + np.log(width), abs=0.01)
