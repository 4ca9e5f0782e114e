"""Populations from pilot studies and tables, and the default SD of individual effects."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal import planning
from intertemporal.planning import Population, monte_carlo

SAVED_FIT_DIRECTORY = Path(__file__).parents[1] / "serialization/saved/version-1"
DESIGN = it.designs.crossed([(0, 4), (0, 26)], range(6, 50, 4), 50, unit="weeks", seed=1)


def sample_coordinates(population, **options):
    details = planning.check_design(DESIGN, population, draws=4000, **options).details
    return details.pivot(index="person", columns="parameter", values="value")


@pytest.fixture(scope="module")
def pilot_fit():
    """Return a hierarchical fit of participants whose ln k (per week) has mean -3 and SD 0.5."""
    scores = np.random.default_rng(1).standard_normal(60)
    log_k = -3 + 0.5 * (scores - scores.mean()) / scores.std()
    parameters = pd.DataFrame({"k": np.exp(log_k), "noise": 0.5, "lapse": 0.0})
    choices = it.simulate(DESIGN, "hyperbolic", parameters, seed=1)
    return it.fit(choices, "hyperbolic", "hierarchical", fixed={"noise": 0.5, "lapse": 0}, seed=1)


def test_from_fit_recovers_sd_without_shrinkage(pilot_fit):
    coordinates = sample_coordinates(Population.from_fit(pilot_fit))
    assert coordinates["log_k"].mean() == pytest.approx(-3, abs=0.12)
    assert coordinates["log_k"].std() == pytest.approx(0.5, abs=0.12)
    assert coordinates["log_k"].std() > 1.1 * np.log(pilot_fit.participants()["k"]).std()
    np.testing.assert_allclose(coordinates["log_noise"], np.log(0.5))
    coordinates_in_days = sample_coordinates(Population.from_fit(pilot_fit, "days"))
    np.testing.assert_allclose(coordinates_in_days["log_k"], coordinates["log_k"] - np.log(7))


def test_from_fit_averages_within_participant_effects():
    fit = it.load_fit(SAVED_FIT_DIRECTORY / "hierarchical.nc")
    draws, frame = fit._estimate.population, fit.choices.frame.dropna(subset="chose_later")
    slope_column = pd.Series(draws.hierarchy.effects[1].column)[frame.index]
    weight = slope_column.groupby(frame["participant"]).mean().mean()
    expected = np.linalg.norm(draws.root[..., 0, :] + weight * draws.root[..., 1, :], axis=-1)
    actual = sample_coordinates(Population.from_fit(fit)).std()
    assert actual["log_k"] == pytest.approx(np.median(expected), rel=0.04)
    noise_sd = fit.population().loc["sd log_noise", "estimate"]
    assert actual["log_noise"] == pytest.approx(noise_sd, rel=0.04)


def test_table_of_estimates_is_rejected(pilot_fit, tmp_path):
    with pytest.warns(it.FitWarning, match="about k"):
        separate_fit = it.fit(pilot_fit.choices, "hyperbolic", "ml", fixed={"noise": 0.5})
    separate_fit.participants().to_csv(tmp_path / "pilot.csv")
    for table in (
        pilot_fit.participants(),
        pilot_fit.intervals(),
        separate_fit.participants()[["k"]],
        pd.read_csv(tmp_path / "pilot.csv"),
    ):
        with pytest.raises(it.InputError, match=r"Population\.from_fit\(it\.fit"):
            Population("hyperbolic", table, "weeks")
    with pytest.raises(it.InputError, match="needs a hierarchical fit"):
        Population.from_fit(separate_fit)


def test_single_row_preserves_unit_and_fixed_values(pilot_fit):
    table = pilot_fit.participants()
    for row in (table.iloc[0], table.iloc[:1]):
        check = planning.check_design(DESIGN, Population("hyperbolic", row, "days"))
        np.testing.assert_allclose(np.exp(check["value"]), [table["k"].iloc[0] / 7, 0.5])


def test_kappa_table_is_converted_and_reported_as_kappa():
    table = pd.DataFrame({"kappa (per week)": [0.07, 0.14], "s": [0.5, 0.9], "noise": 0.2})
    coordinates = sample_coordinates(Population("rachlin", table, "days"))
    assert "log_k" not in coordinates
    np.testing.assert_allclose(np.unique(np.exp(coordinates["log_kappa"])), [0.01, 0.02])


def run_paired_power(sd, effect, **options):
    population = Population("hyperbolic", {"k": 0.05, "noise": 0.2}, "weeks", sd={"k": sd})
    options |= {"participants": 10, "replicates": 3, "fixed": {"noise": 0.2}, "workers": 1}
    return planning.power(DESIGN, population, {"k": effect}, within=True, **options)


def test_default_effect_sd_is_reported_and_applied():
    default_table = run_paired_power(1.2, 0.4)
    assert "0.85 in log_k (assumed" in repr(default_table)
    explicit_table = run_paired_power(1.2, 0.4, effect_sd={"k": 1.2 / np.sqrt(2)})
    np.testing.assert_allclose(default_table.details["p"], explicit_table.details["p"])
    zero_sd_table = run_paired_power(1.2, 0.4, effect_sd={"k": 0})
    assert "of 0 in log_k." in repr(zero_sd_table)
    assert zero_sd_table.details["p"].mean() < default_table.details["p"].mean()


def test_default_effect_sd_has_lower_bound():
    assert "0.85 in log_k" in repr(run_paired_power(1.2, 0.001))
    note = run_paired_power(0, 0.001).attrs["notes"][2]
    assert float(note.split("deviation of ")[1].split()[0]) > 0.3


def test_extreme_rate_has_nonzero_monte_carlo_error():
    assert monte_carlo.estimate_rate(np.ones(50, bool)) == (1, 0.02)
