"""The immediate amount, as a fraction of a delayed one, that a participant finds equally good."""

from typing import TYPE_CHECKING

import numpy as np

from intertemporal.arrays import Array, xp
from intertemporal.models.observation.base import ObservationModel, Responses
from intertemporal.models.parameter import Parameter, Prior, Values
from intertemporal.models.trials import Trials

if TYPE_CHECKING:
    from intertemporal.models.model import Model


class IndifferencePoints(ObservationModel):
    """A point is the model's indifference ratio plus normal error. There is no rule or lapse."""

    name = "indifference_points"
    response_columns = ("indifference",)
    parameters = (
        Parameter("error_sd", r"\sigma_e", "error of a point", prior=Prior(-2.5, 1, 0.5)),
    )
    uses_choice_rule = False

    def compute_predictor(self, model: "Model", trials: Trials, values: Values) -> Array:
        """Return the ratio of the two amounts at which each trial's options are equally good."""
        dates = trials.delay_sooner, trials.delay_later
        return xp.exp(model.compute_log_indifference_ratio(*dates, values))

    def compute_log_density(self, index: Array, responses: Responses, values: Values) -> Array:
        """Return the normal log density of each point around the ratio `index`."""
        residual = (responses["indifference"] - index) / values["error_sd"]
        return -(residual**2 + np.log(2 * np.pi)) / 2 - xp.log(values["error_sd"])

    def sample_responses(self, index: Array, values: Values, rng: np.random.Generator) -> Responses:
        """Return normal points around the ratio `index`."""
        return {"indifference": rng.normal(index, values["error_sd"])}
