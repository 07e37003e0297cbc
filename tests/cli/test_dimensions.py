from datetime import timedelta

import pytest
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before, week_date
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.rollups import weekly_uses
from spark_hashtags.dimensions import stored_parts as weekly_parts
from spark_hashtags.dimensions.lexicon import load_lexicons
from spark_hashtags.dimensions.library import profiles_of
from spark_hashtags.dimensions.tables import HASHTAG_PATTERNS, USER_PATTERNS, USER_WEEKS, WEEK_COVERAGE
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.weekly_store import rows_by_week
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.census import take_census
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS
from spark_hashtags.warehouse.tables.rollups import WEEKLY_USES
from tests.dimensions.archives import MONDAY, keyed, post, random_posts


@pytest.fixture
def run(warehouse):
    return Run("test", warehouse, Options(), Console())


def versions(warehouse):
    return {table.name: warehouse.version(table) for table in warehouse.tables()}


def test_the_job_and_what_makes_its_tables_stale(cli, warehouse, run):
    posts, as_of = random_posts(3, days=28), MONDAY + timedelta(days=24)
    warehouse.append(POSTS, warehouse.rows(POSTS, posts))
    status, printed = cli("dimensions", "--warehouse", warehouse.uri, "--until", "2021-03-25", "--weeks", 2)
    assert status == 0
    assert "in 3 weeks from 2021-03-08" in printed and "Partial weeks: 2021-03-22 (cutoff)" in printed
    assert [row.days for row in warehouse.read(WEEK_COVERAGE).orderBy("week").collect()] == [7, 7, 3]
    counted = sum(MONDAY + timedelta(days=7) <= row["created_at"] < as_of for row in posts)
    assert warehouse.read(USER_WEEKS).agg(F.sum("posts")).collect()[0][0] == counted

    # Rewritten files, and posts added and altered after the cutoff, change nothing.
    altered = [row if row["created_at"] < as_of else row | {"text": "hate", "hashtags": ["t0"]} for row in posts]
    warehouse.overwrite(POSTS, warehouse.rows(POSTS, altered + random_posts(4, first=24)).repartition(3))
    built = versions(warehouse)
    place = ("--warehouse", warehouse.uri, "--until", "2021-03-25")
    assert "are current" in cli("dimensions", *place)[1]
    again = profiles_of(Dataset.of_task(Freshness(run).task(as_of, run.options)), 2, load_lexicons())
    assert versions(warehouse) == built
    for panel, table, key in ((again.users, USER_PATTERNS, "user_id"), (again.hashtags, HASHTAG_PATTERNS, "hashtag")):
        assert keyed(panel.patterns(), key) == keyed(warehouse.read(table), key)

    warehouse.append(FOLLOWS, warehouse.rows(FOLLOWS, [{"follower_id": "u1", "followee_id": "u2"}]))
    summary = cli("dimensions", *place)[1]
    assert "1 edges from follows" in summary and "in 3 weeks" in summary
    assert warehouse.read(USER_WEEKS).agg(F.sum("posts"), F.count_distinct("run_id")).collect()[0] == (counted, 1)
    assert versions(warehouse)["user_weeks"] == built["user_weeks"] + 1
    assert versions(warehouse)["post_scores"] == built["post_scores"]

    status, printed = cli("dimensions", "--warehouse", warehouse.uri, "--until", "2023-01-02", "--weeks", 41)
    assert status == 2 and "no posts from 2022-03-21 to 2023-01-02T00:00" in printed


def test_only_changed_weeks_are_scored_and_the_parts_are_as_from_scratch(warehouse, run, monkeypatch):
    lexicon, from_scratch, scored = load_lexicons(), weekly_parts.weekly_parts, []

    def spy(posts, lexicon, known):
        scored.append({(row["created_at"] - MONDAY).days // 7 for row in posts.toArrow().to_pylist()})
        return from_scratch(posts, lexicon)

    def add_up(posts, day):
        rows, as_of = warehouse.rows(POSTS, posts), MONDAY + timedelta(days=day)
        return weekly_parts.parts_before(run, rows, take_census(rows, as_of), lexicon), before(rows, as_of)

    monkeypatch.setattr(weekly_parts, "weekly_parts", spy)
    posts = random_posts(5)
    add_up(posts, 31)
    # Week 0 gets a late post, week 1 loses all of its posts, and week 4 is now whole.
    posts = [post("late", "u0", 2, "good", ["t0"])] + [
        row for row in posts if (row["created_at"] - MONDAY).days // 7 != 1
    ]
    found, visible = add_up(posts, 35)
    assert scored == [{0, 1, 2, 3}, {4}, {0, 4}]
    keys = (["post_id"], ["week", "user_id"], ["week", "hashtag"])
    for table, rows, fresh, key in zip(weekly_parts.TABLES, found, from_scratch(visible, lexicon), keys, strict=True):
        columns = [name for name in table.column_names if name in fresh.columns]
        assert (
            keyed(rows.select(columns), *key)
            == keyed(warehouse.read(table), *key)
            == keyed(fresh.select(columns), *key)
        )


def test_other_word_lists_outdate_the_stored_weeks(tmp_path):
    (tmp_path / "norms.csv").write_text("word,valence\ngood,8\n")
    own = load_lexicons(norms=[str(tmp_path / "norms.csv")])
    assert weekly_parts.scoring_method(own) != weekly_parts.scoring_method(load_lexicons())


def test_a_bad_word_list_is_refused_before_any_work(cli, tmp_path):
    status, printed = cli("dimensions", "--warehouse", tmp_path / "new", "--liwc", tmp_path / "missing.dic")
    assert status == 2 and "Cannot read" in printed and "Starting" not in printed


def test_a_week_that_the_cutoff_splits_before_its_first_hashtag_shows_none_of_its_later_ones(warehouse, run):
    posts = warehouse.rows(POSTS, [post(1, "ann", 0, "", ["old"]), post(2, "ann", 7), post(3, "ann", 9, "", ["later"])])

    def compute(rows):
        return [weekly_uses(rows).withColumn("week", week_date(F.col("week")))]

    def hashtags(day):
        census = take_census(posts, MONDAY + timedelta(days=day))
        (rows,) = rows_by_week(run, posts, census, "", {WEEKLY_USES: "uses"}, compute)
        return {row.hashtag for row in rows.collect()}

    assert hashtags(14) == {"old", "later"}
    assert hashtags(8) == {"old"}
