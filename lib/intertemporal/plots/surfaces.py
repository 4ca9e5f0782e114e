"""A likelihood surface as contour lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from contourpy import contour_generator

from intertemporal.errors import InputError
from intertemporal.plots.panels import Line, Panel, Points, Scale


def contours(surface: pd.DataFrame, drops: Sequence[float] = (3, 10, 30)) -> Panel:
    """Return a panel of the contours `drops` below the maximum of a `likelihood_surface`.

    A drop of 3 bounds an approximate 95% confidence region for the two parameters. Values in
    constant ratio get a logarithmic axis. Show the panel with `draw` or `explore`.
    """
    if not isinstance(surface, pd.DataFrame) or "units" not in surface.attrs:
        raise InputError(
            f"`surface` must be a result of likelihood_surface; got a {type(surface).__name__}."
        )
    if np.ndim(drops) != 1 or not all(0 < drop < np.inf for drop in drops):
        raise InputError(f"`drops` must be a list of numbers above 0; got {drops!r}.")
    log_likelihoods = np.ma.masked_invalid(surface.to_numpy(float))
    if not log_likelihoods.count():
        raise InputError("`surface` has no finite log-likelihood. Add a lapse.")
    x, y = surface.columns, surface.index
    generator = contour_generator(
        x, y, log_likelihoods.max() - log_likelihoods, line_type="ChunkCombinedNan"
    )
    marks = []
    for color, drop in enumerate(drops):
        path = generator.lines(drop)[0][0]
        path_x, path_y = (np.nan, np.nan) if path is None else np.transpose(path)
        marks.append(Line(path_x, path_y, label=f"{drop:g} below the peak", color=color))
    row, column = np.unravel_index(log_likelihoods.argmax(), log_likelihoods.shape)
    units = surface.attrs["units"]
    return Panel(
        [*marks, Points(x[column], y[row], label="Peak on the grid", color=-1)],
        xlabel=_format_axis_label(x.name, units[x.name]),
        ylabel=_format_axis_label(y.name, units[y.name]),
        xscale=_infer_scale(x),
        yscale=_infer_scale(y),
        xlim=(x[0], x[-1]),
        ylim=(y[0], y[-1]),
    )


def _format_axis_label(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if "(" in unit else f"{name} ({unit})"


def _infer_scale(values: pd.Index) -> Scale:
    is_geometric = len(values) > 2 and values[0] > 0 and np.ptp(np.diff(np.log(values))) < 1e-9
    return "log" if is_geometric else "linear"
