"""Three laws that give the perceived size of a physical magnitude, such as a length or a delay.

`units.repair` turns Stevens' λ into γ, and `units.muddle` turns it back.
"""

from intertemporal.arrays import Array, xp


def stevens(intensity: Array, coefficient: Array, exponent: Array) -> Array:
    """Return Stevens' power law, λI^a, of `intensity` I, `coefficient` λ and `exponent` a.

    The unit of λ is that of I to the power -a, so λ is muddled. Vincent and Stewart (2020),
    equation 1.
    """
    return coefficient * xp.float_power(intensity, exponent)


def modified_stevens(intensity: Array, gamma: Array, exponent: Array) -> Array:
    """Return the repaired power law, (γI)^a, of `intensity` I, `gamma` and `exponent` a.

    The unit of γ is the reciprocal of that of I, for any a. Vincent and Stewart (2020), equation 3.
    """
    return xp.multiply(gamma, intensity) ** exponent


def fechner(intensity: Array, gain: Array, threshold: Array) -> Array:
    """Return Fechner's law, λ ln(I / I₀), of `intensity` I, `gain` λ and `threshold` I₀.

    I₀ has the unit of I, and λ is unitless. Vincent and Stewart (2020), equation 2.
    """
    return gain * xp.log(xp.divide(intensity, threshold))
