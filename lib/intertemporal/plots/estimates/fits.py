"""Fitted indifference curves over the choices that they describe."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from intertemporal.data import Choices
from intertemporal.data.features import DELAY_COLUMNS, STANDARD_COLUMNS
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.posterior import Posterior
from intertemporal.measures.factors import compute_pooled_factors
from intertemporal.plots.estimates import indifference
from intertemporal.plots.estimates.headings import add_heading, describe_averaging, describe_fit
from intertemporal.plots.figures import add_legend, compute_column_count, create_panel_grid
from intertemporal.plots.panels import Scale
from intertemporal.plots.theme import COLORS, GREY, style
from intertemporal.units import convert_time

_MAX_PANELS = 6
_MAX_MARKERS = 300
_BIN_COUNT = 15
MAX_RATIO = 2
_CURVE_POINT_COUNT = 40
_SHARE_COLORMAP = LinearSegmentedColormap.from_list(
    "share", [COLORS[1], "#CFCFCF", COLORS[0]], N=255
)


@dataclass(frozen=True)
class Facet:
    """The trials of one panel, the `offer` of its curve, and the curve's x coordinates."""

    title: str
    trials: pd.DataFrame
    offer: indifference.Offer
    x: np.ndarray


@dataclass(frozen=True)
class CurveLayout:
    """The facets of a plot of curves, and `notes` on the trials and the variation that it omits.

    The shared x axis is the wait if `is_by_wait`, and otherwise the later delay.
    """

    facets: list[Facet]
    unit: str
    is_by_wait: bool
    x_scale: Scale
    x_label: str
    notes: list[str]

    def compute_x(self, table: pd.DataFrame) -> pd.Series:
        """Return the x coordinate of each row of `table`."""
        return table["delay_later"] - table["delay_sooner"] * self.is_by_wait


@style()
def plot_curves(estimate: Estimate, participant: str | None, unit: str | None) -> Figure:
    """Plot the curve and band of `participant` over their choices, or all curves over factors."""
    estimate.check_choices("A plot of the curves over the data")
    is_overview = participant is None and len(estimate.design.groups) > 1
    group = None if is_overview else estimate.get_group_index(participant)
    layout = build_curve_layout(estimate, group, estimate.resolve_unit(unit))
    facet_count = len(layout.facets)
    figure = create_panel_grid(facet_count, share_axes=True)
    for index, (axes, facet) in enumerate(zip(figure.axes, layout.facets, strict=True)):
        axes.set_xscale(layout.x_scale)
        axes.set_title(facet.title, size=9)
        if index + compute_column_count(facet_count) >= facet_count:
            axes.set_xlabel(layout.x_label)
        if group is None:
            _draw_participant_curves(axes, estimate, facet, layout.unit)
            _draw_factors(axes, facet, layout)
    figure.supylabel(indifference.RATIO_LABEL, size=10)
    notes = [] if group is None else _draw_group(figure, estimate, group, layout)
    add_legend(figure)
    add_heading(figure, describe_fit(estimate, group) + layout.notes + notes)
    return figure


def build_curve_layout(estimate: Estimate, group: int | None, unit: str) -> CurveLayout:
    """Divide the fitted trials of `group`, or of all groups if it is `None`, between facets.

    There is a facet for each sooner delay, with gains and losses separate. If that would exceed
    `_MAX_PANELS`, a facet has a range of sooner delays and the x axis is the wait.
    """
    model = estimate.design.model
    model.require_history({})
    trials, notes = _select_trials(estimate, group, unit)
    loss_mask, sooner_delays = trials["amount_later"] < 0, trials["delay_sooner"]
    is_by_wait = sooner_delays.groupby(loss_mask).nunique().sum() > _MAX_PANELS
    key = sooner_delays
    notes += describe_averaging(estimate)
    if is_by_wait:  # A sooner delay of 0 has its own facet, since many models treat it specially.
        range_count = _MAX_PANELS // loss_mask.nunique() - (sooner_delays == 0).any()
        ranks = sooner_delays.where(sooner_delays > 0).rank(method="max", pct=True)
        key = np.ceil(ranks * range_count).fillna(0)
        notes.append("Each curve is for the median sooner delay of its panel.")
    if model.index and not model.log_indifference:
        notes.append("Each curve is for the median later amount of its panel.")
    waits = trials["delay_later"] - sooner_delays
    x_scale: Scale = "log" if waits.max() > 100 * waits.min() else "linear"
    facets = []
    for (is_loss, _), subset in trials.groupby([loss_mask, key]):
        minimum, median, maximum = subset["delay_sooner"].quantile([0, 0.5, 1])
        max_wait = waits[subset.index].max()
        # The grid is densest at short waits, where curvature is greatest, and excludes 0.
        grid = max_wait * np.linspace(0.01, 1, _CURVE_POINT_COUNT) ** 2
        if x_scale == "log":
            grid = np.geomspace(waits.min(), max_wait, _CURVE_POINT_COUNT)
        delay = " to ".join(dict.fromkeys(f"{x:.4g}" for x in (minimum, maximum)))
        delay = f"{delay} {unit.removesuffix('s') if delay == '1' else unit}" if maximum else "now"
        prefix = "Losses. " if is_loss else "Gains. " if loss_mask.any() else ""
        title = f"{prefix}Sooner:" + ("\n" if prefix or is_by_wait else " ") + delay
        offer = (median, median + grid, subset["amount_later"].median())
        facets.append(Facet(title, subset, offer, grid + median * (not is_by_wait)))
    x_label = f"{'Wait' if is_by_wait else 'Later delay'} ({unit})"
    return CurveLayout(facets, unit, is_by_wait, x_scale, x_label, notes)


