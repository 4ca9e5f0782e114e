"""Parallel chains, and their warm-up."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from intertemporal.errors import InputError
from intertemporal.inference.hierarchical.compilation import compile_cached
from intertemporal.inference.hierarchical.density import Priors
from intertemporal.inference.hierarchical.estimator import CHAIN_COUNT
from intertemporal.inference.hierarchical.initialization import (
    build_initial_tuning,
    sample_initial_state,
    select_source_chains,
)
from intertemporal.inference.hierarchical.kernel import (
    ChainState,
    RandomInputs,
    StepRecord,
    Tuning,
    advance_chain,
)
from intertemporal.inference.hierarchical.likelihood import Likelihood, build_layout
from intertemporal.inference.hierarchical.ridge import Ridge
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.models.observation import Responses

STEPS_PER_BLOCK = 25
WARMUP_WINDOWS = (1, 1, 2, 4, 6)
"""The blocks of steps in each stage of the warm-up."""
_SMALL_STUDY_CELL_COUNT = 16_000
"""With fewer cells than this, steps cost so little that the warm-up is lengthened."""


def _to_float32(tree: Any) -> Any:
    return jax.tree.map(lambda x: np.asarray(x, np.float32), tree)


class Chains:
    """Chains that share one tuning. Their draws do not depend on the number of cores.

    Every step advances `progress_bar`, and a warm-up adds its steps to the bar's total.
    """

    def __init__(
        self, hierarchy: Hierarchy, responses: Responses, seed: int, progress_bar: Any
    ) -> None:
        self._progress_bar = progress_bar
        self._rngs = np.random.default_rng(seed).spawn(CHAIN_COUNT)
        self._likelihood = Likelihood.from_hierarchy(hierarchy)
        priors = Priors.build(hierarchy)
        self._layout = build_layout(hierarchy, responses)
        self._participant_mask = priors.participant_mask
        self._tuning = _to_float32(build_initial_tuning(self._layout, priors))
        self._states = [
            _to_float32(sample_initial_state(self._likelihood, self._layout, priors, rng))
            for rng in self._rngs
        ]
        with jax.enable_x64(False):
            self._constants = jax.device_put((self._layout, _to_float32(priors)))
            self._advance_chain = self._compile_kernel()

    def _compile_kernel(self) -> Callable[..., tuple[ChainState, StepRecord]]:
        (layout, priors), state = self._constants, self._states[0]
        try:
            source = self._likelihood.lower_to_text(layout, priors.loadings[:, 0])
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            raise InputError(
                f"The hierarchical fit cannot differentiate {self._likelihood.model.name}. Write "
                "its functions, and those of any observation model, with intertemporal.xp in place "
                "of numpy or math, and with xp.where in place of if."
            ) from error
        randoms = RandomInputs.generate(np.random.default_rng(0), state, STEPS_PER_BLOCK)
        arguments = layout, priors, self._tuning, state, randoms
        output_tree = jax.tree.structure((state, StepRecord._make([0] * len(StepRecord._fields))))
        return compile_cached(
            partial(advance_chain, self._likelihood), arguments, output_tree, source
        )

    def run_blocks(self, block_count: int, select_output: Callable[[int, StepRecord], Any]) -> Any:
        """Advance each chain, and join each block's `select_output` as (chain, step, ...)."""

        def run_block(chain: int, block: int) -> Any:
            randoms = RandomInputs.generate(self._rngs[chain], self._states[chain], STEPS_PER_BLOCK)
            state, record = self._advance_chain(
                *self._constants, self._tuning, self._states[chain], randoms
            )
            self._states[chain] = state
            return jax.tree.map(
                np.array, select_output(block, StepRecord(*map(np.asarray, record)))
            )

        outputs = []
        with ThreadPoolExecutor(min(CHAIN_COUNT, os.cpu_count() or 1)) as pool:
            # Block by block, so that an interrupt takes effect soon.
            for block in range(block_count):
                block_outputs = pool.map(run_block, range(CHAIN_COUNT), [block] * CHAIN_COUNT)
                outputs.append(jax.tree.map(lambda *x: np.stack(x), *block_outputs))
                self._progress_bar.update(STEPS_PER_BLOCK)
        return jax.tree.map(lambda *x: np.concatenate(x, axis=1), *outputs)

    def warm_up(self, windows: tuple[int, ...] = WARMUP_WINDOWS) -> None:
        """Estimate the whitening and the metric in stages, then adapt and freeze the step sizes."""
        length_factor = int(np.clip(_SMALL_STUDY_CELL_COUNT // np.prod(self._layout.shape), 1, 4))
        block_counts = [count if count == 1 else count * length_factor for count in windows]
        self._progress_bar.total += STEPS_PER_BLOCK * (sum(block_counts) + 2 * length_factor)
        for stage, block_count in enumerate(block_counts):
            is_initial = block_count == 1
            record = self.run_blocks(block_count, partial(_thin_record, -(-block_count // 8)))
            if not is_initial:
                sources = select_source_chains(record.log_target)
                self._states = [self._states[chain] for chain in sources]
                record = StepRecord(*(x[np.unique(sources)] for x in record))
            retained = jax.tree.map(lambda x: np.concatenate(x[:, x.shape[1] // 5 :]), record)
            ridge = self._tuning.ridge
            # The last stage keeps its ridge, since the rest of the tuning has to fit that.
            if not (is_initial or self._likelihood.model.memory) and stage < len(windows) - 1:
                effects = retained.effects.swapaxes(0, 1).astype(float)
                with np.errstate(all="ignore"):
                    ridge = Ridge.from_draws(
                        self._likelihood, self._layout, effects, len(ridge.regression)
                    )
                ridge = ridge._replace(weight=ridge.weight * self._participant_mask)
            self._tuning = _to_float32(
                Tuning(*_estimate_quadratic(retained), _estimate_metric(retained), ridge, 0.3)
            )
        self._tuning = self._tuning._replace(adaptation_rate=np.float32(0.1))
        self.run_blocks(2 * length_factor, lambda *_: ())
        self._tuning = self._tuning._replace(adaptation_rate=np.float32(0))
        steps = (
            np.mean([s.participant_log_step for s in self._states], axis=0),
            np.median([s.population_log_step for s in self._states]),
        )
        self._states = [ChainState(*state[:2], *_to_float32(steps)) for state in self._states]


def _thin_record(interval: int, _: int, record: StepRecord) -> StepRecord:
    return StepRecord(*(x[::interval] for x in record))


def _estimate_quadratic(record: StepRecord) -> tuple[np.ndarray, np.ndarray]:
    """Return each participant's mean curvature H, and the corresponding slope b.

    By Stein's identity, H is the covariance between the gradients of the log-likelihood and of
    the log posterior. That H makes the population depend least on the whitened participants.
    """
    root = record.root.astype(float)
    mean_root = np.linalg.cholesky((root @ root.mT).mean(axis=0))
    inverse = np.linalg.inv(root)
    # The identity holds at each population, and is noisiest where that is narrow.
    weight = 1 / ((inverse @ mean_root) ** 2).sum(axis=(1, 2), keepdims=True)
    weight, inverse = (x.astype(np.float32) for x in (weight / weight.sum(), inverse.mT))
    total = record.gradient + inverse[..., :1] * record.w_gradient[:, None] / record.scales
    score = total - inverse @ record.w / record.scales
    gradient = (weight * total).sum(axis=0)
    moment = (weight * (total - gradient)).transpose(2, 1, 0) @ score.transpose(2, 0, 1)
    # Negative curvature is dropped, in coordinates where the population is round.
    eigenvalues, axes = np.linalg.eigh(
        mean_root.T @ np.nan_to_num(moment + moment.mT, posinf=0, neginf=0) @ mean_root / 2
    )
    axes = np.linalg.inv(mean_root).T @ axes
    curvature = np.moveaxis((axes * eigenvalues.clip(0, 1e5)[:, None]) @ axes.mT, 0, -1)
    centre = (weight * record.unshifted[:, : len(mean_root)]).sum(axis=0)
    return curvature, gradient + np.einsum("ijp,jp->ip", curvature, centre)


def _estimate_metric(record: StepRecord) -> np.ndarray:
    """Return a root of the population's covariance at fixed z, from that of its gradient."""
    gradients = record.population_gradient.astype(float)
    gradients -= np.median(gradients, axis=0)
    covariance_weight = len(gradients) / sum(gradients.shape)
    # A few huge gradients from a rarely visited region would make every step tiny.
    for _ in range(4):
        information = gradients.T @ gradients / len(gradients)
        information = covariance_weight * information + (1 - covariance_weight) * np.diag(
            information.diagonal() + 1e-3
        )
        root = np.linalg.cholesky(np.linalg.inv(information))
        length = np.linalg.norm(gradients @ root, axis=1, keepdims=True)
        gradients /= np.maximum(1, length / (2 * np.median(length) + 1e-9))
    return root
