import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.forecast.baselines import arma, markov


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 12))
def test_the_chain_agrees_with_a_loop(seed, users, bins):
    rng = np.random.default_rng(seed)
    X, hidden = (rng.random((users, bins)) < 0.4) * 1, rng.random((users, bins)) < 0.3
    steps, known = np.full((2, 2), 0.5), ~hidden[:, 1:] & ~hidden[:, :-1]
    np.add.at(steps, (X[:, :-1][known], X[:, 1:][known]), 1)
    start, stay = steps[:, 1] / steps.sum(1)
    expected = []
    for user in range(users):
        state = 0
        for column in range(bins):
            state = state * stay + (1 - state) * start if hidden[user, column] else X[user, column]
            expected += [state] * int(hidden[user, column])
    assert markov(np.flatnonzero(X * ~hidden), np.flatnonzero(hidden), X.shape) == pytest.approx(expected)


def test_arma_follows_a_sticky_series_and_gives_a_silent_user_nothing():
    ones = np.flatnonzero(np.arange(200) // 20 % 2)
    hidden = np.array([50, 70, 250])
    between, within, silent = arma(np.setdiff1d(ones, hidden), hidden, 200)
    assert (between < 0.2, within > 0.8, silent) == (True, True, 0)
