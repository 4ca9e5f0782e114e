"""Downloads, from a loopback server that replaces a study's URL."""

import socket
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from types import SimpleNamespace

import pytest

from intertemporal.data import DataUnavailable, datasets, downloads

SYNTHETIC_CSV = b"Subject,X1,T1,X2,T2,LaterOptionChosen\n5,1,0,2,3,1\n"
PATH = "ericson2015/data/choices.csv"


@pytest.fixture(autouse=True)
def set_study_port(tmp_path, monkeypatch):
    """Use an empty cache, and return a function that sets the study's loopback port."""
    monkeypatch.delenv("INTERTEMPORAL_DATA", raising=False)
    monkeypatch.setenv("INTERTEMPORAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def set_study_port(port):
        hashes = {"data/choices.csv": sha256(SYNTHETIC_CSV).hexdigest()}
        study = datasets.Study(
            "ericson2015", "", "", f"http://127.0.0.1:{port}/ericson2015/", hashes
        )
        monkeypatch.setattr(datasets, "_STUDIES", {"ericson2015": study})

    return set_study_port


@pytest.fixture
def served_file(tmp_path, set_study_port):
    file = tmp_path / "served" / PATH
    file.parent.mkdir(parents=True)
    file.write_bytes(SYNTHETIC_CSV)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        set_study_port(server.server_port)
        yield file
        server.shutdown()


@pytest.mark.parametrize(("rejection_count", "header"), [(2, "7"), (2, "3600"), (99, "")])
def test_rate_limit_is_retried_and_reported(
    served_file, monkeypatch, caplog, rejection_count, header
):
    delays, serve_file = [], SimpleHTTPRequestHandler.do_GET

    def limit_requests(handler):
        if len(delays) >= rejection_count:
            return serve_file(handler)
        handler.send_response(429)
        handler.send_header("Retry-After", header)
        handler.end_headers()

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", limit_requests)
    monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=delays.append))
    if rejection_count == 2:
        assert datasets.load("ericson2015").participants == ["5"]
    else:
        with pytest.raises(DataUnavailable, match=r"HTTP 429.*5 times.*wait a few minutes"):
            datasets.load("ericson2015")
    assert delays == {"7": [7, 7], "3600": [60, 60], "": [2, 4, 8, 16]}[header]
    assert caplog.text.count("limiting requests (HTTP 429)") == len(delays)


def test_download_is_cached(served_file):
    assert datasets.load("ericson2015").frame.iloc[0].tolist() == ["5", 1, 0, 2, 3, 1]
    served_file.unlink()
    assert datasets.load("ericson2015").participants == ["5"]


def test_corrupt_cache_is_replaced(served_file, tmp_path):
    datasets.load("ericson2015")
    (tmp_path / "cache" / PATH).write_bytes(SYNTHETIC_CSV.replace(b"5", b"6"))
    assert datasets.load("ericson2015").participants == ["5"]


def test_hash_mismatch_raises_and_is_not_cached(served_file, tmp_path):
    served_file.write_bytes(SYNTHETIC_CSV + b"6,1,0,2,3,1\n")
    with pytest.raises(DataUnavailable, match="hash does not match"):
        datasets.load("ericson2015")
    assert not (tmp_path / "cache" / PATH).exists()


def test_missing_remote_file_raises(served_file):
    served_file.unlink()
    with pytest.raises(DataUnavailable, match=r"data/choices.csv could not be downloaded"):
        datasets.load("ericson2015")


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "timeout"])
def test_unreachable_server_raises(set_study_port, monkeypatch, is_listening):
    monkeypatch.setattr(downloads, "TIMEOUT", 0.1)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        set_study_port(server.getsockname()[1])
        with pytest.raises(DataUnavailable, match=r"ericson2015.*127.0.0.1.*INTERTEMPORAL_DATA"):
            datasets.load("ericson2015")


def test_data_directory_is_verified_without_download(served_file, tmp_path, monkeypatch):
    monkeypatch.setenv("INTERTEMPORAL_DATA", str(tmp_path / "served"))
    assert datasets.load("ericson2015").participants == ["5"]
    served_file.write_bytes(SYNTHETIC_CSV.replace(b"5", b"6"))
    with pytest.raises(DataUnavailable, match="hash does not match"):
        datasets.load("ericson2015")
    served_file.unlink()
    with pytest.raises(DataUnavailable, match=r"choices.csv is missing"):
        datasets.load("ericson2015")
    assert not (tmp_path / "cache").exists()
