"""The sparse short cuts against dense arrays."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.common.sparse import Picks, largest, largest_dense, largest_positive, values_along
from spark_hashtags.recommend.accuracy import GroundTruth, per_user
from spark_hashtags.recommend.scores import FactorScores, HashtagPrior, SparseScores

seeds, depths = st.integers(0, 10**6), st.integers(1, 25)


def sparse(draw, shape):
    """Few distinct values, so that ties are common."""
    return sp.csr_array(draw.integers(-3, 4, shape) * (draw.random(shape) < draw.random((shape[0], 1))) / 2)


def plain_top(dense, n):
    ranked = np.argsort(-dense, axis=1, kind="stable")[:, :n]
    return [(row, tag) for row, tags in enumerate(ranked) for tag in tags if dense[row, tag] > -np.inf]


def cells(picks):
    return list(zip(picks.row, picks.column, strict=True))


@given(seeds, depths)
def test_largest_is_a_stable_sort(seed, n):
    matrix = sparse(np.random.default_rng(seed), (6, 40))
    dense = np.where(matrix.toarray() != 0, matrix.toarray(), -np.inf)
    assert cells(largest(matrix, n)) == cells(largest_dense(dense, n)) == plain_top(dense, n)


@given(seeds, depths, st.integers(1, 400))
def test_largest_positive_is_a_stable_sort_of_the_rounded_values(seed, n, width):
    draw = np.random.default_rng(seed)
    values = sparse(draw, (6, width)).toarray() * (1 + draw.random((6, width)) / 30)
    assert cells(largest_positive(values, n, digits=2)) == plain_top(np.where(values > 0, values.round(2), -np.inf), n)


@given(seeds, st.sampled_from([40, 300_000, 2_000_000]))
def test_values_along_unsorted_rows(seed, width):
    draw = np.random.default_rng(seed)
    matrix = sparse(draw, (7, 7)) @ sparse(draw, (7, 40))
    dense, rows, columns = matrix.toarray(), np.sort(draw.integers(7, size=50)), draw.integers(40, size=50)
    wide = sp.csr_array((matrix.data, matrix.indices, matrix.indptr), (7, width))
    assert values_along(wide, np.searchsorted(rows, np.arange(8)), columns).tolist() == dense[rows, columns].tolist()


@given(seeds, depths, st.integers(0, 20))
def test_top_of_sparse_scores(seed, n, ranked):
    draw = np.random.default_rng(seed)
    prior = HashtagPrior.of(draw.integers(5, size=20) / 2, ranked)
    scores = SparseScores(sparse(draw, (5, 20)), prior, draw.integers(1, 3, 5) / 2, draw.integers(3, size=5), None)
    without = sparse(draw, (5, 20))
    assert cells(scores.top(n, without)) == plain_top(np.where(without.toarray() != 0, -np.inf, scores.dense()), n)


@given(seeds)
def test_scaling_to_the_unit_interval(seed):
    draw = np.random.default_rng(seed)
    scores = SparseScores(sparse(draw, (5, 20)), HashtagPrior.of(draw.random(20)), np.ones(5), draw.random(5), None)
    dense = scores.dense() - scores.dense().min(axis=1, keepdims=True)
    np.testing.assert_allclose(scores.scaled_to_unit().dense(), dense / dense.max(axis=1, keepdims=True), atol=1e-9)


@given(seeds, depths)
def test_top_of_factor_scores(seed, n):
    draw = np.random.default_rng(seed)
    scores, without = FactorScores(draw.random((5, 3)), draw.random((12, 3)), 20, None), sparse(draw, (5, 20))
    assert cells(scores.top(n, without)) == plain_top(np.where(without.toarray() != 0, -np.inf, scores.dense()), n)


def test_accuracy_by_hand():
    """The first user posts three hashtags, one of them unheard of, and the list has the others second and twelfth."""
    truth = GroundTruth(sp.csr_array(([1, 1, 1], ([0, 0, 1], [1, 11, 0])), (2, 20)), np.array([3, 1]))
    found = per_user(Picks(np.zeros(20, int), np.arange(20), -np.arange(20.0)), truth)
    second = 1 / np.log2(3)
    assert found.tolist() == [pytest.approx([second / (1 + second + 0.5), 2 / 3, 1 / 2]), [0, 0, 0]]
