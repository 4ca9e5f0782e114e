"""The explorer that is generated from a model's declaration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import intertemporal as it
from intertemporal.plots.models import explore_model


@pytest.fixture(autouse=True)
def _enable_static_mode(monkeypatch):
    monkeypatch.setenv("INTERTEMPORAL_STATIC", "1")


@pytest.mark.parametrize("name", [k for k, x in it.models.CATALOGUE.items() if not x.memory])
def test_each_slider_changes_the_curves(name):
    explorer = explore_model(name)
    assert len(explorer.sliders) == len(it.models.CATALOGUE[name].all_parameters) - 1
    start_values = {key: x.stops[x.start_index] for key, x in explorer.sliders.items()}

    def compute_y_values(**overrides):
        return np.hstack(
            [m.y for panel in explorer.view(**start_values | overrides) for m in panel.marks]
        )

    for key, slider in explorer.sliders.items():
        assert (
            np.abs(
                compute_y_values(**{key: slider.high}) - compute_y_values(**{key: slider.low})
            ).max()
            > 0.01
        )


def test_muddled_rate_has_kappa_slider_in_requested_unit():
    explorer = explore_model("rachlin", unit="days", interval=10, fixed={"noise": 0.2})
    kappa = explorer.sliders["kappa"]
    assert list(explorer.sliders) == ["kappa", "s"]
    assert kappa.label == "kappa (per day)"
    assert_allclose([kappa.low, kappa.high], np.exp([-6, 2]) / 10, rtol=0.05)
    discount_panel, probability_panel = explorer.view(kappa=0.05, s=2)
    immediate_line, delayed_line = discount_panel.marks
    assert_allclose(immediate_line.y, 1 / (1 + (0.05 * immediate_line.x) ** 2))
    assert_allclose(delayed_line.y, 1.25 / (1 + (0.05 * (10 + delayed_line.x)) ** 2))
    assert_allclose(
        probability_panel.marks[0].y, norm.cdf(np.log(0.8 / probability_panel.marks[0].x) / 0.2)
    )


def test_index_model_with_custom_supports():
    def compute_index(trials, bias, weight):
        return bias + 1 - trials.amount_sooner / trials.amount_later - weight

    parameters = [
        it.Parameter("bias", support=it.models.REAL, prior=it.Prior(0, 0.1)),
        it.Parameter("weight", support=(0, 0.5), prior=it.Prior(0, 1)),
    ]
    explorer = explore_model(it.Model("flat", parameters, index=compute_index))
    assert explorer.sliders["bias"].stops[::5] == [-0.2, 0, 0.2]
    assert explorer.sliders["weight"].stops[::5] == [0.06, 0.25, 0.44]
    discount_panel, probability_panel = explorer.view(bias=0.1, weight=0.4)
    assert_allclose(discount_panel.marks[0].arrays[1], 0.7, atol=1e-6)
    assert_allclose(probability_panel.marks[0].y, norm.cdf(0.7 - probability_panel.marks[0].x))


@pytest.mark.parametrize("options", [{"interval": 0}, {"amount": 0}, {"fixed": {"q": 1}}])
def test_invalid_options_raise(options):
    with pytest.raises(it.InputError):
        explore_model("hyperbolic", **options)
