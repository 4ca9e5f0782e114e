"""The standardised difference between two groups, with its posterior."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.arrays import Seed
from intertemporal.errors import InputError
from intertemporal.inference.ensemble import sampler
from intertemporal.models.parameter_tables import parse_unit_label, split_header
from intertemporal.postestimation.effect_bootstrap import compute_robust_limits, is_nonnormal
from intertemporal.validation import compute_interval_levels

MIN_GROUP_SIZE = 3


@dataclass(frozen=True, eq=False)
class EffectSize:
    """Cohen's d: the first group's mean less the second's, over the root of their mean variance.

    Attributes:
        estimate: The posterior median.
        low: The lower end of the equal-tailed credible interval that holds `mass`.
        high: Its upper end.
        mass: The posterior probability of that interval.
        p_greater: The probability that the first group's mean is the greater.
        observed: d computed from the samples' own means and variances.
        converged: Whether the chains pass their diagnostics.
        draws: Posterior draws of d.
        is_widened: Whether the draws were widened, as needed, for values that are not normal.
    """

    estimate: float
    low: float
    high: float
    mass: float
    p_greater: float
    observed: float
    converged: bool
    draws: np.ndarray = field(repr=False)
    is_widened: bool = False

    def __repr__(self) -> str:
        caveats = "" if self.converged else "; NOT CONVERGED, so try another seed"
        caveats += "; allows for non-normal values" * self.is_widened
        return (
            f"<d = {self.estimate:.2f}, {100 * self.mass:g}% equal-tailed interval "
            f"{self.low:.2f} to {self.high:.2f}{caveats}>"
        )


def effect_size(
    first: ArrayLike, second: ArrayLike, *, mass: float = 0.95, seed: Seed = None
) -> EffectSize:
    """Compare two independent groups, from one number for each participant.

    Each group is normal, with a mean and a standard deviation of its own. The priors are flat in
    the means and in the log standard deviations, so the result does not depend on the unit or
    origin of the numbers. Give rates as logarithms. If a group is clearly skewed or heavy-tailed,
    the draws are widened until the interval includes that of a studentised bootstrap.

    The numbers are taken as exact and independent. A column of a table, or its logarithm, is
    refused if it is muddled, if its time unit is not the other group's, or if it comes from a
    hierarchical fit, whose estimates are shrunken. For that, use `Fit.contrast`.

    Calls with the same group sizes and the same integer `seed` share one run of emcee, so
    all but the first take milliseconds.

    Example:
        >>> import intertemporal as it
        >>> round(it.effect_size([2, 3, 4], [1, 2, 3], seed=1).observed, 2)
        1.0
    """
    levels = compute_interval_levels(mass)
    size, mean, sd = np.transpose(
        [_compute_statistics(first, "first"), _compute_statistics(second, "second")]
    )
    _check_comparable(first, second)
    run_seed = int(np.random.default_rng(seed).integers(2**32))
    run = _sample_standard_posterior(int(size[0]), int(size[1]), run_seed)
    z, log_ratio = np.split(run.draws.reshape(-1, 4), 2, axis=1)
    sigma = sd * np.exp(log_ratio)
    draws = _compute_cohens_d(mean + z * sigma / np.sqrt(size), sigma)
    groups = [np.asarray(group, float) for group in (first, second)]
    if is_widened := any(is_nonnormal(group) for group in groups):
        limits = compute_robust_limits(groups, levels[1:], np.random.default_rng(run_seed))
        draws = _widen_draws(draws, levels, limits)
    estimate, low, high = map(float, np.quantile(draws, levels))
    p_greater, observed = float(np.mean(draws > 0)), float(_compute_cohens_d(mean, sd))
    return EffectSize(
        estimate, low, high, mass, p_greater, observed, not run.failure_message, draws, is_widened
    )


def _widen_draws(draws: np.ndarray, levels: list[float], limits: np.ndarray) -> np.ndarray:
    """Scale the draws on each side of their median, so that the interval includes `limits`."""
    median, *bounds = np.quantile(draws, levels)
    lower_factor, upper_factor = np.maximum((limits - median) / (np.array(bounds) - median), 1)
    return median + (draws - median) * np.where(draws < median, lower_factor, upper_factor)


def _compute_cohens_d(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    return (mean[..., 0] - mean[..., 1]) / np.sqrt(np.mean(sd**2, axis=-1))


def _check_comparable(*groups: ArrayLike) -> None:
    """Raise `InputError` if `.attrs` or headers show that the columns are not comparable."""
    columns = [group for group in groups if isinstance(group, pd.Series)]
    units, exponents = set(), set()
    for column in columns:
        if column.attrs.get("method") == "hierarchical":
            raise InputError(
                f"The column {column.name!r} comes from a hierarchical fit, whose estimates are "
                "shrunken, so d would be inflated and its interval too narrow. Fit with a formula "
                "such as formulas={'k': '~ group'} and call fit.contrast({'group': 'a'}, "
                "{'group': 'b'}), or take the estimates from a separate fit, with method='ml' or "
                "method='emcee'. Pass a column that is not an estimate with .to_numpy()."
            )
        label = column.attrs.get("units", {}).get(column.name)
        if match := re.search(r"\)\^(\w+)", label or str(column.name)):
            exponents.add(column.attrs.get("fixed", {}).get(match[1]))
            if None in exponents or len(exponents) > 1:
                raise InputError(
                    f"The unit of {column.name} depends on {match[1]}, which can differ between "
                    "participants. Compare its root κ, as in np.log(table['kappa'])."
                )
        if label is None or parse_unit_label(label) != "":
            units.add(split_header(column.name)[1] or column.attrs.get("time_unit"))
    if len(time_units := sorted(filter(None, units))) > 1:
        raise InputError(
            f"One group has time in {time_units[0]} and the other in {time_units[1]}. Use one "
            f"unit, with fit.participants({time_units[0]!r}) or "
            f"convert_parameters(model, table, to={time_units[0]!r})."
        )


def _compute_statistics(group: ArrayLike, name: str) -> tuple[int, float, float]:
    """Return the size, mean and standard deviation of `group`, which are sufficient statistics."""
    try:
        values = np.asarray(group, float)
    except (TypeError, ValueError):
        raise InputError(
            f"`{name}` must be numeric, with one value for each participant."
        ) from None
    if values.ndim != 1 or len(values) < MIN_GROUP_SIZE:
        raise InputError(
            f"`{name}` must be one column of {MIN_GROUP_SIZE} or more numbers; got the shape "
            f"{values.shape}."
        )
    if nonfinite_count := int((~np.isfinite(values)).sum()):
        raise InputError(
            f"`{name}` must be finite; {nonfinite_count:,} of its {len(values):,} values are "
            "missing or infinite. Correct them, or exclude those participants."
        )
    if np.ptp(values) <= 1e-14 * np.abs(values).max():
        raise InputError(
            f"`{name}` must have a variance above 0; got the same value, {values[0]:g}, for every "
            "participant. Check that the parameter was not fixed."
        )
    return len(values), values.mean(), values.std(ddof=1)


@lru_cache(maxsize=32)
def _sample_standard_posterior(first_size: int, second_size: int, seed: int) -> sampler.EnsembleRun:
    """Sample z = √n (μ - m) / σ and u = ln(σ / s), for groups of sample mean m and deviation s.

    In these coordinates the posterior depends on the data through the sizes n alone.
    """
    degrees_of_freedom = np.array([first_size, second_size]) - 1

    def compute_log_density(points: np.ndarray) -> np.ndarray:
        z, u = points[:, :2], points[:, 2:]
        return -(z**2 / 2 + degrees_of_freedom * (u + np.exp(-2 * u) / 2)).sum(axis=1)

    return sampler.sample_ensemble(
        compute_log_density, np.zeros(4), np.r_[1, 1, (2 * degrees_of_freedom) ** -0.5], seed
    )
