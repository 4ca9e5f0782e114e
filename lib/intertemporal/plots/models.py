"""An explorer for any model, generated from its declaration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from intertemporal.inference.space import Space
from intertemporal.models import POSITIVE, REAL, Model, Parameter, Trials, get_model
from intertemporal.models.predict import compute_indifference_ratio
from intertemporal.plots.estimates.indifference import RATIO_LABEL
from intertemporal.plots.explorer import Explorer
from intertemporal.plots.panels import Line, Panel
from intertemporal.plots.sliders import Slider
from intertemporal.units import time_unit
from intertemporal.validation import check_positive

#: Stops on each slider, by the number of sliders. Odd, so that the prior's median is one of them.
_STOP_COUNTS = {1: 21, 2: 11, 3: 7, 4: 5, 5: 3, 6: 3}


def explore_model(
    model: str | Model,
    *,
    unit: str = "months",
    interval: float = 3,
    amount: float = 50,
    fixed: Mapping[str, float] | None = None,
    rule: str | None = None,
    link: str | None = None,
    utility: str | None = None,
) -> Explorer:
    """Return an explorer of the discount curve and the choice probability of `model`.

    Each slider spans two standard deviations either side of the prior of the population mean.
    A muddled parameter moves through its root, such as κ, and one that must exceed another
    through their difference. The first six free parameters get sliders, and any others stay at
    their prior medians.

    Args:
        model: A name from the catalogue, or your own `Model`.
        unit: The time unit of the axes, the sliders, `interval` and `fixed`.
        interval: The typical wait T, which the priors refer to.
        amount: The later amount; negative for a loss.
        fixed: Fixed values, which get no slider. The lapse is fixed at 0 unless you give it.
        rule: As in `fit`, like `link` and `utility`.
    """
    check_positive("interval", interval)
    check_positive("abs(amount)", abs(amount))
    model, unit = get_model(model, rule, link, utility), time_unit(unit)
    model.require_history({})
    relative_constants = {c.name: c.value for c in model.constants if c.unit is None}
    fixed_values = {
        "lapse": 0.0,
        **model.rescale(relative_constants, interval, abs(amount)),
        **(fixed or {}),
    }
    space = Space.of(model, unit, fixed_values, {})
    mean, sd = space.compute_prior(interval, abs(amount))
    coordinate_ranges = [
        p.coordinate.dimension.rescale(m + s * np.array([-2, 0, 2]), {}, interval, abs(amount))
        for p, m, s in zip(space.free, mean, sd, strict=True)
    ]
    slider_parameters = space.free[: max(_STOP_COUNTS)]
    sliders = {
        _get_slider_name(p): _build_slider(
            p, coordinates, _STOP_COUNTS[len(slider_parameters)], space
        )
        for p, coordinates in zip(slider_parameters, coordinate_ranges, strict=False)
    }
    waits = 4 * interval * np.linspace(0.01, 1, 40) ** 2
    ratios = 1 - np.linspace(0.02, 0.99, 50) ** 2
    sooner_delays = {"Sooner option now": 0.0, f"Sooner option at {interval:g} {unit}": interval}

    def build_panels(**slider_values: float) -> list[Panel]:
        point = [p.unconstrain(slider_values[_get_slider_name(p)]) for p in slider_parameters]
        values = space.values(
            point + [coordinates[1] for coordinates in coordinate_ranges[len(slider_parameters) :]],
            1.0,
            1.0,
        )
        discount_lines, probability_lines = [], []
        for label, sooner_delay in sooner_delays.items():
            trials = Trials.of(ratios * amount, sooner_delay, amount, sooner_delay + interval)
            with np.errstate(all="ignore"):
                probability = model.probability(trials, values)
            factor = compute_indifference_ratio(
                model, values, sooner_delay, sooner_delay + waits, amount
            )
            discount_lines.append(Line(waits, factor, label=label, dashed=sooner_delay > 0))
            probability_lines.append(
                Line(ratios, probability, label=label, dashed=sooner_delay > 0)
            )
        return [
            Panel(
                discount_lines, title="Indifference", xlabel=f"Wait ({unit})", ylabel=RATIO_LABEL
            ),
            Panel(
                probability_lines,
                title=f"A wait of {interval:g} {unit} for {amount:g}",
                xlabel=RATIO_LABEL,
                ylabel="P(later)",
                ylim=(-0.03, 1.03),
            ),
        ]

    alt = f"The discount curve and the probability of choosing later under {model.title}."
    return Explorer(build_panels, alt, sliders)


def _get_slider_name(parameter: Parameter) -> str:
    """Return the name of the coordinate of `parameter`, without its log or logit prefix."""
    return (
        parameter.coordinate.name
        if parameter.support == REAL
        else parameter.coordinate.name.partition("_")[2]
    )


def _build_slider(
    parameter: Parameter, coordinates: np.ndarray, stop_count: int, space: Space
) -> Slider:
    low, start, high = _round_within_support(parameter.constrain(coordinates), parameter.support)
    name = space.capped.get(parameter.name) or _get_slider_name(parameter).replace("_minus_", " − ")
    label = f"{name} ({replace(parameter.dimension, power=None).label(space.unit)})"
    return Slider(
        low, high, start=start, steps=stop_count, log=parameter.support == POSITIVE, label=label
    )


def _round_within_support(values: np.ndarray, support: tuple[float, float]) -> list[float]:
    """Round increasing `values` to the minimum precision that keeps them distinct in `support`."""
    for digits in range(2, 17):
        rounded = [float(f"{x:.{digits}g}") for x in values]
        close_mask = np.abs(rounded - values) < 0.05 * np.ptp(values)
        if close_mask.all() and (np.diff([support[0], *rounded, support[1]]) > 0).all():
            break
    return rounded
