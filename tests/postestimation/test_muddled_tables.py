"""A table of multiple participants omits a parameter whose unit differs between them."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it

TRUTH = pd.DataFrame({"kappa": [0.01, 0.02, 0.015], "s": [0.7, 1.3, 1], "noise": 0.05}, list("abc"))
CHOICES = it.simulate(it.designs.experiment_one(seed=0), "modified_rachlin", TRUTH, seed=0)


def fit_points():
    rows = [
        (name, delay, 1 / (1 + (kappa * delay) ** s))
        for name, kappa, s, _ in TRUTH.itertuples()
        for delay in (1, 7, 30, 180, 365)
    ]
    points = pd.DataFrame(rows, columns=["participant", "delay", "indifference"])
    return it.fit_indifference(it.read_indifference(points, "days"), "rachlin")


@pytest.mark.parametrize("make_fit", [lambda: it.fit(CHOICES, "rachlin", "ml"), fit_points])
def test_k_requires_include_muddled(make_fit):
    fit = make_fit()
    assert "k" not in fit.participants()
    assert "k" not in fit.intervals().index.unique("parameter")
    assert "k" in fit.intervals(include_muddled=True).index.unique("parameter")
    table = fit.participants(include_muddled=True)
    assert type(table) is pd.DataFrame
    np.testing.assert_allclose(table["k"], table["kappa"] ** table["s"])


def test_summary_and_export_omit_k(tmp_path):
    fit = it.fit(CHOICES, "rachlin", "ml")
    assert "k" not in fit.summary().table.index.unique("parameter")
    assert "k" in fit.summary(include_muddled=True).table.index.unique("parameter")
    assert "k" not in set(pd.read_csv(fit.export(tmp_path / "estimates.csv"))["parameter"])


def test_prior_draws_omit_k():
    prior = it.prior_predictive(CHOICES, "rachlin", draws=2, seed=0)
    assert "k" not in prior.participants(0)
    assert "k" in prior.participants(0, include_muddled=True)


def test_k_is_included_if_its_unit_is_common():
    assert "k" in it.fit(CHOICES.participant("a"), "rachlin", "ml").participants()
    assert "k" in it.fit(CHOICES, "rachlin", "ml", pooled=True).participants()
    assert "k" in it.fit(CHOICES, "rachlin", "ml", fixed={"s": 0.8}).participants()
