"""The distribution of simulated participants' coordinates, and the quantities reported for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from intertemporal.arrays import Array
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.space import Space
from intertemporal.models import Model
from intertemporal.models.parameter import Quantity
from intertemporal.validation import check_mapping, check_numbers


@dataclass(frozen=True)
class ParticipantDistribution:
    """A mixture of normals: each point is normal, with `sd`, around a random row of `centres`.

    Points have a coordinate for every parameter, in the unit of `space` and not in a design's
    internal scale. `prior_sd` is the standard deviation of the one-person prior.
    """

    space: Space
    centres: np.ndarray
    sd: np.ndarray
    prior_sd: np.ndarray

    @property
    def model(self) -> Model:
        """The model that generates the responses."""
        return self.space.model

    @property
    def is_homogeneous(self) -> bool:
        """Whether all participants have the same parameters."""
        return len(self.centres) == 1 and not self.sd.any()

    def compute_total_sd(self) -> np.ndarray:
        """Return the standard deviation of each coordinate between participants."""
        centres = np.where(np.isfinite(self.centres), self.centres, 0)
        return np.hypot(self.sd, (centres - centres[0]).std(axis=0))

    def sample_points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the points of `count` participants. A smaller `count` gives a prefix of them."""
        centre_rng, normal_rng = rng.spawn(2)
        centres = self.centres[centre_rng.integers(len(self.centres), size=count)]
        return centres + self.sd * normal_rng.standard_normal(centres.shape)

    def compute_values(self, points: np.ndarray) -> dict[str, Array]:
        """Return the parameters and constants at `points`, of shape (..., coordinate)."""
        with np.errstate(all="ignore"):
            return self.space.values(list(np.moveaxis(points, -1, 0)), 1.0, 1.0)

    def find_estimated_indices(self, fixed: Mapping[str, Any]) -> list[int]:
        """Return the indices of the reported coordinates: all except `fixed` and the lapse."""
        free = self.space.free
        indices = [i for i, p in enumerate(free) if p.name not in {*fixed, "lapse"}]
        if not indices:
            raise InputError(
                f"Every parameter is fixed ({', '.join(fixed)}), so there is nothing to plan for. "
                "Remove one from `fixed`."
            )
        for index in indices:
            if not np.isfinite(self.centres[:, index]).all():
                raise InputError(
                    f"`{free[index].name}` is at the boundary of its range, where its standard "
                    "error is undefined. Move it inside the range, or add it to `fixed`."
                )
        return indices

    def list_quantities(self, fixed: Mapping[str, Any]) -> list[Quantity]:
        """Return the coordinates reported under `fixed`, then the derived quantities."""
        coordinates = [self.space.free[i].coordinate for i in self.find_estimated_indices(fixed)]
        return coordinates + list_derived_quantities(self.model)

    def compute_true_quantities(
        self, points: np.ndarray, fixed: Mapping[str, Any], **overrides: Any
    ) -> np.ndarray:
        """Return `list_quantities(fixed)` at `points` on the last axis, given `overrides`."""
        with np.errstate(all="ignore"):
            values = self.model.derive(self.compute_values(points) | overrides)
        coordinates = [points[..., i] for i in self.find_estimated_indices(fixed)]
        derived_values = [values[q.name] for q in list_derived_quantities(self.model)]
        return np.stack(np.broadcast_arrays(*coordinates, *derived_values), axis=-1)

    def find_quantity_indices(
        self, names: str | Iterable[str], fixed: Mapping[str, Any]
    ) -> list[int]:
        """Return the indices in `list_quantities(fixed)` of `names`, which may name parameters."""
        index_by_name = {q.name: i for i, q in enumerate(self.list_quantities(fixed))}
        aliases = {k: self.space.coordinates[i] for k, i in index_coordinates(self.model).items()}
        is_iterable = isinstance(names, Iterable) and not isinstance(names, str)
        name_list: list[Any] = list(names) if is_iterable else []
        indices = []
        for name in name_list or [names]:
            if (canonical_name := aliases.get(str(name), str(name))) not in index_by_name:
                raise build_unknown_name_error("quantity to estimate", name, index_by_name)
            indices.append(index_by_name[canonical_name])
        return list(dict.fromkeys(indices))


def list_derived_quantities(model: Model) -> list[Quantity]:
    """Return the derived quantities of `model` that are not muddled."""
    return [q for q in model.derived if not q.dimension.muddled]


def parse_shifts(model: Model, argument_name: str, argument: Any) -> np.ndarray:
    """Return shifts by (list entry, coordinate), from a dict of numbers or lists by parameter."""
    index_by_name, columns = index_coordinates(model), {}
    for name, value in check_mapping(argument_name, argument).items():
        if name in (q.name for q in model.derived):
            parameter_names = ", ".join(p.name for p in model.parameters)
            raise InputError(
                f"{model.name} derives {name} from its parameters. Use {parameter_names} in "
                f"`{argument_name}`."
            )
        if name not in index_by_name:
            raise build_unknown_name_error(
                f"parameter in {argument_name}=", name, (p.name for p in model.all_parameters)
            )
        columns[index_by_name[name]] = check_numbers(f"{argument_name}[{name!r}]", value)
    if len(lengths := {len(x) for x in columns.values()} - {1}) > 1:
        raise InputError(
            f"The lists in `{argument_name}` must have equal lengths; got {sorted(lengths)}."
        )
    shifts = np.zeros((max(lengths, default=1), len(model.all_parameters)))
    for index, column in columns.items():
        shifts[:, index] = column
    return shifts


def parse_sds(model: Model, argument_name: str, argument: Any) -> np.ndarray:
    """Return each coordinate's standard deviation from the dict `argument`, 0 where omitted."""
    sds = parse_shifts(model, argument_name, argument)
    if len(sds) > 1 or (sds < 0).any():
        raise InputError(
            f"`{argument_name}` must have one number, 0 or more, per parameter; got {argument!r}."
        )
    return sds[0]


def index_coordinates(model: Model) -> dict[str, int]:
    """Return each coordinate's index, keyed by its name, its parameter's and that of any root."""
    return {
        name: i
        for i, p in enumerate(model.all_parameters)
        for name in (p.name, p.coordinate.name, p.sound_name)
    }
