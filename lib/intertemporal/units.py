"""Time units, and how each kind of parameter changes with them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import e, inf

import numpy as np

from intertemporal.arrays import Array, xp
from intertemporal.errors import InputError, build_unknown_name_error

_SECONDS_PER_DAY = 86_400.0
SECONDS_PER_UNIT = {
    "seconds": 1.0,
    "minutes": 60.0,
    "hours": 3_600.0,
    "days": _SECONDS_PER_DAY,
    "weeks": 7 * _SECONDS_PER_DAY,
    "months": 365.25 * _SECONDS_PER_DAY / 12,
    "years": 365.25 * _SECONDS_PER_DAY,
}
"""The length of each unit in seconds. A year is 365.25 days, and a month is a twelfth of it."""


def time_unit(name: str | None) -> str:
    """Return the standard form of the time unit `name`: `"Week"` gives `"weeks"`."""
    if name is None:
        raise InputError(
            "Delays have no default unit. Name the time unit, one of: "
            f"{', '.join(SECONDS_PER_UNIT)}."
        )
    plural = str(name).strip().lower().removesuffix("s") + "s"
    if plural not in SECONDS_PER_UNIT:
        raise build_unknown_name_error("time unit", name, SECONDS_PER_UNIT)
    return plural


def convert_time(duration: Array, unit: str, to: str) -> Array:
    """Convert `duration` from the time unit `unit` to the time unit `to`."""
    return duration * SECONDS_PER_UNIT[time_unit(unit)] / SECONDS_PER_UNIT[time_unit(to)]


@dataclass(frozen=True)
class Dimension:
    """The unit of a quantity, as powers of time and money.

    `power` names a parameter to which the whole unit is raised. Rachlin's k, in time^(-s), is
    `Dimension(time=-1, power="s")`. Such a quantity is *muddled*: its unit differs between
    participants. With `log`, the quantity is the natural logarithm of a ratio to one such unit.
    """

    time: float = 0
    money: float = 0
    power: str | None = None
    log: bool = False

    @property
    def muddled(self) -> bool:
        """Whether the unit depends on the value of another parameter."""
        return self.power is not None

    @property
    def logged(self) -> "Dimension":
        """The dimension of this quantity's logarithm."""
        return replace(self, log=True)

    def rescale(
        self, value: Array, others: Mapping[str, Array], time: Array = 1.0, money: Array = 1.0
    ) -> Array:
        """Return `value` after every delay is multiplied by `time`, and every amount by `money`.

        `others` contains the value of the parameter that a muddled unit depends on.
        """
        if not (self.time or self.money):
            return value
        factor = time**self.time * money**self.money
        if self.power is not None:
            factor = factor ** others[self.power]
        return value + xp.log(factor) if self.log else value * factor

    def label(self, unit: str, *, change: bool = False) -> str:
        """Return the label for the time unit `unit`, such as `"per week"` or `"ln re 1 week"`.

        With `change`, name the unit of a difference, in which a logarithm's reference cancels.
        """
        singular_unit = time_unit(unit).removesuffix("s")
        parts = [_format_power("money", self.money), _format_power(singular_unit, self.time)]
        text = " ".join(part for part in parts if part)
        if not text or (change and self.log):
            return "unitless"
        if self.power is not None:
            text = f"({text})^{self.power}"
        if self.log:
            return f"ln re 1 {text}"
        return time_unit(unit) if text == singular_unit else text


def _format_power(name: str, exponent: float) -> str:
    """Return the label of the unit `name` raised to `exponent`, or "" if `exponent` is 0."""
    if exponent == 0:
        return ""
    return {1.0: name, -1.0: f"per {name}"}.get(exponent, f"{name}^{exponent:g}")


UNITLESS = Dimension()
TIME = Dimension(time=1)
RATE = Dimension(time=-1)
MONEY = Dimension(money=1)


def repair(coefficient: Array, exponent: Array, *, check: bool = True) -> Array:
    """Move `coefficient` inside the power `exponent`: κ = k^(1/s), or Stevens' γ = λ^(1/a).

    Each pair must belong to one participant, or to one posterior draw. The root of a group's mean
    is not the κ of any participant. Vincent and Stewart (2020), equations 3 and 7.
    """
    if check:
        coefficient, exponent = _check_power_law(coefficient, exponent)
    return coefficient ** (1 / exponent)


def muddle(root: Array, exponent: Array) -> Array:
    """Invert `repair`: return `root` to the power `exponent`, k = κ^s or λ = γ^a.

    The unit of the result depends on `exponent`.
    """
    root, exponent = _check_power_law(root, exponent)
    return root**exponent


def _check_power_law(coefficient: Array, exponent: Array) -> list[Array]:
    """Return `coefficient` and `exponent` as arrays. Labelled arrays retain their alignment."""
    arrays = [x if hasattr(x, "shape") else np.asarray(x, float) for x in (coefficient, exponent)]
    coefficient, exponent = np.asarray(coefficient), np.asarray(exponent)
    if np.any(coefficient < 0) or np.any(exponent <= 0):
        invalid_value = np.append(coefficient[coefficient < 0], exponent[exponent <= 0])[0]
        raise InputError(
            "A power law needs a coefficient of 0 or more and an exponent above 0; "
            f"got {invalid_value:g}. "
            "If these are logarithms, exponentiate them first."
        )
    return arrays


def log_level(
    value: Array, dimension: Dimension, unit: str, *, reference: tuple[float, str], base: float = e
) -> Array:
    """Return the logarithm of `value` over `reference`. Vincent and Stewart (2020), section 3.4.

    `value` is in the time unit `unit`, and `reference` is a number with a separate time unit:
    for a rate, `(1, "years")` is one per year. The result does not depend on `unit`.
    """
    if dimension.muddled or dimension.log:
        raise InputError(
            f"`dimension` must be neither muddled nor logarithmic; got {dimension.label(unit)}, "
            "which has no common reference level. Use a quantity such as κ (kappa)."
        )
    if np.shape(reference) != (2,) or not 0 < reference[0] < inf:
        raise InputError(
            "`reference` must be a number above 0 and its time unit, such as (1, 'days'); "
            f"got {reference!r}."
        )
    if not 1 < base < inf:
        raise InputError(f"`base` must be a finite number above 1, such as 10; got {base!r}.")
    if np.any(np.asarray(value) <= 0):
        raise InputError(
            f"`value` must be above 0; got {np.nanmin(value):g}. Is it already a logarithm?"
        )
    reference_level = dimension.rescale(reference[0], {}, convert_time(1.0, reference[1], unit))
    return np.log(np.divide(value, reference_level)) / np.log(base)
