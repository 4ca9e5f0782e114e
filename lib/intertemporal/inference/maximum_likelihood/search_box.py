"""The region of the coordinates in which a maximum is sought."""

from typing import NamedTuple

import numpy as np

from intertemporal.arrays import xp
from intertemporal.inference.design import Design

Bounds = tuple[np.ndarray, np.ndarray]


class SearchBox(NamedTuple):
    """The `centre` and `width` of the starting points, and the `bounds` of each coordinate."""

    centre: np.ndarray
    width: np.ndarray
    bounds: Bounds

    @classmethod
    def from_design(cls, design: Design) -> "SearchBox":
        """Return the box around the model's priors, which add no penalty to the likelihood."""
        centre, width = design.space.person_prior(*np.exp(np.log(design.scale).mean(axis=1)))
        radius = np.maximum(5 * width, 4)
        return cls(centre, width, (centre - radius, centre + radius))


def generate_lattice(dimension: int, density: int) -> np.ndarray:
    """Return quasi-random standard normal points, from the generalised golden ratio sequence."""
    ratio = np.roots([1, *[0] * (dimension - 1), -1, -1]).real.max()
    steps = ratio ** -np.arange(1.0, dimension + 1)
    return xp.ndtri((0.5 + np.arange(density * 2 ** min(dimension, 5))[:, None] * steps) % 1)
