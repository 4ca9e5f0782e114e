"""Checks of arguments. Each returns the value in its canonical type, or raises `InputError`."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from intertemporal.arrays import Seed
from intertemporal.errors import InputError

MAX_LIST_LENGTH = 100


def check_integer(name: str, value: Any, minimum: int, maximum: float = np.inf) -> int:
    """Return the argument `name` as an integer from `minimum` to `maximum`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and minimum <= value <= maximum and float(value).is_integer()):
        limits = f"from {minimum} to {maximum:,}" if maximum < np.inf else f"of {minimum} or more"
        raise InputError(f"`{name}` must be an integer {limits}; got {value!r}.")
    return int(value)


def check_integers(name: str, values: Any, minimum: int, maximum: int) -> list[int]:
    """Return one integer or several as a sorted list without repeats."""
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str)
    integers = set()
    for value in values if is_iterable else [values]:
        integers.add(check_integer(name, value, minimum, maximum))
        if len(integers) > MAX_LIST_LENGTH:
            break
    if not 0 < len(integers) <= MAX_LIST_LENGTH:
        raise InputError(f"`{name}` must be an integer, or a list of 1 to {MAX_LIST_LENGTH}.")
    return sorted(integers)


def check_positive(name: str, value: Any, limit: float = np.inf, example: float = 0) -> float:
    """Return the argument `name` as a number in the open interval (0, `limit`)."""
    if not isinstance(value, Real) or not 0 < float(value) < limit:
        expected = f"in (0, {limit:g})" if limit < np.inf else "a finite number above 0"
        hint = f", such as {example:g}" if example else ""
        raise InputError(f"`{name}` must be {expected}{hint}; got {value!r}.")
    return float(value)


def check_numbers(name: str, value: Any) -> np.ndarray:
    """Return one finite number or a list of them as a one-dimensional array."""
    try:
        array = np.array(value, float, ndmin=1)
    except (TypeError, ValueError):
        array = np.array([])
    if array.ndim > 1 or not 0 < len(array) <= MAX_LIST_LENGTH or not np.isfinite(array).all():
        raise InputError(f"`{name}` must be a finite number or a list of them; got {value!r}.")
    return array


def check_mapping(name: str, value: Any) -> dict[str, Any]:
    """Return a copy of an optional dict or Series whose keys are parameter names."""
    if value is not None and not isinstance(value, Mapping) and not hasattr(value, "to_dict"):
        raise InputError(f"`{name}` must be a dict whose keys name parameters; got {value!r}.")
    return {} if value is None else dict(value.items())


def check_seed(seed: Seed) -> int:
    """Return an integer seed, which a result can record. Any other kind of seed draws one."""
    if seed is None or isinstance(seed, (np.random.Generator, np.random.SeedSequence)):
        return int(np.random.default_rng(seed).integers(2**32))
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"`seed` must be an integer of 0 or more, or a Generator; got {seed!r}.")
    return int(seed)


def compute_interval_levels(mass: float) -> list[float]:
    """Return the quantile levels of the median and of the equal-tailed interval of this `mass`."""
    mass = check_positive("mass", mass, 1, example=0.95)
    return [0.5, (1 - mass) / 2, (1 + mass) / 2]
