"""Choice rules, which map discounted values to an index, and links, which map it to P(later)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from intertemporal.arrays import Array, is_jax, xp
from intertemporal.models.parameter import Parameter, Prior
from intertemporal.models.trials import Trials
from intertemporal.units import MONEY

LAPSE = Parameter(
    "lapse",
    r"\varepsilon",
    "chance of a stray answer in each direction",
    support=(0, 0.5),
    prior=Prior(-3.9, 1, 1),  # a median of 0.01
)
NOISE = Parameter("noise", r"\eta", "noise in the log ratio of values", prior=Prior(-1.5, 1.5, 1))
POWER = Parameter("power", "r", "exponent of utility", prior=Prior(0, 0.5, 0.5))


@dataclass(frozen=True)
class Link:
    """A distribution, symmetric about zero, whose cdf turns an index into a probability."""

    name: str
    cdf: Callable[[Array], Array]
    log_cdf: Callable[[Array], Array]
    log_pdf: Callable[[Array], Array]

    def probability(self, index: Array, lapse: Array) -> Array:
        """Return P = ε + (1 - 2ε) F(`index`). Vincent and Stewart (2020), equation B4."""
        return lapse + (1 - 2 * lapse) * self.cdf(index)

    def log_probability(self, index: Array, lapse: Array) -> Array:
        """Return ln P, which is finite and accurate for any finite `index`."""
        if not is_jax(lapse) and np.all(lapse > 0):  # P ≥ lapse, so it cannot underflow.
            return xp.log(self.probability(index, lapse))
        with np.errstate(divide="ignore"):
            return xp.logaddexp(xp.log(lapse), xp.log1p(-2 * lapse) + self.log_cdf(index))


LINKS = {
    "probit": Link(
        "probit",
        lambda z: xp.ndtr(z),
        lambda z: xp.log_ndtr(z),
        lambda z: -(z**2 + np.log(2 * np.pi)) / 2,
    ),
    "logit": Link(
        "logit",
        lambda z: xp.expit(z),
        lambda z: -xp.logaddexp(0, -z),
        lambda z: -xp.logaddexp(0, z) - xp.logaddexp(0, -z),
    ),
}


def compute_ratio_index(
    trials: Trials, log_sooner: Array, log_later: Array, noise: Array, power: Array = 1.0
) -> Array:
    """Return ln(V_later / V_sooner) / `noise` from the log discount factors, negated for losses."""
    return trials.sign * (power * trials.log_ratio + log_later - log_sooner) * (1 / noise)


def compute_difference_index(
    trials: Trials, log_sooner: Array, log_later: Array, acuity: Array, power: Array = None
) -> Array:
    """Return (V_later - V_sooner) / `acuity`. Vincent and Stewart (2020), equation B4.

    With power utility the acuity is raised to that power too, so that it keeps the unit of money.
    """
    sooner, later = trials.amount_sooner, trials.amount_later
    if power is not None:
        sooner, later, acuity = (xp.sign(x) * abs(x) ** power for x in (sooner, later, acuity))
    return (later * xp.exp(log_later) - sooner * xp.exp(log_sooner)) * (1 / acuity)


@dataclass(frozen=True)
class Rule:
    """A choice rule: its index, the parameter that it adds, and its formula in LaTeX."""

    index: Callable[..., Array]
    parameter: Parameter
    formula: str


RULES = {
    "ratio": Rule(
        compute_ratio_index,
        NOISE,
        r"\ln(V_\text{later} / V_\text{sooner}) \,/\, \eta",
    ),
    "difference": Rule(
        compute_difference_index,
        Parameter(
            "acuity",
            "a",
            "noise in the difference of values",
            dimension=MONEY,
            prior=Prior(-2, 1.5, 1),
        ),
        r"(V_\text{later} - V_\text{sooner}) \,/\, a",
    ),
}
