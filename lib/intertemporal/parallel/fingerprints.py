"""A digest of a job that changes whenever its result could, and is the same in a new process.

A pickle is unsuitable. It names a function in a module without its code, and it records the
line and the notebook cell in which a lambda was written.
"""

import dis
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARY_DIRECTORY = Path(__file__).parents[1]
_INSTALL_DIRECTORY_NAMES = {"site-packages", "dist-packages"}
_NUMERICAL_PACKAGES = ("numpy", "scipy", "pandas", "emcee", "arviz-stats")
_PRIMITIVE_TYPES = (type(None), type(...), bool, int, float, complex, str, bytes)


@cache
def compute_software_digest() -> str:
    """Return a digest of the library's source and of the versions of its numerical packages."""
    packages = [*_NUMERICAL_PACKAGES, *["jax"] * bool(find_spec("jax"))]
    digest = sha256(repr([sys.version_info[:2], *map(version, packages)]).encode())
    for path in sorted(_LIBRARY_DIRECTORY.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class Fingerprinter:
    """Computes digests of objects and of the user's code that they reference, with memoisation.

    `user_modules` collects the user's modules that were encountered.
    """

    def __init__(self) -> None:
        self._digests: dict[int, tuple[object, bytes]] = {}
        self.user_modules: set[ModuleType] = set()

    def compute_digest(self, value: Any) -> bytes:
        """Return the digest of `value`."""
        if type(value) in _PRIMITIVE_TYPES:
            return sha256(value if isinstance(value, bytes) else ascii(value).encode()).digest()
        if id(value) not in self._digests:
            self._digests[id(value)] = value, b"cycle"  # The reference reserves the id.
            digest = sha256(type(value).__qualname__.encode())
            for part in self._iterate_parts(value):
                digest.update(self.compute_digest(part))
            self._digests[id(value)] = value, digest.digest()
        return self._digests[id(value)][1]

    def _iterate_parts(self, value: Any) -> Iterator[Any]:
        match value:
            case list() | tuple():
                yield from value
            case set() | frozenset():
                yield from sorted(map(self.compute_digest, value))
            case Mapping():
                yield from value.items()
            case np.ndarray():
                data = value.tolist() if value.dtype.hasobject else sha256(value.tobytes()).digest()
                yield from (str(value.dtype), value.shape, data)
            case CodeType():
                yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
            case FunctionType():
                yield from self._iterate_function_parts(value)
            case ModuleType():
                self.is_user_module(value.__name__)
                yield value.__name__
            case type():
                yield value.__qualname__
                if self.is_user_module(value.__module__):
                    yield value.__bases__
                    yield {k: x for k, x in vars(value).items() if callable(x) or k[:2] != "__"}
            case (
                staticmethod(__func__=function)
                | classmethod(__func__=function)
                | property(fget=function)
                | cached_property(func=function)
            ):
                yield function
            case _ if is_dataclass(value):  # Only the fields, without cached attributes.
                yield from (type(value), *(getattr(value, x.name, None) for x in fields(value)))
                if hasattr(value, "compute_fingerprint"):
                    yield value.compute_fingerprint()
            case _:
                yield type(value)
                yield from (_get_state(value, name) for name in ("__name__", "__wrapped__", None))

    def _iterate_function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield from (function.__qualname__, function.__code__)
        yield from (function.__defaults__, function.__kwdefaults__)
        names = sorted(find_code_names(function.__code__))
        references = [_get_state(cell, "cell_contents") for cell in function.__closure__ or ()]
        if self.is_user_module(function.__globals__.get("__name__")):
            namespace = function.__globals__
            references += [namespace[x] for x, is_global in names if is_global and x in namespace]
        visited_modules = set()
        for value in references:  # The list grows, to follow `helpers.curves.bend`.
            yield value
            if isinstance(value, ModuleType) and value not in visited_modules:
                visited_modules.add(value)
                if self.is_user_module(value.__name__):
                    references += [vars(value)[x] for x, _ in names if x in vars(value)]

    def is_user_module(self, name: str | None) -> bool:
        """Return whether the module `name` is neither in the standard library nor installed."""
        module = sys.modules.get(name or "")
        if module is None or name == "__main__":
            return True
        if is_user_file := _is_user_file(getattr(module, "__file__", None) or ""):
            self.user_modules.add(module)
        return is_user_file


@cache
def _is_user_file(file_name: str) -> bool:
    path = Path(file_name)
    library_directories = (_LIBRARY_DIRECTORY, Path(sysconfig.get_path("stdlib")))
    is_installed = _INSTALL_DIRECTORY_NAMES & set(path.parts) or any(
        map(path.is_relative_to, library_directories)
    )
    return path.suffix == ".py" and not is_installed


def find_code_names(code: CodeType) -> set[tuple[str, bool]]:
    """Return each name that `code` uses, with True for a global or False for an attribute."""
    instructions = (x for x in dis.get_instructions(code) if x.opcode in dis.hasname)
    names = {(x.argval, x.opname in ("LOAD_GLOBAL", "LOAD_NAME")) for x in instructions}
    nested_names = (find_code_names(x) for x in code.co_consts if isinstance(x, CodeType))
    return names.union(*nested_names)


def _get_state(value: Any, attribute: str | None = None) -> Any:
    """Return `attribute` of `value`, or else its pickle state; None on failure, as for a lock."""
    try:
        return getattr(value, attribute) if attribute else value.__reduce_ex__(4)
    except Exception:
        return None
