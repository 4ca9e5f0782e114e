"""The reasons why a design, its responses or an estimator leave a quantity undetermined."""

import numpy as np
import pandas as pd

from intertemporal.inference.design import Design
from intertemporal.models.observation import Responses
from intertemporal.models.parameter import get_argument_names

ONE_SIDED = "not identified: always chose the same way"


def build_flags(
    design: Design, responses: Responses, coordinate_flags: np.ndarray, quantities: list[str]
) -> pd.DataFrame:
    """Return a reason, or empty text, for each group and each of `quantities`.

    `coordinate_flags` has the estimator's reasons. A derived quantity inherits those of its inputs.
    """
    free, model = design.space.free, design.model
    names = [p.name for p in free]
    flags = pd.DataFrame(coordinate_flags, design.groups, names, dtype=object)
    rows = np.flatnonzero(design.fitted_mask & (design.dominance == 0))
    group_index = design.group_index[rows]
    for column, p in enumerate(free):
        if p.needs:
            for group, indices in pd.Series(rows).groupby(group_index).indices.items():
                if not p.needs[0](design.trials.take(rows[indices])):
                    flags.iloc[group, column] = f"not identified without {p.needs[1]}"
    sign = model.observation.compute_response_sign(responses)[rows]
    patience = np.where(sign == 0, 0.5, sign * design.trials.sign[rows] > 0)
    mean_patience = pd.Series(patience).groupby(group_index).mean().reindex(range(len(flags)))
    flags.loc[mean_patience.isin([0, 1]).to_numpy()] = ONE_SIDED
    flags.loc[mean_patience.isna().to_numpy()] = (
        "not identified: no trial trades time against amount"
    )

    inputs = {d.name: get_argument_names(d.function) for d in model.derived}
    for p in model.parameters:
        if p.dimension.power and p.name in names:  # The coordinate is κ, and k is κ^s.
            flags[p.repaired] = flags[p.name]
            inputs[p.name] = (p.dimension.power,)
        elif p.dimension.power:
            inputs[p.repaired] = (p.dimension.power,)
    flags = flags.reindex(columns=quantities, fill_value="")
    for name, sources in inputs.items():
        for source in (source for source in sources if source in names):
            is_inherited = (flags[source] != "") & (flags[name] == "")
            flags.loc[is_inherited, name] = f"depends on {source}, which is flagged"
    return flags
