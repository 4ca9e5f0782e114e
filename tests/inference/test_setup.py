import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.inference.formulas.columns import merge_formulas

FRAME = pd.DataFrame(
    {
        "participant": np.repeat(list("abcdef"), 2),
        "group": np.repeat(list("xy"), 6),
        "the age": np.repeat([20, 31, 45, 27, 60, 38], 2),
        "cue": list("pq") * 6,
    }
)


@pytest.mark.parametrize(
    ("formulas", "expected"),
    [
        (["~ cue"], "~ cue"),
        (["~ 1"], None),
        (["~ group * cue", "~ group"], "~ group + cue + group:cue"),
        (["~ group * `the age` + cue"], "~ group + `the age` + cue + group:`the age`"),
        (["~ log(`the age`)", "~ C(group)"], "~ log(`the age`) + C(group)"),
    ],
)
def test_merge_formulas_deduplicates_terms(formulas, expected):
    assert merge_formulas(formulas, FRAME, np.ones(12, bool)) == expected


def test_inherited_noise_formula_prevents_spurious_rate_effect():
    """Simulated groups have the same rates; noise differs by group and correlates with rate."""
    rng = np.random.default_rng(0)
    log_k, noise_residual = np.tile(rng.normal([[-3.5], [0]], [[0.6], [0.1]], (2, 30)), 2)
    is_second_group = np.arange(60) >= 30
    noise = np.exp(-2.5 + 0.8 * (log_k + 3.5) + noise_residual + 1.2 * is_second_group)
    truth = pd.DataFrame({"k": np.exp(log_k), "noise": noise}, range(1, 61))
    delay_pairs = [(0, 4), (0, 13), (0, 52), (0, 104)]
    design = it.designs.crossed(
        delay_pairs, range(4, 100, 4), 100, unit="weeks", participants=60, seed=0
    )
    frame = it.simulate(design, "hyperbolic", truth, seed=0).frame
    choices = it.Choices(frame.assign(second=frame["participant"].astype(int) > 30), "weeks")

    def compute_effect_interval(**formulas):
        fit = it.fit(choices, "hyperbolic", formulas=formulas, fixed={"lapse": 0}, seed=0)
        return fit.population().loc["effect log_k:second[T.True]", ["low", "high"]]

    low, high = compute_effect_interval(k="~ second")
    assert low < 0 < high
    assert compute_effect_interval(k="~ second", noise="~ 1")["high"] < 0
