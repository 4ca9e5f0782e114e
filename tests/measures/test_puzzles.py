"""The tests of present bias, subadditivity and strongly decreasing impatience."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it
from intertemporal.measures import (
    decreasing_impatience_test,
    discount_factors,
    present_bias_test,
    split_factors,
    subadditivity_test,
)
from intertemporal.measures.comparisons import flipped_signs

HYPOTHESIS_TESTS = [present_bias_test, decreasing_impatience_test, subadditivity_test]
OBSERVER_PARAMETERS = {"alpha": 0.43, "nu": 0.6, "sigma": 0.8, "psi": 0.1}


def build_choices(responses_by_participant, offers=(10, 20, 30, 40)):
    """Build choices from {participant: {wait: responses}}, with a letter per offer against 50."""
    rows = [
        (participant, y, start, 50, end, letter == "L")
        for participant, waits in responses_by_participant.items()
        for (start, end), responses in waits.items()
        for y, letter in zip(offers, responses, strict=True)
    ]
    columns = ["participant", "amount_sooner", "delay_sooner", "amount_later", "delay_later"]
    return it.Choices(pd.DataFrame(rows, columns=[*columns, "chose_later"]), "weeks")


def simulate_responses(waits, **options):
    design = it.designs.crossed(waits, [30, 45], 50, unit="weeks", seed=1, **options)
    return it.simulate(design, "exponential", {"k": 0.02, "noise": 0.1}, seed=1)


@cache
def simulate_classroom(model="noisy_coding", **parameters):
    design = it.designs.classroom(175, seed=1)
    return it.simulate(design, model, parameters or OBSERVER_PARAMETERS, "years", seed=1)


def test_comparisons_match_paper():
    assert list(present_bias_test(simulate_classroom()).index) == [
        ("0 to 6", "6 to 12"),
        ("0 to 12", "12 to 24"),
    ]
    assert list(decreasing_impatience_test(simulate_classroom()).index) == list(
        combinations(["6 to 12", "12 to 18", "18 to 24"], 2)
    )
    assert list(subadditivity_test(simulate_classroom()).index) == [
        ("0 to 12", "0 to 6, 6 to 12"),
        ("0 to 24", "0 to 12, 12 to 24"),
        ("0 to 24", "0 to 6, 6 to 12, 12 to 18, 18 to 24"),
        ("12 to 24", "12 to 18, 18 to 24"),
    ]


def test_chain_search_skips_incomplete_branch():
    waits = [(1, 3), (1, 2), (2, 5), (5, 9), (3, 4), (1, 9)]
    result = subadditivity_test(simulate_responses(waits, participants=3))
    assert list(result.index) == [("1 to 9", "1 to 2, 2 to 5, 5 to 9")]


def test_present_bias_reference_values():
    # Five participants are more patient later, so p = 1/2⁵. The sixth has an effect of 0.
    later = ["LLSS", "LLLS", "LLLL", "LLSS", "LLSS", "LSSS"]
    responses_by_participant = {
        participant: {(0, 6): "LSSS", (6, 12): responses}
        for participant, responses in enumerate(later)
    }
    (row,) = present_bias_test(build_choices(responses_by_participant)).itertuples()
    assert (row.participants, row.effect, row.p_value) == pytest.approx((6, 8 / 24, 1 / 32))


def test_holm_correction_reference_values():
    waits = {(0, 6): "LSSS", (6, 12): "LLSS", (0, 12): "LSSS"}
    responses_by_participant = {
        participant: waits | {(12, 24): "LLSS" if participant < 3 else "LSSS"}
        for participant in range(5)
    }
    table = present_bias_test(build_choices(responses_by_participant))
    np.testing.assert_allclose(table[["p_value", "p_holm"]], [[1 / 32, 1 / 16], [1 / 8, 1 / 8]])


def test_present_bias_ignores_unpaired_offers():
    participants = range(20)
    now = build_choices(
        {participant: {(0, 6): "LLSSSS"} for participant in participants}, (10, 20, 30, 40, 45, 48)
    )
    later = build_choices(
        {participant: {(6, 12): "LLLSS"} for participant in participants}, (5, 10, 20, 30, 40)
    )
    combined = it.Choices(pd.concat([now.frame, later.frame]), "weeks")
    assert present_bias_test(combined)[["effect", "p_value"]].to_numpy().tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("first", "second", "whole", "gap"),
    [
        ("LLLS", "LLLS", "LLSS", np.log(0.5 / 0.49)),
        ("LLLS", "LLSS", "LSSS", np.log(0.3 / 0.35)),
        ("LSSS", "LSSS", "LSSS", np.nan),  # the chain's 0.09 is below the lowest offer
        ("LLLS", "LLLS", "LLLS", np.nan),  # no chain could reach 0.7, which is above 0.8²
        ("LLLL", "LLLS", "LLSS", np.log(0.5 / 0.7)),  # the first part may be undiscounted
        ("LLLL", "LSSS", "LLSS", 0),  # a censored part caps the gap at 0
        ("LLSS", "LLSS", "SLSS", 0),  # so does a whole censored from below
    ],
)
def test_gap_reference_values(first, second, whole, gap):
    table = split_factors(build_choices({"a": {(0, 6): first, (6, 12): second, (0, 12): whole}}))
    np.testing.assert_allclose(table["gap"], [gap])


@pytest.mark.parametrize(("effect_count", "tolerance"), [(9, 1e-9), (16, 0.02)])
def test_sign_flip_matches_scipy_permutation_test(effect_count, tolerance):
    effects = np.random.default_rng(1).normal(0.3, 1, effect_count)
    exact = stats.permutation_test(
        [effects], np.mean, permutation_type="samples", alternative="greater", n_resamples=np.inf
    )
    assert flipped_signs(effects) == pytest.approx(exact.pvalue, abs=tolerance)


def test_offer_grid_causes_no_false_subadditivity():
    waits = [(0, 6), (6, 12), (0, 12)]
    design = it.designs.crossed(waits, range(33, 50), 50, unit="weeks", participants=3000, seed=1)
    rates = np.random.default_rng(2).uniform(0.6, 1.1, 3000)
    parameters = pd.DataFrame({"k": rates, "noise": 0.01}, design.participants)
    choices = it.simulate(design, "exponential", parameters, "years", seed=3)
    assert subadditivity_test(choices)["p_value"].item() > 0.01
    rank_test = stats.wilcoxon(split_factors(choices)["gap"], alternative="greater")
    assert rank_test.pvalue < 0.01


def test_p_value_is_nan_when_all_are_excluded():
    waits = dict.fromkeys([(0, 6), (6, 12), (0, 12)], "SSSS")
    table = subadditivity_test(build_choices({"a": waits, "b": waits}))
    np.testing.assert_array_equal(table, [[0, 2, np.nan, np.nan, np.nan]])


@pytest.mark.parametrize("test", HYPOTHESIS_TESTS)
def test_invariance_to_units_and_sign(test):
    frame = simulate_classroom().to_unit("years").frame
    frame[["amount_sooner", "amount_later"]] *= -0.01
    frame["chose_later"] = 1 - frame["chose_later"]
    np.testing.assert_allclose(test(it.Choices(frame, "years")), test(simulate_classroom()))


@pytest.mark.parametrize("test", HYPOTHESIS_TESTS)
def test_participant_count_per_comparison(test):
    table = test(simulate_classroom().select("participant != '1' or delay_later != 12"))
    participant_counts = table["participants"] + table.get("left_out", 0)
    assert set(participant_counts) == ({174} if test is present_bias_test else {174, 175})


@pytest.mark.parametrize("test", HYPOTHESIS_TESTS)
def test_untestable_data_raise(test):
    with pytest.raises(it.InputError, match=r"cannot be tested.*It needs"):
        test(simulate_responses([(0, 6), (0, 12), (6, 24)], participants=5))
    between_subjects = {str(wait): {wait: "LLSS"} for wait in [(0, 6), (6, 12), (12, 18), (0, 12)]}
    with pytest.raises(it.InputError, match="cannot be tested"):
        test(build_choices(between_subjects))
    with pytest.raises(it.InputError, match="only one participant"):
        test(simulate_classroom().participant(1))
    with pytest.raises(it.InputError, match="No answered trial"):
        test(it.designs.classroom(2))
    with pytest.raises(it.InputError, match="read_choices"):
        test(simulate_classroom().frame)


def test_wait_and_comparison_limits():
    with pytest.raises(it.InputError, match="different waits"):
        present_bias_test(simulate_responses([(0, end) for end in range(1, 2002)]))
    for test in HYPOTHESIS_TESTS[1:]:
        with pytest.raises(it.InputError, match="comparisons, and the limit"):
            test(simulate_responses(list(combinations(range(30), 2))))


@pytest.mark.parametrize(
    ("model", "parameters", "expected"),
    [
        ("noisy_coding", OBSERVER_PARAMETERS, [True, False, True]),
        ("noisy_coding", OBSERVER_PARAMETERS | {"psi": 0}, [False, False, True]),
        ("quasi_hyperbolic", {"beta": 0.95, "k": 0.6, "noise": 0.05}, [True, False, False]),
        ("hyperbolic", {"k": 2, "noise": 0.05}, [True, True, False]),
    ],
)
def test_sensitivity_and_specificity_by_model(model, parameters, expected):
    choices = simulate_classroom(model, **parameters)
    assert [test(choices)["p_holm"].min() < 0.001 for test in HYPOTHESIS_TESTS] == expected


# Exponential discounters: the median rate per year, the SD of its log, the noise, the lapse.
POPULATIONS = {
    "within the offers": (0.85, 0.15, 0.03, 0),
    "varied": (0.8, 0.8, 0.06, 0.02),
    "impatient": (2.2, 0.5, 0.06, 0.03),
    "patient and noisy": (0.25, 0.5, 0.1, 0.02),
}
STUDY_COUNT, PARTICIPANT_COUNT = 100, 30


@cache
def simulate_null_studies(population):
    """Simulate studies of exponential discounters on the classroom design's first 18 weeks."""
    k, log_rate_sd, noise, lapse = POPULATIONS[population]
    waits = [(0, 6), (6, 12), (12, 18), (0, 12)]
    design = it.designs.crossed(
        waits,
        range(33, 50),
        50,
        unit="weeks",
        participants=STUDY_COUNT * PARTICIPANT_COUNT,
        repeats=22,
        seed=2,
    )
    rates = k * np.exp(
        log_rate_sd * np.random.default_rng(3).standard_normal(STUDY_COUNT * PARTICIPANT_COUNT)
    )
    parameters = pd.DataFrame({"k": rates, "noise": noise, "lapse": lapse}, design.participants)
    frame = it.simulate(design, "exponential", parameters, "years", seed=4).frame
    return [
        it.Choices(rows, "weeks")
        for _, rows in frame.groupby(frame.index // (PARTICIPANT_COUNT * 90))
    ]


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("test", HYPOTHESIS_TESTS)
def test_false_positive_rate_is_nominal(test, population):
    p_values = np.array(
        [test(choices)["p_value"].iloc[0] for choices in simulate_null_studies(population)]
    )
    # The guards against censoring may only lower the rate, and only where there is censoring.
    is_conservative = test is subadditivity_test and population != "within the offers"
    for level in (0.05, 0.25):
        low, high = stats.binom.interval(0.999, STUDY_COUNT, level)
        assert (0 if is_conservative else low) <= (p_values < level).sum() <= high


@pytest.mark.parametrize("population", ["impatient", "patient and noisy"])
def test_unguarded_gaps_inflate_false_positive_rate(population):
    p_values = []
    for choices in simulate_null_studies(population)[:20]:
        table = split_factors(choices)
        gaps = np.log(table["direct"] / table["chained"])
        p_values.append(stats.wilcoxon(gaps, alternative="greater").pvalue)
    assert sum(p < 0.05 for p in p_values) > stats.binom.ppf(0.999, 20, 0.05)
    assert discount_factors(choices).groupby("participant")["censored"].any().mean() > 0.5


def test_subadditivity_ignores_catch_trials():
    waits, offers = [(0, 6), (6, 12), (0, 12)], [2, *range(50, 100, 4), 200]
    design = it.designs.crossed(waits, offers, 100, unit="weeks", participants=40, seed=0)
    parameters = pd.DataFrame({"k": np.geomspace(0.03, 0.3, 40), "noise": 0.05}, range(1, 41))
    choices = it.simulate(design, "exponential", parameters, seed=1)
    without_catch_trials = choices.select("50 <= amount_sooner < 100")
    pd.testing.assert_frame_equal(split_factors(choices), split_factors(without_catch_trials))
    assert subadditivity_test(choices)["p_value"].item() > 0.05
