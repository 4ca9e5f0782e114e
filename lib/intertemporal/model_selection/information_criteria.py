"""AIC and BIC."""

import numpy as np

from intertemporal.arrays import Array


def compute_information_criteria(
    log_likelihood: Array, parameter_count: Array, observation_count: Array
) -> dict[str, Array]:
    """Return `aic` and `bic` on the scale of the deviance, where lower is better."""
    return {
        "aic": -2 * log_likelihood + 2 * parameter_count,
        "bic": -2 * log_likelihood + parameter_count * np.log(observation_count),
    }
