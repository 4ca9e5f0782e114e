"""Simulation-based calibration of the hierarchical fit.

Draw a population from the documented priors, then participants and their responses, and fit. If
the sampler is correct, the rank of each true value among its posterior draws is uniform. The priors
and choice rules are implemented independently of the library.

Run: python benchmarks/calibration.py [--model M] [--replicates N] [--max-steps N] [--ranks CSV]
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, ndtr
from tqdm import trange

import intertemporal as it

PARTICIPANT_COUNT = 8
DRAW_COUNT = 99
SIGNIFICANCE_LEVEL = 0.01
LKJ_SHAPE = 2
LAPSE_PRIOR = (-3.9, 1)  # the normal prior of logit(2 × lapse)

# No question is repeated, so every replicate has one shape and the fit compiles once.
WAITS = [(0, 2), (0, 8), (0, 32), (4, 6), (4, 12), (4, 36)]
QUESTIONS = pd.DataFrame(
    [(y, start, 100, end) for (start, end), y in product(WAITS, [25, 55, 75, 90, 97])],
    columns=["amount_sooner", "delay_sooner", "amount_later", "delay_later"],
)
DELAY_SOONER, DELAY_LATER = (QUESTIONS[name].to_numpy() for name in ("delay_sooner", "delay_later"))
LOG_RATIO = np.log(QUESTIONS["amount_later"] / QUESTIONS["amount_sooner"]).to_numpy()
MEAN_LOG_INTERVAL = np.log(DELAY_LATER - DELAY_SOONER).mean()

RATE_PRIOR = (-2 - MEAN_LOG_INTERVAL, 2, 2.5)
TIME_PRIOR = (-2 + MEAN_LOG_INTERVAL, 2, 2.5)
NOISE_PRIOR = (-1.5, 1.5, 1)


def compute_noisy_coding_index(alpha: Any, nu: Any, sigma: Any, psi: Any) -> np.ndarray:
    """Return the argument of Φ in Vieider's (2023) equation 14, for each of `QUESTIONS`."""
    beta = sigma**2 / (sigma**2 + nu**2)
    interval = DELAY_LATER - DELAY_SOONER + psi * (DELAY_SOONER == 0)
    return (np.log(LOG_RATIO) - beta * np.log(alpha * interval)) / (beta * nu)


def compute_modified_rachlin_index(kappa: Any, s: Any, noise: Any) -> np.ndarray:
    """Return the log ratio of the two discounted values, divided by `noise`."""
    return (
        LOG_RATIO - np.log1p((kappa * DELAY_LATER) ** s) + np.log1p((kappa * DELAY_SOONER) ** s)
    ) / noise


class ReferenceModel(NamedTuple):
    """A probit index, and the priors of the logarithms of its arguments.

    Each prior is the mean and SD of the population mean, and the scale of the population SD.
    """

    compute_index: Callable[..., np.ndarray]
    priors: dict[str, tuple[float, float, float]]

    def compute_probability(self, log_parameters: np.ndarray, lapse: Any) -> np.ndarray:
        """Return P(later) of shape (..., participant, question).

        `log_parameters` has the shape (..., participant, parameter).
        """
        lapse_free_probability = ndtr(
            self.compute_index(*np.exp(np.moveaxis(log_parameters, -1, 0))[..., None])
        )
        lapse = np.asarray(lapse)[..., None, None]
        return lapse + (1 - 2 * lapse) * lapse_free_probability


MODELS = {
    "noisy_coding": ReferenceModel(
        compute_noisy_coding_index,
        {"alpha": RATE_PRIOR, "nu": (-0.5, 1, 1), "sigma": (0, 1, 1), "psi": TIME_PRIOR},
    ),
    "modified_rachlin": ReferenceModel(
        compute_modified_rachlin_index,
        {"kappa": RATE_PRIOR, "s": (0, 0.5, 0.5), "noise": NOISE_PRIOR},
    ),
    "hyperbolic": ReferenceModel(
        lambda k, noise: compute_modified_rachlin_index(k, 1, noise),
        {"k": RATE_PRIOR, "noise": NOISE_PRIOR},
    ),
}


class ModelState(NamedTuple):
    """All unknown quantities: their true values or, with a leading axis, their posterior draws."""

    mean: np.ndarray
    sd: np.ndarray
    correlation: np.ndarray
    lapse: Any
    log_parameters: np.ndarray


