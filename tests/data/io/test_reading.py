import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intertemporal.data import read_choices
from intertemporal.errors import InputError

NAN = np.nan


def make_table(rows=3, rename=None, **changes):
    columns = {
        "amount_sooner": 10,
        "delay_sooner": 0,
        "amount_later": 20,
        "delay_later": 7,
        "chose_later": 1,
    }
    return pd.DataFrame(columns | changes, index=range(rows)).rename(columns=rename or {})


def write_csv(path, frame, sep=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, sep=sep)
    return path


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("chose_later", ["1", "0.0", "n/a"], {}),
        ("Chose later", ["TRUE", "false", ""], {}),
        ("chose_later", [True, False, None], {}),
        ("chose_later", [1, 0, 99], {"missing": 99}),
        ("choice", ["Later", " sooner", "None"], {}),
        ("response", ["LL", "ss", "timeout"], {"missing": ["timeout"]}),
        ("choice", [8, 7, NAN], {"later": "8"}),
        ("imm", ["FALSE", "TRUE", "NA"], {"later": 0, "columns": {"chose_later": "imm"}}),
        ("R", ["B", "A", ""], {"later": "b", "columns": {"chose_later": "R"}}),
    ],
)
def test_answer_codings(header, cells, options):
    frame = make_table(chose_later=cells, rename={"chose_later": header})
    np.testing.assert_equal(
        read_choices(frame, "days", **options).frame.chose_later.values, [1, 0, NAN]
    )


@pytest.mark.parametrize(
    ("header", "cells", "options", "message"),
    [
        ("choice", [1, 0, 1], {}, "cannot tell which of 1, 0.*later="),
        ("R", [1, 0, 1], {"columns": {"chose_later": "R"}}, "cannot tell"),
        ("chose_later", [1, 2, 1], {}, "row 1.*2 is not 1"),
        ("choice", [7, 8, 99], {"later": 8}, r"row 2.*99 is a third answer.*missing=\[99\]"),
        ("choice", [99, 99, 0], {"later": 1}, "later=1 does not fit"),
        ("choice", ["later"] * 3, {"later": 1}, "does not fit"),
        ("choice", ["LL", "SS", "both"], {}, "row 2.*'both' is neither"),
        ("choice", [1, 0, 1], {"later": 1, "missing": 1}, "not one of missing="),
        ("key", [1, 0, 1], {}, "missing columns: chose_later.*'key'.*None"),
    ],
)
def test_ambiguous_coding_raises(header, cells, options, message):
    with pytest.raises(InputError, match=message):
        read_choices(
            make_table(chose_later=cells, rename={"chose_later": header}), "days", **options
        )


def test_only_sooner_answers():
    assert read_choices(make_table(chose_later=7), "days", later=8).frame.chose_later.sum() == 0


def test_coding_is_shared_across_files(tmp_path):
    write_csv(tmp_path / "a.csv", make_table(chose_later=[7, 7, 8]))
    write_csv(tmp_path / "b.csv", make_table(chose_later=[8, 99, 8]))
    with pytest.raises(InputError, match=r"b.csv, row 3, column 'chose_later': '99'"):
        read_choices(tmp_path, "days", later=8)


def test_unmapped_answers_give_design():
    design = make_table().drop(columns="chose_later")
    assert read_choices(design, "days", {"chose_later": None}).n_missed == 3


def test_displaced_column_gets_source_suffix():
    frame = make_table(participant="x", ID=["01", "02", "01"], LL=[5, 6, 7])
    result = read_choices(frame, "days", {"participant": "id", "amount_later": "LL"}).frame
    assert result.participant.tolist() == ["01", "02", "01"]
    assert result.amount_later.tolist() == [5, 6, 7]
    assert result.amount_later_source.tolist() == [20] * 3


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"amount_latter": "x"}, "Did you mean 'amount_later'"),
        ({"x": "amount_later"}, "from the standard name to the file's"),
        ({"amount_later": "x", "participant": "y"}, r"y \(for participant\), x \(for amount_later"),
        ({"amount_later": "amount_sooner"}, "same column"),
        ({"delay_sooner": None}, "needs delay_sooner"),
        (["a", "b"], "takes a dict"),
    ],
)
def test_invalid_column_map_raises(columns, message):
    with pytest.raises(InputError, match=message):
        read_choices(make_table(), "days", columns)


