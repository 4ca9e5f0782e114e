"""Posterior draws in ArviZ's format."""

from typing import Any

import numpy as np

from intertemporal.inference.estimate import Estimate
from intertemporal.inference.population.hierarchy import Term
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.postestimation.summary import select_quantities


def convert_to_arviz(estimate: Estimate, unit: str | None, include_muddled: bool) -> Any:
    """Return an `InferenceData` under ArviZ 0.x, and a `DataTree` under 1.x."""
    import arviz
    import xarray as xr

    from intertemporal.postestimation.log_likelihood_array import build_log_likelihood

    estimate.check_posterior("ArviZ")
    design = estimate.design
    values = estimate.compute_values(unit)
    chain_count, draw_count = estimate.draws.shape[:2]
    posterior = xr.Dataset(
        {
            q.name: (
                ("chain", "draw", "participant"),
                values[q.name].copy(),
                {"units": q.dimension.label(estimate.resolve_unit(unit))},
            )
            for q in select_quantities(estimate, include_muddled)
        },
        {
            "chain": range(chain_count),
            "draw": range(draw_count),
            "participant": list(design.groups),
        },
    )
    rows = design.fitted_rows
    observed = xr.Dataset(
        {k: ("trial", x[rows]) for k, x in estimate.responses.items()}, {"trial": rows}
    )
    groups = {"posterior": posterior, "observed_data": observed}
    groups["log_likelihood"] = build_log_likelihood(estimate)
    if isinstance(estimate, HierarchicalDraws):
        groups["posterior"] = posterior.assign(
            _build_population_variables(estimate, estimate.resolve_unit(unit))
        )
        diverging = (("chain", "draw"), estimate.population.diverged)
        groups["sample_stats"] = xr.Dataset(
            {"diverging": diverging}, posterior.drop_dims("participant").coords
        )
    tree = xr.DataTree.from_dict(groups)
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def _build_population_variables(estimate: HierarchicalDraws, unit: str) -> dict[str, Any]:
    """Return the population's variables. `effect` and `participant_effect` need formulas."""
    import xarray as xr

    population, hierarchy = estimate.population, estimate.population.hierarchy

    def stack_terms(
        dimension: str, term_draws: dict[Term, np.ndarray], *, change: bool = False
    ) -> Any:
        draws = np.stack(list(term_draws.values()), axis=-1)
        axes = (*("chain", "draw", "participant")[: draws.ndim - 1], dimension)
        units = "; ".join(
            f"{term.name}: {term.format_unit(unit, change=change)}" for term in term_draws
        )
        return xr.DataArray(
            draws, {dimension: [term.name for term in term_draws]}, axes, attrs={"units": units}
        )

    varying = list(enumerate(hierarchy.effects[: hierarchy.varying_count]))
    names = [term.name for _, term in varying]
    variables = {
        "population_mean": stack_terms(
            "parameter",
            {
                term: population.compute_coefficient(hierarchy.effect_term_indices[i], unit)
                for i, term in varying
            },
        ),
        "population_sd": stack_terms(
            "parameter", {term: population.compute_sd(i, unit) for i, term in varying}, change=True
        ),
        "population_corr": xr.DataArray(
            population.correlation,
            {"parameter": names, "parameter_2": names},
            ("chain", "draw", "parameter", "parameter_2"),
        ),
    }
    if slopes := {
        t: population.compute_coefficient(i, unit)
        for i, t in enumerate(hierarchy.terms)
        if t.column_index
    }:
        variables["effect"] = stack_terms("term", slopes)
    if ratios := population.compute_sd_ratios():
        draws = np.stack([ratio for ratio, _ in ratios.values()], axis=-1)
        axes = ("chain", "draw", "sd_term")
        variables["sd_ratio"] = xr.DataArray(draws, {"sd_term": list(ratios)}, axes)
    if participant_effects := estimate.compute_participant_effects(unit):
        variables["participant_effect"] = stack_terms("own_term", participant_effects)
    return variables
