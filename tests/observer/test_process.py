"""The generative process, draw by draw, against the closed forms."""

import numpy as np
import pytest
from scipy import stats

from intertemporal import observer

DRAW_COUNT = 100_000
MU, NU, SIGMA, PSI = -1.5, 0.6, 0.8, 0.02
ALPHA = observer.impatience(MU, NU, SIGMA)
OFFER = (40, 0, 50, 0.25)
OFFERS = [OFFER, (40, 0.25, 50, 0.5), (47, 0, 50, 0.02), (25, 0.5, 50, 2), (-40, 0, -50, 0.25)]


def count_later_choices(offer, mu=MU, nu=NU, psi=PSI, **options):
    mu_per_draw = np.full(DRAW_COUNT, mu)
    return int(observer.choose(*offer, mu_per_draw, nu, SIGMA, psi, seed=1, **options).sum())


def is_consistent(count, probability):
    return stats.binomtest(count, DRAW_COUNT, probability).pvalue > 1e-4


@pytest.mark.parametrize("nu", [0.3, NU, 1.2])
@pytest.mark.parametrize("offer", OFFERS)
def test_frequencies_match_choice_rule(offer, nu):
    alpha = observer.impatience(MU, nu, SIGMA)
    probability = observer.probability_later(*offer, alpha, nu, SIGMA, PSI)
    assert is_consistent(count_later_choices(offer, nu=nu), probability)


@pytest.mark.parametrize("offer", OFFERS)
def test_original_scale_changes_only_alpha(offer):
    alpha = observer.impatience_original_scale(MU, NU, SIGMA)
    count = count_later_choices(offer, original_scale=True)
    assert is_consistent(count, observer.probability_later(*offer, alpha, NU, SIGMA, PSI))
    assert not is_consistent(count, observer.probability_later(*offer, ALPHA, NU, SIGMA, PSI))


@pytest.mark.parametrize("original_scale", [False, True])
@pytest.mark.parametrize("rate", [0.5, 1.5])
def test_frequencies_match_at_other_reference_rates(rate, original_scale):
    impatience = observer.impatience_original_scale if original_scale else observer.impatience
    probability = observer.probability_later(
        *OFFER, impatience(MU, NU, SIGMA, rate), NU, SIGMA, PSI
    )
    assert is_consistent(
        count_later_choices(OFFER, reference_rate=rate, original_scale=original_scale), probability
    )


@pytest.mark.parametrize("units_per_year", [12, 365.25, 365.25 * 86_400])
def test_choose_time_unit_invariance(units_per_year):
    offer, mu, psi = (
        (40, 0, 50, 0.25 * units_per_year),
        MU + np.log(units_per_year),
        PSI * units_per_year,
    )
    assert is_consistent(
        count_later_choices(offer, mu, psi=psi, reference_rate=1 / units_per_year), 0.3753860258
    )
    assert not is_consistent(count_later_choices(offer, mu, psi=psi), 0.3753860258)


def test_frequency_check_rejects_misspecified_models():
    count = count_later_choices(OFFER)
    index = stats.norm.ppf(0.3753860258) * observer.response_sd(NU, SIGMA)
    assert is_consistent(count, 0.3753860258)
    assert not is_consistent(count, stats.norm.cdf(index / NU))
    assert not is_consistent(count, stats.norm.cdf(index / observer.posterior_sd(NU, SIGMA)))
    assert not is_consistent(count, observer.probability_later(*OFFER, ALPHA, NU, SIGMA, psi=0))


@pytest.mark.parametrize("delay", [0.25, 1e9])
@pytest.mark.parametrize(
    ("sooner", "later", "probability"),
    [
        (0, 50, 1),
        (50, 50, 0),
        (60, 50, 0),
        (40, 0, 0),
        (-40, 0, 1),
        (0, -50, 0),
        (-50, -50, 1),
        (-60, -50, 1),
        (-40, 50, 1),
        (40, -50, 0),
        (0, 0, 0.5),
    ],
)
def test_degenerate_offers_are_independent_of_delay(sooner, later, probability, delay):
    offer = (sooner, 0, later, delay)
    assert observer.probability_later(*offer, ALPHA, NU, SIGMA, PSI) == probability
    assert is_consistent(count_later_choices(offer), probability)


def test_broadcast_signals_are_independent_and_seeded():
    first, repeated = (
        observer.choose(np.full((2, 200), 40), 0, 50, 0.25, MU, NU, SIGMA, seed=3) for _ in range(2)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first[0], first[1])
