"""The sampler's hand-written arithmetic, against SciPy, NumPy and automatic differentiation."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import intertemporal as it
from intertemporal.inference.design import Design
from intertemporal.inference.hierarchical.likelihood import Likelihood, build_layout
from intertemporal.inference.hierarchical.ridge import Ridge
from intertemporal.inference.hierarchical.whitening import Whitening
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.space import Space
from intertemporal.models.observation.binary_kernel import compute_log_probability


@pytest.mark.parametrize(
    ("link", "distribution"), [("probit", stats.norm), ("logit", stats.logistic)]
)
@pytest.mark.parametrize("lapse", [None, 0.02])
def test_binary_kernel_value_and_gradient_match_scipy(link, distribution, lapse):
    index = np.concatenate([np.linspace(-8, 8, 201), [-300, -40, 40]])
    expected = (
        np.log(lapse + (1 - 2 * lapse) * distribution.cdf(index))
        if lapse
        else distribution.logcdf(index)
    )
    slope = (1 - 2 * (lapse or 0)) * np.exp(distribution.logpdf(index) - expected)
    actual = jax.jit(
        jax.vmap(jax.value_and_grad(lambda z: compute_log_probability(link, z, lapse)))
    )(index)
    np.testing.assert_allclose(actual, [expected, slope], rtol=1e-4, atol=2e-6)


@pytest.mark.parametrize(
    ("name", "rule"),
    [("noisy_coding", None), ("modified_rachlin", "ratio"), ("power_exponential", "difference")],
)
def test_compiled_likelihood_matches_log_likelihood(name, rule):
    """Unequal trial counts, losses, zeros, dominated options, repeats and padding."""
    rng = np.random.default_rng(0)
    participant = np.repeat(["a", "b", "c"], [200, 7, 30])
    sign, start = rng.choice([-1, 1], len(participant)), rng.choice([0, 3], len(participant))
    frame = pd.DataFrame(
        {
            "participant": participant,
            "amount_sooner": sign * rng.choice([0, 20, 45, 60], len(participant)),
            "delay_sooner": start,
            "amount_later": sign * 50,
            "delay_later": start + rng.choice([1, 4, 20], len(participant)),
            "chose_later": rng.integers(2, size=len(participant)),
        }
    )
    choices, model = it.Choices(frame, "weeks"), it.models.get_model(name, rule)
    design = Design(choices, Space.of(model, "weeks", {}, {}), common_scale=True)
    hierarchy = Hierarchy(design, {}, {})
    effects = rng.normal(-1, 0.5, (len(hierarchy.effect_term_indices), 8))
    values = design.space.values(list(effects[:, :3]), *design.scale)
    table = pd.DataFrame(model.rescale(values, *design.scale), design.groups)
    expected = pd.Series(it.log_likelihood(choices, model, table)).groupby(participant).sum()
    actual = jax.jit(Likelihood.from_hierarchy(hierarchy).__call__)(
        build_layout(hierarchy, hierarchy.design.read_responses()), effects
    )
    np.testing.assert_allclose(actual, np.pad(expected, (0, 5)), rtol=1e-5)


def test_tiled_evaluation_matches_untiled():
    design = it.designs.experiment_one(901, seed=0)
    choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.2}, seed=0)
    space = Space.of(it.models.get_model("hyperbolic"), "weeks", {}, {})
    hierarchy = Hierarchy(Design(choices, space, common_scale=True), {}, {})
    likelihood, data = (
        Likelihood.from_hierarchy(hierarchy),
        build_layout(hierarchy, hierarchy.design.read_responses()),
    )
    effects = np.random.default_rng(0).normal(-1, 0.5, (3, 960))

    def evaluate(function):
        def compute_value_and_gradient(data, effects):
            return function(data, effects), jax.grad(lambda u: function(data, u).sum())(effects)

        return np.vstack(jax.jit(compute_value_and_gradient)(data, effects))

    assert "while" in jax.jit(likelihood.__call__).lower(data, effects).as_text()
    np.testing.assert_allclose(
        evaluate(likelihood), evaluate(likelihood._evaluate_rows), 1e-4, 1e-3
    )


def test_ridge_shift_is_independent_of_common_lapse():
    """Spurious slopes on the lapse, summed over thousands of participants, would freeze it."""
    truth = {"alpha": 0.01, "nu": 0.6, "sigma": 0.8, "psi": 1}
    choices = it.simulate(it.designs.experiment_one(3, seed=0), "noisy_coding", truth, seed=0)
    space = Space.of(it.models.get_model("noisy_coding"), "weeks", {}, {})
    hierarchy = Hierarchy(Design(choices, space, common_scale=True), {}, {})
    likelihood = Likelihood.from_hierarchy(hierarchy)
    draws = np.random.default_rng(0).normal(-1, 0.3, (5, 200, 8))
    draws[0] = draws[0] / 10 - 1 - np.exp(2 * (draws[1] - draws[2]))  # β ln α is nearly constant
    with np.errstate(all="ignore"):
        ridge = Ridge.from_draws(
            likelihood,
            build_layout(hierarchy, hierarchy.design.read_responses()),
            draws,
            hierarchy.varying_count,
        )
    shift, shift_at_other_lapse = (
        ridge.compute_shift(likelihood, draws + np.reshape([0, 0, 0, 0, lapse], (5, 1, 1)), 1.0)
        for lapse in (0, -3)
    )
    assert np.abs(shift).max() > 0.01
    np.testing.assert_array_equal(shift, shift_at_other_lapse)


@pytest.mark.parametrize("root_count", [1, 5])
def test_whitening_inverse_determinant_and_gradient(root_count):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(5, 3, 3))
    curvature = np.moveaxis(factors @ factors.mT, 0, -1)
    mean, slope, z, target = rng.normal(size=(4, 3, 5))
    root = np.triu(rng.normal(size=(3, 3))) + 2 * np.eye(3)
    root = root[..., None] * rng.lognormal(0, 0.3, (3, 1, root_count))

    def compute_log_target(u, first):
        return -jnp.log1p((u - target) ** 2).sum() + jnp.sin(first).sum()

    def compute_log_density(mean, root):
        frame = Whitening.from_population(mean, root, curvature, slope)
        w = frame.centre + frame.transform_displacement(z)
        return compute_log_target(mean + (root * w).sum(axis=1), w[0]) + frame.compute_log_density(
            w
        ).sum(), (frame, w)

    expected, (frame, w) = jax.jit(jax.grad(compute_log_density, (0, 1), has_aux=True))(mean, root)
    actual = frame.compute_population_gradient(
        z, w, *jax.grad(compute_log_target, (0, 1))(mean + (root * w).sum(axis=1), w[0])
    )
    for analytic, automatic in zip(actual, expected, strict=True):
        np.testing.assert_allclose(analytic, automatic, atol=2e-4)
    np.testing.assert_allclose(frame.whiten(w), z, atol=1e-4)
    roots = np.moveaxis(root, -1, 0)
    log_determinant = -np.linalg.slogdet(np.eye(3) + roots.mT @ factors @ factors.mT @ roots)[1] / 2
    np.testing.assert_allclose(
        frame.compute_log_density(w), log_determinant - (w**2).sum(axis=0) / 2, atol=1e-4
    )
