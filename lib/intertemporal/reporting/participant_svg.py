"""An SVG plot of each participant's choices and fit. All share axes that are defined once."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.plots.estimates import fits, indifference
from intertemporal.plots.panels import Limits, Scale, compute_axis_limits
from intertemporal.plots.ticks import compute_axis_ticks
from intertemporal.postestimation import predictions
from intertemporal.reporting.context import ReportContext

#: The edges of the plotting area, in an image 300 wide and 250 high.
LEFT, RIGHT, TOP, BOTTOM = 70, 292, 30, 196
_CURVE_STRIDE = 3
_TOTAL_DRAW_COUNT, _MIN_DRAW_COUNT = 100_000, 100
_MAX_BLOCK_COUNT, _MIN_BLOCK_SIZE = 12, 5


@dataclass(frozen=True)
class Axis:
    """A labelled scale whose `limits` map to `pixel_range`."""

    label: str
    limits: Limits
    scale: Scale
    pixel_range: tuple[int, int]

    def compute_pixels(self, values: ArrayLike) -> np.ndarray:
        """Return the integer positions of `values`, clipped to one axis length beyond the ends."""
        points = np.concatenate([self.limits, np.ravel(values)])
        points = np.log(points) if self.scale == "log" else points
        fractions = np.clip(
            np.nan_to_num((points[2:] - points[0]) / (points[1] - points[0])), -1, 2
        )
        start, end = self.pixel_range
        return np.rint(start + fractions * (end - start)).astype(int).reshape(np.shape(values))

    @property
    def ticks(self) -> list[tuple[int, str]]:
        """The position and label of each tick."""
        labels = compute_axis_ticks(self.limits, self.scale, 4)
        return list(zip(self.compute_pixels(list(labels)).tolist(), labels.values(), strict=True))


@dataclass(frozen=True)
class ParticipantPlots:
    """Panels with shared axes. `paths` is keyed by participant, panel index and CSS class."""

    titles: list[str]
    x_axis: Axis
    y_axis: Axis
    caption: str
    paths: dict[str, dict[int, dict[str, str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )

    def add_markers(self, panel_index: int, css_classes: pd.Series) -> None:
        """Add a marker for each of `css_classes`, which is indexed by participant, x and y."""
        for (name, x, y), css_class in css_classes.items():
            paths = self.paths[name][panel_index]
            marker = f"M{x - 5} {y}h10" if css_class == "sooner" else f"M{x} {y}h0"
            paths[css_class] = paths.get(css_class, "") + marker


def build_participant_plots(context: ReportContext) -> ParticipantPlots:
    """Plot each participant's curve over their choices or, without a curve, their time course."""
    try:
        layout = fits.build_curve_layout(context.estimate, None, context.unit)
    except InputError:
        return _build_time_course_plots(context.thinned_estimate)
    return _build_curve_plots(context.estimate, layout)


def _format_path(x: np.ndarray, y: np.ndarray) -> str:
    """Return SVG path data in relative coordinates, which are shorter than absolute ones."""
    steps = " ".join(map(str, np.diff([x, y]).T.ravel().tolist()))
    return f"M{x[0]} {y[0]}" + f"l{steps}".replace(" -", "-") * bool(steps)


