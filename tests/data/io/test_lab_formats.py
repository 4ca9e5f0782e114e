"""Synthetic files in the export formats of experiment software."""

import io

import numpy as np
import pandas as pd
import pytest

from intertemporal.data import read_choices
from intertemporal.errors import InputError

NAN = np.nan
SOONER_CONSTANTS = {"amount_sooner": 20, "delay_sooner": 0}
LATER_COLUMNS = {"amount_later": "amt", "delay_later": "days", "chose_later": "key"}


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="p1.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_file


def assert_trials(choices, expected):
    np.testing.assert_equal(choices.frame.iloc[:, 1:6].to_numpy(), expected)


def test_bids_dataset(write_file, tmp_path):
    events = "onset\tamt\tdays\tkey\n0\tn/a\tn/a\tn/a\n4.5\t30\t7\t2\n9\t25\t60\tn/a\n"
    for name in ("sub-01_ses-a_task-dd_run-01", "sub-01_ses-a_task-dd_run-02", "sub-02_task-dd"):
        write_file(events, f"{name[:6]}/func/{name}_events.tsv")
    write_file(events, "derivatives/sub-01_task-dd_events.tsv")
    write_file("participant_id\tage\nsub-01\t30\n", "participants.tsv")
    write_file("filename\tacq_time\nx\ty\n", "sub-01/sub-01_scans.tsv")
    choices = read_choices(tmp_path, columns=LATER_COLUMNS, later=2, constants=SOONER_CONSTANTS)
    assert_trials(choices, [[20, 0, 30, 7, 1], [20, 0, 25, 60, NAN]] * 3)
    assert choices.frame.participant.tolist() == ["01"] * 4 + ["02"] * 2
    np.testing.assert_equal(choices.frame.run.to_numpy(), [1, 1, 2, 2, NAN, NAN])
    assert (choices.frame.session[0], choices.n_skipped, choices.n_missed) == ("a", 3, 3)


def test_run_files_share_participant(write_file, tmp_path):
    for name in ("p1_run1", "p1_run2", "p2-Run-1", "brun1"):
        write_file("amt,days,key\n30,7,LL\n", f"{name}.csv")
    choices = read_choices(tmp_path, columns=LATER_COLUMNS, constants=SOONER_CONSTANTS)
    assert choices.frame.participant.tolist() == ["brun1", "p1", "p1", "p2"]


def test_undeclared_sentinel_raises(write_file):
    path = write_file("amt,days,key\n30,7,1\n40,7,99\n")
    with pytest.raises(InputError, match=r"row 3.*missing=\['99'\]"):
        read_choices(path, "days", LATER_COLUMNS, 1, constants=SOONER_CONSTANTS)
    choices = read_choices(path, "days", LATER_COLUMNS, 1, constants=SOONER_CONSTANTS, missing=99)
    assert (choices.n_missed, choices.coding) == (1, "1 = later, 99 = missed")


PSYCHOPY_CSV = (
    "amt,days,intro.keys,key,key.rt,participant,\n"
    ",,space,,,007,\n30,7,,['j'],0.5,007,\n,,space,,,007,\n25,60,,f,0.7,007,\n21,9,,None,,007,\n"
)


def test_psychopy_export(write_file):
    choices = read_choices(
        write_file("\ufeff" + PSYCHOPY_CSV), "days", LATER_COLUMNS, "j", constants=SOONER_CONSTANTS
    )
    assert_trials(choices, [[20, 0, 30, 7, 1], [20, 0, 25, 60, 0], [20, 0, 21, 9, NAN]])
    assert (choices.participants, choices.n_skipped) == (["007"], 2)
    assert "2 other rows skipped" in repr(choices)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",,,f,0.5,007,", "row 7, column 'key': the row has the answer 'f'"),
        ("30,,,,,007,", "row 7, column 'days': the value is missing"),
        ("30,-1,,f,,007,", "row 7, column 'days': the delay -1"),
    ],
)
def test_incomplete_trial_raises(write_file, row, message):
    with pytest.raises(InputError, match=message):
        read_choices(
            write_file(PSYCHOPY_CSV + row), "days", LATER_COLUMNS, "j", constants=SOONER_CONSTANTS
        )


def test_file_without_trials_raises(write_file, tmp_path):
    write_file(PSYCHOPY_CSV)
    write_file("amt,days,key,note\n,,,quit\n", "p2.csv")
    with pytest.raises(InputError, match=r"p2.csv has no trials"):
        read_choices(tmp_path, "days", LATER_COLUMNS, "j", constants=SOONER_CONSTANTS)


