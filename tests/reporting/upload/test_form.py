"""The upload form, tested in process and in JupyterLab."""

import ast
import json
import os
import re
import secrets
import subprocess
import sys
import time
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
import openpyxl
import pandas as pd
import pytest
from bookbuild.browser import find_chromium
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

import intertemporal as it
from intertemporal.plots.explorer import STATIC_FLAG
from intertemporal.reporting import upload_form
from intertemporal.reporting.upload.messages import format_form_message

PYTHON_SYNTAX = re.compile(r"\b[a-z_]+=|\w\(\)|read_[a-z]+|score_mcq|choices\.[a-z]|fit\.[a-z]")


@pytest.fixture
def uploads_by_name(study):
    """Return two participants' files, whose `choice` of 1 or 2 does not say which is later."""

    def export_participant(name):
        frame = study.participant(name).frame.dropna().iloc[:, 1:6]
        return frame.assign(choice=1 + frame.pop("chose_later").astype(int)).to_csv(index=False)

    return {
        "$a_$.csv": export_participant("$a_$").encode(),
        "007.csv": export_participant("007").encode(),
    }


@pytest.fixture
def form(monkeypatch):
    monkeypatch.delenv(STATIC_FLAG, raising=False)
    return upload_form(partial(it.fit, method="ml"))


def submit_form(form, files=None, **values):
    if files:
        metadata = {"type": "", "size": 0, "last_modified": datetime.now()}
        form.controls["files"].value = [
            {"name": x, "content": memoryview(y), **metadata} for x, y in files.items()
        ]
    for name, value in values.items():
        form.controls[name].value = value
    form.controls["run"].click()
    result = BeautifulSoup(form.controls["result"].value, "html.parser")
    assert not PYTHON_SYNTAX.search(result.text)
    return result


@pytest.fixture
def trials(study):
    """Return three participants' answered trials, with standard headers."""
    frame = study.frame.dropna().iloc[:, :6]
    frame = frame.assign(participant=pd.factorize(frame["participant"])[0] + 1)
    return frame[frame["participant"] <= 3].astype(int).reset_index(drop=True)


@pytest.fixture
def recording_form(monkeypatch):
    """Return a form that stops before the fit, and records the fit's arguments in `.calls`."""

    def record_call(choices, model, **options):
        form.calls.append((choices, options))
        raise it.InputError("Stopped before the fit.")

    monkeypatch.delenv(STATIC_FLAG, raising=False)
    form = upload_form(record_call)
    form.calls = []
    return form


def encode_upload(frame, encoding="utf-8"):
    return {"study.csv": frame.to_csv(index=False, float_format="%g").encode(encoding)}


def apply_advice(form, message):
    """Apply the first advice of the form `set “control” to “entry”` by labels, as a user would."""
    label, entries = re.search(r"“([^”]+)” to (on|off|“[^”]+”(?:, “[^”]+”)*)", message).groups()
    (widget,) = (x for x in form.controls.values() if x.description == label)
    labels = re.findall(r"“([^”]+)”", entries)
    if not labels:
        widget.value = entries == "on"
    else:
        widget.label = labels if isinstance(widget.label, tuple) else labels[0]
    return submit_form(form)


def test_select_columns_missing_code_and_sheet(recording_form, trials):
    table = trials.query("delay_sooner == 0").drop(columns="delay_sooner")
    table.columns = ["code", "now", "then", "wait", "key"]
    expected = table["key"].mask(table.index == table.index[3])
    table["key"] = expected.map({1: "j", 0: "f"}).fillna("x")
    workbook = BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        table.head(9).to_excel(writer, sheet_name="pilot", index=False)
        table.to_excel(writer, sheet_name="main", index=False)
    result = submit_form(recording_form, {"study.xlsx": workbook.getvalue()}, unit="weeks")
    assert "Choose them under “Columns”" in result.text
    assert [x for _, x in recording_form.controls["sheet"].options] == [None, "pilot", "main"]
    assert [x for _, x in recording_form.controls["chose_later"].options] == [None, *table]
    names = ["participant", "amount_sooner", "amount_later", "delay_later", "chose_later"]
    recording_form.controls["delay_sooner"].label = "the same on every trial"
    assert (
        "Enter a number" in submit_form(recording_form, **dict(zip(names, table, strict=True))).text
    )
    assert "Pick one with “Sheet”" in submit_form(recording_form, delay_sooner_constant="0").text
    assert "“Later is coded as”" in submit_form(recording_form, sheet="main").text
    assert [x for _, x in recording_form.controls["missing"].options] == ["f", "j", "x"]
    apply_advice(recording_form, submit_form(recording_form, later="j").text)
    ((choices, _),) = recording_form.calls
    np.testing.assert_array_equal(choices.frame["chose_later"], expected)
    np.testing.assert_array_equal(choices.frame["delay_later"], table["wait"])


