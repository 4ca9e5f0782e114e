"""Saved fits: round trips, atomic writes and corrupt files."""

import datetime as dt
import json
import os
import shutil
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

import intertemporal as it
from intertemporal.models import CATALOGUE
from intertemporal.serialization import format_keys, frames

SAVED_FITS = Path(__file__).parent / "saved"
METHODS = ["ml", "emcee", "hierarchical"]


def build_custom_model(sign=-1, name="mine", prior=-2):
    rate = it.Parameter("k", dimension=it.units.RATE, prior=it.Prior(prior, 2))
    return it.Model(name, [rate], log_discount=lambda delay, k: sign * it.xp.sqrt(k * delay))


@pytest.fixture(scope="module")
def choices():
    design = it.designs.crossed([(0, 9), (5, 60)], range(20, 50, 2), 50, unit="days", seed=2)
    parameters = pd.DataFrame({"k": [0.01, 0.02], "noise": 0.2}, ["007", "Zoë/<b>"])
    frame = it.simulate(design, "hyperbolic", parameters, seed=2).frame
    frame.loc[4, "chose_later"] = np.nan
    return it.Choices(frame, "days", n_dropped=3, n_skipped=2, layout="DARC", coding="B = later")


@pytest.fixture(scope="module")
def fits(choices):
    priors = {"k": it.Prior(1, 2, unit="years")}
    return {
        "ml": it.fit(choices, "double_exponential", "ml", utility="power", time_scale=np.int64(9)),
        "emcee": it.fit(choices, "hyperbolic", pooled=True, priors=priors, seed=2**70),
        "hierarchical": it.load_fit(SAVED_FITS / "version-1/hierarchical.nc"),
    }


@pytest.fixture
def path(fits, tmp_path):
    fits["ml"].save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def assert_same_fit(first, second):
    assert repr(first) == repr(second)
    for name in ("method", "seed", "fixed", "priors", "formulas", "converged"):
        assert getattr(first, name) == getattr(second, name), name
    assert repr(first.choices) == repr(second.choices)
    for get_table in (
        lambda x: x.choices.frame,
        lambda x: x.intervals("years"),
        lambda x: x.diagnostics,
        lambda x: x.subjective_values(),
    ):
        assert_frame_equal(get_table(first), get_table(second), check_exact=True)
    assert_series_equal(
        first.choice_probabilities(), second.choice_probabilities(), check_exact=True
    )


@pytest.mark.parametrize("method", METHODS)
def test_save_load_round_trip(fits, method, tmp_path):
    fit = fits[method]
    fit.save(str(tmp_path / "my fit"), columns=fit.choices.frame.columns)
    loaded = it.load_fit(tmp_path / "my fit")
    assert_same_fit(loaded, fit)
    assert loaded._setup == fit._setup
    with pytest.warns(it.FitWarning, match="NOT CONV") if not fit.converged else nullcontext():
        assert it.compare(loaded).equals(it.compare(fit))
    assert os.listdir(tmp_path) == ["my fit"]


def test_xarray_reads_saved_file(path):
    with xr.open_dataset(path, engine="h5netcdf") as file:
        assert file.attrs["format_version"] == format_keys.VERSION
        assert file["draws"].dims == ("chain", "draw", "group", "coordinate")
        description = json.loads(file["description"].to_numpy().tobytes())
    assert description["model"]["name"] == "double_exponential"
    assert description["fixed"] == {"lapse": 0.01}


def test_column_names_values_and_dtypes_round_trip(choices, tmp_path):
    times = pd.to_datetime(["2021-03-28 00:30", None, "2021-03-28 03:30"])
    columns = {
        "a/b é": ["007", None, ""],
        7: np.array([1, 2, 2**63 + 1], "uint64"),
        ("x", 1): np.array([0.1, np.nan, np.inf], "float32"),
        "": [True, False, True],
        "count": pd.array([2**60 + 1, None, 3], "Int64"),
        "flag": pd.array([True, None, False], "boolean"),
        "text": pd.array(["nan", None, "\0\n"], "string"),
        "level": pd.Categorical(["low", None, "high"], ["low", "unused", "high"], ordered=True),
        "range": pd.cut([1.0, 2.0, 9.0], [0, 1.5, np.inf]),
        "when": times,
        "where": times.tz_localize("Europe/London"),
        "offset": times.tz_localize(dt.timezone(dt.timedelta(hours=5, minutes=30))),
        "took": times - times[0],
        "month": times.to_period("M"),
        "mixed": [1, True, 1.0],
        "cells": [dt.time(9, 30), dt.date(2020, 1, 2), Decimal("1.10")],
        "nested": [[1, "a"], {"b": (2, None)}, pd.NA],
        "empty": [None] * 3,
    }
    extra = pd.DataFrame(columns).iloc[np.arange(len(choices)) % 3].reset_index(drop=True)
    frame = pd.concat([choices.frame, extra], axis=1)
    it.fit(it.Choices(frame, "days"), "hyperbolic", "ml").save(
        tmp_path / "fit.nc", columns=list(columns)
    )
    loaded = it.load_fit(tmp_path / "fit.nc").choices.frame
    frame["level"] = frame["level"].cat.remove_categories("unused")
    assert_frame_equal(loaded, frame, check_exact=True)
    assert [type(x) for x in loaded["mixed"][:3]] == [int, bool, float]


