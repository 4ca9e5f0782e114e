import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

import intertemporal as it
from intertemporal.measures import chained_discount, direct_discount, discount_factors

seeded_settings = settings(derandomize=True, deadline=None, max_examples=30, database=None)
response_lists = st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=30)


def build_trials(responses, sooner=(10, 20, 30, 40), later=50, start=0, end=6, participant="1"):
    """Build trials from `responses`, with a letter for each: L(ater), S(ooner) or - (missed)."""
    return pd.DataFrame(
        {
            "participant": participant,
            "amount_sooner": list(sooner),
            "delay_sooner": start,
            "amount_later": later,
            "delay_later": end,
            "chose_later": [{"L": 1, "S": 0, "-": np.nan}[letter] for letter in responses],
        }
    )


def build_choices(*frames):
    return it.Choices(pd.concat(frames), "weeks")


def compute_single_factor(*frames):
    (row,) = discount_factors(build_choices(*frames)).itertuples()
    return row


def build_trials_from_pairs(pairs, scale=1):
    letters = ["L" if later else "S" for _, later in pairs]
    return build_trials(letters, [scale * y for y, _ in pairs], scale * 13)


@pytest.mark.parametrize(
    ("responses", "factor", "low", "high", "censored"),
    [
        ("LLSS", 0.5, 0.4, 0.6, False),
        ("LSSS", 0.3, 0.2, 0.4, False),
        ("L-SS", 0.4, 0.2, 0.6, False),
        ("LSLS", 0.5, 0.2, 0.8, False),  # the cuts at 0.3 and 0.7 each misclassify one response
        ("LLLL", 0.8, 0.8, np.inf, True),
        ("SSSS", 0.2, 0.0, 0.2, True),
        ("SLSS", 0.35, 0.0, 0.6, True),  # the cut below every offer ties with that at 0.5
    ],
)
def test_factor_reference_values(responses, factor, low, high, censored):
    row = compute_single_factor(build_trials(responses))
    assert (row.factor, row.low, row.high) == pytest.approx((factor, low, high))
    assert row.censored == censored


def test_factor_is_robust_to_one_outlier():
    assert compute_single_factor(build_trials("LSLLLSS", range(10, 45, 5))).factor == pytest.approx(
        0.65
    )


def test_repeats_have_equal_weight():
    assert compute_single_factor(
        build_trials("LLSS"), build_trials("LL", [30, 30])
    ).factor == pytest.approx(0.7)


def test_factor_for_losses():
    # At a factor of 0.7 the later loss weighs 35, so only a sooner loss of 40 is worse.
    row = compute_single_factor(build_trials("SSSL", [-10, -20, -30, -40], -50))
    assert (row.factor, row.low, row.high) == pytest.approx((0.7, 0.6, 0.8))


def test_factor_can_exceed_one():
    assert compute_single_factor(build_trials("LLS", [45, 55, 65])).factor == pytest.approx(1.2)


def test_switch_above_zero_offer_is_not_censored():
    row = compute_single_factor(build_trials("LSS", [0, 10, 20]))
    assert (row.factor, row.low, row.high) == pytest.approx((0.1, 0, 0.2))
    assert not row.censored


def test_equal_ratios_merge_despite_rounding_error():
    assert 0.3 / 0.4 != 3 / 4
    row = compute_single_factor(
        build_trials("LLS", [0.1, 0.3, 0.38], 0.4), build_trials("S", [3], 4)
    )
    assert (row.low, row.high) == pytest.approx((0.25, 0.95))


def test_trials_without_ratio_are_ignored():
    extra_trials = [
        build_trials("S", [-5], 50),
        build_trials("L", [5], 0),
        build_trials("L", [0], 0),
    ]
    assert compute_single_factor(build_trials("LLSS"), *extra_trials).factor == pytest.approx(0.5)


@pytest.mark.parametrize("trials", [build_trials("----"), build_trials("L", [-5], 50)])
def test_no_usable_trial_raises(trials):
    with pytest.raises(it.InputError, match="No answered trial"):
        discount_factors(build_choices(trials))


@seeded_settings
@given(response_lists)
def test_bounds_match_isotonic_regression(pairs):
    trials = build_trials_from_pairs(pairs)
    proportions = trials.groupby("amount_sooner")["chose_later"].agg(["mean", "size"])
    fit = isotonic_regression(proportions["mean"], weights=proportions["size"], increasing=False).x
    ratio = proportions.index.to_numpy() / 13
    low = ratio[fit > 0.5 + 1e-9].max(initial=0)
    high = ratio[fit < 0.5 - 1e-9].min(initial=np.inf)
    row = compute_single_factor(trials)
    assert (row.low, row.high) == pytest.approx((low, high))
    assert row.low <= row.factor <= row.high
    assert row.censored == (low == 0 or high == np.inf)


@seeded_settings
@given(response_lists, st.sampled_from([0.01, 1.1, 100]))
def test_invariance_to_scale_order_and_sign(pairs, scale):
    expected = discount_factors(build_choices(build_trials_from_pairs(pairs)))
    mirrored = build_trials_from_pairs([(y, not later) for y, later in pairs], -scale)
    for trials in (build_trials_from_pairs(pairs[::-1], scale), mirrored):
        pd.testing.assert_frame_equal(discount_factors(build_choices(trials)), expected)