def draw_lkj_matrix(size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw an LKJ(η) matrix: the correlations of a Wishart with `size` + 2η - 1 df."""
    scatter = stats.wishart.rvs(size + 2 * LKJ_SHAPE - 1, np.eye(size), random_state=rng)
    return scatter / np.sqrt(np.outer(scatter.diagonal(), scatter.diagonal()))


def draw_prior_state(reference_model: ReferenceModel, rng: np.random.Generator) -> ModelState:
    """Draw a population and its participants from the priors of `reference_model`."""
    prior_mean, prior_sd, sd_prior_scale = np.transpose(list(reference_model.priors.values()))
    mean, sd = rng.normal(prior_mean, prior_sd), np.abs(rng.normal(0, sd_prior_scale))
    correlation = draw_lkj_matrix(len(mean), rng)
    log_parameters = mean + sd * rng.multivariate_normal(0 * mean, correlation, PARTICIPANT_COUNT)
    return ModelState(mean, sd, correlation, expit(rng.normal(*LAPSE_PRIOR)) / 2, log_parameters)


def extract_posterior(fit: it.Fit, names: list[str]) -> ModelState:
    """Return `DRAW_COUNT` evenly spaced, nearly independent draws of the parameters `names`."""
    posterior = fit.to_arviz().posterior.sel(parameter=[f"log_{name}" for name in names])
    posterior = posterior.sel(parameter_2=posterior["parameter"].to_numpy())

    def thin_draws(name: str) -> np.ndarray:
        draws = np.concatenate(posterior[name].to_numpy())
        return draws[np.linspace(0, len(draws) - 1, DRAW_COUNT).astype(int)]

    return ModelState(
        *(thin_draws(f"population_{x}") for x in ("mean", "sd", "corr")),
        thin_draws("lapse")[:, 0],
        np.log(np.stack([thin_draws(name) for name in names], axis=-1)),
    )


def compute_test_quantities(
    reference_model: ReferenceModel, state: ModelState, chose_later: np.ndarray
) -> dict[str, Any]:
    """Return the population, first and last participant, and log-likelihood of `state`."""
    names, quantities = list(reference_model.priors), {"lapse": state.lapse}
    for i, name in enumerate(names):
        quantities[f"mean log_{name}"] = state.mean[..., i]
        quantities[f"sd log_{name}"] = state.sd[..., i]
        quantities |= {
            f"participant {n + 1} {name}": state.log_parameters[..., n, i]
            for n in (0, PARTICIPANT_COUNT - 1)
        }
    for (i, first), (j, second) in combinations(enumerate(names), 2):
        quantities[f"corr log_{first} log_{second}"] = state.correlation[..., i, j]
    probability = reference_model.compute_probability(state.log_parameters, state.lapse)
    likelihoods = np.where(chose_later, probability, 1 - probability)
    quantities["log-likelihood"] = np.log(likelihoods).sum(axis=(-2, -1))
    return quantities


def run_replicate(model: str, seed: int, **options: Any) -> dict[str, float]:
    """Simulate and fit `model`, and return each true value's rank, jittered to be U(0, 1)."""
    reference_model, rng = MODELS[model], np.random.default_rng(seed)
    state = draw_prior_state(reference_model, rng)
    probability = reference_model.compute_probability(state.log_parameters, state.lapse)
    chose_later = rng.random((PARTICIPANT_COUNT, len(QUESTIONS))) < probability
    frame = pd.concat([QUESTIONS.assign(participant=str(n + 1)) for n in range(PARTICIPANT_COUNT)])
    choices = it.Choices(frame.assign(chose_later=chose_later.ravel().astype(float)), "weeks")
    with warnings.catch_warnings(action="ignore", category=it.FitWarning):
        fit = it.fit(choices, model, seed=rng, progress=False, **options)
    true_values = compute_test_quantities(reference_model, state, chose_later)
    draws = compute_test_quantities(
        reference_model, extract_posterior(fit, list(reference_model.priors)), chose_later
    )
    ranks = {
        x: ((draws[x] < true_values[x]).sum() + rng.random()) / (DRAW_COUNT + 1)
        for x in sorted(true_values)
    }
    return {"converged": fit.converged, **ranks}


def compute_uniformity_tests(table: pd.DataFrame) -> pd.DataFrame:
    """Return Kolmogorov-Smirnov p-values of the ranks in `table`, converged or not.

    `p_location` tests the ranks. `p_width` tests their distance from the middle, which shows a
    posterior that is too narrow or too wide.
    """
    ranks = table.drop(columns="converged")
    distance = (2 * ranks - 1).abs()
    return pd.DataFrame(
        {
            "mean_rank": ranks.mean(),
            "within_90%": (distance < 0.9).mean(),
            "p_location": stats.kstest(ranks, "uniform").pvalue,
            "p_width": stats.kstest(distance, "uniform").pvalue,
        }
    )


def compute_corrected_p_value(table: pd.DataFrame) -> float:
    """Return the smallest p-value for `table`, with Bonferroni's correction."""
    p = compute_uniformity_tests(table).filter(like="p_").to_numpy()
    return min(1.0, p.min() * p.size)


def main() -> int:
    """Print the tests, and fail if any rejects uniformity."""
    parser = argparse.ArgumentParser(description="Simulation-based calibration.")
    parser.add_argument("--model", choices=list(MODELS), default="noisy_coding")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--max-steps", type=int, help="by default, that of it.fit")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first replicate")
    parser.add_argument("--ranks", help="a CSV file for the ranks, rewritten after each replicate")
    arguments = parser.parse_args()
    if arguments.replicates < 2:
        parser.error(f"--replicates must be 2 or more; got {arguments.replicates}")
    options = {} if arguments.max_steps is None else {"max_steps": arguments.max_steps}
    rows = {}
    for seed in trange(arguments.seed, arguments.seed + arguments.replicates, disable=None):
        rows[seed] = run_replicate(arguments.model, seed, **options)
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("seed")
        if arguments.ranks:
            table.to_csv(arguments.ranks)
    p = compute_corrected_p_value(table)
    unconverged_count = (~table["converged"]).sum()
    status = "passes" if p >= SIGNIFICANCE_LEVEL else "FAILS"
    print(f"{arguments.model}: {PARTICIPANT_COUNT} participants, {len(QUESTIONS)} questions each")
    print(f"{len(table)} replicates, including {unconverged_count} that did not converge")
    print(compute_uniformity_tests(table).round(3).to_string())
    print(f"Corrected p = {p:.3g}: {status} at the level {SIGNIFICANCE_LEVEL}")
    return int(p < SIGNIFICANCE_LEVEL)


if __name__ == "__main__":
    sys.exit(main())
