"""A report names its sources, and has no identifier or argument of the library."""

import re
from base64 import b64decode
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import intertemporal as it
from intertemporal.inference.formulas.columns import evaluate_formula
from intertemporal.inference.formulas.design_matrix import DesignMatrix
from intertemporal.models import CATALOGUE
from intertemporal.plots.estimates.headings import abbreviate_names
from intertemporal.reporting.text.labels import format_quantity
from intertemporal.reporting.text.term_labels import format_columns

LIBRARY_SYNTAX = re.compile(
    r"fit\.[a-z]|\b[a-z_]+=|\[T\.|\b(log|logit|sd|max|ess|r)_[a-z]|\bcorr "
    r"|ln re |[a-z] ~ (?!normal)"
)


@pytest.fixture(scope="module")
def hierarchical_fit():
    return it.load_fit(Path(__file__).parents[2] / "serialization/saved/version-3/hierarchical.nc")


def get_figure_texts(report):
    svg_images = (b64decode(image["src"].partition(",")[2]) for image in report("img"))
    return [text for x in svg_images for text in ElementTree.fromstring(x).itertext()]


def get_file_names(report):
    return report.select_one(".files").text.split(", ")


def test_hierarchical_report_has_no_library_syntax(hierarchical_fit, parse_report):
    report = parse_report(hierarchical_fit, figures=True)
    assert not LIBRARY_SYNTAX.findall(" ".join([*report.body.strings, *get_figure_texts(report)]))
    labels = [row.th.contents[0] for row in report.select("#estimates .whole tbody tr")]
    assert len(set(labels)) == len(hierarchical_fit.population())


@pytest.mark.parametrize("method", ["ml", "emcee", "hierarchical"])
def test_legacy_fit_reports_have_no_library_syntax(saved_fits, parse_report, method):
    assert not LIBRARY_SYNTAX.findall(" ".join(parse_report(saved_fits[method]).body.strings))


def test_flag_labels_and_abbreviated_identifiers(study, participant_names, parse_report):
    long_names = {
        x: f"ClinicalCohort_site_{i}_baseline_visit" for i, x in enumerate(participant_names)
    }
    frame = study.frame.assign(participant=study.frame["participant"].map(long_names))
    frame.loc[frame["participant"] == long_names["007"], "chose_later"] = 0
    with pytest.warns(it.FitWarning, match="see fit.flags"):
        fit = it.fit(it.Choices(frame, "weeks"), "hyperbolic", "ml")
    report = parse_report(fit, figures=True)
    texts = get_figure_texts(report)
    assert not LIBRARY_SYNTAX.findall(" ".join([*report.body.strings, *texts]))
    assert "Discount rate k (per week)" in texts
    assert {text for text in texts if "…" in text} == {f"Clini…ite_{i}_bas…isit" for i in range(5)}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("ab\n", max_size=25), unique=True, max_size=8), st.integers(0, 15))
def test_abbreviations_are_distinct(infixes, padding):
    participant_names = ["x" * padding + infix + "y" * padding for infix in infixes]
    assert len(set(abbreviate_names(participant_names))) == len(participant_names)


def test_comparison_reports_rate_ratio(hierarchical_fit, parse_report):
    sentence = parse_report(hierarchical_fit).select_one("#comparison p").text
    assert sentence.startswith("The typical discount rate k for “new” is ")
    ratio, _, low, high, _ = map(float, re.findall(r"\d+(?:\.\d+)?", sentence))
    effect = hierarchical_fit.population().loc[
        "effect log_k:group[T.new]", ["estimate", "low", "high"]
    ]
    assert [ratio, low, high] == pytest.approx(np.exp(effect.to_numpy(float)), rel=0.006)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("~ C(`study arm`)", "study arm “2” versus “1”"),
        ("~ group * age", "group “b:[x]” versus “a” × age"),
        ("~ np.log(amount_later)", "log later amount"),
        ("~ poly(age, 2)", "polynomial in age, component 2"),
        ("~ C(group, contr.sum)", "group “a” versus the average"),
        ("~ C(group, contr.treatment('b:[x]'))", "group “a” versus “b:[x]”"),
    ],
)
def test_formula_column_labels(formula, expected):
    frame = pd.DataFrame({"participant": list("abcdefgh"), "age": [20, 31, 25, 47, 52, 33, 61, 28]})
    frame["group"], frame["study arm"] = ["a", "b:[x]"] * 4, [1.0] * 4 + [2.0] * 4
    frame["amount_later"], fitted_mask = np.arange(1.0, 9), np.ones(8, bool)
    design = DesignMatrix.build(
        evaluate_formula(formula, frame, fitted_mask),
        pd.factorize(frame["participant"])[0],
        fitted_mask,
        split=True,
    )
    assert format_columns(design, frame)[-1] == expected


@pytest.mark.parametrize("name", CATALOGUE)
def test_quantity_labels_are_unique(name):
    labels = [format_quantity(quantity) for quantity in CATALOGUE[name].quantities.values()]
    assert len(set(labels)) == len(labels)
    assert "_" not in "".join(labels)


def test_report_date_and_file_base_names(study, participant_names, parse_report, tmp_path):
    directory = tmp_path / "secret"
    directory.mkdir()
    for index, name in enumerate(participant_names[:3]):
        frame = study.participant(name).frame.iloc[:, 1:6].assign(email="secret@example.org")
        frame.to_csv(directory / f"p{index}.csv", index=False)
    choices = it.read_choices(directory, "weeks")
    report = parse_report(it.fit(choices.select("participant != 'p1'"), "hyperbolic", "ml"))
    assert get_file_names(report) == ["p0.csv", "p2.csv"]
    assert f"Written on {date.today().day} {date.today():%B %Y}" in report.header.text
    assert "secret" not in str(report)
    assert "p1.csv" not in str(report)
    choices.frame["participant"] = choices.frame["participant"].str.replace("p", "anonymous ")
    assert ".csv" not in parse_report(it.fit(choices, "hyperbolic", "ml")).text


def test_user_file_column_is_not_reported_as_source(study, parse_report, tmp_path):
    study.frame.iloc[:, :6].assign(file="secret.png").to_csv(tmp_path / "study.csv", index=False)
    report = parse_report(
        it.fit(it.read_choices(tmp_path / "study.csv", "weeks"), "hyperbolic", "ml")
    )
    assert get_file_names(report) == ["study.csv"]
    assert "secret" not in str(report)
