"""Each participant's half-life, computed for each draw."""

import numpy as np
import pandas as pd

from intertemporal.inference.estimate import Estimate
from intertemporal.models.half_lives import compute_half_life
from intertemporal.models.parameter import Quantity, Values
from intertemporal.postestimation.functionals import tabulate_functional
from intertemporal.units import TIME

_INFINITY_PLACEHOLDER = 1e300  # A quantile cannot interpolate infinity.


def tabulate_half_lives(estimate: Estimate, unit: str | None, mass: float) -> pd.DataFrame:
    """Return a row for each group: the half-life in `unit`, its interval, unit and flag."""

    def compute_capped_half_life(values: Values, amount: np.ndarray) -> np.ndarray:
        return np.minimum(
            compute_half_life(estimate.design.model, values, amount), _INFINITY_PLACEHOLDER
        )

    unit = estimate.resolve_unit(unit)
    table = tabulate_functional(
        estimate, Quantity("half_life", dimension=TIME), compute_capped_half_life, unit, mass
    )
    columns = ["estimate", "low", "high"]
    table[columns] = table[columns].mask(table[columns] > np.sqrt(_INFINITY_PLACEHOLDER), np.inf)
    for value, flag in {0: "falls below a half at once", np.inf: "never falls to a half"}.items():
        boundary_mask = (table["estimate"] == value) & (table["flag"] == "")
        table.loc[boundary_mask, "flag"] = flag
        if not estimate.has_flagged_intervals:
            table.loc[boundary_mask, ["low", "high"]] = np.nan
    return table
