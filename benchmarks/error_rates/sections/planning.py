"""Error rates of the tests and intervals that `planning` applies after separate fits.

These scenarios use the library's simulator, since that is part of what `planning` reports.
Each replicate here is a call that simulates `BATCH_SIZE` studies.
"""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.error_rates.harness import Outcome, Scenario, score_interval

import intertemporal as it
from intertemporal import planning

BATCH_SIZE = 10
TYPICAL_PARAMETERS = {"k": 0.01, "noise": 0.3}


def build_population(lapse: float) -> planning.Population:
    """Return hyperbolic discounters whose ln k has a standard deviation of 1.2."""
    return planning.Population(
        "hyperbolic", TYPICAL_PARAMETERS | {"lapse": lapse}, "days", sd={"k": 1.2}
    )


def run_power(
    within: bool, trial_count: int, lapse: float, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Apply both tests to the same MCQ studies, with 6 and 20 participants in each condition."""
    with TemporaryDirectory() as checkpoint_directory:
        compute_power = partial(
            planning.power,
            it.designs.mcq(),
            build_population(lapse),
            {"k": np.log(2)},
            participants=[6, 20],
            trials=trial_count,
            within=within,
            replicates=BATCH_SIZE,
            seed=int(rng.integers(2**32)),
            checkpoint=checkpoint_directory,
            workers=1,
            progress=False,
        )
        for test in ("rank", "t"):
            for count, studies in compute_power(test=test).details.groupby("participants"):
                name = f"`planning.power`, {test} test, {count} people"
                yield Outcome(name, studies["p_null"] < 0.05, studies["p"] < 0.05, "a factor of 2")


def run_recovery(trial_count: int, lapse: float, rng: np.random.Generator) -> Iterator[Outcome]:
    """Score the intervals of the mean ln k and ln noise, from 6 and from 20 participants."""
    details = planning.recover_parameters(
        it.designs.mcq(),
        build_population(lapse),
        participants=[6, 20],
        trials=trial_count,
        replicates=BATCH_SIZE,
        participant_intervals=False,
        seed=rng,
        workers=1,
        progress=False,
    ).details.query("level == 'population'")
    for (parameter, count), studies in details.groupby(["parameter", "participants"]):
        name = f"`planning.recover_parameters`, mean of separate {parameter}, {count} people"
        yield score_interval(name, np.exp(studies[["low", "high"]]), np.exp(studies["truth"]))


SCENARIOS = [
    Scenario(
        f"{description}: {trial_count} trials of the MCQ, {BATCH_SIZE} studies a replicate",
        f"The lapse is {lapse:g}" * (lapse != 0.01),
        15 if trial_count < 27 else 10,
        partial(run, trial_count, lapse),
    )
    for description, run in {
        "Two groups": partial(run_power, False),
        "The same people twice": partial(run_power, True),
        "One group": run_recovery,
    }.items()
    for trial_count, lapse in [(9, 0.01), (54, 0.08)]
]
