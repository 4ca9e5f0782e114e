"""`save`, `export` and `report` replace only their own output, and write only the used columns."""

import os
import re
import subprocess
import sys
from zipfile import ZipFile

import h5py
import openpyxl
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.reporting import figure_images, tables

FILE_NAMES = ["a.nc", "a.csv", "a.zip", "a.xlsx", "a.html"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX permissions and limits.")


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch):
    monkeypatch.setattr(
        figure_images, "_render_figure", lambda *_, **__: figure_images.FigureImage("", "")
    )


def write_result(fit, path, **options):
    {".nc": fit.save, ".html": fit.report}.get(path.suffix, fit.export)(path, **options)
    return path


def remove_checksum(path):
    """Convert `path` to the format of 0.2.0. A new file has no extended attribute."""
    contents = re.sub(rb"\n<!-- intertemporal .* -->\n", b"", path.read_bytes())
    path.unlink()
    path.write_bytes(contents)
    if path.suffix in (".zip", ".xlsx"):
        with ZipFile(path, "a") as archive:
            archive.comment = b""


def assert_not_replaced(fit, path, message="not replaced"):
    expected_contents = path.read_bytes()
    with pytest.raises(it.InputError, match=message) as error_info:
        write_result(fit, path)
    assert path.read_bytes() == expected_contents
    return str(error_info.value)


def read_all_text(path):
    if path.suffix == ".nc":
        with h5py.File(path) as file:
            return file["description"][...].tobytes().decode()
    if path.suffix in (".zip", ".xlsx"):
        with ZipFile(path) as archive:
            return "".join(archive.read(name).decode() for name in archive.namelist())
    return path.read_text("utf-8")


@pytest.mark.parametrize("name", FILE_NAMES)
def test_foreign_file_is_preserved_and_suggested_path_is_writable(
    separate_fit, study, tmp_path, name
):
    path = tmp_path / name
    study.frame.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    suggestion = path.with_stem("a-2")
    assert repr(str(suggestion)) in assert_not_replaced(separate_fit, path)
    assert write_result(separate_fit, suggestion).stat().st_size


def test_data_workbook_and_archive_are_preserved(separate_fit, study, tmp_path):
    study.frame.to_excel(tmp_path / "a.xlsx", sheet_name="trials", freeze_panes=(1, 0))
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("trials.csv", study.frame.to_csv(index=False))
    for name in ("a.xlsx", "a.zip"):
        assert_not_replaced(separate_fit, tmp_path / name)


@pytest.mark.parametrize("name", FILE_NAMES)
def test_library_output_is_replaced_with_or_without_checksum(separate_fit, tmp_path, name):
    path = tmp_path / name
    path.touch()
    write_result(separate_fit, write_result(separate_fit, path))
    remove_checksum(path)
    write_result(separate_fit, path)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("method", ["ml", "emcee", "hierarchical"])
def test_all_tables_are_recognised_without_checksum(saved_fits, tmp_path, method):
    fit, path = saved_fits[method], tmp_path / "a.csv"
    for name in tables._TABLE_BUILDERS:
        if name != "population" or method == "hierarchical":
            remove_checksum(fit.export(path, name, columns=["group", "day"]))
    assert "p_later" not in read_all_text(fit.export(path))


@pytest.mark.parametrize("has_checksum", [True, False])
def test_edited_export_is_preserved(separate_fit, tmp_path, has_checksum):
    paths = [separate_fit.export(tmp_path / name, "participants") for name in FILE_NAMES[1:4]]
    for path in () if has_checksum else paths:
        remove_checksum(path)
    table = pd.read_csv(paths[0], dtype=str).assign(note="checked")
    table.to_csv(paths[0], index=False, encoding="utf-8-sig", lineterminator="\r\n")
    with ZipFile(paths[1], "a") as archive:
        archive.writestr("notes.txt", "checked")
    workbook = openpyxl.load_workbook(paths[2])
    workbook.active["B2"] = 1
    workbook.save(paths[2])
    for path in paths:
        assert_not_replaced(separate_fit, path)


def test_edited_report_is_preserved(separate_fit, tmp_path):
    path = separate_fit.report(tmp_path / "a.html")
    path.write_bytes(path.read_bytes().replace(b"We analysed", b"We studied"))
    assert_not_replaced(separate_fit, path)


