"""A small simulated study whose participant names resemble markup, and a report parser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import intertemporal as it
from intertemporal.reporting import figure_images

PARTICIPANT_NAMES = ["<b>x</b>", "=1+1", "$a_$", "007", "王"]
SAVED_DIRECTORY = Path(__file__).parents[1] / "serialization/saved/version-1"


@pytest.fixture(scope="session")
def participant_names():
    return PARTICIPANT_NAMES


@pytest.fixture(scope="session")
def study():
    """Return the choices of five participants. The fourth misses 6 of their 36 trials."""
    waits = [(0, 4), (0, 12), (0, 52), (4, 16)]
    design = it.designs.crossed(waits, range(8, 50, 5), 50, unit="weeks", seed=1)
    parameters = pd.DataFrame({"k": np.geomspace(0.01, 0.1, 5), "noise": 0.25}, PARTICIPANT_NAMES)
    frame = it.simulate(design, "hyperbolic", parameters, seed=1).frame
    frame.loc[frame.index[frame["participant"] == "007"][:6], "chose_later"] = np.nan
    frame["=<i>$b_$"] = np.where(
        frame["participant"].isin(PARTICIPANT_NAMES[:2]), "<b>x</b>", "$a_$"
    )
    frame["file"] = "<b>x</b>.csv"
    return it.read_choices(frame, "weeks")


@pytest.fixture(scope="session")
def separate_fit(study):
    return it.fit(study, "hyperbolic", "ml")


@pytest.fixture(scope="session")
def saved_fits():
    return {path.stem: it.load_fit(path) for path in SAVED_DIRECTORY.glob("*.nc")}


@pytest.fixture
def parse_report(tmp_path, monkeypatch):
    """Return a function that parses a fit's report. It renders figures only if `figures=True`."""

    def parse(fit, *args, figures=False, **options):
        with monkeypatch.context() as patch:
            if not figures:
                patch.setattr(
                    figure_images,
                    "_render_figure",
                    lambda *_, **__: figure_images.FigureImage("", ""),
                )
            path = fit.report(tmp_path / "report.html", *args, **options)
        return BeautifulSoup(path.read_text("utf-8"), "html.parser")

    return parse
