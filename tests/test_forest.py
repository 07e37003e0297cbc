import lightgbm
import numpy as np
import pytest

from spark_hashtags.common import forest
from spark_hashtags.common.forest import Forest, grow_trees


@pytest.mark.parametrize("seed", range(5))
def test_the_forest_scores_as_lightgbm_does(seed, monkeypatch):
    monkeypatch.setattr(forest, "_TILE_ROWS", 700)
    draw = np.random.default_rng(seed)
    rows = (draw.normal(size=(3_000, 6)) * (draw.random((3_000, 6)) < 0.8)).astype(np.float32)
    posted = rows[:, 0] * rows[:, 1] + rows[:, 2:].sum(axis=1) + draw.normal(size=3_000) > 0
    rows[posted & (draw.random(3_000) < 0.3), 0] = rows[~posted & (draw.random(3_000) < 0.3), 1] = np.nan
    booster = lightgbm.train(
        {"objective": "binary", "max_bin": 63, "num_leaves": 47, "num_threads": 1, "verbose": -1},
        lightgbm.Dataset(rows, posted),
        20,
    )
    trees = booster.dump_model()["tree_info"]

    # Values on both sides of thresholds, and kinds that training never saw.
    edges = np.array([node["threshold"] for tree in trees for node in forest._splits(tree["tree_structure"])])
    edges = edges[(abs(edges) > 1e-30) & (abs(edges) < 100)].astype(np.float32)  # LightGBM reads 1e-35 as 0
    odd = np.concatenate([edges, np.nextafter(edges, 9), np.nextafter(edges, -9), [np.nan, np.inf, -np.inf, 0] * 99])
    asked = np.vstack([rows, draw.choice(odd, (3_000, 6))]).astype(np.float32)
    ours, expected = Forest(booster.model_to_string(), [0, 0, 1, 1, 2, 2], 3), booster.predict(asked, raw_score=True)
    assert ours.scores(list(asked.T)).tolist() == expected.tolist()
    assert ours.scores(list(asked[-40:].T)).tolist() == expected[-40:].tolist()
    assert np.ptp(expected - ours.contributions(list(asked.T)).sum(axis=1)) < 1e-3
    assert ours.scores(list(asked[:0].T)).shape == (0,) and ours.contributions(list(asked[:0].T)).shape == (0, 3)


def test_a_tree_without_a_split_adds_its_value():
    same, labels = np.zeros((600, 1), np.float32), np.arange(600) % 4 == 0
    scores = Forest(grow_trees(same, labels, 2, {"feature_pre_filter": False})).scores(list(same.T))
    assert scores == pytest.approx(np.log(1 / 3))