@posix_only
@pytest.mark.parametrize("name", FILE_NAMES)
def test_permissions_and_symbolic_links(separate_fit, tmp_path, name):
    path, link, reference = tmp_path / name, tmp_path / f"link-{name}", tmp_path / "reference"
    reference.write_text("data")
    assert write_result(separate_fit, path).stat().st_mode == reference.stat().st_mode
    link.symlink_to(path)
    path.chmod(0o640)
    assert write_result(separate_fit, link).is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    path.chmod(0o444)
    assert_not_replaced(separate_fit, link, "read-only")
    link.unlink()
    link.symlink_to(reference)
    assert_not_replaced(separate_fit, link)


@posix_only
def test_write_failure_preserves_file_and_fit(separate_fit, tmp_path):
    path = write_result(separate_fit, tmp_path / "a.nc")
    expected_contents = path.read_bytes()
    script = """
import resource, pytest, intertemporal as it
fit, limits = it.load_fit("a.nc"), resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
for write, name in [(fit.save, "a.nc"), (fit.export, "a.zip")]:
    with pytest.raises(it.InputError, match="Cannot write"):
        write(name)
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
fit.save("b.nc")
"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=True)
    assert sorted(os.listdir(tmp_path)) == ["a.nc", "b.nc"]
    assert path.read_bytes() == expected_contents


@pytest.fixture(scope="module")
def private_fit(study):
    frame = study.frame.assign(email="secret@example.org", file="secret.csv", note="secret")
    frame["site"] = pd.Categorical(["Leeds"] * len(frame), ["Leeds", "secret site"])
    skipped = {"/secret/a.csv": "secret reason", "/secret/b.csv": "secret reason"}
    choices = it.Choices(frame, "weeks", skipped_files=skipped, ignore_columns=["note", "site"])
    with pytest.warns(it.FitWarning):
        return it.fit(choices.select("participant != '007'"), "rachlin", "ml")


@pytest.mark.parametrize("name", FILE_NAMES)
def test_only_used_and_named_columns_are_written(private_fit, tmp_path, name):
    path, options = tmp_path / name, {}
    if path.suffix != ".nc":
        options["screening"] = it.screen(private_fit.choices).assign(contact="secret")
    if path.suffix not in (".nc", ".html"):
        table_names = [x for x in tables._TABLE_BUILDERS if x != "population"]
        options["tables"] = "trials" if path.suffix == ".csv" else table_names
    assert not re.search(
        "secret|email|Leeds", read_all_text(write_result(private_fit, path, **options))
    )
    text = read_all_text(write_result(private_fit, path, columns="site", **options))
    assert "Leeds" in text
    assert "secret" not in text
    with pytest.raises(it.InputError, match="sight"):
        write_result(private_fit, path, columns=["sight"])


def test_exclusions_are_saved_and_reported(private_fit, tmp_path):
    loaded = it.load_fit(write_result(private_fit, tmp_path / "a.nc", columns="site"))
    assert loaded.choices.ignore_columns == ("site",)
    text = read_all_text(loaded.report(tmp_path / "a.html"))
    assert "36 trials excluded before fitting" in text
    assert "2 files skipped" in text


def test_resaving_legacy_fit_retains_only_formula_columns(saved_fits, tmp_path):
    fit = saved_fits["hierarchical"]
    loaded = it.load_fit(write_result(fit, tmp_path / "a.nc"))
    assert list(fit.choices.frame)[6:] == ["source", "group", "position", "day"]
    assert list(loaded.choices.frame)[6:] == ["group", "position"]
    assert repr(loaded) == repr(fit)


def test_muddled_parameter_export_requires_include_muddled(private_fit, tmp_path):
    for include_muddled in (False, True):
        path = private_fit.export(tmp_path / "a.csv", include_muddled=include_muddled)
        parameters = set(pd.read_csv(path)["parameter"])
        assert "kappa" in parameters
        assert ("k" in parameters) == include_muddled
    text = read_all_text(private_fit.report(tmp_path / "a.html"))
    assert "κ = " in text
    assert not re.search(r"(?i)muddled discount rate k(<| =)", text)