def _select_trials(
    estimate: Estimate, group: int | None, unit: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return the fitted trials of `group` that are within the axes, and a note on any others."""
    design = estimate.design
    frame = design.choices.frame[list(STANDARD_COLUMNS)].assign(group=design.group_index)
    frame = frame[design.fitted_mask & (True if group is None else design.group_index == group)]
    frame = frame.assign(
        **{name: convert_time(frame[name], design.space.unit, unit) for name in DELAY_COLUMNS},
        ratio=(frame["amount_sooner"] / frame["amount_later"]).round(12),
    )
    visible_mask = frame["ratio"].between(0, MAX_RATIO)
    if not visible_mask.any():
        raise InputError(
            f"No fitted trial has a ratio of sooner to later amount from 0 to {MAX_RATIO}, "
            "so there is nothing to plot. Use fit.summary(), or name another participant."
        )
    note = (
        f"Fitted but not shown: {(~visible_mask).sum():,} of {len(visible_mask):,} trials, "
        f"whose ratio is not from 0 to {MAX_RATIO}."
    )
    return frame[visible_mask], [] if visible_mask.all() else [note]


def _draw_group(figure: Figure, estimate: Estimate, group: int, layout: CurveLayout) -> list[str]:
    """Draw the choices, curve and band of `group`, and return any notes on them."""
    flagged_names = [name for name, flag in estimate.parameter_flags.iloc[group].items() if flag]
    subject = "This person's answers" if estimate.formula_terms else "The data"
    notes = [f"{subject} say little about {', '.join(flagged_names)}."] if flagged_names else []
    if not (has_band := estimate.band_mask[group]):
        notes.append("No band: a Wald band would mislead here. For one, fit with method='emcee'.")
    statistic, band_name = get_curve_names(estimate)
    is_binned = False
    for axes, facet in zip(figure.axes, layout.facets, strict=True):
        curve, low, high = indifference.compute_bands(
            estimate, np.array([group]), layout.unit, facet.offer
        )[:, 0]
        axes.plot(facet.x, curve, color=COLORS[-1], label=f"Indifference ({statistic})")
        if has_band:
            high = np.minimum(high, MAX_RATIO)
            axes.fill_between(facet.x, low, high, color=GREY, alpha=0.3, lw=0, label=band_name)
        trials = facet.trials.assign(x=layout.compute_x(facet.trials))
        is_binned |= _draw_choices(axes, trials, layout.x_scale == "log")
    markers = figure.axes[0].collections[-1]
    figure.colorbar(
        markers, ax=figure.axes, label="Share of choices for later", aspect=35, pad=0.02
    )
    return notes + ["Nearby questions share a dot, which grows with their number."] * is_binned


def get_curve_names(estimate: Estimate) -> tuple[str, str]:
    """Return the names of the statistic that the curve of `estimate` shows, and of its band."""
    if isinstance(estimate, Posterior):
        return "posterior median", "95% credible band"
    return "maximum likelihood", "95% Wald band"


def _draw_choices(axes: Axes, trials: pd.DataFrame, is_log: bool) -> bool:
    """Draw a marker per question, or per bin if there are many. Return whether they are binned."""
    keys = [trials["x"], trials["ratio"]]
    is_binned = trials.groupby(keys).ngroups > _MAX_MARKERS
    if is_binned:
        x_values = np.log(trials["x"]) if is_log else trials["x"]
        keys = [pd.cut(x, _BIN_COUNT, labels=False) for x in (x_values, trials["ratio"])]
    cells = trials.groupby(keys)
    means, counts = cells[["x", "ratio", "chose_later"]].mean(), cells.size()
    area = 6 + 40 * np.sqrt(counts / counts.max()) if is_binned else 22
    axes.scatter(
        means["x"],
        means["ratio"],
        area,
        means["chose_later"],
        cmap=_SHARE_COLORMAP,
        vmin=0,
        vmax=1,
        linewidths=0,
        zorder=1.5,
    )
    return is_binned


def _compute_opacity(count: int) -> float:
    return float(np.clip(2.5 / np.sqrt(count), 0.02, 0.6))


def _draw_participant_curves(axes: Axes, estimate: Estimate, facet: Facet, unit: str) -> None:
    """Draw the curve of each participant who has a trial in `facet`, and their median."""
    ratios = indifference.compute_median_curves(
        estimate, np.unique(facet.trials["group"]), unit, facet.offer
    )
    lines = LineCollection(list(np.stack(np.broadcast_arrays(facet.x, ratios), axis=-1)))
    lines.set(color=COLORS[0], linewidth=0.6, alpha=_compute_opacity(len(ratios)), label="Each fit")
    axes.add_collection(lines)
    axes.plot(facet.x, np.median(ratios, axis=0), color=COLORS[-1], label="Median fit", zorder=3)


def _draw_factors(axes: Axes, facet: Facet, layout: CurveLayout) -> None:
    """Draw each participant's model-free factors, and their median at delays that most have."""
    factors = compute_pooled_factors(Choices(facet.trials, layout.unit))
    factors["x"] = layout.compute_x(factors)
    for is_censored, subset in factors.groupby("censored"):
        axes.plot(
            subset["x"],
            subset["factor"],
            "x" if is_censored else ".",
            color=GREY if is_censored else COLORS[1],
            alpha=_compute_opacity(len(factors)),
            label="Censored at the last offer" if is_censored else "Each model-free factor",
        )
    by_delay = factors.groupby("x")
    participant_count = factors["participant"].nunique()
    medians = by_delay["factor"].median()[by_delay["participant"].nunique() > participant_count / 2]
    if len(medians):
        axes.plot(medians, "D", color=COLORS[1], mec="white", ms=7, zorder=4, label="Median factor")
