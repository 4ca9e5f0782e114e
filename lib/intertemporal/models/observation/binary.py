"""The choice between the sooner and the later option."""

import numpy as np

from intertemporal.arrays import Array, is_jax
from intertemporal.models.observation.base import ObservationModel, Responses
from intertemporal.models.parameter import Values


class BinaryChoice(ObservationModel):
    """P(later) = ε + (1 - 2ε) F(z), for the lapse ε, the link F and the choice index z."""

    name = "binary"
    response_columns = ("chose_later",)
    response_values = (0.0, 1.0)

    def compute_response_sign(self, responses: Responses) -> Array:
        """Return +1 for later and -1 for sooner. The link is symmetric, so P = F(sign · z)."""
        return 2 * responses["chose_later"] - 1

    def compute_log_density(self, index: Array, responses: Responses, values: Values) -> Array:
        """Return ln P of each choice."""
        signed_index = self.compute_response_sign(responses) * index
        return self.link.log_probability(signed_index, values["lapse"])

    def sample_responses(self, index: Array, values: Values, rng: np.random.Generator) -> Responses:
        """Return 1 for later and 0 for sooner."""
        return {"chose_later": sample_choices(self.compute_probability_later(index, values), rng)}

    def compute_information(
        self, index: Array, responses: Responses, values: Values, probability: Array = None
    ) -> tuple[Array, Array]:
        """Return P'/P of each choice, and the information P'² / (P(1 - P)).

        `probability` is the P of each choice, if the caller has already computed it.
        """
        link, lapse, sign = self.link, values["lapse"], self.compute_response_sign(responses)
        signed_index = sign * index
        if np.all(lapse > 0):  # Neither probability underflows, so one cdf serves both.
            slope = (1 - 2 * lapse) * np.exp(link.log_pdf(signed_index))
            if probability is None:
                probability = link.probability(signed_index, lapse)
            chosen_score, rejected_score = slope / probability, slope / (1 - probability)
        else:
            log_slope = np.log1p(-2 * lapse) + link.log_pdf(signed_index)
            chosen_score, rejected_score = (
                np.exp(log_slope - link.log_probability(x, lapse))
                for x in (signed_index, -signed_index)
            )
        return sign * chosen_score, chosen_score * rejected_score

    def compute_fast_log_density(self, index: Array, responses: Responses, values: Values) -> Array:
        """Return ln P of each choice from one exponential and one logarithm."""
        from intertemporal.models.observation.binary_kernel import compute_log_probability

        lapse, signed_index = values["lapse"], self.compute_response_sign(responses) * index
        if not is_jax(lapse):
            lapse = np.float32(lapse) if lapse else None
        return compute_log_probability(self.link.name, signed_index, lapse)


def sample_choices(probability_later: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return whether each simulated choice is the later option."""
    return rng.random(probability_later.shape) < probability_later
