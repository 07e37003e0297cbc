"""The whole stage on DataFrames, without a warehouse's commits."""

from datetime import date, timedelta
from math import log

import numpy as np
import pytest

from spark_hashtags.common.weeks import before
from spark_hashtags.data.graph import graph_at
from spark_hashtags.data.rollups import weekly_uses
from spark_hashtags.dimensions import influence, influence_facts, novelty, profiles
from spark_hashtags.dimensions.findings import ProfileFindings
from spark_hashtags.dimensions.lexicon import Lexicon, load_lexicons
from spark_hashtags.dimensions.parts import weekly_parts
from spark_hashtags.dimensions.social import Archive
from spark_hashtags.dimensions.tables import HASHTAG_WEEKS, USER_WEEKS
from spark_hashtags.warehouse.census import take_census
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from tests.dimensions import reference
from tests.dimensions.archives import MONDAY, keyed, post, random_posts

ONE, TWO = date(2021, 3, 1), date(2021, 3, 8)


def tables(warehouse, posts, follows=(), users=()):
    edges = [{"follower_id": a, "followee_id": b} for a, b in follows]
    return warehouse.rows(POSTS, posts), warehouse.rows(FOLLOWS, edges), warehouse.rows(USERS, users)


def profile(posts, follows, users, day, weeks, lexicon):
    census = take_census(posts, MONDAY + timedelta(days=day))
    parts = weekly_parts(before(posts, census.as_of), lexicon)
    archive = Archive(posts, follows, users, weekly_uses(before(posts, census.as_of)))
    found = profiles.profiles_at(archive, parts, census, weeks, lexicon)
    return {
        "users": keyed(found.users.weeks(USER_WEEKS), "user_id", "week"),
        "hashtags": keyed(found.hashtags.weeks(HASHTAG_WEEKS), "hashtag", "week"),
        "user patterns": keyed(found.users.patterns(), "user_id"),
        "hashtag patterns": keyed(found.hashtags.patterns(), "hashtag"),
        "summary": "\n".join(ProfileFindings.of(found, census).describe()),
    }


def check(row, **expected):
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_every_dimension_worked_by_hand(warehouse):
    # One "up" has valence 1 / sqrt(1 + 15) = 0.25, and one "down" -7 / sqrt(49 + 15) = -0.875.
    kinds = {"down": {"negative", "sadness"}, "eek": {"anxiety"}, "rule": {"power"}, "we": {"social"}}
    lexicon = {"en": Lexicon({"up": 1, "down": -7}, {"rule": 0.9, "eek": 0.3}, kinds)}
    posts = [
        post(1, "ann", 0, "we rule up", ["x"]),
        post(2, "ann", 1, "we eek down", ["x", "y"]),
        post(3, "bob", 3, "down", ["x"], [("repost", "ann", "1")]),
        post(4, "bob", 3.5, "eek", links=[("repost", "cy", "5")]),
        *(post(5 + n, "cy", 2, "we") for n in range(4)),
        post(9, "cy", 9, "rule", ["x"], [("mention", "bob")], followers=15),
        post(10, "dee", 10, "we", links=[("mention", "ann")]),
    ]
    found = profile(*tables(warehouse, posts, [("ann", "bob"), ("ann", "dee")]), 14, 41, lexicon)
    users, hashtags = found["users"], found["hashtags"]

    check(users["ann", ONE], posts=2, activeness=log(3) / log(5), sentiment=(1 + (0.25 - 0.875) / 2) / 2)
    check(users["ann", ONE], disturbance=(1 / 6) / (1 / 2), dominance=(0.6 + 1 / 6) / 2, textual_sociability=2 / 6)
    check(users["ann", ONE], openness=1, influence=1, passivity=0, popularity=log(2) / log(16), reciprocity=1 / 2)
    # Bob takes up x three days after Ann. He passes on half of her posts and a quarter of Cy's.
    check(users["bob", ONE], novelty=1 / 4, openness=(1 / 4 + log(2) / log(3)) / 2, passivity=1, gregariousness=1)
    check(users["cy", ONE], influence=log(2) / log(3), gregariousness=0, reciprocity=None)
    check(users["cy", TWO], novelty=1 / 7, popularity=1, reciprocity=1, dominance=(0.9 + 1) / 2)
    check(users["ann", TWO], posts=0, activeness=0, sentiment=None, disturbance=None, openness=0, reciprocity=1)
    assert ("dee", ONE) not in users

    # "we rule up" is 8 edits from "we eek down", and that is 7 from "down".
    check(hashtags["x", ONE], posts=3, users=2, sentiment=(1 - 1.5 / 3) / 2, controversy=1.125 / 2 / 2, hotness=1)
    check(hashtags["x", ONE], content_richness=(log(1 + 7 / 3) / log(4) + 7.5 / 11) / 2, trend_momentum=None)
    once = (log(2) / log(4) + log(2) / log(3)) / 2
    check(hashtags["x", TWO], hotness=once, trend_momentum=1 - once, controversy=None)
    check(hashtags["y", TWO], posts=0, hotness=0, trend_momentum=once, sentiment=None, content_richness=None)

    y = found["hashtag patterns"]["y",]
    assert y["dimensions"] == ["sentiment", "controversy", "content_richness", "hotness", "trend_momentum"]
    assert y["mean"] == pytest.approx([0.0625, 1.125 / 4, 1, once / 2, once])  # its controversy is everyone's
    assert y["dft"] == pytest.approx([0] * 12 + [once / 2] + [0] * 7)
    assert y["dwt"] == pytest.approx([0] * 21 + [4 * once / 8**0.5] + [0] * 13, abs=1e-6)
    assert (y["pca"], y["eros_weights"]) == ([0, 0, 0, 1] + [0] * 21, [1, 0, 0, 0, 0])


