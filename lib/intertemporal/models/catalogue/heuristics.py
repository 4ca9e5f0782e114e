"""Models that weigh the amounts against the delays, without valuing either option alone.

Each is the version of Ericson, White, Laibson and Cohen (2015). ITCH and DRIFT are regressions,
whose weights may take either sign. The tradeoff model is rearranged so that its noise and its rate
mean what they do under the ratio rule, and share its priors.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from intertemporal.arrays import Array, xp
from intertemporal.errors import InputError
from intertemporal.models.catalogue.discount_functions import K
from intertemporal.models.model import Model
from intertemporal.models.parameter import RATE_PRIOR, REAL, Constant, Parameter, Prior
from intertemporal.models.rules import NOISE
from intertemporal.models.trials import (
    NEEDS_VARYING_INTERVALS,
    Trials,
    has_varying_intervals,
    is_varying,
)
from intertemporal.units import RATE, TIME, Dimension

_MAX_GROWTH_FACTOR = 1e6
_PER_MONEY = Dimension(money=-1)


def _compute_interval(trials: Trials) -> Array:
    return trials.delay_later - trials.delay_sooner


def _compute_relative_interval(trials: Trials) -> Array:
    return 2 * _compute_interval(trials) / (trials.delay_later + trials.delay_sooner)


def _compute_gain(trials: Trials) -> Array:
    return abs(trials.amount_later) - abs(trials.amount_sooner)


def _apply_sign(trials: Trials, advantage: Array) -> Array:
    """Negate `advantage` for losses. It is infinite if an amount is 0 or the signs differ."""
    return trials.sign * xp.where(xp.isinf(trials.log_ratio), np.inf, advantage)


def _compute_itch_index(
    trials: Trials,
    w_gain: Array,
    w_relative_gain: Array,
    w_wait: Array,
    w_relative_wait: Array,
    bias: Array,
) -> Array:
    relative_gain = 2 * xp.tanh(trials.log_ratio / 2)  # (x - y) over the mean of x and y
    amount_term = w_gain * _compute_gain(trials) + w_relative_gain * relative_gain
    delay_term = w_wait * _compute_interval(trials) + w_relative_wait * _compute_relative_interval(
        trials
    )
    return _apply_sign(trials, amount_term + delay_term + bias)


def _compute_drift_index(
    trials: Trials,
    w_gain: Array,
    w_relative_gain: Array,
    w_interest: Array,
    w_wait: Array,
    bias: Array,
    period: Array,
) -> Array:
    interest = xp.expm1(trials.log_ratio * period / _compute_interval(trials)) / period
    amount_term = w_gain * _compute_gain(trials) + w_relative_gain * xp.expm1(trials.log_ratio)
    return _apply_sign(
        trials, amount_term + w_interest * interest + w_wait * _compute_interval(trials) + bias
    )


def _check_period(trials: Trials, period: Array) -> None:
    log_growth = trials.log_ratio * period / _compute_interval(trials)
    if (np.isfinite(trials.log_ratio) & (log_growth > np.log(_MAX_GROWTH_FACTOR))).any():
        raise InputError(
            "Some intervals are so much shorter than the `period` of drift (by default a week) "
            f"that their interest compounds over {_MAX_GROWTH_FACTOR:,.0f}-fold, and dominates "
            "every other term. Give a period near your shortest interval, in the unit of the "
            "data, as in fixed={'period': 1}."
        )


def _compute_tradeoff_index(
    trials: Trials, gamma: Array, k: Array, h: Array, noise: Array
) -> Array:
    reward = xp.log1p(_compute_gain(trials) / (1 / gamma + abs(trials.amount_sooner)))
    cost = k / h * xp.log1p(_compute_interval(trials) / (1 / h + trials.delay_sooner))
    return _apply_sign(trials, (reward - cost) * (1 / noise))


def _has_varying_relative_intervals(trials: Trials) -> bool:
    return is_varying(_compute_relative_interval(trials))


def _build_weight(name: str, symbol: str, prior: Prior, **options: Any) -> Parameter:
    meaning = f"weight of the {name.replace('_', ' ')}"
    return Parameter(f"w_{name}", symbol, meaning, support=REAL, prior=prior, **options)


_NEEDS_VARYING_RELATIVE_INTERVALS = (
    _has_varying_relative_intervals,
    "a delayed sooner option, so that the relative wait varies",
)
_BIAS_NEEDS = (
    lambda x: has_varying_intervals(x) and _has_varying_relative_intervals(x),
    f"{NEEDS_VARYING_INTERVALS[1]}, and {_NEEDS_VARYING_RELATIVE_INTERVALS[1]}",
)
_GAIN_WEIGHTS = [
    _build_weight("gain", "w_x", Prior(0, 5, 5), dimension=_PER_MONEY),
    _build_weight("relative_gain", "w_r", Prior(5, 5, 5)),
]
_WAIT_WEIGHT = _build_weight(
    "wait", "w_t", Prior(-1, 2, 2), dimension=RATE, needs=NEEDS_VARYING_INTERVALS
)
_BIAS = Parameter(
    "bias", "w_0", "leaning towards the later option", support=REAL, prior=Prior(0, 2, 2)
)

HEURISTICS = [
    Model(
        "itch",
        [
            *_GAIN_WEIGHTS,
            _WAIT_WEIGHT,
            _build_weight(
                "relative_wait", "w_q", Prior(0, 2, 2), needs=_NEEDS_VARYING_RELATIVE_INTERVALS
            ),
            replace(_BIAS, needs=_BIAS_NEEDS),
        ],
        index=_compute_itch_index,
        formula=r"z = w_0 + w_x \Delta x + w_r \frac{\Delta x}{\bar x} + w_t \Delta\tau"
        r" + w_q \frac{\Delta\tau}{\bar\tau}",
        source="Ericson, White, Laibson and Cohen (2015)",
    ),
    Model(
        "drift",
        [
            *_GAIN_WEIGHTS,
            _build_weight("interest", "w_i", Prior(0, 5, 5), dimension=TIME),
            _WAIT_WEIGHT,
            replace(_BIAS, needs=NEEDS_VARYING_INTERVALS),
        ],
        index=_compute_drift_index,
        check=_check_period,
        constants=[
            Constant(
                "period",
                "p",
                "time over which interest is compounded",
                dimension=TIME,
                value=1.0,
                unit="weeks",
            )
        ],
        formula=r"z = w_0 + w_x \Delta x + w_r \frac{\Delta x}{y}"
        r" + w_i \frac{(x/y)^{p/\Delta\tau} - 1}{p} + w_t \Delta\tau",
        source="Read, Frederick and Scholten (2013)",
    ),
    Model(
        "tradeoff",
        [
            Parameter(
                "gamma", r"\gamma", "curvature of money", dimension=_PER_MONEY, prior=Prior(2, 2, 2)
            ),
            replace(K, meaning="cost of waiting"),
            Parameter("h", "h", "curvature of time", dimension=RATE, prior=RATE_PRIOR),
            replace(NOISE, meaning="noise in the comparison"),
        ],
        index=_compute_tradeoff_index,
        formula=r"\eta z = \ln\frac{1 + \gamma x}{1 + \gamma y}"
        r" - \frac{k}{h} \ln\frac{1 + h\tau_\ell}{1 + h\tau_s}",
        source="Scholten and Read (2010)",
    ),
]
