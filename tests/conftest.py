"""Settings and fixtures for all the tests."""

import os
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from intertemporal import datasets

os.environ["MPLBACKEND"] = "Agg"
sys.path.append(str(Path(__file__).parents[1] / "book" / "_ext"))

settings.register_profile("deterministic", derandomize=True, deadline=None, database=None)
settings.load_profile("deterministic")


def pytest_configure(config):
    config.addinivalue_line("markers", "built_book: needs `make book`; run by `make test-book`")
    config.option.markexpr = config.option.markexpr or "not built_book"


def _fail_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skip_in_ci((yield))


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def load_study():
    """Return a function that loads a public study by name, or skips the test with the reason."""

    @cache
    def try_load(name):
        try:
            return datasets.load(name)
        except datasets.DataUnavailable as error:
            return error

    def load_or_skip(name):
        result = try_load(name)
        if isinstance(result, datasets.DataUnavailable):
            pytest.skip(str(result))
        return result

    return load_or_skip
