import mpmath
import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.models import CATALOGUE
from intertemporal.models.predict import compute_indifference_ratio

OBSERVER_VALUES = {
    "alpha": 0.4300946406,
    "nu": 0.6,
    "sigma": 0.8,
    "psi": 0.02,
}  # in years; μ = -1.5
HYPERBOLIC_VALUES = {"k": 2, "noise": 0.3}


def build_choices(*rows, **columns):
    return it.Choices(pd.DataFrame(rows, columns=OFFER_COLUMNS).assign(**columns), "years")


TWO_TRIALS = build_choices((40, 0, 50, 0.25), (40, 0.25, 50, 0.5))


@pytest.mark.parametrize("unit", ["years", "days", "seconds"])
def test_choice_probability_matches_reference_values(unit):
    actual = it.choice_probability(
        TWO_TRIALS.to_unit(unit), "noisy_coding", OBSERVER_VALUES, unit="years"
    )
    assert actual == pytest.approx([0.3753860258, 0.4249080348], abs=1e-9)


def test_discount_factor_matches_reference_values():
    actual = it.discount_factor("noisy_coding", OBSERVER_VALUES, [0.25, 1e-14, 0], unit="years")
    assert actual == pytest.approx([0.7771756145, 0.9534593580, 1], abs=1e-9)
    indifference_ratio = compute_indifference_ratio(
        CATALOGUE["noisy_coding"], OBSERVER_VALUES, 0, 0.25, -50
    )
    assert indifference_ratio == pytest.approx(0.7771756145, abs=1e-6)


def test_derived_quantities_match_reference_values():
    model = CATALOGUE["noisy_coding"]
    actual = model.derive(OBSERVER_VALUES | model.constant_values("years"))
    expected = [0.64, -1.5, -np.log(0.9534593580)]
    assert [actual[x] for x in ("beta", "mu", "present_bias")] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("lapse", [0, 0.02])
def test_dominated_offers_depend_only_on_lapse(lapse):
    later_dominant = [(0, 50), (-50, 0), (-50, -40), (-50, -50), (-5, 5)]
    sooner_dominant = [(50, 0), (0, -50), (50, 40), (50, 50), (5, -5)]
    design = build_choices(*((y, 0, x, 1) for y, x in [*later_dominant, *sooner_dominant, (0, 0)]))
    actual = it.choice_probability(design, "noisy_coding", OBSERVER_VALUES | {"lapse": lapse})
    assert actual == pytest.approx([1 - lapse] * 5 + [lapse] * 5 + [0.5])


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("lapse", [0, 1e-200, 0.01])
@pytest.mark.parametrize("noise", [1, 0.1, 0.01, 1e-4, 1e-8])
def test_log_likelihood_tail_accuracy(link, lapse, noise):
    choices = build_choices(*[(40, 0, 50, 1)] * 2, chose_later=[1, 0])
    values = {"k": 1, "noise": noise, "lapse": lapse}
    cdf = mpmath.ncdf if link == "probit" else mpmath.sigmoid
    with mpmath.workdps(60):
        z = (mpmath.log(1.25) - 1) / noise
        expected = [float(mpmath.log(lapse + (1 - 2 * lapse) * cdf(x))) for x in (z, -z)]
    actual = it.log_likelihood(choices, "exponential", values, link=link)
    assert actual == pytest.approx(expected, rel=1e-12, abs=1e-15)


def test_noisy_coding_tail_accuracy():
    values = {"alpha": 1e4, "nu": 0.001, "sigma": 1, "psi": 0}
    with mpmath.workdps(60):
        beta = 1 / (1 + mpmath.mpf(0.001) ** 2)
        z = (mpmath.log(mpmath.log(1.25)) - beta * mpmath.log(1e4)) / (beta * 0.001)
        expected = float(mpmath.log(mpmath.ncdf(z)))
    actual = it.log_likelihood(build_choices((40, 0, 50, 1), chose_later=1), "noisy_coding", values)
    assert actual == pytest.approx([expected], rel=1e-12)


