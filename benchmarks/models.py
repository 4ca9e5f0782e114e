"""Every model in the catalogue under each estimator, on participants simulated from that model.

Run: python benchmarks/models.py [MODEL ...] --ml 3 300 3000 --emcee 1 10 --hierarchical 30 300

The numbers are of participants. Times are processor seconds on one worker, with compilation.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import intertemporal as it

WAITS = [(0, 1), (0, 4), (4, 8), (0, 13), (13, 26), (0, 52)]
#: A typical participant, with time in weeks.
TYPICAL_PARAMETERS = {
    **{"alpha": 0.03, "nu": 0.6, "sigma": 0.8, "psi": 1, "weight": 20, "s": 0.8, "noise": 0.15},
    **{"k": 0.03, "kappa": 0.03, "beta": 0.8, "omega": 0.3, "k1": 0.5, "k2": 0.01, "m": -0.3},
    **{"w_gain": 0.02, "w_relative_gain": 3, "w_wait": -0.04, "w_relative_wait": -0.3},
    **{"w_interest": 2, "bias": -0.5, "gamma": 0.1, "h": 0.1},
}


def simulate_study(model: it.Model, participant_count: int) -> it.Choices:
    """Simulate `model` on 72 questions at two magnitudes, with parameters that vary by 20%."""
    names = [p.name for p in model.all_parameters if p.name != "lapse"]
    factors = np.random.default_rng(participant_count).lognormal(
        0, 0.2, (participant_count, len(names))
    )
    truth = pd.DataFrame(
        factors * [TYPICAL_PARAMETERS[x] for x in names], np.arange(1, participant_count + 1), names
    )
    amount_percentages = np.array([30, 50, 65, 78, 88, 96])
    frames = [
        it.designs.crossed(
            WAITS,
            amount_percentages * x,
            100 * x,
            unit="weeks",
            participants=participant_count,
            seed=1,
        ).frame
        for x in (0.3, 2)
    ]
    design = it.Choices(pd.concat(frames).sample(frac=1, random_state=1), "weeks")
    constants = {c.name: 80.0 for c in model.constants if c.unit is None}
    return it.simulate(design, model, truth.assign(lapse=0.01, **constants), seed=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(it.models.CATALOGUE))
    for method, sizes in {
        "ml": [3, 300, 3000],
        "emcee": [1, 10],
        "hierarchical": [30, 300],
    }.items():
        parser.add_argument(f"--{method}", nargs="*", type=int, default=sizes)
    args = vars(parser.parse_args())
    warnings.simplefilter("ignore", it.FitWarning)
    for name in args.pop("models"):
        row = []
        for method, participant_count in (
            (method, n) for method, sizes in args.items() for n in sizes
        ):
            choices = simulate_study(it.models.get_model(name), participant_count)
            worker_options = {} if method == "hierarchical" else {"workers": 1}
            start_time = time.process_time()
            fit = it.fit(choices, name, method, seed=1, progress=False, **worker_options)
            seconds = time.process_time() - start_time
            row.append(
                f"{method} {participant_count}: {seconds:.3g}"
                + " (not converged)" * (not fit.converged)
            )
        print(name, *row, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
