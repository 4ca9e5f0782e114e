"""The contents of a report, against independently computed values."""

import os
import re
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.models import CATALOGUE
from intertemporal.reporting import figure_images, page, participant_svg
from intertemporal.reporting.context import ReportContext


def parse_data_summary(report):
    return {term.text: term.find_next("dd").text for term in report.select("dt")}


def parse_rows(table):
    return {row.th.text: [list(x.strings) for x in row("td")] for row in table.select("tbody tr")}


def parse_number(text):
    return float(text.replace("−", "-").replace(",", "").rstrip("†"))


def parse_vertices(path):
    steps = np.reshape([int(x) for x in re.findall(r"-?\d+", path["d"])], (-1, 2))
    return steps.cumsum(axis=0).T


def fit_axis_scale(frame, anchor, attribute, shift=0):
    """Return the linear map from positions to values that the tick labels of `frame` imply."""
    ticks = [x for x in frame("text") if x["text-anchor"] == anchor and x.text[0].isdigit()][:2]
    positions, values = (
        [int(x[attribute]) - shift for x in ticks],
        [parse_number(x.text) for x in ticks],
    )
    return np.poly1d(np.polyfit(positions, values, 1))


def test_report_is_self_contained_and_escapes_names(separate_fit, participant_names, parse_report):
    report = parse_report(
        separate_fit, title="<b>x</b> $a_$", figures=True, columns=["file", "=<i>$b_$"]
    )
    assert not report.select("b, i, script, iframe")
    assert report.title.text == report.h1.text == "<b>x</b> $a_$"
    assert [x.text for x in report.select("article h3")] == participant_names
    assert parse_data_summary(report)["Files"] == "b>.csv"  # The base name.
    assert parse_data_summary(report)["Participants by =<i>$b_$"] == "$a_$ (3), <b>x</b> (2)"
    links = [x.get("href") or x["src"] for x in report.select("[href], [src]")]
    targets = {f"#{x['id']}" for x in report.select("[id]")}
    assert all(link.startswith("data:") or link in targets for link in links)
    assert not re.search(r"@import|url\((?!#)", report.style.text)
    svg_images = [b64decode(x["src"].partition(",")[2]) for x in report("img")]
    assert len(svg_images) == 3
    assert set(participant_names) <= set(ElementTree.fromstring(svg_images[1]).itertext())
    assert not plt.get_fignums()


def test_control_character_in_name_yields_valid_svg(study):
    frame = study.participant("007").frame.assign(participant="a\x07b")
    estimate = it.fit(it.Choices(frame, "weeks"), "hyperbolic", "ml")._estimate
    for image in figure_images.render_estimate_figures(ReportContext(estimate, "weeks")):
        svg = ElementTree.fromstring(b64decode(image.data_url.partition(",")[2]))
        assert "participant a b" in "".join(svg.itertext())


def test_data_and_screening_summary(separate_fit, study, parse_report):
    report = parse_report(separate_fit)
    data_summary = parse_data_summary(report)
    assert (data_summary["Trials"], data_summary["Fitted"], data_summary["Missed"]) == (
        "180 (36 a person)",
        "174",
        "6",
    )
    assert (data_summary["Layout"], data_summary["Choice coding"]) == (study.layout, study.coding)
    assert data_summary["Later delays"] == "4 to 52 weeks"
    assert "missed 6 of 36" in parse_rows(report.select_one("#screening table"))["007"][0][0]
    assert "missed 6 of 36" in report.select_one("#p4").text
    assert not report.select(".alarm")


def test_custom_screening_replaces_default(separate_fit, study, parse_report):
    report = parse_report(separate_fit, screening=it.screen(study, missed=0.25))
    assert "more than 25% of trials missed" in report.text
    assert "missed 6 of 36" not in report.text
    with pytest.raises(it.InputError, match="no row for participant =1"):
        parse_report(
            separate_fit, screening=it.screen(study.participant("007")).rename({"007": "<b>x</b>"})
        )
    with pytest.raises(it.InputError, match="the table that screen"):
        parse_report(separate_fit, screening=separate_fit.participants())


def test_estimates_use_requested_unit(separate_fit, participant_names, parse_report):
    table = parse_report(separate_fit, "days").select_one("table.people")
    assert list(table("th")[1].strings) == ["Discount rate k", "per day"]
    weekly = separate_fit.intervals().xs("k", level="parameter")
    for name in participant_names:
        estimate, limits = parse_rows(table)[name][0]
        values = [parse_number(x) for x in (estimate, *limits.split(" to "))]
        assert values == pytest.approx(list(weekly.loc[name].iloc[:3] / 7), rel=0.006)


def test_participant_curve_and_marker_positions(
    separate_fit, study, participant_names, parse_report
):
    report = parse_report(separate_fit)
    frame = report.select_one("#f0")
    delay, ratio = fit_axis_scale(frame, "middle", "x"), fit_axis_scale(frame, "end", "y", 6)
    for card, name in zip(report("article"), participant_names, strict=True):
        panel, k = card.svg, separate_fit.participants().loc[name, "k"]
        x, y = parse_vertices(panel.select_one(".curve"))
        # The curve and the ticks are both rounded to whole positions.
        assert (ratio(y - 2) > 1 / (1 + k * delay(x + 1))).all()
        assert (ratio(y + 2) < 1 / (1 + k * delay(x - 1))).all()
        later_choices = study.participant(name).frame.query(
            "delay_sooner == 0 and chose_later == 1"
        )
        markers = np.array(re.findall(r"M(\d+) (\d+)", panel.select_one(".later")["d"]), int)
        assert sorted(ratio(markers[:, 1])) == pytest.approx(
            sorted(later_choices.amount_sooner / 50), abs=0.01
        )


