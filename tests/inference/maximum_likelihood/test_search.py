import numpy as np
import pytest
from scipy.special import ndtr

import intertemporal as it
from intertemporal.tasks.staircase import adjusting_amount

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")


def compute_grid_maximum(trials):
    """Return the highest log-likelihood of `trials` on a grid of k and noise, down to 1e-3."""
    response_sign = 2 * trials["chose_later"].to_numpy() - 1
    ratio = (trials["amount_later"] / trials["amount_sooner"]).to_numpy()
    k = np.geomspace(1e-4, 1, 1500)[:, None]
    advantage = response_sign * np.log(ratio / (1 + k * trials["delay_later"].to_numpy()))
    return max(
        np.log(0.01 + 0.98 * ndtr(advantage / noise)).sum(axis=1).max()
        for noise in np.geomspace(1e-3, 3, 25)
    )


def test_search_reaches_grid_maximum_with_low_noise_and_lapses():
    rng = np.random.default_rng(0)
    truth = {"k": rng.lognormal(-4, 1, 60), "noise": rng.lognormal(-3.5, 1, 60), "lapse": 0.03}
    choices = adjusting_amount("hyperbolic", truth, "days", steps=5, seed=0)
    with pytest.warns(it.FitWarning, match="The data say little about"):
        log_likelihood = it.fit(choices, "hyperbolic", "ml").participants()["log_likelihood"]
    grid = choices.frame.groupby("participant")[choices.frame.columns].apply(compute_grid_maximum)
    assert (log_likelihood - grid).min() > -0.01


def test_maximum_is_independent_of_batch():
    truth = {"kappa": np.geomspace(1e-3, 0.1, 200), "s": 0.8, "acuity": 4}
    choices = adjusting_amount("modified_rachlin", truth, "days", seed=0)
    with pytest.warns(it.FitWarning, match="The data say little about"):
        batched = it.fit(choices, "modified_rachlin", "ml", rule="difference").participants()
    separate_fit = it.fit(choices.participant(137), "modified_rachlin", "ml", rule="difference")
    np.testing.assert_allclose(
        separate_fit.participants().loc["137"], batched.loc["137"], rtol=1e-4
    )


def test_search_finds_narrow_peak_with_three_parameters():
    """A step function with n errors has a known log-likelihood; a dense grid minimises n."""
    rng = np.random.default_rng(0)
    truth = {"k": rng.lognormal(-4, 1, 40), "s": 0.8, "noise": 0.02, "lapse": 0.05}
    choices = adjusting_amount("hyperboloid", truth, "days", seed=0)
    with pytest.warns(it.FitWarning, match="The data say little about"):
        log_likelihood = it.fit(choices, "hyperboloid", "ml").participants()["log_likelihood"]
    k, s = np.geomspace(1e-3, 0.3, 300)[:, None], np.geomspace(0.3, 3, 100)[:, None, None]
    for name, trials in choices.frame.groupby("participant"):
        log_ratio = np.log(trials["amount_later"] / trials["amount_sooner"]).to_numpy()
        prefers_later = log_ratio > s * np.log1p(k * trials["delay_later"].to_numpy())
        error_count = (prefers_later != trials["chose_later"].to_numpy()).sum(axis=-1).min()
        assert (
            log_likelihood[name]
            > error_count * np.log(0.01) + (len(trials) - error_count) * np.log(0.99) - 0.01
        )
