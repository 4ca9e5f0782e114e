"""The typical participant of a hierarchical fit, and how conditions change them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.draws import ParameterDraws
from intertemporal.inference.estimate import Estimate
from intertemporal.models.parameter import Quantity, get_argument_names
from intertemporal.validation import compute_interval_levels

_INTERVAL_COLUMNS = ["estimate", "low", "high"]


def compute_typical_values(
    estimate: ParameterDraws, setting: Mapping[str, Any], unit: str, *, between: bool = False
) -> dict[Quantity, np.ndarray]:
    """Return draws for the participant at the population's mean, without muddled parameters."""
    population = estimate.get_population("A typical participant")
    points = population.compute_typical_points(setting, between=between)
    values = estimate.compute_values(unit, points, 0)
    return {q: values[q.name] for q in estimate.reported_quantities if not q.dimension.muddled}


def compute_population_draws(
    estimate: ParameterDraws, unit: str
) -> dict[str, tuple[np.ndarray, str]]:
    """Return the draws and unit label of each typical value and each population quantity."""
    quantities = estimate.get_population("A table of the population").compute_quantities(unit)
    typical_values = compute_typical_values(estimate, {}, unit)
    return {q.name: (x, q.dimension.label(unit)) for q, x in typical_values.items()} | quantities


def tabulate_population(estimate: Estimate, unit: str, mass: float) -> pd.DataFrame:
    """Return the typical participant, then each coefficient, standard deviation and correlation."""
    population = estimate.get_population("A table of the population")
    hierarchy = population.hierarchy
    quantities = compute_population_draws(estimate, unit)
    quantiles = [np.quantile(x, compute_interval_levels(mass)) for x, _ in quantities.values()]
    table = pd.DataFrame(quantiles, list(quantities), _INTERVAL_COLUMNS).assign(
        unit=[x for _, x in quantities.values()]
    )
    table = table.join(population.diagnostics).assign(flag="")
    _, prior_sd, spread = hierarchy.prior.compute_marginals()
    sd_ratios = [
        population.coefficients.std(axis=(0, 1), dtype=float) / prior_sd,
        np.linalg.norm(population.root, axis=-1).std(axis=(0, 1), dtype=float) / (0.6 * spread),
        population.correlation.std(axis=(0, 1))[np.triu_indices(len(spread), 1)]
        * np.sqrt(2 * hierarchy.lkj + len(spread) - 1),
        population.spread_coefficients.std(axis=(0, 1), dtype=float)
        / hierarchy.spread_model.compute_prior_sd(),
    ]
    table.loc[population.diagnostics.index[np.concatenate(sd_ratios) > 0.75], "flag"] = (
        "mostly prior"
    )
    for p in estimate.design.space.free:
        mean_row = f"mean {p.coordinate.name}"
        if p.needs and not p.needs[0](estimate.design.trials.take(estimate.design.fitted_mask)):
            table.loc[mean_row, "flag"] = f"not identified without {p.needs[1]}"
        table.loc[p.sound_name, "flag"] = table.loc[mean_row, "flag"]
    for derived in (x for x in estimate.design.model.derived if x.name in table.index):
        for source in (x for x in get_argument_names(derived.function) if x in table.index):
            if table.loc[source, "flag"]:
                table.loc[derived.name, "flag"] = f"depends on {source}, which is flagged"
    return table.rename_axis("quantity")


def compute_contrast(
    estimate: Estimate,
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    unit: str,
    mass: float,
    between: bool = False,
) -> pd.DataFrame:
    """Compare the typical participant under `first` with that under `second`, for each draw."""
    first_values, second_values = (
        compute_typical_values(estimate, x, unit, between=between) for x in (first, second)
    )
    rows = {}
    for q, draws in first_values.items():
        if (draws == second_values[q]).all():
            continue
        changes = {"difference": (draws - second_values[q], q.dimension.label(unit, change=True))}
        if not q.dimension.log and min(draws.min(), second_values[q].min()) > 0:
            changes["ratio"] = draws / second_values[q], "unitless"
        for kind, (change, label) in changes.items():
            quantiles = np.quantile(change, compute_interval_levels(mass))
            rows[q.name, kind] = [*quantiles, label, (draws > second_values[q]).mean()]
    if not rows:
        raise InputError(
            f"No parameter differs between {dict(first)} and {dict(second)}. Set a column of the "
            "formulas to two different values."
        )
    index = pd.MultiIndex.from_tuples(rows, names=["parameter", "contrast"])
    return pd.DataFrame(list(rows.values()), index, [*_INTERVAL_COLUMNS, "unit", "p_greater"])
