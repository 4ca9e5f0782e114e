import numpy as np
import pandas as pd
import pytest

from intertemporal.data import Choices
from intertemporal.errors import InputError


def build_table(**changes):
    columns = {
        "note": ["a", "b", "c"],
        "participant": ["b", "007", "b"],
        "amount_sooner": [10, -5, 30],
        "delay_sooner": [0, 7, 0],
        "amount_later": [20, -9, 0],
        "delay_later": [7, 21, 14],
        "chose_later": [True, None, False],
    }
    return pd.DataFrame(columns | changes)


def test_frame_column_order_dtypes_and_missed_trials():
    choices = Choices(build_table().set_axis([5, 3, 9]), "Day")
    assert choices.frame.iloc[0].to_dict() == {
        "participant": "b",
        "amount_sooner": 10,
        "delay_sooner": 0,
        "amount_later": 20,
        "delay_later": 7,
        "chose_later": 1,
        "note": "a",
    }
    assert choices.frame.columns[-1] == "note"
    assert list(choices.frame.index) == [0, 1, 2]
    assert (choices.frame.dtypes.iloc[1:6] == np.float64).all()
    assert (len(choices), choices.n_missed, choices.delay_unit) == (3, 1, "days")
    assert choices.participants == ["b", "007"]


def test_source_frame_is_copied():
    source = build_table(amount_sooner=[10.0, 1.0, 2.0])
    choices = Choices(source, "days")
    source.loc[0, "amount_sooner"] = 99
    assert choices.frame.amount_sooner[0] == 10


def test_defaults_for_participant_and_chose_later():
    design = Choices(build_table().drop(columns=["participant", "chose_later"]), "days")
    assert (design.participants, design.n_missed) == (["1"], 3)


def test_numeric_participant_index():
    frame = build_table(participant=[7.0, 8.0, 7.0]).set_index("participant")
    assert Choices(frame, "days").participants == ["7", "8"]


def test_to_unit_converts_only_delays():
    weeks = Choices(build_table(), "days").to_unit("weeks")
    assert weeks.delay_unit == "weeks"
    assert weeks.frame.iloc[1, 1:5].tolist() == [-5, 1, -9, 3]


def test_select_by_query_mask_and_participant():
    choices = Choices(build_table(), "days")
    min_delay = 7  # noqa: F841
    assert choices.select("delay_later > @min_delay").frame.note.tolist() == ["b", "c"]
    assert choices.select([True, False, False]).frame.note.tolist() == ["a"]
    assert choices.select((choices.frame.note == "a")[::-1]).frame.note.tolist() == ["a"]
    assert choices.participant("b").frame.note.tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ("age > 3", "age.*'note'"),
        ("delay_later > 99", "selection is empty"),
        ([0, 1, 2], "True or False"),
        ([True], "each of the 3 trials"),
    ],
)
def test_invalid_selection_raises(which, message):
    with pytest.raises(InputError, match=message):
        Choices(build_table(), "days").select(which)


def test_unknown_participant_raises():
    with pytest.raises(InputError, match=r"Unknown participant 8. Use one of: 'b', '007'"):
        Choices(build_table(), "days").participant(8)


def test_repr_counts_and_html_escaping():
    choices = Choices(build_table(participant=["<b>x</b>"] * 3, **{"<i>": 1}), "days")
    assert repr(choices) == "<Choices: 3 trials from 1 participant, delays in days, 1 missed>"
    html = choices._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (
            build_table(delay_sooner=[0, -2, 0]),
            "Row 1, column 'delay_sooner': the delay -2 is negative",
        ),
        (build_table(delay_later=[7, 3, 14]), "Row 1.*later delay 3 is before the sooner delay 7"),
        (build_table(delay_later=[7, 7, 14]), r"Row 1.*equal \(7\).*drop_equal_delays"),
        (
            build_table(amount_later=[1, 2, np.inf]),
            "Row 2, column 'amount_later': inf is not finite",
        ),
        (build_table(amount_later=[1, None, 3]), "Row 1.*missing"),
        (build_table(amount_later=[1, "x", 3]), "Row 1.*'x' is not a number"),
        (build_table(delay_later=pd.to_timedelta([8, 9, 9], unit="D")), "Row 0.*not a number"),
        (build_table(chose_later=[1, 2, 0]), "Row 1.*2 is not a choice"),
        (build_table(participant=["a", None, "a"]), "Row 1.*participant is missing"),
        (build_table().iloc[:0], "empty"),
        (build_table().drop(columns="delay_later"), "Missing columns: 'delay_later'"),
        (build_table().rename(columns={"note": "delay_later"}), "More than one column"),
        ("study.csv", "use read_choices"),
    ],
)
def test_invalid_frame_raises(frame, message):
    with pytest.raises(InputError, match=message):
        Choices(frame, "days")


@pytest.mark.parametrize(("unit", "message"), [(None, "no default unit"), ("wekes", "'weeks'")])
def test_invalid_delay_unit_raises(unit, message):
    with pytest.raises(InputError, match=message):
        Choices(build_table(), unit)
