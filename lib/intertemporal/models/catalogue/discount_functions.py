"""The classical discount functions f(D), each declared by its logarithm."""

from dataclasses import replace

from intertemporal.arrays import xp
from intertemporal.models.model import Model
from intertemporal.models.parameter import PROPORTION, RATE_PRIOR, Parameter, Prior
from intertemporal.models.trials import Trials
from intertemporal.units import RATE, Dimension

K = Parameter("k", "k", "discount rate", dimension=RATE, prior=RATE_PRIOR)
KAPPA = replace(K, name="kappa", symbol=r"\kappa")
MUDDLED_K = replace(K, meaning="muddled discount rate", dimension=Dimension(time=-1, power="s"))
S = Parameter("s", "s", "sensitivity to time", prior=Prior(0, 0.5, 0.5))


def _is_beta_identified(trials: Trials) -> bool:
    """Return whether `trials` separate β, the intercept of ln f, from its slope k."""
    has_varying_delays = (
        trials.delay_sooner.any() or trials.delay_later.min() < trials.delay_later.max()
    )
    return bool((trials.delay_sooner == 0).any() and has_varying_delays)


DISCOUNT_FUNCTIONS = [
    Model(
        "exponential",
        [K],
        log_discount=lambda delay, k: -k * delay,
        formula=r"f(D) = e^{-kD}",
        source="Samuelson (1937)",
    ),
    Model(
        "hyperbolic",
        [K],
        log_discount=lambda delay, k: -xp.log1p(k * delay),
        formula=r"f(D) = \frac{1}{1 + kD}",
        source="Mazur (1987)",
    ),
    Model(
        "modified_rachlin",
        [KAPPA, S],
        log_discount=lambda delay, kappa, s: -xp.log1p((kappa * delay) ** s),
        formula=r"f(D) = \frac{1}{1 + (\kappa D)^s}",
        source="Vincent and Stewart (2020), equation 7",
    ),
    Model(
        "rachlin",
        [MUDDLED_K, S],
        log_discount=lambda delay, k, s: -xp.log1p(k * delay**s),
        formula=r"f(D) = \frac{1}{1 + kD^s}",
        source="Rachlin (2006)",
    ),
    Model(
        "constant_sensitivity",
        [KAPPA, S],
        log_discount=lambda delay, kappa, s: -((kappa * delay) ** s),
        formula=r"f(D) = e^{-(\kappa D)^s}",
        source="Ebert and Prelec (2007)",
    ),
    Model(
        "power_exponential",
        [MUDDLED_K, S],
        log_discount=lambda delay, k, s: -k * delay**s,
        formula=r"f(D) = e^{-kD^s}",
        source="Takahashi, Oono and Radford (2008)",
    ),
    Model(
        "hyperboloid",
        [K, replace(S, meaning="exponent of the hyperbola", prior=Prior(0, 1, 0.5))],
        log_discount=lambda delay, k, s: -s * xp.log1p(k * delay),
        formula=r"f(D) = \frac{1}{(1 + kD)^s}",
        source="Myerson and Green (1995)",
    ),
    Model(
        "quasi_hyperbolic",
        [
            # No upper bound of 1, so that an estimate can show no present bias, or future bias.
            Parameter(
                "beta",
                r"\beta",
                "weight of any payment that is not immediate",
                prior=Prior(-0.1, 0.15, 0.2),
                needs=(
                    _is_beta_identified,
                    "an immediate option and two different pairs of delays",
                ),
            ),
            K,
        ],
        log_discount=lambda delay, beta, k: xp.log(beta) - k * delay,
        formula=r"f(0) = 1, \quad f(D) = \beta e^{-kD}",
        source="Phelps and Pollak (1968); Laibson (1997)",
    ),
    Model(
        "double_exponential",
        [
            Parameter(
                "omega",
                r"\omega",
                "weight of the faster rate",
                support=PROPORTION,
                prior=Prior(0, 1.25, 1),
            ),
            replace(K, name="k1", symbol="k_1", meaning="faster rate", exceeds="k2"),
            replace(K, name="k2", symbol="k_2", meaning="slower rate"),
        ],
        log_discount=lambda delay, omega, k1, k2: xp.logaddexp(
            xp.log(omega) - k1 * delay, xp.log1p(-omega) - k2 * delay
        ),
        formula=r"f(D) = \omega e^{-k_1 D} + (1 - \omega) e^{-k_2 D}, \quad k_1 > k_2",
        source="McClure, Ericson, Laibson, Loewenstein and Cohen (2007)",
    ),
]
