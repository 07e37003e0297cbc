from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from spark_hashtags.evaluate.outlook_trials import OutlookTestSettings, trial
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.outlook import learning
from spark_hashtags.outlook.blocks import OutlookBlocks
from spark_hashtags.outlook.counts import weekly_counts
from spark_hashtags.outlook.features import DIMENSIONS, USUAL_FAMILIES
from spark_hashtags.settings import Options

AS_OF, WEEK = datetime(2022, 3, 30, 9, tzinfo=UTC), timedelta(weeks=1)
ORDER = ["hashtag", "weeks_ahead"]


@pytest.fixture(scope="module", autouse=True)
def small_sample():
    """So that the sample is a part of the cases, and training is quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learning, "SAMPLE_CASES", 3_000)
        yield


def rows_of(seed, weeks):
    """Steady hashtags, and one for each week of the year that comes back on its date."""
    rng, rows = np.random.default_rng(seed), []
    for week in weeks:
        for level in (1, 4, 12):
            times = (AS_OF + (week + rng.random()) * WEEK for _ in range(rng.poisson(level)))
            rows += [(f"u{user}", time, [f"steady{level}"]) for user, time in enumerate(times)]
    for number in range(52):
        for year in range(-3, 2):
            day = AS_OF.replace(year=AS_OF.year + year) + timedelta(days=7 * number + 3)
            if (day - AS_OF) // WEEK in weeks:
                rows += [(f"u{user}", day, [f"feast{number}"]) for user in range(rng.poisson(20))]
    return rows


PAST = rows_of(0, range(-150, 0))


def posts_of(spark, rows):
    table = pd.DataFrame(rows, columns=["user_id", "created_at", "hashtags"])
    posts = spark.createDataFrame(table, "user_id string, created_at timestamp, hashtags array<string>")
    return posts.withColumn("interactions", F.expr("IF(user_id = 'u1', array(struct('repost' AS kind)), NULL)"))


def outlook_of(posts, size=1):
    outlook = OutlookBlocks(weekly_counts(posts, AS_OF), AS_OF, size)
    return outlook.rows(outlook.fit(0, 4), 4).toArrow().to_pandas().set_index(ORDER).sort_index()


def archive_of(posts, weeks=1, **sources):
    options = Options(OutlookTestSettings(outlook_weeks=weeks))
    return Archive(SimpleNamespace(posts=posts, **sources), AS_OF, AS_OF - 150 * WEEK, AS_OF + WEEK, options)


@pytest.fixture(scope="module")
def table(spark):
    return outlook_of(posts_of(spark, PAST))


def test_weeks_are_counted_back_from_the_cutoff(spark):
    tick = timedelta(microseconds=1)
    ages = {"u0": [0 * tick, tick, tick, WEEK, WEEK + tick], "u1": [tick, 3 * WEEK], "u2": [WEEK]}
    posts = posts_of(spark, [(user, AS_OF - age, ["a"]) for user in ages for age in ages[user]])
    weeks = {row.week: row.asDict() for row in weekly_counts(posts, AS_OF).collect()}
    assert sorted(weeks) == [-3, -2, -1]
    last = {"users": 3, "posts": 5, "authors": 2, "newcomers": 1, "stayers": 1, "day0": 2, "day3": 0, "day6": 2}
    assert last.items() <= weeks[-1].items()


def test_a_yearly_hashtag_is_expected_in_its_own_week_alone(table):
    feast = table.loc["feast1"]
    assert feast.median_users.tolist() == [0, pytest.approx(20, abs=6), 0, 0]
    assert (feast.rise_probability > 0.5).tolist() == [False, True, False, False]
    assert feast.reason[2].startswith("In season") and feast.reason[1].startswith("Quiet")
    assert "feast25" not in table.index


def test_a_steady_hashtag_stays_near_its_level(table):
    steady = table.loc["steady12"]
    assert steady.expected_users.between(9, 15).all() and (steady.rise_probability < 0.05).all()
    assert ((steady.low >= 4) & (steady.low < 12) & (steady.high > 12) & (steady.high <= 22)).all()


def test_neither_later_posts_nor_blocks_change_anything(spark, table):
    later = [*rows_of(1, range(5)), *((f"u{user}", AS_OF, ["steady1", "news"]) for user in range(500))]
    pd.testing.assert_frame_equal(outlook_of(posts_of(spark, PAST + later).repartition(3), 9_000_000), table)


def test_the_study_makes_the_jobs_forecast_whatever_follows(spark, table):
    posts = posts_of(spark, [*PAST, *((f"u{user}", AS_OF, ["steady1", "feast30", "news"]) for user in range(500))])
    rows = trial(
        archive_of(posts), OutlookBlocks(weekly_counts(posts, AS_OF + WEEK), AS_OF + WEEK, 1), -1, USUAL_FAMILIES
    )
    assert rows.users[rows.users > 0].to_dict() == {"feast30": 500, "steady1": 500}
    first_week = table.xs(1, level="weeks_ahead").reindex(rows.index, fill_value=0)
    np.testing.assert_allclose(rows[["expected", "chance"]], first_week[["expected_users", "rise_probability"]])


def test_the_studies_find_that_the_calendar_beats_the_rules(spark):
    posts = posts_of(spark, PAST + rows_of(1, range(1)))
    found = {(f.model, f.metric): f for f in STUDIES["outlook"].run(archive_of(posts, 2))}
    assert found["outlook", "error"].value < 0.5 * found["last-week", "error"].value
    assert (found["outlook", "risers"].value, found["outlook", "risers"].cases) == (1, 2)

    weeks = spark.sql(f"SELECT 'steady1' AS hashtag, DATE '2022-03-21' AS week, 1d AS {', 1d AS '.join(DIMENSIONS)}")
    figures = STUDIES["outlook-ablation"].run(archive_of(posts, hashtag_weeks=lambda _: weeks))
    added = {f.setting["family"]: f.value for f in figures if f.metric == "error added"}
    assert list(added) == ["calendar", "adopters", "dimensions"] and added["calendar"] < -0.2


def test_the_job_falls_back_on_a_rule_for_a_short_archive_and_says_so(project):
    rows = (f"{user},u{user},2022-03-0{1 + user % 2} 10:00,#launch\n" for user in range(10))
    project.save("posts.csv", "id,user_id,created_at,text\n" + "".join(rows))
    project.ingest()
    printed = project.run("outlook", "--weeks-ahead", 2)
    assert "too few weeks or hashtags" in printed and "News cannot be foreseen" in printed and "#launch" in printed
    (_, _, low, median, high), second = project.rows("outlook", *ORDER, "low", "median_users", "high")
    assert 0 < low < median <= 10 < high and second[:2] == ("launch", 2)
