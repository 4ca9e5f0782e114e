"""The structure and priors of a hierarchical model, without sampling."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.inference.hierarchical.estimator import build_hierarchy
from intertemporal.inference.setup import Setup
from intertemporal.models import get_model

FRAME = it.designs.crossed([(0, 2), (0, 8), (4, 36)], [20, 30, 40], 50, unit="weeks").frame
FRAME = FRAME.sort_values(["delay_later", "amount_sooner"])  # Each delay pair has three amounts.
FRAME = pd.concat(
    [
        FRAME.assign(participant=str(n), group="ab"[n % 2], age=20 + n**2, cue=cue)
        for n in range(6)
        for cue in ("off", "on")
    ],
    ignore_index=True,
)
FRAME = FRAME.assign(amount_later=np.resize([50, 60, 90, 200], len(FRAME)), chose_later=1)
CHOICES = it.Choices(FRAME, "weeks")
AGE = FRAME["age"].to_numpy()


def create_hierarchy(formulas, choices=CHOICES, model="hyperbolic", priors=(), fixed=(), lkj=2):
    setup = Setup(get_model(model), "hierarchical", 0, dict(fixed), dict(priors), formulas, lkj)
    return build_hierarchy(setup, setup.build_design(choices))


def get_names(terms):
    return [term.name for term in terms]


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [
        ("~ 1", []),
        ("~ group * age", []),
        ("~ cue", ["cue[T.on]"]),
        ("~ group * cue", ["cue[T.on]"]),
        ("~ age * log(amount_later)", ["log(amount_later)"]),
        ("~ cue * amount_later", ["cue[T.on]", "amount_later", "cue[T.on]:amount_later"]),
    ],
)
@pytest.mark.parametrize("query", ["age > 0", "participant != '1' or cue == 'on'"])
def test_within_participant_terms_become_effects(formula, slopes, query):
    hierarchy = create_hierarchy({"k": formula}, CHOICES.select(query))
    expected_names = ["log_k", *(f"log_k:{x}" for x in slopes), "log_noise", "logit_lapse"]
    assert (get_names(hierarchy.effects), hierarchy.has_within_effects) == (
        expected_names,
        bool(slopes),
    )
    # At the population mean, each trial's coordinate equals the fixed-effects prediction.
    coefficients = np.random.default_rng(0).normal(size=len(hierarchy.terms))
    effects = np.einsum("ecp,c->pe", hierarchy.loadings, coefficients)[hierarchy.design.group_index]
    expected = hierarchy.terms[0].design_matrix.matrix @ coefficients[:-2]
    np.testing.assert_allclose(
        (effects * hierarchy.trial_columns) @ hierarchy.membership[:, 0], expected
    )


@pytest.mark.parametrize(
    ("formulas", "fixed", "varying"),
    [
        ({}, {}, ["log_k", "log_noise"]),
        ({}, {"lapse": 0}, ["log_k", "log_noise"]),
        ({"lapse": "~ 1"}, {}, ["log_k", "log_noise", "logit_lapse"]),
        ({"lapse": "~ group"}, {"noise": 1}, ["log_k", "logit_lapse"]),
        ({"lapse": "~ cue"}, {"noise": 1}, ["log_k", "logit_lapse", "logit_lapse:cue[T.on]"]),
    ],
)
def test_lapse_is_common_without_formula(formulas, fixed, varying):
    hierarchy = create_hierarchy(formulas, fixed=fixed)
    assert get_names(hierarchy.effects[: hierarchy.varying_count]) == varying


def test_default_priors_match_documentation():
    mean, sd, spread = create_hierarchy({}, model="noisy_coding").prior.compute_marginals()
    assert list(mean) == pytest.approx([-2, -0.5, 0, -2, -3.9])
    assert list(sd) == pytest.approx([2, 1, 1, 2, 1])
    assert list(spread) == pytest.approx([2.5, 1, 1, 2.5])


def test_hierarchy_is_invariant_to_units_and_covariate_origin():
    formulas = {"k": "~ log(amount_later) + group * age", "noise": "~ delay_later + amount_sooner"}
    cents = {name: 100 * FRAME[name] for name in ("amount_sooner", "amount_later")}
    converted = it.Choices(FRAME.assign(**cents, age=AGE + 1950), "weeks").to_unit("days")
    hierarchy, expected = create_hierarchy(formulas, converted), create_hierarchy(formulas)
    np.testing.assert_allclose(hierarchy.trial_columns, expected.trial_columns, atol=1e-12)
    np.testing.assert_allclose(hierarchy.loadings, expected.loadings, atol=1e-12)
    for actual, reference in zip(astuple(hierarchy.prior), astuple(expected.prior), strict=True):
        np.testing.assert_allclose(actual, reference, atol=1e-8)


def test_delay_slope_label_keeps_data_unit():
    terms = create_hierarchy({"k": "~ cue + age + delay_later"}).terms[:4]
    assert [term.format_unit("days") for term in terms] == [
        "ln re 1 per day",
        "unitless",
        "per unit of age",
        "per unit of delay_later (delays in weeks)",
    ]


def test_muddled_parameter_formula_applies_to_root():
    hierarchy = create_hierarchy({"k": "~ group"}, model="rachlin")
    assert get_names(hierarchy.terms)[:2] == ["log_kappa", "log_kappa:group[T.b]"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formulas": {"kappa": "~ age"}}, "Unknown free parameter in formulas= 'kappa'"),
        ({"formulas": {"k": "~ age"}, "fixed": {"k": 1}}, "Unknown free parameter"),
        ({"formulas": {"k": ["age"]}}, "must be a string"),
        ({"formulas": {"lapse": None}}, "must be a string"),
        ({"formulas": {"k": "~ age"}, "priors": {"k:age": it.Prior(0, 1)}}, "mean 'log_k:age'"),
        ({"formulas": {"k": "~ age"}, "priors": {"log_k:age": (0, 1)}}, r"Prior\(mean, sd\)"),
        ({"formulas": dict.fromkeys(["k", "noise"], "~ C(delay_later) * cue * amount_later")
          | {"lapse": "~ cue"}}, "over 24 effects"),
        ({"fixed": {"k": 1, "noise": 1}}, "Only the lapse is free"),
        ({"lkj": 0}, "above 0"),
        ({"lkj": "2"}, "above 0"),
        ({"choices": CHOICES.participant("1"), "method": "hierarchical"}, "several participants"),
        ({"formulas": {"k": "~ age"}, "method": "ml"}, "need method='hierarchical'"),
    ],
)  # fmt: skip
def test_invalid_option_error_messages(options, message):
    with pytest.raises(it.InputError, match=message):
        it.fit(**{"choices": CHOICES, "model": "hyperbolic"} | options)
