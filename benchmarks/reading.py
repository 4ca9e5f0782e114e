"""Time `read_choices` on simulated data.

Run: python benchmarks/reading.py
"""

import gc
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

from intertemporal.data import read_choices

ROW_COUNT, FILE_COUNT, SHEET_ROW_COUNT = 1_000_000, 2_000, 20_000
REPEAT_COUNT = 2


def simulate_table() -> pd.DataFrame:
    """Return random trials for 5,000 participants, with amounts to the cent and a response time."""
    rng = np.random.default_rng(0)
    delay_sooner = rng.choice([0, 7, 30], ROW_COUNT)
    return pd.DataFrame(
        {
            "participant": [f"{row // 200:05d}" for row in range(ROW_COUNT)],
            "amount_sooner": rng.uniform(1, 100, ROW_COUNT).round(2),
            "delay_sooner": delay_sooner,
            "amount_later": rng.uniform(100, 200, ROW_COUNT).round(2),
            "delay_later": delay_sooner + rng.integers(1, 365, ROW_COUNT),
            "chose_later": rng.integers(0, 2, ROW_COUNT),
            "response_time": rng.lognormal(0.5, 0.5, ROW_COUNT).round(3),
        }
    )


def main() -> None:
    """Print the processor time of each kind of source, beside that of pandas alone."""

    def time_call(call: Callable[[], object]) -> float:
        return min(timeit.repeat(call, gc.enable, process_time, REPEAT_COUNT, number=1))

    table = simulate_table()
    with TemporaryDirectory() as directory:
        csv_path, workbook_path, participant_directory = (
            Path(directory, part) for part in ("study.csv", "study.xlsx", "participants")
        )
        table.to_csv(csv_path, index=False)
        # All cells of these columns are distinct, which is the worst case for the parser.
        unrounded_path = Path(directory, "unrounded.csv")
        jitter = np.random.default_rng(1).random((ROW_COUNT, 2)) / 1000
        unrounded_columns = table[["amount_sooner", "response_time"]] + jitter
        table.assign(**unrounded_columns).to_csv(unrounded_path, index=False)
        table[:SHEET_ROW_COUNT].to_excel(workbook_path, index=False)
        participant_directory.mkdir()
        for n in range(FILE_COUNT):
            table.iloc[n * 100 : n * 100 + 100, 1:].to_csv(
                participant_directory / f"p{n}.csv", index=False
            )
        cases = {
            f"CSV, {ROW_COUNT:,} rows": (csv_path, partial(pd.read_csv, csv_path)),
            f"CSV, {ROW_COUNT:,} rows, unrounded": (
                unrounded_path,
                partial(pd.read_csv, unrounded_path),
            ),
            f"DataFrame, {ROW_COUNT:,} rows": (table, None),
            f"{FILE_COUNT:,} files of 100 rows": (
                participant_directory,
                lambda: [*map(pd.read_csv, participant_directory.iterdir())],
            ),
            f"xlsx, {SHEET_ROW_COUNT:,} rows": (
                workbook_path,
                partial(pd.read_excel, workbook_path),
            ),
        }
        for label, (source, read_with_pandas) in cases.items():
            seconds = time_call(partial(read_choices, source, "days"))
            if source is csv_path or source is unrounded_path:
                label += f", {source.stat().st_size / 1e6:.0f} MB"
            print(
                f"{label}: {seconds:.2f} s"
                + (f", pandas {time_call(read_with_pandas):.2f} s" if read_with_pandas else "")
            )


if __name__ == "__main__":
    main()
