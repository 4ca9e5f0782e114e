"""Hyperbolic discounting at a rate that depends on the amount, under the ratio rule."""

from dataclasses import replace

from intertemporal.arrays import Array, xp
from intertemporal.models.catalogue.discount_functions import K
from intertemporal.models.model import Model
from intertemporal.models.parameter import REAL, Constant, Parameter, Prior
from intertemporal.models.rules import NOISE, compute_ratio_index
from intertemporal.models.trials import Trials, is_varying
from intertemporal.units import MONEY


def _compute_index(
    trials: Trials, k: Array, m: Array, noise: Array, reference_amount: Array
) -> Array:
    def compute_log_factor(amount: Array, delay: Array) -> Array:
        relative_amount = xp.where(amount == 0, 1.0, abs(amount) / reference_amount)
        return -xp.log1p(k * relative_amount**m * delay)

    log_sooner = compute_log_factor(trials.amount_sooner, trials.delay_sooner)
    return compute_ratio_index(
        trials, log_sooner, compute_log_factor(trials.amount_later, trials.delay_later), noise
    )


def _has_varying_amounts(trials: Trials) -> bool:
    return is_varying(abs(trials.amount_later))


MAGNITUDE_EFFECT = Model(
    "magnitude_effect",
    [
        replace(K, meaning="discount rate at the reference amount"),
        Parameter(
            "m",
            "m",
            "slope of ln k on the log amount",
            support=REAL,
            prior=Prior(0, 0.4, 0.3),
            needs=(_has_varying_amounts, "later amounts of different sizes"),
        ),
        NOISE,
    ],
    index=_compute_index,
    constants=[
        Constant(
            "reference_amount",
            "x_0",
            "amount at which the rate is k",
            dimension=MONEY,
            value=1.0,
            unit=None,
        )
    ],
    formula=r"\eta z = \ln\frac{V(x, \tau_\ell)}{V(y, \tau_s)}, \quad"
    r" V(x, D) = \frac{x}{1 + k\,|x/x_0|^m D}",
    source="Vincent (2016)",
)
