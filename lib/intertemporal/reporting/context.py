"""The tables of a fit that the report and the exports share, each computed once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate, format_names
from intertemporal.measures import screen
from intertemporal.measures.screening import COLUMN_TYPES
from intertemporal.postestimation import contrasts, summary
from intertemporal.postestimation.shared_columns import ExtraColumns, select_shared_columns
from intertemporal.reporting.text.labels import Labels
from intertemporal.validation import compute_interval_levels

_MAX_PREDICTION_COUNT = 20_000_000
_MIN_DRAW_COUNT = 100


@dataclass(frozen=True)
class ReportContext:
    """An estimate, with the time `unit` and the interval `mass` in which to report it.

    `custom_screening` is a table from `screen`, which replaces the default. `columns` names the
    columns of the data to share besides those that the fit used.
    """

    estimate: Estimate
    unit: str
    mass: float = 0.95
    custom_screening: pd.DataFrame | None = None
    columns: ExtraColumns = None
    include_muddled: bool = False

    def __post_init__(self) -> None:
        compute_interval_levels(self.mass)
        _ = self.shared_data  # Validate `columns` even if no table needs the data.
        if (table := self.custom_screening) is None:
            return
        if not (isinstance(table, pd.DataFrame) and "flags" in table and "rules" in table.attrs):
            raise InputError(
                "`screening` must be the table that screen(choices, ...) returns; got another "
                f"{type(table).__name__}."
            )
        if missing := [
            x for x in self.estimate.design.choices.participants if x not in table.index
        ]:
            raise InputError(
                f"`screening` has no row for participant {format_names(missing)}. Pass "
                "screen(fit.choices, ...)."
            )

    @cached_property
    def shared_data(self) -> pd.DataFrame:
        """The trials, with only the columns that may be written to a file."""
        return select_shared_columns(self.estimate, self.columns)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each group and quantity."""
        return summary.tabulate_estimates(self.estimate, self.unit, self.mass, self.include_muddled)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The table of a hierarchical fit's population."""
        return contrasts.tabulate_population(self.estimate, self.unit, self.mass)

    @cached_property
    def labels(self) -> Labels:
        """The plain-language labels of the fit's quantities and messages."""
        return Labels(self.estimate)

    @property
    def has_choices(self) -> bool:
        """Whether the responses include binary choices, which `screening` requires."""
        return "chose_later" in self.estimate.responses

    @cached_property
    def screening(self) -> pd.DataFrame:
        """A row for each participant in the fit's data."""
        self.estimate.check_choices("The screening table")
        choices = self.estimate.design.choices
        table = screen(choices) if self.custom_screening is None else self.custom_screening
        return table.loc[choices.participants, table.columns.isin([*COLUMN_TYPES, "flags"])]

    @cached_property
    def participant_columns(self) -> pd.DataFrame:
        """The shared columns that have one value for each participant, such as a group."""
        frame = self.shared_data
        participants = frame["participant"]
        names = [
            name
            for name, column in frame.items()
            if name not in STANDARD_COLUMNS
            and column.notna().any()
            and (column.astype(str).groupby(participants).nunique(dropna=False) == 1).all()
        ]
        return frame[~participants.duplicated()].set_index("participant")[names]

    @property
    def cautions(self) -> list[str]:
        """Warnings about the participants' estimates: flags, muddled units and shrinkage."""
        estimate, design = self.estimate, self.estimate.design
        cautions = [*estimate.describe_one_sided(), *estimate.describe_flags()]
        cautions += [
            f"The unit of {q.name} depends on each person's {power}, so do not average or compare "
            f"it across people. Use {getattr(q, 'repaired', 'its root')}."
            for q in estimate.reported_quantities
            if len(design.groups) > 1
            and (power := q.dimension.power)
            and power not in design.space.fixed
        ]
        if estimate.formula_terms:
            cautions.append(
                "Participants' estimates are drawn towards the population. Compare groups within "
                "the model, and do not test these estimates."
            )
        return cautions

    @cached_property
    def thinned_estimate(self) -> Estimate:
        """The estimate, with fewer draws if it has many trials, for figures that predict all."""
        estimate = self.estimate
        draw_count = max(_MIN_DRAW_COUNT, _MAX_PREDICTION_COUNT // len(estimate.design.choices))
        if draw_count >= 1000:
            return estimate
        step = max(1, int(np.prod(estimate.draws.shape[:2])) // draw_count)
        return estimate.take_draws(slice(None, None, step))
