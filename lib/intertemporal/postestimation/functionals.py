"""A scalar functional of each participant's curve, computed for each draw."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.inference.estimate import Estimate
from intertemporal.models.parameter import Quantity, Values
from intertemporal.postestimation.summary import build_metadata

Functional = Callable[[Values, np.ndarray], np.ndarray]
"""Takes the values of the parameters and each group's typical amount, with groups last."""


def tabulate_functional(
    estimate: Estimate, quantity: Quantity, function: Functional, unit: str, mass: float
) -> pd.DataFrame:
    """Return a row for each group: the estimate of `function`, its interval, unit and flag."""

    def evaluate(points: np.ndarray, groups: Array) -> dict[str, np.ndarray]:
        values = estimate.compute_values(unit, points, groups)
        return {quantity.name: function(values, estimate.design.scale[1][groups])}

    intervals = estimate.compute_intervals(evaluate, mass)[quantity.name]
    table = pd.DataFrame(intervals.T, estimate.design.groups, ["estimate", "low", "high"])
    table = table.assign(unit=quantity.dimension.label(unit), flag="")
    for name in reversed([p.name for p in estimate.design.model.parameters]):
        if name in estimate.flags:
            table.loc[estimate.flags[name] != "", "flag"] = f"depends on {name}, which is flagged"
    if not estimate.has_flagged_intervals:  # A Wald interval means nothing where the slope is flat.
        table.loc[table["flag"] != "", ["low", "high"]] = np.nan
    table.attrs.update(
        build_metadata(estimate, unit), units={"estimate": quantity.dimension.label(unit)}
    )
    return table
