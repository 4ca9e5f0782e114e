"""The contents of a figure, independent of the renderer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import count
from numbers import Integral
from typing import ClassVar, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.plots.theme import COLORS, GREY

Scale = Literal["linear", "log"]
Limits = tuple[float, float]


@dataclass(eq=False)
class Mark:
    """A graphical element of a panel. Scalars are broadcast, and NaN leaves a gap."""

    coordinates: ClassVar[tuple[str, ...]] = ("x", "y")

    _: KW_ONLY
    label: str | None = None
    color: int | Literal["grey"] | None = None

    def __post_init__(self) -> None:
        if not (self.color in (None, "grey") or isinstance(self.color, Integral)):
            raise InputError(
                f"`color` must be an index into COLORS, or 'grey'; got {self.color!r}."
            )
        try:
            arrays = [np.array(getattr(self, name), float, ndmin=1) for name in self.coordinates]
            #: x, then the vertical coordinates.
            self.arrays: tuple[NDArray[np.float64], ...] = tuple(np.broadcast_arrays(*arrays))
            if self.arrays[0].ndim > 1:
                raise ValueError(f"their shape is {self.arrays[0].shape}")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{type(self).__name__} needs {', '.join(self.coordinates)} as one-dimensional "
                f"arrays of numbers, of the same length ({error})."
            ) from error


@dataclass(eq=False)
class Line(Mark):
    """A curve. `color` is an index into `COLORS` or "grey"; `label` goes in the legend."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    dashed: bool = False


@dataclass(eq=False)
class Band(Mark):
    """A shaded region between `low` and `high`, with `label` and `color` as for `Line`."""

    coordinates = ("x", "low", "high")

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike


@dataclass(eq=False)
class Points(Mark):
    """Dots, with `label` and `color` as for `Line`."""

    x: ArrayLike
    y: ArrayLike


@dataclass(eq=False)
class Panel:
    """One pair of axes and its marks. Labels are plain text; limits default to fit the marks."""

    marks: Sequence[Mark]
    _: KW_ONLY
    xlabel: str = ""
    ylabel: str = ""
    title: str = ""
    xscale: Scale = "linear"
    yscale: Scale = "linear"
    xlim: Limits | None = None
    ylim: Limits | None = None

    def __post_init__(self) -> None:
        self.marks = [self.marks] if isinstance(self.marks, Mark) else list(self.marks)
        if not all(isinstance(mark, Line | Band | Points) for mark in self.marks):
            raise InputError(
                "`marks` must be a list of Line, Band and Points marks; "
                f"got {[type(mark).__name__ for mark in self.marks]}."
            )
        self.xlim = _check_limits("xlim", self.xlim, self.xscale)
        self.ylim = _check_limits("ylim", self.ylim, self.yscale)


def _check_limits(name: str, limits: Limits | None, scale: Scale) -> Limits | None:
    if scale not in ("linear", "log"):
        raise build_unknown_name_error("scale", scale, ("linear", "log"))
    minimum = 0 if scale == "log" else -np.inf
    if limits is not None and not (
        len(limits) == 2 and None not in limits and minimum < limits[0] < limits[1] < np.inf
    ):
        raise InputError(
            f"`{name}` must be two finite numbers, the lower first, and both above zero on a log "
            f"axis; got {limits!r}."
        )
    return None if limits is None else (float(limits[0]), float(limits[1]))


def get_axis_ranges(panel: Panel) -> tuple[tuple[Limits, Scale], tuple[Limits, Scale]]:
    """Return the limits and the scale of the x axis and of the y axis of `panel`, once set."""
    return (cast(Limits, panel.xlim), panel.xscale), (cast(Limits, panel.ylim), panel.yscale)


def check_panels(value: Panel | Sequence[Panel]) -> list[Panel]:
    """Return `value`, a panel or a sequence of panels, as a non-empty list."""
    panels = list(value) if isinstance(value, Sequence) else [value]
    if not panels or not all(isinstance(panel, Panel) for panel in panels):
        raise InputError(
            f"Expected one or more Panels; got {[type(panel).__name__ for panel in panels]}. "
            "Wrap marks as Panel([Line(x, y)])."
        )
    return panels


def assign_colors(panels: Sequence[Panel]) -> list[list[str]]:
    """Return the colour of each mark of each of `panels`.

    A mark without an explicit `color` gets that of its label throughout the figure. With no label
    either, it gets that of the preceding mark.
    """
    marks = [mark for panel in panels for mark in panel.marks]
    reserved_indices = {mark.color for mark in marks if mark.label}
    label_colors: dict[str | None, int | Literal["grey"]] = defaultdict(
        (index for index in count() if index not in reserved_indices).__next__,
        {mark.label: mark.color for mark in marks if mark.color is not None},
    )
    colors: list[list[str]] = []
    for panel in panels:
        colors.append([])
        color: int | Literal["grey"] = 0
        for mark in panel.marks:
            if mark.color is not None:
                color = mark.color
            elif mark.label:
                color = label_colors[mark.label]
            colors[-1].append(GREY if color == "grey" else COLORS[color % len(COLORS)])
    return colors


def fill_missing_limits(frames: Sequence[Sequence[Panel]]) -> list[list[Panel]]:
    """Return `frames` with missing limits set to contain each panel's marks in every frame."""
    panel_series = []
    for panels in zip(*frames, strict=True):
        marks = [mark for panel in panels for mark in panel.marks]
        x_limits = compute_axis_limits([mark.arrays[0] for mark in marks], panels[0].xscale)
        y_limits = compute_axis_limits(
            [array for mark in marks for array in mark.arrays[1:]], panels[0].yscale
        )
        panel_series.append(
            [replace(p, xlim=p.xlim or x_limits, ylim=p.ylim or y_limits) for p in panels]
        )
    return [list(frame) for frame in zip(*panel_series, strict=True)]


def compute_axis_limits(arrays: Sequence[NDArray[np.float64]], scale: Scale) -> Limits:
    """Return limits that contain every value of `arrays` that `scale` can show, with a margin."""
    values = np.concatenate([[], *arrays])
    if scale == "log":
        low, high = compute_axis_limits([np.log10(values[values > 0])], "linear")
        return 10 ** max(low, -300), 10 ** min(high, 300)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    is_constant = np.isclose(low, high, rtol=1e-9, atol=0)
    margin = (0.1 * abs(high) or 0.5) if is_constant else 0.03 * (high - low)
    return low - margin, high + margin


def drop_outliers(values: np.ndarray, scale: Scale) -> np.ndarray:
    """Return the `values` within three interquartile ranges of the quartiles, on `scale`."""
    transformed = np.log(values) if scale == "log" else values
    low, high = np.quantile(transformed, [0.25, 0.75])
    return values[np.abs(transformed - (low + high) / 2) <= 3.5 * (high - low)]
