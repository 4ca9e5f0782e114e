"""The area under a curve of indifference points."""

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data.groups import GroupColumns
from intertemporal.errors import build_unknown_name_error
from intertemporal.measures.curves import Curves, PointSource
from intertemporal.units import time_unit

SCALES = ("delay", "log", "rank")

LOG_UNIT = "days"
"""The default unit inside ln(1 + delay), whatever the unit of the data."""


def compute_axis_positions(delay: Array, rank: Array, scale: str) -> Array:
    """Return the horizontal coordinate of each `delay` on `scale`."""
    return {"delay": delay, "log": np.log1p(delay), "rank": rank}[scale]


def format_axis_label(scale: str, unit: str | None) -> str:
    """Return the label of the horizontal axis for `scale`. Only `"log"` needs `unit`."""
    if not isinstance(scale, str) or scale not in SCALES:
        raise build_unknown_name_error("scale", scale, SCALES)
    if scale == "log":
        return f"ln(1 + delay in {time_unit(unit)})"
    return "delay" if scale == "delay" else "rank of delay"


def auc(
    source: PointSource,
    scale: str = "delay",
    *,
    origin: bool = True,
    unit: str | None = None,
    by: GroupColumns = (),
) -> pd.DataFrame:
    """Return the normalised area under each participant's points: 1 if they never discount.

    The points are joined by straight lines, and the area is divided by the width of the axis.
    Myerson, Green and Warusawitharana (2001); the other scales are those of Borges et al. (2016).

    Args:
        source: Indifference points, or `Choices` from which they can be computed.
        scale: The horizontal axis: `"delay"`, `"log"` for ln(1 + delay), or `"rank"`.
        origin: Start from the point (0, 1), unless a point at delay 0 was measured. Otherwise the
            axis starts at the shortest delay.
        unit: The unit inside the logarithm, by default days, whatever the unit of the data.
        by: Columns that distinguish the tasks of one participant.

    Returns:
        One row per participant, with `auc`, the number of `points`, and a `flag` where the area is
        missing or may not be comparable with the others. `.attrs["definition"]` states the axis,
        its unit and the origin.
    """
    curves = Curves.from_source(source, by)
    axis_label = format_axis_label(scale, unit or LOG_UNIT)
    rows = curves.convert_delays(unit or LOG_UNIT) if unit or scale == "log" else curves.rows
    delay = rows["delay"]
    # A missed delay keeps its rank, so that the coordinates of the other points are unchanged.
    rank = (delay > 0).groupby(rows["curve"]).cumsum()
    valid_points = rows.assign(x=compute_axis_positions(delay, rank, scale)).dropna()
    vertices = valid_points
    if origin:
        origin_points = (
            valid_points.drop_duplicates("curve").query("delay > 0").assign(x=0.0, indifference=1.0)
        )
        vertices = pd.concat([origin_points, valid_points], ignore_index=True)
    previous = vertices.groupby("curve")[["x", "indifference"]].shift()
    width = vertices["x"] - previous["x"]
    trapezoids = {
        "width": width,
        "area": width * (vertices["indifference"] + previous["indifference"]) / 2,
    }
    totals = (
        pd.DataFrame(trapezoids).groupby(vertices["curve"]).sum().reindex(range(len(curves.names)))
    )
    area, point_count = (
        (totals["area"] / totals["width"]).to_numpy(),
        curves.count_points(valid_points),
    )
    flag_masks = {
        "too few points": np.isnan(area),
        "some points are missing": point_count < curves.count_points(rows),
        "delays are not the commonest set": _find_atypical_curves(rows),
    }
    flag = np.select(list(flag_masks.values()), list(flag_masks), "")
    table = pd.DataFrame({"auc": area, "points": point_count, "flag": flag}, curves.names)
    origin_text = "from (0, 1)" if origin else "from the first point"
    table.attrs["definition"] = f"trapezoids over {axis_label}, {origin_text}"
    table.columns.name = f"({axis_label}, {origin_text})"
    return table


def _find_atypical_curves(rows: pd.DataFrame) -> np.ndarray:
    """Return a mask of the curves in `rows` whose delays differ from the modal set."""
    delay_hashes = (
        pd.util.hash_pandas_object(rows["delay"], index=False).groupby(rows["curve"]).sum()
    )
    return (delay_hashes != delay_hashes.mode().iloc[0]).to_numpy()
