"""Predictive checks: observed and simulated proportions of later choices by group of trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.errors import InputError, build_unknown_name_error
from intertemporal.inference.design import Design
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.trial_values import iterate_trial_values
from intertemporal.models.observation.binary import sample_choices
from intertemporal.validation import compute_interval_levels

GroupingColumns = str | Sequence[str] | None

REPLICATE_COUNT = 1000
MAX_CELLS = 20_000
_MAX_DISTINCT_VALUES, _BIN_COUNT, _MAX_PANELS = 20, 10, 6
_MIN_TRIALS_PER_PANEL, _MIN_TRIALS_PER_CELL = 50, 10
_BLOCK_ROW_COUNT = 1000


@dataclass(frozen=True)
class Grouping:
    """The fitted trials, sorted into cells.

    `cell_index` is each trial's position in `index`, or -1 if it is not fitted. `medians` has the
    median of each bin, for each column that was binned.
    """

    index: pd.Index
    cell_index: np.ndarray
    medians: dict[str, dict[pd.Interval, float]]

    @classmethod
    def from_design(cls, design: Design, by: GroupingColumns) -> "Grouping":
        """Group by the columns `by` or, by default, by bins of the interval and the ratio."""
        source = design.choices.frame[design.fitted_mask]
        frame = _add_derived_columns(source)
        keys = _build_default_keys(frame) if by is None else _build_named_keys(frame, source, by)
        cells = frame.groupby(keys, dropna=False, observed=True)
        if cells.ngroups > MAX_CELLS:
            raise InputError(
                f"by={by!r} makes {cells.ngroups:,} groups of trials, and the limit is "
                f"{MAX_CELLS:,}. Name fewer columns."
            )
        cell_index = np.full(len(design.fitted_mask), -1)
        cell_index[design.fitted_mask] = cells.ngroup()
        medians = {
            key.name: frame[key.name].groupby(key, observed=True).median().to_dict()
            for key in keys
            if key.dtype != frame[key.name].dtype
        }
        return cls(cells.size().index, cell_index, medians)

    def count_trials(self, mask: np.ndarray) -> np.ndarray:
        """Return the number of trials in each cell for which `mask` is true."""
        return np.bincount(
            self.cell_index[mask & (self.cell_index >= 0)], minlength=len(self.index)
        )

    def tabulate_proportions(
        self, proportions: np.ndarray, responses: np.ndarray | None, mass: float
    ) -> pd.DataFrame:
        """Summarise `proportions` by (replicate, cell), beside any observed `responses`."""
        table = pd.DataFrame({"trials": self.count_trials(self.cell_index >= 0)}, self.index)
        if responses is not None:
            table["later"] = self.count_trials(responses == 1)
            table["observed"] = table["later"] / table["trials"]
        # Proportions are discrete, so each limit is the value of one replicate.
        quantiles = np.nanquantile(
            proportions, compute_interval_levels(mass), axis=0, method="inverted_cdf"
        )
        table["predicted"], table["low"], table["high"] = quantiles
        if responses is not None:
            table["outside"] = ~table["observed"].between(table["low"], table["high"])
        table.attrs.update(mass=mass, medians=self.medians)
        return table


def run_posterior_check(
    estimate: Estimate, by: GroupingColumns, mass: float, seed: Seed
) -> pd.DataFrame:
    """Simulate the fitted trials once for each of many draws, and compare with the responses.

    After maximum likelihood every replicate has the same parameters. Without a seed, the fit's
    own is used, so that a table and its figure agree.
    """
    estimate.check_choices("A predictive check")
    design = estimate.design
    compute_interval_levels(mass)
    grouping = Grouping.from_design(design, by)
    rng = np.random.default_rng((estimate.seed or 0) if seed is None else seed)
    later_counts = np.zeros((len(grouping.index), REPLICATE_COUNT), np.int32)
    for rows, trials, values in iterate_trial_values(estimate, design.fitted_rows, REPLICATE_COUNT):
        with np.errstate(all="ignore"):
            probabilities = np.atleast_2d(design.model.probability(trials, values)).T
        draw_index = np.arange(REPLICATE_COUNT) % probabilities.shape[1]
        order = np.argsort(grouping.cell_index[rows], kind="stable")
        for block in np.array_split(order, -(-len(rows) // _BLOCK_ROW_COUNT)):
            cells, starts = np.unique(grouping.cell_index[rows[block]], return_index=True)
            responses = sample_choices(probabilities[block][:, draw_index], rng)
            later_counts[cells] += np.add.reduceat(responses, starts, dtype=np.int32)
    proportions = later_counts.T / grouping.count_trials(design.fitted_mask)
    return grouping.tabulate_proportions(
        proportions, design.choices.frame["chose_later"].to_numpy(), mass
    )


def _add_derived_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the derived grouping columns `ratio`, `interval` and `sign`."""
    is_loss = (frame["amount_later"] < 0) | (frame["amount_sooner"] < 0)
    derived = {
        "ratio": (frame["amount_sooner"] / frame["amount_later"]).round(12),
        "interval": (frame["delay_later"] - frame["delay_sooner"]).round(12),
        "sign": is_loss.map({False: "gains", True: "losses"}),
    }
    return frame.assign(**derived)


