import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from spark_hashtags.trends.shuffle import exposures, shuffle_test, strata
from tests.insight.cascades import HOUR, contagion, homophily, network


def rejection_rate(wave, trials):
    """The share of generated waves that the test rejects at 5%."""
    outcomes = (shuffle_test(*wave(np.random.default_rng(n)), 99, n, with_power=False) for n in range(trials))
    return np.mean([outcome.p_value <= 0.05 for outcome in outcomes])


@given(
    st.lists(st.integers(0, 9), min_size=6, max_size=6),
    st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1),
    st.integers(1, 9),
)
def test_exposure_matches_the_plain_reference(times, edges, lag):
    def plain(times):
        places = rankdata(times)

        def closeness(a, b):
            wait = times[a] - times[b]
            return 0.5 * lag / (wait + lag / 100) + 0.6 / (places[a] - places[b]) if wait > 0 else 0

        own = [[closeness(a, b) for a, b in edges if a == user] for user in range(6)]
        return sum(math.log(1 + np.mean(values)) for values in own if values) / 6

    both = np.array([times, times[::-1]])
    found = exposures(both, rankdata(both, axis=1), *np.array(sorted(edges)).T, lag)
    assert found == pytest.approx([plain(times), plain(times[::-1])])


def test_planted_contagion_is_found():
    def wave(rng):
        group, *edges = network(rng)
        return contagion(rng, group, *edges), group, *edges

    assert rejection_rate(wave, 50) >= 0.95


def test_homophily_is_rejected_no_more_often_than_the_level_unless_groups_are_ignored():
    def wave(rng, known=True):
        group, *edges = network(rng)
        return homophily(rng, group), group * known, *edges

    assert rejection_rate(wave, 500) <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / 500)
    assert rejection_rate(lambda rng: wave(rng, known=False), 50) >= 0.9


def test_busy_users_who_adopt_early_are_not_taken_for_influence():
    def wave(rng, banded=True):
        activity = np.where(np.arange(120) < 60, 2, 40)
        ends = rng.choice(120, (600, 2), p=activity / activity.sum())
        edges = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0).T
        times = (HOUR * rng.exponential(400 / activity)).astype(np.int64)
        return times, strata(pd.Series([None] * 120), pd.Series(activity * banded)), *edges

    assert rejection_rate(wave, 100) <= 0.1
    assert rejection_rate(lambda rng: wave(rng, banded=False), 20) >= 0.9


def test_a_wave_with_one_tie_has_no_power_and_one_with_many_has():
    group, follower, followee = network(rng := np.random.default_rng(0))
    times = homophily(rng, group)
    assert shuffle_test(times, group, follower[:1], followee[:1], 99, 0).power < 0.4
    assert shuffle_test(times, group, follower, followee, 99, 0).power >= 0.9


def test_a_wave_of_one_instant_shows_nothing():
    assert shuffle_test(np.zeros(3, int), np.zeros(3, int), np.array([0]), np.array([1]), 99, 0).p_value == 1
