"""Two cores against one, for a recovery study and for separate fits with emcee.

Run on an idle machine: python benchmarks/parallel.py

The times are wall-clock, and include starting the workers.
"""

import os
from collections.abc import Callable
from time import perf_counter

import pandas as pd
from joblib.externals.loky import get_reusable_executor

import intertemporal as it

TYPICAL_PARAMETERS = {"alpha": 0.43, "nu": 0.6, "sigma": 0.8, "psi": 0.02}
POPULATION_SDS = {"alpha": 0.8, "nu": 0.4, "sigma": 0.3, "psi": 0.8}


def run_recovery(workers: int) -> pd.DataFrame:
    """Fit 160 studies of 20 participants on experiment I by maximum likelihood."""
    population = it.planning.Population(
        "noisy_coding", TYPICAL_PARAMETERS, "years", sd=POPULATION_SDS
    )
    design = it.designs.experiment_one(seed=1)
    return it.planning.recover_parameters(
        design, population, replicates=160, workers=workers, progress=False
    )


def run_separate_fits(workers: int) -> pd.DataFrame:
    """Fit each of 36 participants on experiment I with emcee."""
    design = it.designs.experiment_one(36, seed=1)
    choices = it.simulate(
        design, "noisy_coding", TYPICAL_PARAMETERS | {"lapse": 0.01}, "years", seed=1
    )
    fit = it.fit(choices, "noisy_coding", "emcee", seed=1, workers=workers, progress=False)
    return fit.participants()


def compare_worker_counts(run_workload: Callable[[int], pd.DataFrame]) -> dict[str, object]:
    """Time `run_workload` in this process, and then on two new workers."""
    seconds, tables = [], []
    for workers in (1, 2):
        start_time = perf_counter()
        tables.append(run_workload(workers))
        seconds.append(perf_counter() - start_time)
    get_reusable_executor().shutdown(wait=True)
    return {
        "one core (s)": seconds[0],
        "two cores (s)": seconds[1],
        "speed-up": seconds[0] / seconds[1],
        "same result": tables[0].equals(tables[1]),
    }


def main() -> None:
    print(f"{os.cpu_count()} cores")
    workloads = {"recovery": run_recovery, "separate_fits": run_separate_fits}
    rows = {name: compare_worker_counts(run) for name, run in workloads.items()}
    print(pd.DataFrame.from_dict(rows, "index").round(2).to_string())


if __name__ == "__main__":
    main()
