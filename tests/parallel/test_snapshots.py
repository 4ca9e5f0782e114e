"""A result is independent of later edits to its inputs, and survives pickling."""

import copy
import importlib
import pickle
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import intertemporal as it
from intertemporal.models import CATALOGUE
from intertemporal.parallel.fingerprints import Fingerprinter
from intertemporal.parallel.snapshots import snapshot_model
from intertemporal.serialization import declarations

SAVED_FITS = Path(__file__).parents[1] / "serialization/saved/version-2"
SCALE, SCALES, LOCK = 1.0, np.ones(1), threading.Lock()


def create_model(function):
    rate = it.Parameter("k", dimension=it.units.RATE, prior=it.Prior(-2, 2))
    return it.Model("mine", [rate], log_discount=function)


def compute_with_lock(delay, k):
    with LOCK:
        return -SCALE * k * delay


class Curve:
    def __call__(self, delay, k):
        return -self.get_scale() * k * delay

    @staticmethod
    def get_scale():
        return SCALE


@pytest.fixture
def choices():
    design = it.designs.crossed([(0, 9), (0, 30), (0, 90)], range(5, 50, 3), 50, unit="days")
    parameters = pd.DataFrame({"k": [0.01, 0.02], "noise": 0.2}, ["a", "b"])
    return it.simulate(design, "hyperbolic", parameters, seed=2)


def test_fit_is_isolated_from_input_and_output_mutation(choices):
    fixed = {"lapse": 0.02}
    fit = it.fit(choices, "hyperbolic", "ml", fixed=fixed)
    getters = [
        fit.participants,
        fit.half_life,
        fit.choice_probabilities,
        lambda: fit.choices.frame,
        lambda: fit.diagnostics,
        lambda: fit.time_scale,
    ]
    expected = [getter().to_csv() for getter in getters]
    choices.frame.loc[:, ["chose_later", "delay_later"]] = 1.0
    choices.delay_unit = fit.choices.delay_unit = "years"
    fixed["lapse"] = fit.fixed["lapse"] = 0.3
    for getter in getters:
        table = getter()
        table.iloc[0] = table.iloc[-1]
        table.index.name = "edited"
    assert [getter().to_csv() for getter in getters] == expected
    assert (fit.fixed, fit.choices.delay_unit) == ({"lapse": 0.02}, "days")


def test_prior_predictive_is_isolated_from_design_mutation(choices):
    result = it.prior_predictive(choices, "hyperbolic", draws=5, seed=1)
    expected = result.check()
    choices.frame.loc[:, ["chose_later", "amount_sooner"]] = 1.0
    assert_frame_equal(result.check(), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda delay, k: -SCALE * k * delay,
        lambda delay, k, scales=SCALES: -scales[0] * k * delay,
        partial(compute_with_lock),
        Curve(),
        Curve().__call__,
    ],
)
def test_fit_is_isolated_from_global_mutation(choices, monkeypatch, function):
    SCALES[0] = 1
    fit = it.fit(choices, create_model(function), "ml")
    expected = np.log(2) / fit.participants()["k"]
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    SCALES[0] = 3
    assert function(1, 1) == -3
    assert np.allclose(fit.half_life()["estimate"], expected)


def test_fit_and_pickle_are_isolated_from_module_mutation(choices, tmp_path, monkeypatch):
    (tmp_path / "curve_settings.py").write_text("SCALE = 1\ndef get_scale(): return SCALE\n")
    monkeypatch.syspath_prepend(tmp_path)
    settings = importlib.import_module("curve_settings")
    fit = it.fit(choices, create_model(lambda delay, k: -settings.get_scale() * k * delay), "ml")
    expected = fit.half_life()
    settings.SCALE = 3
    for result in (fit, pickle.loads(pickle.dumps(fit))):
        assert_frame_equal(result.half_life(), expected)


def test_snapshots_have_equal_fingerprints():
    model = create_model(lambda delay, k: -SCALE * k * delay)
    assert len({Fingerprinter().compute_digest(snapshot_model(model)) for _ in range(2)}) == 1


@pytest.mark.parametrize("model", CATALOGUE.values(), ids=CATALOGUE)
def test_catalogue_model_equals_its_copies(model):
    for result in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), snapshot_model(model)):
        assert result == model
        assert declarations.encode_model(result)["in_catalogue"]


def test_result_deepcopy_and_cross_process_pickle_round_trip(choices):
    model = create_model(lambda delay, k: -it.xp.log1p(SCALE * k * delay))
    fit = it.fit(choices, model, "ml")
    cases = [(it.load_fit(path), "half_life") for path in SAVED_FITS.glob("*.nc")]
    cases += [
        (fit, "half_life"),
        (it.fit_indifference(choices, model), "half_life"),
        (it.prior_predictive(choices, model, draws=5, seed=1), "check"),
        (it.compare(fit), "__repr__"),
    ]
    expected = [str(getattr(result, method)()) for result, method in cases]
    assert [str(getattr(result, method)()) for result, method in copy.deepcopy(cases)] == expected
    script = (
        "import pickle, sys; cases, expected = pickle.load(sys.stdin.buffer);"
        "assert [str(getattr(result, method)()) for result, method in cases] == expected;"
        "assert len(cases[-1][0].pointwise)"
    )
    subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((cases, expected)), check=True
    )
