"""The hierarchical fit against Stan or nutpie: worst bulk ESS per CPU second, and agreement.

Run: python benchmarks/hierarchical.py castrellon2019 simulated:150 study.csv --stan

Data are a public study, `simulated:N` (experiment I), `random:N` (another design), `hyperbolic:N`
(108 choices of hyperbolic discounters), or a CSV of the standard columns with delays in weeks. Each
fit runs in a new process, so that its time includes importing JAX. Seed 1 starts with an empty
cache, and later seeds reuse its program. docs/benchmarks.md says how to install the peers.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import intertemporal as it

PARAMETER_NAMES = ["alpha", "nu", "sigma", "psi"]
CUSTOM_MODEL = it.Model(
    "own",
    [
        it.Parameter("kappa", dimension=it.units.RATE, prior=it.Prior(-2, 2, 2.5)),
        it.Parameter("s", prior=it.Prior(0, 0.5, 0.5)),
    ],
    log_discount=lambda delay, kappa, s: -(it.xp.log1p(kappa * delay) ** s),
)
FIT_OPTIONS = {
    "no_lapse": {"model": "noisy_coding", "fixed": {"lapse": 0}},
    "default": {"model": "noisy_coding"},
    "hyperbolic": {"model": "hyperbolic", "fixed": {"lapse": 0}},
    "modified_rachlin": {"model": "modified_rachlin"},
    "own": {"model": CUSTOM_MODEL},
}


def simulate_study(design_name: str, participant_count: int) -> it.Choices:
    """Simulate noisy coding on experiment I, or on 60 random questions for each participant."""
    rng = np.random.default_rng(participant_count)
    correlation = np.eye(4)
    correlation[[1, 2, 0, 3], [2, 1, 3, 0]] = 0.5, 0.5, 0.2, 0.2
    sd = np.array([1, 0.45, 0.4, 0.9])
    log_parameters = rng.multivariate_normal(
        [-1, -0.6, -0.35, -3.8], correlation * np.outer(sd, sd), participant_count
    )
    truth = pd.DataFrame(
        np.exp(log_parameters), np.arange(1, participant_count + 1), PARAMETER_NAMES
    )
    if design_name == "simulated":
        return it.simulate(
            it.designs.experiment_one(participant_count, 1), "noisy_coding", truth, "years", 1
        )
    delay_sooner, amount_later = (
        rng.choice([0, 0, 4, 26], 60 * participant_count),
        rng.integers(20, 200, 60 * participant_count),
    )
    questions = {
        "participant": np.repeat(truth.index, 60),
        "amount_sooner": np.floor(amount_later * rng.uniform(0.3, 0.98, len(amount_later))),
        "delay_sooner": delay_sooner,
        "amount_later": amount_later,
        "delay_later": delay_sooner + rng.choice([1, 4, 13, 39, 78], len(amount_later)),
    }
    design = it.Choices(pd.DataFrame(questions), "weeks")
    return it.simulate(design, "noisy_coding", truth, "years", 1)


def load_choices(name: str) -> it.Choices:
    """Return the data that the command-line argument `name` specifies."""
    design_name, _, participant_count = name.partition(":")
    if design_name == "hyperbolic":
        delays = [(0, delay) for delay in (1, 2, 4, 8, 13, 26, 52, 104, 170)]
        design = it.designs.crossed(delays, np.linspace(2, 19, 12), 20, unit="weeks", seed=1)
        logs = np.random.default_rng(1).normal([-3.5, -1.3], [1, 0.4], (int(participant_count), 2))
        return it.simulate(
            design, "hyperbolic", pd.DataFrame(np.exp(logs), columns=["k", "noise"]), seed=1
        )
    if design_name in ("simulated", "random"):
        return simulate_study(design_name, int(participant_count))
    return it.read_choices(name, "weeks") if Path(name).exists() else it.datasets.load(name)


def time_library_fit(
    name: str, variant: str, seed: int, cache_directory: str
) -> tuple[dict, pd.DataFrame]:
    """Return the cost of one fit of `variant`, and the mean and SD of its population quantities."""
    choices = load_choices(name)
    os.environ["INTERTEMPORAL_CACHE"] = cache_directory
    cpu_seconds, wall_seconds = time.process_time(), time.perf_counter()
    fit = it.fit(choices, seed=seed, progress=False, **FIT_OPTIONS[variant])
    cpu_seconds, wall_seconds = (
        time.process_time() - cpu_seconds,
        time.perf_counter() - wall_seconds,
    )
    peak_memory_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    ess = fit.population()["ess_bulk"].min()
    draws = fit._estimate.population.compute_quantities("years")
    moments = pd.DataFrame({k: {"mean": x.mean(), "sd": x.std()} for k, (x, _) in draws.items()})
    row = {
        "converged": fit.converged,
        "cpu_s": cpu_seconds,
        "wall_s": wall_seconds,
        "GB": peak_memory_gb,
        "ess": ess,
    }
    return row | {"ess_per_cpu_s": ess / cpu_seconds}, moments.T


def run_peer(name: str, nutpie_python: str | None) -> dict:
    """Return the result for the data `name` of Stan, or of nutpie on the hyperbolic model."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "choices.csv")
        load_choices(name).to_unit("weeks").frame.to_csv(path, index=False)
        script = Path(__file__).with_name("peers") / "peers.py"
        command = [sys.executable, script, "stan", path, "--delay-unit", "weeks"]
        if nutpie_python:
            command = [nutpie_python, script.with_name("nutpie_peer.py"), "hyperbolic", path]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compute_discrepancy(moments: pd.DataFrame, stan_result: dict) -> dict:
    """Return the largest differences of `moments` from `stan_result`, in units of Stan's SDs."""
    reference = pd.DataFrame(stan_result["population"]).T
    max_differences = (moments - reference[["mean", "sd"]]).div(reference["sd"], axis=0).abs().max()
    return {"mean_gap": max_differences["mean"], "sd_gap": max_differences["sd"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--stan", action="store_true", help="run Stan on the same data")
    parser.add_argument("--nutpie", metavar="PYTHON", help="run nutpie with this interpreter")
    parser.add_argument("--fits", nargs="+", choices=FIT_OPTIONS, default=["no_lapse", "default"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument(
        "--reference", type=Path, help="directory of longer Stan runs, as NAME.json"
    )
    args = parser.parse_args()
    for name in args.data:
        peer_result = reference = run_peer(name, args.nutpie) if args.stan or args.nutpie else None
        if peer_result:
            print(name, "peer:", {k: v for k, v in peer_result.items() if not isinstance(v, dict)})
        if args.reference:
            reference_paths = (
                x for x in args.reference.glob("*.json") if Path(name).stem.startswith(x.stem)
            )
            reference = next(
                (json.loads(path.read_text()) for path in reference_paths), peer_result
            )
        rows, cache = {}, tempfile.TemporaryDirectory()
        for variant, seed in ((v, s) for v in args.fits for s in range(1, args.seeds + 1)):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                row, moments = pool.submit(
                    time_library_fit, name, variant, seed, cache.name
                ).result()
            if peer_result:
                row["times_peer"] = row["ess_per_cpu_s"] / peer_result["min_ess_per_cpu_second"]
            if reference and variant == "no_lapse":
                row |= compute_discrepancy(moments, reference)
            rows[variant, seed] = row
        print(
            name, pd.DataFrame.from_dict(rows, "index").round(2).to_string(), sep="\n", flush=True
        )


if __name__ == "__main__":
    main()