@pytest.mark.parametrize(
    "header",
    ["delay_later (weeks)", "delay_later_weeks", "Delay later in Weeks", "delayLater[week]"],
)
def test_delay_unit_from_header(header):
    frame = make_table(rename={"delay_later": header})
    assert read_choices(frame).delay_unit == read_choices(frame, "week").delay_unit == "weeks"
    with pytest.raises(InputError, match=r"units conflict.*weeks.*days"):
        read_choices(frame, "days")


@pytest.mark.parametrize(
    ("rename", "columns", "message"),
    [
        ({}, {}, "no default unit"),
        ({"delay_later": "second delay"}, {"delay_later": "second delay"}, "no default unit"),
        ({"delay_sooner": "delay_sooner_days", "delay_later": "delay_later_weeks"}, {}, "conflict"),
        (
            {"amount_sooner": "amount_sooner (cents)", "amount_later": "amount_later ($)"},
            {},
            "different units",
        ),
    ],
)
def test_ambiguous_unit_raises(rename, columns, message):
    with pytest.raises(InputError, match=message):
        read_choices(make_table(rename=rename), columns=columns)


def test_drop_equal_delays_counts_rows():
    frame = make_table(delay_later=[0, 7, 14])
    with pytest.raises(InputError, match=r"row 0.*equal"):
        read_choices(frame, "days")
    choices = read_choices(frame, "days", drop_equal_delays=True)
    assert (choices.frame.delay_later.tolist(), choices.n_dropped) == ([7, 14], 1)
    assert "1 more dropped" in repr(choices)
    with pytest.raises(InputError, match=r"row 2.*negative"):
        read_choices(make_table(delay_later=[0, 7, -1]), "days", drop_equal_delays=True)


@pytest.mark.parametrize(
    ("sep", "changes", "options", "expected"),
    [
        (";", {"amount_later": "1,234", "amount_sooner": "2,5"}, {}, 1.234),
        (";", {"amount_later": "1,234", "amount_sooner": "2.5"}, {}, 1234),
        (";", {"amount_later": "1.234", "rt": "0,532"}, {}, 1234),
        (",", {"amount_later": "1.234"}, {}, 1.234),
        (",", {"amount_later": "1,234"}, {"decimal": "."}, 1234),
        ("\t", {"amount_later": "1,234"}, {"decimal": ","}, 1.234),
        ("\t", {"amount_later": "1,234,567"}, {}, 1234567),
    ],
)
def test_decimal_mark_detection(tmp_path, sep, changes, options, expected):
    path = write_csv(tmp_path / "s.csv", make_table(**changes), sep)
    assert read_choices(path, "days", **options).frame.amount_later[0] == expected


@pytest.mark.parametrize(
    ("sep", "changes", "options", "message"),
    [
        (",", {"amount_later": "1,234"}, {}, "row 2, column 'amount_later': '1,234' is ambiguous"),
        (",", {"amount_later": "1,234", "ticked": "1,2"}, {}, "ambiguous.*decimal="),
        (";", {"amount_later": "1.234"}, {}, "ambiguous"),
        (";", {"amount_later": ["1.5", "2", "2,5"]}, {}, "row 2.*point, but.*row 4.*comma"),
        (";", {"amount_later": "1.5"}, {"decimal": ","}, "not a number under decimal"),
        (",", {"amount_later": "1_000"}, {}, "not a number"),
        (",", {"amount_later": "1e999"}, {}, "not finite"),
        (",", {"amount_later": ["1", "", "2"]}, {}, "row 3.*missing"),
    ],
)
def test_invalid_or_ambiguous_number_raises(tmp_path, sep, changes, options, message):
    with pytest.raises(InputError, match=message):
        read_choices(write_csv(tmp_path / "s.csv", make_table(**changes), sep), "days", **options)


def test_extra_column_conversion_is_lossless(tmp_path):
    frame = make_table(
        age=["31", "NA", "4.5"], code=["007", "8", "9"], country=["NA", "", "3"], selection="1,2"
    )
    result = read_choices(
        write_csv(tmp_path / "s.csv", frame.assign(country=["NA", "", "DE"])), "days"
    ).frame
    np.testing.assert_equal(result.age.values, [31, NAN, 4.5])
    assert result.code.tolist() == ["007", "8", "9"]
    assert result.country.fillna("?").tolist() == ["NA", "?", "DE"]
    assert result.selection.tolist() == ["1,2"] * 3


