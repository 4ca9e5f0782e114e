"""An observer who also perceives the return on waiting through noise. Vieider (2023), appendix B.

The log return ln ln(x/y) has a separate signal, with the same noise `nu` as the signal of time,
and a normal prior with mean `mu_o` and standard deviation `sigma_o`. None of these has a unit.
"""

import numpy as np

from intertemporal.arrays import Array, Seed, xp
from intertemporal.errors import InputError
from intertemporal.observer import choice
from intertemporal.observer.perception import (
    coded_interval,
    draw_signal,
    evidence_weight,
    posterior_mean,
)


def sensitivity(nu: Array, sigma: Array, sigma_o: Array) -> Array:
    """Return the weight of the time signal over that of the reward signal, s = β/γ. Unitless."""
    return evidence_weight(nu, sigma) / evidence_weight(nu, sigma_o)


def impatience(
    mu: Array, nu: Array, sigma: Array, mu_o: Array, sigma_o: Array, reference_rate: Array = 1.0
) -> Array:
    """Return the impatience α, a rate, from both priors: β ln α = ln ρ + (1 - β)μ - (1 - γ)μ_o."""
    prior_log_return = (1 - evidence_weight(nu, sigma_o)) * mu_o
    return choice.impatience(mu, nu, sigma, reference_rate * xp.exp(-prior_log_return))


def choice_index(log_return: Array, interval: Array, alpha: Array, s: Array, nu: Array) -> Array:
    """Return the argument of Φ for gains: (ln ln(x/y) - s ln(αt)) / (ν √(1 + s²)).

    Vieider (2023), equation 16, divided through by γ.
    """
    return (log_return - s * xp.log(alpha * interval)) * (1 / response_sd(s, nu))


def response_sd(s: Array, nu: Array) -> Array:
    """Return the noise of both signals on the scale of the log return, ν √(1 + s²)."""
    return nu * xp.sqrt(1 + s**2)


def probability_later(
    amount_sooner: Array,
    delay_sooner: Array,
    amount_later: Array,
    delay_later: Array,
    alpha: Array,
    s: Array,
    nu: Array,
    psi: Array = 0.0,
) -> Array:
    """Return the probability of choosing the later payment. Vieider (2023), equation 16."""
    choice.check_dates(delay_sooner, delay_later)
    sign, _, log_return = choice.stakes(amount_sooner, amount_later)
    interval = coded_interval(delay_sooner, delay_later, psi)
    return xp.ndtr(sign * choice_index(log_return, interval, alpha, s, nu))


def time_only_twin(s: Array, nu: Array) -> tuple[Array, Array]:
    """Return the ν and σ with which equation 14 matches `s` and `nu`, at the same α and ψ."""
    if not np.all((s > 0) & (s < 1)):
        raise InputError(
            f"`s` must be in (0, 1), the range of sensitivity under noise in time alone; got {s}. "
            'For any other value, use the model "noisy_rewards".'
        )
    twin_nu = response_sd(s, nu) / s
    return twin_nu, twin_nu * np.sqrt(s / (1 - s))


def choose(
    amount_sooner: Array,
    delay_sooner: Array,
    amount_later: Array,
    delay_later: Array,
    mu: Array,
    nu: Array,
    sigma: Array,
    mu_o: Array,
    sigma_o: Array,
    psi: Array = 0.0,
    *,
    reference_rate: Array = 1.0,
    seed: Seed = None,
) -> Array:
    """Simulate the process: draw two signals, infer the wait and the return, and choose.

    True means later. Each element of the broadcast arguments has independent signals. An offer
    with no trade-off has no log return to encode, and the dominant option is chosen.
    """
    choice.check_dates(delay_sooner, delay_later)
    rng = np.random.default_rng(seed)
    sign, _, log_return = choice.stakes(amount_sooner, amount_later)
    interval, log_return, *_ = np.broadcast_arrays(
        coded_interval(delay_sooner, delay_later, psi),
        *(log_return, mu, nu, sigma, mu_o, sigma_o, reference_rate),
    )
    signal = draw_signal(interval, nu, rng)
    inferred_log_cost = np.log(reference_rate) + posterior_mean(signal, mu, nu, sigma)
    inferred_log_return = posterior_mean(rng.normal(log_return, nu), mu_o, nu, sigma_o)
    tie_break = signal < np.log(interval)  # Used where both amounts are 0.
    return np.where(sign == 0, tie_break, sign * (inferred_log_return - inferred_log_cost) > 0)
