"""The trials that a model predicts, as arrays."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.errors import InputError
from intertemporal.observer import stakes


class Trials(NamedTuple):
    """The two options of each trial, and functions of the amounts that are computed only once.

    `sign` is +1 for gains and -1 for losses, `log_ratio` is ln(later / sooner), and `log_return`
    is the logarithm of that; see `observer.stakes`. `features` has an array for each further
    column that the model declares.
    """

    amount_sooner: Array
    delay_sooner: Array
    amount_later: Array
    delay_later: Array
    sign: Array
    log_ratio: Array
    log_return: Array
    features: Mapping[str, Array] = {}

    @classmethod
    def of(
        cls, amount_sooner: Array, delay_sooner: Array, amount_later: Array, delay_later: Array
    ) -> "Trials":
        """Build trials from arrays that broadcast together."""
        offer = (amount_sooner, delay_sooner, amount_later, delay_later)
        arrays = [np.asarray(x, float) for x in offer]
        return cls._make([*arrays, *stakes(amount_sooner, amount_later), {}])

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, features: Iterable[str] = ()) -> "Trials":
        """Build trials from the standard columns, and from the further columns `features`."""
        trials = cls.of(*(frame[name].to_numpy() for name in OFFER_COLUMNS))
        return trials._replace(features=read_features(frame, features))

    def map_arrays(self, function: Callable[[Array], Array]) -> "Trials":
        """Return the trials with `function` applied to every array."""
        features = {name: function(x) for name, x in self.features.items()}
        return Trials._make([*map(function, self[:-1]), features])

    def take(self, index: Array) -> "Trials":
        """Return the trials at `index`."""
        return self.map_arrays(lambda array: array[index])


class DeclaredFeatures(dict[str, Array]):
    """The features that an `index` function receives. An undeclared name is an `InputError`."""

    def __missing__(self, name: str) -> Array:
        raise InputError(
            f"`index` reads trials.features[{name!r}], but the model declares the features "
            f"{list(self)}. Declare it with a reference value, as in features={{{name!r}: 1}}."
        )


def read_features(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the columns `names` of `frame`, which must be numeric and complete."""
    return {name: read_numeric_column(frame, name, "a feature of the model") for name in names}


def read_numeric_column(
    frame: pd.DataFrame,
    name: str,
    purpose: str,
    allowed_values: Collection[float] = (),
    *,
    allow_nan: bool = False,
) -> np.ndarray:
    """Return the column `name`, or raise `InputError` for its first invalid cell."""
    if name not in frame:
        raise InputError(f"The data have no column {name!r}, which holds {purpose}. Add it.")
    numbers = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
    is_valid = (
        np.isin(numbers, list(allowed_values)) if len(allowed_values) else np.isfinite(numbers)
    )
    if not (is_valid := is_valid | (allow_nan & frame[name].isna().to_numpy())).all():
        row = is_valid.argmin()
        expected = ", ".join(f"{x:g}" for x in allowed_values)
        raise InputError(
            f"Row {row} of choices.frame, column {name!r}: expected "
            f"{f'one of {expected}' if expected else 'a finite number'}; got "
            f"{frame[name].iloc[[row]].tolist()[0]!r}. Correct it, or exclude the trial with "
            "choices.select."
        )
    return numbers


def is_varying(feature: np.ndarray) -> bool:
    """Return whether the positive `feature` varies between trials by more than rounding."""
    return bool(feature.max() > 1.001 * feature.min())


def has_varying_intervals(trials: Trials) -> bool:
    """Return whether the interval between the two delays varies across `trials`."""
    return is_varying(trials.delay_later - trials.delay_sooner)


NEEDS_VARYING_INTERVALS = (has_varying_intervals, "waits of different lengths")
"""The `needs` of a parameter that is identified only by variation in the interval."""
