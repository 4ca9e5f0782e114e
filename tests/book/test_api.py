"""The API reference documents every public name."""

import doctest
import pkgutil
import re
from importlib import import_module
from inspect import getmembers, isclass, isfunction, ismodule
from pathlib import Path

import pytest

import intertemporal as it

PAGE = (Path(__file__).parents[2] / "book/api.md").read_text("utf-8")
DIRECTIVE = r"^\.\. auto\w+:: ([\w.]+).*(?:\n +:members:(.*))?"


def get_public_members(module):
    """Return the members in `__all__` or, without one, the callables that `module` defines."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    return {
        name: value
        for name, value in getmembers(module, callable)
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    }


def list_documented_objects():
    objects = []
    for target, member_list in re.findall(DIRECTIVE, PAGE, re.MULTILINE):
        value = pkgutil.resolve_name(target)
        if ismodule(value):
            names = re.findall(r"\w+", member_list) or get_public_members(value)
            objects += [x for x in (getattr(value, name) for name in names) if not ismodule(x)]
        else:
            objects.append(value)
    return objects


def iterate_exports(module):
    """Yield (dotted name, object) for each public member of `module` and its exported modules."""
    for name, value in get_public_members(module).items():
        yield from (
            iterate_exports(value) if ismodule(value) else [(f"{module.__name__}.{name}", value)]
        )


@pytest.mark.parametrize("module", [it, import_module("intertemporal.plots")])
def test_every_public_name_is_documented(module):
    documented_objects = list_documented_objects()
    missing = []
    for name, value in iterate_exports(module):
        is_constant = not (isclass(value) or isfunction(value))
        is_mentioned = re.search(rf"`(it\.)?{name.rpartition('.')[2]}`", PAGE)
        if not (any(value is x for x in documented_objects) or (is_constant and is_mentioned)):
            missing.append(name)
    assert not missing, f"Add these to book/api.md: {', '.join(missing)}"


@pytest.mark.parametrize(
    "name",
    [
        "read_choices",
        "simulate",
        "fit",
        "compare",
        "score_mcq",
        "screen",
        "fit_indifference",
        "half_life",
        "convert_parameters",
        "effect_size",
    ],
)
def test_main_function_doctest_passes(name):
    example = doctest.DocTestParser().get_doctest(getattr(it, name).__doc__, {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert (result.failed, result.attempted > 1) == (0, True)
