"""Gabaix and Laibson (2017): a patient observer who sees time exactly and utility through noise.

`omega` is the noise of a simulation one time unit ahead, and `eta` the prior standard deviation
of utility. The notation follows Vieider (2023), section 2.4.
"""

import numpy as np

from intertemporal.arrays import Array, Seed


def draw_simulation(utility: Array, delay: Array, omega: Array, seed: Seed = None) -> Array:
    """Draw a mental simulation of `utility` u at `delay` τ, ũ ~ N(u, ω²τ)."""
    return np.random.default_rng(seed).normal(utility, omega * np.sqrt(delay))


def discount_factor(delay: Array, omega: Array, eta: Array) -> Array:
    """Return the simulation's weight at `delay` τ, η² / (η² + ω²τ), a hyperbola of rate ω²/η²."""
    return eta**2 / (eta**2 + omega**2 * delay)


def expected_utility(
    simulation: Array, delay: Array, omega: Array, eta: Array, prior_utility: Array = 0.0
) -> Array:
    """Return the posterior mean of the utility: `simulation`, shrunk towards `prior_utility`."""
    return prior_utility + discount_factor(delay, omega, eta) * (simulation - prior_utility)
