"""Maximum likelihood for many participants, against SciPy's differential evolution and util-itc.

Run: pip install util-itc && python benchmarks/maximum_likelihood.py
"""

import warnings
from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution
from scipy.special import ndtr
from util_itc import util_itc

import intertemporal as it
from intertemporal.tasks.staircase import adjusting_amount

PARTICIPANT_COUNT, PEER_PARTICIPANT_COUNT = 2_000, 150
COLUMNS = ["chose_later", "amount_sooner", "delay_sooner", "amount_later", "delay_later"]


def fit_differential_evolution(trials: pd.DataFrame, acuity: float | None) -> float:
    """Return the maximum log-likelihood of `trials` under modified Rachlin and equation B4."""
    chose_later, y, _, x, delay = trials[COLUMNS].to_numpy().T
    response_sign = 2 * chose_later - 1

    def compute_cost(point: np.ndarray) -> float:
        kappa, s, *free_acuity = np.exp(point)
        index = (x / (1 + (kappa * delay) ** s) - y) / (acuity or free_acuity[0])
        return -np.log(0.01 + 0.98 * ndtr(response_sign * index)).sum()

    bounds = [(-12, 2), (-2, 2)] + ([] if acuity else [(-3, 4)])
    return -differential_evolution(compute_cost, bounds, seed=1).fun


def fit_util_itc(trials: pd.DataFrame, model_code: str) -> float:
    """Return the maximum log-likelihood of `trials` that util-itc finds, by its objective."""
    fitted = util_itc(model_code, *trials[COLUMNS].to_numpy().T)
    return -len(trials) * fitted.fun(np.log(fitted.params))


def compare_with_peer(
    choices: it.Choices, fit_peer: Callable[[pd.DataFrame], float], **options: object
) -> dict:
    """Fit all of `choices` in one call, and the first participants one by one with `fit_peer`."""
    start_time = process_time()
    fit = it.fit(choices, method="ml", rule="difference", workers=1, progress=False, **options)
    log_likelihoods = fit.participants()["log_likelihood"]
    library_seconds = (process_time() - start_time) / len(log_likelihoods)
    trial_tables = [trials for _, trials in choices.frame.groupby("participant", sort=False)][
        :PEER_PARTICIPANT_COUNT
    ]
    start_time = process_time()
    peer_log_likelihoods = np.array([fit_peer(trials) for trials in trial_tables])
    peer_seconds = (process_time() - start_time) / len(trial_tables)
    differences = log_likelihoods.to_numpy()[: len(trial_tables)] - peer_log_likelihoods
    return {
        "library (ms)": 1e3 * library_seconds,
        "peer (ms)": 1e3 * peer_seconds,
        "times faster": peer_seconds / library_seconds,
        "library lower": (differences < -0.01).sum(),
        "library higher": (differences > 0.01).sum(),
        "min difference": differences.min(),
    }


def main() -> None:
    warnings.simplefilter("ignore")  # Flags on single participants, and the peers' overflows.
    rng = np.random.default_rng(4)
    truth = {
        "kappa": np.exp(rng.uniform(-9, -2.3, PARTICIPANT_COUNT)),
        "s": rng.lognormal(0, 0.3, PARTICIPANT_COUNT),
    }
    choices = adjusting_amount(
        "modified_rachlin", truth | {"acuity": 4, "lapse": 0.01}, "days", seed=4
    )
    rachlin = {"model": "modified_rachlin"}
    rows = {
        "evolution, acuity 4": compare_with_peer(
            choices, partial(fit_differential_evolution, acuity=4), fixed={"acuity": 4}, **rachlin
        ),
        "evolution, acuity free": compare_with_peer(
            choices, partial(fit_differential_evolution, acuity=None), **rachlin
        ),
    }
    for model_code, model in {"E": "exponential", "H": "hyperbolic", "GH": "hyperboloid"}.items():
        fit_peer = partial(fit_util_itc, model_code=model_code)
        rows[f"util-itc, {model}"] = compare_with_peer(
            choices, fit_peer, model=model, link="logit", fixed={"lapse": 0}
        )
    print(pd.DataFrame.from_dict(rows, "index").round(3).to_string())


if __name__ == "__main__":
    main()
