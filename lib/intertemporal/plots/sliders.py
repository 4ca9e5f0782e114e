"""A slider and the values at which it stops."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from intertemporal.errors import InputError
from intertemporal.plots.ticks import format_number
from intertemporal.validation import check_integer

#: The maximum number of combinations of slider values that an explorer evaluates.
MAX_FRAMES = 5000


@dataclass
class Slider:
    """A slider with `steps` stops from `low` to `high`, evenly spaced or, with `log`, in ratio.

    Stops are rounded, so the value shown is the value used. `start` (by default the middle stop)
    replaces the inner stop nearest to it. If both ends are integers and so is every stop, stops are
    passed as `int`. `label` is plain text, and defaults to the argument's name.
    """

    low: float
    high: float
    _: KW_ONLY
    start: float | None = None
    steps: int = 11
    log: bool = False
    label: str | None = None

    def __post_init__(self) -> None:
        if not (0 if self.log else -np.inf) < self.low < self.high < np.inf:
            raise InputError(
                "`low` and `high` must be finite, the lower first, and both above zero with "
                f"log=True; got {self.low} and {self.high}."
            )
        self.steps = check_integer("steps", self.steps, 2, MAX_FRAMES)
        if self.start is not None and not self.low <= self.start <= self.high:
            raise InputError(
                f"`start` must be between {self.low} and {self.high}; got {self.start}."
            )
        grid = (np.geomspace if self.log else np.linspace)(self.low, self.high, self.steps)
        tolerances = 0.05 * np.gradient(grid)
        inner_stops = map(_round_to_tolerance, grid[1:-1], tolerances[1:-1])
        stops = [float(self.low), *inner_stops, float(self.high)]
        start = stops[(self.steps - 1) // 2] if self.start is None else float(self.start)
        if start not in stops:
            nearest = min(stops, key=lambda stop: abs(stop - start))
            other_stops = [
                stop for stop in stops if stop != nearest or stop in (self.low, self.high)
            ]
            stops = sorted([*other_stops, start])
        has_integer_stops = isinstance(self.low, Integral) and isinstance(self.high, Integral)
        has_integer_stops = has_integer_stops and all(stop.is_integer() for stop in stops)
        #: The values at which the slider stops, and the index of the one it starts at.
        self.stops: list[Any] = [int(stop) if has_integer_stops else stop for stop in stops]
        self.start_index: int = stops.index(start)

    @classmethod
    def from_names(cls, names: Iterable[str], label: str | None = None) -> Self:
        """Return a slider that stops at each of `names`, shows it, and passes it to the view."""
        stops = list(names)
        slider = cls(1, len(stops), start=1, steps=len(stops), label=label)
        slider.stops = stops
        return slider

    def format_stops(self) -> list[str]:
        """Return the text that is shown for each stop."""
        return [stop if isinstance(stop, str) else format_number(stop) for stop in self.stops]


def _round_to_tolerance(value: float, tolerance: float) -> float:
    """Round `value` to three significant digits, or more if needed to stay within `tolerance`."""
    if abs(value) < 1e-9 * tolerance:
        return 0.0
    candidates = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    return next(candidate for candidate in candidates if abs(candidate - value) <= tolerance)
