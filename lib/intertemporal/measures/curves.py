"""A validated table of indifference points, as one curve for each participant or task."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from intertemporal.data import Choices, read_indifference
from intertemporal.data.groups import GroupColumns, factorize_groups, resolve_group_keys
from intertemporal.data.io.indifference import has_stated_unit
from intertemporal.data.task_columns import check_single_task, find_task_columns
from intertemporal.errors import InputError
from intertemporal.measures.points import indifference_points
from intertemporal.units import convert_time, time_unit

PointSource: TypeAlias = Choices | pd.DataFrame


@dataclass(frozen=True)
class Curves:
    """`rows` of `curve`, `delay` and `indifference`, sorted, and the `names` of the curves."""

    rows: pd.DataFrame
    names: pd.Index
    delay_unit: str | None

    @classmethod
    def from_source(
        cls, source: PointSource, by: GroupColumns = (), *, split_tasks: bool = False
    ) -> "Curves":
        """Build the curves of `source`: choices, or a table of points with or without a unit.

        Tasks that `by` would merge are an error, or separate curves with `split_tasks`.
        """
        unit: str | None
        if isinstance(source, Choices):
            table, unit = indifference_points(source, by=by), source.delay_unit
        elif isinstance(source, pd.DataFrame):
            table, unit = _read_points(source)
            ignored_columns = table.attrs["ignore_columns"]
            if split_tasks:
                by = [
                    *resolve_group_keys(table, by),
                    *find_task_columns(table, by, ignored_columns),
                ]
            check_single_task(table, by, ignored_columns)
            _check_amount_signs(table, by)
        else:
            raise InputError(
                "`source` must be Choices or a table of indifference points; got "
                f"{type(source).__name__}. "
                "Read a file first, with read_choices or read_indifference."
            )
        curve_index, names = factorize_groups(table, resolve_group_keys(table, by))
        rows = table[["delay", "indifference"]].astype(float).assign(curve=curve_index)
        rows = rows.sort_values(["curve", "delay"], ignore_index=True)
        if not rows["delay"].between(0, np.inf, inclusive="left").all():
            raise InputError("A delay is negative or not finite. Count time from the present, 0.")
        duplicates = rows[rows.duplicated(["curve", "delay"])]
        if len(duplicates):
            raise InputError(
                f"Participant {names[duplicates['curve'].iloc[0]]!r} has more than one "
                f"indifference point at the delay {duplicates['delay'].iloc[0]:g}. Name the column "
                "that distinguishes the tasks, as in by='condition', or average the repeats first."
            )
        return cls(rows, names, unit)

    @property
    def unit(self) -> str:
        """The unit of the delays, for a result that needs one."""
        if self.delay_unit is None:
            raise InputError(
                "Delays have no default unit. Pass the table through "
                "read_indifference(table, delay_unit=...) first."
            )
        return time_unit(self.delay_unit)

    def convert_delays(self, unit: str) -> pd.DataFrame:
        """Return `rows` with the delays in `unit`."""
        return self.rows.assign(delay=convert_time(self.rows["delay"], self.unit, unit))

    def count_points(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the number of `rows` that belong to each curve."""
        return np.bincount(rows["curve"], minlength=len(self.names))


def _check_amount_signs(table: pd.DataFrame, by: GroupColumns) -> None:
    for name in table.columns.intersection(["amount", "amount_later", "amount_source"]):
        signs = np.sign(pd.to_numeric(table[name], errors="coerce"))
        curves = signs.groupby(factorize_groups(table, resolve_group_keys(table, by))[0])
        if (curves.min() * curves.max() < 0).any():
            raise InputError(
                f"The column {name!r} has both gains and losses within one curve. Keep them "
                f"apart with by={[*resolve_group_keys(table, by)[1:], name]!r}."
            )


def _read_points(table: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    """Return the validated table, and its time unit if it states one."""
    if "chose_later" in table:
        raise InputError(
            "This is a table of choices. Pass the Choices itself, or make one with read_choices."
        )
    missing_mask = np.zeros(len(table), bool)
    if "indifference" in table:
        missing_mask = table["indifference"].isna().to_numpy()
        table = table.fillna({"indifference": 0})
    # Without a unit the delays are only ordered and compared, so the unit is arbitrary. The points
    # of a table from `read_indifference` are known to be fractions, even if some exceed 1.
    has_unit = has_stated_unit(table)
    was_read = "delay_unit" in table.attrs or {"delay_unit", "indifference"} <= set(table)
    points = read_indifference(table, None if has_unit else "days", amount=1 if was_read else None)
    if missing_mask.any():
        points["indifference"] = points["indifference"].mask(missing_mask)
    return points, points.attrs["delay_unit"] if has_unit else None