@pytest.mark.parametrize("name", ["exponential", "double_exponential"])
def test_log_likelihood_is_accurate_when_value_underflows(name):
    values = {"k": 1} if name == "exponential" else {"omega": 0.5, "k1": 2, "k2": 1}
    choices = build_choices((40, 2000, 50, 2001), chose_later=1)
    actual = it.log_likelihood(choices, name, values | {"noise": 1}, link="logit")
    assert actual == pytest.approx([-np.log(1 + np.e / 1.25)])


def test_log_likelihood_broadcasts_grid_and_is_zero_for_missed_trial():
    choices = build_choices(*[(40, 0, 50, 1)] * 2, chose_later=[1, None])
    grid = {"k": [[0.25], [1.5]], "noise": 1}  # 50 is then worth 40, and 20
    actual = it.log_likelihood(choices, "hyperbolic", grid, link="logit")
    assert actual == pytest.approx(np.log([[1 / 2, 1], [1 / 3, 1]]))


def test_parameter_table_is_matched_by_participant():
    choices = build_choices(*[(40, 0, 50, 1)] * 3, participant=["b", "a", "b"])
    table = pd.DataFrame({"k": [0.25, 1.5], "noise": 1}, index=["a", "b"])
    actual = it.choice_probability(choices, "hyperbolic", table, link="logit")
    assert actual == pytest.approx([1 / 3, 1 / 2, 1 / 3])
    with pytest.raises(it.InputError, match="no row for participant 'b'"):
        it.choice_probability(choices, "hyperbolic", table.head(1))


@pytest.mark.parametrize(
    ("model", "values", "options", "message"),
    [
        (
            "hyperbolc",
            HYPERBOLIC_VALUES,
            {},
            "Unknown model 'hyperbolc'. Did you mean 'hyperbolic'",
        ),
        ("hyperbolic", HYPERBOLIC_VALUES, {"unit": "fortnights"}, "Unknown time unit.*Use one of"),
        ("hyperbolic", {"kk": 1}, {}, "Unknown hyperbolic parameter 'kk'. Did you mean 'k'"),
        ("hyperbolic", {"k": 1}, {}, "needs a value for noise. Add it"),
        ("hyperbolic", [1, 0.3], {}, "Give a dict that names k"),
        ("hyperbolic", HYPERBOLIC_VALUES | {"k": -1}, {}, "k is -1.*from 0 to inf"),
        ("hyperbolic", HYPERBOLIC_VALUES | {"k": "steep"}, {}, "Give it as a number"),
        ("hyperbolic", HYPERBOLIC_VALUES | {"k": [1, 2, 3]}, {}, "3 values for 2 trials"),
        ("hyperbolic", HYPERBOLIC_VALUES | {"lapse": 0.6}, {}, "from 0 to 0.5"),
        ("hyperbolic", HYPERBOLIC_VALUES, {"link": "cauchit"}, "Unknown link.*probit, logit"),
        ("double_exponential", {"k1": 1, "k2": 2}, {}, "k1 must not be below k2"),
        ("noisy_coding", OBSERVER_VALUES | {"psi": -0.1}, {}, "psi is -0.1.*from 0"),
        ("noisy_coding", OBSERVER_VALUES | {"mu": 0}, {}, "derives mu.*Set alpha"),
        (
            "noisy_coding",
            OBSERVER_VALUES | {"nu": 0, "sigma": 0},
            {},
            "undefined.*into the interior",
        ),
        ("noisy_coding", OBSERVER_VALUES, {"rule": "difference"}, "choice rule of its own"),
    ],
)
def test_invalid_parameters_raise(model, values, options, message):
    with pytest.raises(it.InputError, match=message):
        it.choice_probability(TWO_TRIALS, model, values, **options)


@pytest.mark.parametrize("function", [it.choice_probability, it.log_likelihood])
def test_dataframe_instead_of_choices_raises(function):
    with pytest.raises(it.InputError, match="read_choices"):
        function(TWO_TRIALS.frame, "hyperbolic", HYPERBOLIC_VALUES)


@pytest.mark.parametrize(
    ("start", "delay", "message"),
    [(0, -1, "negative.*Count time from the present"), (2, 1, "before its `start`.*swap")],
)
def test_invalid_start_or_delay_raises(start, delay, message):
    with pytest.raises(it.InputError, match=message):
        it.discount_factor("hyperbolic", {"k": 1}, delay, start=start, unit="days")