def test_matches_the_reference_whatever_the_partitions_zone_or_later_posts(spark, warehouse, monkeypatch):
    posts, follows, lexicon = random_posts(1), [("u1", "u2"), ("u2", "u1"), ("u2", "u9"), ("u5", "u0")], load_lexicons()
    earlier = [row for row in posts if row["created_at"] < MONDAY + timedelta(days=31.5)]
    found = profile(*tables(warehouse, posts, follows), 31.5, 3, lexicon)

    weeks = [TWO + timedelta(weeks=n) for n in range(4)]
    for name, expected in (
        ("users", reference.user_parts(earlier, follows, weeks, lexicon["en"])),
        ("hashtags", reference.hashtag_parts(earlier, weeks, lexicon["en"])),
    ):
        assert found[name].keys() == expected.keys()
        for key, parts in expected.items():
            check(found[name][key], **parts)
    eigenvalues = np.array([row["eigenvalues"] for row in found["user patterns"].values()])
    assert found["user patterns"]["u1",]["eros_weights"] == pytest.approx(
        eigenvalues.sum(0) / eigenvalues.sum(), abs=1e-6
    )

    monkeypatch.setattr(novelty, "BLOCK_ROWS", 70)
    monkeypatch.setattr(profiles, "BLOCK_CELLS", 60)
    other = {
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.ansi.enabled": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "17",
    }
    usual = {name: spark.conf.get(name) for name in other}
    try:
        for name, value in other.items():
            spark.conf.set(name, value)
        changed, *rest = tables(warehouse, random_posts(2, first=31.5) + earlier[::-1], follows)
        assert profile(changed.repartition(3), *rest, 31.5, 3, lexicon) == found
    finally:
        for name, value in usual.items():
            spark.conf.set(name, value)


def test_groups_too_large_for_a_task_give_the_same_profiles(warehouse, monkeypatch):
    """With these limits several hashtags, one follower and every week are left to the engine's joins."""
    follows = [("u1", f"u{other}") for other in range(2, 30)] + [("u2", "u1"), ("u3", "u1")]
    inputs = tables(warehouse, random_posts(1), follows)
    monkeypatch.setattr(influence, "MAX_ROUNDS", 2)
    expected = profile(*inputs, 31.5, 3, load_lexicons())["users"]
    assert all(any(row[name] for row in expected.values()) for name in ("novelty", "influence_score"))

    monkeypatch.setattr(novelty, "BLOCK_ROWS", 50)
    monkeypatch.setattr(influence_facts, "ONE_TASK_ROWS", 0)
    found = profile(*inputs, 31.5, 3, load_lexicons())["users"]
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        check(found[key], **{name: value for name, value in row.items() if isinstance(value, float | None)})


def test_what_the_archive_cannot_show_is_null_and_explained(warehouse):
    posts = [post(day, "ann", day, "これは 日本語 です") for day in range(3)]
    found = profile(*tables(warehouse, posts), 3, 41, load_lexicons())
    check(found["users"]["ann", ONE], posts=3, influence=None, popularity=None, reciprocity=None, partial=True)
    assert "influence" not in found["user patterns"]["ann",]["dimensions"]
    assert found["hashtags"] == found["hashtag patterns"] == {}
    for words in ("cover 0.0%", "Warning: that is little", "Null: influence and passivity", "no follows and no inter"):
        assert words in found["summary"]


def test_mentions_of_authors_without_handles_do_not_make_everyone_unpopular(warehouse):
    posts = [post(1, "1", 0, "hi", links=[("mention", "@bob")]), post(2, "2", 1, "hi", links=[("mention", "@ann")])]
    found = profile(*tables(warehouse, posts), 7, 41, load_lexicons())
    check(found["users"]["1", ONE], popularity=None, reciprocity=None, followees=1)
    assert "with --users" in found["summary"]


def test_handles_are_resolved_from_before_the_cutoff(warehouse):
    posts = [
        post(1, "1", 0, user_name="Ann"),
        post(2, "2", 1, user_name="ANN"),
        post(3, "3", 2, links=[("mention", "@ann"), ("reply", "@bob"), ("mention", "@cy"), ("mention", "3")]),
        post(4, "3", 3, links=[("repost", "2")]),
        post(5, "4", 3, links=[("mention", "1")], user_name="bob"),
        post(6, "5", 7, links=[("mention", "1")], user_name="cy"),
    ]
    users = [{"user_id": "9", "listed_name": "bob"}, {"user_id": "5", "user_name": "cy"}]
    stored = tables(warehouse, posts, [("4", "3")], users)
    graph = graph_at(*stored, take_census(stored[0], MONDAY + timedelta(days=7)))
    found = {
        edge: (row["since"].date(), row["listed"]) for edge, row in keyed(graph, "follower_id", "followee_id").items()
    }
    shown = {("3", other): (date(2021, 3, 3), False) for other in ("2", "9", "cy")}
    assert found == shown | {("4", "3"): (date(1970, 1, 1), True)}
