"""Backward compatibility with the saved fits of every format version."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import intertemporal as it
from intertemporal.inference.hierarchical.estimator import build_hierarchy
from intertemporal.inference.population import prior as population_prior
from intertemporal.models import CATALOGUE, REAL, catalogue
from intertemporal.models import model as model_module
from intertemporal.serialization import declarations, format_keys

SAVED_FITS = Path(__file__).parent / "saved"
VERSION_DIRECTORIES = [
    SAVED_FITS / f"version-{number}" for number in range(1, format_keys.VERSION + 1)
]
METHODS = ["ml", "emcee", "hierarchical"]


def read_expected(directory):
    return json.loads((directory / "expected.json").read_text())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directory", VERSION_DIRECTORIES, ids=lambda x: x.name)
def test_every_format_version_reproduces_results(directory, method, tmp_path):
    fit = it.load_fit(shutil.copy(directory / f"{method}.nc", tmp_path))
    expected = read_expected(directory)[method]
    for name, values in expected["participants"].items():
        assert np.allclose(
            fit.participants("days", include_muddled=True)[name], values, rtol=1e-5, atol=0
        ), name
    assert np.allclose(fit.choice_probabilities()[:10], expected["p_later"], atol=1e-5)
    assert (fit.method, fit.converged) == (method, expected["converged"])
    assert fit.choices.layout == (None if directory.name == "version-1" else "standard")
    if method != "emcee":  # It has one participant, and unused categories are not saved.
        assert list(fit.choices.frame["group"].cat.categories) == ["old", "new"]
    if method == "hierarchical":
        contrast = fit.contrast({"group": "new"}, {"group": "old"})
        assert contrast.loc[("k", "ratio"), "estimate"] == pytest.approx(
            expected["ratio"], rel=1e-5
        )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directory", VERSION_DIRECTORIES, ids=lambda x: x.name)
def test_intervals_round_trip_from_every_format_version(directory, method, tmp_path):
    """The expected intervals of versions 1 and 2 were computed by release 0.2.0."""
    expected_intervals = json.loads((directory / "intervals.json").read_text())[method]
    original = it.load_fit(directory / f"{method}.nc")
    original.save(tmp_path / "again.nc")
    for fit in (original, it.load_fit(tmp_path / "again.nc")):
        table = fit.population() if method == "hierarchical" else fit.intervals()
        actual = table[["estimate", "low", "high"]].astype(float)
        np.testing.assert_allclose(actual, expected_intervals, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("directory", VERSION_DIRECTORIES, ids=lambda x: x.name)
def test_every_saved_declaration_decodes(directory):
    questions = it.Choices(pd.DataFrame(read_expected(directory)["questions"]), "weeks")
    for saved, values, probabilities in read_expected(directory)["models"]:
        model = declarations.decode_model(saved, None)
        assert np.allclose(it.choice_probability(questions, model, values), probabilities), saved[
            "name"
        ]


@pytest.mark.parametrize("method", ["emcee", "hierarchical"])
def test_loading_is_independent_of_current_declarations(method, monkeypatch):
    def alter_parameter(p):
        return replace(p, prior=it.Prior(3, 0.1, 0.1), support=REAL)

    original = it.load_fit(VERSION_DIRECTORIES[0] / f"{method}.nc")
    original_text, name = repr(original), original.model.name
    marginals = (
        method == "hierarchical"
        and original._estimate.population.hierarchy.prior.compute_marginals()
    )
    altered_model = replace(
        CATALOGUE[name],
        parameters=[alter_parameter(p) for p in reversed(CATALOGUE[name].parameters)],
        constants=[replace(c, unit="days") for c in CATALOGUE[name].constants],
    )
    monkeypatch.setattr(catalogue, "CATALOGUE", {name: altered_model})
    monkeypatch.setattr(model_module, "LAPSE", alter_parameter(model_module.LAPSE))
    monkeypatch.setattr(population_prior, "_compute_effect_sd", lambda *_: 7.0)
    assert it.models.get_model(name).all_parameters[-1].support == REAL
    loaded = it.load_fit(VERSION_DIRECTORIES[0] / f"{method}.nc")
    assert repr(loaded) == original_text
    assert original.priors.items() <= loaded.priors.items()
    if marginals:
        refit = build_hierarchy(loaded._setup, loaded._setup.build_design(loaded.choices))
        assert np.allclose(
            np.concatenate(refit.prior.compute_marginals()), np.concatenate(marginals)
        )


def list_format_keys(path):
    """Return the dimensions of each variable, and the path of each key of the description."""

    def list_key_paths(value, prefix):
        children = value.items() if isinstance(value, dict) else ()
        children = (("[]", item) for item in value) if isinstance(value, list) else children
        return {prefix}.union(*(list_key_paths(x, f"{prefix}/{key}") for key, x in children))

    with xr.open_dataset(path, engine="h5netcdf") as file:
        description = json.loads(file["description"].to_numpy().tobytes())
        return {name: x.dims for name, x in file.items()}, list_key_paths(description, "")


@pytest.mark.parametrize("method", METHODS)
def test_written_keys_equal_fixture_keys(method, tmp_path):
    fixture = VERSION_DIRECTORIES[-1] / f"{method}.nc"
    fit = it.load_fit(fixture)
    fit.save(tmp_path / "fit.nc", columns=fit.choices.frame.columns)
    assert list_format_keys(tmp_path / "fit.nc") == list_format_keys(fixture)
