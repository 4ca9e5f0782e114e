"""One set of array functions for NumPy and JAX, so that each formula is written once."""

from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A number, a NumPy array or a JAX array."""

Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None


def is_jax(value: object) -> bool:
    """Return whether `value` is a JAX array, or a list or tuple that contains one."""
    if type(value) is np.ndarray:
        return False
    if isinstance(value, (list, tuple)):
        return any(map(is_jax, value))
    return type(value).__module__.startswith("jax")


class _ArrayNamespace:
    """The functions of `numpy` and `scipy.special`, dispatched to JAX for JAX arguments."""

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if name.startswith("_"):
            raise AttributeError(name)
        module_names = ("numpy", "jax.numpy")
        if not hasattr(np, name):
            module_names = ("scipy.special", "jax.scipy.special")
        numpy_attribute = getattr(import_module(module_names[0]), name)
        if not callable(numpy_attribute):
            return numpy_attribute

        def dispatch_call(*args: Any, **kwargs: Any) -> Array:
            if is_jax(args) or (kwargs and is_jax(tuple(kwargs.values()))):
                return getattr(import_module(module_names[1]), name)(*args, **kwargs)
            return numpy_attribute(*args, **kwargs)

        setattr(self, name, dispatch_call)
        return dispatch_call

    def __reduce__(self) -> str:
        return "xp"


xp = _ArrayNamespace()
"""Write `xp.log(x)` for `np.log(x)` in a model, and every estimator can run it."""


def scan(
    step: Callable[[tuple[Array, ...], Array], tuple[Array, ...]],
    start: Sequence[Array],
    inputs: Array,
) -> tuple[Array, ...]:
    """Apply `step` along the last axis of `inputs`, and return the state *before* each input.

    `start` is the initial state, and `step(state, input)` returns the next. All arrays broadcast
    together, so any other array has a last axis of length 1.
    """
    inputs = xp.moveaxis(inputs, -1, 0)[..., None]
    zero = xp.zeros_like(sum(step(tuple(start), inputs[0])))
    state = tuple(x + zero for x in start)
    if is_jax(zero):
        jax = import_module("jax")
        # For a gradient, recomputing a step is faster than storing its intermediate values.
        run_step = jax.checkpoint(
            lambda carry, x: (tuple(step(carry, x)), carry), prevent_cse=False
        )
        _, trajectories = jax.lax.scan(run_step, state, inputs)
    else:
        states = accumulate(np.ascontiguousarray(inputs[:-1]), step, initial=state)
        trajectories = map(np.array, zip(*states, strict=True))
    return tuple(xp.moveaxis(x[..., 0], 0, -1) for x in trajectories)
