"""Prior draws, against the distributions that the priors name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import intertemporal as it


@pytest.fixture(scope="module")
def design():
    frame = it.designs.crossed(
        [(0, 4), (0, 16)], [30, 45], 50, unit="weeks", participants=6, seed=0
    ).frame
    frame = frame.sort_values(list(frame)[:5], ignore_index=True)
    return it.Choices(frame.assign(cue=np.tile(["a", "b"], 12), age=frame.index // 4), "weeks")


def matches_distribution(draws, distribution):
    return stats.kstest(np.ravel(draws), distribution.cdf).pvalue > 0.001


@pytest.mark.parametrize("lkj", [0.7, 2, 6])
def test_population_draws_match_priors(design, lkj):
    priors = {"nu": it.Prior(-1, 0.3, 0.2)}
    prior = it.prior_predictive(design, "noisy_coding", priors=priors, lkj=lkj, draws=4000, seed=1)
    table = prior.population("days")
    assert matches_distribution(
        table["mean log_alpha"], stats.norm(-2 - np.log(56), 2)
    )  # T is 8 weeks.
    assert matches_distribution(table["mean log_nu"], stats.norm(-1, 0.3))
    assert matches_distribution(table["sd log_nu"], stats.halfnorm(scale=0.2))
    assert matches_distribution(table["sd log_psi"], stats.halfnorm(scale=2.5))
    # Lewandowski, Kurowicka and Joe: each correlation of d is a beta with shapes η - 1 + d/2.
    for name in ("corr log_alpha log_nu", "corr log_sigma log_psi"):
        assert matches_distribution(table[name], stats.beta(lkj + 1, lkj + 1, -1, 2))
        assert not matches_distribution(table[name], stats.beta(2 * lkj + 3, 2 * lkj + 3, -1, 2))


def test_participants_match_population_draw():
    large_design = it.designs.crossed([(0, 4)], [40], 50, unit="weeks", participants=4000)
    prior = it.prior_predictive(large_design, "hyperbolic", draws=3, seed=1)
    for draw, row in prior.population().iterrows():
        participants = prior.participants(draw)
        log_values = np.log(participants[["k", "noise"]])
        assert matches_distribution(log_values["k"], stats.norm(row["mean log_k"], row["sd log_k"]))
        assert log_values.corr().iloc[0, 1] == pytest.approx(row["corr log_k log_noise"], abs=0.06)
        assert_allclose(participants["lapse"], row["lapse"])


def test_responses_match_participant_parameters_and_effects(design):
    repeated_design = it.Choices(pd.concat([design.frame] * 500), "weeks")
    priors = {
        "k": it.Prior(-1, 0.1, 0.2),
        "noise": it.Prior(-1, 0.1, 0.1),
        "log_k:cue[T.b]": it.Prior(-1.5, 0.1, 0.5),
        "log_k:age": it.Prior(0.4, 1e-6),
    }
    prior = it.prior_predictive(
        repeated_design, "hyperbolic", formulas={"k": "~ cue + age"}, priors=priors, draws=2, seed=1
    )
    assert_allclose(prior.population()["effect log_k:age"], 0.4, atol=1e-4)
    frame = prior.choices(1).frame.join(prior.participants(1), on="participant")
    k = frame["k"] * np.exp(frame["log_k:cue[T.b]"] * ((frame["cue"] == "b") - 0.5))
    index = np.log(50 / frame["amount_sooner"] / (1 + k * frame["delay_later"])) / frame["noise"]
    frame["p_later"] = frame["lapse"] + (1 - 2 * frame["lapse"]) * stats.norm.cdf(index)
    cells = frame.groupby(["participant", "cue", "delay_later"])[["p_later", "chose_later"]].mean()
    assert_allclose(cells["chose_later"], cells["p_later"], atol=4 * 0.5 / np.sqrt(500))
    assert_allclose(
        prior.shares(["participant", "cue", "delay_later"]).loc[1], cells["chose_later"]
    )


def test_single_participant_uses_marginal_prior(design):
    prior = it.prior_predictive(design.participant(1), "hyperbolic", draws=600, seed=1)
    k = [prior.participants(draw)["k"].iloc[0] for draw in range(len(prior))]
    assert matches_distribution(np.log(k), stats.norm(-2 - np.log(8), np.hypot(2, 2.5)))
    with pytest.raises(it.InputError, match="hierarchical"):
        prior.population()


def test_observed_responses_do_not_affect_draws(design):
    choices = it.Choices(design.frame.assign(chose_later=design.frame["cue"] == "a"), "weeks")
    design_prior, choices_prior = (
        it.prior_predictive(x, "hyperbolic", draws=50, seed=3) for x in (design, choices)
    )
    assert "observed" not in design_prior.check("cue")
    assert list(choices_prior.check("cue")["observed"]) == [1, 0]
    assert design_prior.choices(7).frame.equals(choices_prior.choices(7).frame)
    limits = np.array(design_prior.plot("cue", mass=0.8).axes[0].collections[0].get_segments())[
        ..., 1
    ]
    assert_allclose(limits.T, np.sort(design_prior.shares("cue"), axis=0)[[4, 44]], atol=1 / 12)


def test_missed_and_deterministic_trials(design):
    frame = design.frame.assign(chose_later=[np.nan] + [1] * 23)
    frame.loc[frame["participant"] == "6", "amount_sooner"] = 60
    prior = it.prior_predictive(it.Choices(frame, "weeks"), "noisy_coding", fixed={"lapse": 0})
    responses = prior.choices(0).frame["chose_later"]
    assert list(responses.index[responses.isna()]) == [0]
    assert list(responses[-4:]) == [0] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ml"}, "no priors"),
        ({"draws": 0}, "from 1 to"),
        ({"draws": 10**9}, "from 1 to"),
        ({"priors": {"kk": it.Prior(0, 1)}}, "Did you mean"),
        ({"method": "emcee", "formulas": {"k": "~ cue"}}, "Formulas need"),
    ],
)
def test_invalid_arguments_raise(design, options, message):
    with pytest.raises(it.InputError, match=message):
        it.prior_predictive(design, "hyperbolic", **options)


def test_draw_out_of_range_raises(design):
    with pytest.raises(it.InputError, match="from 0 to 4"):
        it.prior_predictive(design, "hyperbolic", draws=5).choices(5)
