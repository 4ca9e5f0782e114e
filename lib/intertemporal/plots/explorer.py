"""Slider explorers, as widgets under a kernel and as static HTML in a built page."""

import os
from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from itertools import product
from math import prod
from typing import Any

from intertemporal.errors import InputError
from intertemporal.plots.embedding import build_explorer_html
from intertemporal.plots.figures import render_png
from intertemporal.plots.panels import Panel, check_panels, fill_missing_limits
from intertemporal.plots.sliders import MAX_FRAMES, Slider

#: When this environment variable is "1", explorers are HTML that needs no kernel.
STATIC_FLAG = "INTERTEMPORAL_STATIC"

View = Callable[..., Panel | Sequence[Panel]]


def explore(view: View, /, *, alt: str, **sliders: Slider) -> "Explorer":
    """Show the panels that `view(**values)` returns, with a slider for each of its arguments.

    `view` is called once for every combination of stops (at most 5,000), and axes without limits
    are fixed so as to contain them all. Draw any random numbers outside `view`, so that they stay
    the same as the sliders move. `alt` describes the plot to a reader who cannot see it.

    Under a kernel the sliders are ipywidgets. With the environment variable
    `INTERTEMPORAL_STATIC=1`, which the book's build sets, the result is self-contained HTML.
    """
    return Explorer(view, alt, sliders)


class Explorer:
    """A view and its sliders. It is displayed as the last expression of a cell."""

    def __init__(self, view: View, alt: str, sliders: dict[str, Slider]) -> None:
        self.view = view
        self.alt = alt
        self.sliders = sliders
        self._frames = _evaluate_frames(view, sliders)
        # Built eagerly, because IPython would suppress an error raised during display.
        is_static = os.environ.get(STATIC_FLAG) == "1"
        self._html = self.to_html() if is_static else None
        #: The ipywidgets box, or None in a built page.
        self.widget = None if is_static else self._create_widget()

    def to_html(self) -> str:
        """Return HTML with every frame embedded, which needs no kernel and no network."""
        fallback_html = self._render_image(
            tuple(slider.start_index for slider in self.sliders.values()), dpi=100
        )
        return build_explorer_html(
            list(self._frames.values()), self.sliders, self.alt, fallback_html
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        if self.widget is None:
            return {"text/html": self._html}
        return self.widget._repr_mimebundle_(**kwargs)

    def __repr__(self) -> str:
        return f"Explorer: {self.alt}"

    def _render_image(self, stop_indices: tuple[int, ...], dpi: int) -> str:
        data = b64encode(render_png(self._frames[stop_indices], dpi)).decode()
        return (
            f'<img alt="{escape(self.alt)}" style="width:720px;max-width:100%" '
            f'src="data:image/png;base64,{data}">'
        )

    def _create_widget(self) -> Any:
        import ipywidgets

        controls = [
            ipywidgets.SelectionSlider(
                options=list(zip(slider.format_stops(), slider.stops, strict=True)),
                value=slider.stops[slider.start_index],
                description=slider.label or name,
                style={"description_width": "initial"},
                layout={"width": "min(100%, 50em)"},
            )
            for name, slider in self.sliders.items()
        ]
        image = ipywidgets.HTML()
        reset_button = ipywidgets.Button(description="Reset")

        def update_image(_: object = None) -> None:
            image.value = self._render_image(tuple(control.index for control in controls), dpi=144)

        def reset_sliders(_: object) -> None:
            for control, slider in zip(controls, self.sliders.values(), strict=True):
                control.index = slider.start_index

        for control in controls:
            control.observe(update_image, "value")
        reset_button.on_click(reset_sliders)
        update_image()
        return ipywidgets.VBox([*controls, reset_button, image])


def _evaluate_frames(view: View, sliders: dict[str, Slider]) -> dict[tuple[int, ...], list[Panel]]:
    """Return the panels of `view` for each tuple of stop indices, the last varying fastest."""
    if not sliders or not all(isinstance(slider, Slider) for slider in sliders.values()):
        raise InputError(
            f"Give a Slider for each argument of `view`, as in nu=Slider(0.1, 2); got {sliders!r}."
        )
    stop_counts = [len(slider.stops) for slider in sliders.values()]
    if (frame_count := prod(stop_counts)) > MAX_FRAMES:
        raise InputError(
            f"These sliders have {frame_count:,} combinations, and the limit is {MAX_FRAMES:,}. "
            "Use fewer steps or fewer sliders."
        )
    frames = [
        check_panels(view(**dict(zip(sliders, values, strict=True))))
        for values in product(*(slider.stops for slider in sliders.values()))
    ]
    if len({tuple((panel.xscale, panel.yscale) for panel in frame) for frame in frames}) > 1:
        raise InputError(
            "The number of panels, or their scales, changed with the sliders. "
            "Make `view` return the same panels each time."
        )
    return dict(zip(product(*map(range, stop_counts)), fill_missing_limits(frames), strict=True))
