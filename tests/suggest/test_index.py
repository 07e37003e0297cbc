from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.suggest.frames import DRAFTS
from spark_hashtags.suggest.index import PostIndex, top_of_rows, with_words


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_the_top_of_each_row_is_that_of_the_dense_matrix(seed, count):
    rng = np.random.default_rng(seed)
    dense = rng.random((6, 8)) * (rng.random((6, 8)) < 0.6)
    ranks = np.argsort(np.argsort(-dense, axis=1), axis=1)
    np.testing.assert_equal(top_of_rows(sp.csr_array(dense), count).toarray(), dense * (ranks < count))


@given(st.integers(0, 10**6))
def test_uses_near_a_day_are_those_counted_one_by_one(seed):
    rng, start = np.random.default_rng(seed), datetime(1970, 1, 1, tzinfo=UTC)
    days, tags = 18_000 + rng.integers(100, size=40), np.append([0, 1, 2], rng.integers(3, size=37))
    rows = [
        {
            "post_id": str(n),
            "user_id": "u",
            "text": "",
            "created_at": start + timedelta(int(day)),
            "hashtags": [str(tag)],
        }
        for n, (day, tag) in enumerate(zip(days, tags, strict=True))
    ]
    index = PostIndex(with_words(pa.Table.from_pylist(rows, DRAFTS)), 18_100)
    tag, day = rng.integers(3, size=10), 17_990.25 + rng.integers(120, size=10)
    gaps = [np.abs(days[tags == one] - when) for one, when in zip(tag, day, strict=True)]
    assert index.uses_near(tag, day, 7).tolist() == [(gap < 7).sum() for gap in gaps]
    np.testing.assert_allclose(index.days_to_nearest_use(tag, day), [gap.min() for gap in gaps])
