"""The figure of indifference points and their fitted curves."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it

RATES = {"$a_$": 0.002, "b": 0.02, "c": 0.2}
DELAYS = np.array([7, 14, 70, 700])


@pytest.fixture(scope="module")
def points():
    rows = [(name, d, 1 / (1 + k * d)) for name, k in RATES.items() for d in DELAYS]
    return it.read_indifference(pd.DataFrame(rows, columns=["id", "x", "y"]), "days")


@pytest.mark.parametrize(("participant", "k"), [("$a_$", 0.002), (None, 0.02)])
def test_participant_or_median_curve_uses_requested_unit(points, participant, k):
    figure = it.IndifferenceFit.plot(
        it.fit_indifference(points), participant=participant, unit="weeks"
    )
    figure.canvas.draw()
    (axes,) = figure.axes
    assert axes.get_xlabel() == "Delay (weeks)"
    np.testing.assert_allclose(axes.lines[-1].get_xdata(), DELAYS / 7)
    for line in axes.lines:
        np.testing.assert_allclose(line.get_ydata(), 1 / (1 + 7 * k * line.get_xdata()), rtol=1e-5)


def test_panels_by_participant_and_task(points):
    two_tasks = pd.concat([points.assign(task="gain"), points.assign(task="loss")])
    fit = it.fit_indifference(two_tasks, by="task")
    for participant, titles in [
        (None, ["gain, n = 3", "loss, n = 3"]),
        ("b", ["b, gain", "b, loss"]),
    ]:
        figure = fit.plot(participant=participant)
        assert [axes.get_title("left") for axes in figure.axes] == titles
    with pytest.raises(it.InputError, match="Unknown participant 'z'"):
        fit.plot(participant=["b", "z"])
