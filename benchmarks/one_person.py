"""Time the default single-participant fit, against a textbook emcee script on the same posterior.

Run: python benchmarks/one_person.py
"""

from collections.abc import Callable
from time import process_time

import arviz
import emcee
import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import intertemporal as it

PARTICIPANT_COUNT = 8
PARAMETER_NAMES = ["alpha", "nu", "sigma", "psi", "lapse"]
WALKER_COUNT, BURN_IN_STEP_COUNT, STEP_COUNT = 32, 1_000, 4_000


def simulate_participant(seed: int) -> it.Choices:
    """Simulate the 158 responses of a participant whose parameters are drawn from `seed`."""
    log_parameters = np.random.default_rng(seed).normal(
        np.log([0.7, 0.5, 0.9, 0.02]), [0.5, 0.3, 0.3, 0.7]
    )
    values = dict(zip(PARAMETER_NAMES, [*np.exp(log_parameters), 0.01], strict=True))
    design = it.designs.experiment_one(seed=seed)
    return it.simulate(design, "noisy_coding", values, unit="years", seed=seed)


def build_textbook_density(choices: it.Choices) -> Callable[[np.ndarray], float]:
    """Return the default fit's log posterior for `choices`, as a function of one point."""
    frame = choices.frame
    interval = (frame["delay_later"] - frame["delay_sooner"]).to_numpy()
    interval = interval / np.exp(np.log(interval).mean())
    immediate_mask = frame["delay_sooner"].to_numpy() == 0
    log_return = np.log(np.log(frame["amount_later"] / frame["amount_sooner"])).to_numpy()
    response_sign = 2 * frame["chose_later"].to_numpy() - 1
    mean, sd = np.array([-2, -0.5, 0, -2, -3.9]), np.hypot([2, 1, 1, 2, 1], [2.5, 1, 1, 2.5, 1])

    def compute_log_density(point: np.ndarray) -> float:
        alpha, nu, sigma, psi = np.exp(point[:4])
        lapse, beta = expit(point[4]) / 2, sigma**2 / (sigma**2 + nu**2)
        z = (log_return - beta * np.log(alpha * (interval + psi * immediate_mask))) / (beta * nu)
        log_likelihood = np.log(lapse + (1 - 2 * lapse) * ndtr(response_sign * z)).sum()
        return log_likelihood - 0.5 * (((point - mean) / sd) ** 2).sum()

    return compute_log_density


def sample_textbook_chains(choices: it.Choices, seed: int) -> np.ndarray:
    """Sample with stretch moves from near the prior mean; return (walker, draw, coordinate)."""
    random_state = np.random.RandomState(seed)
    initial_points = np.array([-2, -0.5, 0, -2, -3.9]) + 0.1 * random_state.randn(WALKER_COUNT, 5)
    sampler = emcee.EnsembleSampler(WALKER_COUNT, 5, build_textbook_density(choices))
    sampler.run_mcmc(
        emcee.State(initial_points, random_state=random_state.get_state()),
        BURN_IN_STEP_COUNT + STEP_COUNT,
    )
    return sampler.get_chain(discard=BURN_IN_STEP_COUNT).swapaxes(0, 1)


def compute_min_ess(chains: list[np.ndarray]) -> float:
    """Return the smallest bulk ESS of `chains`. It uses ranks, so a log transform has no effect."""
    return min(float(arviz.ess(chain, method="bulk")) for chain in chains)


def time_both_fits(seed: int) -> dict[str, float]:
    """Time the default fit and the textbook script on the participant drawn from `seed`."""
    choices = simulate_participant(seed)
    start_time = process_time()
    fit = it.fit(choices, "noisy_coding", seed=seed, progress=False)
    split_time = process_time()
    chains = sample_textbook_chains(choices, seed)
    seconds, textbook_seconds = split_time - start_time, process_time() - split_time
    posterior = fit.to_arviz().posterior
    ess = compute_min_ess([posterior[name].to_numpy()[..., 0] for name in PARAMETER_NAMES])
    textbook_ess = compute_min_ess(list(np.moveaxis(chains, -1, 0)))
    return {
        "converged": fit.converged,
        "seconds": seconds,
        "ess": ess,
        "ess_per_second": ess / seconds,
        "textbook_seconds": textbook_seconds,
        "textbook_ess": textbook_ess,
        "textbook_ess_per_second": textbook_ess / textbook_seconds,
        "ratio": ess / seconds / (textbook_ess / textbook_seconds),
    }


if __name__ == "__main__":
    table = pd.DataFrame([time_both_fits(seed) for seed in range(PARTICIPANT_COUNT)]).astype(float)
    print(pd.concat([table, table.agg(["median", "min", "max"])]).round(2).to_string())
