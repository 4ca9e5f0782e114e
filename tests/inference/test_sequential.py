"""Every estimator and prediction must agree with `log_likelihood` on irregular sequences."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import intertemporal as it
from intertemporal.inference import trial_values
from intertemporal.inference.design import Design
from intertemporal.inference.hierarchical.likelihood import Likelihood, build_layout
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.space import Space
from intertemporal.model_selection import holdout, loo

MODEL = "learning_from_signal"
FIXED = {"alpha": 0.01, "sigma": 0.8, "psi": 1.0}
TRUTH = FIXED | {"nu": 0.6, "weight": 3.0}


def simulate_irregular_study():
    """Return interleaved participants with unequal trials: missed, repeated, dominated, losses."""
    design = it.designs.crossed(
        [(0, 4), (6, 30), (0, 90)], [20, 30, 36, 42, 47, 50], 50,
        unit="weeks", participants=4, repeats=10, seed=0,
    )  # fmt: skip
    frame = design.frame.sample(frac=0.85, random_state=0).reset_index(drop=True)
    frame.loc[::5, ["amount_sooner", "amount_later"]] *= -1
    frame = it.simulate(frame, MODEL, TRUTH, "weeks", seed=0).frame
    is_missed = (frame.index % 7 == 0) | (frame["participant"] == "4")
    return it.Choices(frame.assign(chose_later=frame["chose_later"].mask(is_missed)), "weeks")


CHOICES = simulate_irregular_study()
OBSERVED_CHOICES = CHOICES.select("participant != '4'")


def sum_by_participant(terms):
    return pd.Series(terms).groupby(OBSERVED_CHOICES.frame["participant"]).sum()


@pytest.mark.parametrize("lapse", [0, 0.02])
@pytest.mark.parametrize("pooled", [False, True])
def test_maximum_likelihood_matches_log_likelihood(lapse, pooled, monkeypatch, tmp_path):
    fixed = FIXED | {"lapse": lapse}
    fit = it.fit(CHOICES, MODEL, "ml", fixed=fixed, pooled=pooled, ignore_columns="sign")
    table = fit.participants()
    values = table[["nu", "weight"]].assign(**fixed)
    values = dict(values.iloc[0]) if pooled else values
    log_likelihoods = sum_by_participant(it.log_likelihood(OBSERVED_CHOICES, MODEL, values))
    expected = [log_likelihoods.sum()] if pooled else log_likelihoods[table.index]
    np.testing.assert_allclose(table["log_likelihood"], expected)
    assert log_likelihoods.sum() > it.log_likelihood(OBSERVED_CHOICES, MODEL, TRUTH | fixed).sum()
    assert it.compare(fit)["log_likelihood"].iloc[0] == pytest.approx(log_likelihoods.sum())

    fit.save(tmp_path / "fit.nc")
    fit = it.load_fit(tmp_path / "fit.nc")
    monkeypatch.setattr(trial_values, "_VALUES_PER_BLOCK", 40)
    is_observed = CHOICES.frame["participant"] != "4"
    probabilities = fit.choice_probabilities()[is_observed]
    np.testing.assert_allclose(
        probabilities, it.choice_probability(OBSERVED_CHOICES, MODEL, values), atol=1e-8
    )
    assert (
        (fit.subjective_values()["value_difference"][is_observed] > 0) == (probabilities > 0.5)
    ).all()


@pytest.mark.parametrize("reading", ["signal", "inference"])
def test_mean_field_likelihood_bias_is_small(reading):
    """One scoring step from the truth, on so many observers that its error is under 3%."""
    shared = {"nu": 0.6, "sigma": 0.8, "psi": 0.05, "weight": 20}
    design, start = it.designs.experiment_two(2000, seed=0), shared | {"mu": -1.5, "shape": 10}
    choices = it.simulate_learning(design, start, reading=reading, unit="years", seed=0).choices
    shifts = np.exp(np.vstack([np.zeros(5), 1e-6 * np.eye(5)]))
    values = {
        k: x * shifts[:, [i]] for i, (k, x) in enumerate((shared | {"alpha": 0.4301}).items())
    }
    p, *shifted = it.choice_probability(choices, f"learning_from_{reading}", values, "years")
    slope = (shifted - p) / 1e-6
    weighted = slope / np.maximum(p * (1 - p), 1e-12)
    step = np.linalg.solve(weighted @ slope.T, weighted @ (choices.frame["chose_later"].array - p))
    assert abs(step).max() < 0.1


def test_emcee_and_leave_one_out_match_grid():
    choices, fixed = CHOICES.participant(1), FIXED | {"nu": 0.6, "lapse": 0.02}
    fit = it.fit(
        choices,
        MODEL,
        ignore_columns="sign",
        fixed=fixed,
        priors={"weight": it.Prior(2, 1.5)},
        seed=0,
    )
    grid = np.linspace(-5, 9, 500)[:, None]
    terms = it.log_likelihood(choices, MODEL, fixed | {"weight": np.exp(grid)})
    density = terms.sum(axis=1, keepdims=True) - ((grid - 2) / 1.5) ** 2 / 2
    weights = np.exp(density - logsumexp(density))
    assert fit.converged
    assert fit._estimate.draws.mean() == pytest.approx((weights * grid).sum(), abs=0.06)

    rows = np.flatnonzero(choices.frame["chose_later"].notna())
    exact = (logsumexp(density) - logsumexp(density - terms, axis=0))[rows]
    np.testing.assert_allclose(it.compare(fit).pointwise[MODEL], exact, atol=0.03)
    worst = np.argsort(exact)[:2]
    np.testing.assert_allclose(
        loo.score_by_tempering(fit._estimate, rows[worst], 0, False), exact[worst], atol=0.03
    )
    assert fit.plot_predictive_check("interval").axes
    for method in (fit.plot, fit.half_life):
        with pytest.raises(it.InputError, match="changes with every trial"):
            method()


def build_hierarchy(lapse, **formulas):
    space = Space.of(it.models.get_model(MODEL), "weeks", {"lapse": lapse}, {})
    return Hierarchy(Design(CHOICES, space, common_scale=True, time_scale=1.0), formulas, {})


@pytest.mark.parametrize("lapse", [0, 0.02])
def test_hierarchical_likelihood_and_gradient(lapse):
    import jax

    hierarchy = build_hierarchy(lapse)
    participants, names = hierarchy.design.groups, [p.name for p in hierarchy.design.space.free]
    point = np.log([[TRUTH[name]] for name in names]) + np.linspace(-0.3, 0.3, 15).reshape(5, 3)

    def compute_expected(x):
        table = pd.DataFrame(np.exp(x.T), participants, names).assign(lapse=lapse)
        return sum_by_participant(it.log_likelihood(OBSERVED_CHOICES, MODEL, table))[
            participants
        ].to_numpy()

    @jax.jit
    def evaluate(data, x):
        log_likelihoods, pullback = jax.vjp(
            lambda x: Likelihood.from_hierarchy(hierarchy)(data, it.xp.pad(x, [(0, 0), (0, 5)]))[
                :3
            ],
            x,
        )
        return log_likelihoods, pullback(np.ones(3, np.float32))[0]

    log_likelihoods, gradient = evaluate(
        build_layout(hierarchy, hierarchy.design.read_responses()), np.float32(point)
    )
    steps = 1e-5 * np.eye(5)[..., None]
    slopes = [(compute_expected(point + x) - compute_expected(point - x)) / 2e-5 for x in steps]
    np.testing.assert_allclose(log_likelihoods, compute_expected(point), rtol=1e-4)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-3, atol=1e-3)


def test_hierarchical_predictions_for_known_and_new_participants(tmp_path):
    fixed = FIXED | {"nu": 0.6, "lapse": 0.02}
    with pytest.warns(it.FitWarning, match="NOT CONVERGED after 200 steps"):
        it.fit(CHOICES, MODEL, fixed=fixed, max_steps=200, seed=0).save(tmp_path / "fit.nc")
    fit = it.load_fit(tmp_path / "fit.nc")
    weights = fit._estimate.compute_values(None)["weight"][
        ..., fit._estimate.get_group_index(2)
    ].reshape(-1, 1)
    expected = it.choice_probability(CHOICES.participant(2), MODEL, fixed | {"weight": weights})
    actual = fit.choice_probabilities()[CHOICES.frame["participant"] == "2"]
    np.testing.assert_allclose(actual, expected.mean(axis=0), atol=1e-6)

    rows = np.flatnonzero(CHOICES.frame["participant"] == "4")
    new_participant = it.simulate(CHOICES.participant(4), MODEL, TRUTH, seed=1)
    chose_later = np.full(len(CHOICES), np.nan)
    chose_later[rows] = new_participant.frame["chose_later"]
    population = fit._estimate.population
    mean, sd = population.coefficients.reshape(-1, 1), population.root.reshape(-1, 1)
    weights = np.exp(np.random.default_rng(0).normal(mean, abs(sd), (len(sd), 10))).reshape(-1, 1)
    log_likelihoods = it.log_likelihood(new_participant, MODEL, fixed | {"weight": weights}).sum(
        axis=1
    )
    score = holdout.score_new_participants(
        fit._estimate, rows, {"chose_later": chose_later}, seed=0
    )["4"]
    assert score == pytest.approx(
        logsumexp(log_likelihoods) - np.log(len(log_likelihoods)), abs=0.1
    )


def test_within_participant_formula_is_rejected():
    with pytest.raises(it.InputError, match="constant within a person"):
        build_hierarchy(0, alpha="~ delay_later")
