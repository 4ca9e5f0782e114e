import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intertemporal.data import mcq, read_choices, read_mcq
from intertemporal.errors import InputError

ANSWERS = np.array([[*"000110110010000000100000001"], [*"011110110111011111101110111"]], int)
NUMBERS = range(1, 28)


def make_wide_table(stem="MCQ{}", answers=ANSWERS):
    frame = pd.DataFrame(answers, columns=[stem.format(n) for n in NUMBERS])
    frame.insert(0, "code", ["007", "b"])
    return frame


def make_long_table():
    frame = make_wide_table("{}").melt("code", var_name="questionid", value_name="response")
    return frame.rename(columns={"code": "subjectid"})


def assert_answers(choices, participants=("007", "b")):
    assert (choices.participants, choices.delay_unit) == (list(participants), "days")
    assert choices.frame["item"].tolist() == [*NUMBERS] * 2
    np.testing.assert_equal(choices.frame.chose_later.to_numpy(), ANSWERS.ravel())


def test_items_match_published_rates():
    items = mcq.items()
    k = (items.amount_later / items.amount_sooner - 1) / items.delay_later
    rates = [0.00016, 0.0004, 0.001, 0.0025, 0.006, 0.016, 0.041, 0.1, 0.25]
    np.testing.assert_allclose(k, np.take(rates, items["rank"] - 1), rtol=0.03)
    assert items["item"].tolist() == [*NUMBERS]
    limits = items.groupby("size").amount_later.agg(["min", "max"])
    assert limits.loc[list(mcq.SIZES)].to_numpy().tolist() == [[25, 35], [50, 60], [75, 85]]


@pytest.mark.parametrize(
    ("make_table", "layout"), [(make_wide_table, "wide"), (make_long_table, "long")]
)
@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_layout_and_unit_detection(tmp_path, make_table, layout, name):
    write = make_table().to_csv if name == "s.csv" else make_table().to_excel
    write(tmp_path / name, index=False)
    read = read_choices if layout == "wide" else read_mcq
    choices = read(tmp_path / name)
    assert_answers(choices)
    assert choices.layout == f"MCQ-27, {layout}"
    if layout == "wide":
        assert read_choices(tmp_path, "weeks").frame.delay_later[3] == 1


@settings(max_examples=10)
@given(st.permutations(range(1, 28)), st.sampled_from(["Q{}", "MCQ27_{:02d}", "{}", "t1_q{}_v2"]))
def test_item_order_follows_header_numbers(order, stem):
    assert_answers(read_mcq(make_wide_table(stem).iloc[:, [0, *order]]))


def test_wide_table_variants():
    lettered = make_wide_table().set_axis(["who", *"abcdefghijklmnopqrstuvwxyz", "zz"], axis=1)
    assert_answers(read_mcq(lettered))
    assert_answers(read_mcq(make_wide_table().iloc[:, ::-1]))
    assert_answers(read_mcq(make_wide_table().set_index("code")))
    assert_answers(read_mcq(pd.DataFrame(ANSWERS, index=["007", "b"])))
    assert_answers(read_mcq(pd.DataFrame(ANSWERS)), "01")
    assert_answers(read_mcq(make_wide_table().set_axis(range(28), axis=1)))
    two_questionnaires = (
        make_wide_table()
        .join(make_wide_table("WCQ{}", 1 - ANSWERS).iloc[:, 1:])
        .assign(age=[31, 45])
    )
    assert_answers(read_choices(two_questionnaires))
    assert read_mcq(two_questionnaires).frame.age.tolist() == [31] * 27 + [45] * 27
    column_map = {"items": [f"WCQ{n}" for n in NUMBERS]}
    assert_answers(read_choices(two_questionnaires, columns=column_map, later=0))


