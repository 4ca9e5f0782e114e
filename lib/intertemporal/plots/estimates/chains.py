"""Trace plots and corner plots of posterior draws."""

from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure

from intertemporal.inference.estimate import Estimate
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.plots.estimates.headings import add_heading, describe_averaging, describe_fit
from intertemporal.plots.theme import COLORS, FIGURE_WIDTH, GREY, style, subplots

#: An array of shape (chain, draw) for each plain-text label.
Draws = Mapping[str, np.ndarray]

_COLORED_CHAIN_COUNT = 4
_MAX_TRACE_QUANTITIES, _MAX_CORNER_QUANTITIES = 16, 9
_LABEL_WIDTH = 21
_BIN_COUNT = 30
_DENSITY_COLORMAP = LinearSegmentedColormap.from_list("density", ["white", COLORS[0], "#002A42"])


def plot_traces(estimate: Estimate, participant: str | None, unit: str | None) -> Figure:
    """Plot the chains of `participant` or, if that is `None`, of any population."""
    estimate.check_posterior("A trace plot")
    return draw_traces(*_select_draws(estimate, participant, unit, _MAX_TRACE_QUANTITIES))


def plot_corner(estimate: Estimate, participant: str | None, unit: str | None) -> Figure:
    """Plot the marginal and pairwise posteriors of `participant`, or of any population."""
    estimate.check_posterior("A corner plot")
    return draw_corner(*_select_draws(estimate, participant, unit, _MAX_CORNER_QUANTITIES))


def _select_draws(
    estimate: Estimate, participant: str | None, unit: str | None, max_count: int
) -> tuple[Draws, list[str]]:
    """Return labelled draws and a heading. A population gives at most `max_count` quantities."""
    if not isinstance(estimate, HierarchicalDraws) or participant is not None:
        group = estimate.get_group_index(participant)
        heading = describe_fit(estimate, group) + describe_averaging(estimate)
        return _compute_group_draws(estimate, group, unit), heading
    population, unit = estimate.population, estimate.resolve_unit(unit)
    quantities, heading = population.compute_quantities(unit), describe_fit(estimate, None)
    if len(quantities) > max_count:
        quantities = {name: x for name, x in quantities.items() if not name.startswith("corr ")}
        heading.append("The correlations are not shown.")
    if len(quantities) > max_count:
        lowest_ess = (
            population.diagnostics["ess_bulk"][list(quantities)].fillna(0).nsmallest(max_count)
        )
        heading.append(
            f"Of the other {len(quantities)} quantities, these {max_count} have the lowest ESS."
        )
        quantities = {name: x for name, x in quantities.items() if name in lowest_ess}
    return {_format_label(name, label): x for name, (x, label) in quantities.items()}, heading


def _format_label(name: str, unit: str) -> str:
    return fill(name.replace(":", ": "), _LABEL_WIDTH) + "\n" + fill(f"({unit})", _LABEL_WIDTH)


def _compute_group_draws(estimate: Estimate, group: int, unit: str | None) -> dict[str, np.ndarray]:
    """Return the draws of `group` in `unit`, labelled with each coordinate's name and unit."""
    unit = estimate.resolve_unit(unit)
    draws = np.moveaxis(
        estimate.compute_coordinates(unit, estimate.draws[:, :, group], group), -1, 0
    )
    coordinates = (p.coordinate for p in estimate.design.space.free)
    labelled_draws = {
        _format_label(q.name, q.dimension.label(unit)): x
        for q, x in zip(coordinates, draws, strict=True)
    }
    effects = estimate.compute_participant_effects(unit)
    return labelled_draws | {
        _format_label(t.name, t.format_unit(unit)): x[..., group] for t, x in effects.items()
    }


@style()
def draw_traces(draws: Draws, heading: Sequence[str] = ()) -> Figure:
    """Plot a row for each quantity in `draws`. Only the first few chains are in colour."""
    size = (FIGURE_WIDTH, 0.5 + 1.05 * len(draws))
    figure, grid = subplots(len(draws), sharex=True, squeeze=False, figsize=size)
    for axes, (label, chains) in zip(grid[:, 0], draws.items(), strict=True):
        for index, chain in enumerate(chains):
            if index < _COLORED_CHAIN_COUNT:
                axes.plot(chain, color=COLORS[index], linewidth=0.9, zorder=3)
            else:
                axes.plot(chain, color=GREY, linewidth=0.5, alpha=0.3)
        axes.set_ylabel(label, rotation=0, ha="right", va="center", size=9, parse_math=False)
        axes.margins(x=0)
    axes.set_xlabel("Draw kept")
    figure.align_ylabels()
    add_heading(figure, heading)
    return figure


@style()
def draw_corner(draws: Draws, heading: Sequence[str] = ()) -> Figure:
    """Plot the histogram, median and 95% interval of each of `draws`, and each pair's density."""
    labels, count = list(draws), len(draws)
    samples = [np.ravel(x) for x in draws.values()]
    edges = [np.histogram_bin_edges(x, _BIN_COUNT) for x in samples]
    width = max(FIGURE_WIDTH, 1.3 * count)
    text_style = {"size": min(9, 5.8 * width / count), "parse_math": False}
    height = 0.9 * min(width, 1 + 2.2 * count)
    figure, grid = subplots(count, count, sharex="col", squeeze=False, figsize=(width, height))
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        if column == row:
            axes.hist(samples[row], edges[row], color=COLORS[0], alpha=0.6)
            for level, linestyle in ((0.025, ":"), (0.5, "-"), (0.975, ":")):
                quantile = np.quantile(samples[row], level)
                axes.axvline(quantile, color=COLORS[-1], linestyle=linestyle, linewidth=1)
            axes.set_yticks([])
        else:
            bins = [edges[column], edges[row]]
            axes.hist2d(
                samples[column], samples[row], bins, cmap=_DENSITY_COLORMAP, norm=PowerNorm(0.6)
            )
            axes.locator_params("y", nbins=3)
            axes.tick_params(labelleft=column == 0)
            if column == 0:
                axes.set_ylabel(labels[row], **text_style)
        if row == count - 1:
            axes.set_xlabel(labels[column], **text_style)
        axes.locator_params("x", nbins=3 if count < 6 else 2)
        axes.grid(False)
    figure.align_labels()
    add_heading(figure, heading)
    return figure
