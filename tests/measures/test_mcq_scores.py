"""MCQ-27 scores, against worked examples, a reference loop, and published estimates."""

from statistics import geometric_mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it

ITEMS_BY_RATE = [
    13,
    1,
    9,
    20,
    6,
    17,
    26,
    24,
    12,
    22,
    16,
    15,
    3,
    10,
    2,
    18,
    21,
    25,
    5,
    14,
    23,
    7,
    8,
    19,
]
ITEMS_BY_RATE += [11, 27, 4]
STEEP, SHALLOW = "000110110010000000100000001", "011110110111011111101110111"


def build_wide_table(*rows):
    responses = [[np.nan if x == "." else int(x) for x in row] for row in rows]
    table = pd.DataFrame(responses, columns=[f"MCQ{i}" for i in range(1, 28)])
    return table.assign(id=[f"p{i}" for i in range(len(rows))])


def build_choices(row):
    return it.Choices(it.designs.mcq().frame.assign(chose_later=list(map(int, row))), "days")


def mask_items(row, *items):
    return "".join("." if i in items else x for i, x in enumerate(row, 1))


def test_reference_scores():
    table = it.score_mcq(build_wide_table(STEEP, SHALLOW, "0" * 27, "1" * 27))
    np.testing.assert_allclose(table["k"], [0.065212, 0.000399, 0.249423, 0.000158], atol=5e-7)
    np.testing.assert_allclose(table["consistency"], [26 / 27, 26 / 27, 1, 1])
    sizes = [[0.025565, 0.063690, 0.064947], [0.000633, 0.001589, 0.000251]]
    np.testing.assert_allclose(table[["k_small", "k_medium", "k_large"]][:2], sizes, atol=5e-7)
    assert ["bound" in flag for flag in table["flag"]] == [False, False, True, True]


@settings(max_examples=20)
@given(st.lists(st.integers(0, 1), min_size=27, max_size=27))
def test_score_matches_reference_loop(row):
    items = it.designs.mcq().frame.set_index("item").loc[ITEMS_BY_RATE]
    rates = ((items["amount_later"] / items["amount_sooner"] - 1) / items["delay_later"]).tolist()
    responses = [row[item - 1] for item in ITEMS_BY_RATE]
    counts = [responses[:cut].count(0) + responses[cut:].count(1) for cut in range(28)]
    padded_rates = [rates[0], *rates, 0.25]
    best_rates = [
        geometric_mean(padded_rates[cut : cut + 2])
        for cut in range(28)
        if counts[cut] == max(counts)
    ]
    scores = it.score_mcq(build_choices(row)).iloc[0]
    assert scores["k"] == pytest.approx(geometric_mean(best_rates))
    assert scores["consistency"] == max(counts) / 27


def test_invariance_to_source_type(tmp_path):
    table = build_wide_table(STEEP, SHALLOW)
    long_table = table.melt("id", var_name="questionid", value_name="response")
    long_table = long_table.rename(columns={"id": "subjectid"}).sample(frac=1, random_state=1)
    table.to_csv(tmp_path / "wide.csv", index=False)
    long_table.to_csv(tmp_path / "long.csv", index=False)
    choices = it.read_mcq(table)
    shuffled = it.Choices(choices.frame.drop(columns="item")[::-1], "days").to_unit("weeks")
    for source in (long_table, *tmp_path.iterdir(), [table[:1], table[1:]], choices, shuffled):
        pd.testing.assert_frame_equal(it.score_mcq(source).sort_index(), it.score_mcq(table))
    recoded = table.replace({1: 2, 0: 1})
    pd.testing.assert_frame_equal(it.score_mcq(recoded, later=2), it.score_mcq(table))


def test_missing_response_propagates_nan():
    row = it.score_mcq(build_wide_table(mask_items(STEEP, 13))).iloc[0]
    assert row[["k", "consistency", "k_small"]].isna().all()
    assert row["k_large"] == pytest.approx(0.064947, abs=5e-7)
    assert (row["missed"], row["imputed"], row["flag"][:10]) == (1, 0, "not scored")


