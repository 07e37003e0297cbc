from collections import Counter

from spark_hashtags.recommend import snapshot
from spark_hashtags.recommend.snapshot import Snapshot


def edges(past):
    return {(row["key"], row["other"]) for block in past.edges.collect() for row in block.to_pylist()}


def test_a_user_with_too_many_followees_keeps_a_sample(past, monkeypatch):
    whole = edges(past)
    monkeypatch.setattr(snapshot, "MAX_OUT_DEGREE", 2)
    bounded = Snapshot(past.sources, past.as_of, past.settings, [], blocks=3)
    kept, degrees = edges(bounded), Counter(follower for follower, _ in whole)
    assert kept < whole
    assert Counter(follower for follower, _ in kept) == {follower: min(count, 2) for follower, count in degrees.items()}
    assert (bounded.notes[-1].code, bounded.notes[-1].values["limit"]) == ("sampled_followees", 2)
