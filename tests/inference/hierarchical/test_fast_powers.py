"""The rewrite of powers, which depends on JAX's internals."""

from functools import partial

import jax
import numpy as np

from intertemporal.inference.hierarchical.fast_powers import call_with_fast_powers

BASE, EXPONENT = np.float32([[0.1, 1, 7.5, 300], [-1.5, 0.3, 2, 0.7]])


def compute_sum(base, exponents):
    return (base ** exponents["s"] + base**0.5).sum()


def test_value_and_gradient_match_closed_form():
    function = partial(call_with_fast_powers, compute_sum)
    value, gradient = jax.jit(jax.value_and_grad(function, 1))(BASE, {"s": EXPONENT})
    np.testing.assert_allclose(value, (BASE**EXPONENT + np.sqrt(BASE)).sum(), rtol=1e-5)
    np.testing.assert_allclose(gradient["s"], BASE**EXPONENT * np.log(BASE), rtol=1e-5)


def test_only_powers_with_a_variable_exponent_are_rewritten():
    functions = compute_sum, partial(call_with_fast_powers, compute_sum)
    programs = [str(jax.make_jaxpr(x)(BASE, {"s": EXPONENT})) for x in functions]
    assert [program.count("= pow ") for program in programs] == [2, 1]


def test_zero_base_matches_numpy():
    exponent = np.float32([-1, 0, 2])
    actual = call_with_fast_powers(lambda x, s: x**s, np.zeros(3, np.float32), exponent)
    np.testing.assert_array_equal(actual, [np.inf, 1, 0])
