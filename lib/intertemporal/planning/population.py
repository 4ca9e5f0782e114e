"""`Population`: the assumed distribution of the participants' parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data import Choices
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.design import Design
from intertemporal.inference.maximum_likelihood.estimator import DEFAULT_LAPSE
from intertemporal.inference.population.draws import PopulationDraws
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.space import Space
from intertemporal.models import Model, Parameter, Prior
from intertemporal.models.parameter_tables import parse_table
from intertemporal.models.resolution import (
    Parameters,
    infer_model_options,
    list_parameter_names,
    resolve_parameters,
)
from intertemporal.models.values import check_values
from intertemporal.planning.participant_distribution import (
    ParticipantDistribution,
    index_coordinates,
    parse_sds,
)
from intertemporal.results.fit import Fit
from intertemporal.tasks.simulation import replace_responses
from intertemporal.units import time_unit
from intertemporal.validation import check_mapping

_POINT_COUNT = 2000


class Population:
    """A model, and the distribution of its parameters over potential participants.

    Args:
        model: A name from the catalogue, or your own `Model`.
        parameters: The typical participant, as a dict. Or a DataFrame of true values with a row
            for each participant, which is sampled with replacement; for a pilot study, use
            `from_fit`. If omitted, participants are drawn from the model's one-person prior. The
            lapse is 0.01 unless it is set here or in `priors`.
        unit: The time unit of `parameters`, and of every table that is made from them. A table
            that states its own unit is converted to this one.
        sd: Standard deviations between participants, on each parameter's unconstrained scale: that
            of ln k for `k`, and of ln κ if k is muddled. The parameters vary independently.
        priors: A `Prior` to draw from, for any parameter that `parameters` does not give.
        options: `rule`, `link`, `utility` and `observation_model`, as in `fit`.
    """

    def __init__(
        self,
        model: str | Model,
        parameters: Parameters | None = None,
        unit: str | None = None,
        *,
        sd: Mapping[str, float] | None = None,
        priors: Mapping[str, Prior] | None = None,
        **options: Any,
    ) -> None:
        if unknown_options := set(options) - {"rule", "link", "utility", "observation_model"}:
            raise build_unknown_name_error(
                "argument", min(unknown_options), ["sd", "priors", "rule", "link", "utility"]
            )
        self.model: Model
        self.unit: str | None
        if parameters is None:
            self.model, self.unit = (
                infer_model_options(model, {}, **options),
                unit and time_unit(unit),
            )
        else:
            _reject_estimates(model, parameters)
            self.model, parameters, self.unit = resolve_parameters(
                model, parameters, unit, default_unit=None, predicts_choices=True, **options
            )
        self._priors = check_mapping("priors", priors)
        self._sd = parse_sds(self.model, "sd", sd)
        self._values = {} if parameters is None else _parse_values(self.model, parameters)
        if duplicates := [name for name in self._priors if name in self._values]:
            raise InputError(
                f"`{duplicates[0]}` is in both `parameters` and `priors`. Remove it from one."
            )
        if "lapse" not in self._priors:
            self._values.setdefault("lapse", np.array([DEFAULT_LAPSE]))
        specified_names = {*self._values, *self._priors}
        missing = [p.name for p in self.model.all_parameters if p.name not in specified_names]
        if missing and parameters is not None:
            raise InputError(
                f"{self.model.title} also needs a value for {', '.join(missing)}. Add it to "
                "`parameters` or to `priors`."
            )

    @classmethod
    def from_fit(cls, fit: Fit, unit: str | None = None) -> "Population":
        """Return the population that a hierarchical fit estimated, with its correlations.

        It is centred on the typical participant, averaged over any conditions and covariates. Its
        variance is that between participants who share those, without measurement error or
        shrinkage. `unit` is the time unit of planning tables, by default that of the data.
        """
        if not isinstance(fit, Fit) or not isinstance(fit._estimate, HierarchicalDraws):
            raise InputError(
                "Population.from_fit needs a hierarchical fit as `fit`, since no other method "
                "estimates the variance between participants. Use "
                "Population.from_fit(it.fit(choices, model, 'hierarchical'))."
            )
        estimate, draws = fit._estimate, fit._estimate.population
        mean = np.median(draws.compute_typical_points({}), axis=(0, 1))
        points = _build_normal_points(mean, _estimate_covariance(draws))
        values = estimate.compute_values(unit, points, 0)
        names = [q.name for q in (*fit.model.all_parameters, *fit.model.constants)]
        return cls(
            fit.model, pd.DataFrame({x: values[x] for x in names}), estimate.resolve_unit(unit)
        )

    def __repr__(self) -> str:
        sampled_names = [p.name for p in self.model.all_parameters if p.name not in self._values]
        suffix = f", with {', '.join(sampled_names)} drawn from the prior" * bool(sampled_names)
        return f"<Population of {self.model.title}{suffix}>"


def _reject_estimates(model: str | Model, parameters: Parameters) -> None:
    """Raise `InputError` if `parameters` is a table of estimates for multiple participants."""
    if not isinstance(parameters, pd.DataFrame):
        return
    table = parse_table(parameters, list_parameter_names(model))
    has_diagnostics = "log_likelihood" in table.frame or "converged" in table.frame
    if len(table.frame) > 1 and ("method" in table.metadata or has_diagnostics):
        raise InputError(
            f"`parameters` has estimates of {len(table.frame):,} participants. Separate estimates "
            "vary more than true values, and hierarchical ones less, which would bias a plan. Use "
            "Population.from_fit(it.fit(choices, model, 'hierarchical'))."
        )


def _estimate_covariance(draws: PopulationDraws) -> np.ndarray:
    """Return the between-participant covariance of coordinates in `draws`, averaged over trials.

    It combines the posterior median of each SD with the posterior mean of the correlations.
    """
    hierarchy = draws.hierarchy
    unit_effects = np.eye(len(hierarchy.effects))[: hierarchy.varying_count, None]
    loadings = hierarchy.compute_participant_points(unit_effects).mean(axis=1)
    root = loadings.T @ draws.root.astype(float)
    sd = np.linalg.norm(root, axis=-1, keepdims=True)
    normalized_root = root / np.where(sd > 0, sd, 1)
    correlation = (normalized_root @ normalized_root.mT).mean(axis=(0, 1))
    median_sd = np.median(sd, axis=(0, 1))
    return median_sd * correlation * median_sd.T


def _build_normal_points(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return a seeded normal sample, by (point, coordinate), with exact `mean` and `covariance`."""
    varying_mask = covariance.diagonal() > 0
    scores = np.random.default_rng(0).standard_normal((varying_mask.sum(), _POINT_COUNT // 2))
    scores = np.hstack([scores, -scores])
    scores = np.linalg.solve(np.linalg.cholesky(scores @ scores.T / _POINT_COUNT), scores)
    points = np.tile(mean, (_POINT_COUNT, 1))
    points[:, varying_mask] += (
        np.linalg.cholesky(covariance[varying_mask][:, varying_mask]) @ scores
    ).T
    return points


def resolve_population(
    population: Population | str | Model, design: Choices
) -> ParticipantDistribution:
    """Return the distribution of `population`. Unitless priors refer to the scale of `design`."""
    if isinstance(population, str | Model):
        population = Population(population)
    if not isinstance(population, Population):
        raise InputError(
            f"`population` must be a Population or a model; got {type(population).__name__}. Pass "
            "planning.Population(model, parameters, unit), or a model to sample from its prior."
        )
    model, unit = population.model, population.unit or design.delay_unit
    constants = {
        c.name: float(population._values[c.name][0])
        for c in model.constants
        if c.name in population._values
    }
    space = Space.of(model, unit, constants, population._priors)
    masked_design = replace_responses(
        design.to_unit(unit), dict.fromkeys(model.observation_model.response_columns, np.nan)
    )
    time, money = (x[0] for x in Design(masked_design, space, group_columns=()).scale)
    defaults = {c.name: c.dimension.rescale(c.value, {}, time, money) for c in model.constants}
    space = Space(model, unit, defaults | dict(space.fixed), space.priors)
    mean, sd = space.person_prior(time, money)
    prior_mean, upper = (space.convert_to_data_units(x, time, money) for x in (mean, mean + sd))
    values = space.values(list(prior_mean), 1.0, 1.0) | population._values
    specified_mask = np.array([p.name in population._values for p in space.free])
    coordinates = np.broadcast_arrays(*(_compute_coordinate(p, values) for p in space.free))
    centres = np.where(specified_mask, np.column_stack(coordinates), prior_mean)
    if np.isnan(centres).any():
        raise InputError(
            f"{model.name} is undefined at `parameters`. Check the order of any parameter that "
            "must exceed another."
        )
    prior_sd = upper - prior_mean
    combined_sd = np.hypot(population._sd, np.where(specified_mask, 0, prior_sd))
    return ParticipantDistribution(space, centres, combined_sd, prior_sd)


def _parse_values(model: Model, parameters: Parameters) -> dict[str, np.ndarray]:
    """Return the validated `parameters` as arrays, with one entry or one per table row."""
    is_table = isinstance(parameters, pd.DataFrame)
    entries = dict(parameters.items())
    if is_table:
        valid_names = {q.name for q in (*model.all_parameters, *model.constants)}
        entries = {name: np.asarray(x) for name, x in entries.items() if name in valid_names}
    values = check_values(model, entries)
    for name, value in values.items():
        if value.ndim != is_table or not value.size:
            raise InputError(
                f"`{name}` has the shape {value.shape}. Pass one number for the typical "
                "participant, or a DataFrame with a row for each participant."
            )
        if name not in index_coordinates(model) and not np.allclose(value, value.flat[0], atol=0):
            raise InputError(
                f"The constant `{name}` must be equal for all participants; got values from "
                f"{value.min():g} to {value.max():g}."
            )
    return {name: np.atleast_1d(value) for name, value in values.items()}


def _compute_coordinate(parameter: Parameter, values: Mapping[str, Array]) -> Array:
    """Return the unconstrained coordinate of `parameter`, from the parameter `values`."""
    value = values[parameter.name] - (values[parameter.exceeds] if parameter.exceeds else 0)
    power = parameter.dimension.power
    with np.errstate(all="ignore"):
        return parameter.unconstrain(value) / (values[power] if power else 1)
