"""The methods paragraph: the values that a fit records, for the template methods.txt."""

from importlib.metadata import version
from importlib.resources import files
from itertools import compress
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from intertemporal.data.formatting import format_count
from intertemporal.inference.design import Design
from intertemporal.inference.ensemble.estimator import EnsemblePosterior
from intertemporal.inference.ensemble.sampler import MIN_AUTOCORRELATION_TIMES
from intertemporal.inference.hierarchical.estimator import HierarchicalPosterior
from intertemporal.inference.maximum_likelihood.estimates import PointEstimate
from intertemporal.inference.population.draws import MAX_PARTICIPANT_R_HAT
from intertemporal.inference.population.prior import LOG_SD_EFFECT_PRIOR_SD
from intertemporal.inference.registry import get_estimator
from intertemporal.measures.screening import MIN_REPEAT_COUNT
from intertemporal.models import CATALOGUE, RULES
from intertemporal.models.parameter import Quantity
from intertemporal.postestimation.summary import format_fixed_values
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text import priors
from intertemporal.reporting.text.formatting import format_list, format_range, format_symbol
from intertemporal.reporting.text.latex import convert_latex_to_text

_MODEL_NAMES = {
    "rachlin": "Rachlin",
    "modified_rachlin": "modified Rachlin",
    "itch": "ITCH",
    "drift": "DRIFT",
    "quasi_hyperbolic": "quasi-hyperbolic",
}


def build_methods_paragraph(context: ReportContext, saved_by: str | None) -> str:
    """Return the data, model, priors, estimation, convergence and software, in plain text."""
    estimate, design = context.estimate, context.estimate.design
    model, estimator = design.model, get_estimator(estimate.method)
    screening = context.screening.loc[
        design.choices.frame["participant"][design.fitted_mask].unique()
    ]
    environment = Environment(undefined=StrictUndefined)
    environment.filters.update(
        series=format_list,
        symbol=format_symbol,
        definition=_format_definition,
        latex=convert_latex_to_text,
    )
    text = environment.from_string((files(__package__) / "methods.txt").read_text("utf-8")).render(
        format_count=format_count,
        fitted_count=design.fitted_mask.sum(),
        omissions=_list_omissions(design, len(screening)),
        **_summarize_screening(screening),
        model=model,
        model_name=_MODEL_NAMES.get(model.name, model.name.replace("_", " ")),
        is_catalogued=model.name in CATALOGUE and CATALOGUE[model.name].formula == model.formula,
        rules=RULES,
        has_losses=(design.trials.sign < 0).any(),
        free_parameters=design.space.free,
        fixed_values=[
            text.replace(f"{name} =", f"{_format_definition(model.quantities[name])} at", 1)
            for name, text in zip(
                design.space.fixed, format_fixed_values(estimate, context.unit), strict=True
            )
        ],
        estimate=estimate,
        is_pooled=design.is_pooled,
        failure_count=(estimate.diagnostics["trouble"] != "").sum(),
        **_summarize_estimation(context),
        intervals=estimate.describe_intervals(context.mass),
        flagged_parameters=[
            format_symbol(model.quantities[name])
            + (f" for {format_count(count, 'participant')}" if len(design.groups) > 1 else "")
            for name, count in (estimate.parameter_flags != "").sum().items()
            if count
        ],
        saved_by=saved_by,
        version=version("intertemporal"),
        # An estimator's packages need not be installed where a saved fit is opened.
        dependencies=[f"Python {python_version()}"]
        + [
            f"{x} {version(x)}"
            for x in ("NumPy", "SciPy", "pandas", *estimator.packages)
            if not saved_by
        ],
    )
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def _format_definition(quantity: Quantity) -> str:
    return format_symbol(quantity) + (f" ({quantity.meaning})" if quantity.meaning else "")


def _list_omissions(design: Design, fitted_participant_count: int) -> list[str]:
    """Return a phrase for each kind of trial, participant or file that was not fitted."""
    choices = design.choices
    omissions = [
        (choices.n_excluded, "trial", "excluded before fitting"),
        (choices.n_missed, "trial", "that had no answer"),
        (choices.n_dropped, "trial", "whose two delays were equal"),
        (
            (~design.fitted_mask).sum() - choices.n_missed,
            "trial",
            "to which the model gives probability 0 or 1",
        ),
        (
            len(choices.participants) - fitted_participant_count,
            "participant",
            "with no trial to fit",
        ),
        (len(choices.skipped_files), "file", "skipped on reading"),
    ]
    return [f"{format_count(count, noun)} {reason}" for count, noun, reason in omissions if count]


def _summarize_screening(table: pd.DataFrame) -> dict[str, Any]:
    """Return the template's variables on the checks that apply to the participants in `table`."""
    applicable_mask = [
        True,
        table["catch_trials"].any(),
        table["one_sided"].notna().any(),
        (table["repeats"] >= MIN_REPEAT_COUNT).any(),
        table["nonsystematic_rise"].notna().any(),
        table["nonsystematic_flat"].notna().any(),
    ]
    return {
        "participant_count": len(table),
        "flagged_count": (table["flags"] != "").sum(),
        "screening_rules": list(compress(table.attrs["rules"], applicable_mask)),
        "has_screened_points": any(applicable_mask[-2:]),
    }


def _summarize_estimation(context: ReportContext) -> dict[str, Any]:
    """Return the template's variables for the type of the estimate, which select its branch."""
    match estimate := context.estimate:
        case HierarchicalPosterior(population=population):
            hierarchy = population.hierarchy
            return {
                "population": population,
                "hierarchy": hierarchy,
                "common_parameters": [
                    x.parameter
                    for x in hierarchy.effects[hierarchy.varying_count :]
                    if not x.column_index
                ],
                "predictors": context.labels.format_predictors(),
                "split_labels": [context.labels.column_labels[x] for x in hierarchy.split_names],
                "log_sd_prior_sd": LOG_SD_EFFECT_PRIOR_SD,
                "priors": priors.describe_population_priors(context, hierarchy),
                "max_r_hat": np.ceil(1000 * population.diagnostics["r_hat"].max()) / 1000,
                "min_ess": np.floor(population.diagnostics["ess_bulk"].min()),
                "r_hat_threshold": MAX_PARTICIPANT_R_HAT,
                "converged_percent": np.floor(1000 * estimate.converged_share) / 10,
            }
        case EnsemblePosterior():
            return {
                "step_range": format_range(estimate.diagnostics["steps"], digits=9),
                "priors": priors.describe_participant_priors(context),
                "autocorrelation_times": MIN_AUTOCORRELATION_TIMES,
            }
        case PointEstimate():
            return {"interval_note": estimate.interval_note}
    return {
        "estimator_title": get_estimator(estimate.method).title,
        "convergence_lines": estimate.describe_convergence(),
    }
