"""The library on a platform for which JAX has no wheel."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SCRIPT = """
import importlib.metadata, sys
from importlib.machinery import PathFinder

def find_spec(name, *arguments, original=PathFinder.find_spec):
    return None if name.startswith("jax") else original(name, *arguments)

def get_version(name, original=importlib.metadata.version):
    return original("absent" if name.startswith("jax") else name)

PathFinder.find_spec, importlib.metadata.version = find_spec, get_version
import intertemporal as it

design = it.designs.experiment_one(2, seed=1)
choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.1}, seed=1)
assert it.fit(choices, "hyperbolic", "ml", checkpoint="checkpoints").converged
assert it.fit(choices.participant(1), "hyperbolic", seed=1).converged
it.load_fit(sys.argv[1]).export("saved.xlsx")
it.fit(choices, "hyperbolic")
"""


def test_only_hierarchical_fit_requires_jax(tmp_path):
    saved_fit_path = ROOT / "tests/serialization/saved/version-3/hierarchical.nc"
    command = [sys.executable, "-c", SCRIPT, str(saved_fit_path)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / "saved.xlsx").exists(), result.stderr
    assert "InputError: A hierarchical fit needs JAX" in result.stderr


@pytest.mark.parametrize(
    ("system", "machine", "expected"),
    [
        ("darwin", "x86_64", False),
        ("win32", "ARM64", False),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("linux", "x86_64", True),
        ("linux", "aarch64", True),
    ],
)
def test_jax_requirement_markers(system, machine, expected):
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    lines += (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    markers = [Requirement(line).marker for line in lines if line.startswith("jax")]
    environment = {"sys_platform": system, "platform_machine": machine}
    assert [marker.evaluate(environment) for marker in markers] == [expected] * 3