@pytest.mark.parametrize(
    ("column", "values", "row_count", "loss_count"),
    [
        ("phase", ("practice", "test"), 81, 0),
        ("probability", (0.5, 1.0), 81, 0),
        ("domain", ("loss", "gain"), 108, 27),
        ("delay_later", None, 81, 0),
    ],
)
def test_error_advice_names_resolving_control(
    recording_form, trials, column, values, row_count, loss_count
):
    marked_mask = trials.index % 4 == 0
    trials[column] = np.where(marked_mask, *(values or (trials["delay_sooner"], trials[column])))
    if loss_count:
        trials["chose_later"] ^= marked_mask
    apply_advice(
        recording_form, submit_form(recording_form, encode_upload(trials), unit="weeks").text
    )
    ((choices, _),) = recording_form.calls
    assert len(choices) == row_count
    assert (choices.frame["amount_later"] < 0).sum() == loss_count


def test_ignore_columns_control(recording_form, trials):
    trials["probability"] = np.where(trials.index % 4, 1, 0.5)
    message = submit_form(recording_form, encode_upload(trials), unit="weeks").text
    result = apply_advice(recording_form, message.partition("If the column is irrelevant")[2])
    assert "Settings: Irrelevant columns (probability)" in result.text
    assert len(recording_form.calls[0][0]) == len(trials)


def test_encoding_control(recording_form, trials):
    upload = encode_upload(trials.assign(site="Zürich"), "cp1252")
    assert "“Encoding”" in submit_form(recording_form, upload, unit="weeks").text
    submit_form(recording_form, encoding="cp1252")
    assert set(recording_form.calls[0][0].frame["site"]) == {"Zürich"}


def test_numeric_group_is_categorical(recording_form, trials):
    trials["study arm"] = trials["participant"] * 10
    submit_form(recording_form, encode_upload(trials), unit="weeks", group="study arm")
    ((choices, options),) = recording_form.calls
    assert options == {"formulas": {"k": "~ C(`study arm`)"}}
    assert set(choices.frame["study arm"]) == {10, 20, 30}


def test_group_by_session_from_file_names(recording_form, trials):
    content = trials.to_csv(index=False).encode()
    other = trials.assign(chose_later=trials["chose_later"].mask(trials.index % 9 == 0, 0))
    uploads = {"dd_ses-1.csv": content, "dd_ses-2.csv": other.to_csv(index=False).encode()}
    submit_form(recording_form, uploads, unit="weeks", group="session")
    assert recording_form.calls[0][0].frame["session"].nunique() == 2


def test_fit_warnings_name_controls(form, trials):
    losses = trials.assign(
        amount_sooner=-trials["amount_sooner"],
        amount_later=-50,
        chose_later=1 - trials["chose_later"],
    )
    result = submit_form(form, encode_upload(pd.concat([trials, losses])), unit="weeks")
    assert "gives gains and losses one rate. Fit each alone, with “Trials to fit”" in result.text
    form.controls["sign"].label = "losses"
    assert "one rate" not in submit_form(form).text
    assert set(form.fit.choices.frame["amount_later"]) == {-50}


READER_MODULES = {
    *(
        "answers",
        "checks",
        "direction",
        "column",
        "detectors",
        "headers",
        "identities",
        "mcq_columns",
    ),
    *(
        "matching",
        "missing_codes",
        "participants",
        "row_filters",
        "delay_units",
        "text_files",
        "numeric_columns",
    ),
    "workbooks",
}


def test_reader_messages_contain_no_python_arguments():
    """Check the form's wording of every reader message that names an argument."""
    sentences = []
    for path in sorted(Path(it.data.__file__).parent.rglob("*.py")):
        if path.stem not in READER_MODULES:
            continue
        tree = ast.parse(path.read_text("utf-8"))
        docstrings = {id(x.value) for x in ast.walk(tree) if isinstance(x, ast.Expr)}
        sentences += [
            node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant)
            and id(node) not in docstrings
            and re.search(r" [a-z_]+=", str(node.value))
        ]
    assert len(sentences) > 30
    for sentence in sentences:
        arguments = re.findall(r" ([a-z_]+)=", format_form_message(sentence))
        assert not arguments, sentence


def test_quoted_user_text_is_unchanged():
    message = "later.csv, row 2, column 'where=a. Pass amount_later': 'it.fit()' is no number."
    assert format_form_message(message) == message


def test_advice_without_control_is_removed():
    message = format_form_message("The table is wide. Describe it with questions=.")
    assert message.startswith("The table is wide. The form has no control for this.")


def test_second_click_does_not_refit(form, uploads_by_name):
    submit_form(form, uploads_by_name, unit="weeks", later="2")
    first_fit = form.fit
    assert first_fit is not None
    assert submit_form(form)("a")
    assert form.fit is first_fit


def test_oversized_selection_discards_previous_files(recording_form, uploads_by_name):
    submit_form(recording_form, uploads_by_name, unit="weeks", later="2")
    result = submit_form(
        recording_form, picker=[{"name": "large.csv", "size": 10_000_001, "content": {}}]
    )
    assert result.select_one("[role=alert]").text.startswith("Not uploaded: large.csv, 10.0 MB")
    result = submit_form(recording_form, picker=[{"name": "small.csv", "size": 100, "content": {}}])
    assert "Waiting for small.csv" in result.text
    assert len(recording_form.calls) == 1


