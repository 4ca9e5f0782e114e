"""The sample book in JupyterLab, after binder/postBuild."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from intertemporal.plots.explorer import STATIC_FLAG

ROOT = Path(__file__).parents[2]
TIMEOUT_SECONDS = 60
# The test environment already has the packages, so postBuild's `python -m pip` is skipped.
PYTHON_WRAPPER = f'#!/bin/sh\n[ "$2" = pip ] || exec "{sys.executable}" "$@"\n'


@pytest.fixture
def binder_session(sample_book, tmp_path):
    """Run postBuild on a copy of the sample, and return its directory and environment."""
    if not shutil.which("bash"):
        pytest.skip("binder/postBuild needs bash.")
    directory = sample_book.copy(tmp_path).directory
    shutil.rmtree(directory / "_build/notebooks")
    shutil.copytree(ROOT / "binder", directory / "binder")
    (directory / "lib").mkdir()
    wrapper = tmp_path / "bin/python"
    wrapper.parent.mkdir()
    wrapper.write_text(PYTHON_WRAPPER)
    wrapper.chmod(0o755)
    search_path = [str(wrapper.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    environment = os.environ | {
        **{f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")},
        "PATH": os.pathsep.join(search_path),
        "INTERTEMPORAL_DATA": str(directory / "no-data"),
        STATIC_FLAG: "0",
    }
    del environment["MPLBACKEND"]
    subprocess.run(["bash", "binder/postBuild"], cwd=directory, env=environment, check=True)
    # An environment made for an earlier release may still have these extensions.
    disabled = dict.fromkeys(["jupyterlab-myst", "jupyterlab-jupytext"], True)
    page_config = tmp_path / "CONFIG/labconfig/page_config.json"
    page_config.write_text(json.dumps({"disabledExtensions": disabled}))
    return directory, environment


@pytest.fixture
def notebook_url(binder_session):
    """Start JupyterLab on loopback, and yield the URL of the sample's notebook."""
    directory, environment = binder_session
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    runtime_directory = Path(environment["JUPYTER_RUNTIME_DIR"])
    with subprocess.Popen(command, cwd=directory, env=environment) as server:
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not list(runtime_directory.glob("jpserver-*-open.html")):
                assert server.poll() is None, "JupyterLab exited at startup"
                assert time.monotonic() < deadline, "JupyterLab timed out at startup"
                time.sleep(0.2)
            (server_info,) = runtime_directory.glob("jpserver-*.json")
            base_url = json.loads(server_info.read_text())["url"]
            yield f"{base_url}lab/tree/notebooks/03-features.ipynb?token={token}"
        finally:
            server.terminate()


def test_run_all_move_slider_and_follow_link(browser, notebook_url):
    timeout = TIMEOUT_SECONDS * 1000
    page = browser.new_page(viewport={"width": 1200, "height": 4000})
    page.set_default_timeout(timeout)
    page.goto(notebook_url)
    page.get_by_text("| Idle").wait_for()

    page.get_by_text("Values: 0.64, −0.641, 2,091").last.wait_for()
    page.locator("mjx-container[display]").wait_for()
    expect(page.locator("mjx-merror")).to_have_count(0)
    expect(page.locator("td", has_text="$5 or $10")).to_be_visible()
    expect(page.get_by_alt_text("Curves.")).to_be_visible()
    expect(page.get_by_text("def view(k, s):")).to_be_hidden()

    # This edit violates the page's assertions, both the hidden one and the solution's.
    editor = page.locator(".jp-CodeCell .cm-content").first
    editor.press("Control+End")
    page.keyboard.insert_text("\nweight, delay = 5, np.linspace(0, 5, 11)")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()

    image = page.locator(".widget-html-content img")
    initial_source = image.get_attribute("src")
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(image).not_to_have_attribute("src", initial_source, timeout=timeout)

    solution = page.locator(".jp-RenderedMarkdown p", has_text="Count the delays.")
    expect(solution).to_be_hidden()
    page.locator(".jp-showHiddenCellsButton").click()
    expect(solution).to_be_visible()
    expect(page.get_by_text("Delay count: 11")).to_be_visible()

    page.locator(".jp-RenderedMarkdown a[href*='17-study.ipynb']").first.click()
    page.get_by_role("heading", name="A real study").wait_for()
    page.close()
