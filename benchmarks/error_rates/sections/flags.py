"""Flags that claim no error rate: screening, the MCQ's flag, and the stop for a reversed coding."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from benchmarks.error_rates.harness import Outcome, Scenario
from scipy.special import expit

import intertemporal as it
from intertemporal.data import mcq
from intertemporal.data.direction import check_direction

Responder = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Maps the sooner amounts, later amounts and delays to responses. Participants are in rows."""
Task = Callable[[Responder, np.ndarray], list[np.ndarray]]


def build_responder(kind: str, participant_count: int, rng: np.random.Generator) -> Responder:
    """Return a responder of this `kind`: hyperbolic with 2% lapses, random, or one-sided."""
    k = np.exp(rng.normal(-4.5, 1.5, (participant_count, 1)))
    later_probability = rng.choice([0.03, 0.97], (participant_count, 1))

    def simulate_responses(sooner: np.ndarray, later: np.ndarray, delay: np.ndarray) -> np.ndarray:
        log_ratio = np.sign(later) * np.log(later / (1 + k * delay) / sooner)
        p = {
            "discounting": 0.02 + 0.96 * expit(log_ratio / 0.15),
            "random": 0.5,
            "one-sided": later_probability,
        }
        return rng.random(log_ratio.shape) < p[kind]

    return simulate_responses


def simulate_questionnaire(
    simulate_responses: Responder, signs: np.ndarray, item_count: int = 27
) -> list[np.ndarray]:
    """Return the amounts, delays and responses for the first `item_count` items of the MCQ-27."""
    sooner, later, delay = mcq.items()[["amount_sooner", "amount_later", "delay_later"]][
        :item_count
    ].T.to_numpy()
    sooner, later = signs[:, :item_count] * sooner, signs[:, :item_count] * later
    return [
        sooner,
        later,
        np.broadcast_to(delay, later.shape),
        simulate_responses(sooner, later, delay),
    ]


def simulate_adjusting_amount(simulate_responses: Responder, signs: np.ndarray) -> list[np.ndarray]:
    """Return the amounts, delays and responses for six steps at each of five delays."""
    later = 100.0 * signs[:, :5]
    sooner, delay, steps = later / 2, np.broadcast_to([1, 7, 30, 180, 1825], later.shape), []
    for step in range(6):
        chose_later = simulate_responses(sooner, later, delay)
        steps.append([sooner, later, delay, chose_later])
        sooner = sooner + np.where(chose_later, 25, -25) / 2**step
    return [np.hstack(part) for part in zip(*steps, strict=True)]


def simulate_adjusting_delay(simulate_responses: Responder, signs: np.ndarray) -> list[np.ndarray]:
    """Return the amounts, delays and responses for five bisections from an hour to 25 years."""
    later, index, steps = 100.0 * signs[:, :1], np.full((len(signs), 1), 15), []
    for step_size in (8, 4, 2, 1, 0):
        delay = np.geomspace(1 / 24, 9131, 31)[index]
        chose_later = simulate_responses(later / 2, later, delay)
        steps.append([later / 2, later, delay, chose_later])
        index = index + np.where(chose_later == (later > 0), step_size, -step_size)
    return [np.hstack(part) for part in zip(*steps, strict=True)]


def simulate_study(
    task: Task, kind: str, participant_count: int, rng: np.random.Generator, sign: int = 1
) -> it.Choices:
    """Run `task` on simulated participants of one `kind`."""
    signs = np.full((participant_count, 27), sign)
    sooner, later, delay, chose_later = task(build_responder(kind, participant_count, rng), signs)
    columns = {
        "participant": np.arange(participant_count).repeat(sooner.shape[1]),
        "amount_sooner": sooner.ravel(),
        "delay_sooner": 0,
        "amount_later": later.ravel(),
        "delay_later": delay.ravel(),
        "chose_later": chose_later.ravel(),
    }
    return it.Choices(pd.DataFrame(columns), "days")


def is_rejected_as_reversed(frame: pd.DataFrame) -> bool:
    """Return whether the check for a reversed coding raises on `frame`."""
    try:
        check_direction(it.Choices(frame, "days"))
    except it.InputError:
        return True
    return False


def run_coding(participant_count: int, kind: str, rng: np.random.Generator) -> Iterator[Outcome]:
    """Check each task as it is and, for discounters, flipped. Half of the studies are of losses."""
    for name, task in TASKS.items():
        frame = simulate_study(task, kind, participant_count, rng, rng.choice([1, -1])).frame
        flipped = frame.assign(chose_later=1 - frame["chose_later"])
        detection = is_rejected_as_reversed(flipped) if kind == "discounting" else np.nan
        procedure = f"`read_choices`, stop for reversed coding, {name}"
        yield Outcome(
            procedure, is_rejected_as_reversed(frame), detection, "flipped answers", np.nan
        )


def run_screening(rng: np.random.Generator) -> Iterator[Outcome]:
    """Flag 100 attentive discounters, and 100 participants who answer at random."""
    cases = [
        ("`screen`, any flag, adjusting amount", simulate_adjusting_amount, it.screen, "flags"),
        ("`screen`, any flag, MCQ-27", simulate_questionnaire, it.screen, "flags"),
        ("`score_mcq`, any flag", simulate_questionnaire, it.score_mcq, "flag"),
    ]
    for procedure, task, analyse, column in cases:
        attentive_flags, random_flags = (
            analyse(simulate_study(task, kind, 100, rng))[column] != ""
            for kind in ("discounting", "random")
        )
        yield Outcome(procedure, attentive_flags, random_flags, "random answers", np.nan)


TASKS: dict[str, Task] = {
    "MCQ-27": simulate_questionnaire,
    "6 questions": partial(simulate_questionnaire, item_count=6),
    "adjusting amount": simulate_adjusting_amount,
    "adjusting delay": simulate_adjusting_delay,
}
SCENARIOS = [
    Scenario("100 hyperbolic discounters with 2% lapses", "", 20, run_screening),
    *(
        Scenario(description, violation, replicate_count, partial(run_coding, count, kind))
        for description, count, replicate_count in [
            ("One person", 1, 100),
            ("5 people", 5, 50),
            ("30 people", 30, 30),
        ]
        for kind, violation in [
            ("discounting", ""),
            ("random", "They answer at random"),
            ("one-sided", "They nearly always answer one way"),
        ]
        if count < 30 or not violation
    ),
]
