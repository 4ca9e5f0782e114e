"""The unconstrained coordinates in which every estimator works, and their priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from intertemporal.arrays import Array
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.models import Constant, Model, Parameter, Prior
from intertemporal.models.dimensions.dimensional_analysis import check_consistent_units
from intertemporal.models.values import check_values
from intertemporal.units import convert_time


@dataclass(frozen=True)
class Space:
    """A model's free parameters, as coordinates in the design's scale.

    That scale measures time in typical intervals and money in typical amounts. Methods take the
    size of those two, `time` and `money`, in the units of the data. `fixed` is in `unit`.
    """

    model: Model
    unit: str
    fixed: Mapping[str, float]
    priors: Mapping[str, Prior]

    @classmethod
    def of(
        cls, model: Model, unit: str, fixed: Mapping[str, float], priors: Mapping[str, Prior]
    ) -> "Space":
        """Validate `fixed` and `priors`, and add the constants and default priors of `model`."""
        check_consistent_units(model)
        checked_values = check_values(model, fixed)
        if array_names := [name for name, value in checked_values.items() if value.ndim]:
            raise InputError(f"`fixed` has multiple values for {array_names[0]}. Give one number.")
        fixed_values = model.constant_values(unit) | {
            name: float(x) for name, x in checked_values.items()
        }
        for p in model.parameters:
            if p.dimension.power and fixed_values.get(p.dimension.power) == 0:
                raise InputError(
                    f"With {p.dimension.power} fixed at 0, {p.name} has no root. Fix it above 0."
                )
        default_priors = {
            p.name: p.prior for p in model.all_parameters if p.name not in fixed_values
        }
        if not default_priors:
            raise InputError(
                "Every parameter is fixed, so there is nothing to fit. Free one, or use "
                "choice_probability."
            )
        for name, prior in priors.items():
            if name not in default_priors:
                raise build_unknown_name_error("free parameter in priors=", name, default_priors)
            if not isinstance(prior, Prior):
                raise InputError(f"The prior of {name} must be Prior(mean, sd); got {prior!r}.")
        return cls(model, unit, fixed_values, default_priors | dict(priors))

    @cached_property
    def free(self) -> list[Parameter]:
        """The parameters to estimate, in the order of the coordinates."""
        return [p for p in self.model.all_parameters if p.name not in self.fixed]

    @property
    def coordinates(self) -> list[str]:
        """The names of the coordinates, such as `log_alpha`."""
        return [p.coordinate.name for p in self.free]

    @cached_property
    def capped(self) -> dict[str, str]:
        """The argument of the coordinate's logarithm, for each parameter capped by a fixed one."""
        return {
            p.exceeds: f"1 / (1/{p.exceeds} − 1/{p.name})"
            for p in self.model.parameters
            if p.exceeds and p.name in self.fixed and p.exceeds not in self.fixed
        }

    def convert_to_data_units(self, points: np.ndarray, time: Array, money: Array) -> np.ndarray:
        """Convert `points`, of shape (..., coordinate), from the design's scale to data units."""
        converted = [
            p.coordinate.dimension.rescale(points[..., i].astype(float), {}, time, money)
            for i, p in enumerate(self.free)
        ]
        return np.stack(converted, axis=-1)

    @cached_property
    def _evaluation_order(self) -> list[Parameter]:
        """The parameters, each after those on which its value depends."""
        return sorted(
            self.model.all_parameters,
            key=lambda p: (p.dimension.muddled, p.name not in self.fixed, bool(p.exceeds)),
        )

    def values(self, point: Sequence[Array], time: Array, money: Array) -> dict[str, Array]:
        """Return every parameter and constant at `point`, which has an array per coordinate.

        The values are in the design's scale.
        """
        values = {p.name: p.constrain(x) for p, x in zip(self.free, point, strict=True)}
        for q in (*self.model.constants, *self._evaluation_order):
            if q.name in self.fixed:
                value = np.float64(self.fixed[q.name])  # A plain float cannot divide by zero.
                values[q.name] = q.dimension.rescale(value, values, 1 / time, 1 / money)
            elif isinstance(q, Constant):  # It is declared in this scale.
                values[q.name] = np.float64(q.value)
            elif q.dimension.power is not None:
                values[q.name] = values[q.name] ** values[q.dimension.power]
            if isinstance(q, Parameter) and q.exceeds:
                if q.name not in self.fixed:
                    values[q.name] = values[q.name] + values[q.exceeds]
                elif q.exceeds not in self.fixed:  # Cap the free parameter at the fixed one.
                    values[q.exceeds] = 1 / (1 / values[q.exceeds] + 1 / values[q.name])
        return values

    def compute_prior(self, time: float, money: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and standard deviation of the normal prior of the population mean."""
        rows = []
        for p in self.free:
            prior = self.priors[p.name]
            endpoints = np.array([prior.mean, prior.mean + prior.sd])
            if prior.unit is not None:
                unit_factor = convert_time(1.0, prior.unit, self.unit)
                endpoints = p.coordinate.dimension.rescale(
                    endpoints, {}, unit_factor / time, 1 / money
                )
            rows.append((endpoints[0], endpoints[1] - endpoints[0]))
        mean, sd = np.transpose(rows)
        return mean, sd

    def compute_spread(self, time: float, money: float, *, use_defaults: bool = True) -> np.ndarray:
        """Return the scale of the half-normal prior of each SD between participants.

        Where a prior has no `spread`, the result is the model's default if `use_defaults`, and
        otherwise 0.
        """
        priors = [self.priors[p.name] for p in self.free]
        unit_factors = self.compute_prior(time, money)[1] / [prior.sd for prior in priors]
        defaults = [(p.prior.spread or p.prior.sd) * use_defaults for p in self.free]
        return np.array(
            [
                prior.spread * factor if prior.spread else default
                for prior, factor, default in zip(priors, unit_factors, defaults, strict=True)
            ]
        )

    def person_prior(self, time: float, money: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and SD of the normal prior of a participant who is fitted separately."""
        mean, sd = self.compute_prior(time, money)
        return mean, np.hypot(sd, self.compute_spread(time, money, use_defaults=False))
