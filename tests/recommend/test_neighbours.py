from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp

from spark_hashtags.common.sparse import unit_rows
from spark_hashtags.dimensions.patterns import summarise
from spark_hashtags.recommend.neighbours import indexes, search
from spark_hashtags.recommend.neighbours.indexes import (
    CosineIndex,
    Geometry,
    Neighbours,
    PlainIndex,
    Points,
    pattern_index,
    recall,
)
from spark_hashtags.recommend.neighbours.search import nearest
from spark_hashtags.runtime.blocks import distribute


def clustered(count, space):
    draw = np.random.default_rng(0)
    series = draw.random((40, 4, 16))[draw.integers(40, size=count)] + 0.2 * draw.random((count, 4, 16))
    geometry = Geometry(np.array([0.5, 0.3, 0.15, 0.05]) if space == "pca" else None)
    return Points(np.arange(count) * 3, summarise(series)[space].astype(np.float32)), geometry


def test_exact_search_is_the_plain_one():
    points, geometry = clustered(500, "dwt")
    index, measured = pattern_index(points, geometry, 10, seed=0)
    assert measured is None
    np.testing.assert_array_equal(index.search(points, 10).keys, PlainIndex(points, geometry).search(points, 10).keys)


@pytest.mark.parametrize("space", ["dwt", "pca"])
def test_approximate_search_reports_its_true_recall(space):
    points, geometry = clustered(3_000, space)
    index, measured = pattern_index(points, geometry, 10, seed=0, exact_up_to=100)
    true = recall(index.search(points, 10), PlainIndex(points, geometry).search(points, 10))
    assert true > 0.93 and measured == pytest.approx(true, abs=0.03)


def test_recall_counts_what_was_missed():
    true = Neighbours(np.array([[1, 2]]), np.array([[0.9, 0.8]]))
    assert recall(Neighbours(np.array([[1, 3]]), np.array([[0.9, 0.7]])), true) == 0.5


def test_shards_give_the_same_neighbours(spark):
    points, geometry = clustered(300, "mean")
    blocks = distribute(spark, [Points(points.keys[p], points.vectors[p]) for p in np.split(np.arange(300), 2)])
    found, _ = nearest(
        blocks, blocks, 300, partial(pattern_index, geometry=geometry, k=5, seed=0), 5, shard_subjects=160
    )
    np.testing.assert_array_equal(
        Neighbours.stack(found.collect()).keys, PlainIndex(points, geometry).search(points, 5).keys
    )


def test_a_viral_hashtag_links_only_its_keenest_users(monkeypatch):
    monkeypatch.setattr(indexes, "MOST_USERS_A_HASHTAG", 3)
    points = Points(np.arange(10), unit_rows(sp.csr_array(np.column_stack([np.arange(1.0, 11), 5 * np.eye(10)]))))
    found = CosineIndex(points).search(points, 9)
    assert set(found.keys[found.similarity > 0]) == {7, 8, 9}


def test_past_the_most_shards_candidates_are_a_sample_and_the_recall_says_so(spark, monkeypatch):
    monkeypatch.setattr(search, "MOST_SHARDS", 1)
    points, geometry = clustered(300, "mean")
    blocks, build = distribute(spark, [points]), partial(pattern_index, geometry=geometry, k=5, seed=0)
    found, share = nearest(blocks, blocks, 300, build, 5, shard_subjects=160)
    sample = Points(points.keys[points.keys % 2 == 0], points.vectors[points.keys % 2 == 0])
    np.testing.assert_array_equal(found.collect()[0].keys, PlainIndex(sample, geometry).search(points, 5).keys)
    assert share == 0.5