def _compute_facet_bands(estimate: Estimate, facet: fits.Facet, unit: str) -> np.ndarray:
    """Return each group's curve and band at every `_CURVE_STRIDE`th point of `facet`."""
    groups = np.arange(len(estimate.design.groups))
    draw_count = int(
        np.clip(_TOTAL_DRAW_COUNT // len(groups), _MIN_DRAW_COUNT, indifference.BAND_DRAW_COUNT)
    )
    sooner_delay, later_delays, amount = facet.offer
    offer = sooner_delay, later_delays[::_CURVE_STRIDE], amount
    blocks = np.array_split(groups, -(-len(groups) * draw_count // 5000))
    return np.hstack(
        [indifference.compute_bands(estimate, x, unit, offer, draw_count) for x in blocks]
    )


def _build_curve_plots(estimate: Estimate, layout: fits.CurveLayout) -> ParticipantPlots:
    trials, band_mask = pd.concat(facet.trials for facet in layout.facets), estimate.band_mask
    bands = [_compute_facet_bands(estimate, facet, layout.unit) for facet in layout.facets]
    curve_range = np.nanquantile([band[0] for band in bands], [0.05, 0.95]).clip(0, fits.MAX_RATIO)
    x_limits = compute_axis_limits(
        [layout.compute_x(trials).to_numpy(), *(facet.x for facet in layout.facets)], layout.x_scale
    )
    y_limits = compute_axis_limits([trials["ratio"].to_numpy(), curve_range], "linear")
    x_axis = Axis(layout.x_label, x_limits, layout.x_scale, (LEFT, RIGHT))
    y_axis = Axis("Sooner / later", y_limits, "linear", (BOTTOM, TOP))
    source = "pooled fit's" if estimate.design.is_pooled else "fitted"
    caption = [
        "Each mark is a question, at its ratio of sooner to later amount: a blue dot if the later "
        "option was chosen, a vermilion dash if the sooner, and a grey dot if both. The line is "
        f"the {source} ratio of indifference, with its {fits.get_curve_names(estimate)[1]}. For "
        "gains, the model expects dots below the line and dashes above it"
        + ", and for losses the reverse" * bool((trials["amount_later"] < 0).any())
        + ".",
        *["A flagged fit has no band."] * (not band_mask.all()),
        *layout.notes,
    ]
    titles = [facet.title.replace("\n", " ") for facet in layout.facets]
    plots = ParticipantPlots(titles, x_axis, y_axis, " ".join(caption))
    for index, (facet, band) in enumerate(zip(layout.facets, bands, strict=True)):
        x, (curve, low, high) = (
            x_axis.compute_pixels(facet.x[::_CURVE_STRIDE]),
            y_axis.compute_pixels(band),
        )
        defined_mask = ~np.isnan(band).any(axis=2)
        for name, group in facet.trials.groupby("participant")["group"].first().items():
            paths = plots.paths[name][index]
            if band_mask[group] and defined_mask[1:, group].all():
                paths["band"] = _format_path(
                    np.r_[x, x[::-1]], np.r_[low[group], high[group, ::-1]]
                )
            if defined_mask[0, group]:
                paths["curve"] = _format_path(x, curve[group])
        pixels = (
            x_axis.compute_pixels(layout.compute_x(facet.trials)),
            y_axis.compute_pixels(facet.trials["ratio"]),
        )
        shares = facet.trials.groupby(["participant", *pixels])["chose_later"].mean()
        plots.add_markers(index, shares.map({0: "sooner", 1: "later"}).fillna("both"))
    return plots


def _build_time_course_plots(estimate: Estimate) -> ParticipantPlots:
    design = estimate.design
    table = design.choices.frame[["participant", "chose_later"]].assign(
        trial=design.trial_order.position + 1,
        probability=predictions.tabulate_choice_probabilities(estimate),
    )[design.fitted_mask]
    last_trial = table["trial"].max()
    block_size = max(_MIN_BLOCK_SIZE, -(-last_trial // _MAX_BLOCK_COUNT))
    x_axis = Axis(
        "Trial", compute_axis_limits([np.array([0, last_trial])], "linear"), "linear", (LEFT, RIGHT)
    )
    y_axis = Axis("Share later", (-0.05, 1.05), "linear", (BOTTOM, TOP))
    plots = ParticipantPlots(
        ["Through the session"],
        x_axis,
        y_axis,
        f"These answers have no one curve. Each dot is the share of later choices in a block of "
        f"{block_size} trials, and the line is the share that the fit expects.",
    )
    blocks = ((table["trial"] - 1) // block_size).rename("block")
    means = table.groupby(["participant", blocks]).mean().reset_index()
    means = means.assign(
        x=x_axis.compute_pixels(means["trial"]), y=y_axis.compute_pixels(means["chose_later"])
    )
    for name, rows in means.groupby("participant"):
        plots.paths[name][0]["curve"] = _format_path(
            rows["x"].to_numpy(), y_axis.compute_pixels(rows["probability"])
        )
    plots.add_markers(0, pd.Series("later", means.set_index(["participant", "x", "y"]).index))
    return plots
