"""Indifference points, with the discount functions that were fitted to them."""

from collections.abc import Hashable, Mapping

import numpy as np
from matplotlib.figure import Figure

from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.measures.curves import Curves
from intertemporal.plots.estimates.indifference import compute_median_curves
from intertemporal.plots.figures import draw
from intertemporal.plots.panels import Band, Line, Mark, Panel, Points

MAX_PANELS = 12


def plot_indifference_points(
    data: Curves,
    fits: Mapping[str, Estimate],
    participant: Hashable | list[Hashable] | None,
    unit: str,
) -> Figure:
    """Plot the points of `data` against log delay, with the curve of each of `fits`."""
    names, rows = data.names, data.convert_delays(unit).dropna().query("delay > 0")
    delays = np.geomspace(rows["delay"].min() / 1.5, rows["delay"].max() * 1.5, 100)

    def build_panel(curves: np.ndarray, title: str) -> Panel:
        points = rows[rows["curve"].isin(curves)].groupby("delay")["indifference"]
        medians, marks = points.median(), list[Mark]()
        if len(curves) > 1:
            quartiles = points.quantile(0.25), points.quantile(0.75)
            marks.append(Band(medians.index, *quartiles, label="Middle half", color="grey"))
        for color, (label, fit) in enumerate(fits.items()):
            groups = np.flatnonzero(fit.design.groups.isin(curves))
            if len(groups):
                ratios = compute_median_curves(fit, groups, unit, (0.0, delays, 1.0))
                marks.append(Line(delays, np.median(ratios, axis=0), label=label, color=color))
        label = "Median point" if len(curves) > 1 else "Points"
        return Panel(
            [*marks, Points(medians.index, medians, label=label, color="grey")],
            title=title,
            xlabel=f"Delay ({unit})",
            ylabel="Indifference point",
            xscale="log",
            xlim=(delays[0], delays[-1]),
            ylim=(-0.03, 1.05 * max(1, rows["indifference"].max())),
        )

    participants = names.get_level_values("participant")
    tasks = names.droplevel("participant") if names.nlevels > 1 else None
    if participant is None and participants.nunique() > 1:
        codes, task_names = (
            (np.zeros(len(names), int), [()]) if tasks is None else tasks.factorize()
        )
        panel_curves = [np.flatnonzero(codes == code) for code in range(len(task_names))]
        titles = [
            _format_title(task, f"n = {len(x):,}")
            for task, x in zip(task_names, panel_curves, strict=True)
        ]
    else:
        requested = participant if isinstance(participant, list) else [participant]
        requested_names = [
            participants[0] if name is None else convert_to_text(name) for name in requested
        ]
        if unknown_names := [name for name in requested_names if name not in participants]:
            raise InputError(
                f"Unknown participant {unknown_names[0]!r}. Use one of: "
                f"{format_values(participants.unique())}."
            )
        panel_curves = [
            np.array([i]) for name in requested_names for i in np.flatnonzero(participants == name)
        ]
        titles = [_format_title(names[curve]) for (curve,) in panel_curves]
    if not 0 < len(panel_curves) <= MAX_PANELS:
        raise InputError(
            f"`participant` must select 1 to {MAX_PANELS} panels; got {len(panel_curves):,}. "
            "Name the participants to plot, as in participant=['a', 'b']."
        )
    return draw(*map(build_panel, panel_curves, titles))


def _format_title(name: Hashable, *suffixes: str) -> str:
    return ", ".join(
        [*map(convert_to_text, name if isinstance(name, tuple) else [name]), *suffixes]
    )
