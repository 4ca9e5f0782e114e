"""`IndifferenceFit`: a discount function fitted to indifference points."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from intertemporal.errors import InputError
from intertemporal.inference.least_squares.estimator import (
    RESIDUAL_RESOLUTION,
    WORSE_THAN_CONSTANT_FLAG,
    LeastSquaresEstimate,
)
from intertemporal.measures.curves import Curves
from intertemporal.model_selection.information_criteria import compute_information_criteria
from intertemporal.models import Model, get_model
from intertemporal.parallel.pickling import Picklable
from intertemporal.postestimation import half_life, summary
from intertemporal.postestimation.areas import tabulate_areas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOO_FEW_POINTS_FLAG = "not fitted: too few points"


class IndifferenceFit(Picklable):
    """The result of `fit_indifference`. Every `unit` is a time unit, by default that of the data.

    Each table has rows for every participant. They are empty, and flagged, for those with too
    few points.
    """

    def __init__(self, estimate: LeastSquaresEstimate, curves: Curves) -> None:
        self._estimate, self._curves = estimate, deepcopy(curves)
        self.model: Model = get_model(estimate.design.model, observation_model="binary")
        """The discount function."""

    @property
    def flags(self) -> pd.DataFrame:
        """For each participant and parameter, why it is weakly identified, or empty text."""
        return self._reindex_by_curve(self._estimate.flags).fillna(TOO_FEW_POINTS_FLAG)

    def participants(
        self, unit: str | None = None, *, include_muddled: bool = False
    ) -> pd.DataFrame:
        """Return each participant's estimates. `flags` says which of them are undetermined.

        `.attrs["units"]` names the unit of each column. A table of multiple participants has
        `kappa` instead of a muddled parameter such as Rachlin's `k`, unless `include_muddled=True`.
        """
        return self._reindex_by_curve(
            summary.tabulate_participants(self._estimate, unit, include_muddled)
        )

    def intervals(
        self, unit: str | None = None, mass: float = 0.95, *, include_muddled: bool = False
    ) -> pd.DataFrame:
        """Return a row for each participant and parameter: estimate, interval, unit and flag.

        Intervals are Student's, on the unconstrained scale, from a sandwich (HC2) covariance. The
        errors of a participant's points must be independent, and may differ in size.
        """
        table = summary.tabulate_estimates(self._estimate, unit, mass, include_muddled)
        blocks = {
            name: self._reindex_with_flags(rows.droplevel("parameter"))
            for name, rows in table.groupby("parameter", sort=False)
        }
        return summary.stack_by_group(blocks)

    def half_life(self, unit: str | None = None, mass: float = 0.95) -> pd.DataFrame:
        """Return each participant's half-life (ED50), with its interval."""
        return self._reindex_with_flags(half_life.tabulate_half_lives(self._estimate, unit, mass))

    def auc(
        self,
        delays: float | Sequence[float] | None = None,
        scale: str = "delay",
        unit: str | None = None,
        mass: float = 0.95,
    ) -> pd.DataFrame:
        """Return the area under each fitted curve, with its interval, as for `Fit.auc`.

        The interval is extended by twice the area between the curve and the participant's points.
        """
        table = tabulate_areas(self._estimate, delays, scale, unit, mass, self._estimate.residuals)
        return self._reindex_with_flags(table)

    def goodness(self) -> pd.DataFrame:
        """Return each participant's `points`, `rss`, `rmse`, `aic`, `bic`, `r_squared` and `flag`.

        The criteria take the errors to be normal, and count their variance as a parameter.
        `r_squared` is negative if the mean of the points fits them better than the curve does, and
        NaN if they are all equal. `flag` marks a curve that is worse by more than a tolerance.
        """
        table = self._reindex_by_curve(self._estimate.diagnostics[["points", "rss"]])
        point_count, parameter_count = table["points"], self._estimate.draws.shape[-1] + 1
        log_likelihood = (
            -point_count
            / 2
            * (1 + np.log(2 * np.pi * (table["rss"] / point_count + RESIDUAL_RESOLUTION**2)))
        )
        return table.assign(
            points=self._curves.count_points(select_informative_points(self._curves)),
            rmse=np.sqrt(table["rss"] / point_count),
            **compute_information_criteria(log_likelihood, parameter_count, point_count),
            r_squared=self._reindex_by_curve(self._estimate.diagnostics)["r_squared"],
            flag=self._reindex_with_flags(self._estimate.diagnostics.assign(flag=""))["flag"],
        )

    def plot(
        self,
        *others: "IndifferenceFit",
        participant: Hashable | list[Hashable] | None = None,
        unit: str | None = None,
    ) -> "Figure":
        """Draw this fit, and any `others` of the same points, over the points against log delay.

        `participant` is a name, or a list of up to 12, and gives a panel for each. Without it, a
        study is shown by the median and the middle half of the points at each delay, with the
        median of the fitted curves. Fits made with `by=` have a panel for each participant's task.
        """
        from intertemporal.plots.estimates.points import plot_indifference_points

        fits = (self, *others)
        check_same_points(fits)
        estimates = {name: fit._estimate for name, fit in zip(label_fits(fits), fits, strict=True)}
        return plot_indifference_points(
            self._curves, estimates, participant, self._estimate.resolve_unit(unit)
        )

    def _reindex_by_curve(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` of the fitted groups with a row for every curve, indexed by its name."""
        names = self._curves.names
        return table.reindex(range(len(names))).set_axis(names)

    def _reindex_with_flags(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `_reindex_by_curve(table)`, with flags for unfitted and badly fitted curves."""
        is_worse = self._estimate.diagnostics["is_worse_than_constant"].to_numpy()
        table = table.assign(flag=table["flag"].mask(is_worse, WORSE_THAN_CONSTANT_FLAG))
        unit = {"unit": table["unit"].iloc[0]} if "unit" in table else {}
        return self._reindex_by_curve(table).fillna({**unit, "flag": TOO_FEW_POINTS_FLAG})

    def _build_summary(self) -> summary.Summary:
        lines = [
            f"{self.model.name}, fitted by least squares to {len(self._estimate.draws[0, 0]):,} of "
            f"{len(self._curves.names):,} curves of indifference points, each separately.",
            "Estimates, with 95% Student intervals.",
        ]
        return summary.Summary(lines, self.intervals())

    def __repr__(self) -> str:
        return repr(self._build_summary())

    def _repr_html_(self) -> str:
        return self._build_summary()._repr_html_()


def select_informative_points(curves: Curves) -> pd.DataFrame:
    """Return the rows of `curves` that have a value and a delay above 0."""
    return curves.rows.dropna().query("delay > 0")


def label_fits(fits: Sequence[IndifferenceFit]) -> list[str]:
    """Return the model name of each of `fits`, numbered if it is not unique."""
    names = [fit.model.name for fit in fits]
    return [f"{x} ({i})" if names.count(x) > 1 else x for i, x in enumerate(names, 1)]


def check_same_points(fits: Sequence[IndifferenceFit]) -> None:
    """Raise `InputError` unless `fits` have the same points. The time units may differ."""
    if not all(isinstance(fit, IndifferenceFit) for fit in fits):
        raise InputError(
            "The arguments must be results of fit_indifference, passed separately; got the types "
            f"{[type(fit).__name__ for fit in fits]}."
        )
    first = fits[0]._curves
    for other in (fit._curves for fit in fits[1:]):
        has_same_rows = first.names.equals(other.names) and len(first.rows) == len(other.rows)
        if not (
            has_same_rows
            and np.allclose(
                first.convert_delays("days"), other.convert_delays("days"), atol=0, equal_nan=True
            )
        ):
            raise InputError(
                "These fits were made to different indifference points. Fit each function to the "
                "same table."
            )
