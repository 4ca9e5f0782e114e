"""Side effects of importing the library, and then of fitting, in a new interpreter."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, logging, random, sys, warnings

# These register filters for their warnings on import, independently of the library.
import emcee, joblib, numpy as np, pandas as pd, scipy.special, tqdm.auto


def get_global_state():
    return {
        "warning filters": repr(warnings.filters),
        "Python's random state": random.getstate(),
        "NumPy's random state": [np.asarray(x).tolist() for x in np.random.get_state()],
        "NumPy's error handling": np.geterr(),
        "NumPy's print options": np.get_printoptions(),
        "SciPy's error handling": scipy.special.geterr(),
        "pandas options": pd.describe_option("", _print_desc=False),
        "logging": (logging.root.level, list(logging.root.handlers)),
    }


def find_side_effects():
    heavy_modules = {"jax", "arviz", "matplotlib", "ipywidgets"}
    changed = [name for name, value in get_global_state().items() if value != initial_state[name]]
    return {"loaded": sorted(heavy_modules & set(sys.modules)), "changed": changed}


initial_state = get_global_state()
import intertemporal as it

results = {"import": find_side_effects()}
design = it.designs.experiment_one(seed=1)
choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.1}, seed=1)
for method in ("ml", "emcee"):
    repr(it.fit(choices, "hyperbolic", method))
    results[method] = find_side_effects()
np.random.random()
import matplotlib

results["control"] = find_side_effects()
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def side_effects():
    process = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("step", ["import", "ml", "emcee"])
def test_no_heavy_import_or_global_state_change(side_effects, step):
    assert side_effects[step] == {"loaded": [], "changed": []}


def test_import_defers_scipy():
    script = "import sys, intertemporal; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_negative_control_detects_random_draw_and_import(side_effects):
    assert side_effects["control"]["loaded"] == ["matplotlib"]
    assert "NumPy's random state" in side_effects["control"]["changed"]