def test_imputation_requires_agreement_within_rank():
    # Items 5, 14 and 23 share a rank, and the responses to 5 and 23 differ.
    rows = [mask_items(STEEP, *items) for items in [(13, 4), (14,), (13, 1, 9)]]
    table = it.score_mcq(build_wide_table(*rows), impute=True)
    np.testing.assert_allclose(table["k"], [0.065212, np.nan, np.nan], atol=5e-7)
    assert table["imputed"].tolist() == [2, 0, 0]


def test_noiseless_recovery_within_half_rank():
    k = np.geomspace(0.0002, 0.24, 40)
    parameters = pd.DataFrame({"k": k, "noise": 1e-9})
    scores = it.score_mcq(it.simulate(it.designs.mcq(), "hyperbolic", parameters, "days", seed=1))
    assert np.abs(np.log(scores["k"] / k)).max() < np.log(2.7) / 2


def test_merged_sessions_and_unknown_items_raise():
    frames = [build_choices(x).frame.assign(session=i) for i, x in enumerate([STEEP, SHALLOW])]
    two_sessions = it.Choices(pd.concat(frames), "days")
    with pytest.raises(it.InputError, match="by='session'"):
        it.score_mcq(two_sessions)
    assert it.score_mcq(two_sessions, by="session")["k"]["1", 1] == pytest.approx(
        0.000399, abs=5e-7
    )
    with pytest.raises(it.InputError, match="no item of the MCQ-27"):
        it.score_mcq(it.Choices(frames[0], "weeks"))
    with pytest.raises(it.InputError, match=r"`participants` must be an integer.*got 0"):
        it.designs.mcq(0)


def test_scores_agree_with_veillard_and_vincent(load_study):
    scores = it.score_mcq(load_study("veillard2020"))
    published = it.datasets.published_estimates("veillard2020")["logk_money"][scores.index]
    assert len(scores) == 385
    assert np.corrcoef(np.log(scores["k"]), published)[0, 1] > 0.95
    assert np.abs(np.log(scores["k"]) - published).max() < np.log(2.5)  # one rank


def test_hyperbolic_k_agrees_with_castrellon(load_study):
    frame = load_study("castrellon2019").frame
    frame = frame.assign(participant=frame["participant"] + "/" + frame["run"].astype(str))
    options = {"rule": "difference", "link": "logit", "fixed": {"lapse": 0}}
    with pytest.warns(it.FitWarning):
        fit = it.fit(it.Choices(frame, "days"), "hyperbolic", "ml", **options)
    log_error = np.log(fit.participants()["k"] / frame.groupby("participant")["k"].first()).abs()
    identified_errors = log_error[fit.flags["k"] == ""]
    assert len(identified_errors) >= 45
    assert identified_errors.max() < 0.05
    assert log_error.median() < 1e-3


def test_by_separates_sessions_in_one_file(tmp_path):
    table = build_wide_table(STEEP, SHALLOW, SHALLOW).assign(
        id=[*"aab"], visit=["pre", "post", "pre"]
    )
    long_table = table.melt(["id", "visit"], var_name="questionid", value_name="response")
    for frame in (table, long_table):
        frame.to_csv(tmp_path / "s.csv", index=False)
        with pytest.raises(it.InputError, match="by='session'"):
            it.score_mcq(tmp_path)
        expected = {("a", "pre"): 0.065212, ("a", "post"): 0.000399, ("b", "pre"): 0.000399}
        assert it.score_mcq(tmp_path, by="visit")["k"].to_dict() == pytest.approx(
            expected, abs=5e-7
        )


def test_trials_are_scored_without_item_numbers():
    trials = build_choices(STEEP).frame.iloc[::-1, :6]
    toolbox = trials.set_axis(["participant", "A", "DA", "B", "DB", "R"], axis=1)
    for table in (it.score_mcq(trials), it.score_mcq(toolbox, delay_unit="days")):
        assert table["k"].item() == pytest.approx(0.065212, abs=5e-7)
    with pytest.raises(it.InputError, match=r"row 26.*no item of the MCQ-27"):
        it.score_mcq(trials.eval("delay_later = delay_later / 7"))
