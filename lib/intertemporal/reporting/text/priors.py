"""The priors of a fit, as text for the methods paragraph."""

import numpy as np

from intertemporal.inference.estimate import Estimate
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.space import Space
from intertemporal.models import POSITIVE, REAL, Parameter
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text.formatting import (
    format_list,
    format_number,
    format_range,
    format_symbol,
)
from intertemporal.serialization.storage import compute_term_priors
from intertemporal.units import convert_time


def describe_participant_priors(context: ReportContext) -> str:
    """Return the prior of each free parameter of a fit that has no population."""
    priors = [
        f"{name} ~ {_format_normal(mean, np.hypot(sd, spread))}"
        for name, mean, sd, spread in _compute_priors(context.estimate).values()
    ]
    return _define_scales(context, format_list(priors))


def describe_population_priors(context: ReportContext, hierarchy: Hierarchy) -> str:
    """Return the priors of the mean of each term of `hierarchy`, and of its sd if it has one."""
    parameter_priors, term_priors = (
        _compute_priors(context.estimate),
        compute_term_priors(hierarchy),
    )
    varying_names = {term.name for term in hierarchy.effects[: hierarchy.varying_count]}
    priors = []
    for term in hierarchy.terms:
        name, mean, sd, spread = parameter_priors[term.parameter]
        if term.column_index:
            prior = term_priors[term.name]
            name = f"the effect of {context.labels.format_column(term)} on {name}"
            mean, sd, spread = prior.mean, prior.sd, prior.spread or 0
        sd_prior = (
            f" and half-normal({format_number(spread)})" if term.name in varying_names else ""
        )
        priors.append(f"{name}, {_format_normal(mean, sd)}{sd_prior}")
    return _define_scales(context, "; ".join(priors))


def _format_coordinate(space: Space, parameter: Parameter, unit: str | None) -> str:
    """Return the unitless function of `parameter` that has the normal prior, such as ln(k·T)."""
    model = space.model
    text = format_symbol(model.quantities[parameter.sound_name])
    if parameter.name in space.capped:
        upper_bound = next(q for q in model.parameters if q.exceeds == parameter.name)
        text = f"(1/{text} − 1/{format_symbol(upper_bound)})⁻¹"
    if parameter.exceeds:
        text = f"({text} − {format_symbol(model.quantities[parameter.exceeds])})"
    sizes = [(parameter.dimension.time, f"(1 {unit.removesuffix('s')})" if unit else "T")]
    for power, size in sizes + [(parameter.dimension.money, "M")] * (unit is None):
        if power:
            text += f"{'/' if power > 0 else '·'}{size}" + f"^{abs(power):g}" * (abs(power) != 1)
    if parameter.support in (POSITIVE, REAL):
        return f"ln({text})" if parameter.support == POSITIVE else text
    low, high = parameter.support
    text = f"({text} − {low:g})" if low else text
    return f"logit({text}/{high - low:g})" if high - low != 1 else f"logit({text})"


def _compute_priors(estimate: Estimate) -> dict[Parameter, tuple[str, float, float, float]]:
    """Return each free parameter's coordinate, and its prior's mean, sd and spread."""
    space, scale = estimate.design.space, [size[0] for size in estimate.design.scale]
    widths = space.compute_prior(*scale)[1]
    spreads = space.compute_spread(*scale, use_defaults=estimate.design.common_scale)
    priors = {}
    for p, width, spread in zip(space.free, widths, spreads, strict=True):
        prior = space.priors[p.name]
        name = _format_coordinate(space, p, prior.unit)
        priors[p] = name, prior.mean, prior.sd, spread * prior.sd / width
    return priors


def _define_scales(context: ReportContext, priors: str) -> str:
    """Return the text `priors` with a full stop, and the definitions of T and M if it uses them."""
    design = context.estimate.design
    time, money = design.scale
    owner = "each participant's" if len(time) > 1 and not design.common_scale else "the"
    wait = (
        "a time scale that we set" if design.time_scale else f"the geometric mean of {owner} waits"
    )
    time = convert_time(time, design.space.unit, context.unit)
    meanings = {
        "T": f"{wait} ({format_range(time)} {context.unit})",
        "M": f"the geometric mean of the sizes of {owner} later amounts ({format_range(money)})",
    }
    definitions = [
        f"{x} is {text}" for x, text in meanings.items() if f"·{x}" in priors or f"/{x}" in priors
    ]
    return f"{priors}. Here {format_list(definitions)}." if definitions else f"{priors}."


def _format_normal(mean: float, sd: float) -> str:
    return f"normal({format_number(mean)}, {format_number(sd)})"