def test_jspsych_export(write_file):
    path = write_file(
        '"stimulus","key","trial_type","trial_index","phase","amt","days"\n'
        '"<p>Ready,\nsteady ""go""</p>","0","html-button-response","0","","",""\n'
        '"x","0","html-button-response","1","practice","99","1"\n'
        '"x","1","html-button-response","2","test","30","7"\n'
        '"+","null","html-keyboard-response","3","","",""\n'
        '"x","0","html-button-response","4","test","25","60"\n'
    )
    assert (
        read_choices(
            path, "days", LATER_COLUMNS, 1, constants=SOONER_CONSTANTS, ignore_columns="phase"
        ).n_skipped
        == 2
    )
    choices = read_choices(
        path, "days", LATER_COLUMNS, 1, constants=SOONER_CONSTANTS, where={"phase": "test"}
    )
    assert_trials(choices, [[20, 0, 30, 7, 1], [20, 0, 25, 60, 0]])
    assert choices.n_skipped == 3
    with pytest.raises(InputError, match=r"no row meets.*'practice', 'test'"):
        read_choices(
            path, "days", LATER_COLUMNS, 1, constants=SOONER_CONSTANTS, where={"phase": "main"}
        )


SIDE_COLUMNS = {
    "amount_left": "aL",
    "delay_left": "dL",
    "amount_right": "aR",
    "delay_right": "dR",
    "side_chosen": "key",
}
SIDE_CSV = (
    "aL,dL,aR,dR,key\n10,0,20,7,{r}\n21,7,11,0,{r}\n22,7,12,1,{l}\n13,0,23,7,{l}\n14,0,24,7,\n"
)
SORTED_TRIALS = [
    [10, 0, 20, 7, 1],
    [11, 0, 21, 7, 0],
    [12, 1, 22, 7, 1],
    [13, 0, 23, 7, 0],
    [14, 0, 24, 7, NAN],
]


@pytest.mark.parametrize(
    ("left", "right", "right_code"), [("Left", "ArrowRight", None), ("a", "l", "l"), (1, 2, 2)]
)
def test_side_options_are_sorted_by_delay(write_file, left, right, right_code):
    choices = read_choices(
        write_file(SIDE_CSV.format(l=left, r=right)), "days", SIDE_COLUMNS, right=right_code
    )
    assert_trials(choices, SORTED_TRIALS)
    assert choices.frame.side_later.tolist() == ["right", "left", "left", "right", "right"]


def test_invalid_side_input_raises(write_file):
    path = write_file(SIDE_CSV.format(l=0, r=1))
    with pytest.raises(InputError, match="Pass that value as right="):
        read_choices(path, "days", SIDE_COLUMNS)
    with pytest.raises(InputError, match="right= is for side_chosen"):
        read_choices(path, "days", SIDE_COLUMNS, later=1)
    with pytest.raises(InputError, match="row 3, column 'dR': the delay -1"):
        read_choices(
            write_file(SIDE_CSV.format(l=0, r=1).replace("11,0", "11,-1")),
            "days",
            SIDE_COLUMNS,
            right=1,
        )


def test_side_later_column(write_file):
    path = write_file("amt,days,key,pos\n30,7,j,left\n30,7,f,left\n30,7,j,right\n")
    columns = {"amount_later": "amt", "delay_later": "days", "side_chosen": "key"}
    choices = read_choices(
        path, "days", columns | {"side_later": "pos"}, constants=SOONER_CONSTANTS, right="j"
    )
    assert choices.frame.chose_later.tolist() == [0, 1, 1]
    with pytest.raises(InputError, match="missing columns: side_later"):
        read_choices(path, "days", columns, constants=SOONER_CONSTANTS, right="j")


IMPORT_CODES = ",".join(['"{""ImportId"":""x""}"'] * 5)
QUESTIONS = {"Q1": (10, "today", 20, "1 week"), "Q2": (15, 0, 20, "2 days")}