def _build_default_keys(frame: pd.DataFrame) -> list[pd.Series]:
    """Return keys for the sign, since losses slope the other way, the interval and the ratio."""
    sign_count = frame["sign"].nunique()
    interval_count = int(
        np.clip(min(len(frame) // _MIN_TRIALS_PER_PANEL, _MAX_PANELS) // sign_count, 1, None)
    )
    if frame["ratio"].nunique() == 1:
        interval_count = _BIN_COUNT
    keys = [frame["sign"], _bin_column(frame["interval"], interval_count, interval_count)]
    panel_count = frame.groupby(keys, observed=True).ngroups
    ratio_count = int(
        np.clip(len(frame) // (panel_count * _MIN_TRIALS_PER_CELL), 2, _MAX_DISTINCT_VALUES)
    )
    keys.append(_bin_column(frame["ratio"], ratio_count, min(ratio_count, _BIN_COUNT)))
    return [key for key in keys if key.nunique() > 1] or keys[-1:]


def _build_named_keys(
    frame: pd.DataFrame, source: pd.DataFrame, by: str | Sequence[str]
) -> list[pd.Series]:
    names = list(dict.fromkeys(by)) if pd.api.types.is_list_like(by) else [by]
    if not names:
        raise InputError(f"`by` must name a column, such as 'interval', or be None; got {by!r}.")
    for name in names:
        if name not in frame:
            raise build_unknown_name_error("column in by=", name, map(str, frame.columns))
        if name in source and not source[name].equals(frame[name]):
            raise InputError(
                f"In `by`, {name!r} is computed from the two options, and the data have another "
                "column of that name. Rename that column."
            )
    return [
        _bin_column(
            frame[name], _MAX_DISTINCT_VALUES, _BIN_COUNT if name == names[-1] else _MAX_PANELS
        )
        for name in names
    ]


def _bin_column(column: pd.Series, max_distinct: int, bin_count: int) -> pd.Series:
    """Cut a `column` of more than `max_distinct` distinct numbers into quantile bins."""
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() <= max_distinct:
        return column
    rank = (column.rank() - 0.5) / column.count()
    bins = column.astype(float).groupby(np.floor(rank * bin_count))
    for digits in range(4, 18):  # The shortest labels that keep the bins disjoint.
        low, high = (
            [float(f"{x:.{digits}g}") for x in bounds] for bounds in (bins.min(), bins.max())
        )
        intervals = pd.IntervalIndex.from_arrays(low, high, closed="both")
        if not intervals.is_overlapping:
            break
    codes = bins.ngroup().fillna(-1).astype(int)
    return pd.Series(
        pd.Categorical.from_codes(codes, intervals, True), column.index, name=column.name
    )
