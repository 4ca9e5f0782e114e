"""The Matplotlib style that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.figure import Figure

#: Blue, vermilion, green, purple, orange and sky blue, from Okabe and Ito's palette for
#: colour-blind readers, then near-black.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
#: For reference lines and other background marks.
GREY = "#858585"
#: The width of a page's text, in inches.
FIGURE_WIDTH = 7.2

_IS_DETACHED = ContextVar("is_detached", default=False)
_TEXT_COLOR = "#222222"
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": _TEXT_COLOR,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLORS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "figure.dpi": 100,
    "figure.facecolor": "white",
    "figure.figsize": (FIGURE_WIDTH, 3.8),
    "font.size": 10,
    "grid.color": "#E8E8E8",
    "image.cmap": "cividis",
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "text.color": _TEXT_COLOR,
    "xtick.color": GREY,
    "xtick.labelcolor": _TEXT_COLOR,
    "xtick.labelsize": 9,
    "ytick.color": GREY,
    "ytick.labelcolor": _TEXT_COLOR,
    "ytick.labelsize": 9,
}


@contextmanager
def style() -> Iterator[None]:
    """Apply the book's style to the Matplotlib figures created inside a `with` block."""
    # Not rc_context: around a notebook's first figure, it would also undo the switch to
    # interactive mode, and no later figure would show by itself.
    previous_settings = {key: mpl.rcParams[key] for key in _STYLE}
    mpl.rcParams.update(_STYLE)
    try:
        yield
    finally:
        mpl.rcParams.update(previous_settings)


@contextmanager
def detach_from_pyplot() -> Iterator[None]:
    """Create the figures of a `with` block outside pyplot, so that none is shown or retained."""
    token = _IS_DETACHED.set(True)
    try:
        yield
    finally:
        _IS_DETACHED.reset(token)


class _SingleDisplayFigure(Figure):
    """A pyplot figure that a notebook does not show again at the end of the cell."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if "inline" in mpl.get_backend():
            plt.close(self)
        return {}  # IPython's own figure formatters supply the image.


def subplots(*args: Any, **kwargs: Any) -> tuple[Figure, Any]:
    """Call `matplotlib.pyplot.subplots`, for a figure that a notebook shows exactly once.

    Call it inside `with style():`.
    """
    if _IS_DETACHED.get():
        figure = Figure(kwargs.pop("figsize", None))
        return figure, figure.subplots(*args, **kwargs)
    return plt.subplots(*args, FigureClass=_SingleDisplayFigure, **kwargs)
