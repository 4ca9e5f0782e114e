"""The methods paragraph, against the arguments of the fit."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest

import intertemporal as it
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text import methods
from intertemporal.reporting.text.latex import convert_latex_to_text
from intertemporal.reporting.text.references import REFERENCES, find_cited_references


def build_paragraph(fit, unit="weeks"):
    return methods.build_methods_paragraph(ReportContext(fit._estimate, unit), fit._saved_by)


def test_hierarchical_formula_priors_and_seed(saved_fits):
    text = build_paragraph(saved_fits["hierarchical"])
    for phrase in (  # As tests/serialization/saved/write.py asked, or the manual's default priors.
        "161 choices from 6 participants, leaving out 1 trial that had no answer",
        "group and position for discount rate k",
        "ln(k·T), normal(−2, 2) and half-normal(2.5)",
        "group “new” versus “old” on ln(k·T), normal(0, 1);",
        "position on ln(k·T), normal(0, 0.02) and half-normal(",
        "ln(η), normal(−2, 1) and half-normal(1)",
        "LKJ(2)",
        "4 chains of 200 steps",
        "(seed 1)",
    ):
        assert phrase in text
    assert [x.split(",")[0] for x in find_cited_references(text)] == [
        "Lewandowski",
        "Mazur",
        "Vehtari",
    ]


def test_loaded_fit_reports_only_saved_version(saved_fits, separate_fit):
    assert build_paragraph(saved_fits["ml"]).endswith("intertemporal 0.1.0.")
    assert f"NumPy {version('numpy')}" in build_paragraph(separate_fit)


def test_single_participant_priors_include_spread_and_unit(study):
    priors = {"k": it.Prior(-4, 3, spread=4, unit="days")}
    with pytest.warns(it.FitWarning, match="NOT CONVERGED"):
        fit = it.fit(study.participant("王"), "hyperbolic", priors=priors, max_steps=200, seed=7)
    text = build_paragraph(fit)
    assert "ln(k·(1 day)) ~ normal(−4, 5), ln(η) ~ normal(−1.5, 1.8)" in text
    assert "T is" not in text
    assert "(seed 7)" in text
    assert f"emcee {version('emcee')}" in text
    assert ("DID NOT CONVERGE" in text) != fit.converged


def test_time_scale_and_fixed_values_use_requested_unit(saved_fits):
    text = build_paragraph(saved_fits["emcee"], "days")
    assert f"({7 * (4 * 26 * 8) ** (1 / 3):.3g} days)" in text
    assert "ψ (time added to a wait that starts now) at 7 days" in text
    assert "β = σ²/(σ² + ν²)" in text


def test_screening_lists_applicable_rules(separate_fit, study):
    context = ReportContext(
        separate_fit._estimate, "weeks", custom_screening=it.screen(study, missed=0.15, rise=0.35)
    )
    text = methods.build_methods_paragraph(context, None)
    assert "more than 15% of trials missed" in text
    assert "more than 35% of the amount above" in text
    assert "dominated" not in text  # The design has no catch trials, and no repeats.
    assert "repeated" not in text
    assert "flagged 1 participant," in text


def test_sign_reversal_for_losses(study):
    frame = study.participant("王").frame
    losses = frame.assign(amount_sooner=-frame.amount_sooner, amount_later=-frame.amount_later)
    for trials, is_expected in (
        (frame, False),
        (losses.eval("chose_later = 1 - chose_later"), True),
    ):
        fit = it.fit(it.Choices(trials, "weeks"), "noisy_coding", "ml")
        assert ("For losses, the sign" in build_paragraph(fit)) == is_expected


def test_maximum_likelihood_has_rule_and_no_priors(saved_fits):
    text = build_paragraph(saved_fits["ml"])
    assert "logistic distribution function and z = (V_later − V_sooner) / a" in text
    assert "κ = k^(1/s)" in text
    assert "normal(" not in text
    assert (
        f"little about κ for {(saved_fits['ml'].flags['kappa'] != '').sum()} participants" in text
    )


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\frac{1}{1 + (\kappa D)^s}", "1/(1 + (κD)^s)"),
        (r"\omega e^{-k_1 D}", "ωe^(−k_1 D)"),
        (r"\frac{k}{h} \ln\frac{1 + x}{y}", "(k/h) ln((1 + x)/y)"),
        (r"\frac{a}{\nu\sqrt{1 + s^2}}", "a/(ν√(1 + s^2))"),
        (r"\int_0^D g", r"\int_0^D g"),
    ],
)
def test_convert_latex_to_text(latex, text):
    assert convert_latex_to_text(latex) == text


def test_references_match_bibliography():
    def split_words(text):
        return re.findall(r"[a-z0-9]+", re.sub("[{}]", "", text).lower())

    entries = (Path(__file__).parents[3] / "book/references.bib").read_text("utf-8").split("\n@")
    fields = [
        [
            " ".join(split_words(x))
            for x in re.findall(r"\b(?:year|title|volume|pages) = (.*)", entry)
        ]
        for entry in entries
    ]
    for reference in REFERENCES.values():
        text = " ".join(split_words(reference))
        assert any(parts and all(x in text for x in parts) for parts in fields), reference
