"""The default model of groups and conditions: its terms, its prior and its posterior."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr

import intertemporal as it
from intertemporal.inference.hierarchical import estimator
from intertemporal.inference.hierarchical.density import Priors
from intertemporal.inference.setup import build_setup

pytestmark = pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
DELAYS = np.array([7, 30, 180])


def build_frame(participant_count, trial_counts=18):
    """Return trials that cycle through 18 questions, with placeholder responses."""
    participant_index = np.repeat(np.arange(participant_count), trial_counts)
    trial = pd.Series(participant_index).groupby(participant_index).cumcount().to_numpy()
    return pd.DataFrame(
        {
            "participant": participant_index,
            "amount_sooner": 15 + 16 * (trial // 3 % 6),
            "delay_sooner": 0,
            "amount_later": 100,
            "delay_later": DELAYS[trial % 3],
            "chose_later": trial % 2,
            "trial": trial,
        }
    )


def build_hierarchy(frame, formulas, **options):
    choices = it.Choices(frame, "days")
    options = {"fixed": None, "priors": None, "seed": 0} | options
    setup = build_setup(
        choices, it.models.get_model("hyperbolic"), None, formulas=formulas, **options
    )
    return estimator.build_hierarchy(setup, setup.build_design(choices))


def get_names(terms):
    return [term.name for term in terms]


MIXED_FRAME = build_frame(12).assign(
    group=lambda x: np.array(list("aaaaaabbbbcc"))[x["participant"]],
    cue=lambda x: np.array(list("xyz"))[x["trial"] // 6],
    age=lambda x: 20 + x["participant"] ** 1.5,
)


@settings(max_examples=12)
@given(
    formula=st.sampled_from(["~ group * cue", "~ group * age + cue", "~ age + cue / group"]),
    groups=st.sampled_from(list(permutations("abc"))),
    cues=st.sampled_from(list(permutations("xyz"))),
)
def test_sampled_model_ignores_order_and_names_of_levels(formula, groups, cues):
    recoded = MIXED_FRAME.assign(
        group=pd.Categorical(MIXED_FRAME["group"], groups),
        cue=MIXED_FRAME["cue"].map(dict(zip("xyz", cues, strict=True))),
    )
    first, second = (build_hierarchy(frame, {"k": formula}) for frame in (MIXED_FRAME, recoded))
    for actual, expected in zip(Priors.build(first), Priors.build(second), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-7)
    actual, expected = (x.trial_columns @ x.prior.effect_basis for x in (first, second))
    np.testing.assert_allclose(actual, expected, atol=1e-7)


@pytest.mark.parametrize(("first", "second"), list(combinations("abc", 2)))
def test_level_pairs_have_documented_prior(first, second):
    prior = build_hierarchy(MIXED_FRAME, {"k": "~ group"}).prior
    rows = {"a": [1, 0, 0], "b": [1, 1, 0], "c": [1, 0, 1]}
    weights = np.subtract(rows[first], rows[second]) @ prior.coefficient_basis[:3, :3]
    expected = np.hypot(2, np.log(DELAYS).std()) * np.sqrt(2 * 3 / (3 - 1))
    assert np.linalg.norm(weights * prior.sd[:3]) == pytest.approx(expected)


def test_user_prior_applies_to_reported_coefficient():
    priors = {"log_k:age": it.Prior(0.1, 0.02), "log_k:cue[T.y]": it.Prior(1, 0.3, 0.2)}
    hierarchy = build_hierarchy(MIXED_FRAME, {"k": "~ group * age + cue"}, priors=priors)
    mean, sd, spread = hierarchy.prior.compute_marginals()
    age, cue = (get_names(hierarchy.terms).index(name) for name in priors)
    assert (mean[age], sd[age]) == pytest.approx(
        np.array([0.1, 0.02]) * MIXED_FRAME["age"].std(ddof=0)
    )
    assert (mean[cue], sd[cue], spread[1]) == pytest.approx((1, 0.3, 0.2))


def test_parameters_without_formula_inherit_all_terms():
    hierarchy = build_hierarchy(MIXED_FRAME, {"k": "~ group + cue"})
    assert set(hierarchy.all_formulas.items()) == {
        (name, "~ group + cue") for name in ("k", "noise", "lapse")
    }
    varying = hierarchy.effects[: hierarchy.varying_count]
    assert [term.parameter.name for term in varying] == ["k"] * 3 + ["noise"] * 3


def test_lapse_formula_skips_collinear_terms():
    hierarchy = build_hierarchy(MIXED_FRAME, {"k": "~ age", "noise": "~ scale(age)"})
    assert hierarchy.common_lapse_formula == "~ age"


def test_covariate_is_split_into_within_and_between_columns():
    frame = build_frame(8)
    frame["stress"] = frame["participant"] + np.sin(frame.index)
    design_matrix = build_hierarchy(frame, {"k": "~ stress"}).terms[0].design_matrix
    means = frame.groupby("participant")["stress"].transform("mean")
    assert design_matrix.names == ["Intercept", "stress", "mean(stress)"]
    expected = np.transpose([np.ones(len(frame)), frame["stress"] - means, means - means.mean()])
    np.testing.assert_allclose(design_matrix.matrix * design_matrix.scales, expected, atol=1e-10)


@pytest.mark.parametrize("formula", ["~ cue", "~ group * cue", "~ amount_sooner"])
def test_balanced_conditions_and_offers_are_not_split(formula):
    frame = MIXED_FRAME.assign(
        amount_sooner=MIXED_FRAME["amount_sooner"] / (1 + MIXED_FRAME["participant"])
    )
    assert build_hierarchy(frame.iloc[1:], {"k": formula}).terms[0].design_matrix.split_names == []


def sample_prior(frame, formula):
    options = {"formulas": {"k": formula}, "draws": 5, "seed": 0}
    return it.prior_predictive(it.Choices(frame, "days"), "hyperbolic", **options)._estimate


def test_typical_points_weight_participants_equally():
    frame = build_frame(4, [300, 6, 6, 6]).assign(
        group=lambda x: np.where(x["participant"] == 0, "lab", "web"),
        age=lambda x: np.array([70, 20, 30, 40])[x["participant"]],
    )
    population = sample_prior(frame, "~ group + age").population
    intercept, web = population.coefficients[..., 0], population.coefficients[..., 1]
    np.testing.assert_allclose(
        population.compute_typical_points({})[..., 0], intercept + 0.75 * web
    )
    at_mean_age = population.compute_typical_points({"group": "lab", "age": 40})
    np.testing.assert_allclose(at_mean_age[..., 0], intercept)


@pytest.mark.parametrize(("between", "index"), [(False, 1), (True, 2)])
def test_contrast_of_a_split_covariate_uses_the_requested_slope(between, index):
    frame = build_frame(8)
    frame["stress"] = frame["participant"] + np.sin(frame.index)
    population = sample_prior(frame, "~ stress").population
    high, low = (population.compute_typical_points({"stress": x}, between=between) for x in (3, 2))
    np.testing.assert_allclose((high - low)[..., 0], population.compute_coefficient(index, "days"))


def compute_probability(log_k, frame):
    loss = np.log1p(np.exp(log_k) * frame["delay_later"].to_numpy())
    return 0.02 + 0.96 * ndtr((np.log(100 / frame["amount_sooner"].to_numpy()) - loss) / 0.2)


def sample_exact_posterior(frame, rng, spread_prior_sd):
    """Resample the documented prior by the likelihood, with each ln k integrated out on a grid."""
    from scipy.interpolate import RegularGridInterpolator

    log_k = np.linspace(-22, 12, 681)
    means, log_sds = np.linspace(-12, 4, 81), np.linspace(-3, 3, 61)
    probability = compute_probability(log_k[:, None], frame)
    terms = pd.DataFrame(np.log(np.where(frame["chose_later"], probability, 1 - probability)).T)
    likelihoods = np.exp(terms.groupby([frame["group"], frame["participant"]]).sum())
    density = stats.norm.pdf(log_k, means[:, None, None], np.exp(log_sds)[:, None])
    draw_count = 2_000_000
    centre = rng.normal(-2 - np.log(DELAYS).mean(), 2, draw_count)
    effect = rng.normal(0, 2 * np.hypot(2, np.log(DELAYS).std()), draw_count)
    log_sd = np.log(np.abs(rng.normal(0, 2.5, draw_count)))
    log_ratio = rng.normal(0, spread_prior_sd, draw_count)
    log_weights = 0
    for group, group_code in {"a": -0.5, "b": 0.5}.items():
        evidence = np.log(density @ likelihoods.loc[group].T.to_numpy() + 1e-300).sum(axis=-1)
        surface = RegularGridInterpolator((means, log_sds), evidence, "linear", False, -np.inf)
        log_weights += surface(
            (centre + group_code * effect, (log_sd + group_code * log_ratio).clip(-3))
        )
    weights = np.exp(log_weights - log_weights.max())
    resampled_indices = rng.choice(draw_count, 4000, p=weights / weights.sum())
    return np.array([effect, log_sd, log_ratio])[:, resampled_indices]


def test_posterior_with_unequal_spreads_matches_numerical_integration():
    rng = np.random.default_rng(0)
    frame = build_frame(12).assign(group=lambda x: np.where(x["participant"] < 8, "a", "b"))
    log_k = np.r_[np.linspace(-4.5, -3.5, 8), -6.5, -4, -2.5, -1][frame["participant"]]
    frame["chose_later"] = 1 * (rng.random(len(frame)) < compute_probability(log_k, frame))
    options = {"formulas": {"k": "~ group"}, "fixed": {"noise": 0.2, "lapse": 0.02}, "seed": 0}
    fit = it.fit(it.Choices(frame, "days"), "hyperbolic", **options)
    posterior = fit.to_arviz().posterior
    draws = [posterior["effect"], *(np.log(posterior[x]) for x in ("population_sd", "sd_ratio"))]

    def compute_ks_distance(exact):
        return max(
            stats.ks_2samp(np.ravel(x), y).statistic for x, y in zip(draws, exact, strict=True)
        )

    # At the minimum ESS of 400, the distance exceeds 0.08 with probability 0.01.
    assert fit.converged
    assert compute_ks_distance(sample_exact_posterior(frame, rng, 1.5)) < 0.08
    assert compute_ks_distance(sample_exact_posterior(frame, rng, 0.3)) > 0.08
