"""Axis ticks, labelled in plain text."""

from functools import lru_cache

import numpy as np
from matplotlib.ticker import MaxNLocator

from intertemporal.plots.panels import Limits, Scale

_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_number(value: float) -> str:
    """Return `value` in typographic form: 0.25, −3, 10,000, 2×10⁻⁶."""
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return f"{value + 0.0:,.10g}".replace("-", "−")
    mantissa, exponent = f"{value:.9e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPT)
    return power if float(mantissa) == 1 else f"{format_number(float(mantissa))}×{power}"


@lru_cache(maxsize=256)
def compute_axis_ticks(limits: Limits, scale: Scale, max_count: int) -> dict[float, str]:
    """Return up to about `max_count` round values within `limits`, each with its label."""
    low, high = limits
    if scale == "log" and high / low >= 8:
        powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
        for multiples in ((1, 2, 5), (1, 3), (1,)):
            values = np.outer(10.0**powers, multiples).ravel()
            values = values[(values >= low * (1 - 1e-9)) & (values <= high * (1 + 1e-9))]
            if values.size <= max_count:
                break
        values = values[:: -(-values.size // max_count)]
    else:
        values = np.asarray(MaxNLocator(max_count, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
        tolerance = 1e-9 * (high - low)
        values = values[(values >= low - tolerance) & (values <= high + tolerance)]
        values[np.abs(values) < tolerance] = 0
    return {float(value): format_number(value) for value in values}