@given(st.lists(st.none() | st.integers() | st.floats() | st.text() | st.dates(), min_size=1))
def test_object_column_round_trip(cells):
    description, arrays = frames.encode_frame(
        pd.DataFrame({"x": pd.Series(cells, dtype=object)}), "data"
    )
    text = json.dumps(description, allow_nan=False)
    assert repr(frames.decode_frame(json.loads(text), arrays)["x"].tolist()) == repr(cells)


def test_unsupported_column_error_names_column(choices, tmp_path):
    fit = it.fit(it.Choices(choices.frame.assign(odd=object()), "days"), "hyperbolic", "ml")
    with pytest.raises(it.InputError, match="column 'odd'"):
        fit.save(tmp_path / "fit.nc", columns="odd")
    fit.save(tmp_path / "fit.nc")


def test_custom_model_is_required_and_verified(choices, tmp_path):
    fit, path = it.fit(choices, build_custom_model(), "ml", link="logit"), tmp_path / "fit.nc"
    fit.save(path)
    assert_same_fit(it.load_fit(path, build_custom_model()), fit)
    assert it.load_fit(path, build_custom_model(prior=5)).model.parameters[0].prior.mean == -2
    for model, message in [
        (None, "your own model 'mine'"),
        (build_custom_model(name="other"), "saved model 'mine'; got 'other'"),
        (build_custom_model(sign=-1.01), "does not give the choice probabilities"),
        (replace(CATALOGUE["rachlin"], name="mine"), "has the parameters k, noise, lapse"),
    ]:
        with pytest.raises(it.InputError, match=message):
            it.load_fit(path, model)


def test_custom_model_with_catalogue_name_is_required(choices, tmp_path):
    it.fit(choices, build_custom_model(name="hyperbolic"), "ml").save(tmp_path / "fit.nc")
    with pytest.raises(it.InputError, match="your own model"):
        it.load_fit(tmp_path / "fit.nc")


def test_interrupted_save_preserves_existing_file(fits, path, monkeypatch):
    def raise_interrupt(_):
        raise KeyboardInterrupt

    original_bytes = path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        fits["emcee"].save(path)
    assert path.read_bytes() == original_bytes
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_external_data_is_rejected(path, tmp_path, kind):
    external_path = str(shutil.copy(path, tmp_path / "other.nc"))
    with h5py.File(path, "r+") as file:
        if kind == "link":
            file["extra"] = h5py.ExternalLink(external_path, "/check")
        elif kind == "storage":
            file.create_dataset("extra", (8,), "u1", external=[(external_path, 0, 8)])
        else:
            layout = h5py.VirtualLayout(file["check"].shape, float)
            layout[:] = h5py.VirtualSource(external_path, "check", file["check"].shape)
            file.create_virtual_dataset("extra", layout)
    with pytest.raises(it.InputError, match="data in other files"):
        it.load_fit(path)


def test_invalid_paths_raise(fits, tmp_path):
    for invalid_path, message in [
        (tmp_path / "no" / "fit.nc", "Cannot write"),
        (tmp_path, "not a file"),
    ]:
        with pytest.raises(it.InputError, match=message):
            fits["ml"].save(invalid_path)
    with pytest.raises(it.InputError, match=r"Cannot open .*absent\.nc"):
        it.load_fit(tmp_path / "absent.nc")


@pytest.mark.parametrize("fraction", [0, 0.001, 0.5, 0.9999])
def test_truncated_file_raises(path, fraction):
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(it.InputError, match="truncated"):
        it.load_fit(path)


def test_checksum_detects_corrupt_draws(path):
    with h5py.File(path) as file:
        byte_offset = file["draws"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[byte_offset] ^= 1
    path.write_bytes(content)
    with pytest.raises(it.InputError, match="damaged"):
        it.load_fit(path)


def test_other_formats_and_newer_versions_raise(choices, path, tmp_path):
    choices.frame.to_csv(tmp_path / "data.csv")
    xr.Dataset({"x": ("n", [1])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name in ("data.csv", "other.nc"):
        with pytest.raises(it.InputError, match="not a saved fit"):
            it.load_fit(tmp_path / name)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = format_keys.VERSION + 1
    with pytest.raises(it.InputError, match=r"newer.*Upgrade"):
        it.load_fit(path)
