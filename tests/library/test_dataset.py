import pandas as pd
import pyarrow as pa
import pytest

import spark_hashtags as sh

ROWS = {
    "user_id": [1, 1, 2, 2],
    "created_at": ["2024-03-01 09:00", "2024-03-02 10:00", "2024-03-03 11:00", "2024-03-09 11:00"],
    "text": ["At the #Café", "#café and #Rain", "#rain", "#later"],
}
COUNTS = {"café": {"1": 2, "2": 0}, "rain": {"1": 1, "2": 1}}


def counts(data):
    return pd.DataFrame(data.matrix().toarray(), data.users, data.hashtags).to_dict()


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(ROWS),
        pa.table(ROWS),
        pd.DataFrame(ROWS).astype({"created_at": "datetime64[ns]", "user_id": "category"}).set_index("created_at"),
        pd.DataFrame(ROWS | {"user_id": [1, "1", 2.0, "2"]}).assign(user_id=[1, "1", 2, "2"]).iloc[[3, 0, 0, 2, 1]],
        pd.DataFrame(ROWS | {"hashtags": [["Café"], ["#café", "rain"], ["RAIN"], ["later"]]}).drop(columns="text"),
    ],
    ids=["pandas", "arrow", "indexed by time", "mixed ids and a repeat", "lists of hashtags"],
)
def test_a_frame_of_any_usual_shape_gives_the_same_counts(spark, frame):
    assert counts(sh.Dataset(frame).before("2024-03-05")) == COUNTS


def test_a_cut_dataset_never_shows_more(spark):
    train = sh.Dataset(pd.DataFrame(ROWS)).before("2024-03-05").before("2030-01-01")
    assert len(train.posts) == 3 and counts(train) == COUNTS and train.span.last < train.as_of
    assert train.matrix(half_life=1)[1, 1] == pytest.approx(0.5 ** (1 + 13 / 24))


def test_times_without_a_zone_follow_timezone(spark):
    posts = sh.Dataset(pd.DataFrame(ROWS), timezone="Asia/Tokyo").posts
    assert posts.created_at[0] == pd.Timestamp("2024-03-01 00:00", tz="UTC")


@pytest.mark.parametrize(
    "make",
    [
        lambda: sh.Dataset("posts.csv"),
        lambda: sh.Dataset(pd.DataFrame({"a": [1], "b": [2]})),
        lambda: sh.Dataset(pd.DataFrame(ROWS).iloc[:0]),
        lambda: sh.Dataset(pd.DataFrame(ROWS), timezone="Mars"),
        lambda: sh.Dataset(pd.DataFrame(ROWS)).before("soon"),
        lambda: sh.Ranker().fit(sh.Dataset(pd.DataFrame(ROWS)).before("2020-01-01")),
        lambda: sh.Ranker().fit(pd.DataFrame(ROWS)),
        lambda: sh.Recommender("als").fit(sh.Dataset(pd.DataFrame(ROWS))),
    ],
)
def test_a_mistake_is_a_user_error(spark, make):
    with pytest.raises(sh.UserError):
        make()


def test_the_library_and_the_jobs_give_the_same_tables(spark, posts, tmp_path):
    ids = sorted(set(posts.user_id))
    users = pd.DataFrame({"id": ids, "party": ["a", "b"] * (len(ids) // 2) + ["a"] * (len(ids) % 2)})
    follows = pd.DataFrame({"follower": ids[1:], "followee": ids[:-1]})
    warehouse = sh.open(tmp_path / "warehouse")
    assert warehouse.run("ingest", input=posts, users=users, follows=follows).posts == len(posts)
    pinned = sh.open(tmp_path / "warehouse")
    result = warehouse.run("trends", group_by="party")
    assert result.findings.leaders and not result.was_current and warehouse.run("trends").was_current
    assert "trending" in warehouse.tables and "trending" not in pinned.tables

    warehouse.run("erase", user=ids[0])
    assert len(pinned.versions) and len(warehouse.table("posts", user_id=ids[0])) == 0
    warehouse.run("trends")
    others = sh.Dataset(posts[posts.user_id != ids[0]], users=users, follows=follows)
    for data in (others, warehouse.dataset()):
        found = sh.find_trends(data, group_by="party")
        for name in ("trending", "group_hashtags", "spread_weeks"):
            stored = warehouse.table(f"latest_{name}", list(found[name]))
            pd.testing.assert_frame_equal(found[name], stored.sort_values(list(stored), ignore_index=True))


def test_an_open_warehouse_stays_at_its_version(spark, posts, tmp_path):
    sh.open(tmp_path).run("ingest", input=posts[:100])
    earlier = sh.open(tmp_path)
    sh.open(tmp_path).run("ingest", input=posts[100:200])
    assert len(earlier.table("posts")) == len(earlier.dataset().posts) == 100
    earlier.refresh()
    assert len(earlier.table("posts")) == 200
