"""`check_design` and `choose_design`, against independent computations."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import intertemporal as it
from intertemporal.planning import Population, check_design, choose_design

DESIGN = it.designs.experiment_one(seed=1)
OBSERVER_PARAMETERS = {"alpha": 0.43, "nu": 0.6, "sigma": 0.8, "psi": 0.02}
HOMOGENEOUS = Population("noisy_coding", OBSERVER_PARAMETERS, "years")
HETEROGENEOUS = Population(
    "noisy_coding", OBSERVER_PARAMETERS, "years", sd={"alpha": 0.8, "nu": 0.4}
)


def compute_standard_errors(*args, **options):
    return check_design(*args, **options).set_index("parameter")["se"]


def compute_hessian_errors(model, values, fixed):
    """Return standard errors of log `values`, from the expected log-likelihood's Hessian."""

    def compute_probability(point):
        parameters = dict(zip(values, np.exp(point), strict=True))
        return it.choice_probability(DESIGN, model, {"lapse": 0.01} | parameters | fixed, "years")

    centre = np.log(list(values.values()))
    p, steps = compute_probability(centre), 1e-3 * np.eye(len(values))

    def compute_expected_log_likelihood(step):
        q = compute_probability(centre + step)
        return np.sum(p * np.log(q) + (1 - p) * np.log1p(-q))

    second_differences = [
        [
            compute_expected_log_likelihood(a + b)
            - compute_expected_log_likelihood(a - b)
            - compute_expected_log_likelihood(b - a)
            + compute_expected_log_likelihood(-a - b)
            for a in steps
        ]
        for b in steps
    ]
    return np.sqrt(np.diag(np.linalg.inv(-np.array(second_differences) / 4e-6)))


@pytest.mark.parametrize(
    ("model", "values", "fixed"),
    [
        ("noisy_coding", OBSERVER_PARAMETERS, {}),
        ("noisy_coding", {"alpha": 0.43, "nu": 0.6, "psi": 0.02}, {"sigma": 0.8, "lapse": 0.05}),
        ("hyperbolic", {"k": 1.0, "acuity": 3.0}, {}),
    ],
)
def test_standard_errors_match_log_likelihood_hessian(model, values, fixed):
    actual = compute_standard_errors(
        DESIGN, Population(model, values | fixed, "years"), fixed=fixed
    )
    assert actual.iloc[: len(values)].to_numpy() == pytest.approx(
        compute_hessian_errors(model, values, fixed), rel=2e-3
    )


def test_single_question_matches_closed_form():
    question = it.designs.crossed([(0, 1)], [40], 50, unit="years")
    population = Population("exponential", {"k": 0.3, "noise": 0.1, "lapse": 0}, "years")
    z = (np.log(50 / 40) - 0.3) / 0.1
    information = (stats.norm.pdf(z) * 0.3 / 0.1) ** 2 / (stats.norm.cdf(z) * stats.norm.sf(z))
    table = check_design(question, population, trials=[1, 100], fixed={"noise": 0.1})
    assert list(table["se"]) == pytest.approx(information**-0.5 * np.array([1, 0.1]))
    assert (table["se_mc"] == 0).all()


def test_singular_information_flags_only_unidentified_quantities():
    table = check_design(DESIGN.select("delay_sooner > 0"), HOMOGENEOUS)
    assert set(table.loc[~table["identified"], "parameter"]) == {"log_psi", "present_bias"}
    assert "NOT IDENTIFIED by design: log_psi, present_bias" in repr(table)
    assert "no answer depends on it" in table["flag"][3]
    single_delay_design = DESIGN.select("delay_sooner == 0 and delay_later == 12")
    population = Population("quasi_hyperbolic", {"beta": 0.9, "k": 0.5, "noise": 0.1}, "years")
    table = check_design(single_delay_design, population)
    assert list(table["identified"]) == [False, False, True]
    assert table["flag"][0].startswith("not identified: it trades off with log_k;")
    assert check_design(single_delay_design, population, fixed={"beta": 0.9})["identified"].all()


