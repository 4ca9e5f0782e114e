from math import exp, log

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it
from intertemporal.observer.learning import READINGS

INITIAL_VALUES = {"mu": -1.5, "nu": 0.6, "sigma": 0.8, "psi": 0.02, "weight": 4, "shape": 3}
DESIGN = it.designs.experiment_two(3, seed=0).to_unit("years")


@pytest.mark.parametrize("reading", READINGS)
def test_interleaved_observers_match_reference_recursion(reading):
    design = it.Choices(DESIGN.frame.sample(300, random_state=0), "years")
    parameters = pd.DataFrame(INITIAL_VALUES, ["1", "2", "3"]).assign(
        nu=[0.3, 0.6, 0.9], weight=[1, 4, 30]
    )
    simulation = it.simulate_learning(design, parameters, reading=reading, seed=1)
    trials = simulation.choices.frame.join(simulation.path.drop(columns="participant"))
    for name, participant_trials in trials.groupby("participant"):
        mu, nu, sigma, _, kappa, zeta = parameters.loc[name]
        rho = zeta * sigma**2
        for trial_number, trial in enumerate(participant_trials.itertuples(), 1):
            assert (trial.trial, trial.mu, trial.sigma**2) == pytest.approx(
                (trial_number, mu, rho / zeta)
            )
            theta = (trial.signal / nu**2 + mu * zeta / rho) / (1 / nu**2 + zeta / rho)
            assert trial.chose_later == (50 * exp(-exp(theta)) > trial.amount_sooner)
            error = (theta if reading == "inference" else trial.signal) - mu
            rho += kappa / (kappa + 1) * error**2 / 2
            mu, kappa, zeta = (kappa * mu + theta) / (kappa + 1), kappa + 1, zeta + 0.5
        assert list(simulation.final.loc[name]) == pytest.approx(
            [mu, (rho / zeta) ** 0.5, kappa, zeta]
        )


def test_large_weight_gives_static_probability_with_lapse():
    question = {"amount_sooner": 40, "delay_sooner": 0, "amount_later": 50, "delay_later": 0.25}
    parameters = pd.DataFrame(
        INITIAL_VALUES | {"weight": 1e9, "shape": 1e9, "lapse": 0.2}, range(5000)
    )
    design = pd.DataFrame(question, range(10))
    simulation = it.simulate_learning(design, parameters, reading="signal", unit="years", seed=0)
    assert stats.kstest(simulation.path["signal"], stats.norm(log(0.27), 0.6).cdf).pvalue > 0.001
    later_count = int(simulation.choices.frame["chose_later"].sum())
    assert stats.binomtest(later_count, 50_000, 0.2 + 0.6 * 0.3753860258).pvalue > 0.001


def test_choices_are_invariant_to_time_unit():
    daily_values = INITIAL_VALUES | {"mu": -1.5 + log(365.25), "psi": 0.02 * 365.25}
    in_years = it.simulate_learning(DESIGN, INITIAL_VALUES, reading="inference", seed=2)
    in_days = it.simulate_learning(DESIGN, daily_values, reading="inference", unit="days", seed=2)
    assert in_years.choices.frame.equals(in_days.choices.frame)
    assert (in_years.unit, in_days.unit) == ("years", "days")
    np.testing.assert_allclose(in_days.final["mu"], in_years.final["mu"] + log(365.25))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"weight": 0}, "cannot learn"),
        ({"nu": -1}, "does not allow"),
        ({"alpha": 1}, "alpha"),
        ({"nu": [[0.5], [0.6]]}, "one number"),
        ({"mu": np.arange(660)}, "changes from trial to trial"),
    ],
)
def test_invalid_parameters_raise(overrides, message):
    with pytest.raises(it.InputError, match=message):
        it.simulate_learning(DESIGN, INITIAL_VALUES | overrides, reading="signal")
