"""`compare`, against posteriors computed independently on a grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_ndtr, logsumexp, ndtr

import intertemporal as it
from intertemporal.inference.hierarchical.estimator import build_hierarchy
from intertemporal.inference.trial_values import iterate_log_densities
from intertemporal.model_selection import holdout, loo

SAVED_FITS = Path(__file__).parent / "serialization/saved/version-1"
PRIORS = {"k": it.Prior(-3.5, 1.5, unit="weeks"), "noise": it.Prior(-2, 1)}
DESIGN = it.designs.crossed([(0, 4), (0, 26), (4, 12)], range(22, 50, 3), 50, unit="weeks", seed=3)


def compute_signed_index(frame, k, noise):
    """Return the hyperbolic model's index of each response, with trials on the last axis."""
    y, s, x, d = (frame[name].to_numpy() for name in frame.columns[1:5])
    response_sign = 2 * frame["chose_later"].to_numpy() - 1
    return response_sign * np.log(x / (1 + k * d) / (y / (1 + k * s))) / noise


def evaluate_participant_grid(frame):
    """Return the log prior at each point of a grid, and each response's log-likelihood there."""
    u, v = (x.reshape(-1, 1) for x in np.mgrid[-10:3:500j, -7:3:100j])
    prior = stats.norm.logpdf(u, -3.5, 1.5) + stats.norm.logpdf(v, -2, 1)
    return prior, log_ndtr(compute_signed_index(frame, np.exp(u), np.exp(v)))


@pytest.fixture(scope="module")
def outlier_case():
    """Return a fit without a lapse to precise responses with one influential outlier."""
    frame = it.simulate(DESIGN, "hyperbolic", {"k": 0.03, "noise": 0.04}, seed=3).frame
    outlier_row = frame.query("amount_sooner == 25 and delay_later == 4").index[0]
    frame.loc[outlier_row, "chose_later"] = 0
    fit = it.fit(
        it.Choices(frame, "weeks"), "hyperbolic", fixed={"lapse": 0}, priors=PRIORS, seed=3
    )
    prior, terms = evaluate_participant_grid(frame)
    log_posterior = prior + terms.sum(axis=1, keepdims=True)
    return fit, outlier_row, logsumexp(log_posterior) - logsumexp(log_posterior - terms, axis=0)


def test_loo_matches_grid_despite_high_pareto_k(outlier_case):
    fit, outlier_row, exact = outlier_case
    table = it.compare(fit)
    assert (
        np.abs(
            table.pointwise["hyperbolic"].drop(outlier_row) - np.delete(exact, outlier_row)
        ).max()
        < 0.05
    )
    assert table.pointwise["hyperbolic"][outlier_row] == pytest.approx(exact[outlier_row], abs=0.4)
    assert table["se"].iloc[0] == pytest.approx(np.sqrt(30) * exact.std(ddof=1), rel=0.05)
    assert table["high_k"].iloc[0] >= 1
    assert "tempering" in repr(table)
    ((_, terms),) = iterate_log_densities(
        fit._estimate, fit._estimate.responses, np.array([outlier_row]), loo.DRAW_COUNT
    )
    assert loo.score_by_importance_sampling(terms).held_out[0] > exact[outlier_row] + 1


def test_held_out_interval_scores_match_grid(outlier_case):
    fit, frame = outlier_case[0], outlier_case[0].choices.frame
    table = it.compare(fit, hold_out="intervals")
    prior, terms = evaluate_participant_grid(frame)
    sums = []
    for delay in (4, 12, 26):
        held_out_mask = (frame["delay_later"] == delay).to_numpy()
        posterior = prior + terms[:, ~held_out_mask].sum(axis=1, keepdims=True)
        exact = np.exp(
            logsumexp(posterior + terms[:, held_out_mask], axis=0) - logsumexp(posterior)
        )
        assert np.allclose(np.exp(table.pointwise["hyperbolic"][held_out_mask]), exact, atol=0.03)
        sums.append(table.pointwise["hyperbolic"][held_out_mask].sum())
    variance = 3 * np.var(sums, ddof=1) + table["mc_se"].iloc[0] ** 2
    assert table["se"].iloc[0] == pytest.approx(np.sqrt(variance))
    assert "3 folds" in repr(table)


