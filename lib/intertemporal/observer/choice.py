"""From a belief about a delay to a choice between two payments.

The observer discounts perceived time at `reference_rate`. Its default of 1 is Vieider's one per
year when times are in years; in another unit, pass the same rate in that unit.
"""

import numpy as np

from intertemporal.arrays import Array, Seed, xp
from intertemporal.errors import InputError
from intertemporal.observer.perception import (
    coded_interval,
    draw_signal,
    evidence_weight,
    expected_interval,
    posterior_mean,
    response_sd,
)

_MIN_RATE = 1e-290
"""Far enough from underflow that a rate times a wait, in any unit, loses no precision."""


def check_dates(delay_sooner: Array, delay_later: Array, *, allow_equal: bool = False) -> None:
    """Raise `InputError` if a delay is negative or missing, or if the delays are out of order.

    With `allow_equal`, `delay_later` may equal `delay_sooner`.
    """
    for delay in (delay_sooner, delay_later):
        if not np.all(delay >= 0):
            raise InputError(
                f"A delay is negative or missing; got {np.asarray(delay, float).min():g}. "
                "Count time from the present, 0."
            )
    if not np.all(delay_later >= delay_sooner if allow_equal else delay_later > delay_sooner):
        raise InputError(
            "The later date must come after the sooner one; got an interval of "
            f"{np.min(delay_later - delay_sooner):g}. Count both from the present, or swap them."
        )


def impatience(mu: Array, nu: Array, sigma: Array, reference_rate: Array = 1.0) -> Array:
    """Return the impatience α, a rate: ln α = (ln ρ + (1 - β)μ) / β, with ρ the `reference_rate`.

    Vieider (2023), below equation 14, where ρ = 1.

    The result is NaN outside the floating-point range, which requires a `nu` above about twenty
    times `sigma`. A rate of 0 or infinity would describe a different observer. `choose` and the
    learning models use `mu` directly, and have no such limit.
    """
    beta = evidence_weight(nu, sigma)
    with np.errstate(over="ignore"):
        alpha = xp.exp((xp.log(reference_rate) + (1 - beta) * mu) / beta)
        return alpha * xp.where((alpha > _MIN_RATE) & (alpha < 1 / _MIN_RATE), 1.0, np.nan)


def prior_mean(alpha: Array, nu: Array, sigma: Array, reference_rate: Array = 1.0) -> Array:
    """Return the mean log delay μ that gives the impatience `alpha`: (β ln α - ln ρ) / (1 - β)."""
    odds = (sigma / nu) ** 2  # β / (1 - β), without the rounding of 1 - β
    return odds * xp.log(alpha / reference_rate) - xp.log(reference_rate)


def impatience_original_scale(
    mu: Array, nu: Array, sigma: Array, reference_rate: Array = 1.0
) -> Array:
    """Return the impatience of an observer who discounts E[t | r]: μ + σ²/2 replaces `mu`.

    Vieider (2023), appendix A.
    """
    return impatience(mu + sigma**2 / 2, nu, sigma, reference_rate)


def stakes(amount_sooner: Array, amount_later: Array) -> tuple[Array, Array, Array]:
    """Return the sign of the offer, ln(x/y) and ln ln(x/y), with x the `amount_later`.

    y is `amount_sooner`. The sign is +1 for gains and -1 for losses. Where the amounts differ in
    sign or one is zero, the larger dominates at any delay: the logarithms are then infinite, and
    the sign is that of x - y.
    """
    sooner, later = np.asarray(amount_sooner, float), np.asarray(amount_later, float)
    same_sign_mask = np.sign(sooner) * np.sign(later) > 0
    sign = np.sign(np.where(same_sign_mask, later, later - sooner))
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = np.where(
            same_sign_mask, np.log(later / sooner), np.where(sign == 0, 1.0, np.inf)
        )
        return sign, log_ratio, np.log(np.maximum(log_ratio, 0))


def choice_index(
    log_return: Array, interval: Array, alpha: Array, nu: Array, sigma: Array
) -> Array:
    """Return the argument of Φ for gains: (ln ln(x/y) - β ln(αt)) / (βν).

    `log_return` is ln ln(x/y), and `interval` is t. Vieider (2023), equation 14.
    """
    beta = evidence_weight(nu, sigma)
    return (log_return - beta * xp.log(alpha * interval)) * (1 / response_sd(nu, sigma))


def probability_later(
    amount_sooner: Array,
    delay_sooner: Array,
    amount_later: Array,
    delay_later: Array,
    alpha: Array,
    nu: Array,
    sigma: Array,
    psi: Array = 0.0,
) -> Array:
    """Return the probability of choosing the later payment. Vieider (2023), equation 14."""
    check_dates(delay_sooner, delay_later)
    sign, _, log_return = stakes(amount_sooner, amount_later)
    interval = coded_interval(delay_sooner, delay_later, psi)
    return xp.ndtr(sign * choice_index(log_return, interval, alpha, nu, sigma))


def felt_wait(interval: Array, alpha: Array, nu: Array, sigma: Array) -> Array:
    """Return the median of the perceived `interval` times the reference rate, (αt)^β. Unitless."""
    return (alpha * interval) ** evidence_weight(nu, sigma)


def discount_factor(
    delay: Array, alpha: Array, nu: Array, sigma: Array, psi: Array = 0.0, start: Array = 0.0
) -> Array:
    """Return the ratio y/x at which a wait from `start` to `delay` is chosen with probability ½.

    It is exp(-(αt)^β), and 1 where there is no wait. Vieider (2023), equation 15.
    """
    check_dates(start, delay, allow_equal=True)
    wait = felt_wait(coded_interval(start, delay, psi), alpha, nu, sigma)
    return xp.exp(-wait * (delay > start))


def present_bias(alpha: Array, nu: Array, sigma: Array, psi: Array) -> Array:
    """Return the drop in the log discount factor just after the present, (αψ)^β.

    Unitless. Vieider (2023), section 2.4.
    """
    return felt_wait(psi, alpha, nu, sigma)


def choose(
    amount_sooner: Array,
    delay_sooner: Array,
    amount_later: Array,
    delay_later: Array,
    mu: Array,
    nu: Array,
    sigma: Array,
    psi: Array = 0.0,
    *,
    reference_rate: Array = 1.0,
    original_scale: bool = False,
    signal: Array = None,
    seed: Seed = None,
) -> Array:
    """Simulate the process: draw a signal, infer the wait, and choose. True means later.

    Each element of the broadcast arguments has an independent signal, unless `signal` is passed.
    Vieider (2023), equations 1 to 7; with `original_scale`, appendix A.
    """
    check_dates(delay_sooner, delay_later)
    interval, *_ = np.broadcast_arrays(
        coded_interval(delay_sooner, delay_later, psi),
        *(amount_sooner, amount_later, mu, nu, sigma, reference_rate),
    )
    if signal is None:
        signal = draw_signal(interval, nu, seed)
    if original_scale:
        wait = expected_interval(signal, mu, nu, sigma)
    else:
        wait = np.exp(posterior_mean(signal, mu, nu, sigma))
    # x exp(-ρ wait) > y, in logarithms so that a long wait cannot make x underflow to 0.
    sign, log_ratio, _ = stakes(amount_sooner, amount_later)
    tie_break = signal < np.log(interval)  # Used where both amounts are 0.
    return np.where(sign == 0, tie_break, sign * (log_ratio - reference_rate * wait) > 0)
