import numpy as np
import pytest
from scipy.special import expit

from intertemporal.data import datasets
from intertemporal.errors import InputError


def test_metadata_without_download():
    assert datasets.names() == ["castrellon2019", "ericson2015", "veillard2020", "xu2020"]
    assert [datasets.info(name).licence for name in datasets.names()] == [
        "CC0",
        "MIT",
        "MIT",
        "MIT",
    ]
    assert "Laibson" in datasets.info("ericson2015").credit


def test_unknown_study_or_missing_estimates_raises():
    with pytest.raises(InputError, match="Did you mean 'xu2020'"):
        datasets.load("xu2021")
    with pytest.raises(InputError, match="no estimates"):
        datasets.published_estimates("ericson2015")


def test_load_castrellon(load_study):
    choices = load_study("castrellon2019")
    frame = choices.frame
    assert (len(choices.participants), len(choices), choices.delay_unit) == (25, 2091, "days")
    assert choices.participants[0] == "2001"
    assert (frame.amount_later <= frame.amount_sooner).sum() == 50
    # The authors' own columns confirm the amounts, the delays and the direction of the choice.
    later = frame.amount_later / (1 + frame.k * frame.delay_later)
    sooner = frame.amount_sooner / (1 + frame.k * frame.delay_sooner)
    np.testing.assert_allclose(np.where(frame.chose_later, later, sooner), frame.SV_chosen, 1e-6)
    estimates = datasets.published_estimates("castrellon2019")
    assert len(estimates) == 50
    assert estimates.loc["2001"].run.tolist() == [1, 2]


def test_load_ericson(load_study):
    choices = load_study("ericson2015")
    responses_by_participant = choices.frame.groupby("participant").chose_later
    assert (len(choices.participants), choices.n_missed, choices.delay_unit) == (940, 369, "weeks")
    assert set(responses_by_participant.size()) == {25}
    assert (responses_by_participant.count() == 0).sum() == 1
    assert set(choices.frame.delay_sooner) == {0, 1, 2}


def test_load_xu(load_study):
    choices = load_study("xu2020")
    frame = choices.frame
    assert choices.delay_unit == "seconds"
    assert frame.groupby("experiment").participant.nunique().to_dict() == {1: 157, 2: 160}
    assert set(frame.groupby("participant").size()) == {50}
    assert ((frame.amount_later < 0) == (frame.domain == "loss")).all()


def test_xu_estimates_reproduce_published_log_loss(load_study):
    choices = load_study("xu2020")
    estimates = datasets.published_estimates("xu2020")
    assert list(estimates.index) == choices.participants
    trials = choices.frame.join(estimates[["logk", "logs", "α"]], on="participant")
    factor = 1 / (1 + (np.exp(trials.logk) * trials.delay_later) ** np.exp(trials.logs))
    p = 0.01 + 0.98 * expit(trials["α"] * (trials.amount_later * factor - trials.amount_sooner))
    loss = -np.log(p.where(trials.chose_later == 1, 1 - p)).groupby(trials.participant).mean()
    # The authors' figure comes from the whole posterior, and this one from its centre.
    assert (loss - estimates.log_loss).abs().median() < 0.02


def test_veillard_participants_align_with_published_estimates(load_study):
    choices = load_study("veillard2020")
    estimates = datasets.published_estimates("veillard2020")
    assert (len(choices), choices.delay_unit) == (385 * 27, "days")
    assert list(estimates.index) == choices.participants
    assert "participant_number" not in {*choices.frame, *estimates}
    later_proportion = choices.frame.groupby("participant").chose_later.mean()
    assert later_proportion.corr(estimates.logk_money) < -0.9
