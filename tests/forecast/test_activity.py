import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from spark_hashtags.forecast.activity import distinct_rows, ones_matrix
from spark_hashtags.forecast.blocking import BLOCK_USES, ONE_TASK_USES, block_count


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_distinct_rows_agree_with_numpy_in_any_order_of_users(X):
    found, backwards = distinct_rows(sp.csr_array(X)), distinct_rows(sp.csr_array(X[::-1]))
    assert sorted(found.counts) == sorted(np.unique(X, axis=0, return_counts=True)[1])
    assert (found.rows.toarray()[found.row_of] == X).all()
    assert (found.rows != backwards.rows).nnz == 0


def test_many_posts_in_one_bin_are_one():
    assert ones_matrix(np.zeros(256), np.ones(256), (1, 2)).toarray().tolist() == [[0, 1]]


@given(st.integers(1, 10**10), st.integers(1, 2000))
def test_blocks_are_bounded(uses, cores):
    blocks = block_count(uses, cores)
    assert uses / blocks <= BLOCK_USES
    assert (blocks == 1) == (uses <= ONE_TASK_USES)
