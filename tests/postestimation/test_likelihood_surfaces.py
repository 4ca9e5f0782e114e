"""`likelihood_surface`, against the explicit likelihood and its maximum."""

import numpy as np
import pytest
from scipy.stats import norm

import intertemporal as it

RULE_PARAMETERS = {"acuity": 4, "lapse": 0.01}
GRID = {"k": np.geomspace(0.01, 0.2, 7), "s": np.linspace(0.4, 1, 5)}


@pytest.fixture(scope="module")
def choices():
    return it.adjusting_amount(
        "rachlin", {"k": np.exp(-3), "s": 0.7} | RULE_PARAMETERS, "days", seed=1
    )


def test_surface_matches_appendix_b_likelihood(choices):
    surface = it.likelihood_surface(choices, "rachlin", GRID | RULE_PARAMETERS)
    frame = choices.frame
    for (s, k), log_likelihood in surface.stack().items():
        value = 100 / (1 + k * frame["delay_later"] ** s)
        p_later = 0.01 + 0.98 * norm.cdf((value - frame["amount_sooner"]) / 4)
        assert log_likelihood == pytest.approx(
            np.log(np.where(frame.chose_later, p_later, 1 - p_later)).sum()
        )
    assert surface.shape == (5, 7)
    assert surface.attrs["units"] == {"k": "(per day)^s", "s": "unitless"}


def test_grid_maximum_matches_maximum_likelihood(choices):
    grid = {"kappa": np.geomspace(0.008, 0.025, 150), "s": np.linspace(0.5, 0.9, 150)}
    surface = it.likelihood_surface(choices, "modified_rachlin", grid | RULE_PARAMETERS)
    maximum = it.fit(
        choices, "modified_rachlin", "ml", rule="difference", fixed=RULE_PARAMETERS
    ).participants()
    assert 0 <= maximum["log_likelihood"].item() - surface.max(axis=None) < 0.01


def test_unmuddled_surface_is_unit_invariant(choices):
    days = {"kappa": GRID["k"], "acuity": [2, 4, 8], "s": 0.7}
    weeks = days | {"kappa": 7 * GRID["k"]}
    np.testing.assert_allclose(
        it.likelihood_surface(choices, "modified_rachlin", weeks, "weeks"),
        it.likelihood_surface(choices, "modified_rachlin", days),
    )


def test_unordered_pairs_are_nan(choices):
    grid = {"k1": [0.01, 0.1], "k2": [0.001, 0.05], "omega": 0.5, "noise": 1}
    surface = it.likelihood_surface(choices, "double_exponential", grid)
    assert surface.isna().to_numpy().tolist() == [[False, False], [True, False]]


def test_multiple_participants_require_pooled():
    choices = it.adjusting_amount(
        "rachlin", {"k": [0.02, 0.1], "s": 0.7} | RULE_PARAMETERS, "days", seed=2
    )
    with pytest.raises(it.InputError, match="pooled=True"):
        it.likelihood_surface(choices, "rachlin", GRID | RULE_PARAMETERS)
    separate_surfaces = [
        it.likelihood_surface(choices.participant(i), "rachlin", GRID | RULE_PARAMETERS)
        for i in (1, 2)
    ]
    pooled = it.likelihood_surface(choices, "rachlin", GRID | RULE_PARAMETERS, pooled=True)
    np.testing.assert_allclose(pooled, sum(separate_surfaces))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"s": 0.7}, "two that vary; got 1"),
        ({"acuity": [1, 2]}, "got 3"),
        ({"s": [1, 0.5]}, "increasing"),
        ({"s": [-1, 0.5]}, "does not allow"),
        ({"t": 1}, "Unknown"),
        ({"k": np.arange(1, 9000), "s": np.arange(1, 9000)}, "Use fewer values"),
    ],
)
def test_invalid_grid_raises(choices, overrides, message):
    with pytest.raises(it.InputError, match=message):
        it.likelihood_surface(choices, "rachlin", GRID | RULE_PARAMETERS | overrides)


def test_design_without_responses_raises():
    with pytest.raises(it.InputError, match="must have responses"):
        it.likelihood_surface(it.designs.experiment_one(seed=1), "rachlin", GRID | RULE_PARAMETERS)
