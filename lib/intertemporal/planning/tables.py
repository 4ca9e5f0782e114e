"""The base class of the tables that the planning calls return."""

from typing import Any, ClassVar, Self, TypeVar

import pandas as pd

from intertemporal.errors import build_unknown_name_error
from intertemporal.notebook_html import AnnotatedTable


class PlanningTable(AnnotatedTable):
    """A DataFrame that prints `.attrs["notes"]` below itself. Tables derived from it are plain.

    `details` has the simulated values that it summarises, and `failures` has a row for each
    replicate that failed, with its error. `.attrs["seed"]` reproduces it.
    """

    _metadata: ClassVar[list[str]] = ["details", "failures"]
    _format_options: ClassVar[dict[str, Any]] = {
        "index": False,
        "float_format": "{:.3g}".format,
        "max_rows": 200,
    }
    details: pd.DataFrame
    failures: pd.DataFrame

    @classmethod
    def from_rows(
        cls, rows: list[dict[str, Any]], details: list[pd.DataFrame], **attrs: Any
    ) -> Self:
        """Return the table of `rows`, with `details` concatenated. `attrs` may have `failures`."""
        table = cls(rows)
        table.details = pd.concat(details, ignore_index=True)
        table.failures = attrs.pop("failures", pd.DataFrame({"error": []}))
        table.attrs.update(attrs)
        return table

    def _select_level(self, level: str) -> pd.DataFrame:
        """Return the rows whose `level` column equals `level`, which must occur in it."""
        if level not in set(self["level"]):
            raise build_unknown_name_error("level", level, self["level"].unique())
        return self[self["level"] == level]


TableT = TypeVar("TableT", bound=PlanningTable)
