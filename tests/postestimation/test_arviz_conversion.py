"""The `log_likelihood` group of `to_arviz`."""

import pickle
from contextlib import nullcontext
from pathlib import Path

import arviz as az
import numpy as np
import pytest
from scipy.special import ndtr

import intertemporal as it
from intertemporal.postestimation import log_likelihood_array

SAVED_FITS = Path(__file__).parents[1] / "serialization/saved/version-1"


@pytest.fixture(scope="module")
def separate_fit():
    design = it.designs.crossed([(0, 4), (0, 26)], range(12, 50, 2), 50, unit="weeks", seed=3)
    frame = it.simulate(design, "hyperbolic", {"k": 0.04, "noise": 0.4}, seed=3).frame
    frame.loc[5, "chose_later"] = np.nan
    return it.fit(it.Choices(frame, "weeks"), "hyperbolic", fixed={"lapse": 0.02}, seed=3)


@pytest.fixture(scope="module")
def hierarchical_fit():
    return it.load_fit(SAVED_FITS / "hierarchical.nc")


def test_log_likelihood_matches_posterior_draws(separate_fit):
    data, trials = separate_fit.to_arviz(), separate_fit.choices.frame.drop(5)
    k, noise = (data.posterior[name].to_numpy() for name in ("k", "noise"))
    value = 50 / (1 + k * trials["delay_later"].to_numpy())
    p_later = 0.02 + 0.96 * ndtr(np.log(value / trials["amount_sooner"].to_numpy()) / noise)
    expected = np.log(np.where(trials["chose_later"] == 1, p_later, 1 - p_later))
    actual = data.log_likelihood["chose_later"]
    assert list(actual["trial"]) == list(trials.index)
    np.testing.assert_allclose(actual[2, 3:9, 7], expected[2, 3:9, 7], atol=1e-5)
    np.testing.assert_allclose(actual[..., [9, 1, 1]], expected[..., [9, 1, 1]], atol=1e-5)
    np.testing.assert_allclose(actual[..., ::-2], expected[..., ::-2], atol=1e-5)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("fixture_name", ["separate_fit", "hierarchical_fit"])
def test_arviz_loo_agrees_with_compare(fixture_name, request):
    fit = request.getfixturevalue(fixture_name)
    result = az.loo(fit.to_arviz(), pointwise=True)
    scores = result.loo_i if az.__version__.startswith("0.") else result.elpd_i
    # The saved fit has short chains.
    with nullcontext() if fit.converged else pytest.warns(it.FitWarning, match="NOT CONVERGED"):
        expected = it.compare(fit).pointwise.iloc[:, 0]
    is_reliable = result.pareto_k.to_numpy() < 0.5
    assert is_reliable.mean() > 0.7
    assert np.abs(scores.to_numpy() - expected)[is_reliable].mean() < 0.01


def test_log_likelihood_is_lazy(hierarchical_fit, monkeypatch):
    monkeypatch.setattr(
        log_likelihood_array, "iterate_log_densities", lambda *_: pytest.fail("Computed eagerly")
    )
    assert "log_likelihood" in repr(hierarchical_fit.to_arviz())


def test_draws_are_thinned_above_the_size_limit(hierarchical_fit, monkeypatch):
    full = hierarchical_fit.to_arviz().log_likelihood["chose_later"].load()
    monkeypatch.setattr(log_likelihood_array, "MAX_VALUE_COUNT", full.size // 3)
    thinned = hierarchical_fit.to_arviz().log_likelihood["chose_later"]
    assert full.size // 5 < thinned.size <= full.size // 3
    np.testing.assert_allclose(thinned, full.sel(draw=thinned["draw"]))


def test_log_likelihood_round_trips(hierarchical_fit, tmp_path):
    expected = hierarchical_fit.to_arviz().log_likelihood["chose_later"].to_numpy()
    hierarchical_fit.to_arviz().to_netcdf(str(tmp_path / "draws.nc"))
    for restored in (
        az.from_netcdf(str(tmp_path / "draws.nc")),
        pickle.loads(pickle.dumps(hierarchical_fit.to_arviz())),
        hierarchical_fit.to_arviz().copy(),
    ):
        np.testing.assert_array_equal(restored.log_likelihood["chose_later"], expected)
