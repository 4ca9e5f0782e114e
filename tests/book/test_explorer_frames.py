"""No stored frame of any explorer draws data outside its axes."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from sphinx_external_toc.parsing import parse_toc_yaml

from intertemporal.plots import Panel, Points, Slider, explore

ROOT = Path(__file__).parents[2]
TOLERANCE = 0.005
"""The fraction of an axis by which a mark may overshoot: about one pixel."""


def find_clipped_explorers(html):
    """Return the alt text of each explorer in `html` that has a mark outside its axes."""
    clipped = []
    for text in re.findall(r'<script type="application/json">(\[\{"alt".*?)</script>', html):
        settings, pool = json.loads(text)
        panels = {index for frame in settings["frames"] for index in frame}
        arrays = {index for panel in panels for mark in pool[panel][3:] for index in mark[1:]}
        positions = np.concatenate([np.array(pool[index], float) for index in arrays])
        if (np.abs(positions / settings["resolution"] - 0.5) > 0.5 + TOLERANCE).any():
            clipped.append(settings["alt"])
    return clipped


@pytest.mark.parametrize(("limit", "expected"), [(3, []), (2.9, ["A dot."])])
def test_one_clipped_frame_is_detected(limit, expected):
    def build_panel(height):
        return Panel([Points([0, 1], [np.nan, height])], ylim=(0, limit))

    explorer = explore(build_panel, alt="A dot.", height=Slider(1, 3))
    assert find_clipped_explorers(explorer.to_html()) == expected


@pytest.mark.built_book
@pytest.mark.parametrize("page", list(parse_toc_yaml(ROOT / "_toc.yml")))
def test_page_has_no_clipped_frame(page):
    assert find_clipped_explorers((ROOT / f"_build/html/{page}.html").read_text("utf-8")) == []
