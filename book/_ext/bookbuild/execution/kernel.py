"""Formatters and settings for the kernel that executes a page."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
import tqdm.auto
from IPython.core.formatters import JSONFormatter
from IPython.core.getipython import get_ipython
from IPython.core.pylabtools import retina_figure
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib_inline.backend_inline import set_matplotlib_formats

from bookbuild.execution.reflow import reflow_figure
from intertemporal.plots.explorer import Explorer
from intertemporal.plots.panels import check_panels

#: The width of a figure's narrow rendering, in CSS pixels.
NARROW_WIDTH = 340


def configure_kernel(reference_mime_type: str) -> None:
    """Enable retina figures, and output explorers' reference frames as `reference_mime_type`."""
    shell: Any = get_ipython()
    shell.run_line_magic("matplotlib", "inline")
    set_matplotlib_formats("retina")
    shell.display_formatter.formatters["image/png"].for_type(Figure, render_figure)
    # tqdm's notebook bar ignores TQDM_DISABLE; its text bar respects it.
    vars(tqdm.auto)["tqdm"] = tqdm.tqdm
    # ArviZ 0.23 announces its next version once a day, which would fail one build in many.
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    formatter = JSONFormatter(parent=shell.display_formatter, print_method="_no_such_method_")
    formatter.for_type(Explorer, compute_reference_frames)
    shell.display_formatter.formatters[reference_mime_type] = formatter


def render_figure(figure: Figure) -> tuple[str, dict[str, Any]] | None:
    """Return the figure's PNG and its metadata, whose key "narrow" holds the phone rendering."""
    rendering = retina_figure(figure, base64=True)
    if rendering is None:
        return None
    png, metadata = rendering
    narrow = reflow_figure(figure, NARROW_WIDTH)
    narrow_png, narrow_metadata = retina_figure(narrow, base64=True, pad_inches=0.02)
    font_size = min(float(text.get_fontsize()) for text in narrow.findobj(Text) if text.get_text())
    narrow_metadata |= {"png": narrow_png, "min_font_pixels": font_size * narrow.dpi / 72}
    return png, metadata | {"narrow": narrow_metadata}


def display_inline_value(value: object) -> None:
    """Display `value` as the text that replaces an {eval} role."""
    if isinstance(value, str):
        text = value
    elif isinstance(value, Integral):
        text = f"{int(value):,}"
    elif isinstance(value, Real):
        text = f"{float(f'{float(value):.3g}'):,.10g}"
    else:
        raise TypeError(f"{{eval}} needs a string or a number, not {type(value).__name__}.")
    display({"text/plain": text}, raw=True)


def compute_reference_frames(explorer: Explorer) -> list[dict[str, Any]]:
    """Evaluate the view of `explorer` at its initial position and at both ends of each slider.

    The browser tests compare the drawn page with these raw values, which the HTML omits.
    """
    position = {name: slider.start_index for name, slider in explorer.sliders.items()}
    positions = [position]
    for name, slider in explorer.sliders.items():
        positions += [positions[-1] | {name: end} for end in (0, len(slider.stops) - 1)]
        positions.append(positions[-1] | {name: slider.start_index})
    positions.append({name: len(slider.stops) // 3 for name, slider in explorer.sliders.items()})
    return [_compute_reference_frame(explorer, position) for position in positions]


def _compute_reference_frame(explorer: Explorer, position: dict[str, int]) -> dict[str, Any]:
    values = {name: explorer.sliders[name].stops[index] for name, index in position.items()}
    return {
        "position": list(position.values()),
        "values": list(values.values()),
        "panels": [
            {
                "scales": [panel.xscale, panel.yscale],
                "marks": [
                    [np.ma.masked_invalid(array).tolist() for array in mark.arrays]
                    for mark in panel.marks
                ],
            }
            for panel in check_panels(explorer.view(**values))
        ],
    }
