"""`PriorPredictive`: the studies that a model and its priors expect, before any response."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.inference.draws import ParameterDraws
from intertemporal.inference.estimator import MAX_PRIOR_VALUES
from intertemporal.inference.trial_values import simulate_draw
from intertemporal.parallel.pickling import Picklable
from intertemporal.postestimation import contrasts, summary
from intertemporal.postestimation.predictive import Grouping, GroupingColumns
from intertemporal.tasks.simulation import replace_responses
from intertemporal.validation import check_integer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PriorPredictive(Picklable):
    """The result of `prior_predictive`. Each draw is a whole simulated study, numbered from 0."""

    def __init__(self, estimate: ParameterDraws) -> None:
        self._estimate, self._design = estimate, estimate.design.choices
        self.seed: int | None = estimate.seed
        """The seed that reproduces the draws, also if none was passed."""

    def __len__(self) -> int:
        return self._estimate.draws.shape[1]

    def population(self, unit: str | None = None) -> pd.DataFrame:
        """Return a row for each draw, with the rows of `Fit.population` as its columns."""
        columns = contrasts.compute_population_draws(
            self._estimate, self._estimate.resolve_unit(unit)
        )
        return _build_table(columns, pd.RangeIndex(len(self), name="draw"))

    def participants(
        self, draw: int, unit: str | None = None, *, include_muddled: bool = False
    ) -> pd.DataFrame:
        """Return all participants' parameters in one `draw`, laid out as in `Fit.participants`."""
        draw = self._check_draw(draw)
        single_draw = self._estimate.take_draws(slice(draw, draw + 1))
        unit = single_draw.resolve_unit(unit)
        values = single_draw.compute_values(unit)
        quantities = summary.select_quantities(single_draw, include_muddled)
        columns = {q.name: (values[q.name], q.dimension.label(unit)) for q in quantities}
        slopes = single_draw.compute_participant_effects(unit)
        columns |= {term.name: (x, term.format_unit(unit)) for term, x in slopes.items()}
        table = _build_table(columns, single_draw.design.groups)
        table.attrs.update(summary.build_metadata(single_draw, unit))
        return table.rename_axis(columns=f"(time in {unit})")

    def choices(self, draw: int) -> Choices:
        """Return the simulated responses of one `draw`, as input for `fit`."""
        return replace_responses(
            self._design, simulate_draw(self._estimate, self._check_draw(draw))
        )

    def _check_draw(self, draw: int) -> int:
        return check_integer("draw", draw, 0, len(self) - 1)

    def shares(self, by: GroupingColumns = None) -> pd.DataFrame:
        """Return the proportion of later choices, by draw (rows) and group of trials (columns)."""
        grouping = Grouping.from_design(self._estimate.design, by)
        draws = pd.RangeIndex(len(self), name="draw")
        return pd.DataFrame(self._simulate_proportions(grouping), draws, grouping.index)

    def check(self, by: GroupingColumns = None, mass: float = 0.95) -> pd.DataFrame:
        """Return the median and interval of `shares`, beside the observed values if there are any.

        `by` is as in `Fit.predictive_check`.
        """
        design, grouping = self._design, Grouping.from_design(self._estimate.design, by)
        responses = (
            design.frame["chose_later"].to_numpy() if design.n_missed < len(design) else None
        )
        return grouping.tabulate_proportions(self._simulate_proportions(grouping), responses, mass)

    def plot(self, by: GroupingColumns = None, mass: float = 0.95) -> "Figure":
        """Plot the table of `check`."""
        from intertemporal.plots.estimates import predictive

        return predictive.draw_check(self.check(by, mass), self._design.delay_unit, [self._title])

    def _simulate_proportions(self, grouping: Grouping) -> np.ndarray:
        if len(self) * len(grouping.index) > MAX_PRIOR_VALUES:
            raise InputError(
                f"`draws` times the groups of trials must be at most {MAX_PRIOR_VALUES:,}; got "
                f"{len(self):,} × {len(grouping.index):,}. Lower `draws`, or name fewer columns "
                "in `by`."
            )
        if "chose_later" not in self._estimate.design.model.observation_model.response_columns:
            raise InputError("A predictive check needs binary choices. Use .choices(draw).")
        studies = (simulate_draw(self._estimate, draw)["chose_later"] for draw in range(len(self)))
        with np.errstate(invalid="ignore"):
            return np.array(
                [grouping.count_trials(x == 1) / grouping.count_trials(x >= 0) for x in studies]
            )

    @property
    def _title(self) -> str:
        return f"{self._estimate.design.model.title}: {len(self):,} simulations from the prior"

    def __repr__(self) -> str:
        return f"<PriorPredictive of {self._title}>"


def _build_table(columns: dict[str, tuple[np.ndarray, str]], index: pd.Index) -> pd.DataFrame:
    """Return a table from each column's values and unit label."""
    table = pd.DataFrame({name: np.ravel(x) for name, (x, _) in columns.items()}, index)
    table.attrs["units"] = {name: label for name, (_, label) in columns.items()}
    return table
