"""`Link.log_probability` and its derivatives in single precision. This module imports JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from intertemporal.arrays import Array

# Φ(-z) exp(z²/2) / t is smooth in t = 1 / (1 + z/3), so a short polynomial gives it to 1e-6.
_TAIL_POLYNOMIAL = Chebyshev.interpolate(
    lambda t: erfcx(3 * (1 / t - 1) / np.sqrt(2)) / (2 * t), 9, [0, 1]
)
_TAIL_COEFFICIENTS = _TAIL_POLYNOMIAL.convert(kind=Polynomial).coef[::-1].tolist()


def _compute_normal_tail(distance: Array) -> tuple[Array, Array, Array]:
    t = 1 / (1 + distance * (1 / 3))
    polynomial = 0.0
    for coefficient in _TAIL_COEFFICIENTS:
        polynomial = polynomial * t + coefficient
    return t * polynomial, -0.5 * distance**2, (2 * np.pi) ** -0.5


def _compute_logistic_tail(distance: Array) -> tuple[Array, Array, Array]:
    cdf = 1 / (1 + jnp.exp(-distance))
    return cdf, -distance, cdf**2


#: At a distance from zero, (a, b, c) such that the tail is a·exp(b) and the density c·exp(b).
_TAIL_FUNCTIONS = {"probit": _compute_normal_tail, "logit": _compute_logistic_tail}


def _compute_value_and_derivatives(link: str, index: Array, lapse: Array) -> tuple[Array, ...]:
    factor, exponent, density = _TAIL_FUNCTIONS[link](abs(index))
    decay, is_negative = jnp.exp(exponent), index < 0
    if lapse is None:  # The exponent stays outside the logarithm, so the far tail stays finite.
        probability = jnp.where(is_negative, factor, 1 - factor * decay)
        slope = density * jnp.where(is_negative, 1, decay) / probability
        return jnp.log(probability) + jnp.where(is_negative, exponent, 0), slope, 0.0
    cdf = jnp.where(is_negative, factor * decay, 1 - factor * decay)
    probability = lapse + (1 - 2 * lapse) * cdf
    slope = (1 - 2 * lapse) * density * decay / probability
    return jnp.log(probability), slope, (1 - 2 * cdf) / probability


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def compute_log_probability(link: str, index: Array, lapse: Array) -> Array:
    """Return ln P at the signed `index`. A `lapse` that is fixed at 0 is passed as `None`."""
    return _compute_value_and_derivatives(link, index, lapse)[0]


@compute_log_probability.defjvp
def _compute_jvp(link: str, primals: Array, tangents: Array) -> tuple[Array, Array]:
    value, index_derivative, lapse_derivative = _compute_value_and_derivatives(link, *primals)
    tangent = index_derivative * tangents[0]
    return value, tangent if primals[1] is None else tangent + lapse_derivative * tangents[1]
