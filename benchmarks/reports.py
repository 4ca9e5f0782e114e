"""Time the report and the workbook, and give their sizes.

Run: python benchmarks/reports.py
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

import intertemporal as it


def generate_fits() -> Iterator[tuple[str, it.Fit]]:
    """Yield labelled fits of growing simulated studies, then of a real study.

    The times of the first include the imports.
    """
    for participant_count in (30, 939, 3756):
        k = np.exp(np.random.default_rng(0).normal(-4.5, 0.8, participant_count))
        parameters = pd.DataFrame({"k": k, "noise": 0.1, "lapse": 0.01})
        choices = it.simulate(it.designs.experiment_one(seed=1), "hyperbolic", parameters, seed=1)
        yield (
            f"{participant_count:,} participants, ml",
            it.fit(choices, "hyperbolic", "ml", progress=False),
        )
    choices = it.datasets.load("ericson2015")
    # 1,000 steps give the maximum number of stored draws, on which the times depend.
    yield "Ericson", it.fit(choices, "hyperbolic", max_steps=1000, seed=1, progress=False)


def main() -> None:
    """Print the processor time of one run of each call, and the size of its file."""
    warnings.simplefilter("ignore", it.FitWarning)
    with TemporaryDirectory() as directory:
        for name, fit in generate_fits():
            for write, file_name in ((fit.report, "report.html"), (fit.export, "tables.xlsx")):
                start_time = process_time()
                size_mb = write(Path(directory, file_name)).stat().st_size / 1e6
                print(
                    f"{name}, {file_name}: {process_time() - start_time:.1f} s, {size_mb:.2f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
