"""Noisy coding of both the wait and the return, in the parameters that choices can identify."""

from dataclasses import replace

from intertemporal.arrays import Array
from intertemporal.models.catalogue.noisy_coding import NOISY_CODING
from intertemporal.models.model import Model
from intertemporal.models.parameter import Derived, Prior
from intertemporal.models.trials import Trials
from intertemporal.observer import coded_interval, rewards


def _compute_index(trials: Trials, alpha: Array, s: Array, nu: Array, psi: Array) -> Array:
    interval = coded_interval(trials.delay_sooner, trials.delay_later, psi)
    return trials.sign * rewards.choice_index(trials.log_return, interval, alpha, s, nu)


def _compute_log_indifference(
    delay_sooner: Array, delay_later: Array, alpha: Array, s: Array, psi: Array
) -> Array:
    return -((alpha * coded_interval(delay_sooner, delay_later, psi)) ** s)


_ALPHA, _NU, _SIGMA, _PSI = NOISY_CODING.parameters

NOISY_REWARDS = Model(
    "noisy_rewards",
    [
        _ALPHA,
        replace(
            _SIGMA,  # Like σ, it is identified only by varying intervals.
            name="s",
            symbol="s",
            meaning="weight of the time signal over that of the reward signal, β/γ",
            prior=Prior(0, 0.5, 0.5),
        ),
        replace(_NU, meaning="coding noise of both signals"),
        _PSI,
    ],
    index=_compute_index,
    log_indifference=_compute_log_indifference,
    derived=[
        Derived(
            "present_bias",
            r"(\alpha\psi)^s",
            "drop in the log discount factor just after the present",
            function=lambda alpha, s, psi: -_compute_log_indifference(0, 0, alpha, s, psi),
        )
    ],
    formula=r"P(\text{later}) = "
    r"\Phi\left(\frac{\ln\ln(x/y) - s\ln(\alpha t)}{\nu\sqrt{1 + s^2}}\right)",
    source="Vieider (2023), equation 16",
)