class PopulationGrid:
    """Log k is normal between participants, the noise is known, and the lapse is common."""

    def __init__(self, frame):
        self.participants = frame["participant"].to_numpy()
        u, mean = np.linspace(-11, 4, 301), np.linspace(-8, 1, 61)
        sd, logit = np.arange(0.05, 4, 0.1), np.linspace(-8, 0, 25)
        weights = stats.norm.pdf(u, mean[:, None, None], sd[:, None]).reshape(-1, len(u))
        self.weights = weights / weights.sum(axis=1, keepdims=True)
        prior = np.add.outer(stats.norm.logpdf(mean, -3.5, 1), stats.halfnorm.logpdf(sd))
        self.prior = np.add.outer(prior.ravel(), stats.norm.logpdf(logit, -3.9, 1))
        lapse = expit(logit)[:, None] / 2
        probabilities = ndtr(compute_signed_index(frame, np.exp(u)[:, None, None], 0.08))
        self.terms = np.log(lapse + (1 - 2 * lapse) * probabilities)

    def compute_log_evidence(self, trial_mask):
        log_likelihoods = (
            self.terms[..., trial_mask & (self.participants == x)].sum(-1)
            for x in set(self.participants[trial_mask])
        )
        return logsumexp(
            self.prior + sum(np.log(self.weights @ np.exp(x) + 1e-300) for x in log_likelihoods)
        )


@pytest.fixture(scope="module")
def population_case():
    participants = pd.DataFrame({"k": np.geomspace(0.008, 0.1, 6), "noise": 0.08, "lapse": 0.02})
    choices = it.simulate(DESIGN, "hyperbolic", participants, seed=3)
    priors = {"k": it.Prior(-3.5, 1, 1, unit="weeks"), "lapse": it.Prior(-3.9, 1)}
    fit = it.fit(choices, "hyperbolic", fixed={"noise": 0.08}, priors=priors, seed=3)
    return fit, PopulationGrid(choices.frame)


def test_hierarchical_psis_and_tempering_match_grid(population_case):
    fit, grid = population_case
    scores, all_rows = it.compare(fit).pointwise["hyperbolic"], np.arange(len(fit.choices))
    rows = scores.nsmallest(10).index.to_numpy()
    exact = grid.compute_log_evidence(all_rows >= 0) - np.array(
        [grid.compute_log_evidence(all_rows != i) for i in rows]
    )
    assert np.abs(scores[rows] - exact).max() < 0.15
    assert np.abs(loo.score_by_tempering(fit._estimate, rows, 3, False) - exact).max() < 0.15
    p_later = fit.choice_probabilities()[rows]
    in_sample = np.log(p_later.where(fit.choices.frame["chose_later"] == 1, 1 - p_later))
    assert np.abs(in_sample - exact).max() > 0.3


def test_new_participant_scores_match_grid(population_case):
    fit, grid = population_case
    table = it.compare(fit, hold_out="participants", folds=2)
    fold = holdout.assign_folds(
        [fit._estimate], grid.participants != "", "participants", 2, 0
    ).fold_index
    for name, score in table.pointwise["hyperbolic"].items():
        participant_mask = grid.participants == name
        training_mask = fold != fold[participant_mask][0]
        assert training_mask.sum() == 90
        assert score == pytest.approx(
            grid.compute_log_evidence(training_mask | participant_mask)
            - grid.compute_log_evidence(training_mask),
            abs=0.25,
        )
    assert table["elpd"].iloc[0] < it.compare(fit)["elpd"].iloc[0] - 3
    assert table["converged"].all()


@pytest.fixture(scope="module")
def formula_fit():
    return it.load_fit(SAVED_FITS / "hierarchical.nc")


def test_tempering_matches_psis_with_formulas(formula_fit):
    estimate = formula_fit._estimate
    rows = estimate.design.fitted_rows
    actual, _ = loo.score_leave_one_out(estimate, rows, 3, False)
    reliable_rows = np.flatnonzero(~actual.high_k_mask & (actual.held_out < -0.5))[::3]
    error = (
        loo.score_by_tempering(estimate, rows[reliable_rows], 3, False)
        - actual.held_out[reliable_rows]
    )
    assert len(reliable_rows) > 5
    assert np.abs(error).mean() < 0.05


