"""Delays written with a unit, and amounts written with a currency."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from intertemporal.data import read_choices
from intertemporal.data.io.parsers import numerals
from intertemporal.errors import InputError


def make_table(**changes):
    columns = {"amount_sooner": 1, "delay_sooner": 0, "amount_later": 2, "delay_later": 7}
    return pd.DataFrame(columns | {"chose_later": 1} | changes, index=range(2))


@pytest.mark.parametrize(
    ("cell", "days"),
    [
        ("2 weeks", 14),
        ("In 1 Week", 7),
        ("a year from now", 365.25),
        ("six months", 182.625),
        ("6 mo", 182.625),
        ("1,5 days", 1.5),
        ("12hrs", 0.5),
        ("3\u00a0d", 3),
        ("2 week(s)", 14),
        ("tomorrow", 1),
        (pd.Timedelta(hours=36), 1.5),
    ],
)
def test_delay_parsing(cell, days):
    frame = read_choices(make_table(delay_sooner=["Today", "now"], delay_later=cell), "days").frame
    assert (frame.delay_sooner.tolist(), frame.delay_later.tolist()) == ([0, 0], [days] * 2)


def test_mixed_units_convert_to_shortest():
    choices = read_choices(make_table(delay_later=["1 year", "2 months"]))
    assert (choices.delay_unit, choices.frame.delay_later.tolist()) == ("months", [12, 2])


@pytest.mark.parametrize(
    ("changes", "unit", "message"),
    [
        ({"delay_later": ["2 weeks", "3"]}, None, "row 1.*'3' has no unit"),
        ({"delay_sooner": 1, "delay_later": "2 weeks"}, None, "1 has no unit"),
        ({"delay_sooner": "today"}, None, "no default unit"),
        ({"delay_later": "6 m"}, "days", "not a number"),
        ({"delay_later": "1 year 6 months"}, "days", "not a number"),
        ({"delay_later": "1-2 weeks"}, "days", "not a number"),
        ({"delay_later": "$5"}, "days", "not a number"),
        ({"delay_sooner": "12 months", "delay_later": "1 year"}, "days", "equal"),
        ({"delay_unit": ["day", "weeks"]}, "days", "row 1.*says 'weeks'"),
        ({"amount_later": "5 days"}, "days", "not a number"),
        ({"amount_later": "$5k"}, "days", "not a number"),
        ({"amount_later": "(-$5)"}, "days", "not a number"),
        ({"amount_later": "1.000 €"}, "days", "ambiguous"),
        ({"amount_later": ["$5", "5 €"]}, "days", r"row 0.* is in \$, but.*row 1.* is in €"),
        ({"amount_sooner": "50¢", "amount_later": "$1"}, "days", "currencies differ"),
        ({"amount_sooner": "A$1", "amount_later": "$2"}, "days", "currencies differ"),
    ],
)
def test_invalid_or_ambiguous_cell_raises(changes, unit, message):
    with pytest.raises(InputError, match=message):
        read_choices(make_table(**changes), unit)


@pytest.mark.parametrize(
    ("cells", "amounts"),
    [
        (["$5", "6"], [5, 6]),
        (["-$5", "$-6.50"], [-5, -6.5]),
        (["($5)", "$ (6)"], [-5, -6]),
        (["5 €", "−1.234,50\u00a0EUR"], [5, -1234.5]),
        (["$1,000", "USD 20"], [1000, 20]),
        (["CHF 1'000", "CHF 5.-"], [1000, 5]),
    ],
)
def test_amount_parsing(cells, amounts):
    assert (
        read_choices(make_table(amount_later=cells), "days").frame.amount_later.tolist() == amounts
    )


def test_round_thousands_require_decimal(tmp_path):
    make_table(amount_later="€1.000").to_csv(tmp_path / "s.csv")
    with pytest.raises(InputError, match="ambiguous"):
        read_choices(tmp_path, "days")
    assert read_choices(tmp_path, "days", decimal=",").frame.amount_later[0] == 1000


def test_currency_conflict_in_header_or_number_format(tmp_path):
    frame = make_table(amount_later="$5").rename(columns={"amount_sooner": "amount_sooner (EUR)"})
    with pytest.raises(InputError, match="currencies differ"):
        read_choices(frame, "days")
    book = Workbook()
    for row in (list(make_table()), [1, 0, 2, 7, 1]):
        book.active.append(row)
    book.active["A2"].number_format = '"€"#,##0.00'
    book.active["C2"].number_format = "#,##0 [$€-407]"
    book.save(tmp_path / "s.xlsx")
    assert len(read_choices(tmp_path, "days")) == 1
    book.active["C2"].number_format = "[$£-809]#,##0"
    book.save(tmp_path / "s.xlsx")
    with pytest.raises(InputError, match="currencies differ"):
        read_choices(tmp_path, "days")


@given(
    st.lists(
        st.text("0019.,-", max_size=8)
        | st.builds(
            "{}{}{:03}".format,
            st.text("-019", max_size=4),
            st.sampled_from(".,"),
            st.integers(0, 999),
        )
    )
)
def test_vectorized_parsing_matches_scalar(cells):
    cells = np.array(cells + ["1"] * 201, dtype=object)
    np.testing.assert_equal(
        numerals.parse_numerals(cells), [numerals.parse_numeral(x) for x in cells]
    )
