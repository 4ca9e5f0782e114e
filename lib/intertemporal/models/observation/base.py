"""The interface of an observation model, with generic defaults for its optional parts."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from intertemporal.arrays import Array
from intertemporal.errors import InputError
from intertemporal.models.parameter import Parameter, Values
from intertemporal.models.rules import LINKS, Link
from intertemporal.models.trials import Trials, read_numeric_column

if TYPE_CHECKING:
    from intertemporal.models.model import Model

Responses = Mapping[str, Array]
"""An array for each response column."""


class ObservationModel:
    """The distribution of a trial's response, given a model's choice index.

    A subclass sets `name` and `response_columns`, and defines `compute_log_density` and
    `sample_responses`. Everything else is optional. Pass the subclass itself as
    `observation_model=`. In each method, `values` maps the name of every parameter, `lapse`
    included, to an array that broadcasts against `index`.
    """

    name: ClassVar[str] = ""
    """The name in summaries and saved fits."""
    response_columns: ClassVar[Sequence[str]] = ()
    """The numeric columns of the data that hold a response. NaN in the first is a missed trial."""
    response_values: ClassVar[Sequence[float]] = ()
    """For one discrete column, its values from the strongest "sooner" to the strongest "later"."""
    parameters: ClassVar[Sequence[Parameter]] = ()
    """Parameters to estimate besides those of the model."""
    uses_choice_rule: ClassVar[bool] = True

    def __init__(self, link: Link = LINKS["probit"]) -> None:
        self.link = link
        """The model's link, with the functions `cdf`, `log_cdf` and `log_pdf`."""

    def compute_log_density(self, index: Array, responses: Responses, values: Values) -> Array:
        """Return the log probability or log density of each response. Write it with `xp`.

        `index` can be infinite where one option dominates the other. A response column after the
        first can hold NaN.
        """
        raise NotImplementedError

    def sample_responses(self, index: Array, values: Values, rng: np.random.Generator) -> Responses:
        """Return a random response for each element of `index`, as an array for each column."""
        raise NotImplementedError

    def compute_probability_later(self, index: Array, values: Values) -> Array:
        """Return P(later). By default, it is that of a binary choice at the same `index`."""
        return self.link.probability(index, values["lapse"])

    def compute_information(
        self, index: Array, responses: Responses, values: Values
    ) -> tuple[Array, Array]:
        """Return the derivative of the log density in `index`, and the Fisher information of it.

        Without this method, maximum likelihood differentiates the log density numerically.
        """
        raise NotImplementedError

    def compute_fast_log_density(self, index: Array, responses: Responses, values: Values) -> Array:
        """Return the log density for the hierarchical sampler, on single-precision JAX arrays."""
        return self.compute_log_density(index, responses, values)

    def compute_predictor(self, model: "Model", trials: Trials, values: Values) -> Array:
        """Return what the other methods receive as `index`: by default, the choice index."""
        return model.choice_index(trials, values)

    def has_information(self, free_parameters: Sequence[Parameter]) -> bool:
        # The information of the index says nothing about parameters that act after it.
        names = {"lapse", *(p.name for p in self.parameters)}
        is_defined = type(self).compute_information is not ObservationModel.compute_information
        return is_defined and not any(p.name in names for p in free_parameters)

    def compute_response_sign(self, responses: Responses) -> Array:
        # +1 at the last of `response_values`, -1 at the first, and otherwise 0.
        column = responses[self.response_columns[0]]
        first, *_, last = self.response_values if len(self.response_values) else (np.nan, np.nan)
        return (column == last) * 1.0 - (column == first)

    def find_observed_trials(self, frame: pd.DataFrame) -> np.ndarray:
        name = self.response_columns[0]
        return frame[name].notna().to_numpy() if name in frame else np.zeros(len(frame), bool)

    def read_responses(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        purpose = f"the responses of the observation model {self.name!r}"
        return {
            name: read_numeric_column(frame, name, purpose, self.response_values, allow_nan=True)
            for name in self.response_columns
        }


def check_observation_model(candidate: object) -> None:
    """Raise `InputError` unless `candidate` is a complete subclass of `ObservationModel`."""
    if not (isinstance(candidate, type) and issubclass(candidate, ObservationModel)):
        raise InputError(
            f"`observation_model` must be 'binary' or a subclass of ObservationModel; got "
            f"{candidate!r}. Pass the class itself, without parentheses."
        )
    required = ("name", "response_columns", "compute_log_density", "sample_responses")
    if missing := [x for x in required if getattr(candidate, x) == getattr(ObservationModel, x)]:
        raise InputError(f"{candidate.__name__} must also define {', '.join(missing)}.")
    if isinstance(candidate.parameters, Parameter):
        raise InputError(f"{candidate.__name__}.parameters must be a list, even of one parameter.")
    value_count, columns = len(candidate.response_values), candidate.response_columns
    if isinstance(columns, str) or value_count == 1 or (value_count and len(columns) > 1):
        raise InputError(
            f"In {candidate.__name__}, `response_columns` must be a list of names, and "
            f"`response_values` two or more values of a single column; got {columns!r} and "
            f"{candidate.response_values!r}."
        )
