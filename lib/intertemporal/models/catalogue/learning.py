"""Vieider's dynamic model, as a declaration for each reading of equation 13.

The signals are hidden, so the true likelihood is an integral over all of them. These models follow
instead the belief that each trial leaves *on average* (a mean-field approximation), and apply
equation 14 to it. `tasks.simulate_learning` runs the process itself.
"""

from dataclasses import replace
from typing import TypeVar

from intertemporal import observer
from intertemporal.arrays import Array, scan, xp
from intertemporal.models.catalogue.noisy_coding import NOISY_CODING
from intertemporal.models.model import Model
from intertemporal.models.parameter import Memory, Parameter, Prior, Quantity
from intertemporal.models.trials import Trials
from intertemporal.observer.learning import READINGS, Belief, expected_update

_Quantity = TypeVar("_Quantity", bound=Quantity)


def _compute_log_perceived_interval(
    interval: Array, mu_hat: Array, sigma_hat: Array, nu: Array, reference_rate: Array
) -> Array:
    """Return β ln(αt) without computing α, which overflows as `sigma_hat` tends to 0."""
    return xp.log(reference_rate) + observer.response_mean(interval, mu_hat, nu, sigma_hat)


def _compute_index(
    trials: Trials, mu_hat: Array, sigma_hat: Array, nu: Array, psi: Array, reference_rate: Array
) -> Array:
    interval = observer.coded_interval(trials.delay_sooner, trials.delay_later, psi)
    log_perceived = _compute_log_perceived_interval(interval, mu_hat, sigma_hat, nu, reference_rate)
    return trials.sign * (trials.log_return - log_perceived) / observer.response_sd(nu, sigma_hat)


def _compute_log_indifference(
    delay_sooner: Array,
    delay_later: Array,
    mu_hat: Array,
    sigma_hat: Array,
    nu: Array,
    psi: Array,
    reference_rate: Array,
) -> Array:
    interval = observer.coded_interval(delay_sooner, delay_later, psi)
    return -xp.exp(_compute_log_perceived_interval(interval, mu_hat, sigma_hat, nu, reference_rate))


def _build_model(reading: str) -> Model:
    def compute_beliefs(
        trials: Trials,
        alpha: Array,
        nu: Array,
        sigma: Array,
        psi: Array,
        weight: Array,
        reference_rate: Array,
    ) -> tuple[Array, ...]:
        def update_belief(state: tuple[Array, ...], interval: Array) -> Belief:
            return expected_update(Belief(*state), interval, nu, reading=reading)

        mu = observer.prior_mean(alpha, nu, sigma, reference_rate)
        intervals = observer.coded_interval(trials.delay_sooner, trials.delay_later, psi)
        return scan(update_belief, Belief(mu, sigma, weight, weight / 2), intervals)[:2]

    def label_as_initial(quantity: _Quantity) -> _Quantity:
        is_learned = quantity.name not in ("nu", "psi")
        return replace(quantity, meaning=quantity.meaning + ", before the first trial" * is_learned)

    weight = Parameter(
        "weight", "w_0", "number of trials that the first belief is worth", prior=Prior(3, 1.5, 1)
    )
    (reference_rate,) = NOISY_CODING.constants
    return Model(
        f"learning_from_{reading}",
        [*map(label_as_initial, NOISY_CODING.parameters), weight],
        index=_compute_index,
        log_indifference=_compute_log_indifference,
        memory=Memory(("mu_hat", "sigma_hat"), compute_beliefs),
        derived=[*map(label_as_initial, NOISY_CODING.derived)],
        constants=[replace(reference_rate, meaning="rate at which perceived time is discounted")],
        formula=(
            r"P_i(\text{later}) = \Phi\left(\frac{\ln\ln(x/y) - \beta_{i-1}\ln(\alpha_{i-1} t)}"
            r"{\beta_{i-1}\nu}\right)"
        ),
        source=(
            f"Vieider (2023), equations 12, 13 ({'second' if reading == 'signal' else 'first'} "
            "line) and 14"
        ),
    )


LEARNING = [_build_model(reading) for reading in READINGS]
