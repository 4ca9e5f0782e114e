"""Convert all delays to one time unit, which the user, the headers or the cells state."""

from collections.abc import Sequence

import numpy as np

from intertemporal.data.io.parsers.numeric_columns import ParsedColumns
from intertemporal.data.io.parsers.quantities import NOW
from intertemporal.data.io.schemas.headers import parse_header_unit
from intertemporal.data.io.stacking import StackedTable
from intertemporal.errors import InputError
from intertemporal.units import SECONDS_PER_UNIT, time_unit

_NO_UNIT_MESSAGE = (
    "delays have no default unit. Pass delay_unit= (one of: "
    f"{', '.join(SECONDS_PER_UNIT)}), or name it "
    "in a header, as in 'delay_later (weeks)'."
)


def unify_delays(
    stacked: StackedTable, parsed: ParsedColumns, names: Sequence[str], delay_unit: str | None
) -> str:
    """Convert the delay columns `names` of `parsed.frame` to one unit in place, and return it.

    The unit is `delay_unit` or that of a header, or else the shortest that a cell states.
    """
    stated_unit, has_stated_unit = _find_stated_unit(stacked, names, delay_unit)
    cell_units = {unit for name in names for unit in parsed.units[name].categories}
    unit = stated_unit or next((unit for unit in SECONDS_PER_UNIT if unit in cell_units), None)
    if unit is None:
        raise InputError(f"{stacked.matches[0].table.name}: {_NO_UNIT_MESSAGE}")
    for name in names:
        delays, units = parsed.frame[name].to_numpy(), parsed.units[name]
        for cell_unit in set(units.categories) - {"", NOW, unit}:
            delays = np.where(
                units == cell_unit,
                delays * SECONDS_PER_UNIT[cell_unit] / SECONDS_PER_UNIT[unit],
                delays,
            )
            parsed.frame[name] = delays
        lacks_unit = (units == "") & (delays != 0) & ~has_stated_unit[stacked.table_indices]
        stacked.reject_cells(lacks_unit, name, "{} has no unit, and " + _NO_UNIT_MESSAGE)
    return unit


def _find_stated_unit(
    stacked: StackedTable, names: Sequence[str], delay_unit: str | None
) -> tuple[str | None, np.ndarray]:
    """Return the unit that `delay_unit` and the headers state, and the mask of tables it covers."""
    origins = {} if delay_unit is None else {time_unit(delay_unit): f"delay_unit={delay_unit!r}"}
    has_stated_unit = []
    for match in stacked.matches:
        header_origins = {
            unit: f"the column {header!r} of {match.table.name}"
            for name in names
            if (header := match.headers.get(name)) and (unit := parse_header_unit(header))
        }
        has_stated_unit.append(bool(header_origins) or delay_unit is not None)
        origins = header_origins | origins
    if len(origins) > 1:
        conflict = ", but ".join(f"{origin} says {unit}" for unit, origin in origins.items())
        raise InputError(
            f"The time units conflict: {conflict}. Put every delay in one unit, and name only "
            "that one. To convert after reading, use .to_unit()."
        )
    return next(iter(origins), None), np.array(has_stated_unit)
