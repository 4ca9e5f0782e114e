"""Defaults that must not misread items, relabel units or merge tasks. All data are simulated."""

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.data import mcq
from intertemporal.errors import InputError

RESPONSES = [int(later / (1 + 0.01 * delay) > sooner) for sooner, later, delay in mcq.QUESTIONS]
EXPECTED_K = np.sqrt((75 / 55 - 1) / 61 * (35 / 24 - 1) / 29)


def build_wide(prefix, responses=RESPONSES):
    return pd.DataFrame([{"id": "a", **{f"{prefix}{n}": x for n, x in enumerate(responses, 1)}}])


def build_long(responses=RESPONSES):
    return pd.DataFrame({"subjectid": "a", "questionid": range(1, 28), "response": responses})


def build_points(unit="weeks", days_per_unit=7, participant="a"):
    delay = np.array([1, 4, 26, 52.0])
    rows = {
        "id": participant,
        "delay": delay,
        "indifference": 1 / (1 + 0.01 * days_per_unit * delay),
    }
    return it.read_indifference(pd.DataFrame(rows), unit)


def fit_daily_rates(points):
    return it.fit_indifference(points).participants("days")["k"].to_numpy()


@pytest.mark.parametrize(
    "table",
    [build_wide("SNACK"), build_wide("Q"), build_long().rename(columns={"subjectid": "id"})],
)
def test_unidentified_items_require_read_mcq(table):
    with pytest.raises(InputError, match="use read_mcq"):
        it.read_choices(table)
    assert it.score_mcq(table)["k"].item() == pytest.approx(EXPECTED_K)


@pytest.mark.parametrize("table", [build_wide("MCQ", [1] * 27), build_long([1] * 27)])
def test_constant_responses_require_later_argument(table):
    with pytest.raises(InputError, match="later=2"):
        it.score_mcq(table)
    assert it.score_mcq(table, later=2)["share_later"].item() == 0
    assert it.score_mcq(table, later=1)["share_later"].item() == 1


def test_nonstandard_label_preserves_item_order():
    def build_export(delay_text):
        labels = [f"${a} today or ${b} in {delay} days?" for a, b, delay in mcq.QUESTIONS]
        labels[10] = f"$11 today or $30 {delay_text}?"
        rows = [["Response ID", *labels[::-1]], ["R_1", *RESPONSES[::-1]]]
        return pd.DataFrame(rows, columns=["ResponseId", *(f"Q{n}" for n in range(1, 28))])

    assert it.score_mcq(build_export("in a week"))["k"].item() == pytest.approx(EXPECTED_K)
    with pytest.raises(InputError, match="next Friday"):
        it.score_mcq(build_export("next Friday"))


def test_mcq_losses_are_marked_and_scored():
    table = build_wide("MCQ", [1 - x for x in RESPONSES]).assign(task="loss")
    with pytest.raises(InputError, match="losses="):
        it.score_mcq(table)
    assert it.score_mcq(table, losses={"task": "loss"})["k"].item() == pytest.approx(EXPECTED_K)


def test_points_preserve_delay_unit(tmp_path):
    points = build_points()
    points.to_csv(tmp_path / "points.csv", index=False)
    tables = [
        it.read_indifference(points, "days"),
        it.read_indifference(points.drop(columns="delay_unit"), "days"),
        it.read_indifference(tmp_path / "points.csv", "days"),
        pd.read_csv(tmp_path / "points.csv"),
        pd.concat([points, build_points("days", 1, "b")]),
    ]
    for table in tables:
        assert fit_daily_rates(table) == pytest.approx(0.01, rel=1e-4)


def test_conflicting_units_raise():
    points = build_points()
    points.attrs["delay_unit"] = "days"
    with pytest.raises(InputError, match="states another unit"):
        it.auc(points)


def test_unit_column_under_another_header():
    table = pd.DataFrame({"delay": [3, 2], "span": ["days", "weeks"], "indifference": [0.9, 0.8]})
    with pytest.raises(InputError, match="'delay_unit': 'span'"):
        it.read_indifference(table, "days")
    assert list(it.read_indifference(table, "days", {"delay_unit": "span"})["delay"]) == [3, 14]


def test_log_area_is_independent_of_the_data_unit():
    weeks = build_points()
    axis = np.log1p([0, 7, 28, 182, 364])
    expected = np.trapezoid([1, *weeks["indifference"]], axis) / axis[-1]
    integrals = []
    for points in (weeks, it.read_indifference(weeks, "years")):
        assert it.auc(points, "log")["auc"].item() == pytest.approx(expected)
        fit = it.fit_indifference(points)
        area = fit.auc(list(points["delay"]), "log")["estimate"].item()
        assert area == pytest.approx(expected, rel=1e-4)
        integrals.append(fit.auc(scale="log")["estimate"].item())
    assert integrals[0] == pytest.approx(integrals[1], rel=1e-4)


@pytest.mark.parametrize(("name", "value"), [("delay_sooner", 0.5), ("probability", 0.5)])
def test_points_with_sooner_delay_or_probability_raise(name, value):
    table = build_points().assign(**{name: value})
    with pytest.raises(InputError, match=name):
        it.auc(table)
    assert len(it.auc(it.read_indifference(table, ignore_columns=name))) == 1


@pytest.mark.parametrize("labels", [["gain", "loss"], ["pre", "post"]])
def test_points_of_two_tasks_require_by(labels):
    points = build_points().assign(kind=labels * 2)
    with pytest.raises(InputError, match="by='kind'"):
        it.auc(points)
    assert len(it.auc(points, by="kind")) == 2


def test_sessions_require_by():
    rows = [
        ("a", session, offer, 0, 100, delay, int(offer < point))
        for session, point in {"pre": 25, "post": 85}.items()
        for delay in (20, 120)
        for offer in range(10, 100, 10)
    ]
    names = "participant when amount_sooner delay_sooner amount_later delay_later chose_later"
    choices = it.Choices(pd.DataFrame(rows, columns=names.split()), "days")
    for measure in (it.indifference_points, it.auc, it.measures.discount_factors):
        with pytest.raises(InputError, match="'when'"):
            measure(choices)
    points = it.indifference_points(choices, by="when")
    assert list(points["indifference"]) == pytest.approx([0.25, 0.25, 0.85, 0.85])
    assert "inconsistent" not in it.screen(choices)["flags"].item()


def test_censored_point_bounds_and_flag():
    trials = {"amount_sooner": [76, 78, 80], "delay_sooner": 0, "amount_later": 100}
    choices = it.Choices(pd.DataFrame({**trials, "delay_later": 10, "chose_later": 1}), "days")
    for censored, expected in {"low": 0.8, None: 0.9, "high": 1.0}.items():
        points = it.indifference_points(choices, censored=censored)
        assert points["indifference"].item() == pytest.approx(expected)
        assert points["censored"].item()
