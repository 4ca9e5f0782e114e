"""Run emcee on a vectorised log density until its diagnostics pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from intertemporal.parallel.progress import create_progress_bar

MIN_AUTOCORRELATION_TIMES = 50
MAX_STEPS = 30_000
_MIN_WALKER_COUNT = 40
_RETAINED_DRAW_COUNT = 125
_ROUND_STEP_COUNT = 60
"""The number of steps in one round of the burn-in."""
_PROPOSAL_DF = 5
"""The degrees of freedom of the Student t proposal."""

LogDensity = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class EnsembleRun:
    """Thinned chains of shape (walker, draw, coordinate), and their diagnostics."""

    draws: np.ndarray
    step_count: int
    autocorrelation_time: float
    stuck_walker_count: int

    @property
    def failure_message(self) -> str:
        """The first failed convergence criterion with advice, or an empty string."""
        if self.stuck_walker_count:
            return "a walker is stuck; fix a flagged parameter, narrow its prior or raise max_steps"
        if not self.step_count >= MIN_AUTOCORRELATION_TIMES * self.autocorrelation_time:
            return (
                f"the chains are shorter than {MIN_AUTOCORRELATION_TIMES} autocorrelation times; "
                "raise max_steps, or fix a flagged parameter"
            )
        return ""


def sample_ensemble(
    log_density: LogDensity,
    centre: np.ndarray,
    width: np.ndarray,
    seed: int | np.random.SeedSequence | None,
    max_steps: int = MAX_STEPS,
    progress: bool = False,
) -> EnsembleRun:
    """Run emcee on the vectorised `log_density` until it converges, or for `max_steps`.

    The walkers start at the best of many normal(`centre`, `width`) points. After the burn-in,
    differential evolution alternates with independent proposals from a Student t fitted to the
    draws so far, which can cross the posterior in one step.
    """
    import emcee

    rng = np.random.default_rng(seed)
    dimension = len(centre)
    walker_count = max(_MIN_WALKER_COUNT, 4 * dimension)

    def run_steps(points: np.ndarray, step_count: int, moves: Any) -> tuple[np.ndarray, np.ndarray]:
        emcee_sampler = emcee.EnsembleSampler(
            walker_count, dimension, log_density, moves=moves, vectorize=True
        )
        random_state = np.random.RandomState(rng.integers(2**32)).get_state()
        state = emcee.State(points, random_state=random_state)
        for _ in emcee_sampler.sample(state, iterations=step_count, skip_initial_state_check=True):
            bar.update()
        return emcee_sampler.get_chain(), emcee_sampler.get_log_prob()

    with np.errstate(all="ignore"), create_progress_bar(progress, unit="step") as bar:
        candidates = rng.normal(centre, width, (25 * walker_count, dimension))
        points = candidates[np.argsort(-log_density(candidates))[:walker_count]]
        de_move, median = emcee.moves.DEMove(), -np.inf
        for _ in range(50):
            chain, log_densities = run_steps(
                points, _ROUND_STEP_COUNT, [emcee.moves.StretchMove(), de_move]
            )
            outlier_mask = _find_outlying_walkers(log_densities[-5:], dimension)
            points = chain[-1]
            replacements = rng.choice(np.flatnonzero(~outlier_mask), outlier_mask.sum())
            points[outlier_mask] = chain[-10, replacements]
            previous_median, median = median, np.median(log_densities[-1])
            if median < previous_median + 1 and not outlier_mask.any():
                break
        chain, _ = run_steps(
            points, 2 * _ROUND_STEP_COUNT, [de_move, _build_independence_move(chain)]
        )
        chain, log_densities = run_steps(
            chain[-1], min(500, max_steps), [de_move, _build_independence_move(chain)]
        )
        while (
            run := _diagnose_chain(chain, log_densities)
        ).failure_message and run.step_count < max_steps:
            step_count = min(run.step_count // 2, max_steps - run.step_count)
            extension = run_steps(chain[-1], step_count, [de_move, _build_independence_move(chain)])
            chain = np.concatenate([chain, extension[0]])
            log_densities = np.concatenate([log_densities, extension[1]])
    return run


def _build_independence_move(chain: np.ndarray) -> Any:
    """Return a Metropolis move that proposes from a Student t fitted to `chain`."""
    from emcee.moves import MHMove

    draws = chain.reshape(-1, chain.shape[-1])
    mean, dimension = draws.mean(axis=0), draws.shape[1]
    root = np.linalg.cholesky(np.atleast_2d(np.cov(draws.T)) + 1e-12 * np.eye(dimension))
    whitening = np.linalg.inv(root).T

    def propose_points(points: np.ndarray, random_state: Any) -> tuple[np.ndarray, np.ndarray]:
        scale = np.sqrt(_PROPOSAL_DF / random_state.chisquare(_PROPOSAL_DF, (len(points), 1)))
        proposed, current = scale * random_state.randn(*points.shape), (points - mean) @ whitening
        ratio = (_PROPOSAL_DF + (proposed**2).sum(axis=1)) / (
            _PROPOSAL_DF + (current**2).sum(axis=1)
        )
        return mean + proposed @ root.T, (_PROPOSAL_DF + dimension) / 2 * np.log(ratio)

    return MHMove(propose_points)


def _find_outlying_walkers(log_densities: np.ndarray, dimension: int) -> np.ndarray:
    """Return a mask of the walkers whose `log_densities` all lie far below the median."""
    return log_densities.max(axis=0) < np.median(log_densities) - (5 + dimension)


def _diagnose_chain(chain: np.ndarray, log_densities: np.ndarray) -> EnsembleRun:
    from emcee.autocorr import integrated_time

    second_half = slice(len(chain) // 2, None)
    is_constant = np.ptp(chain[second_half], axis=0).max(axis=1) == 0
    is_stuck = is_constant | _find_outlying_walkers(log_densities[second_half], chain.shape[2])
    retained_indices = np.linspace(0, len(chain) - 1, _RETAINED_DRAW_COUNT).round().astype(int)
    autocorrelation_time = float(integrated_time(chain, tol=0).max())
    return EnsembleRun(
        chain[retained_indices].swapaxes(0, 1),
        len(chain),
        autocorrelation_time,
        int(is_stuck.sum()),
    )
