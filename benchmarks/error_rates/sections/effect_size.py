"""Coverage and power of the interval of `effect_size`, on simulated numbers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from benchmarks.error_rates.harness import Outcome, Scenario
from scipy import stats

import intertemporal as it

TRUE_EFFECT = 0.8
NORMAL = stats.norm()
DISTRIBUTIONS = {
    "": NORMAL,
    "Skewed values (gamma, skewness 1)": stats.gamma(4),
    "Strongly skewed values (exponential, skewness 2)": stats.expon(),
}
DESIGNS = {
    "5 and 5 people": ((5, 5), (1, 1)),
    "20 and 20 people": ((20, 20), (1, 1)),
    "200 and 200 people": ((200, 200), (1, 1)),
    "10 and 40 people, 3 times the spread in the smaller group": ((10, 40), (3, 1)),
    "10 and 40 people, 3 times the spread in the larger group": ((10, 40), (1, 3)),
}


def run_replicate(
    sizes: tuple[int, int], sds: tuple[float, float], violation: str, rng: np.random.Generator
) -> Iterator[Outcome]:
    """Compare two groups with a true d of 0, and the same groups shifted to `TRUE_EFFECT`."""
    distribution = DISTRIBUTIONS[violation]
    first, second = (
        sd * (distribution.rvs(size, rng) - distribution.mean()) / distribution.std()
        for size, sd in zip(sizes, sds, strict=True)
    )
    shift = TRUE_EFFECT * np.sqrt(np.mean(np.square(sds)))
    # One seed lets the replicates share a run of the sampler, which does not depend on the values.
    null, shifted = (it.effect_size(first + x, second, seed=0) for x in (0, shift))
    is_detected, alternative = shifted.low > 0, f"d = {TRUE_EFFECT}"
    yield Outcome("`effect_size`, d = 0", not null.low <= 0 <= null.high, is_detected, alternative)
    is_missed = not shifted.low <= TRUE_EFFECT <= shifted.high
    yield Outcome(f"`effect_size`, {alternative}", is_missed, is_detected, alternative)


SCENARIOS = [
    Scenario(description, violation, 1000, partial(run_replicate, sizes, sds, violation))
    for violation in DISTRIBUTIONS
    for description, (sizes, sds) in DESIGNS.items()
    if "gamma" not in violation or sizes[0] != sizes[1]
]