def test_new_participant_has_group_mean_and_random_slope(formula_fit):
    """Compare with direct simulation, for a new participant who has the responses of "f"."""
    fit, rng = formula_fit, np.random.default_rng(3)
    frame, population = fit.choices.frame, fit._estimate.population
    source_trials = frame.query("participant == 'f'")
    new_trials = source_trials.assign(participant="new", chose_later=np.nan)
    hierarchy = build_hierarchy(
        fit._setup, fit._setup.build_design(it.Choices(pd.concat([frame, new_trials]), "weeks"))
    )
    estimate = replace(
        fit._estimate, design=hierarchy.design, population=replace(population, hierarchy=hierarchy)
    )
    responses = {"chose_later": pd.concat([frame, source_trials])["chose_later"].to_numpy()}
    actual = holdout.score_new_participants(
        estimate, len(frame) + np.arange(len(source_trials)), responses, 3
    )["new"]

    draws = [
        x.reshape(-1, *x.shape[2:]).repeat(300, axis=0)
        for x in (population.coefficients, population.root)
    ]
    k, group, slope, noise, lapse = draws[0].T[..., None]
    deviations = np.einsum("sij,sj->is", draws[1], rng.normal(size=(len(k), 3)))[..., None]
    position = (source_trials["position"].to_numpy() - 13) / frame["position"].drop(3).std(ddof=0)

    def simulate_score(effect):
        rate = (
            np.exp(k + deviations[0] + effect + (slope + deviations[1]) * position)
            / fit.time_scale.iloc[0]
        )
        lapse_free = ndtr(compute_signed_index(source_trials, rate, np.exp(noise + deviations[2])))
        return np.log((expit(lapse) / 2 + (1 - expit(lapse)) * lapse_free).prod(axis=1).mean())

    assert actual == pytest.approx(simulate_score(group), abs=0.25)
    assert actual > simulate_score(0) + 0.5


def test_folds_are_stratified_by_group(formula_fit):
    frame, estimate = formula_fit.choices.frame, formula_fit._estimate
    for seed in range(10):
        folds = holdout.assign_folds(
            [estimate], estimate.design.fitted_mask, "participants", 3, seed
        )
        assert (frame.groupby(folds.fold_index)["group"].nunique() == 2).all()


@pytest.fixture(scope="module")
def choices():
    """Return two participants, with one missed trial and two whose sooner amount is larger."""
    participants = pd.DataFrame({"k": [0.02, 0.05], "noise": 0.15})
    frame = it.simulate(DESIGN, "hyperbolic", participants, seed=4).frame
    frame.loc[0, "chose_later"] = np.nan
    frame.loc[[1, 2], ["amount_sooner", "chose_later"]] = [[55, 0], [60, 1]]
    return it.Choices(frame, "weeks")


def fit_with_noise_warning(choices, model="hyperbolic", **options):
    """Fit by maximum likelihood, where one participant's responses do not identify the noise."""
    with pytest.warns(it.FitWarning, match=r"noise \(1 of 2\)"):
        return it.fit(choices, model, "ml", **options)


def test_criteria_use_participant_parameters_and_common_trials(choices):
    hyperbolic_fit = fit_with_noise_warning(choices)
    with pytest.warns(it.FitWarning, match="say little"):
        noisy_coding_fit = it.fit(choices, "noisy_coding", "ml", fixed={"lapse": 0})
    table = it.compare(noisy_coding_fit, hyperbolic_fit)
    frame = choices.frame[3:]
    log_likelihood = 0
    for _, trials in frame.groupby("participant"):
        u, v = (x.reshape(-1, 1) for x in np.mgrid[-5:-2:300j, -8:0:300j])
        probabilities = 0.01 + 0.98 * ndtr(compute_signed_index(trials, np.exp(u), np.exp(v)))
        log_likelihood += np.log(probabilities).sum(axis=1).max()
    row = table.loc["hyperbolic"]
    assert row["aic"] == pytest.approx(8 - 2 * log_likelihood, abs=0.02)
    assert row["bic"] == pytest.approx(2 * np.log(27 * 30) - 2 * log_likelihood, abs=0.02)
    assert table["aic"].is_monotonic_increasing
    for text in (repr(table), table._repr_html_(), repr(table[["aic"]].round(1))):
        assert "57 scored, 1 missed, 2 left out" in text
        assert "fixed at 0 for noisy_coding; fixed at 0.01 for hyperbolic" in text
        assert "differ in choice rule" in text


