from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from spark_hashtags.alerts.monitor import Monitor
from spark_hashtags.data.coverage import second_of
from spark_hashtags.forecast.hazard.logistic import score_histogram
from spark_hashtags.forecast.hazard.reach import Target, reconcile
from spark_hashtags.forecast.reach import distributed
from spark_hashtags.forecast.reach.distributed import forecast_reach
from spark_hashtags.forecast.reach.model import ReachModel, fit_reach
from spark_hashtags.forecast.settings import ForecastSettings
from tests.alerts.streams import DAY, HOUR, at, burst, post, steady, table

NOW = 30 * DAY
BURSTS = burst("now", NOW - HOUR, 60, hours=1) + burst("over", NOW - 12 * HOUR, 150, hours=1)


def predicted(posts, hashtags, now=NOW, gaps=(), model=None):
    monitor = Monitor()
    monitor.advance(table(posts), at(now), gaps)
    rows = (model or ReachModel()).predict(monitor.window, monitor.coverage, hashtags, at(now))
    return rows.to_pandas().set_index("hashtag")


def uses_of(posts):
    rows = [(one["hashtags"][0], one["user_id"], second_of(one["created_at"])) for one in posts]
    return pa.table(dict(zip(("hashtag", "user_id", "second"), zip(*rows, strict=True), strict=True)))


def encores(days=40):
    """Hashtags whose crowd comes back, twice as large, 20 hours after it first came."""
    rng = np.random.default_rng(0)
    starts = enumerate(rng.uniform(0, days * DAY, 12 * days))
    pairs = ((burst(f"t{n}", start, 5, 1, n), burst(f"t{n}", start + 20 * HOUR, 10, 1, n)) for n, start in starts)
    return [one for first, second in pairs for one in first + second]


@pytest.fixture(scope="module")
def learned():
    return fit_reach(uses_of(encores()), at(NOW))


def test_the_rule_follows_a_burst_and_lets_go_of_one_that_is_over():
    found = predicted(steady(30) + BURSTS, ["now", "over", "unknown"])
    assert found.median_posters["now"] > 30 > 10 > found.median_posters["over"]
    assert found.posters["unknown"] < 0.2
    assert (found.low <= found.median_posters).all() and (found.median_posters <= found.high).all()


@pytest.mark.parametrize("days", [0.3, 1.5, 9])
def test_a_large_steady_hashtag_is_forecast_to_stay_so_from_the_first_day(days):
    seconds = np.arange(0, days * DAY, 60)
    posts = [post(second, f"u{second}", tag) for second in seconds for tag in "ab"]
    (row,) = predicted(posts, ["a"], now=days * DAY).itertuples()
    assert row.posters == pytest.approx(1_440, rel=0.2) and row.low < 1_440 < row.high


def test_a_gap_is_not_read_as_silence():
    posts = [one for one in steady(30) if not at(NOW - 2 * DAY) <= one["created_at"] < at(NOW - HOUR)]
    known, unknown = (predicted(posts, ["art"], gaps=gaps) for gaps in ([(at(NOW - 2 * DAY), at(NOW - HOUR))], []))
    assert known.posters["art"] == pytest.approx(56, rel=0.25) and unknown.posters["art"] < 20


def test_it_learns_the_archives_own_pattern_from_the_past_alone(learned):
    posts = steady(30) + burst("new", NOW - 8 * HOUR, 5, hours=1)
    assert predicted(posts, ["new"]).median_posters["new"] < 2
    assert predicted(posts, ["new"], model=replace(learned, evidence=1)).posters["new"] == pytest.approx(10, rel=0.3)
    assert learned == fit_reach(uses_of([one for one in encores() if one["created_at"] < at(NOW)]), at(NOW))


def test_blocks_on_an_engine_forecast_as_one_process_does(spark, learned, monkeypatch):
    monkeypatch.setattr(distributed, "_POSTS_A_BLOCK", 2_000)
    posts = encores() + BURSTS
    frame, hashtags = spark.createDataFrame(table(posts)), ["over", "t1", "now"]
    stored = forecast_reach(frame, hashtags, at(NOW), ForecastSettings(), model=learned)
    assert stored.estimates.posters.tolist() == predicted(posts, hashtags, model=learned).posters.tolist()
    fitted = forecast_reach(frame, hashtags, at(NOW), ForecastSettings())
    assert fitted.model.trees and fitted.estimates.posters == pytest.approx(stored.estimates.posters, rel=0.3)


@pytest.mark.parametrize(("live", "evidence", "expected"), [(0, 0, 400), (1, 1, 400), (1, 0, 60)])
def test_users_and_newcomers_add_up_to_the_target_unless_a_short_archive_has_a_live_event(live, evidence, expected):
    odds = score_histogram(np.zeros((100, 1)))  # 50 returners, beside 10 newcomers
    shift, reach = reconcile(odds, 10, 1, live, Target(400, np.array([100, 300, 900]), evidence))
    assert 100 / (1 + np.exp(-shift)) + reach.newcomers == pytest.approx(expected) == reach.posters
