"""Numerical check that a model's formula agrees with its declared dimensions.

A model is consistent if its predictions are invariant to a change of unit. Otherwise, their
derivatives give the elasticity that each quantity needs, d ln(value) / d ln(scale factor), and
hence its actual dimension.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from intertemporal.errors import InputError
from intertemporal.models.catalogue import get_model
from intertemporal.models.model import Model
from intertemporal.models.probes import ProbeValues, generate_probe_values, predict_probe_trials
from intertemporal.units import Dimension

_SCALE_FACTORS = (7.3, 0.21)
_TOLERANCE = 1e-5
_DIFFERENCE_STEP = 1e-5
_DIMENSION_ALIASES = {
    "Dimension()": "units.UNITLESS",
    "Dimension(time=1)": "units.TIME",
    "Dimension(time=-1)": "units.RATE",
    "Dimension(money=1)": "units.MONEY",
}


@dataclass(frozen=True, repr=False)
class UnitCheck:
    """The result of `check_units`. It prints as a report, and is true if the model is sound."""

    model: Model
    """The model that was checked."""
    misdeclared: Mapping[str, Dimension | None]
    """The true dimension of each wrongly declared quantity, or None if it cannot be declared."""
    hidden: tuple[str, ...]
    """`"time"` or `"money"`, if the formula itself assumes a unit of it."""

    @property
    def muddled(self) -> tuple[str, ...]:
        """The quantities whose unit depends on a parameter, whether or not that is declared."""
        actual_dimensions = {name: q.dimension for name, q in self.model.quantities.items()}
        return tuple(
            k for k, x in (actual_dimensions | dict(self.misdeclared)).items() if not x or x.muddled
        )

    @property
    def consistent(self) -> bool:
        """Whether the declared dimensions fit the formula. Only then can the model be fitted."""
        return not (self.misdeclared or self.hidden)

    @property
    def sound(self) -> bool:
        """Whether the model is consistent, and nothing in it is muddled."""
        return self.consistent and not self.muddled

    def __bool__(self) -> bool:
        return self.sound

    def __repr__(self) -> str:
        if self.sound:
            return f"{self.model.name} is dimensionally sound."
        status = "is correctly declared, but muddled" if self.consistent else "depends on the units"
        return "\n".join([f"{self.model.name} {status}.", *self._format_findings()])

    def _format_findings(self) -> Iterator[str]:
        for name, q in self.model.quantities.items():
            actual = self.misdeclared.get(name, q.dimension)
            if actual is None:
                yield (
                    f"{name} is muddled: its unit changes with other parameters in a way that "
                    "cannot be declared. Before any power or logarithm, divide each quantity by a "
                    "Parameter or Constant of the same unit."
                )
                continue
            if actual != q.dimension:
                yield (
                    f"{name} is declared as {_format_dimension(q.dimension)}, but the formula "
                    "gives it another unit. Declare it with "
                    f"dimension={_format_dimension(actual)}."
                )
            if actual.muddled:
                yield (
                    f"{name} is muddled: its unit depends on {actual.power}, so it cannot be "
                    "averaged or compared across participants. Use its root "
                    f"{name}^(1/{actual.power}), which a fit reports as "
                    f"{getattr(q, 'repaired', 'kappa')}, or move it inside "
                    f"the power, as in (κD)^{actual.power}."
                )
        for kind in self.hidden:
            operand = "a delay" if kind == "time" else "an amount"
            yield (
                f"The formula has a hidden unit of {kind}: no change in the parameters makes up "
                f"for a new one. Look for {operand} that is added to or compared with a plain "
                "number, or stands alone in a logarithm, power or exponential. Divide it by a "
                f"Parameter or Constant with dimension=units.{kind.upper()}."
            )


def _format_dimension(dimension: Dimension) -> str:
    """Return the source code that denotes `dimension`."""
    parts = [
        f"{name}={value:g}" if name in ("time", "money") else f"{name}={value!r}"
        for name, value in vars(dimension).items()
        if value
    ]
    text = f"Dimension({', '.join(parts)})"
    return _DIMENSION_ALIASES.get(text, f"units.{text}")


def check_units(model: str | Model, **options: Any) -> UnitCheck:
    """Check whether `model` is dimensionally sound, and report each fault and its remedy.

    The check is numerical. It changes the units of time and money on trials whose delays and
    amounts run from 0.01 to 5,000, at a few parameter values near the prior means. `options` are
    `rule`, `link` and `utility`.
    """
    model = get_model(model, **options)
    points = list(generate_probe_values(model))
    elasticities: dict[str, dict[str, np.ndarray]] = {}
    hidden_units = []
    with np.errstate(all="ignore"):
        for kind in ("time", "money"):
            if all(_is_invariant(model, point, kind) for point in points):
                kind_elasticities = _find_derived_elasticities(model, points, kind)
            elif not (kind_elasticities := _solve_elasticities(model, points, kind)):
                hidden_units.append(kind)
            for name, elasticity in kind_elasticities.items():
                elasticities.setdefault(name, {})[kind] = elasticity
    misdeclared = {
        name: _infer_dimension(model, name, x, points) for name, x in elasticities.items()
    }
    return UnitCheck(model, misdeclared, tuple(hidden_units))


def check_consistent_units(model: Model) -> None:
    """Raise `InputError` if the declared dimensions of `model` contradict its formula."""
    if not (check := check_units(model)).consistent:
        raise InputError(repr(check))


def _predict_rescaled(model: Model, point: ProbeValues, kind: str, factor: float) -> np.ndarray:
    return predict_probe_trials(model, model.rescale(point, **{kind: factor}), **{kind: factor})


def _is_close(first: np.ndarray, second: np.ndarray) -> bool:
    close_mask = np.isclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE)
    return bool((close_mask | ~np.isfinite(first + second)).all())


def _is_invariant(model: Model, point: ProbeValues, kind: str) -> bool:
    baseline = predict_probe_trials(model, point)
    return all(
        _is_close(baseline, _predict_rescaled(model, point, kind, x)) for x in _SCALE_FACTORS
    )


def _solve_elasticities(
    model: Model, points: list[ProbeValues], kind: str
) -> dict[str, np.ndarray]:
    """Return the elasticities of the smallest set of quantities that offsets a change of unit."""
    names = [q.name for q in (*model.parameters, *model.constants)]
    systems = []
    for point in points:
        step_factors = np.exp([_DIFFERENCE_STEP, -_DIFFERENCE_STEP])
        pairs = [[_predict_rescaled(model, point, kind, x) for x in step_factors]]
        pairs += [
            [predict_probe_trials(model, point | {k: point[k] * x}) for x in step_factors]
            for k in names
        ]
        slopes = np.array([above - below for above, below in pairs]) / (2 * _DIFFERENCE_STEP)
        slopes /= 1 + abs(predict_probe_trials(model, point))
        systems.append(slopes[:, np.isfinite(slopes).all(axis=0)].T)
    if max(abs(x[:, 0]).max(initial=0) for x in systems) < _TOLERANCE:
        return {}  # A threshold: the predictions are discontinuous in the unit, with slope 0.
    for subset_size in sorted({1, 2, 3, len(names)}):
        for columns in map(list, combinations(range(1, len(names) + 1), subset_size)):
            corrections = np.array([np.linalg.lstsq(x[:, columns], -x[:, 0])[0] for x in systems])
            residuals = (
                x[:, 0] + x[:, columns] @ y for x, y in zip(systems, corrections, strict=True)
            )
            if all((abs(x) < _TOLERANCE).all() for x in residuals):
                return {
                    names[i - 1]: _compute_declared_elasticity(model, names[i - 1], points, kind)
                    + x
                    for i, x in zip(columns, corrections.T, strict=True)
                    if abs(x).max() > 1e-3
                }
    return {}


def _compute_declared_elasticity(
    model: Model, name: str, points: list[ProbeValues], kind: str
) -> np.ndarray:
    dimension = model.quantities[name].dimension
    return np.array(
        [_compute_elasticity(dimension, kind, name, model.derive(point)) for point in points]
    )


def _compute_elasticity(
    dimension: Dimension, kind: str, name: str, values: Mapping[str, float]
) -> float:
    """Return d ln(value) / d ln(scale factor) for the quantity `name` of this `dimension`."""
    exponent = getattr(dimension, kind) * (values[dimension.power] if dimension.power else 1)
    return exponent / values[name] if dimension.log else exponent


def _find_derived_elasticities(
    model: Model, points: list[ProbeValues], kind: str
) -> dict[str, np.ndarray]:
    """Return the elasticity of each derived quantity that does not convert as declared."""
    elasticities = {}
    for name in (d.name for d in model.derived):
        above, below = (
            np.array([model.derive(model.rescale(x, **{kind: factor}))[name] for x in points])
            for factor in np.exp([_DIFFERENCE_STEP, -_DIFFERENCE_STEP])
        )
        elasticity = (above - below) / (_DIFFERENCE_STEP * (above + below))
        if not _is_close(elasticity, _compute_declared_elasticity(model, name, points, kind)):
            elasticities[name] = elasticity
    return elasticities


def _infer_dimension(
    model: Model, name: str, elasticities: Mapping[str, np.ndarray], points: list[ProbeValues]
) -> Dimension | None:
    """Return the simplest dimension that gives `name` these `elasticities`, or None."""
    required_elasticities = {
        x: _compute_declared_elasticity(model, name, points, x) for x in ("time", "money")
    } | dict(elasticities)
    values = [model.derive(point) for point in points]
    for log in (False, True):
        for power in (None, *(p.name for p in model.parameters if p.name != name)):
            candidate = Dimension(1, 1, power, log)
            time, money = (
                required_elasticities[kind]
                / [_compute_elasticity(candidate, kind, name, x) for x in values]
                for kind in required_elasticities
            )
            if max(np.ptp(time), np.ptp(money)) < 1e-3:
                dimension = replace(
                    candidate, time=round(float(time[0]), 3), money=round(float(money[0]), 3)
                )
                return dimension if dimension.time or dimension.money else Dimension()
    return None
