"""What the report says, checked without a browser."""

from datetime import timedelta

import pytest

from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.outlook.tables import OUTLOOK
from spark_hashtags.report import sources
from spark_hashtags.report.content import gather
from spark_hashtags.report.stored import opened
from spark_hashtags.warehouse.latest import supersede
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from tests.dimensions.archives import MONDAY, post

WEEK_END = MONDAY + timedelta(days=7)


def content(warehouse, as_of=WEEK_END):
    with opened(warehouse, as_of) as stored:
        return gather(stored, warehouse, [], lambda _: None)


def store(warehouse, posts, users=()):
    warehouse.append(POSTS, warehouse.rows(POSTS, posts))
    warehouse.append(USERS, warehouse.rows(USERS, users))


def test_a_post_that_may_not_be_quoted_is_only_counted(warehouse):
    hidden = post(1, "a", 0, "for a few eyes", ["tea"]) | {"quotable": False}
    unmigrated = post(2, "mastodon:b", 1, "for a few eyes", ["tea"]) | {"quotable": None}
    store(warehouse, [hidden, unmigrated, post(3, "c", 2, "for everyone", ["tea"]) | {"quotable": True}])
    found = content(warehouse)
    assert [row["text"] for row in found["hashtags"][0]["first_adopters"]] == [None, None, "for everyone"]
    assert found["hashtags"][0]["posts"] == 3
    assert "few eyes" not in str(found)


def test_people_have_the_names_that_they_had_at_the_cutoff(warehouse):
    names = {0: "first_name", 2: "second_name", 9: "later_name"}
    posts = [post(day, "a", day, "", ["tea"]) | {"user_name": name} for day, name in names.items()]
    store(warehouse, posts, [{"user_id": "a", "user_name": "later_name", "named_at": MONDAY + timedelta(days=9)}])
    assert content(warehouse)["names"] == [["a", "second_name"]]
    assert "later_name" not in str(content(warehouse))
    assert content(warehouse, WEEK_END + timedelta(days=7))["names"] == [["a", "later_name"]]


def test_the_halfway_time_is_exact(warehouse):
    days = [-2_000, -700.5, -700.25, -700.125, 3]
    store(warehouse, [post(number, f"u{number}", day, "", ["tea"]) for number, day in enumerate(days)])
    (page,) = content(warehouse)["hashtags"]
    assert page["halfway"] == (MONDAY + timedelta(days=-700.25)).timestamp()


def test_a_warehouse_that_only_the_engine_can_read_gives_the_same_report(demo, spark, monkeypatch):
    warehouse = Warehouse(spark, str(demo["warehouse"]))
    as_of = MONDAY + timedelta(weeks=52)
    direct = content(warehouse, as_of)
    monkeypatch.setattr(sources, "suits_deltalake", lambda _: False)
    assert content(warehouse, as_of) == direct
    assert direct["hashtags"][0]["first_adopters"][0]["text"]


@pytest.mark.slow
def test_spark_hands_over_what_it_alone_can_read(classic, tmp_path, monkeypatch):
    store(warehouse := Warehouse(classic, str(tmp_path / "w")), [post(n, "a", n, "words", ["tea"]) for n in range(3)])
    warehouse.append(OUTLOOK, warehouse.rows(OUTLOOK, [{"as_of": WEEK_END, "hashtag": "tea", "weeks_ahead": 1}]))
    direct = content(warehouse)
    monkeypatch.setattr(sources, "suits_deltalake", lambda _: False)
    assert content(warehouse) == direct
    assert direct["outlook"]["largest"]


def test_it_shows_the_runs_of_the_latest_views(warehouse):
    store(warehouse, [post(1, "a", 0, "", ["tea"]), post(2, "a", 6, "", ["tea"])])
    runs = {"corrected": MONDAY + timedelta(days=5), "superseded": MONDAY + timedelta(days=6)}
    rows = [{"as_of": as_of, "run_id": run, "hashtag": run, "weeks_ahead": 1} for run, as_of in runs.items()]
    warehouse.append(OUTLOOK, warehouse.rows(OUTLOOK, rows))
    supersede(warehouse, [OUTLOOK], runs["superseded"], "superseded")
    figures = [{"as_of": as_of, "run_id": run, "study": "ranking", "model": run} for run, as_of in runs.items()]
    warehouse.append(METRICS, warehouse.rows(METRICS, figures))
    found = content(warehouse)
    assert [row["hashtag"] for row in found["outlook"]["largest"]] == ["corrected"]
    assert {row["model"] for row in found["studies"]["ranking"]} == set(runs)