def test_error_sequence_ends_in_report(form, uploads_by_name):
    assert "No file has arrived" in submit_form(form).text
    assert "unit" in submit_form(form, uploads_by_name).text
    assert "Choose that value as “Later is coded as”" in submit_form(form, unit="weeks").text
    result = submit_form(form, later="1")
    assert "reversed" in result.text
    assert not result("a")
    result = submit_form(form, later="2")
    assert [x["download"] for x in result("a")] == ["report.html", "tables.xlsx"]
    assert result.p.text == "Files received: $a_$.csv, 007.csv."
    assert form.fit.choices.participants == ["$a_$", "007"]
    form.controls["model"].value = "exponential"
    assert form.fit is None
    assert "download" not in form.controls["result"].value


def test_file_name_is_escaped_and_reduced_to_base_name(form, uploads_by_name):
    result = submit_form(form, {"../<i>x.csv": b"<b>a,b\n1,2\n"}, unit="weeks")
    assert not result.select("b, i")
    assert result("p")[1].text.startswith("<i>x.csv")
    duplicate_uploads = {
        "a/x.csv": uploads_by_name["007.csv"],
        "b\\x.csv": uploads_by_name["007.csv"],
    }
    assert "Two files are called x.csv" in submit_form(form, duplicate_uploads).text


def test_coding_check_can_be_disabled(monkeypatch, uploads_by_name):
    def raise_coding(choices, model):
        raise RuntimeError(choices.coding)

    monkeypatch.delenv(STATIC_FLAG, raising=False)
    result = submit_form(
        upload_form(raise_coding), uploads_by_name, unit="weeks", later="1", check=False
    )
    assert "RuntimeError: 1 = later" in result.text


def test_static_mode_shows_placeholder(monkeypatch):
    monkeypatch.setenv(STATIC_FLAG, "1")
    bundle = upload_form(it.fit)._repr_mimebundle_()
    assert list(bundle) == ["text/html"]
    assert "Binder" in bundle["text/html"]


@pytest.fixture
def notebook_url(tmp_path):
    """Yield the URL of a notebook that contains the form, on a dedicated JupyterLab server."""
    code = (
        "import intertemporal as it\n"
        "from intertemporal.reporting import upload_form\n"
        "fits = []\n"
        "form = upload_form(lambda *x: fits.append(it.fit(*x, method='ml')) or fits[-1])\nform"
    )
    cells = [nbformat.v4.new_code_cell(x) for x in (code, "(fit,) = fits\nfit.participants()")]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    directories = {f"JUPYTER_{x}_DIR": str(tmp_path / x) for x in ("CONFIG", "DATA", "RUNTIME")}
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | directories | {STATIC_FLAG: "0"},
    )
    try:
        while not (redirect_files := list(tmp_path.glob("RUNTIME/jpserver-*-open.html"))):
            assert server.poll() is None, "JupyterLab did not start"
            time.sleep(0.2)
        (metadata,) = redirect_files[0].parent.glob("jpserver-*.json")
        yield f"{json.loads(metadata.read_text())['url']}lab/tree/a.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.built_book  # It needs no book, but belongs with the slow tests in a browser.
@pytest.mark.skipif(not find_chromium(), reason="Chromium is missing.")
def test_upload_and_download_in_browser(notebook_url, uploads_by_name):
    timeout_options = {"timeout": 120_000}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_page(viewport={"width": 1200, "height": 1200})
        page.set_default_timeout(120_000)
        page.goto(notebook_url)
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-CodeCell .cm-content").first.press("Control+Enter")
        for files, expected in [
            ({"first.csv": uploads_by_name["007.csv"]}, "Files received: first.csv"),
            ({"large.csv": b"1,2\n" * 3_000_000}, "Not uploaded: large.csv, 12.0 MB"),
            (uploads_by_name, "Files received: $a_$.csv, 007.csv"),
        ]:
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Choose files").click()
            chooser.value.set_files(
                [{"name": x, "mimeType": "text/csv", "buffer": y} for x, y in files.items()]
            )
            page.get_by_text(expected).wait_for()
        page.get_by_label("Delays are in").select_option("weeks")
        result = page.locator(".widget-html-content [role=status]")
        for later, expected in {"1": "probably reversed", "2": "Download report.html"}.items():
            page.get_by_label("Later is coded as").select_option(later)
            page.get_by_role("button", name="Analyse").dblclick()
            expect(result).to_contain_text(expected, **timeout_options)
        download_paths = []
        for name in ("report.html", "tables.xlsx"):
            with page.expect_download() as download:
                page.get_by_text(f"Download {name}").click()
            download_paths.append(download.value.path())
        assert "<h3>007</h3>" in download_paths[0].read_text("utf-8")
        with download_paths[1].open("rb") as file:
            assert openpyxl.load_workbook(file)["participants"]["A3"].value == "007"
        page.locator(".jp-CodeCell .cm-content").last.press("Control+Enter")
        expect(page.locator("table.dataframe")).to_contain_text("$a_$", **timeout_options)
        page.wait_for_timeout(2000)  # MathJax typesets a moment later.
        expect(page.locator("mjx-container")).to_have_count(0)
