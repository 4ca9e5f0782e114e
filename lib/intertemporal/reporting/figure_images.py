"""Figures of a fit as SVG images that are embedded in the report."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from io import BytesIO
from textwrap import fill
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from intertemporal.errors import InputError
from intertemporal.inference.ensemble.estimator import EnsemblePosterior
from intertemporal.inference.posterior import Posterior
from intertemporal.plots.estimates import chains, fits, participants, predictive
from intertemporal.plots.estimates.headings import rewrite_heading
from intertemporal.plots.theme import detach_from_pyplot, style
from intertemporal.postestimation.predictive import run_posterior_check
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text.labels import Labels

_MAX_VECTOR_TRIALS = 5000
_DPI = 130
_AXIS_LABEL_WIDTH = 28
_PREDICTIVE_CAPTION = (
    "The share of later choices, observed and in replicas simulated from the fit. About one "
    "in twenty may fall outside its interval by chance. A run of them on one side is a pattern "
    "that the model misses."
)
_INVALID_XML_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class FigureImage(NamedTuple):
    """A figure as a data URL, and its caption. If `data_url` is empty, `caption` says why."""

    data_url: str
    caption: str


def render_estimate_figures(context: ReportContext) -> list[FigureImage]:
    """Render the fitted curves, the forest plot and the posterior predictive check."""
    estimate, unit = context.estimate, context.unit
    has_multiple_groups = len(estimate.design.groups) > 1
    builders: dict[str, Callable[[], Figure]] = {}
    if not estimate.design.model.memory:
        data = (
            "each participant's model-free discount factors"
            if has_multiple_groups
            else "the choices"
        )
        builders[f"The fitted ratio of indifference, over {data}."] = partial(
            fits.plot_curves, estimate, None, unit
        )
    if has_multiple_groups:
        builders["Each participant's estimates and 95% intervals."] = partial(
            participants.plot_forest, estimate, None, unit, context.estimates
        )
    builders[_PREDICTIVE_CAPTION] = lambda: predictive.plot_posterior_check(
        estimate, run_posterior_check(context.thinned_estimate, None, context.mass, None)
    )
    rasterize = len(estimate.design.choices) > _MAX_VECTOR_TRIALS
    return [
        _render_figure(build, caption, context.labels, rasterize=rasterize)
        for caption, build in builders.items()
    ]


def render_trace_figures(context: ReportContext) -> list[FigureImage]:
    """Render the traces of the population, or of the participant whose chains mixed worst."""
    estimate, name = context.estimate, None
    if not isinstance(estimate, Posterior):
        return []
    caption = "The paths of the chains, which should overlap and have no trend."
    if isinstance(estimate, EnsemblePosterior) and len(estimate.design.groups) > 1:
        table = estimate.diagnostics
        effective_lengths = (table["steps"] / table["autocorrelation_time"]).fillna(0)
        name = effective_lengths.where(table["trouble"] == "", -1).idxmin()
        caption += " They are shown for the participant whose chains mixed worst."
    return [
        _render_figure(
            lambda: chains.plot_traces(estimate, name, context.unit),
            caption,
            context.labels,
            rasterize=True,
        )
    ]


@style()
def _relabel_figure(figure: Figure, labels: Labels) -> None:
    """Replace the identifiers in the heading, axis labels and legends of `figure` with words."""
    rewrite_heading(figure, labels.format_message)
    for axes in figure.axes:
        for text in (axes.xaxis.label, axes.yaxis.label):
            if label := labels.format_axis_label(text.get_text()):
                text.set_text(fill(label, _AXIS_LABEL_WIDTH))
    for legend in figure.findobj(Legend):
        for text in legend.get_texts():
            text.set_text(labels.format_message(text.get_text()))


def _render_figure(
    build_figure: Callable[[], Figure], caption: str, labels: Labels, *, rasterize: bool
) -> FigureImage:
    """Render as SVG, so that the browser sets the text. With `rasterize`, marks are a bitmap."""
    try:
        with detach_from_pyplot():
            figure = build_figure()
    except InputError as error:
        return FigureImage("", f"One figure is left out. {labels.format_message(str(error))}")
    _relabel_figure(figure, labels)
    if rasterize:
        for axes in figure.axes:
            for artist in (*axes.lines, *axes.collections):
                artist.set_rasterized(True)
    buffer = BytesIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(buffer, format="svg", dpi=_DPI, metadata={"Date": None})
    svg = _INVALID_XML_BYTES.sub(b" ", buffer.getvalue())
    return FigureImage("data:image/svg+xml;base64," + b64encode(svg).decode(), caption)
