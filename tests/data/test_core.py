import random
from collections import Counter
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyspark.sql import functions as F

from spark_hashtags.data.adoptions import adoptions, ratings, time_split
from spark_hashtags.data.core import k_core, peel, shares_kept
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.dimensions.archives import MONDAY, post


def plain_core(pairs, k):
    """Drop one weak pair at a time."""
    pairs = set(pairs)
    while True:
        users, hashtags = Counter(user for user, _ in pairs), Counter(tag for _, tag in pairs)
        weak = next((pair for pair in pairs if min(users[pair[0]], hashtags[pair[1]]) < k), None)
        if weak is None:
            return pairs
        pairs.remove(weak)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), unique=True, max_size=90), st.integers(1, 5))
def test_peeling_matches_the_plain_reference(pairs, k):
    user, hashtag = np.array(pairs, int).reshape(-1, 2).T
    assert {pairs[index] for index in peel(user, hashtag, k)} == plain_core(pairs, k)


@pytest.mark.parametrize("one_task_pairs", [0, 330, 10_000])
def test_spark_rounds_match_the_plain_reference(spark, one_task_pairs):
    draw = random.Random(one_task_pairs)
    pairs = {(f"u{int(60 * draw.random() ** 2)}", f"t{int(60 * draw.random() ** 2)}") for _ in range(450)}
    expected = plain_core(pairs, 4)
    assert 0 < len(expected) < 330 < len(pairs)
    rows = spark.createDataFrame(pa.table(list(zip(*sorted(pairs), strict=True)), ["user_id", "hashtag"]))
    assert sorted(map(tuple, k_core(rows, 4, one_task_pairs).collect())) == sorted(expected)


def test_split_ratings_and_shares_worked_by_hand(warehouse):
    posts = [
        post(0, "cy", -0.01, hashtags="ab"),
        post(1, "ann", 0, hashtags="ab"),
        post(2, "ann", 1, hashtags="ac"),
        post(3, "bob", 2, hashtags="ab"),
        post(4, "cy", 6.99, hashtags="a"),
        post(5, "bob", 7, hashtags="bc"),
        post(6, "cy", 34.99, hashtags="b"),
        post(7, "ann", 35, hashtags="a"),
    ]
    split = time_split(adoptions(warehouse.rows(POSTS, posts)), MONDAY + timedelta(days=7), weeks=1)
    core = k_core(ratings(split.train.withColumn("posts", F.lit(1))), 2)
    assert sorted(map(tuple, core.collect())) == [
        *[("ann", "a", 2, 2 / 3), ("ann", "b", 1, 0.5), ("bob", "a", 1, 0.5), ("bob", "b", 1, 0.5)]
    ]
    assert shares_kept(core, *split) == {"users": (2, 3), "hashtags": (2, 3), "uses": (5, 7), "later adoptions": (1, 3)}
