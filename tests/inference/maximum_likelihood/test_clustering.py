"""Pooled fits take participants as the independent units. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it

pytestmark = pytest.mark.filterwarnings("error::intertemporal.FitWarning")

DESIGN = it.designs.crossed(
    [(0, 7), (0, 30), (0, 180)], range(10, 100, 4), 100, unit="days", seed=0
)
PARAMETERS = pd.DataFrame(
    {"k": np.exp(stats.norm.ppf((np.arange(20) + 0.5) / 20, -4)), "noise": 0.25}
)
CHOICES = it.simulate(DESIGN, "hyperbolic", PARAMETERS, seed=0)
OPTIONS = {"pooled": True, "fixed": {"lapse": 0.01}, "seed": 0, "progress": False}


def compute_log_width(fit):
    k = fit.intervals().xs("k", level="parameter")
    return np.log(k["high"].item() / k["low"].item())


@pytest.fixture(scope="module")
def jackknife_error():
    """The standard error of ln k, from a full refit without each participant."""
    frame = CHOICES.frame
    subsets = [frame[frame["participant"] != x].assign(participant=x) for x in CHOICES.participants]
    refits = it.fit(it.Choices(pd.concat(subsets), "days"), "hyperbolic", "ml", progress=False)
    return np.log(refits.participants()["k"]).std(ddof=0) * np.sqrt(len(subsets) - 1)


@pytest.mark.parametrize("method", ["ml", "emcee"])
def test_interval_width_matches_participant_jackknife(method, jackknife_error, tmp_path):
    fit = it.fit(CHOICES, "hyperbolic", method, **OPTIONS)
    multiplier = compute_log_width(fit) / 2 / jackknife_error
    assert 0.95 * stats.t.ppf(0.975, 19) < multiplier < stats.t.ppf(0.975, 5)
    assert "clustered by participant" in repr(fit)
    half_life = fit.half_life().loc["pooled"]
    assert np.log(half_life["high"] / half_life["low"]) == pytest.approx(
        compute_log_width(fit), 0.01
    )
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(it.load_fit(tmp_path / "fit.nc").intervals(), fit.intervals())


def test_duplicated_trials_do_not_narrow_interval():
    repeated = it.Choices(pd.concat([CHOICES.frame] * 4), "days")
    widths = [
        compute_log_width(it.fit(x, "hyperbolic", "ml", **OPTIONS)) for x in (CHOICES, repeated)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=1e-3)


def test_predictions_use_unwidened_posterior():
    single_participant = it.Choices(CHOICES.frame.assign(participant="all"), "days")
    pooled, single = (it.fit(x, "hyperbolic", **OPTIONS) for x in (CHOICES, single_participant))
    np.testing.assert_allclose(pooled.choice_probabilities(), single.choice_probabilities())
    assert compute_log_width(pooled) > 3 * compute_log_width(single)
    assert "clustered" not in repr(single)