def test_item_order_follows_question_texts(tmp_path):
    items = mcq.items()
    sooner_texts = [f"${row.amount_sooner:.0f} today" for row in items.itertuples()]
    later_texts = [
        f"${row.amount_later:.0f} in {row.delay_later:.0f} days" for row in items.itertuples()
    ]
    rows = [
        [
            "Response ID",
            *(
                f"Would you prefer {a}, or {b}?"
                for a, b in zip(sooner_texts, later_texts, strict=True)
            ),
        ],
        ['{"ImportId":"x"}'] * 28,
        *(
            [name, *np.where(row, later_texts, sooner_texts)]
            for name, row in zip(["007", "b"], ANSWERS, strict=True)
        ),
    ]
    frame = pd.DataFrame(rows, columns=["ResponseId", *(f"Q{90 - 3 * n}" for n in NUMBERS)])
    frame.assign(Status=["Type", '{"ImportId":"s"}', 0, 0]).to_csv(tmp_path / "s.csv", index=False)
    assert_answers(read_choices(tmp_path))


def test_nonstandard_coding_requires_later():
    with pytest.raises(InputError, match=r"row 0, column 'MCQ4': 2 is not 1.*later="):
        read_choices(make_wide_table(answers=ANSWERS + 1))
    assert_answers(read_choices(make_wide_table(answers=ANSWERS + 1), later=2))
    with pytest.raises(InputError, match="probably reversed"):
        read_mcq(make_wide_table(answers=ANSWERS + 1), later=1)


def test_absent_row_becomes_missed_trial():
    frame = make_long_table().assign(group=["x", "y"] * 27, rt=range(54)).iloc[1:]
    choices = read_mcq(frame)
    first = choices.participant("007").frame.iloc[0]
    assert (len(choices), choices.n_missed) == (54, 1)
    assert (first["item"], first.group, np.isnan(first.rt)) == (1, "x", True)


def test_frame_round_trip():
    frame = read_mcq(make_wide_table()).frame
    pd.testing.assert_frame_equal(read_mcq(frame).frame, frame)
    with pytest.raises(InputError, match="not what this MCQ-27 item offers"):
        read_mcq(frame.assign(amount_later=100))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (make_wide_table().drop(columns="MCQ5"), "no column for item 5"),
        (make_wide_table().assign(MCQ28=1), "'MCQ28' outside 1 to 27"),
        (make_wide_table().rename(columns={"MCQ1": "MCQ0"}), "no column for item 1"),
        (
            make_wide_table("a{}").join(make_wide_table("b{}").iloc[:, 1:]),
            "'a1', 'b1' could each be",
        ),
        (make_wide_table().assign(code="b"), "row 1.*'b' answers an item for the second time"),
        (make_long_table().replace({"questionid": {"27": "28"}}), "'28' is not an item"),
        (make_long_table().iloc[:42], "items stop at 21"),
        (make_long_table().rename(columns={"response": "choice"}), "cannot tell which"),
        (make_long_table().drop(columns="response"), "missing columns: chose_later"),
        (pd.DataFrame({"a": [1], "b": [0]}), "cannot find the MCQ-27"),
    ],
)
def test_invalid_table_raises(frame, message):
    with pytest.raises(InputError, match=message):
        read_mcq(frame)


def test_trial_count_limit(monkeypatch):
    monkeypatch.setattr("intertemporal.data.io.wide_tables.MAX_TRIALS", 53)
    with pytest.raises(InputError, match="limit of 53 trials"):
        read_mcq(make_wide_table())


def test_headerless_file_raises(tmp_path):
    make_wide_table().to_csv(tmp_path / "s.csv", index=False, header=False)
    with pytest.raises(InputError, match=r"above the header|table has a header"):
        read_mcq(tmp_path)


def test_long_layout_requires_rank_correlation():
    ranks = mcq.items()["rank"].to_numpy()
    table = pd.DataFrame(
        {
            "subjectid": np.repeat([1, 2, 3], 27),
            "questionid": np.tile(np.arange(1, 28), 3),
            "response": np.r_[ranks > 2, ranks > 6, ranks > 9].astype(int),
        }
    )
    assert list(read_choices(table).frame["chose_later"]) == list(table["response"])
    with pytest.raises(InputError, match="nothing identifies"):
        read_choices(table.assign(response=(table["questionid"] > 14).astype(int)))
