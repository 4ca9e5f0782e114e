"""The result of an estimator. Each kind of result owns its intervals and its diagnostics."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.inference.draws import ParameterDraws
from intertemporal.inference.flags import ONE_SIDED, build_flags
from intertemporal.models.observation import Responses
from intertemporal.validation import compute_interval_levels

Evaluator = Callable[[np.ndarray, Array], dict[str, np.ndarray]]
"""Maps points of shape (..., group, coordinate), and their groups, to quantities by name."""
CurveFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps such points and their groups to positive curves of shape (..., group, position)."""


@dataclass(frozen=True, kw_only=True)
class Estimate(ParameterDraws, ABC):
    """What an estimator inferred from `responses`.

    `diagnostics` has a row for each group, whose `trouble` is empty if it converged.
    `identifiability_flags` says, for each group and coordinate, why the data do not determine it.
    """

    responses: Responses
    diagnostics: pd.DataFrame
    identifiability_flags: np.ndarray

    interval_method: ClassVar[str]
    """The name of this type in a saved fit, which is unique among the types of one estimator."""
    interval_name: ClassVar[str]
    """The adjective for its intervals in a legend."""
    has_flagged_intervals: ClassVar[bool] = True
    """Whether an interval is meaningful for a flagged quantity."""

    @abstractmethod
    def compute_point_estimates(self, evaluate: Evaluator) -> dict[str, np.ndarray]:
        """Return each group's estimate of each quantity of `evaluate`."""

    @abstractmethod
    def compute_intervals(
        self, evaluate: Evaluator, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return the estimate and both limits of each quantity of `evaluate`, as (3, group).

        With `group_count`, the limits of any later groups may be NaN.
        """

    @abstractmethod
    def compute_band(self, curve: CurveFunction, groups: np.ndarray, draw_count: int) -> np.ndarray:
        """Return the `curve` of `groups` with its pointwise 95% limits, as (3, group, position)."""

    @abstractmethod
    def describe_intervals(self, mass: float) -> str:
        """Return a sentence that says what the estimates and their intervals are."""

    def build_evaluator(self, unit: str | None) -> Evaluator:
        """Return the evaluator of `reported_quantities` in `unit`."""
        names = [q.name for q in self.reported_quantities]

        def evaluate(points: np.ndarray, groups: Array) -> dict[str, np.ndarray]:
            values = self.compute_values(unit, points, groups)
            return {name: values[name] for name in names}

        return evaluate

    def compute_parameter_intervals(
        self, unit: str | None, mass: float, group_count: int | None = None
    ) -> dict[str, np.ndarray]:
        """Return `compute_intervals` of `reported_quantities`. The result is cached."""
        compute_interval_levels(mass)
        if (key := (self.resolve_unit(unit), mass, group_count)) not in self._interval_cache:
            evaluate = self.build_evaluator(unit)
            self._interval_cache[key] = self.compute_intervals(evaluate, mass, group_count)
        return {name: x.copy() for name, x in self._interval_cache[key].items()}

    @cached_property
    def _interval_cache(self) -> dict[tuple[str, float, int | None], dict[str, np.ndarray]]:
        return {}

    @property
    def converged_mask(self) -> np.ndarray:
        """For each group, whether the run of the estimator that included it converged."""
        return (self.diagnostics["trouble"] == "").to_numpy()

    @property
    def converged(self) -> bool:
        """Whether the estimator's diagnostics pass."""
        return bool(self.converged_mask.all())

    @property
    def band_mask(self) -> np.ndarray:
        """For each group, whether its `compute_band` is meaningful."""
        return np.ones(len(self.diagnostics), bool)

    def describe_convergence(self) -> list[str]:
        """Return sentences that say whether the fit converged and, if not, what to do."""
        failures = self.diagnostics["trouble"][~self.converged_mask]
        return [
            f"NOT CONVERGED for participant {format_names(names)}: {message}."
            for message, names in failures.groupby(failures).groups.items()
        ] or ["Converged."]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """For each group and reported quantity, why the data say little about it, or empty text."""
        names = [q.name for q in self.reported_quantities]
        return build_flags(self.design, self.responses, self.identifiability_flags, names)

    @property
    def parameter_flags(self) -> pd.DataFrame:
        """The flags of the free parameters, apart from the lapse, which data seldom determine."""
        return self.flags[[p.sound_name for p in self.design.space.free if p.name != "lapse"]]

    def describe_one_sided(self) -> list[str]:
        """Return a sentence that names the participants who never changed their answer, if any."""
        names = format_names(self.design.groups[(self.flags == ONE_SIDED).any(axis=1)])
        line = f"Participant {names} always chose the same way, so the data give only a bound."
        return [line] if names else []

    flag_message: ClassVar[str] = (
        "The data say little about {}: see fit.flags before you report them."
    )

    def describe_flags(self) -> list[str]:
        """Return a sentence that names the flagged free parameters, if any."""
        is_flagged = self.parameter_flags != ""
        parts = [
            f"{name} ({count:,} of {len(is_flagged):,})" if len(is_flagged) > 1 else str(name)
            for name, count in is_flagged.sum()[is_flagged.any()].items()
        ]
        return [self.flag_message.format(", ".join(parts))] if parts else []

    def list_data_warnings(self) -> list[str]:
        """Return the sentences about weak data that `fit` issues as a warning."""
        return self.describe_one_sided()

    def check_posterior(self, purpose: str) -> None:
        """Raise `InputError` unless the draws are a posterior sample, which `purpose` needs."""
        raise InputError(
            f"{purpose} needs posterior draws, and maximum likelihood has none. "
            "Fit with method='emcee'."
        )

    def check_choices(self, purpose: str) -> None:
        """Raise `InputError` unless the responses include binary choices, which `purpose` needs."""
        if "chose_later" not in self.responses:
            raise InputError(
                f"{purpose} needs binary choices, and this fit is to {', '.join(self.responses)}. "
                "Use fit.summary(), fit.plot_forest() or fit.export()."
            )


def format_names(names: Sequence[object]) -> str:
    """Return up to ten of `names`, and a count of the rest."""
    remainder = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(str, names[:10])) + remainder
