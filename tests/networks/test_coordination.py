"""Coordination against a plain count, on planted groups, and on organic bursts."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyspark.sql import functions as F
from scipy.stats import false_discovery_control

from spark_hashtags.common.near_copies import NO_TEXT, sketches
from spark_hashtags.networks import coordination, significance
from spark_hashtags.networks.actions import _exact_copies, plain_link
from spark_hashtags.networks.coactions import MOST_PARTNERS, Actions, account_pairs, joined
from spark_hashtags.networks.coordination import LEVEL, count_pairs, find_coordination
from spark_hashtags.runtime.files import open_folder
from spark_hashtags.runtime.scratch import Scratch, checkpoint, using_scratch
from spark_hashtags.synthetic.cascades import Cascades


def actions_of(rows, window):
    item, user, second = np.array(rows, np.int64).T
    columns = {"kind": np.zeros(len(item), np.int8), "item": item, "second": second, "user": user}
    return Actions(pa.table(columns | {"post": np.arange(len(item))}), window)


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(-2, 2), st.integers(0, 400)), max_size=40))
def test_pairs_match_a_plain_count(rows):
    rows, near, close = [*rows, (9, 7, 0), (9, 8, 10)], defaultdict(set), defaultdict(set)
    for (item, user, second), (other_item, other, then) in combinations(rows, 2):
        if item == other_item and user != other:
            for moments, reach in ((near, 200), (close, 10)):
                if abs(second - then) <= reach:
                    moments[min(user, other), max(user, other)].add(min(second, then) // 10)
    actions = actions_of(rows, 10)
    found = account_pairs(*map(joined, zip(*actions.coactions(actions.lags()), strict=True)), 10)
    counted = {
        (u, o): (e, n) for u, o, e, n in zip(found.user, found.other, found.events, found.occasions, strict=True) if e
    }
    assert counted == {pair: (len(moments), len(near[pair])) for pair, moments in close.items()}


def test_a_viral_item_costs_its_size_and_is_no_evidence():
    actions = actions_of([(1, user, user // 20) for user in range(30_000)], 60)
    assert actions.partners.sum() <= 30_000 * MOST_PARTNERS and actions.crowded > 29_000
    assert np.median(actions.chances(actions.lags())) == 1


@given(st.lists(st.integers(0, 300), min_size=1, max_size=30))
def test_q_values_are_benjamini_and_hochbergs(levels):
    found = significance.q_values(significance.count_levels(np.array(levels)), len(levels))[levels]
    np.testing.assert_allclose(found, false_discovery_control(10 ** (-np.array(levels) / 50)))


def rows_of(spark, world, blocks_for=None):
    rows = find_coordination(checkpoint(spark.createDataFrame(world.table())), blocks_for or world.posts, 60).rows
    return rows.toArrow().sort_by([(name, "ascending") for name in ("kind", "user_id", "other_id")]).to_pandas()


def test_a_pasted_text_is_found_although_each_copy_has_its_own_short_link(spark):
    world = Cascades(users=400, posts=3_000, groups=2)
    posts = spark.createDataFrame(world.table()).where("NOT is_repost")
    linked = posts.withColumn("text", F.concat("text", F.lit(" https://t.co/Ab"), "post_id"))
    plain, pasted = (find_coordination(checkpoint(rows), 3_000, 60).rows.toPandas() for rows in (posts, linked))
    assert set(pasted.kind) == {"caption"} and (pasted.q_value <= LEVEL).any()
    plain = plain[plain.kind == "text"]
    assert {*zip(pasted.user_id, pasted.other_id, pasted.events, strict=True)} == {
        *zip(plain.user_id, plain.other_id, plain.events, strict=True)
    }


def test_copies_are_the_same_in_any_case_and_spacing_and_with_any_names():
    same = _exact_copies(pa.array(["ο δρόμος μας", "Ο ΔΡΌΜΟΣ\u00a0ΜΑΣ", "@ann ο  δρόμος\nμας", "ο δρόμος σας"]))
    assert same[0] == same[1] == same[2] != same[3]


def test_a_group_that_varies_its_words_is_found_with_the_posts_of_each_event(spark):
    world = Cascades(users=400, posts=3_000, groups=2, group_items=14)
    posts = spark.createDataFrame(world.table()).where("NOT is_repost")
    own_word = F.translate("post_id", "0123456789", "abcdefghij")
    varied = checkpoint(posts.withColumn("text", F.concat_ws(" ", "text", own_word)))
    found = find_coordination(varied, 3_000, 60)
    pairs, events = found.rows.where(f"q_value <= {LEVEL}").toPandas(), found.posts.toPandas()
    assert {*pairs.user_id, *pairs.other_id} == world.planted()[1]
    keys = ["user_id", "other_id"]
    assert events.groupby(keys).size().to_dict() == pairs.set_index(keys).events.to_dict()
    known = world.table().to_pandas().set_index("post_id")
    one, other = (known.loc[events[name]].reset_index() for name in ("post_id", "other_post_id"))
    assert one.user_id.equals(events.user_id) and other.user_id.equals(events.other_id)
    assert one.text.equals(other.text) and (one.created_at - other.created_at).dt.total_seconds().abs().max() <= 60


def test_a_sketch_does_not_depend_on_the_texts_around_it():
    texts = ["one two three four five six seven", "", None, "短い文章でも同じなら同じです", "a b c d e f", "hi"]
    together = sketches(pa.array(texts))
    assert together.tolist() == [sketches(pa.array([text], pa.string()))[0] for text in texts]
    assert (together != NO_TEXT).tolist() == [True, False, False, True, True, False]
    assert sketches(pa.array(["@you ONE two, three four five six seven!! #x https://t.co/a 🔥"]))[0] == together[0]


def test_links_are_compared_without_their_trackers(either_engine):
    alike = [
        ["https://a.org/p", "http://www.a.org/p/?utm_source=x&fbclid=1#top", "https://a.org/p?UTM_medium=y"],
        ["https://a.org/p?id=1", "https://a.org/p?gclid=9&id=1", "https://a.org/p/?id=1&si=2"],
        ["https://a.org/p?id=2"],
        ["https://a.org/?s=storm"],
        ["https://a.org/?s=flood"],
        ["https://a.org/#/one"],
        ["https://a.org/#/two"],
        ["https://twitter.com/a/status/1?s=20&t=x", "https://x.com/a/status/1"],
    ]
    links = either_engine.createDataFrame(pa.table({"link": [link for group in alike for link in group]}))
    plain = dict(map(tuple, links.select("link", plain_link(F.col("link"))).collect()))
    assert all(len({plain[link] for link in group}) == 1 for group in alike)
    assert len(set(plain.values())) == len(alike)


@pytest.mark.parametrize(
    "world",
    [Cascades(posts=15_000, groups=3), Cascades(users=10_000, posts=80_000, groups=1, group_size=300, group_items=25)],
)
def test_planted_groups_are_found(spark, world):
    rows = rows_of(spark, world)
    found = [set(own.user_id) | set(own.other_id) for _, own in rows[rows.q_value <= LEVEL].groupby("account_group")]
    assert sum(map(len, found)) <= 1.1 * world.groups * world.group_size
    for group in world.planted():
        assert max(len(group & one) / len(group | one) for one in found) >= 0.9


def test_organic_bursts_give_pairs_but_no_finding_in_any_number_of_blocks(spark):
    rows = rows_of(spark, world := Cascades(users=300, posts=15_000, seed=100))
    assert rows.events.max() > 5 and rows.q_value.min() > LEVEL and rows.account_group.isna().all()
    assert rows.equals(rows_of(spark, world, blocks_for=1))


def test_among_too_many_pairs_only_those_that_met_once_are_left_out(spark, monkeypatch):
    every = rows_of(spark, world := Cascades(posts=5_000, groups=1))
    monkeypatch.setattr(coordination, "MOST_PAIRS", len(every) - 1)
    columns, again = ["kind", "user_id", "other_id", "events", "expected"], every[every.events > 1]
    assert 0 < len(again) < len(every)
    assert rows_of(spark, world)[columns].equals(again[columns].reset_index(drop=True))


def test_scratch_space_grows_with_the_actions_and_not_with_their_square(spark, tmp_path):
    """Arrow gives the counts of this many accounts as many slices, each of which would pickle them all."""
    size = 300_000
    columns = ("CAST(0 AS tinyint) AS kind", "id + 1 AS item", "id AS second", "id AS user", "id AS post")
    with using_scratch(Scratch(open_folder(spark, str(tmp_path)))):
        count_pairs([spark.range(size).selectExpr(*columns)], 1, 60)
    assert sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 40 * size
