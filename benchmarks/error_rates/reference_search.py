"""A long search for the maximum likelihood, which shares no arithmetic with the library's."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

LOSSES = {
    "modified_rachlin": lambda x, s: np.log1p(x**s),
    "hyperboloid": lambda x, s: s * np.log1p(x),
    "constant_sensitivity": lambda x, s: x**s,
}
"""Minus the log discount factor, from the rate times the delay and the exponent."""
LOG_NOISES = np.array([-7, -5.5, -4.5, -3.75, -3, -2.25, -1.5, 0])
POPULATION_SIZE, GENERATION_COUNT = 12, 100


def search_maximum(
    rng: np.random.Generator, trials: pd.DataFrame, model: str, rule: str = "ratio"
) -> tuple[float, np.ndarray]:
    """Return the maximum log-likelihood of `trials`, with a probit link and a lapse of 0.01.

    A grid over the rate and the exponent at each of `LOG_NOISES` starts one population of
    differential evolution. Also returns the logarithms of the three parameters, in design units.
    """
    trials = trials.dropna(subset="chose_later")
    response_sign = 2 * trials["chose_later"].to_numpy() - 1
    amounts = trials[["amount_sooner", "amount_later"]].to_numpy(float).T
    amounts = amounts / np.exp(np.log(np.abs(amounts[1])).mean())
    delays, delay_index = np.unique(
        trials[["delay_sooner", "delay_later"]].to_numpy(float).T, return_inverse=True
    )
    delays = delays / np.exp(np.log(trials["delay_later"] - trials["delay_sooner"]).mean())

    def compute_log_likelihood(
        log_rate: np.ndarray, log_s: np.ndarray, log_noise: np.ndarray
    ) -> np.ndarray:
        loss = LOSSES[model](np.exp(log_rate)[..., None] * delays, np.exp(log_s)[..., None])
        if rule == "ratio":
            log_factor_ratio = loss[..., delay_index[0]] - loss[..., delay_index[1]]
            advantage = np.sign(amounts[1]) * (np.log(amounts[1] / amounts[0]) + log_factor_ratio)
        else:
            factor = np.exp(-loss)
            advantage = amounts[1] * factor[..., delay_index[1]]
            advantage -= amounts[0] * factor[..., delay_index[0]]
        probability = 0.01 + 0.98 * ndtr(response_sign * advantage / np.exp(log_noise)[..., None])
        return np.nan_to_num(np.log(probability).sum(axis=-1), nan=-np.inf)

    with np.errstate(all="ignore"):
        grid = np.stack(np.meshgrid(np.linspace(-9, 6, 90), np.linspace(-2.5, 2, 16))).reshape(
            2, -1
        )
        scores = compute_log_likelihood(*grid, LOG_NOISES[:, None])
        best_indices = np.argsort(-scores, axis=1)[:, :POPULATION_SIZE]
        points = np.stack(
            [*grid[:, best_indices], np.broadcast_to(LOG_NOISES[:, None], best_indices.shape)]
        )
        points += rng.normal(0, 0.1, points.shape)
        scores = compute_log_likelihood(*points)
        bounds = np.array([[-18, -4, -10.5], [14, 4, 7]])[..., None, None]
        for _ in range(GENERATION_COUNT):
            first, second = (points[..., rng.permutation(POPULATION_SIZE)] for _ in range(2))
            best_points = np.take_along_axis(points, scores.argmax(axis=1)[None, :, None], axis=2)
            attraction, scale = rng.uniform(0, 1, (2, *scores.shape))
            step = attraction**2 * (best_points - points) + (0.4 + scale) * (first - second)
            proposals = np.clip(points + step, *bounds)
            proposal_scores = compute_log_likelihood(*proposals)
            points, scores = (
                np.where(proposal_scores > scores, proposals, points),
                np.fmax(proposal_scores, scores),
            )
    return scores.max(), points.reshape(3, -1)[:, scores.argmax()]
