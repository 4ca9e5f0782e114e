"""The five-trial adjusting-delay task."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.data.io.five_trial import compute_delay_ladder


def build_run(delays=(21, 730, 120, 60, 90), responses=(1, 0, 0, 1, 1), **columns):
    """Return a run at 3 weeks, 2 years, 4 months, 2 months and 3 months, in rounded days."""
    offer = {"amount_sooner": 500, "delay_sooner": 0, "amount_later": 1000}
    return pd.DataFrame({**offer, "delay_later": delays, "chose_later": responses, **columns})


def score_frame(frame, unit="days", **options):
    return it.score_adjusting_delay(it.Choices(frame, unit), **options)


def test_score_matches_reference_values():
    row = score_frame(build_run()).iloc[0]
    assert row["ed50"] == pytest.approx(np.sqrt(3 * 4) * 365.25 / 12)
    assert (row["k"], row["flag"]) == (1 / row["ed50"], "")
    choices = it.Choices(build_run(responses=(1, 0, 0, 1, 0)), "days")
    assert it.score_adjusting_delay(choices, "months")["ed50"].item() == pytest.approx(np.sqrt(6))


@pytest.mark.parametrize("amount", [1000, -1000])
def test_all_32_paths_recover_half_life(amount):
    delays = compute_delay_ladder("hours")
    assert (len(delays), delays[0], delays[15], delays[-1]) == (31, 1, 21 * 24, 25 * 8766)
    midpoints = np.sqrt(delays[:-1] * delays[1:])
    parameters = {"k": 1 / np.array([0.1, *midpoints, 1e7]), "noise": 1e-6}
    choices = it.adjusting_delay("hyperbolic", parameters, "hours", amount_later=amount, seed=1)
    assert choices.frame["step"].tolist() == [1, 2, 3, 4, 5] * 32
    table = it.score_adjusting_delay(choices)
    np.testing.assert_allclose(table["ed50"], [1, *midpoints, delays[-1]])
    assert ["bound" in flag for flag in table["flag"]] == [True, *[False] * 30, True]


def test_noisy_coding_simulation_is_reproducible():
    observer = {"alpha": 0.43, "nu": 0.6, "sigma": 0.8, "psi": 0.02}
    first, second = (
        it.adjusting_delay("noisy_coding", observer, "years", participants=500, seed=2)
        for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.frame, second.frame)
    half_life = np.log(2) ** (1 / 0.64) / 0.43 - 0.02
    assert 1 < half_life < 2
    assert it.score_adjusting_delay(first)["ed50"].median() == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize(
    ("frame", "unit", "message"),
    [
        (build_run(responses=(0, 1, 1, 0, 0)), "days", "trial 2: .* which answer means later"),
        (build_run(), "weeks", "trial 1: the delay is 21 weeks, but the procedure gives 3"),
        (build_run((21, 730, 120, 90, 60)), "days", "trial 4"),
        (build_run(amount_sooner=400), "days", "not half"),
        (pd.concat([build_run()] * 2), "days", "trial 6: the task has only five"),
    ],
)
def test_procedure_violation_raises(frame, unit, message):
    with pytest.raises(it.InputError, match=message):
        score_frame(frame, unit)


def test_incomplete_run_is_not_scored():
    runs = [
        build_run(participant="quit")[:3],
        build_run(responses=(1, np.nan, 0, 1, 1), participant="skipped"),
        build_run((21, 21, 730, 120, 60, 90), (np.nan, 1, 0, 0, 1, 1), participant="asked again"),
        build_run(responses=np.nan, participant="absent"),
    ]
    table = score_frame(pd.concat(runs))
    np.testing.assert_allclose(table["ed50"], [np.nan, np.nan, 105.4386, np.nan], rtol=1e-6)
    assert ["missing" in flag for flag in table["flag"]] == [True, True, False, True]
    assert score_frame(runs[-1])["ed50"].isna().all()


def test_runs_are_grouped_by_column():
    two_runs = pd.concat([build_run(run="a"), build_run(responses=(1, 0, 0, 1, 0), run="b")])
    ed50 = score_frame(two_runs, by="run")["ed50"]
    assert ed50["1", "a"] / ed50["1", "b"] == pytest.approx(np.sqrt(2))


SOONER_TEXT, LATER_TEXT = "${e://Field/Currency}$e{ e://Field/Amount / 2 } now", "$1,000 in  {}"
RUNS = {
    "R_a": {16: "3 weeks", 24: None, 20: "4 months", 22: None, 21: None},
    "R_b": {16: None, 8: None, 4: "4 hours", 6: "9 hours", 7: "12 hours"},
    "R_quit": {16: "3 weeks"},
    "R_absent": {},
}
EXPECTED_ED50 = [np.sqrt(4 * 6) * 365.25 / 12, np.sqrt(0.5), np.nan, np.nan]


def build_template(has_text_responses=True):
    """Return a Qualtrics export with a column for each delay, empty unless it was presented."""

    def format_cell(delay_label):
        return (
            (LATER_TEXT.format(delay_label) if delay_label else SOONER_TEXT)
            if has_text_responses
            else str(1 + bool(delay_label))
        )

    response_rows = [
        {f"I{n}": format_cell(delay_label) for n, delay_label in run.items()}
        for run in RUNS.values()
    ]
    table = pd.DataFrame(response_rows, columns=[f"I{n}" for n in range(1, 32)])
    table = table.assign(**{"I16-Timing_Page Submit": "3.2"}, ResponseId=[*RUNS], Amount="1000")
    header_rows = pd.DataFrame([["Which?"] * 34, ['{"ImportId":"x"}'] * 34], columns=table.columns)
    return pd.concat([header_rows, table], ignore_index=True)


@pytest.mark.parametrize(("has_text_responses", "options"), [(True, {}), (False, {"later": 2})])
def test_qualtrics_template_is_read(tmp_path, has_text_responses, options):
    build_template(has_text_responses).assign(added_by_the_lab="x").to_csv(
        tmp_path / "survey.csv", index=False
    )
    table = it.score_adjusting_delay(tmp_path / "survey.csv", **options)
    assert table.index.tolist() == [*RUNS]
    np.testing.assert_allclose(table["ed50"], EXPECTED_ED50)
    choices = it.read_choices(tmp_path, "hours", **options)
    participant_trials = choices.participant("R_b").frame
    assert participant_trials["delay_later"].tolist() == pytest.approx([504, 24, 4, 9, 12])
    assert participant_trials.iloc[2, [1, 2, 3, 5]].tolist() == [500, 0, 1000, 1]
    assert (participant_trials["step"].tolist(), choices.layout) == (
        [1, 2, 3, 4, 5],
        "five-trial task, wide",
    )


def test_template_amount_can_be_passed_as_constant():
    table = build_template().drop(columns="Amount")
    with pytest.raises(it.InputError, match="missing columns: Amount"):
        it.read_choices(table)
    choices = it.read_choices(table, constants={"amount_later": "$100"})
    assert set(choices.frame["amount_sooner"]) == {50}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (build_template(False), {}, "cannot tell which"),
        (build_template(False), {"later": 1}, "which answer means later"),
        (
            build_template().replace(LATER_TEXT.format("4 months"), "$9 in 5 months"),
            {},
            "'I20'.*not the delay",
        ),
        (
            build_template().replace(SOONER_TEXT, "$500 for sure"),
            {},
            "neither 'later' nor 'sooner'",
        ),
    ],
)
def test_invalid_template_raises(table, options, message):
    with pytest.raises(it.InputError, match=message):
        it.score_adjusting_delay(table, **options)
