from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intertemporal.psychophysics import fechner, modified_stevens, stevens
from intertemporal.units import repair


def test_reference_values():
    assert stevens([4, 9], 3, 0.5) == pytest.approx([6, 9])
    assert modified_stevens([2, 8], 2, 0.5) == pytest.approx([2, 4])
    assert fechner([5, 10], 3, 5) == pytest.approx([0, 3 * log(2)])


@given(st.floats(0.01, 100), st.floats(0.1, 3), st.floats(1e-3, 1e3))
def test_repaired_law_equivalence_and_unit_invariance(coefficient, exponent, factor):
    magnitude = stevens(7, coefficient, exponent)
    assert modified_stevens(
        7 * factor, repair(coefficient, exponent) / factor, exponent
    ) == pytest.approx(magnitude)
    assert fechner(7 * factor, coefficient, 2 * factor) == pytest.approx(fechner(7, coefficient, 2))