def test_true_model_ranks_first_with_paired_errors(choices):
    true_fit = it.fit(choices, "hyperbolic", pooled=True, seed=3)
    misspecified_fit = it.fit(choices, "hyperbolic", pooled=True, fixed={"k": 0.002}, seed=3)
    table = it.compare(misspecified_fit, true_fit)
    assert list(table.index) == ["hyperbolic", "hyperbolic (k = 0.002)"]
    differences = table.pointwise.iloc[:, 1] - table.pointwise.iloc[:, 0]
    assert np.allclose(table["elpd_diff"], [0, differences.sum()])
    participant_sums = differences.groupby(choices.frame["participant"]).sum()
    variance = max(59 * differences.var(), 2 * participant_sums.var()) + (table["mc_se"] ** 2).sum()
    assert np.allclose(table["se_diff"], [0, np.sqrt(variance)])
    assert differences.sum() < -5
    assert "differ in" not in repr(table)
    with pytest.raises(it.InputError, match="got both kinds"):
        it.compare(true_fit, it.fit(choices, "hyperbolic", "ml", pooled=True))


def test_pooled_fit_scores_held_out_participant(choices):
    table = it.compare(it.fit(choices, "hyperbolic", "ml", pooled=True), hold_out="participants")
    maximum = it.fit(choices.participant(0), "hyperbolic", "ml").participants().iloc[0]
    probabilities = 0.01 + 0.98 * ndtr(
        compute_signed_index(choices.participant(1).frame, maximum["k"], maximum["noise"])
    )
    assert table.pointwise.loc["1", "hyperbolic"] == pytest.approx(
        np.log(probabilities).sum(), abs=0.01
    )


def test_single_interval_participant_is_excluded_and_counted(choices):
    fit = fit_with_noise_warning(choices.select("participant == '0' or delay_later == 26"))
    table = it.compare(fit, hold_out="intervals")
    assert (table["trials"].iloc[0], table.attrs["left_out"]) == (29, 10)


def test_unconverged_refits_warn(outlier_case):
    fit = it.Fit(outlier_case[0]._estimate, replace(outlier_case[0]._setup, max_steps=20))
    with pytest.warns(it.FitWarning, match="NOT CONVERGED: hyperbolic"):
        table = it.compare(fit, hold_out="intervals", folds=2)
    assert not table["converged"].any()
    assert "did not converge in fold 1, 2" in repr(table)


def test_data_equality_check_ignores_only_units(choices):
    fit, frame = fit_with_noise_warning(choices), choices.to_unit("days").frame.copy()
    frame[["amount_sooner", "amount_later"]] *= 100
    table = it.compare(fit, fit_with_noise_warning(it.Choices(frame, "days")))
    assert sorted(table.index) == ["hyperbolic #1", "hyperbolic #2"]
    assert table["aic_diff"].max() < 1e-6
    flipped = choices.frame.copy()
    flipped.loc[9, "chose_later"] = 1 - flipped.loc[9, "chose_later"]
    for other, message in [
        (it.Choices(flipped, "weeks"), "chose_later differs in row 9"),
        (it.Choices(choices.frame, "days"), "delay_sooner differs"),
        (choices.participant(0), "60 trials against 30"),
    ]:
        with pytest.raises(it.InputError, match=message):
            it.compare(fit, it.fit(other, "hyperbolic", "ml", pooled=True))


def test_names_show_differences_and_escape_html(choices):
    fits = [
        it.fit(choices, "hyperbolic", "ml", rule=rule, pooled=True)
        for rule in ("ratio", "difference")
    ]
    assert set(it.compare(*fits).index) == {
        "hyperbolic (ratio rule)",
        "hyperbolic (difference rule)",
    }
    assert "<b>" not in it.compare(*fits, names=["<b>", "b"])._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": "participant"}, "Did you mean 'participants'"),
        ({"hold_out": "participants"}, "cannot predict a new one"),
        ({"hold_out": "intervals", "folds": 1}, "2 or more"),
        ({"names": ["a", "a"]}, "2 different names"),
    ],
)
def test_invalid_arguments_raise(choices, options, message):
    fit = fit_with_noise_warning(choices)
    with pytest.raises(it.InputError, match=message):
        it.compare(fit, fit, **options)
