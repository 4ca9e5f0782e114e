import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.plots import contours, draw


@pytest.fixture
def quadratic_surface():
    """Return a surface whose contours are circles in (ln k, s), around k = 1 and s = 3."""
    k = pd.Index(np.exp(np.linspace(-3, 3, 121)), name="k")
    s = pd.Index(np.linspace(0, 7, 141), name="s")
    surface = pd.DataFrame(-20 - np.add.outer((s.values - 3) ** 2, np.log(k.values) ** 2), s, k)
    surface.attrs["units"] = {"k": "per day", "s": "unitless"}
    return surface


def test_contour_levels_match_drops(quadratic_surface):
    inner_contour, outer_contour, empty_contour, peak = contours(
        quadratic_surface, [1, 4, 1000]
    ).marks
    for line, radius in ((inner_contour, 1), (outer_contour, 2)):
        np.testing.assert_allclose(np.hypot(np.log(line.x), line.y - 3), radius, atol=0.002)
    assert np.isnan(empty_contour.arrays).all()
    assert (peak.x, peak.y) == pytest.approx((1, 3))


def test_axis_units_and_scales(quadratic_surface):
    (axes,) = draw(contours(quadratic_surface)).axes
    assert (axes.get_xlabel(), axes.get_xscale()) == ("k (per day)", "log")
    assert (axes.get_ylabel(), axes.get_yscale()) == ("s (unitless)", "linear")


def test_non_finite_cells_are_ignored(quadratic_surface):
    quadratic_surface.iloc[0], quadratic_surface.iloc[1] = np.nan, -np.inf
    assert contours(quadratic_surface).marks[-1].y == pytest.approx(3)
    quadratic_surface.iloc[2:] = -np.inf
    with pytest.raises(it.InputError, match="Add a lapse"):
        contours(quadratic_surface)


def test_invalid_input_raises(quadratic_surface):
    with pytest.raises(it.InputError, match="likelihood_surface"):
        contours(quadratic_surface.to_numpy())
    with pytest.raises(it.InputError, match="above 0"):
        contours(quadratic_surface, [-3])
