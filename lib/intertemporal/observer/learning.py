"""Learning the prior from the observed delays. Vieider (2023), equations 11 to 13.

The two lines of equation 13 differ by a factor of β², and in the long run they disagree. So each
function here needs a `reading`. The width of the prior is learned from the error of the
`"inference"` θ (the first line, and the proof in appendix D), or from that of the `"signal"` r
(the second line). The mean is learned from θ in both.
"""

from typing import NamedTuple

import numpy as np

from intertemporal.arrays import Array, xp
from intertemporal.errors import InputError
from intertemporal.observer.perception import evidence_weight

READINGS = ("signal", "inference")


class Belief(NamedTuple):
    """A normal-gamma belief about the mean and precision of log delays. Equation 11.

    The observer perceives with the prior `N(mu, sigma²)`. `weight` (the paper's κ) is the number
    of trials that `mu` is worth, and `shape` (ζ) is half the number that `sigma` is worth.
    """

    mu: Array
    sigma: Array
    weight: Array
    shape: Array

    @property
    def rate(self) -> Array:
        """The rate of the gamma distribution, ζσ², which is the paper's ρ."""
        return self.shape * self.sigma**2


def checked_reading(reading: str) -> str:
    """Return `reading` if it names one of the two lines of equation 13."""
    if not (isinstance(reading, str) and reading in READINGS):
        raise InputError(
            "`reading` must be 'signal' or 'inference', the quantity from which the width of the "
            f"prior is learned; got {reading!r}."
        )
    return reading


def absorb(
    belief: Belief, mean: Array, scatter: Array, count: Array, nu: Array, reading: str
) -> Belief:
    """Return `belief` after `count` signals with this `mean` and sum of squares `scatter` about it.

    All signals are perceived with the initial `belief`. Vieider (2023), appendix D.
    """
    beta = evidence_weight(nu, belief.sigma)
    error = mean - belief.mu
    weight, shape = belief.weight + count, belief.shape + count / 2
    sum_of_squares = belief.weight * count / weight * error**2 + scatter
    if checked_reading(reading) == "inference":
        sum_of_squares = beta**2 * sum_of_squares
    mu = belief.mu + count / weight * beta * error
    return Belief(mu, xp.sqrt((belief.rate + sum_of_squares / 2) / shape), weight, shape)


def update(belief: Belief, signal: Array, nu: Array, *, reading: str) -> Belief:
    """Return `belief` after one `signal` r. Vieider (2023), equations 12 and 13."""
    return absorb(belief, signal, 0.0, 1, nu, reading)


def expected_update(belief: Belief, interval: Array, nu: Array, *, reading: str) -> Belief:
    """Return the expectation of `update`, in mu and sigma², over the signals of one `interval`."""
    scatter = belief.weight / (belief.weight + 1) * nu**2
    return absorb(belief, xp.log(interval), scatter, 1, nu, reading)


def repeated_update(
    belief: Belief, interval: Array, repeats: Array, nu: Array, *, reading: str
) -> Belief:
    """Return `belief` after `interval` is shown `repeats` times. Vieider (2023), appendix D.

    As there, every repeat is perceived with the initial belief, and the signals have exactly the
    mean ln t and the variance ν². The paper's last line prints β₀ where β₀² is needed.
    """
    return absorb(belief, xp.log(interval), repeats * nu**2, repeats, nu, reading)


def _compute_fixed_points(spread: Array, nu: Array) -> tuple[Array, Array]:
    """Return both roots of σ² + ν² = σ√(s² + ν²), with s the `spread`; infinite if ν > s/√3."""
    discriminant = np.square(spread) - 3 * np.square(nu)
    midpoint, half_distance = np.hypot(spread, nu) / 2, np.sqrt(np.abs(discriminant)) / 2
    return np.where(discriminant < 0, np.inf, midpoint - half_distance), np.where(
        discriminant < 0, np.inf, midpoint + half_distance
    )


def collapse_threshold(spread: Array, nu: Array) -> Array:
    """Return the sigma below which learning from the inference shrinks the prior to a point.

    `spread` is the standard deviation s of the log delays. It is infinite when ν > s/√3.
    """
    return _compute_fixed_points(spread, nu)[0][()]


def long_run_sigma(spread: Array, nu: Array, *, reading: str, start: Array = np.inf) -> Array:
    """Return the limit of sigma for log delays whose standard deviation is `spread`.

    From the signal it is √(s² + ν²). From the inference it is (√(s² + ν²) + √(s² - 3ν²))/2, or 0
    from a `start` below `collapse_threshold`. This assumes an initial mu near the mean log delay,
    and a belief with too much weight for a few signals to move it across the threshold.
    """
    if checked_reading(reading) == "signal":
        return np.hypot(spread, nu)
    threshold, stable_sigma = _compute_fixed_points(spread, nu)
    return np.where(start > threshold, stable_sigma, 0.0)[()]
