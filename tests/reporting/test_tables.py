"""Exported tables, read back with independent parsers."""

import csv
from io import BytesIO, StringIO
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

import intertemporal as it
from intertemporal.reporting import spreadsheets

DEFAULT_TABLES = [
    "about",
    "participants",
    "estimates",
    "half_life",
    "auc",
    "screening",
    "diagnostics",
]


def parse_csv(data):
    return list(csv.reader(StringIO(data.decode("utf-8-sig"), newline="")))


def test_workbook_values_units_and_cell_types(separate_fit, participant_names, tmp_path):
    path = separate_fit.export(
        tmp_path / "a.xlsx", [*DEFAULT_TABLES, "trials"], "days", columns="=<i>$b_$"
    )
    workbook = openpyxl.load_workbook(path)
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} == {
        "s",
        "n",
        "b",
    }
    for sheet in workbook.worksheets[1:]:
        assert list(dict.fromkeys(x.value for x in sheet["A"])) == [
            "participant",
            *participant_names,
        ]
    tables = pd.read_excel(path, None)
    k = separate_fit.participants()["k"].to_numpy() / 7
    assert tables["participants"]["k (per day)"].to_numpy() == pytest.approx(k)
    assert tables["participants"]["=<i>$b_$"].tolist() == 2 * ["<b>x</b>"] + 3 * ["$a_$"]
    assert tables["half_life"]["estimate"].to_numpy() == pytest.approx(1 / k)
    assert set(tables["half_life"]["unit"]) == {"days"}
    area = np.log1p(364 * k) / (364 * k)
    assert tables["auc"]["estimate"].to_numpy() == pytest.approx(area, rel=1e-4)
    trials = tables["trials"]
    value = 50 / (1 + np.repeat(k, 36) * trials["delay_later (days)"])
    assert trials["value_later (money)"].to_numpy() == pytest.approx(value.to_numpy())
    assert trials["fitted"].sum() == 174


def test_archive_has_csv_per_table(separate_fit, tmp_path):
    with ZipFile(separate_fit.export(tmp_path / "a.zip")) as archive:
        tables = {
            name.removesuffix(".csv"): parse_csv(archive.read(name)) for name in archive.namelist()
        }
    assert list(tables) == DEFAULT_TABLES
    assert not [x for rows in tables.values() for row in rows for x in row if x.startswith("=")]
    assert [row[0] for row in tables["screening"][1:]] == ["<b>x</b>", "'=1+1", "$a_$", "007", "王"]


def test_csv_has_unit_mass_and_convergence(saved_fits, tmp_path):
    fit = saved_fits["hierarchical"]
    table = pd.read_csv(fit.export(tmp_path / "a.csv", mass=0.5))
    draws = np.exp(fit._estimate.draws[:, :, 0, 0].astype(float)) / fit.time_scale.iloc[0]
    assert list(table.iloc[0, 2:5]) == pytest.approx(np.quantile(draws, [0.5, 0.25, 0.75]))
    assert list(table.loc[0, ["parameter", "mass", "unit"]]) == ["k", 0.5, "per week"]
    assert not table["converged"].any()
    population = pd.read_csv(fit.export(tmp_path / "a.csv", "population"), index_col="quantity")
    assert population.loc["effect log_k:position", "unit"] == "per unit of position"


def test_learning_model_omits_curve_tables(study, tmp_path):
    fixed = {"nu": 0.6, "sigma": 0.8, "psi": 1, "weight": 10}
    fit = it.fit(study, "learning_from_signal", "ml", pooled=True, fixed=fixed)
    sheets = openpyxl.load_workbook(fit.export(tmp_path / "a.xlsx")).sheetnames
    assert sheets == [name for name in DEFAULT_TABLES if name not in ("half_life", "auc")]
    with pytest.raises(it.InputError, match="no one curve"):
        fit.export(tmp_path / "a.csv", "auc")


@pytest.mark.parametrize(
    ("name", "tables", "message"),
    [
        ("a.xls", None, r"ends in \.xlsx"),
        ("a.csv", ["about", "auc"], "holds one table"),
        ("a.zip", "estimate", "Did you mean 'estimates'"),
        ("a.zip", [], "Unknown table"),
        ("a.zip", "population", "needs a population"),
    ],
)
def test_invalid_arguments_write_no_file(separate_fit, tmp_path, name, tables, message):
    with pytest.raises(it.InputError, match=message):
        separate_fit.export(tmp_path / name, tables)
    assert not list(tmp_path.iterdir())


def test_sheet_row_limit():
    with pytest.raises(it.InputError, match="1,048,576 rows"):
        spreadsheets.encode_workbook({"trials": pd.DataFrame({"x": np.zeros(2**20)})})


@settings(max_examples=25)
@given(st.lists(st.text("=+-@' \t\n\x07a1,\"#", min_size=1, max_size=5), min_size=1, max_size=8))
@example(["#N/A", "-1", "-1+1", "007", "1e5", "'x", "\r=1"])
def test_text_round_trip_in_csv_and_xlsx(texts):
    table = pd.DataFrame({"=name": texts, "x": -1.5})
    cells = [row[0] for row in parse_csv(spreadsheets.encode_csv(table))]
    assert [x.removeprefix("'") for x in cells] == ["=name", *texts]
    assert all(x[1:].isdigit() for x in cells if x.lstrip().startswith(tuple("=+-@")))
    sheet = openpyxl.load_workbook(BytesIO(spreadsheets.encode_workbook({"a": table})))["a"]
    assert {x.data_type for x in sheet["A"]} == {"s"}
    assert [unescape(x.value).strip() for x in sheet["A"][1:]] == [x.strip() for x in texts]
    assert sheet["B2"].value == -1.5


class Rating(it.ObservationModel):
    """A continuous response: the choice index plus standard normal noise."""

    name = "rating"
    response_columns = ("rating",)

    def compute_log_density(self, index, responses, values):
        return -0.5 * (responses["rating"] - index) ** 2

    def sample_responses(self, index, values, rng):
        return {"rating": index + rng.standard_normal(index.shape)}


def test_export_without_binary_choices_omits_screening(tmp_path):
    design, parameters = it.designs.experiment_one(2, seed=1), {"k": 0.02, "noise": 0.1}
    ratings = it.simulate(design, "hyperbolic", parameters, seed=1, observation_model=Rating)
    ratings.frame["site"] = "Leeds"
    fit = it.fit(ratings, "hyperbolic", "ml", observation_model=Rating, fixed={"lapse": 0.01})
    tables = pd.read_excel(fit.export(tmp_path / "a.xlsx"), None)
    assert list(tables) == [name for name in DEFAULT_TABLES if name != "screening"]
    assert "screening flag" not in set(tables["about"]["topic"])
    assert "screening_flags" not in tables["participants"]
    with pytest.raises(it.InputError, match="needs binary choices"):
        fit.export(tmp_path / "b.csv", "screening")
    assert not (tmp_path / "b.csv").exists()
    for name in ("participants", "trials"):  # A copy has no checksum, so its header is matched.
        contents = fit.export(tmp_path / "b.csv", name, columns="site").read_bytes()
        (tmp_path / f"{name}.csv").write_bytes(contents)
        table = pd.read_csv(fit.export(tmp_path / f"{name}.csv", name, columns="site"))
    assert table["rating"].to_numpy() == pytest.approx(ratings.frame["rating"].to_numpy())
