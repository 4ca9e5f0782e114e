"""`Fit`: the tables and figures of a fitted model."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.setup import Setup
from intertemporal.models import Model, ObservationModel, Prior
from intertemporal.notebook_html import escape_math
from intertemporal.parallel.pickling import Picklable
from intertemporal.postestimation import (
    areas,
    arviz_conversion,
    contrasts,
    half_life,
    predictions,
    predictive,
    summary,
)
from intertemporal.postestimation.shared_columns import ExtraColumns
from intertemporal.postestimation.summary import Summary
from intertemporal.reporting.tables import write_tables
from intertemporal.serialization import storage

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit(Picklable):
    """The result of `fit`. Every `unit` is a time unit, by default that of the data."""

    def __init__(self, estimate: Estimate, setup: Setup, saved_by: str | None = None) -> None:
        self._estimate, self._setup, self._saved_by = estimate, setup, saved_by
        design = estimate.design
        self.model: Model = design.model
        """The model, with its choice rule, link and utility."""
        self.method: str = estimate.method
        """The estimator."""
        self.seed: int | None = estimate.seed
        """The seed that reproduces the fit, also if none was passed."""

    @property
    def choices(self) -> Choices:
        """A copy of the data. Editing it does not change the fit."""
        return deepcopy(self._estimate.design.choices)

    @property
    def fixed(self) -> dict[str, float]:
        """The values that were not estimated, in the units of the data."""
        return dict(self._estimate.design.space.fixed)

    @property
    def priors(self) -> dict[str, Prior]:
        """The prior of each free parameter."""
        defaults = self._estimate.design.space.priors
        return {**defaults, **self._setup.priors} if self._setup.estimator.uses_priors else {}

    @property
    def formulas(self) -> dict[str, str]:
        """The conditions and covariates of each parameter that has some."""
        return dict(self._setup.formulas)

    @property
    def time_scale(self) -> pd.Series:
        """The typical interval T of each participant, which the priors refer to."""
        design = self._estimate.design
        return pd.Series(design.scale[0], design.groups, name=design.space.unit, copy=True)

    @property
    def converged(self) -> bool:
        """Whether the diagnostics pass. If not, the summary says what to do."""
        return self._estimate.converged

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The estimator's diagnostics for each participant."""
        return escape_math(self._estimate.diagnostics.copy())

    @property
    def flags(self) -> pd.DataFrame:
        """For each participant and parameter, why it is weakly identified, or empty text."""
        return escape_math(self._estimate.flags.copy())

    def participants(
        self, unit: str | None = None, *, include_muddled: bool = False
    ) -> pd.DataFrame:
        """Return each participant's posterior medians, or the maximum and its log-likelihood.

        `.attrs["units"]` names the unit of each column. Where a formula changes a parameter within
        a participant, it is reported at the mean of their trials, and their effects have columns.
        Medians can lie off a curved posterior, so predict with `choice_probabilities`.

        A table of multiple participants has `kappa` instead of a muddled parameter such as
        Rachlin's `k`, whose unit differs between them. `include_muddled=True` adds that column.
        `.attrs` also records the model, estimator and fixed values, for calls that take parameters.
        """
        return escape_math(summary.tabulate_participants(self._estimate, unit, include_muddled))

    def intervals(
        self, unit: str | None = None, mass: float = 0.95, *, include_muddled: bool = False
    ) -> pd.DataFrame:
        """Return a row for each participant and parameter: estimate, interval, unit and flag.

        `include_muddled` is as for `participants`.
        """
        return escape_math(summary.tabulate_estimates(self._estimate, unit, mass, include_muddled))

    def half_life(self, unit: str | None = None, mass: float = 0.95) -> pd.DataFrame:
        """Return each participant's half-life (ED50), computed for each draw, with its interval.

        See `half_life`. Where the amount matters, it is the design's typical later amount.
        """
        return escape_math(half_life.tabulate_half_lives(self._estimate, unit, mass))

    def auc(
        self,
        delays: float | Sequence[float] | None = None,
        scale: str = "delay",
        unit: str | None = None,
        mass: float = 0.95,
    ) -> pd.DataFrame:
        """Return the area under each participant's curve, computed per draw, with its interval.

        One number in `delays` gives the integral up to that delay, by default the study's longest.
        A list gives the trapezoids through those delays, as `measures.auc` takes them from
        indifference points. `scale` is `"delay"`, `"log"` for ln(1 + delay), or `"rank"`. `unit`
        is that of `delays` and of the logarithm, which is otherwise of days.
        `.attrs["definition"]` says which area it is.
        """
        return escape_math(areas.tabulate_areas(self._estimate, delays, scale, unit, mass))

    def population(self, unit: str | None = None, mass: float = 0.95) -> pd.DataFrame:
        """Return the population of a hierarchical fit, with intervals, units and diagnostics.

        First come the parameters of the typical participant, who is at the population's mean.
        Then come each coordinate's `mean` (at the first level of each condition and the mean of
        each covariate), each `effect`, each `sd` and `corr` between participants, and each
        `sd_ratio`, the factor by which a group or covariate changes an `sd`.
        """
        return escape_math(
            contrasts.tabulate_population(self._estimate, self._estimate.resolve_unit(unit), mass)
        )

    def contrast(
        self,
        first: Mapping[str, Any],
        second: Mapping[str, Any],
        unit: str | None = None,
        mass: float = 0.95,
        *,
        between: bool = False,
    ) -> pd.DataFrame:
        """Compare the typical participant in two settings, such as `{"condition": "visual"}`.

        Each parameter that differs, derived ones too, gets the difference and the ratio of
        `first` to `second`, and `p_greater`, the probability that it is larger in `first`.
        Settings are in the units of the data. Other columns are averaged over participants.

        For a column that varies both within and between participants, the contrast is within a
        participant. With `between`, it compares participants whose means have the two values.
        """
        unit = self._estimate.resolve_unit(unit)
        return contrasts.compute_contrast(self._estimate, first, second, unit, mass, between)

    def choice_probabilities(self) -> pd.Series:
        """Return P(later) for each row of `choices.frame`, even if missed, averaged over draws."""
        return predictions.tabulate_choice_probabilities(self._estimate)

    def subjective_values(self) -> pd.DataFrame:
        """Return each option's value and their difference, for each row of `choices.frame`.

        They are posterior medians of the amount (or its power utility) times the discount factor.
        The later option is discounted to the sooner date and then to now, so that the difference
        has the sign of the preference in every model.
        """
        return predictions.tabulate_subjective_values(self._estimate)

    def summary(
        self, unit: str | None = None, mass: float = 0.95, *, include_muddled: bool = False
    ) -> Summary:
        """Return the setup, the convergence status, and the estimates with intervals and units."""
        result = summary.summarize_estimate(self._estimate, unit, mass, include_muddled)
        return replace(result, table=escape_math(result.table))

    def to_arviz(self, unit: str | None = None, *, include_muddled: bool = False) -> Any:
        """Return the posterior draws in ArviZ's format. After emcee, each walker is a chain.

        `include_muddled` is as for `participants`.
        """
        return deepcopy(arviz_conversion.convert_to_arviz(self._estimate, unit, include_muddled))

    def plot(self, participant: str | None = None, unit: str | None = None) -> "Figure":
        """Plot the fitted curve and its 95% band over the data, for one `participant` or all."""
        from intertemporal.plots.estimates import fits

        return fits.plot_curves(self._estimate, participant, unit)

    def plot_traces(self, participant: str | None = None, unit: str | None = None) -> "Figure":
        """Plot the trace of each chain, for each coordinate."""
        from intertemporal.plots.estimates import chains

        return chains.plot_traces(self._estimate, participant, unit)

    def plot_corner(self, participant: str | None = None, unit: str | None = None) -> "Figure":
        """Plot the posterior of each coordinate, and of each pair."""
        from intertemporal.plots.estimates import chains

        return chains.plot_corner(self._estimate, participant, unit)

    def predictive_check(
        self, by: str | Sequence[str] | None = None, mass: float = 0.95, seed: Seed = None
    ) -> pd.DataFrame:
        """Return the observed and simulated proportion of later choices by group of trials.

        `by` names columns of the data, or `"ratio"` (sooner amount over later) or `"interval"`.
        """
        return escape_math(predictive.run_posterior_check(self._estimate, by, mass, seed))

    def plot_predictive_check(
        self, by: str | Sequence[str] | None = None, seed: Seed = None
    ) -> "Figure":
        """Plot the table of `predictive_check`."""
        from intertemporal.plots.estimates import predictive

        return predictive.plot_posterior_check(self._estimate, self.predictive_check(by, seed=seed))

    def plot_forest(self, parameter: str | None = None, unit: str | None = None) -> "Figure":
        """Plot the participants' sorted estimates and intervals, for one `parameter` or each."""
        from intertemporal.plots.estimates import participants

        return participants.plot_forest(self._estimate, parameter, unit)

    def plot_shrinkage(self, separate: "Fit", unit: str | None = None) -> "Figure":
        """Plot how far this hierarchical fit moves each participant from their `separate` fit."""
        from intertemporal.plots.estimates import participants

        return participants.plot_shrinkage(self._estimate, separate._estimate, unit)

    def report(
        self,
        path: str | PathLike[str],
        unit: str | None = None,
        *,
        title: str | None = None,
        screening: pd.DataFrame | None = None,
        columns: ExtraColumns = None,
    ) -> Path:
        """Write one self-contained HTML file, and return its path.

        It has the data, screening, diagnostics, estimates with 95% intervals, figures of the group
        and of each participant, and a methods paragraph. `screening` is a table from `screen`,
        if you want other thresholds than its defaults. `columns` names further columns of the data
        to describe, such as a group that is in no formula. An existing file is replaced only if it
        is an unedited report.
        """
        from intertemporal.reporting import page

        return page.write_report(
            self._estimate, path, unit, title, screening, self._saved_by, columns
        )

    def export(
        self,
        path: str | PathLike[str],
        tables: str | Sequence[str] | None = None,
        unit: str | None = None,
        mass: float = 0.95,
        *,
        screening: pd.DataFrame | None = None,
        columns: ExtraColumns = None,
        include_muddled: bool = False,
    ) -> Path:
        """Write tidy tables with units, and return the file's path.

        A path in `.xlsx` gets a sheet for each table, one in `.zip` a CSV file for each, and one
        in `.csv` a single table, by default `"estimates"`. The others are `"about"`,
        `"population"`, `"participants"`, `"half_life"`, `"auc"`, `"screening"`, `"diagnostics"`
        and `"trials"`. By default you get all that the fit has, apart from `"trials"`.
        `screening` is as for `report`, and `include_muddled` as for `participants`.

        The tables hold the columns of the data that the fit used, and those named in `columns`.
        An existing file is replaced only if it is an unedited export.
        """
        return write_tables(
            self._estimate, path, tables, unit, mass, screening, columns, include_muddled
        )

    def save(self, path: str | PathLike[str], *, columns: ExtraColumns = None) -> None:
        """Write the fit as netCDF. `load_fit` opens it again.

        The file holds the columns of the data that the fit used, and those named in `columns`.
        An existing file is replaced only if it is a saved fit.
        """
        storage.save_estimate(self._estimate, self._setup, path, columns)

    def _summarize_for_display(self) -> Summary:
        return summary.summarize_estimate(self._estimate, None, 0.95, display_only=True)

    def __repr__(self) -> str:
        return repr(self._summarize_for_display())

    def _repr_html_(self) -> str:
        return self._summarize_for_display()._repr_html_()


def load_fit(
    path: str | PathLike[str],
    model: Model | None = None,
    *,
    observation_model: type[ObservationModel] | None = None,
) -> Fit:
    """Load a saved fit. It stores no code, so pass any custom `model` or `observation_model`."""
    return Fit(*storage.load_estimate(path, model, observation_model))
