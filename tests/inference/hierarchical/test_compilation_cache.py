"""Compiled code is reused for a similar study, and never for a changed model."""

import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.inference.design import Design
from intertemporal.inference.hierarchical import compilation
from intertemporal.inference.hierarchical.likelihood import Likelihood, build_layout
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.space import Space

SOURCE = """
multiplier = 1.0
settings = {"multiplier": 1.0}
weights = np.ones(200)
class Options:
    multiplier = 1.0
def scale_rate(k):
    factors = it.xp.prod(weights * (1 + 0 * k[..., None]), axis=-1)
    return k * multiplier * settings["multiplier"] * factors * Options.multiplier
rate = it.Parameter("k", dimension=it.units.RATE, prior=it.models.RATE_PRIOR)
model = it.Model("mine", [rate], log_discount=lambda delay, k: -it.xp.log1p(scale_rate(k) * delay))
"""
PARAMETERS = pd.DataFrame({"k": [0.01, 0.03], "noise": 0.3})
CHOICES = it.simulate(it.designs.mcq(), "hyperbolic", PARAMETERS, "days", seed=0)
FIT_SCRIPT = """
import sys, jax, intertemporal as it
settings = dict(jax.config.values)
design = it.designs.experiment_one(int(sys.argv[1]), seed=1)
choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.2}, seed=1)
print(it.fit(choices, "hyperbolic", max_steps=200, seed=1).population()["estimate"].tolist())
assert all(jax.config.values[name] == value for name, value in settings.items())
"""


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("INTERTEMPORAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compilation, "_programs", {})
    return tmp_path / "cache/compiled"


def run_notebook_cell():
    namespace = {"it": it, "np": np, "__name__": "__main__"}
    exec(SOURCE, namespace)
    return namespace


def compute_log_likelihood(model, log_k):
    design = Design(CHOICES, Space.of(model, "days", {}, {}), common_scale=True)
    hierarchy = Hierarchy(design, {}, {})
    likelihood = Likelihood.from_hierarchy(hierarchy)
    arguments = (
        build_layout(hierarchy, design.read_responses()),
        np.float32([[log_k] * 8, [-1] * 8, [-4] * 8]),
    )
    source = likelihood.lower_to_text(*arguments)
    program = compilation.compile_cached(likelihood, arguments, jax.tree.structure(0), source)
    return program(*arguments)


def multiply_compiled(factor):
    arguments, tree = (np.float32(2),), jax.tree.structure(0)
    return compilation.compile_cached(lambda x: factor * x, arguments, tree, str(factor))(
        *arguments
    )


@pytest.mark.parametrize(
    "edit",
    [
        "multiplier = 10.0",
        "settings['multiplier'] = 10.0",
        "weights[150] = 10",
        "Options.multiplier = 10.0",
        "scale_rate = lambda k: 10 * k",
    ],
)
def test_edited_model_is_recompiled(edit, cache_directory):
    namespace = run_notebook_cell()
    expected = compute_log_likelihood(namespace["model"], np.log(10))
    exec(edit, namespace)
    np.testing.assert_allclose(compute_log_likelihood(namespace["model"], 0), expected, rtol=1e-4)


def test_redeclared_model_reuses_program(cache_directory):
    for _ in range(2):
        compute_log_likelihood(run_notebook_cell()["model"], 0)
    assert len(list(cache_directory.iterdir())) == 1


def test_concurrent_and_later_processes_share_program(cache_directory):
    def start_fit(participant_count):
        command = [sys.executable, "-W", "ignore", "-c", FIT_SCRIPT, str(participant_count)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    outputs = [process.communicate()[0] for process in [start_fit(5), start_fit(7)]]
    (path,) = cache_directory.iterdir()
    inode, process = path.stat().st_ino, start_fit(5)
    assert process.communicate()[0] == outputs[0] != outputs[1] != ""
    assert (process.returncode, path.stat().st_ino) == (0, inode)


def test_damaged_file_is_replaced(cache_directory):
    multiply_compiled(3)
    (path,) = cache_directory.iterdir()
    path.write_bytes(damaged := path.read_bytes()[:-100])
    compilation._programs.clear()
    assert multiply_compiled(3) == 6
    assert path.read_bytes() != damaged


def test_unusable_directory_is_ignored(cache_directory):
    cache_directory.parent.write_text("a file")
    assert multiply_compiled(3) == 6


def test_disk_and_memory_are_bounded(cache_directory, monkeypatch):
    multiply_compiled(2)
    (oldest,) = cache_directory.iterdir()
    monkeypatch.setattr(compilation, "MAX_DISK_BYTES", 2.5 * oldest.stat().st_size)
    assert [multiply_compiled(factor) for factor in range(3, 9)] == list(range(6, 18, 2))
    assert len(list(cache_directory.iterdir())) == 2
    assert not oldest.exists()
    assert len(compilation._programs) == compilation.MAX_PROGRAMS_IN_MEMORY