@settings(max_examples=5)
@given(st.sampled_from(["seconds", "days", "months"]), st.floats(0.4, 1.6))
def test_muddled_rate_is_reported_as_kappa_in_any_unit(unit, s):
    sd = {"k": 0.5, "s": 0.2}
    kappa = 1.2 * it.units.convert_time(1, unit, "years")
    muddled = Population("rachlin", {"k": kappa**s, "s": s, "noise": 0.1}, unit, sd=sd)
    reparameterized = Population(
        "modified_rachlin",
        {"kappa": 1.2, "s": s, "noise": 0.1},
        "years",
        sd={"kappa": 0.5, "s": 0.2},
    )
    for fixed in ({}, {"s": 1.0}):
        actual, expected = (
            compute_standard_errors(DESIGN, x, draws=9, fixed=fixed)
            for x in (muddled, reparameterized)
        )
        pd.testing.assert_series_equal(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("name", it.models.CATALOGUE)
def test_catalogue_standard_errors_are_unit_invariant(name):
    design = it.designs.experiment_two(seed=1)
    weeks, days = (check_design(x, name, draws=5) for x in (design, design.to_unit("days")))
    unit_invariant_mask = weeks["unit"].str.match("unitless|ln re")
    assert weeks["identified"].any()
    assert list(days["se"][unit_invariant_mask]) == pytest.approx(
        list(weeks["se"][unit_invariant_mask]), rel=1e-3
    )


def test_participants_are_sampled_from_parameter_table():
    parameters = pd.DataFrame({"k": [0.5, 2.0], "noise": [0.1, 0.2], "age": [30, 40]})
    details = check_design(DESIGN, Population("hyperbolic", parameters, "years"), draws=20).details
    sampled_log_k = details.loc[details["parameter"] == "log_k", "value"]
    assert sorted(np.exp(sampled_log_k.unique())) == pytest.approx([0.5, 2.0])


def test_choose_design_matches_exhaustive_search():
    candidates = it.designs.crossed([(0, 1)], np.linspace(25, 49, 9), 50, unit="years", seed=1)
    parameters = {"k": 0.3, "noise": 0.1, "lapse": 0}
    z = (np.log(50 / candidates.frame["amount_sooner"].to_numpy()) - 0.3) / 0.1
    factors = np.column_stack([np.full(9, 3.0), z]) * stats.norm.pdf(z)[:, None]
    factors /= np.sqrt(stats.norm.cdf(z) * stats.norm.sf(z))[:, None]
    prior_precision = np.diag([1 / (2**2 + 2.5**2), 1 / (1.5**2 + 1)])

    def compute_variance_product(rows):
        selected_factors = factors[list(rows)]
        return np.diag(
            np.linalg.inv(prior_precision + selected_factors.T @ selected_factors)
        ).prod()

    expected_amounts = candidates.frame["amount_sooner"][
        list(min(combinations(range(9), 4), key=compute_variance_product))
    ]
    table = choose_design(candidates, Population("exponential", parameters, "years"), 4)
    assert set(table.questions.frame["amount_sooner"]) == set(expected_amounts)


def test_choose_design_precision_repeats_units_and_focus():
    chosen = choose_design(DESIGN, HETEROGENEOUS, 40, draws=40)
    random_errors = compute_standard_errors(DESIGN, HETEROGENEOUS, trials=40, draws=40)
    assert (chosen["se"][:4].to_numpy() < random_errors[:4]).all()
    assert (chosen["se"][:7].to_numpy() > chosen["se"][7:]).all()
    offer_columns = list(DESIGN.frame.columns[1:5])
    candidate_counts = DESIGN.frame.value_counts(offer_columns)
    assert (
        chosen.questions.frame.value_counts(offer_columns).le(candidate_counts, fill_value=0).all()
    )
    repeat_counts = choose_design(
        DESIGN, HOMOGENEOUS, 40, repeats=True
    ).questions.frame.value_counts(offer_columns)
    assert repeat_counts.max() > candidate_counts.max()
    questions_in_days = choose_design(DESIGN.to_unit("days"), HETEROGENEOUS, 40, draws=40).questions
    pd.testing.assert_frame_equal(questions_in_days.to_unit("weeks").frame, chosen.questions.frame)
    focused = choose_design(DESIGN, HETEROGENEOUS, 40, draws=40, focus="nu")
    assert focused["se"][1] < chosen["se"][1]
    assert len(chosen.plot().axes) == 2


def test_plot_labels_unidentified_quantities():
    designs = {"$a$": DESIGN, "_b": DESIGN.select("delay_sooner > 0")}
    figure = check_design(designs, HOMOGENEOUS).plot()
    assert [x.get_text() for x in figure.axes[0].texts] == ["not identified"] * 2
    assert figure.axes[0].get_yticklabels()[0].get_text() == "log_alpha"  # Its error has no unit.
    assert len(figure.legends[0].get_texts()) == 2
    assert "&lt;b&gt;" in check_design({"<b>": DESIGN}, HOMOGENEOUS)._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Population("noisy_coding", OBSERVER_PARAMETERS), "time unit"),
        (lambda: Population("hyperbolic", {"k": 1}, "years"), "needs a value for noise"),
        (lambda: Population("hyperbolic", {"k": [1, 2], "noise": 1}, "years"), "one number"),
        (lambda: Population("hyperbolic", sd={"kk": 1}), "Did you mean 'k'"),
        (lambda: Population("hyperbolic", sd={"k": -1}), "0 or more"),
        (lambda: Population("noisy_coding", sd={"beta": 1}), "derives beta"),
        (lambda: check_design(DESIGN.frame, HOMOGENEOUS), "must be Choices"),
        (lambda: check_design(DESIGN, OBSERVER_PARAMETERS), "planning.Population"),
        (lambda: check_design(DESIGN, HOMOGENEOUS, trials=2.5), "must be an integer"),
        (lambda: check_design(DESIGN, HETEROGENEOUS, draws=100_000), "limit"),
        (
            lambda: compute_standard_errors(
                DESIGN, Population(HOMOGENEOUS.model, OBSERVER_PARAMETERS | {"psi": 0}, "years")
            ),
            "boundary",
        ),
        (lambda: choose_design(DESIGN, HOMOGENEOUS, 159), "repeats=True"),
        (lambda: choose_design(DESIGN, "rachlin", 5, focus="beta"), "log_kappa"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(it.InputError, match=message):
        call()
