"""Vieider's static model, as a declaration."""

from intertemporal import observer
from intertemporal.arrays import Array
from intertemporal.models.model import Model
from intertemporal.models.parameter import RATE_PRIOR, Constant, Derived, Parameter, Prior
from intertemporal.models.trials import NEEDS_VARYING_INTERVALS, Trials
from intertemporal.units import RATE, TIME


def _compute_index(trials: Trials, alpha: Array, nu: Array, sigma: Array, psi: Array) -> Array:
    interval = observer.coded_interval(trials.delay_sooner, trials.delay_later, psi)
    return trials.sign * observer.choice_index(trials.log_return, interval, alpha, nu, sigma)


def _compute_log_indifference(
    delay_sooner: Array, delay_later: Array, alpha: Array, nu: Array, sigma: Array, psi: Array
) -> Array:
    interval = observer.coded_interval(delay_sooner, delay_later, psi)
    return -observer.felt_wait(interval, alpha, nu, sigma)


def _has_immediate_and_delayed_starts(trials: Trials) -> bool:
    return bool((trials.delay_sooner == 0).any() and (trials.delay_sooner > 0).any())


NOISY_CODING = Model(
    "noisy_coding",
    [
        Parameter(
            "alpha",
            r"\alpha",
            "impatience",
            dimension=RATE,
            prior=RATE_PRIOR,
            needs=NEEDS_VARYING_INTERVALS,
        ),
        Parameter(
            "nu", r"\nu", "coding noise", prior=Prior(-0.5, 1, 1), needs=NEEDS_VARYING_INTERVALS
        ),
        Parameter(
            "sigma",
            r"\sigma",
            "width of the prior over log delays",
            prior=Prior(0, 1, 1),
            needs=NEEDS_VARYING_INTERVALS,
        ),
        Parameter(
            "psi",
            r"\psi",
            "time added to a wait that starts now",
            dimension=TIME,
            prior=Prior(-2, 2, 2.5),
            needs=(_has_immediate_and_delayed_starts, "both immediate and delayed sooner options"),
        ),
    ],
    index=_compute_index,
    log_indifference=_compute_log_indifference,
    derived=[
        Derived("beta", r"\beta", "weight of the signal", function=observer.evidence_weight),
        Derived(
            "mu",
            r"\mu",
            "prior mean of the log delay",
            dimension=TIME.logged,
            function=observer.prior_mean,
        ),
        Derived(
            "present_bias",
            r"(\alpha\psi)^\beta",
            "drop in the log discount factor just after the present",
            function=observer.present_bias,
        ),
    ],
    constants=[
        Constant(
            "reference_rate",
            r"\rho",
            "rate at which perceived time is discounted; it affects only μ",
            dimension=RATE,
            value=1.0,
            unit="years",
        )
    ],
    formula=r"P(\text{later}) = \Phi\left(\frac{\ln\ln(x/y) - \beta\ln(\alpha t)}{\beta\nu}\right)",
    source="Vieider (2023), equation 14",
)
