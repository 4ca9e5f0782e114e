"""From a delay to a belief about it: signal, posterior and response distribution.

`interval` is the coded wait t, and `mu` is the prior mean of ln t, in one and the same time unit.
`nu` and `sigma` are standard deviations of logarithms, so they have no unit.
"""

import numpy as np

from intertemporal.arrays import Array, Seed, xp


def coded_interval(delay_sooner: Array, delay_later: Array, psi: Array = 0.0) -> Array:
    """Return the coded wait t: `delay_later` - `delay_sooner`, plus `psi` if `delay_sooner` is 0.

    In the unit of its arguments. Vieider (2023), section 2.1.
    """
    return delay_later - delay_sooner + psi * (delay_sooner == 0)


def draw_signal(interval: Array, nu: Array, seed: Seed = None) -> Array:
    """Draw one signal r ~ N(ln t, ν²) for each `interval` t. Vieider (2023), equation 4."""
    return np.random.default_rng(seed).normal(np.log(interval), nu)


def evidence_weight(nu: Array, sigma: Array) -> Array:
    """Return the weight of the signal in the posterior mean, β = σ² / (σ² + ν²).

    Unitless, between 0 (all prior) and 1 (all signal). Vieider (2023), equation 7.
    """
    return sigma**2 / (sigma**2 + nu**2)


def posterior_mean(signal: Array, mu: Array, nu: Array, sigma: Array) -> Array:
    """Return the inferred log delay, θ = βr + (1 - β)μ. Vieider (2023), equation 7."""
    return mu + evidence_weight(nu, sigma) * (signal - mu)


def posterior_sd(nu: Array, sigma: Array) -> Array:
    """Return the posterior SD of ln t, νσ / √(ν² + σ²). Vieider (2023), equation 7."""
    return nu * sigma / xp.sqrt(nu**2 + sigma**2)


def response_mean(interval: Array, mu: Array, nu: Array, sigma: Array) -> Array:
    """Return the mean of θ over repeats of one `interval`, β ln t + (1 - β)μ.

    Vieider (2023), equations 8 and 9.
    """
    return posterior_mean(xp.log(interval), mu, nu, sigma)


def response_sd(nu: Array, sigma: Array) -> Array:
    """Return the SD of θ over repeats of one interval, βν. Vieider (2023), equation 8."""
    return evidence_weight(nu, sigma) * nu


def bias(interval: Array, mu: Array, nu: Array, sigma: Array) -> Array:
    """Return the mean error of θ at `interval` t, (1 - β)(μ - ln t). Vieider (2023), equation 9."""
    return response_mean(interval, mu, nu, sigma) - xp.log(interval)


def mean_squared_error(interval: Array, mu: Array, nu: Array, sigma: Array) -> Array:
    """Return the mean of (θ - ln t)², squared bias plus variance. Vieider (2023), equation 10."""
    return bias(interval, mu, nu, sigma) ** 2 + response_sd(nu, sigma) ** 2


def expected_interval(signal: Array, mu: Array, nu: Array, sigma: Array) -> Array:
    """Return the posterior mean of t, not of ln t, given `signal`. Vieider (2023), appendix A."""
    return xp.exp(posterior_mean(signal, mu, nu, sigma) + posterior_sd(nu, sigma) ** 2 / 2)