def test_participant_grouping_and_order():
    choices = build_choices(
        build_trials("LLLS", participant="10"),
        build_trials("LSSS", participant="007"),
        build_trials("----", participant="2"),
    )
    assert discount_factors(choices)["participant"].tolist() == ["10", "007"]
    for table in (direct_discount(choices), chained_discount(choices, 6)):
        assert table.index.tolist() == ["10", "007", "2"]
        np.testing.assert_allclose(table[6], [0.7, 0.3, np.nan])


@pytest.fixture
def choices():
    return build_choices(
        build_trials("LLLS"),
        build_trials("LLSS", start=6, end=12),
        build_trials("LSSS", start=12, end=18),
        build_trials("LLSS", end=12),
        build_trials("LLLS", start=24, end=30),
    )


def test_direct_discount_uses_only_immediate_waits(choices):
    table = direct_discount(choices)
    assert table.loc["1"].to_dict() == pytest.approx({0: 1, 6: 0.7, 12: 0.5})
    assert table.columns.name == "delay (weeks)"


def test_chained_discount_multiplies_links_until_gap(choices):
    chain = chained_discount(choices, 6).loc["1"]
    assert chain.to_dict() == pytest.approx({0: 1, 6: 0.7, 12: 0.35, 18: 0.105})


@pytest.mark.parametrize(("unit", "step"), [("days", 42), ("years", 42 / 365.25)])
def test_chained_discount_unit_invariance(choices, unit, step):
    table = chained_discount(choices.to_unit(unit), step)
    np.testing.assert_allclose(table, [[1, 0.7, 0.35, 0.105]])
    np.testing.assert_allclose(table.columns, step * np.arange(4))


def test_missing_link_affects_one_participant(choices):
    incomplete_trials = [
        build_trials("LLLS", participant="2"),
        build_trials("LLLS", start=12, end=18, participant="2"),
    ]
    table = chained_discount(build_choices(choices.frame, *incomplete_trials), 6)
    np.testing.assert_allclose(table, [[1, 0.7, 0.35, 0.105], [1, 0.7, np.nan, np.nan]])


@pytest.mark.parametrize("step", [5, 0, -6, np.nan, np.inf])
def test_invalid_step_raises(choices, step):
    with pytest.raises(it.InputError, match="as `step`"):
        chained_discount(choices, step)


@pytest.mark.parametrize(
    ("censored", "direct", "chained"),
    [("keep", 0.2, 0.7 * 0.8), ("low", 0, 0.7 * 0.8), ("high", 0.2, np.inf)],
)
def test_censored_option_selects_substitute(censored, direct, chained):
    choices = build_choices(
        build_trials("LLLS"), build_trials("LLLL", start=6, end=12), build_trials("SSSS", end=12)
    )
    np.testing.assert_allclose(direct_discount(choices, censored=censored), [[1, 0.7, direct]])
    np.testing.assert_allclose(chained_discount(choices, 6, censored=censored), [[1, 0.7, chained]])


def test_censored_factor_requires_option():
    choices = build_choices(
        build_trials("LLLS"), build_trials("LLSS", start=6, end=12), build_trials("SSSS", end=12)
    )
    with pytest.raises(it.InputError, match="1 of these 2 discount factors lie beyond"):
        direct_discount(choices)
    assert chained_discount(choices, 6).loc["1", 12] == pytest.approx(0.35)
    with pytest.raises(it.InputError, match="2 of these 2"):
        chained_discount(
            build_choices(build_trials("SSSS"), build_trials("LLLL", start=6, end=12)), 6
        )
    with pytest.raises(it.InputError, match="keep, low, high"):
        direct_discount(choices, censored="drop")


def test_direct_discount_requires_immediate_option():
    with pytest.raises(it.InputError, match="No sooner option is immediate"):
        direct_discount(build_choices(build_trials("LLSS", start=6, end=12)))


def test_dataframe_input_raises():
    with pytest.raises(it.InputError, match="read_choices"):
        discount_factors(build_trials("LLSS"))


@pytest.mark.parametrize(
    ("model", "parameters", "direct", "chained"),
    [
        ("hyperbolic", {"k": 0.05, "noise": 1e-6}, 1 / 1.6, 1 / 1.6),
        # With σ = ν the exponent β is ½.
        (
            "noisy_coding",
            {"alpha": 0.02, "nu": 1e-6, "sigma": 1e-6, "psi": 0},
            np.exp(-(0.24**0.5)),
            np.exp(-2 * 0.12**0.5),
        ),
    ],
)
def test_noiseless_recovery_within_grid_resolution(model, parameters, direct, chained):
    waits = [(0, 6), (6, 12), (0, 12)]
    design = it.designs.crossed(waits, range(1, 1000), 1000, unit="weeks", seed=1)
    responses = it.simulate(design, model, parameters, seed=1)
    assert direct_discount(responses).loc["1", 12] == pytest.approx(direct, abs=0.0005)
    assert chained_discount(responses, 6).loc["1", 12] == pytest.approx(chained, abs=0.001)
