from dataclasses import replace
from math import log
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.arrays import scan
from intertemporal.models import CATALOGUE, Memory, sequence
from intertemporal.observer.learning import READINGS
from intertemporal.plots import explore_model

STATIC_VALUES = {"alpha": 0.4300946406, "nu": 0.6, "sigma": 0.8, "psi": 0.02}
VALUES = STATIC_VALUES | {"weight": 20}
DESIGN = it.designs.experiment_two(3, seed=0).to_unit("years")
MODEL = "learning_from_signal"


@pytest.mark.parametrize("reading", READINGS)
def test_interleaved_sequences_match_reference_recursion(reading):
    frame = DESIGN.frame.sample(200, random_state=0).reset_index(drop=True)
    parameters = pd.DataFrame(VALUES, ["1", "2", "3"]).assign(weight=[1, 5, 40])
    actual = it.choice_probability(
        it.Choices(frame, "years"), f"learning_from_{reading}", parameters
    )
    for name, participant_trials in frame.groupby("participant"):
        mu, variance, weight = -1.5, 0.64, parameters.loc[name, "weight"]
        for x in participant_trials.itertuples():
            beta = variance / (variance + 0.36)
            error = log(x.delay_later - x.delay_sooner + 0.02 * (x.delay_sooner == 0)) - mu
            theta = NormalDist(mu + beta * error, beta * 0.6)
            assert actual[x.Index] == pytest.approx(theta.cdf(log(log(50 / x.amount_sooner))))
            squared_error = (error**2 + 0.36) * (beta**2 if reading == "inference" else 1)
            variance = weight * (variance + squared_error / (weight + 1)) / (weight + 1)
            mu, weight = mu + beta * error / (weight + 1), weight + 1


@pytest.mark.parametrize("reading", READINGS)
def test_large_weight_equals_static_model(reading):
    actual = it.choice_probability(
        DESIGN, f"learning_from_{reading}", STATIC_VALUES | {"weight": 1e12}
    )
    assert actual == pytest.approx(
        it.choice_probability(DESIGN, "noisy_coding", STATIC_VALUES), abs=1e-8
    )


@pytest.mark.parametrize("reading", READINGS)
def test_mean_field_approximation_matches_simulated_observers(reading):
    design, observer_count = DESIGN.participant(2), 2000
    parameters = pd.DataFrame(VALUES | {"mu": -1.5, "shape": 10}, range(observer_count)).drop(
        columns="alpha"
    )
    simulation = it.simulate_learning(design, parameters, reading=reading, seed=0)
    proportion_later = (
        simulation.choices.frame["chose_later"].to_numpy().reshape(observer_count, -1).mean(axis=0)
    )
    actual = it.choice_probability(design, f"learning_from_{reading}", VALUES)
    static_probabilities = it.choice_probability(design, "noisy_coding", STATIC_VALUES)
    assert (
        abs(actual - proportion_later).max()
        < 4 * 0.5 / np.sqrt(observer_count)
        < abs(static_probabilities - proportion_later).max()
    )


def test_parameter_grid_broadcasts():
    actual = it.choice_probability(DESIGN, MODEL, VALUES | {"weight": [[2], [20]]})
    for row, weight in zip(actual, (2, 20), strict=True):
        assert row == pytest.approx(
            it.choice_probability(DESIGN, MODEL, VALUES | {"weight": weight})
        )


@pytest.mark.parametrize(
    "predict",
    [
        lambda: it.discount_factor(MODEL, VALUES, 1, unit="years"),
        lambda: it.half_life(MODEL, VALUES, "years"),
        lambda: it.adjusting_amount(MODEL, VALUES, "years"),
        lambda: explore_model(MODEL),
    ],
)
def test_prediction_without_history_raises(predict):
    with pytest.raises(it.InputError, match="changes with every trial"):
        predict()


def test_parameter_varying_within_participant_raises():
    with pytest.raises(it.InputError, match="nu changes from trial to trial"):
        it.choice_probability(DESIGN, MODEL, VALUES | {"nu": np.linspace(0.5, 1, len(DESIGN))})


def test_padded_trial_limit_raises():
    with pytest.raises(it.InputError, match="exceed the limit"):
        sequence.TrialOrder.from_sequences(np.arange(20_000).clip(10_000))


def test_custom_model_with_memory():
    def accumulate_fatigue(trials, fatigue):
        return scan(lambda state, x: (state[0] + fatigue * x,), (0.0,), trials.sign)

    model = it.Model(
        "fatigue",
        [it.Parameter("fatigue", prior=it.Prior(-3, 1))],
        index=lambda trials, total_fatigue: -total_fatigue,
        memory=Memory(("total_fatigue",), accumulate_fatigue),
    )
    expected = [NormalDist().cdf(-0.01 * position) for position in range(220)] * 3
    assert it.choice_probability(DESIGN, model, {"fatigue": 0.01}) == pytest.approx(expected)
    with pytest.raises(it.InputError, match="takes 'total_fatigue'"):
        replace(model, memory=Memory(("other_state",), accumulate_fatigue))
    with pytest.raises(it.InputError, match="and index"):
        replace(CATALOGUE["hyperbolic"], memory=model.memory)