def test_credible_band_encloses_curve(saved_fits):
    context = ReportContext(saved_fits["hierarchical"]._estimate, "weeks")
    paths = participant_svg.build_participant_plots(context).paths["c"][0]
    (_, curve), (_, edge) = (parse_vertices({"d": paths[x]}) for x in ("curve", "band"))
    low, high = edge[: len(curve)], edge[len(curve) :][::-1]
    assert (low[3:] > curve[3:]).all()  # SVG counts downwards.
    assert (high[3:] < curve[3:]).all()


def test_convergence_warning_follows_title(saved_fits, parse_report):
    report = parse_report(saved_fits["hierarchical"])
    assert "has not converged" in report.h1.find_next_sibling().text
    assert "The fit converged" not in report.text
    assert "DID NOT CONVERGE" in report.blockquote.text
    population = parse_rows(report.select("#estimates table")[1])
    effect = saved_fits["hierarchical"].population().loc["effect log_k:group[T.new]", "estimate"]
    label = "Effect of group “new” versus “old” on log discount rate k"
    assert parse_number(population[label][0][0]) == pytest.approx(effect, rel=0.01)


def test_single_participant_traces_and_estimates(saved_fits, parse_report):
    report = parse_report(saved_fits["emcee"], figures=True)
    assert len(report.select("#diagnostics img")) == 1
    assert len(report.select("#figures img")) == 2
    assert report.select_one("#estimates tbody tr")("td")[-1].text == "per week"


def test_multiple_participants_omit_muddled_rate(saved_fits, parse_report):
    estimates = parse_report(saved_fits["ml"]).select_one("#estimates")
    assert [name.split()[-1] for name in parse_rows(estimates.table)] == ["s", "a", "κ"]
    assert "(per week)^s" not in estimates.text
    assert "Use discount rate κ." in estimates.text


@pytest.mark.parametrize("name", CATALOGUE)
def test_report_of_each_catalogue_model(name, study, parse_report):
    model = CATALOGUE[name]
    # One free parameter keeps the search short.
    fixed = {p.name: 0.5 / (i + 1) for i, p in enumerate(model.parameters[1:])}
    report = parse_report(
        it.fit(study.select("participant == '007' or participant == '王'"), name, "ml", fixed=fixed)
    )
    assert [bool(card.select(".curve")) for card in report("article")] == [True, True]
    assert ("Through the session" in report.text) == bool(model.memory)
    assert "\\" not in report.blockquote.text
    for year in re.findall(r"\((\d{4})\)", model.source):
        assert f"({year})" in report.select_one(".references").text


def test_pooled_fit_shares_one_curve(study, parse_report):
    report = parse_report(it.fit(study, "hyperbolic", "ml", pooled=True))
    panels = [card.svg for card in report("article")]
    assert len({x.select_one(".curve")["d"] for x in panels}) == 1
    assert len({x.select_one(".later")["d"] for x in panels}) == 5
    assert "One set of parameters" in report.blockquote.text


def test_losses_custom_model_and_unfitted_participant(study, parse_report):
    model = it.Model(
        "<b>x</b>",
        [it.Parameter("rate", dimension=it.units.RATE, prior=it.Prior(-2, 2))],
        log_discount=lambda delay, rate: -rate * delay,
    )
    gains = study.frame
    losses = gains.assign(
        amount_sooner=-gains.amount_sooner, amount_later=-50, chose_later=1 - gains.chose_later
    )
    frame = pd.concat([gains, losses])
    frame.loc[frame["participant"] == "007", "chose_later"] = np.nan
    report = parse_report(it.fit(it.Choices(frame, "weeks"), model, "ml", ignore_columns="sign"))
    assert not report.select("b")
    assert "We fitted the <b>x</b> model." in report.blockquote.text
    assert "1 participant with no trial to fit" in report.blockquote.text
    assert parse_data_summary(report)["Trials with a loss"] == "180"
    assert [len(card("svg")) for card in report("article")] == [4, 4, 4, 0, 4]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("study.csv", r"ends in \.html"),
        ("absent/a.html", "no directory"),
        ("a.html", "is not a file"),
    ],
)
def test_invalid_path_raises(separate_fit, tmp_path, name, message):
    (tmp_path / "a.html").mkdir()
    with pytest.raises(it.InputError, match=message):
        separate_fit.report(tmp_path / name)


def test_participant_limit(separate_fit, parse_report, monkeypatch):
    monkeypatch.setattr(page, "MAX_PARTICIPANTS", 4)
    with pytest.raises(it.InputError, match="up to 4 participants; got 5"):
        parse_report(separate_fit)


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), it.InputError)],
)
def test_interrupted_write_preserves_file(
    separate_fit, parse_report, tmp_path, monkeypatch, error, expected_type
):
    def raise_error(_):
        raise error

    parse_report(separate_fit, title="old")
    separate_fit.export(tmp_path / "tables.csv", "about")
    expected_contents = {x: x.read_bytes() for x in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", raise_error)
    with pytest.raises(expected_type):
        parse_report(separate_fit)
    with pytest.raises(expected_type):
        separate_fit.export(tmp_path / "tables.csv")
    assert {x: x.read_bytes() for x in tmp_path.iterdir()} == expected_contents
