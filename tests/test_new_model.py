"""Simulation, fitting, conversion and plots of the model in book/manual/new-model.md."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

import intertemporal as it

PAGE = (Path(__file__).parents[1] / "book/manual/new-model.md").read_text("utf-8")


@pytest.fixture(scope="module")
def namespace():
    variables = {}
    for block in re.findall(r"```{code-cell} ipython3\n(.*?)```", PAGE, re.DOTALL):
        exec(block, variables)
    return variables


def test_choices_match_formula(namespace):
    frame = namespace["study"].to_unit("weeks").frame
    sooner, later = (
        frame[f"amount_{option}"] * (0.7 + 0.3 * np.exp(-0.1 * frame[f"delay_{option}"]))
        for option in ("sooner", "later")
    )
    expected = norm.cdf(np.log(later / sooner) / 0.05)
    actual = it.choice_probability(
        namespace["study"], namespace["floored"], namespace["truth"], "weeks"
    )
    np.testing.assert_allclose(actual, expected, atol=1e-12)
    standard_error = np.sqrt(np.sum(expected * (1 - expected)))
    assert abs(frame["chose_later"].sum() - expected.sum()) < 4 * standard_error


@pytest.mark.parametrize("fit_name", ["separate", "one_person", "hierarchical"])
def test_estimator_recovers_parameters(namespace, fit_name):
    assert namespace[fit_name].converged
    table = namespace[fit_name].intervals("weeks", mass=0.999).loc["1"]
    for name, value in namespace["truth"].items():
        assert table.loc[name, "low"] < value < table.loc[name, "high"]


def test_conversion_scales_rate_but_not_floor(namespace):
    assert namespace["converted"] == pytest.approx({"k": 0.1 / 7, "floor": 0.7, "noise": 0.05})
    weekly = namespace["hierarchical"].participants("weeks")
    np.testing.assert_allclose(namespace["per_day"]["k"] * 7, weekly["k"], rtol=1e-6)
    np.testing.assert_allclose(namespace["per_day"]["floor"], weekly["floor"], rtol=1e-6)


def test_explorer_draws_discount_function(namespace):
    explorer = namespace["explorer"]
    assert list(explorer.sliders) == ["k", "floor", "noise"]
    curve = explorer.view(k=0.5, floor=0.2, noise=0.1)[0].marks[0]
    np.testing.assert_allclose(curve.y, 0.2 + 0.8 * np.exp(-0.5 * curve.x))
