"""Choices between two streams of payments, by the process of Vieider (2023), appendix C.

A stream maps each delay to the amount paid then, as in `{0.25: 30, 0.5: 30}`; a loss is negative.
The observer counts from the first date on which either stream pays. It infers the wait until
each other date from an independent signal, and takes the stream of greater discounted value.
"""

import reprlib
from collections.abc import Mapping
from math import ceil, inf, log2
from numbers import Real
from typing import TypeAlias

import numpy as np

from intertemporal.arrays import Array, Seed, xp
from intertemporal.errors import InputError
from intertemporal.observer import choice
from intertemporal.observer.perception import (
    coded_interval,
    draw_signal,
    posterior_mean,
    response_sd,
)
from intertemporal.validation import check_integer, check_positive

Stream: TypeAlias = Mapping[float, float]

#: The maximum number of distinct dates in two streams.
MAX_DATES = 500
#: The limit on points times dates in one integral, and on trials times dates in one simulation.
MAX_EVALUATION_COUNT = 2**26
_SCRAMBLE_COUNT = 16
_MAX_BATCH_ELEMENTS = 2**20  # Points times dates in memory at once.
_MAX_Z_SCORE = 8.5  # Beyond this, Φ rounds to 1.


def probability_later(
    sooner: Stream,
    later: Stream,
    alpha: float,
    nu: float,
    sigma: float,
    psi: float = 0.0,
    *,
    tolerance: float = 1e-4,
) -> float:
    """Return the probability of choosing the stream `later` over the stream `sooner`.

    Either may in fact pay first, and gains and losses may be mixed. With two dates the result is
    equation 14, exactly. With more, up to 500, it is integrated by quasi-Monte Carlo until four
    standard errors are below `tolerance`; the same call always gives the same number. An integral
    that would need more than 2²⁶ points times dates raises `InputError`.
    """
    _check_parameters(psi, alpha=alpha, nu=nu, sigma=sigma, tolerance=tolerance)
    dates, differences = _compute_differences(sooner, later)
    if differences.min() >= 0 or differences.max() <= 0:
        return float(1 + np.sign(differences.sum())) / 2
    if len(dates) == 2:
        offer = (-differences[0], dates[0], differences[1], dates[1])
        return float(choice.probability_later(*offer, alpha, nu, sigma, psi))
    waits = choice.felt_wait(coded_interval(dates[0], dates[1:], psi), alpha, nu, sigma)
    return _integrate_probability(differences, waits, response_sd(nu, sigma), tolerance)


def choose(
    sooner: Stream,
    later: Stream,
    mu: float,
    nu: float,
    sigma: float,
    psi: float = 0.0,
    *,
    trials: int = 1,
    reference_rate: float = 1.0,
    seed: Seed = None,
) -> np.ndarray:
    """Simulate the process `trials` times, with independent signals. True means `later`."""
    _check_parameters(psi, nu=nu, sigma=sigma, reference_rate=reference_rate)
    if not (isinstance(mu, Real) and np.isfinite(mu)):
        raise InputError(f"`mu` must be a finite number; got {mu!r}.")
    dates, differences = _compute_differences(sooner, later)
    trials = check_integer("trials", trials, 1, MAX_EVALUATION_COUNT // len(dates))
    rng = np.random.default_rng(seed)
    if not differences.any():
        return rng.random(trials) < 0.5
    intervals = np.tile(coded_interval(dates[0], dates[1:], psi), (trials, 1))
    inferred_log_waits = posterior_mean(draw_signal(intervals, nu, rng), mu, nu, sigma)
    return _compute_log_value_ratio(differences, reference_rate * np.exp(inferred_log_waits)) > 0


def _check_parameters(psi: float, **positive_parameters: float) -> None:
    """Check that `psi` is finite and 0 or more, and each of `positive_parameters` above 0."""
    for name, value in positive_parameters.items():
        check_positive(name, value)
    if not (isinstance(psi, Real) and 0 <= float(psi) < inf):
        raise InputError(f"`psi` must be a finite number of 0 or more; got {psi!r}.")


def _compute_differences(sooner: Stream, later: Stream) -> tuple[np.ndarray, np.ndarray]:
    """Return the dates, and the amount of `later` minus that of `sooner` on each.

    The dates are the first with a payment, and any others on which the streams differ.
    """
    try:
        rows = [(t, -y) for t, y in sooner.items()] + [*later.items()]
        delays, amounts = np.array(rows, float).reshape(len(rows), 2).T
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            "`sooner` and `later` must map each delay to an amount. Write each as a dict, such as "
            f"{{0: 40, 0.5: 30}}; got {reprlib.repr(sooner)} and {reprlib.repr(later)}."
        ) from None
    invalid_mask = ~np.isfinite([delays, amounts]).all(axis=0) | (delays < 0)
    if invalid_mask.any():
        raise InputError(
            "`sooner` or `later` has a negative delay, or a missing or infinite number, at the "
            f"delay {delays[invalid_mask][0]:g}. Count time from the present, 0, and give every "
            "amount."
        )
    if not amounts.any():
        return np.zeros(1), np.zeros(1)
    order = [i for i in np.argsort(delays, kind="stable") if amounts[i]]
    delays, amounts = delays[order], amounts[order]
    # Dates that differ only by rounding, such as 0.3 and 3 * 0.1, are one date with one signal.
    start_indices = np.flatnonzero(np.diff(delays, prepend=-1) > 1e-12 * delays)
    if len(start_indices) > MAX_DATES:
        raise InputError(
            f"`sooner` and `later` have {len(start_indices):,} dates; the limit is {MAX_DATES}. "
            "Combine payments that lie close together."
        )
    differences = np.add.reduceat(amounts, start_indices)
    retained_mask = (differences != 0) | (start_indices == 0)
    return delays[start_indices][retained_mask], differences[retained_mask]


