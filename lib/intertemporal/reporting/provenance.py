"""Recognition of the reports and exports that this library wrote, and that nobody has edited.

A report or an archive carries a checksum. One without a checksum, as 0.2.0 wrote, is recognised by
its structure. CSV has no field for a checksum, so that goes in an extended attribute if possible.
"""

import csv
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256
from io import BytesIO, StringIO
from pathlib import Path
from zipfile import BadZipFile, ZipFile

_CHECKSUM_PREFIX = b"intertemporal sha256:"
_CHECKSUM_ATTRIBUTE = "user.intertemporal.checksum"
_REPORT_MARKERS = (
    b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\"",
    b'<body class="tex2jax_ignore mathjax_ignore">',
    b"used the Python package intertemporal",
)
_INTERVAL_HEADERS = "estimate,low,high,mass,unit"
_METADATA_HEADERS = ",time_unit,method,model,rule,link,utility,fixed"
_HEADER_WITH_UNIT = r"[^,]+ [(\[].*[)\]]"
# The header of each table. The group `extra` matches the columns that come from the data.
_HEADER_PATTERNS = {
    "about": "topic,note",
    "population": f"quantity,{_INTERVAL_HEADERS},r_hat,ess_bulk,flag,converged",
    "participants": f"participant,{_HEADER_WITH_UNIT},flagged_parameters,converged"
    "(,screening_flags)?(,(?P<extra>.+))?",
    "estimates": f"participant,parameter,{_INTERVAL_HEADERS},flag,converged",
    "half_life": f"participant,{_INTERVAL_HEADERS},flag,converged",
    "auc": f"participant,{_INTERVAL_HEADERS},flag,converged,definition",
    "screening": "participant,trials,missed,catch_trials,dominated,share_later,one_sided,repeats,"
    "consistency,largest_rise,decline,nonsystematic_rise,nonsystematic_flat,flags",
    "diagnostics": r"participant,(log_likelihood|steps|r_hat)(,\w+)*,trouble",
    "trials": r"participant,amount_sooner,delay_sooner \(\w+\),amount_later,delay_later \(\w+\),"
    r"chose_later(,(?P<extra>.+))?,fitted,p_later(,value_\w+ \([^,]+\))*",
}


def _compute_checksum(contents: bytes) -> bytes:
    return _CHECKSUM_PREFIX + sha256(contents).hexdigest().encode()


def add_report_checksum(page: bytes) -> bytes:
    """Return `page` with its checksum in a final comment."""
    return page + b"\n<!-- " + _compute_checksum(page) + b" -->\n"


def is_unedited_report(path: Path) -> bool:
    """Return whether `path` is an unedited report."""
    contents = path.read_bytes()
    if _CHECKSUM_PREFIX in contents:
        return contents == add_report_checksum(contents.rpartition(b"\n<!-- ")[0])
    return contents.endswith(b"</html>") and all(x in contents for x in _REPORT_MARKERS)


def _compute_archive_checksum(archive: ZipFile) -> bytes:
    members = [(x.filename, x.file_size, x.CRC) for x in archive.infolist()]
    return _compute_checksum(repr(members).encode())


def add_archive_checksum(contents: bytes) -> bytes:
    """Return the zip or xlsx `contents` with the checksum of the members as the zip comment."""
    buffer = BytesIO(contents)
    with ZipFile(buffer, "a") as archive:
        archive.comment = _compute_archive_checksum(archive)
    return buffer.getvalue()


def is_unedited_archive(path: Path, data_columns: Collection[str]) -> bool:
    """Return whether `path` is an unedited `.zip` or `.xlsx` export of data with `data_columns`."""
    try:
        with ZipFile(path) as archive:
            if archive.comment:
                return archive.comment == _compute_archive_checksum(archive)
            if "xl/workbook.xml" in (names := archive.namelist()):
                return _has_workbook_structure(archive)
            return bool(names) and all(
                name.removesuffix(".csv") in _HEADER_PATTERNS
                and _has_csv_structure(archive.read(name), data_columns)
                for name in names
            )
    except (BadZipFile, KeyError, RuntimeError):
        return False


def _has_workbook_structure(archive: ZipFile) -> bool:
    """Return whether `archive` has exported tables, as openpyxl's write-only mode wrote them.

    That mode omits the `dimension` element, which a program that edits a workbook then adds.
    """
    titles = re.findall(r'<sheet [^>]*?name="([^"]*)"', str(archive.read("xl/workbook.xml")))
    sheets = (archive.read(x) for x in archive.namelist() if x.startswith("xl/worksheets/"))
    return (
        b">openpyxl<" in archive.read("docProps/core.xml")
        and set(titles) <= set(_HEADER_PATTERNS)
        and all(b'topLeftCell="A2"' in x and b"<dimension" not in x for x in sheets)
    )


def store_csv_checksum(path: Path) -> None:
    """Record the checksum of `path` in an extended attribute, if the file system has those."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(path, _CHECKSUM_ATTRIBUTE, _compute_checksum(path.read_bytes()))


def is_unedited_csv(path: Path, data_columns: Collection[str]) -> bool:
    """Return whether `path` is a CSV export of data with `data_columns`, and appears unedited."""
    contents = path.read_bytes()
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, _CHECKSUM_ATTRIBUTE) == _compute_checksum(contents)
    return _has_csv_structure(contents, data_columns)


def _has_csv_structure(contents: bytes, data_columns: Collection[str]) -> bool:
    """Return whether `contents` has exactly an export's header, encoding, quoting and booleans."""
    try:
        header, *rows = csv.reader(StringIO(contents.decode("utf-8-sig"), newline=""))
    except (ValueError, csv.Error):
        return False
    rewritten = StringIO(newline="")
    csv.writer(rewritten).writerows([header, *rows])
    boolean_indices = [i for i, name in enumerate(header) if name in ("converged", "fitted")]
    if rewritten.getvalue().encode("utf-8-sig") != contents or not all(
        len(row) == len(header) and all(row[i] in ("True", "False") for i in boolean_indices)
        for row in rows
    ):
        return False
    known_parts = {x.lstrip("'") for name in data_columns for x in name.split(",")}
    header_text = ",".join(header).removesuffix(_METADATA_HEADERS)
    for pattern in _HEADER_PATTERNS.values():
        if match := re.fullmatch(pattern, header_text, re.DOTALL):
            extra = match.groupdict().get("extra")
            parts = [x.lstrip("'") for x in extra.split(",")] if extra else []
            return all({x, x.removesuffix("_source")} & known_parts for x in parts)
    return False
