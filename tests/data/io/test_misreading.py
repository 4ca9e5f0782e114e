"""Simulated inputs that must be read correctly or rejected, and similar valid ones."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from intertemporal.data import Choices, read_choices, read_mcq
from intertemporal.errors import InputError


def make_trials(seed=0, row_count=24, **columns):
    rng = np.random.default_rng(seed)
    sooner, delay = rng.integers(10, 100, row_count), rng.choice([7, 30, 90], row_count)
    options = {
        "amount_sooner": sooner,
        "delay_sooner": 0,
        "amount_later": 100,
        "delay_later": delay,
    }
    answers = (100 / (1 + 0.02 * delay) > sooner).astype(int)
    extras = {
        name: np.resize(np.array(x, object), row_count) if isinstance(x, list) else x
        for name, x in columns.items()
    }
    return pd.DataFrame({**options, "chose_later": answers, **extras})


def write_files(directory, frames):
    for name, frame in frames.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(directory / name, index=False, sep="\t" if name.endswith("tsv") else ",")
    return directory


def read_with_suggested_argument(source, argument, **options):
    """Assert an `InputError`, then read with the first value that it suggests for `argument`."""
    with pytest.raises(InputError) as error:
        read_choices(source, "days", **options)
    value = re.search(rf"{argument}=({{.*?}}|\[.*?]|'.*?')", str(error.value))[1]
    return read_choices(source, "days", **options | {argument: ast.literal_eval(value)})


@pytest.mark.parametrize(
    "columns",
    [
        {"probability": [100, 40]},
        {"LLProb": [1, 0.25]},
        {"p_win": [None, 0.5]},
        {"risk": [0, 0.25]},
        {"odds_against": [0, 3]},
        {"x": ["100%", "50%"]},
        {"trial_kind": ["delay", "risky"]},
        {"phase": ["main", "Practice"]},
        {"is_practice": [False, True]},
        {"practice_loop.thisN": [None, 0]},
        {"x": ["USD", "EUR"]},
    ],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_advised_filter_keeps_ordinary_trials(columns, as_file, tmp_path):
    frame = make_trials(**columns)
    source = write_files(tmp_path, {"p1.csv": frame}) if as_file else frame
    choices = read_with_suggested_argument(source, "where")
    assert choices.frame["amount_sooner"].tolist() == frame["amount_sooner"][::2].tolist()
    assert choices.n_skipped == 12
    unfiltered = read_with_suggested_argument(source, "ignore_columns")
    assert len(unfiltered) == 24
    unfiltered.to_unit("weeks").select("amount_sooner > 0").check_extra_columns()


@pytest.mark.parametrize(
    "columns",
    [
        {"task": ["reward", "loss"]},
        {"sign": [1, -1]},
        {"isLoss": [0, 1]},
        {"x": ["G", "L"]},
        {"text": ["Get $5 now or $9 later?", "Pay $5 now or $9 later?"]},
    ],
)
def test_advised_losses_become_negative(columns):
    choices = read_with_suggested_argument(make_trials(**columns), "losses", check_coding=False)
    assert choices.frame["amount_later"].tolist() == [100, -100] * 12


def test_unlabelled_losses_detected_by_direction():
    frame = make_trials(row_count=80, participant="a", x=[1, 2])
    frame["chose_later"] ^= frame["x"].astype(int) - 1
    assert (
        read_with_suggested_argument(frame, "losses").frame["amount_later"].tolist()
        == [100, -100] * 40
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"probability": 1},
        {"predicted_probability": [0.2, 0.7]},
        {"p_later": np.linspace(0.013, 0.97, 24)},
        {"iti": [0.5, 0.75, 1.0]},
        {"percent_diff": ["5%", "100%"]},
        {"group": "weight loss", "condition": "training", "risk_score": 0.4, "age_unit": "years"},
        {"valence": ["positive", "negative"], "key": ["s", "d"], "currency": "USD"},
        {"block": np.repeat([1, 2, 3], 8), "trials.thisRepN": np.repeat([0, 1], 12)},
        {"x": np.repeat(["small", "large"], 12)},
        {"trial_id": range(24), "x": [1, 2], "instructions": "We pay $5 for your time."},
    ],
)
def test_ordinary_columns_are_read(columns):
    assert len(read_choices(make_trials(**columns), "days")) == 24


def test_choices_built_directly_are_checked():
    with pytest.raises(InputError, match="probability"):
        Choices(make_trials(probability=0.5), "days").check_extra_columns()
    with pytest.raises(InputError, match="subjID"):
        Choices(make_trials(subjID=[1, 2]), "days")


@pytest.mark.parametrize("columns", [{"FED": [0, 2]}, {"begins": ["today", "in 2 days"]}])
def test_delayed_start_is_mapped(columns):
    frame = make_trials(**columns).drop(columns="delay_sooner")
    frame.columns = ["ss_amount", "ll_amount", "delay", "choice", *columns]
    choices = read_with_suggested_argument(frame.assign(id=1), "columns")
    assert choices.frame["delay_sooner"].tolist() == [0, 2] * 12


def test_unit_column_is_mapped():
    frame = make_trials(x=["days", "weeks"])
    choices = read_with_suggested_argument(frame, "columns")
    assert choices.frame["delay_later"].tolist() == (frame["delay_later"] * ([1, 7] * 12)).tolist()


@pytest.mark.parametrize(
    ("header", "values"), [("PersonRef", [1, 2]), ("x", ["A17", "B02"]), ("Kennung", [104, 87])]
)
def test_unmapped_identifier_raises(header, values):
    frame = make_trials(**{header: np.repeat(values, 12)})
    assert read_with_suggested_argument(frame, "columns").participants == list(map(str, values))


def test_identifier_restarting_by_site():
    frame = make_trials(participant=1, site=np.repeat(["north", "south"], 12))
    assert read_with_suggested_argument(frame, "columns").participants == ["north/1", "south/1"]


@pytest.mark.parametrize(
    ("pattern", "columns"),
    [("{}/01.csv", {}), ("{}/all.csv", {"participant": "01"}), ("{}.csv", {"participant": "01"})],
)
def test_identifier_restarting_by_group(tmp_path, pattern, columns):
    groups = enumerate(["controls", "patients"])
    write_files(tmp_path, {pattern.format(x): make_trials(n, **columns) for n, x in groups})
    assert read_with_suggested_argument(tmp_path, "repeated_ids").participants == [
        "controls/01",
        "patients/01",
    ]
    assert read_choices(tmp_path, "days", repeated_ids="same_person").participants == ["01"]


def test_session_directories_share_participants(tmp_path):
    write_files(tmp_path, {f"session{n}/a.csv": make_trials(participant=1) for n in (1, 2)})
    assert read_choices(tmp_path, "days").participants == ["1"]


def test_bids_directory_accounts_for_every_file(tmp_path):
    names = [
        "bids/sub-01/func/sub-01_task-money_events.tsv",
        "bids/sub-01/func/sub-01_task-other_events.tsv",
        "bids/sub-02/beh/sub-02_task-money_beh.tsv",
        "store/beh/sub-03_task-money_beh.tsv",
    ]
    root = write_files(tmp_path, {x: make_trials(n) for n, x in enumerate(names)}) / "bids"
    (root / "dataset_description.json").write_text("{}")
    (root / "sub-03").symlink_to(tmp_path / "store")
    (root / "sub-04").symlink_to(tmp_path / "absent")
    (root / "sub-01/cycle").symlink_to(root)
    choices = read_with_suggested_argument(root, "where")
    assert (choices.participants, len(choices)) == (["01", "02", "03"], 72)
    assert "4 files skipped (1 broken link)" in repr(choices)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("a - Copy.csv", {}),
        ("a (1).csv", {}),
        ("b.csv", {"participant": 1}),
        ("b.csv", {"rt": np.linspace(0.5, 2.8, 24)}),
    ],
)
def test_resaved_copy_raises(tmp_path, name, columns):
    frame = make_trials(**columns)
    frame.to_csv(tmp_path / "a.csv", index=False)
    resaved = frame.astype({"amount_sooner": float})[::-1]
    resaved.to_csv(tmp_path / name, index=False, sep=";", decimal=",")
    with pytest.raises(InputError, match="looks like a copy"):
        read_choices(tmp_path, "days")


def test_equal_answers_are_not_copies(tmp_path):
    names = ["p1.csv", "p11.csv", "p2_run1.csv", "p2_run2.csv"]
    write_files(tmp_path, {name: make_trials(onset=np.arange(24) * 2.5) for name in names})
    assert len(read_choices(tmp_path, "days")) == 96


@pytest.mark.parametrize(
    "statuses", [["IP Address", "Survey Preview", "Spam", "Imported"], [0, 1, 8, 4], [16, 2, 17, 0]]
)
def test_survey_previews_are_skipped(statuses):
    items = {f"MCQ{n}": n % 2 for n in range(1, 28)}
    choices = read_mcq(pd.DataFrame({"Status": statuses, "ResponseId": list("abcd"), **items}))
    assert (choices.participants, choices.n_skipped) == (["a", "d"], 2)


def test_missing_code_in_another_column():
    frame = make_trials(key=[0, 1, -1])
    assert read_with_suggested_argument(frame, "missing", missing=-1).n_missed == 8
    assert read_choices(frame, "days", missing=99).n_missed == 0
    with pytest.raises(InputError, match="names the column 'button'"):
        read_choices(frame, "days", missing={"button": -1})


def test_missing_code_in_covariate_is_masked():
    frame = make_trials(participant=[1, 2, 3], age=[-999, 30, 40], iq=[90, 99, 120])
    result = read_choices(frame, "days", missing=[-999, 99]).frame
    np.testing.assert_array_equal(result["age"][:3].astype(float), [np.nan, 30, 40])
    assert result["iq"][:3].tolist() == [90, 99, 120]
    assert read_choices(frame, "days", missing={"age": -999}).n_missed == 0


def test_timeout_is_not_the_sooner_answer():
    with pytest.raises(InputError, match="third answer"):
        read_choices(make_trials(chose_later=["j", "timeout"]), "days", later="j")


def test_uncalculated_formula_raises_only_where_used(tmp_path):
    for name, row in {"used": [20, 0, 50, 7, "=1", 1], "unused": [20, 0, 50, 7, 1, "=1"]}.items():
        book = Workbook()
        book.active.append([*make_trials(), "check"])
        book.active.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    assert len(read_choices(tmp_path / "unused.xlsx", "days")) == 1
    with pytest.raises(InputError, match=r"row 2, column 'chose_later': .* no stored value"):
        read_choices(tmp_path / "used.xlsx", "days")


@pytest.mark.parametrize(
    ("header", "unit"),
    [("delay_wks", "weeks"), ("Delay (mo)", "months"), ("delay_yrs", "years"), ("tHrs", "hours")],
)
def test_abbreviated_unit_in_header_is_read(header, unit):
    frame = make_trials().rename(columns={"delay_later": header})
    assert read_choices(frame, columns={"delay_later": header}).delay_unit == unit
    with pytest.raises(InputError, match="units conflict"):
        read_choices(frame, "days", columns={"delay_later": header})


def test_duration_label_is_not_a_time_unit():
    assert len(read_choices(make_trials(timepoint="6 months"), "days")) == 24


def test_file_names_that_contradict_the_identifier_column_raise(tmp_path):
    write_files(tmp_path, {"1.csv": make_trials(0, subject=2), "2.csv": make_trials(1, subject=1)})
    with pytest.raises(InputError, match="the name of another file"):
        read_choices(tmp_path, "days")


@pytest.mark.parametrize("name", ["p1_backup.csv", "Copy of p1.csv", "p1 - Copy (2).csv"])
def test_partial_copy_raises(tmp_path, name):
    write_files(tmp_path, {"p1.csv": make_trials(), name: make_trials().head(10)})
    with pytest.raises(InputError, match="looks like a copy"):
        read_choices(tmp_path, "days")


def test_repeated_rows_raise_only_with_equal_response_times():
    first, second = (make_trials(rt=np.random.default_rng(seed).random(24)) for seed in (0, 1))
    assert len(read_choices(pd.concat([first, second]), "days")) == 48
    with pytest.raises(InputError, match="count twice"):
        read_choices(pd.concat([first, first]), "days")


@pytest.mark.parametrize(
    "column", [{"contact": ["a@x.org", "b@x.org"]}, {"age": [20, 30]}, {"Phone": [5551, 5552]}]
)
def test_personal_data_does_not_become_the_identifier(tmp_path, column):
    answers = {f"MCQ{item}": [1, 1] for item in range(1, 28)}
    write_files(tmp_path, {"survey.csv": pd.DataFrame({**column, "code": ["P1", "P2"], **answers})})
    with pytest.raises(InputError, match="which column names the participants"):
        read_mcq(tmp_path / "survey.csv")