def _compute_log_values(differences: np.ndarray, waits: Array) -> list[Array]:
    """Return the logs of the `differences` discounted by `waits`: positive ones, then negative."""
    log_factors = np.pad(-waits, ((0, 0), (1, 0)))
    return [
        log_factors[:, sign_mask] + np.log(abs(differences[sign_mask]))
        for sign_mask in (differences > 0, differences < 0)
    ]


def _compute_log_value_ratio(differences: np.ndarray, waits: Array) -> Array:
    """Return ln(discounted positive `differences` / negative ones), without underflow."""
    log_totals = []
    for log_values in _compute_log_values(differences, waits):
        maximum = log_values.max(axis=1, initial=-inf)
        with np.errstate(divide="ignore"):
            log_totals.append(maximum + np.log(np.exp(log_values - maximum[:, None]).sum(axis=1)))
    return log_totals[0] - log_totals[1]


def _compute_ascent_direction(
    differences: np.ndarray, waits: np.ndarray, log_wait_sd: float
) -> np.ndarray:
    """Return the unit vector of signal errors along the mean gradient of the log value ratio."""
    errors = np.random.default_rng(0).normal(size=(256, len(waits)))
    perceived_waits = waits * np.exp(log_wait_sd * errors)
    log_positive, log_negative = _compute_log_values(differences, perceived_waits)
    value_fractions = np.zeros((len(errors), len(differences)))
    value_fractions[:, differences > 0] = xp.softmax(log_positive, axis=1)
    value_fractions[:, differences < 0] = xp.softmax(log_negative, axis=1)
    slopes = value_fractions[:, 1:] * perceived_waits + 1e-300
    relative_slopes = slopes / slopes.max(axis=1, keepdims=True)
    direction = -np.sign(differences[1:]) * relative_slopes.mean(axis=0)
    return direction / np.linalg.norm(direction)


def _integrate_probability(
    differences: np.ndarray, waits: np.ndarray, log_wait_sd: float, tolerance: float
) -> float:
    """Return P(log value ratio > 0) when `waits` have log-normal errors of SD `log_wait_sd`.

    Along a direction that shortens the waits for gains and lengthens those for losses, the ratio
    crosses zero at most once, so Φ integrates that direction exactly. The remaining integrand is
    smooth, and is averaged over scrambled Sobol points in the orthogonal directions.
    """
    from scipy.linalg import null_space
    from scipy.optimize.elementwise import find_root
    from scipy.stats import qmc

    direction = _compute_ascent_direction(differences, waits, log_wait_sd)
    order = np.argsort(-abs(direction))  # Sobol points are most uniform in their first coordinates.
    orthogonal_basis = null_space(direction[None, order])[np.argsort(order)].T

    def compute_probabilities(points: np.ndarray) -> np.ndarray:
        errors = xp.ndtri(points + 2.0**-31) @ orthogonal_basis  # Cell midpoints.

        def evaluate_ratio(step: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
            shifted_errors = errors[row_indices] + np.outer(step, direction)
            perceived_waits = waits * np.exp(log_wait_sd * shifted_errors)
            return _compute_log_value_ratio(differences, perceived_waits)

        rows, tolerances = np.arange(len(errors)), {"xatol": tolerance / 100}
        root = find_root(
            evaluate_ratio, (-_MAX_Z_SCORE, _MAX_Z_SCORE), args=(rows,), tolerances=tolerances
        )
        return np.where(root.success, xp.ndtr(-root.x), root.f_bracket[0] > 0)

    # With 3 / tolerance points, an event as likely as the tolerance is seldom missed altogether.
    point_count, target_count = 0, 2 ** max(ceil(log2(3 / tolerance / _SCRAMBLE_COUNT)), 4)
    max_batch_size = 2 ** int(log2(_MAX_BATCH_ELEMENTS / _SCRAMBLE_COUNT / len(differences)))
    engines = [qmc.Sobol(len(orthogonal_basis), rng=seed) for seed in range(_SCRAMBLE_COUNT)]
    probability_sums = np.zeros(_SCRAMBLE_COUNT)
    while target_count * _SCRAMBLE_COUNT * len(differences) <= MAX_EVALUATION_COUNT:
        while point_count < target_count:
            batch_size = min(max_batch_size, target_count - point_count)
            points = np.vstack([engine.random(batch_size) for engine in engines])
            probabilities = compute_probabilities(points).reshape(_SCRAMBLE_COUNT, batch_size)
            probability_sums += probabilities.sum(axis=1)
            point_count += batch_size
        standard_error = np.std(probability_sums / point_count, ddof=1) / np.sqrt(_SCRAMBLE_COUNT)
        if 4 * standard_error <= tolerance:
            return float(probability_sums.mean() / point_count)
        target_count *= 2
    raise InputError(
        f"`tolerance`={tolerance:g} over {len(differences)} dates exceeds the limit of "
        f"{MAX_EVALUATION_COUNT:,} points times dates. Increase `tolerance`."
    )
