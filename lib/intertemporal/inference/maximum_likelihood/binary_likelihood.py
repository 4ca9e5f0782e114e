"""The likelihood of binary choices, with its lapse and the search for narrow peaks."""

import numpy as np

from intertemporal.inference.maximum_likelihood.likelihood import (
    AnalyticLikelihood,
    BatchLikelihood,
    Derivatives,
    Differentiator,
    sum_outer_products,
)
from intertemporal.inference.maximum_likelihood.search_box import SearchBox, generate_lattice
from intertemporal.models.observation import BinaryChoice

PROFILED_LAPSES = (0.01, 0.025, 0.05)
"""The lapses over which intervals are profiled if the estimate uses the first, the default."""
_PEAK_LOG_LIKELIHOOD_MARGIN = 4.0
_INDEX_FACTORS = np.array([2.5, 10.0, 100.0])
_SEGMENT_DENSITY = 12
_COARSE_RADIUS, _FINE_RADIUS = 2.5, 0.3
_MIN_UNCERTAIN_COUNT = 6
_MAX_EAGER_JACOBIAN_SIZE = 30_000


class BinaryLikelihood(AnalyticLikelihood):
    """The likelihood of choices under a fixed lapse. The terms are the choice indices."""

    def evaluate_points(self, points: np.ndarray) -> tuple[np.ndarray, Differentiator]:
        """Return the log-likelihoods, and a differentiator that reuses their probabilities."""
        if self.space.fixed["lapse"] == 0:
            return super().evaluate_points(points)
        # With few rows a call of the model is mostly overhead, so it includes the Jacobian.
        if points.size * self.cells.count.shape[1] < _MAX_EAGER_JACOBIAN_SIZE:
            index, *jacobian = self.compute_terms_and_jacobian(points)
        else:
            index, jacobian = self.compute_terms(points), []
        totals, probabilities = self._evaluate_lapses(index)
        best = totals.argmax(axis=0)
        arrays = index, self._get_lapses()[best, None], probabilities[best, np.arange(len(best))]
        return totals.max(axis=0), self._bind_derivatives(
            BinaryLikelihood._differentiate_probability, points, *arrays, *jacobian
        )

    def _differentiate_probability(
        self,
        points: np.ndarray,
        index: np.ndarray,
        lapse: np.ndarray,
        probability: np.ndarray,
        jacobian: np.ndarray | None = None,
    ) -> Derivatives:
        derivatives = BinaryChoice(self.space.model.observation.link).compute_information(
            index, self.cells.responses, {"lapse": lapse}, probability
        )
        jacobian = self.compute_jacobian(points, index) if jacobian is None else jacobian
        return self._apply_chain_rule(jacobian, derivatives)

    def _get_lapses(self) -> np.ndarray:
        return np.array([self.space.fixed["lapse"]])

    def _evaluate_lapses(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log-likelihoods and the probabilities, with a first axis for the lapse."""
        lapses = self._get_lapses().reshape(-1, *[1] * index.ndim)
        probabilities = self.space.model.observation.link.probability(
            self.apply_signs(index), lapses
        )
        return BatchLikelihood.compute_log_likelihood(self, np.log(probabilities)), probabilities

    def count_informative_trials(self, terms: np.ndarray) -> np.ndarray:
        """Return the sum of 4P(1 - P) over the trials of each row."""
        cdf = self.space.model.observation.link.cdf(terms)
        return np.nansum(4 * cdf * (1 - cdf) * self.cells.count, axis=1)

    def profile_nuisance(self) -> BatchLikelihood:
        """Return the likelihood profiled over `PROFILED_LAPSES`, if the lapse is the default."""
        has_default_lapse = self.space.fixed["lapse"] == PROFILED_LAPSES[0]
        return _LapseProfiledLikelihood(**vars(self)) if has_default_lapse else self

    def apply_signs(self, index: np.ndarray) -> np.ndarray:
        """Return `index` with the sign that is positive where a choice is predicted correctly."""
        return self.space.model.observation.compute_response_sign(self.cells.responses) * index

    def find_narrow_peaks(
        self, maxima: np.ndarray, log_likelihood: np.ndarray, box: SearchBox
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return starts with less noise than `maxima`, and a mask of the rows they may improve.

        With a lapse, a few errors can be noise, or else lapses of a participant with almost no
        noise. The second explanation is a narrow peak, which the lattice of starts misses.
        """
        if self.space.fixed["lapse"] == 0:
            return super().find_narrow_peaks(maxima, log_likelihood, box)
        (index, jacobian), count = self.compute_terms_and_jacobian(maxima), self.cells.count
        # The direction that best scales all indices equally. For most models it reduces the noise.
        target = jacobian @ np.where(np.isfinite(index), index, 0)[..., None]
        direction = (np.linalg.pinv(jacobian @ jacobian.mT, hermitian=True) @ target)[..., 0]
        # If the maximum is itself a step function, shrink the indices until some are near 0.
        distances = np.sort(np.where(count > 0, np.abs(index), np.inf), axis=1)
        distance = distances[:, :_MIN_UNCERTAIN_COUNT][:, -1:]
        shrinkage = np.nan_to_num(1.5 / distance).clip(1e-4, 1)
        weights = 0.6 * count * np.nan_to_num(np.exp(-((shrinkage * index) ** 2) / 2))
        information = sum_outer_products(jacobian, weights * shrinkage**2)
        eigenvalues, axes = np.linalg.eigh(information + np.diag(box.width**-2.0))
        lattice = generate_lattice(maxima.shape[1], _SEGMENT_DENSITY)
        offsets = (lattice @ (axes / np.sqrt(eigenvalues.clip(1e-9))[:, None]).mT).swapaxes(0, 1)
        unit_vector = np.nan_to_num(direction / np.linalg.norm(direction, axis=1, keepdims=True))
        offsets -= (offsets * unit_vector).sum(axis=-1, keepdims=True) * unit_vector

        factors = _INDEX_FACTORS[:, None, None] * shrinkage
        best = maxima[:0].reshape(0, *maxima.shape)
        stages = (_COARSE_RADIUS, offsets), (_FINE_RADIUS, offsets[: len(offsets) // 3])
        for radius, stage_offsets in stages:
            origin = best[-1] if len(best) else maxima
            path = np.clip(origin + radius * stage_offsets, *box.bounds)
            candidates = np.concatenate([best, self._minimize_error_count(path)])
            blocks = self.split_blocks(candidates, len(maxima))
            indices = (self.apply_signs(self.compute_terms(block)) for block in blocks)
            scores = [[self._approximate_log_likelihood(c * x) for c in factors] for x in indices]
            best = candidates[np.concatenate(scores, axis=1).argmax(axis=1), np.arange(len(maxima))]
        peaks = self.compute_log_likelihood(factors * self.compute_terms(best))
        starts = np.clip(best + np.log(factors) * direction.clip(-2, 2), *box.bounds)
        return starts, peaks.max(axis=0) > log_likelihood - _PEAK_LOG_LIKELIHOOD_MARGIN

    def _minimize_error_count(self, path: np.ndarray) -> np.ndarray:
        """Return, for each segment of `path`, its point with the fewest mispredicted choices.

        The indices are interpolated linearly, so sorting their zeros finds even the narrowest gap.
        """
        fractions, index = [], self.apply_signs(self.compute_terms(path[:1]))
        for block in self.split_blocks(path[1:], path.shape[1]):
            index = np.concatenate([index[-1:], self.apply_signs(self.compute_terms(block))])
            zeros = index[:-1] / (index[:-1] - index[1:])
            is_crossing = (zeros > 0) & (zeros < 1)
            zeros = np.where(is_crossing, zeros, 1.0)
            offsets = np.arange(0, zeros.size, zeros.shape[-1]).reshape(*zeros.shape[:-1], 1)
            order = zeros.argsort(axis=-1) + offsets
            change = np.copysign(is_crossing * self.cells.count, index[1:])
            padding = np.zeros(offsets.shape)
            edges = np.concatenate([padding, zeros.take(order), padding + 1], -1)
            gains = np.concatenate([padding, change.take(order).cumsum(-1)], -1)
            best = (gains + np.diff(edges) / 2).argmax(axis=-1)[..., None]  # Ties: the widest gap.
            fractions.append(sum(np.take_along_axis(edges, best + i, -1) for i in (0, 1)) / 2)
        return path[:-1] + np.concatenate(fractions) * np.diff(path, axis=0)

    def _approximate_log_likelihood(self, signed_index: np.ndarray) -> np.ndarray:
        """Return a cheap approximation for ranking points.

        ln P is taken as a parabola in the index, truncated at 0 and at the logarithm of the lapse.
        """
        deficit = np.clip(1.5 - signed_index, 0, np.sqrt(-np.log(self.space.fixed["lapse"]) / 0.3))
        total = np.einsum("...c,...c->...", np.square(deficit, out=deficit), self.cells.count)
        return np.where(np.isnan(total), -np.inf, -0.3 * total)


class _LapseProfiledLikelihood(BinaryLikelihood):
    """The log-likelihood at whichever of `PROFILED_LAPSES` maximises it."""

    def _get_lapses(self) -> np.ndarray:
        return np.array(PROFILED_LAPSES)

    def compute_log_likelihood(self, terms: np.ndarray) -> np.ndarray:
        return self._evaluate_lapses(terms)[0].max(axis=0)