def test_dataframe_keeps_dtypes_and_is_not_mutated():
    frame = make_table(
        group=pd.Categorical(["1", "2", "1"]), seen=pd.Timestamp("2024-01-02"), ok=True
    )
    frame.index = pd.Index(["a", "a", "b"], name="participant")
    before = frame.copy()
    choices = read_choices(frame, "days")
    assert choices.participants == ["a", "b"]
    assert choices.frame.dtypes.iloc[6:].tolist() == frame.dtypes.iloc[5:].tolist()
    pd.testing.assert_frame_equal(frame, before)


def test_list_column_is_preserved():
    assert read_choices(make_table(keys=[1, [2], []]), "days").frame["keys"].tolist() == [
        1,
        [2],
        [],
    ]


def test_directory_of_participant_files(tmp_path):
    write_csv(tmp_path / "sub-02/sub-02_run-10_events.tsv", make_table(1, Age=3, room=1), "\t")
    write_csv(tmp_path / "sub-02/sub-02_run-2_events.tsv", make_table(1, Age=2, room=1), "\t")
    write_csv(tmp_path / "007.csv", make_table(1, Age=1, room="lab"))
    write_csv(tmp_path / "t.csv", make_table(1, age=4, room=1))
    for name in ["README.txt", "._007.csv", "~$lock.xlsx", "notes.pdf"]:
        (tmp_path / name).write_text("not data")
    frame = read_choices(tmp_path, "days").frame
    assert frame.participant.tolist() == ["007", "02", "02", "t"]
    assert frame.Age.tolist() == [1, 2, 3, 4]
    assert frame.room.tolist() == ["lab", "1", "1", "1"]
    assert frame.file[1] == "sub-02_run-2_events.tsv"


def test_participant_collision_raises(tmp_path):
    files = [write_csv(tmp_path / directory / "data.csv", make_table()) for directory in "ab"]
    with pytest.raises(InputError, match="both be participant 'data'"):
        read_choices(files, "days")
    with pytest.raises(InputError, match="given twice"):
        read_choices([files[0]] * 2, "days")
    multi_subject = make_table(subjID=[1, 2, 3])
    with pytest.raises(InputError, match=r"columns=\{'participant': 'subjID'\}"):
        read_choices(multi_subject, "days")
    assert read_choices(multi_subject, "days", {"participant": None}).participants == ["1"]
    assert read_choices([make_table(), make_table()], "days").participants == ["1", "2"]


def test_invalid_source_raises(tmp_path):
    for source, message in [
        (tmp_path / "no.csv", "no file or directory"),
        (tmp_path, "has no .csv"),
        ([], "list of files is empty"),
        (3, "from int"),
        (pd.DataFrame(), "empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read_choices(source, "days")


TRIALS = st.tuples(
    st.text("0127aé,;\"'=<", min_size=1, max_size=4),
    st.floats(-1e9, 1e9),
    st.integers(0, 99),
    st.integers(-(10**7), 10**7).map(lambda n: n / 1000),
    st.integers(100, 5000),
    st.sampled_from([0.0, 1.0, NAN]),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(TRIALS, min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from(".,"))
def test_csv_round_trip(tmp_path_factory, rows, sep, mark):
    frame = pd.DataFrame(rows, columns=["participant", *make_table().columns])
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    frame.to_csv(path, index=False, sep=sep, decimal=mark)
    try:
        result = read_choices(path, "days")
    except InputError as error:
        if "ambiguous" not in str(error):
            raise
        result = read_choices(path, "days", decimal=mark)
    pd.testing.assert_frame_equal(result.frame, frame, check_dtype=False, check_exact=True)


def test_shared_subject_id_across_files_raises(tmp_path):
    for name, subject in {"a_monday": "07", "a_friday": "07", "b_monday": "08"}.items():
        write_csv(tmp_path / f"{name}.csv", make_table(subject=subject))
    with pytest.raises(InputError, match=r"two participants, but both have '07' in .* 'subject'"):
        read_choices(tmp_path, "days")
    assert read_choices(tmp_path, "days", {"participant": "subject"}).participants == ["07", "08"]
    assert len(read_choices(tmp_path, "days", {"participant": None}).participants) == 3
