"""The choice probabilities and subjective values of each trial."""

import numpy as np
import pandas as pd

from intertemporal.data.features import AMOUNT_COLUMNS
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.posterior import compute_quantiles
from intertemporal.inference.trial_values import compute_choice_probabilities, iterate_trial_batches


def tabulate_choice_probabilities(estimate: Estimate) -> pd.Series:
    """Return P(later) for each trial, averaged over the draws of `estimate`."""
    return pd.Series(compute_choice_probabilities(estimate), name="p_later")


def tabulate_subjective_values(estimate: Estimate) -> pd.DataFrame:
    """Return the posterior median of each option's discounted utility, and of their difference."""
    model, frame = estimate.design.model, estimate.design.choices.frame
    amounts = frame[list(AMOUNT_COLUMNS)].to_numpy().T
    medians = np.full((3, len(frame)), np.nan)
    fitted_rows = np.flatnonzero(estimate.design.group_index >= 0)
    for batch, trials, values in iterate_trial_batches(estimate, fitted_rows):
        rows = fitted_rows[batch]
        power = values["power"] if model.utility == "power" else 1.0
        sooner, later = (np.sign(x) * np.abs(x) ** power for x in amounts[:, rows, None])
        with np.errstate(all="ignore"):
            sooner_factor = np.exp(
                model.log_discount_between(0 * trials.delay_sooner, trials.delay_sooner, values)
            )
            interval_factor = np.exp(
                model.log_discount_between(trials.delay_sooner, trials.delay_later, values)
            )
        later_factor = sooner_factor * interval_factor
        options = (sooner, sooner_factor), (later, later_factor)
        for column, (utility, factor) in enumerate(options):
            if utility.shape[-1] == 1:  # It is constant over draws, so it scales the median.
                medians[column, rows] = utility[..., 0] * compute_quantiles(factor, 0.5)
            else:
                medians[column, rows] = compute_quantiles(utility * factor, 0.5)
        medians[2, rows] = compute_quantiles(later * later_factor - sooner * sooner_factor, 0.5)
    return pd.DataFrame(medians.T, columns=["value_sooner", "value_later", "value_difference"])
