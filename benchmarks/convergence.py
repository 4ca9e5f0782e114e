"""How many steps the default hierarchical fit needs, for each model on real studies.

Run: python benchmarks/convergence.py --studies castrellon2019 study.csv --models hyperbolic

A study is a public one, or a CSV of the standard columns with delays in weeks. Each is fitted whole
(size 0) and in random subsets of its participants. The rows are printed as CSV as they finish.
"""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import intertemporal as it

CONDITIONS = {"xu2020": "paradigm", "ericson2015": "C(Condition)"}
"""The term of the formula that `--formulas` adds. In a CSV, it is a column named `session`."""


def load_choices(study: str) -> it.Choices:
    """Return the trials of `study` that offer gains."""
    is_file = Path(study).exists()
    choices = it.Choices(pd.read_csv(study), "weeks") if is_file else it.datasets.load(study)
    return choices.select("amount_later > 0")


def run_fit(
    choices: it.Choices, model: str, size: int, seed: int, term: str | None, max_steps: int
) -> dict:
    """Return the outcome of fitting `size` random participants, or all if `size` is 0."""
    if size:
        subset = np.random.default_rng(seed).choice(choices.participants, size, replace=False)
        choices = choices.select(choices.frame["participant"].isin(subset))
    first_parameter = it.models.get_model(model).parameters[0].name
    formulas = {first_parameter: f"~ {term}"} if term else None
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=it.FitWarning):
        fit = it.fit(
            choices, model, formulas=formulas, seed=seed, max_steps=max_steps, progress=False
        )
    seconds, population = time.process_time() - start, fit._estimate.population
    diagnostics = population.diagnostics
    return {
        "converged": fit.converged,
        "steps": population.steps,
        "cpu_s": round(seconds, 1),
        "r_hat": round(diagnostics["r_hat"].max(), 3),
        "ess": round(diagnostics["ess_bulk"].min()),
        "slowest": diagnostics["ess_bulk"].idxmin(),
        "divergences": round(max(population.divergences), 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", default=it.datasets.names())
    parser.add_argument("--models", nargs="+", default=list(it.models.CATALOGUE))
    parser.add_argument("--sizes", nargs="+", type=int, default=[15, 60, 0])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--max-steps", type=int, default=6000)
    parser.add_argument("--formulas", action="store_true", help="add the study's condition")
    args, is_first = parser.parse_args(), True
    for study in args.studies:
        choices = load_choices(study)
        term = CONDITIONS.get(study, "session" if "session" in choices.frame else None)
        if args.formulas and term is None:
            continue
        for model, size, seed in product(args.models, args.sizes, args.seeds):
            if size >= len(choices.participants):
                continue
            row = {"study": Path(study).stem, "model": model, "size": size, "seed": seed}
            try:
                row |= run_fit(
                    choices, model, size, seed, term if args.formulas else None, args.max_steps
                )
            except it.InputError as error:
                row["refused"] = str(error)
            print(pd.DataFrame([row]).to_csv(header=is_first, index=False), end="", flush=True)
            is_first = False


if __name__ == "__main__":
    main()