@pytest.mark.parametrize("as_frame", [False, True])
def test_qualtrics_wide_export(write_file, as_frame):
    text = (
        f'StartDate,ResponseId,age,Q2,Q1\nStart Date,Response ID,Age?,"Which,\nthen?",Which?\n'
        f"{IMPORT_CODES}\n"
        "2024-01-02,R_a,31,$15 today,$20 in 1 week\n2024-01-02,R_b,45,$20 in 2 days,\n"
    )
    source = pd.read_csv(io.StringIO(text)) if as_frame else write_file(text)
    choices = read_choices(source, questions=QUESTIONS)
    assert_trials(
        choices, [[10, 0, 20, 7, 1], [15, 0, 20, 2, 0], [10, 0, 20, 7, NAN], [15, 0, 20, 2, 1]]
    )
    assert choices.frame.iloc[3][["participant", "age", "question"]].tolist() == ["R_b", 45, "Q2"]
    assert (choices.n_skipped, choices.delay_unit) == (2, "days")
    with pytest.raises(InputError, match=r"column 'Q2': '\$15 today' is neither option"):
        read_choices(source, questions=QUESTIONS | {"Q2": (16, 0, 20, "2 days")})


def test_qualtrics_long_export(write_file):
    path = write_file(
        f"ResponseId,amt,days,key,x\nResponse ID,How much,When,Which,x\n"
        f"{IMPORT_CODES}\nR_a,30,7,2,\n"
    )
    choices = read_choices(
        path, "days", LATER_COLUMNS | {"participant": "ResponseId"}, 2, constants=SOONER_CONSTANTS
    )
    assert_trials(choices, [[20, 0, 30, 7, 1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": LATER_COLUMNS | SOONER_CONSTANTS}, "use constants="),
        (
            {"columns": LATER_COLUMNS, "constants": SOONER_CONSTANTS | {"amount_later": 5}},
            "either one number",
        ),
        (
            {"columns": LATER_COLUMNS, "constants": SOONER_CONSTANTS | {"delay_sooner": -1}},
            "the constant delay_sooner",
        ),
        ({"columns": LATER_COLUMNS | SIDE_COLUMNS}, "either as sooner and later"),
        ({"questions": {"key": (1, 2)}}, "questions= takes"),
        ({"questions": {"Q9": (1, 0, 2, 3)}}, "missing columns: Q9"),
        (
            {"columns": LATER_COLUMNS, "constants": SOONER_CONSTANTS, "where": "x > 1"},
            "where= takes a dict",
        ),
    ],
)
def test_invalid_argument_raises(write_file, options, message):
    with pytest.raises(InputError, match=message):
        read_choices(write_file("amt,days,key\n30,7,LL\n"), "days", **options)


def test_repeated_header_rows_are_skipped(write_file):
    path = write_file(
        "participant,amt,days,key\n01,30,7,LL\nparticipant,amt,days,key\n02,25,60,SS\n"
    )
    choices = read_choices(path, columns=LATER_COLUMNS, constants=SOONER_CONSTANTS)
    assert_trials(choices, [[20, 0, 30, 7, 1], [20, 0, 25, 60, 0]])
    assert (choices.participants, choices.n_skipped) == (["01", "02"], 1)


def test_subject_column_overrides_file_name(write_file, tmp_path):
    for name in ("07_day1", "07_day2", "08_day1"):
        write_file(f"subject,t_ss,t_ll,r_ss,r_ll,response\n{name[:2]},0,7,20,30,1\n", f"{name}.csv")
    assert read_choices(tmp_path, "days").frame.participant.tolist() == ["07", "07", "08"]
    numbered = write_file("id,A,DA,B,DB,R\n1,20,0,30,7,1\n2,20,0,25,7,0\n")
    with pytest.raises(InputError, match="If these are participants"):
        read_choices(numbered, "days")


@pytest.mark.parametrize(
    ("header", "later_label", "sooner_label"),
    [("chose_later", "Yes", "no"), ("chose_later", "T", "F"), ("choice", "delay", "Today")],
)
def test_self_describing_answer_labels(write_file, header, later_label, sooner_label):
    path = write_file(
        f"amount_later,delay_later,{header}\n30,7,{later_label}\n25,60,{sooner_label}\n"
    )
    assert read_choices(path, "days", constants=SOONER_CONSTANTS).frame.chose_later.tolist() == [
        1,
        0,
    ]


def test_rarest_code_is_reported_as_third_answer(write_file):
    path = write_file("amt,days,key\n30,7,2\n25,60,1\n21,60,1\n22,9,0\n")
    with pytest.raises(InputError, match=r"row 5.*missing=\['0'\]"):
        read_choices(path, "days", LATER_COLUMNS, 2, constants=SOONER_CONSTANTS)


def test_unsupported_source_raises(write_file, tmp_path):
    for source, message in [
        (write_file("", "study.zip"), "is an archive"),
        (tmp_path / "*.csv", r"\.glob\(pattern\)"),
        (io.StringIO(PSYCHOPY_CSV), "from StringIO"),
    ]:
        with pytest.raises(InputError, match=message):
            read_choices(source, "days")
