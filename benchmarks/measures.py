"""Time the scores, the screen and the fit to indifference points, on simulated participants.

Run: python benchmarks/measures.py
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

import intertemporal as it


def draw_parameters(participant_count: int) -> pd.DataFrame:
    """Draw hyperbolic parameters for `participant_count` participants, with rates per day."""
    k = np.exp(np.random.default_rng(0).normal(-5, 1.6, participant_count))
    return pd.DataFrame({"k": k, "noise": 0.1, "lapse": 0.01})


def main() -> None:
    """Print the processor time of one run of each call."""
    warnings.simplefilter("ignore", it.FitWarning)
    mcq = it.simulate(it.designs.mcq(), "hyperbolic", draw_parameters(100_000), seed=1)
    adjusting_delay_choices = it.adjusting_delay(
        "hyperbolic", draw_parameters(100_000), "days", seed=1
    )
    staircases = it.adjusting_amount("hyperbolic", draw_parameters(10_000), "days", seed=1)
    points = it.indifference_points(staircases)
    with TemporaryDirectory() as directory:
        path = Path(directory) / "mcq.csv"
        wide = mcq.frame.pivot(index="participant", columns="item", values="chose_later")
        wide.astype(int).add_prefix("MCQ").to_csv(path)
        calls = {
            "score_mcq, 100,000 participants, wide CSV": lambda: it.score_mcq(path),
            "score_mcq, 100,000 participants, Choices": lambda: it.score_mcq(mcq),
            "score_adjusting_delay, 100,000 participants": lambda: it.score_adjusting_delay(
                adjusting_delay_choices
            ),
            "screen, 10,000 staircases": lambda: it.screen(staircases),
            "indifference_points, the same": lambda: it.indifference_points(staircases),
            "auc, the same": lambda: it.auc(points),
            "fit_indifference, hyperbolic": lambda: it.fit_indifference(points),
            "fit_indifference, rachlin": lambda: it.fit_indifference(points, "rachlin"),
        }
        for name, call in calls.items():
            start_time = process_time()
            call()
            print(f"{name}: {process_time() - start_time:.1f} s")


if __name__ == "__main__":
    main()
