"""Draws of the coordinates, and their translation into parameters with units."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.inference.design import Design
from intertemporal.models.parameter import Quantity
from intertemporal.units import convert_time, time_unit

if TYPE_CHECKING:
    from intertemporal.inference.population.draws import PopulationDraws
    from intertemporal.inference.population.hierarchy import Term

DrawIndices = tuple[np.ndarray, ...]
"""The chain and the position of some draws."""


class GroupPrior(NamedTuple):
    """For each of some draws, the normal distribution that one group's effects come from.

    A trial's coordinates are its `matrix` (term, coordinate, trial) times the `coefficients`, after
    the group's deviation from its `mean` effects is added to the terms in `varying_terms`. `root`
    times its transpose is the covariance of that deviation.
    """

    matrix: np.ndarray
    varying_terms: list[int]
    coefficients: np.ndarray
    mean: np.ndarray
    root: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ParameterDraws:
    """`draws` of shape (chain, draw, group, coordinate), for groups that are independent."""

    design: Design
    draws: np.ndarray
    seed: int | None = None

    method: ClassVar[str] = "prior"
    """The name of the estimator that made the draws."""

    @property
    def reported_draws(self) -> np.ndarray:
        """The draws behind intervals. Predictions and cross-validation use `draws`."""
        return self.draws

    @property
    def reported_quantities(self) -> list[Quantity]:
        """The free parameters, the derived quantities, and any constants that they refer to."""
        model = self.design.model
        return [*self.design.space.free, *model.all_derived, *model.choice_constants]

    @property
    def formula_terms(self) -> list["Term"]:
        """The terms of any formulas."""
        return []

    def resolve_unit(self, unit: str | None) -> str:
        """Return the canonical name of `unit`, by default that of the data."""
        return time_unit(unit or self.design.choices.delay_unit)

    def get_group_index(self, participant: str | int | None) -> int:
        """Return the index of `participant` among the groups. A single group needs no name."""
        groups = self.design.groups
        if participant is None and len(groups) == 1:
            return 0
        if participant is None or str(participant) not in groups:
            raise InputError(
                f"This fit has no participant {participant!r}. Name one, such as "
                f"participant={groups[0]!r}."
            )
        return groups.get_loc(str(participant))

    def select_draw_indices(self, count: int) -> DrawIndices:
        """Return up to `count` evenly spaced draws."""
        shape = self.draws.shape[:2]
        flat_indices = np.unique(np.linspace(0, shape[0] * shape[1] - 1, count).astype(int))
        return np.unravel_index(flat_indices, shape)

    def take_draws(self, draw_slice: slice) -> Self:
        """Return a copy that has only the draws at `draw_slice` of each chain."""
        return replace(self, draws=self.draws[:, draw_slice])

    def compute_values(
        self, unit: str | None, points: np.ndarray | None = None, groups: Array = slice(None)
    ) -> dict[str, np.ndarray]:
        """Return every quantity at each draw, or at `points`, with `groups` on the last axis."""
        space = self.design.space
        points = self.reported_draws[..., groups, :] if points is None else points
        time, money = (size[groups] for size in self.design.scale)
        with np.errstate(all="ignore"):
            values = space.values(list(np.moveaxis(points.astype(float), -1, 0)), time, money)
            time = convert_time(time, space.unit, self.resolve_unit(unit))
            values = space.model.rescale(space.model.derive(values), time, money)
        return {name: np.broadcast_to(x, points.shape[:-1]) for name, x in values.items()}

    def compute_coordinates(
        self, unit: str | None, points: np.ndarray, groups: Array = slice(None)
    ) -> np.ndarray:
        """Return `points` in the user's units. A capped parameter is given as its logarithm."""
        space = self.design.space
        time, money = (size[groups] for size in self.design.scale)
        if (unit := self.resolve_unit(unit)) != space.unit:
            time = convert_time(time, space.unit, unit)
        coordinates = space.convert_to_data_units(points, time, money)
        for index, p in enumerate(space.free):
            if p.name in space.capped:
                coordinates[..., index] = np.log(self.compute_values(unit, points, groups)[p.name])
        return coordinates

    def compute_trial_points(
        self, indices: DrawIndices, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the distinct points of the trials `rows`, their groups, and each row's point."""
        groups, point_index = np.unique(self.design.group_index[rows], return_inverse=True)
        chain, draw = (x[:, None] for x in indices)
        return self.draws[chain, draw, groups].astype(float), groups, point_index

    def get_population(self, purpose: str) -> "PopulationDraws":
        """Return the population, which `purpose` needs."""
        raise InputError(f"{purpose} needs a population. Fit with method='hierarchical'.")

    def compute_participant_effects(self, unit: str) -> dict["Term", np.ndarray]:
        """Return each participant's effect of each term that varies within participants."""
        return {}

    def get_group_effects(self, indices: DrawIndices, group: int) -> np.ndarray:
        """Return one group's effects, whose prior is `build_group_prior`, by (draw, effect)."""
        return self.draws[(*indices, group)].astype(float)

    def build_group_prior(self, indices: DrawIndices, rows: np.ndarray) -> GroupPrior:
        """Return the prior of the group that has the trials `rows`, at each of some draws."""
        group, draw_count = self.design.group_index[rows[0]], len(indices[0])
        mean, sd = self.design.space.person_prior(*(size[group] for size in self.design.scale))
        means, roots = np.tile(mean, (draw_count, 1)), np.tile(np.diag(sd), (draw_count, 1, 1))
        return GroupPrior(np.eye(len(sd))[..., None], list(range(len(sd))), means, means, roots)
