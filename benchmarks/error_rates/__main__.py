"""Measure error rates, and write the tables that the book's page of error rates shows.

Run from the repository's root: python -m benchmarks.error_rates [SECTION ...] [--match TEXT]
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
from benchmarks.error_rates.harness import measure_scenario

SECTIONS = sorted(path.stem for path in Path(__file__).parent.glob("sections/[a-z]*.py"))
OUTPUT_DIRECTORY = Path(__file__).parents[2] / "book" / "error-rates"
MAX_RATE_RATIO = 1.6
"""A measured rate may be this many times the nominal one: 8% for 5%."""


def write_rows(path: Path, rows: pd.DataFrame, scenario_order: list[tuple[str, str]]) -> None:
    """Replace one scenario's `rows` in the table at `path`, and sort by `scenario_order`."""
    keys = ["scenario", "violation"]
    tables = (
        [pd.read_csv(path, dtype={"violation": str}).fillna({"violation": ""})]
        if path.exists()
        else []
    )
    by_scenario = {key: part for table in [*tables, rows] for key, part in table.groupby(keys)}
    table = pd.concat(by_scenario[key] for key in scenario_order if key in by_scenario)
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False, lineterminator="\n")


def main() -> int:
    """Run the requested scenarios, and fail if a rate exceeds its tolerance."""
    parser = argparse.ArgumentParser(description="Measure error rates on simulated studies.")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--match", default="", help="only scenarios whose description has this")
    parser.add_argument("--replicates", type=int, help="the replicate count of a dry run")
    arguments = parser.parse_args()
    failure_count = 0
    for section in arguments.sections or SECTIONS:
        scenarios = import_module(f"benchmarks.error_rates.sections.{section}").SCENARIOS
        scenario_order = [(x.description, x.violation) for x in scenarios]
        for scenario in (x for x in scenarios if arguments.match in x.description):
            rows = measure_scenario(scenario, arguments.replicates)
            print(f"\n{scenario.description}. {scenario.violation}")
            print(rows.iloc[:, 2:].to_string(index=False), flush=True)
            failure_count += (rows["error_rate"] > MAX_RATE_RATIO * rows["nominal"] + 1e-9).sum()
            if arguments.replicates is None:
                write_rows(OUTPUT_DIRECTORY / f"{section}.csv", rows, scenario_order)
    print(f"\n{failure_count} rates exceed {MAX_RATE_RATIO:g} times their nominal value")
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
