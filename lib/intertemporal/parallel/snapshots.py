"""A copy of a model that later changes to the user's globals, closures and modules cannot reach.

A cloudpickle round trip is unsuitable: it refers to importable functions by name, fails on a global
that cannot be pickled, and rewrites the methods of the user's classes when it loads them.
"""

import pickle
from contextlib import suppress
from importlib import import_module
from io import BytesIO
from types import CellType, FunctionType, ModuleType
from typing import Any, TypeVar

from intertemporal.parallel.fingerprints import Fingerprinter, find_code_names
from intertemporal.parallel.pickling import ModelPickler

_Value = TypeVar("_Value")
_CODE_TYPES = (FunctionType, ModuleType, type)


def snapshot_model(model: _Value) -> _Value:
    """Return `model` with a private copy of the user's code and of every value that code reads."""
    return _Copier().copy_value(model)


class _ModuleSnapshot:
    """Copies of the attributes that a model reads from a user's module."""

    def __init__(self, module_name: str) -> None:
        self.__name__ = module_name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(self.__name__), name)


class _Copier:
    """A deep copy that includes the user's code, and shares that of installed packages."""

    def __init__(self) -> None:
        self._is_user_module = Fingerprinter().is_user_module
        self._copies: dict[int, tuple[Any, Any]] = {}  # Holding the original reserves its id.
        self._namespaces: dict[int, dict[str, Any]] = {}

    def copy_value(self, value: Any) -> Any:
        """Return the copy of `value`, or `value` itself if it cannot be copied, as with a lock."""
        if id(value) not in self._copies:
            self._copies[id(value)] = value, value
            with suppress(Exception):
                self._copies[id(value)] = value, self._create_copy(value)
        return self._copies[id(value)][1]

    def _create_copy(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            is_user_code = self._is_user_module(value.__globals__.get("__name__"))
            return self._copy_function(value) if is_user_code else value
        if isinstance(value, type):
            return self._copy_class(value) if self._is_user_module(value.__module__) else value
        return value if isinstance(value, ModuleType) else self._copy_data(value)

    def _copy_data(self, value: Any) -> Any:
        copy_value, code_objects, buffer = self.copy_value, [], BytesIO()

        class Pickler(ModelPickler):
            def persistent_id(self, item: Any) -> int | None:
                if not isinstance(item, _CODE_TYPES):
                    return None
                code_objects.append(copy_value(item))
                return len(code_objects) - 1

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, index: int) -> Any:
                return code_objects[index]

        Pickler(buffer).dump(value)
        return Unpickler(BytesIO(buffer.getvalue())).load()

    def _copy_function(self, function: FunctionType) -> FunctionType:
        original_globals, code = function.__globals__, function.__code__
        metadata: dict[str, Any] = {
            x: original_globals[x] for x in ("__name__", "__package__") if x in original_globals
        }
        namespace = self._namespaces.setdefault(id(original_globals), metadata)
        cells = tuple(CellType() for _ in code.co_freevars)
        result = FunctionType(code, namespace, function.__name__, None, cells)
        self._copies[id(function)] = function, result  # A recursive function refers to itself.
        result.__defaults__ = self.copy_value(function.__defaults__)
        result.__kwdefaults__ = self.copy_value(function.__kwdefaults__)
        vars(result).update(self.copy_value(vars(function)))
        names = find_code_names(code)
        attributes = sorted(name for name, is_global in names if not is_global)
        for name, is_global in names:
            if is_global and name in original_globals:
                namespace[name] = self._copy_variable(original_globals[name], attributes)
        for name, cell, original_cell in zip(
            code.co_freevars, cells, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The cell is empty.
                value = original_cell.cell_contents
                is_for_super = name == "__class__"
                cell.cell_contents = (
                    value if is_for_super else self._copy_variable(value, attributes)
                )
        return result

    def _copy_variable(self, value: Any, attributes: list[str]) -> Any:
        """Copy a variable's value. Of a user's module, copy only the named `attributes`."""
        if not (isinstance(value, ModuleType) and self._is_user_module(value.__name__)):
            return self.copy_value(value)
        members = vars(value)
        _, snapshot = self._copies.setdefault(
            id(members), (members, _ModuleSnapshot(value.__name__))
        )
        for name in attributes:
            if name in members and name not in vars(snapshot):
                vars(snapshot)[name] = members[name]  # Ends the recursion if modules are cyclic.
                vars(snapshot)[name] = self._copy_variable(members[name], attributes)
        return snapshot

    def _copy_class(self, original: type) -> type:
        """Return a subclass that overrides each user-defined attribute with its copy."""
        members = {
            name: member
            for base in reversed(original.__mro__)
            if self._is_user_module(base.__module__)
            for name, member in vars(base).items()
            if name == "__call__" or not name.startswith(("__", "_abc_"))
        }
        result = type(original.__name__, (original,), {"__module__": original.__module__})
        self._copies[id(original)] = original, result
        for name, member in members.items():
            setattr(result, name, self.copy_value(member))
        return result
