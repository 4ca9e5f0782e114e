"""Pickling of objects that hold a model's functions, which may be lambdas or closures."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from io import BytesIO
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

_FUNCTION_KEYS: dict[FunctionType, str] = {}


class Picklable:
    """A base class whose instances support `pickle` and `copy.deepcopy` through `pickle_value`."""

    def __reduce__(self) -> tuple[Callable[[bytes], Any], tuple[bytes]]:
        return pickle.loads, (pickle_value(self),)


class ModelPickler(cloudpickle.Pickler):
    """Pickles registered functions by reference, so that they keep their identity."""

    def reducer_override(self, value: Any) -> Any:
        """Return the reduction of `value`, as the pickle protocol specifies."""
        if isinstance(value, Picklable):  # Inline, so that shared references stay shared.
            return object.__new__, (type(value),), vars(value)
        if isinstance(value, FunctionType) and (key := _FUNCTION_KEYS.get(value)):
            return _get_registered_function, (key,)
        return super().reducer_override(value)


def pickle_value(value: Any, modules: Iterable[ModuleType] = ()) -> bytes:
    """Return bytes from which `pickle.loads` rebuilds `value`, also in another process.

    The code of `modules` is included, since that process may lack it or have a stale version.
    """
    buffer = BytesIO()
    with ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        ModelPickler(buffer).dump(value)
    return buffer.getvalue()


def _find_functions(value: Any, key: str) -> Iterator[tuple[FunctionType, str]]:
    if isinstance(value, FunctionType):
        yield value, key
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _find_functions(item, f"{key}.{getattr(item, 'name', index)}")
    elif is_dataclass(value):
        for field in fields(value):
            yield from _find_functions(getattr(value, field.name), f"{key}.{field.name}")


def register_functions(declarations: tuple[Any, ...], prefix: str) -> None:
    """Pickle the functions in `declarations` by key, such as `catalogue.rachlin.log_discount`."""
    _FUNCTION_KEYS.update(_find_functions(declarations, prefix))


def _get_registered_function(key: str) -> FunctionType:
    return {name: function for function, name in _FUNCTION_KEYS.items()}[key]
