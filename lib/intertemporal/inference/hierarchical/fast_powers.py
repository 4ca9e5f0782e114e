"""A rewrite of x**s as exp(s ln x), which XLA runs ten times faster on a CPU.

It edits JAX's intermediate representation, which is not a stable interface. pyproject.toml
therefore bounds the version of JAX, and test_fast_powers.py must pass before that bound is raised.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.extend.core import Literal, jaxpr_as_fun, primitives

from intertemporal.arrays import Array


@jax.jit
def _compute_power(base: Array, exponent: Array) -> Array:
    at_zero = jnp.where(exponent > 0, 0, jnp.where(exponent < 0, jnp.inf, 1))
    return jnp.where(base == 0, at_zero, jnp.exp(exponent * jnp.log(jnp.where(base == 0, 1, base))))


def _rewrite_equation(equation: Array) -> Array:
    if equation.primitive is not primitives.pow_p or isinstance(equation.invars[1], Literal):
        return equation
    (replacement,) = jax.make_jaxpr(_compute_power)(*(x.aval for x in equation.invars)).eqns
    return replacement.replace(invars=equation.invars, outvars=equation.outvars)


def call_with_fast_powers(function: Callable[..., Array], *arguments: Array) -> Array:
    """Return `function(*arguments)`, with every power whose exponent is a variable rewritten."""
    traced = jax.make_jaxpr(function)(*arguments)
    equations = list(map(_rewrite_equation, traced.eqns))
    rewritten = traced.replace(jaxpr=traced.jaxpr.replace(eqns=equations))
    return jaxpr_as_fun(rewritten)(*jax.tree.leaves(arguments))[0]
