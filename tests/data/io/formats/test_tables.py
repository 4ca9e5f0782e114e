"""Variants of a file give the values of the clean file, or an error that names the cause."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from intertemporal.data import read_choices
from intertemporal.data.io import sources
from intertemporal.data.io.formats import text_files
from intertemporal.errors import InputError

HEADER = "participant,amount_sooner,delay_sooner,amount_later,delay_later,chose_later,site"
CLEAN_CSV = f"{HEADER}\n007,10.5,0,1250.75,7,1,Zürich\n12,-20,1.5,-25,30,0,Bern\n"
EXPECTED_ROWS = [["007", 10.5, 0, 1250.75, 7, 1, "Zürich"], ["12", -20, 1.5, -25, 30, 0, "Bern"]]
SEMICOLON_CSV = CLEAN_CSV.replace(",", ";")


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, file_encoding="utf-8", name="study.csv", **options):
        (tmp_path / name).write_bytes(text.encode(file_encoding))
        return read_choices(tmp_path / name, "days", **options).frame

    return read_text


EQUIVALENT_TEXTS = {
    "clean": CLEAN_CSV,
    "semicolons": SEMICOLON_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "decimal commas": SEMICOLON_CSV.replace(".", ","),
    "thousands": SEMICOLON_CSV.replace(".", ",").replace("1250", "1.250"),
    "no-break space": SEMICOLON_CSV.replace("1250", "1\u00a0250"),
    "quoted thousands": CLEAN_CSV.replace("1250.75", '"1,250.75"'),
    "typographic minus": CLEAN_CSV.replace("-", "−"),
    "exponent": CLEAN_CSV.replace("10.5", "1.05E+01"),
    "crlf": CLEAN_CSV.replace("\n", "\r\n"),
    "bare cr": CLEAN_CSV.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "separate accents": CLEAN_CSV.replace("ü", "u\u0308"),
    "capitals": CLEAN_CSV.replace(HEADER, HEADER.upper()),
    "words": CLEAN_CSV.replace("_", " "),
    "wrapped header": CLEAN_CSV.replace("delay_later", '"delay later\n(days)"'),
    "spaces": CLEAN_CSV.replace(",", " , "),
    "blank rows": CLEAN_CSV.replace("\n", "\n\n  \n,,,,,,\n"),
    "trailing separator": CLEAN_CSV.replace("\n", ",\n"),
    "title": '"Wave 2" of the study; a, b, c, d, e, f, g, h\nParticipant,all\n\n' + CLEAN_CSV,
    "sep line": "sep=;\n" + SEMICOLON_CSV,
}


@pytest.mark.parametrize("text", EQUIVALENT_TEXTS.values(), ids=EQUIVALENT_TEXTS)
def test_text_variants_give_equal_values(read_text, text):
    assert read_text(text).to_numpy().tolist() == EXPECTED_ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_non_utf8_requires_encoding(read_text, encoding):
    with pytest.raises(InputError, match=f"study.csv.*encoding=.*{encoding}"):
        read_text(CLEAN_CSV, encoding)
    assert read_text(CLEAN_CSV, encoding, encoding=encoding).to_numpy().tolist() == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "study.csv is empty"),
        (HEADER, "study.csv is empty"),
        (CLEAN_CSV.replace("10.5", "10,5"), "row 2: the header has 7 cells, but this row has 8"),
        (CLEAN_CSV.replace("1.5,", ""), "row 3: the header has 7 cells, but this row has 6"),
        (CLEAN_CSV.replace("Zürich", '"Zürich'), "row 2: .*quotation mark"),
        ("9,1,0,2,7,1,x\n" + CLEAN_CSV, "row 1: .*above the header"),
        (2 * CLEAN_CSV.replace("participant", "who"), "row 4: the header is repeated"),
        (CLEAN_CSV.replace(",", " "), "Separate the cells with commas"),
        (CLEAN_CSV + "Total,-9.5,1.5,1225.75,37,1,\n", "row 4.*'Total' looks like a summary"),
        (
            "Title\n\n" + CLEAN_CSV.replace("\n12,-20", "\n\n12,#DIV/0!"),
            "study.csv, row 6, column 'amount_sooner': '#DIV/0!' is not a number",
        ),
        (CLEAN_CSV.replace("site", "delay_later"), "could each be delay_later"),
    ],
)
def test_malformed_text_raises(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_error_row_number_in_long_file(read_text):
    with pytest.raises(InputError, match="row 12004, column 'delay_sooner': the delay -1"):
        read_text(CLEAN_CSV + "1,1,0,2,7,1,x\n" * 12_000 + "1,1,-1,2,7,1,x\n")


def write_workbook(path, **sheets):
    book = Workbook()
    book.active.append(["Notes on the study"])
    for title, rows in sheets.items():
        worksheet = book.create_sheet(title)
        for row in [["Wave 2"], [], HEADER.split(","), *rows]:
            worksheet.append(row)
        worksheet["A4"].number_format = "000"
    book.save(path)
    return path


def test_workbook_values(tmp_path):
    path = write_workbook(
        tmp_path / "s.XLSX", data=[[7, *EXPECTED_ROWS[0][1:]], [], [12, *EXPECTED_ROWS[1][1:]]]
    )
    assert read_choices(path, "days").frame.to_numpy().tolist() == EXPECTED_ROWS


def test_workbook_numbers_need_no_decimal_mark(tmp_path):
    path = write_workbook(tmp_path / "s.xlsx", data=[["a", 1.234, 0, 5, 7, True]])
    assert read_choices(path, "days").frame.iloc[0, 1:6].tolist() == [1.234, 0, 5, 7, 1]


def test_multiple_matching_sheets_require_sheet(tmp_path):
    path = write_workbook(tmp_path / "s.xlsx", one=EXPECTED_ROWS, two=[["a", 1, 0, "x", 7, 1]])
    with pytest.raises(InputError, match=r"'one', 'two'.*sheet="):
        read_choices(path, "days")
    assert len(read_choices(path, "days", sheet="one")) == 2
    with pytest.raises(InputError, match="sheet 'two', row 4, column 'amount_later': 'x'"):
        read_choices(path, "days", sheet="two")


@pytest.mark.parametrize("name", ["s.xlsx", "s.xls"])
def test_unreadable_workbook_raises(read_text, name):
    with pytest.raises(InputError, match=r"as .xlsx"):
        read_text(CLEAN_CSV, name=name)


def test_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_choices(tmp_path, "days")


def test_size_limit_uses_unpacked_size(tmp_path, monkeypatch):
    path = write_workbook(tmp_path / "s.xlsx", data=EXPECTED_ROWS)
    monkeypatch.setattr(sources, "MAX_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="limit"):
        read_choices(path, "days")


@given(
    st.lists(st.lists(st.text('a1,;\t"\n#é', max_size=4), max_size=5), max_size=6),
    st.sampled_from(",;\t"),
)
def test_ragged_rows_round_trip(rows, separator):
    rows = [["x", "y", "z"], *rows]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    file.seek(0)
    assert text_files._read_grid(file, separator, 3).tolist() == [
        [*x, "", "", ""][:3] for x in rows
    ]
