"""Standard errors and p values of differences in score, clustered by participant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal.arrays import xp

SIGNIFICANCE = 0.05
MIN_PARTICIPANT_COUNT = 5
"""With fewer participants, a standard error is at least that within participants."""
MIN_TRIALS_PER_PARAMETER = 10


@dataclass(frozen=True)
class ScoreTerms:
    """Additive terms of a score for which higher is better, with a column for each fit.

    The index of `terms` is each row's participant. A row is the largest part of a participant's
    data that may be treated as independent of the other parts, and `row_name` names it.
    """

    terms: pd.DataFrame
    row_name: str = "trial"

    def sum_by_participant(self) -> pd.DataFrame:
        """Return a row for each participant, in the order of the data."""
        sums = self.terms.groupby(level=0, sort=False).sum()
        is_undefined = self.terms.isna().groupby(level=0, sort=False).any()
        return sums.mask(is_undefined).rename_axis("participant")

    def rank_fits(
        self, extra_se: np.ndarray | float = 0, bias: np.ndarray | float = 0
    ) -> pd.DataFrame:
        """Return each fit's `score` and its `diff` from the best, with errors and a `p_value`.

        `extra_se` is an error of each score that the terms do not show, such as Monte Carlo error,
        and is independent between fits. `bias` is the possible size of a score's systematic error,
        of which a difference takes the larger.
        """
        scores = self.terms.sum()
        best = scores.idxmax()
        extra_variance, bias_variance = (pd.Series(x, scores.index) ** 2 for x in (extra_se, bias))
        differences = ScoreTerms(self.terms.sub(self.terms[best], axis=0))
        variance = differences._estimate_variance() + extra_variance + extra_variance[best]
        se_diff = np.sqrt(variance + bias_variance.clip(lower=bias_variance[best]))
        se_diff[best] = 0.0
        diff = scores - scores[best]
        # Rounding, and the optimiser's tolerance, are no evidence however consistent they are.
        statistic = (diff / se_diff).where(diff < -1e-3 * self.count_observations(), 0.0)
        # The best of m fits was selected, so the one-sided p value is multiplied by m.
        p_value = len(scores) * xp.stdtr(self.count_observations() - 1, statistic)
        return pd.DataFrame(
            {
                "score": scores,
                "se": np.sqrt(self._estimate_variance() + extra_variance),
                "diff": diff,
                "se_diff": se_diff,
                "p_value": pd.Series(p_value, scores.index)
                .clip(upper=1)
                .mask(scores.index == best),
            }
        )

    def count_observations(self) -> int:
        """Return the number of participants or, if there is one, the number of rows."""
        participant_count = self.terms.index.nunique()
        return participant_count if participant_count > 1 else len(self.terms)

    def describe_errors(self) -> str:
        """Return the note that says what the standard errors generalise over."""
        participant_count = self.terms.index.nunique()
        if participant_count == 1:
            return (
                f"Standard errors are over one participant's {len(self.terms):,} {self.row_name}s, "
                "and do not generalise to other participants."
            )
        note = f"Standard errors are over {participant_count:,} participants."
        if participant_count < 10:
            critical_value = xp.stdtrit(participant_count - 1, 1 - SIGNIFICANCE / 2)
            note += f" With so few, a difference needs {critical_value:.1f} of them or more, not 2."
        return note

    def _estimate_variance(self) -> pd.Series:
        """Return the sampling variance of each column's sum."""
        sums = self.sum_by_participant()
        with np.errstate(invalid="ignore"):
            between, within = (len(x) * x.var(skipna=False) for x in (sums, self.terms))
        if len(sums) == 1:
            return within
        return between if len(sums) >= MIN_PARTICIPANT_COUNT else np.maximum(between, within)


def estimate_criterion_bias(parameter_count: int, trial_counts: np.ndarray) -> float:
    """Return the allowance for systematic error in a sum of AICs or BICs of short tasks.

    The penalties are asymptotic, and their error has one sign for all participants, so it does not
    average out. Each fit to fewer than `MIN_TRIALS_PER_PARAMETER` trials per parameter adds half
    of the AICc correction 2d(d + 1)/(n - d - 1), so that two standard errors span the correction.
    """
    short_counts = trial_counts[trial_counts < MIN_TRIALS_PER_PARAMETER * parameter_count]
    residual_counts = np.maximum(short_counts - parameter_count - 1, 1)
    return float(np.sum(parameter_count * (parameter_count + 1) / residual_counts))
