"""Serialisation of an explorer's frames as self-contained HTML.

Python does all the arithmetic. The script receives positions along each axis, as integers from 0 to
`RESOLUTION`, and only scales them to the size of the screen.
"""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from intertemporal.errors import InputError
from intertemporal.plots.figures import compute_column_count, compute_panel_ticks
from intertemporal.plots.panels import Limits, Line, Panel, Scale, assign_colors, get_axis_ranges
from intertemporal.plots.sliders import Slider

RESOLUTION = 4000
#: The maximum size of the data that one explorer adds to a page.
MAX_EMBEDDED_BYTES = 4_000_000


class _ValuePool:
    """Deduplicated JSON values, which are referenced by index."""

    def __init__(self) -> None:
        self.indices: dict[str, int] = {}
        self.byte_count = 0

    def add_value(self, value: Any) -> int:
        text = _encode_json(value)
        if text not in self.indices:
            self.indices[text] = len(self.indices)
            self.byte_count += len(text)
            if self.byte_count > MAX_EMBEDDED_BYTES:
                raise InputError(
                    f"This explorer would add over {MAX_EMBEDDED_BYTES / 1e6:g} MB to the page. "
                    "Use fewer slider steps, or fewer points on each curve."
                )
        return self.indices[text]


def build_explorer_html(
    frames: Sequence[Sequence[Panel]], sliders: Mapping[str, Slider], alt: str, fallback_html: str
) -> str:
    """Return HTML that shows `frames` with `sliders`, or `fallback_html` if scripts do not run."""
    pool = _ValuePool()
    column_count = compute_column_count(len(frames[0]))
    settings = {
        "alt": alt,
        "columnCount": column_count,
        "resolution": RESOLUTION,
        "sliders": [
            {"label": x.label or name, "stops": x.format_stops(), "startIndex": x.start_index}
            for name, x in sliders.items()
        ],
        "frames": [
            [
                _store_panel(pool, panel, colors, column_count)
                for panel, colors in zip(frame, assign_colors(frame), strict=True)
            ]
            for frame in frames
        ],
    }
    assets = files(__package__)
    return (
        f'<div class="explorer"><style>{(assets / "explorer.css").read_text("utf-8")}</style>'
        f'{fallback_html}<script type="application/json">'
        f"[{_encode_json(settings)},[{','.join(pool.indices)}]]</script>"
        f"<script>{(assets / 'explorer.js').read_text('utf-8')}</script></div>"
    )


def _store_panel(pool: _ValuePool, panel: Panel, colors: Sequence[str], column_count: int) -> int:
    """Add `panel` to `pool` as [title, x axis, y axis, *marks], and return its index.

    A mark is [style, x, *vertical coordinates]. All but the title are indices into `pool`.
    """
    x, y = get_axis_ranges(panel)
    axes = [
        pool.add_value(
            {
                "label": label,
                "positions": _compute_positions(list(tick_labels), *axis),
                "tickLabels": list(tick_labels.values()),
            }
        )
        for label, axis, tick_labels in zip(
            (panel.xlabel, panel.ylabel),
            (x, y),
            compute_panel_ticks(panel, column_count),
            strict=True,
        )
    ]
    marks = []
    for mark, color in zip(panel.marks, colors, strict=True):
        kind = type(mark).__name__.lower()
        dashed = isinstance(mark, Line) and bool(mark.dashed)
        mark_style = {"kind": kind, "dashed": dashed, "color": color, "label": mark.label}
        arrays = [
            _compute_positions(mark.arrays[0], *x),
            *(_compute_positions(a, *y) for a in mark.arrays[1:]),
        ]
        marks.append([pool.add_value(mark_style), *map(pool.add_value, arrays)])
    return pool.add_value([panel.title, *axes, *marks])


def _compute_positions(values: ArrayLike, limits: Limits, scale: Scale) -> list[int | None]:
    """Return the integer position of each of `values` within `limits`, or None for a gap."""
    points = np.concatenate([limits, np.asarray(values, float)])
    finite_mask = np.isfinite(points[2:])
    with np.errstate(all="ignore"):
        if scale == "log":  # As in Matplotlib, zero lies far beyond the low end.
            points = np.log(np.maximum(points, 0))
        fractions = np.clip((points[2:] - points[0]) / (points[1] - points[0]), -1000, 1000)
    return [
        round(RESOLUTION * fraction) if is_finite else None
        for fraction, is_finite in zip(fractions.tolist(), finite_mask.tolist(), strict=True)
    ]


def _encode_json(value: Any) -> str:
    """Return `value` as compact JSON that cannot close the enclosing script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
