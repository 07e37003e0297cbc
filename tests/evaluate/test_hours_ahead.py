from datetime import timedelta

import pytest

import spark_hashtags as sh
from spark_hashtags.alerts.monitor import Monitor
from spark_hashtags.evaluate.studies import STUDIES
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.settings import Options
from tests.alerts.streams import DAY, at, eventful, table
from tests.forecast.test_reach import encores


def figures(study, posts, days):
    data = sh.Dataset(posts.select(["post_id", "user_id", "created_at", "hashtags"]))
    with data.working():
        archive = Archive.of(data, at(days * DAY), Options(), print)
        STUDIES[study].check(archive)
        return {(one.model, one.metric, *one.setting.values()): one for one in STUDIES[study].run(archive)}


def test_the_study_of_alerts_judges_the_warnings_that_the_job_raises(spark):
    posts = eventful()
    found = figures("alerts", posts, 20)
    alerts = Monitor().advance(posts, at(21 * DAY)).to_pandas()
    since = at(20 * DAY) - (at(20 * DAY) - alerts.raised_at.min().normalize()) / 2
    surges = alerts[alerts.kind == "surge"]
    warnings = alerts[(alerts.kind == "rising") & alerts.raised_at.between(since, at(20 * DAY))]
    pairs = warnings.merge(surges, on="hashtag", suffixes=("", "_surge"))
    true = pairs[(pairs.raised_at_surge - pairs.raised_at).between(timedelta(0), timedelta(1))]
    head_start = (1 - true.users / 20).sum() / surges.raised_at.between(since, at(20 * DAY)).sum()
    assert found["alerts", "come_true"].value == pytest.approx(len(true) / len(warnings))
    assert found["alerts", "head_start"].value == pytest.approx(head_start)
    assert found["share-of-bar", "false_warnings"].value <= len(warnings) - len(true)


def test_the_study_of_reach_finds_that_learning_beats_rules_where_there_is_a_pattern(spark):
    found = figures("reach", table(encores(90)), 80)
    errors = {model: found[model, "error", "all"].value for model in ("reach", "last-period", "last-hours")}
    assert errors["reach"] < 0.7 * errors["last-hours"] and errors["last-hours"] <= 1.05 * errors["last-period"]
    assert 0.7 < found["reach", "forecast_over_seen", "all"].value < 1.3
