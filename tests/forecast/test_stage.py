from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from spark_hashtags.errors import UserError
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.fitting import forecast
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import MODELS, ForecastSettings
from spark_hashtags.runtime.scratch import current_scratch, using_scratch

AS_OF = datetime(2021, 3, 14, 12, 30, tzinfo=UTC)  # hours after New York's clocks went forward
SETTINGS = ForecastSettings(history=48, horizon=6)
HCWMF = HcwmfSettings(rank=4, max_sweeps=12, tolerance=0)
REPOSTS = "IF(unix_seconds(created_at) % 3 = 0, array(struct('repost' AS kind)), NULL)"


def posts_of(spark, rows):
    table = pd.DataFrame(rows, columns=["user_id", "created_at", "hashtags"])
    posts = spark.createDataFrame(table, "user_id string, created_at timestamp, hashtags array<string>")
    return posts.withColumn("interactions", F.expr(REPOSTS))


def random_rows(seed, sign):
    rng = np.random.default_rng(seed)
    return [
        (
            f"u{int(80 * rng.random() ** 2)}",
            AS_OF + sign * timedelta(hours=70 * rng.random()),
            [str(rng.choice(["a", "b"]))],
        )
        for _ in range(900)
    ]


def results(posts, blocks=None, settings=SETTINGS):
    sizes = choose_hashtags(posts, AS_OF, settings)
    found = forecast(posts, sizes, AS_OF, settings, HCWMF, blocks=blocks)
    frames = {"factors": found.user_factors(), "bins": found.bin_factors(), "totals": found.totals()}
    frames |= {"reach": found.reach(), "at all": found.chances_at_all()}
    frames |= {model: found.probabilities(model) for model in MODELS}
    keys = ["hashtag", "user_id", "bin_start"]
    tables = {name: frame.toArrow().to_pandas() for name, frame in frames.items()}
    return {name: table.set_index([k for k in keys if k in table]).sort_index() for name, table in tables.items()}


def assert_same(found, expected, probabilities=True):
    compared = [("factors", "factors"), ("bins", "factors")]
    if probabilities:
        compared += [(name, "probability") for name in (*MODELS, "at all")]
        compared += [(name, c) for name in ("totals", "reach") for c in ("posters", "newcomers", "low", "high")]
    for name, column in compared:
        assert found[name].index.equals(expected[name].index)
        np.testing.assert_allclose(np.stack(found[name][column]), np.stack(expected[name][column]), rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def past(spark):
    return posts_of(spark, random_rows(0, -1))


@pytest.fixture(scope="module")
def one_block(past):
    return results(past)


@pytest.mark.parametrize("model", MODELS)
def test_every_user_of_the_history_gets_every_bin(one_block, model):
    pairs = {(tags[0], user) for user, time, tags in random_rows(0, -1) if time >= AS_OF - timedelta(hours=48)}
    bins = [AS_OF + timedelta(hours=hour) for hour in range(6)]
    assert sorted(one_block[model].index) == sorted((*pair, start) for pair in pairs for start in bins)
    assert one_block[model].probability.between(0, 1, inclusive="neither").all()


def test_the_whole_horizon_lies_between_its_busiest_bin_and_independent_bins(one_block):
    bins, at_all = one_block["hazard"].probability.groupby(["hashtag", "user_id"]), one_block["at all"]
    assert (bins.max() < at_all.probability).all()
    assert (at_all.probability < 1 - bins.agg(lambda p: (1 - p).prod())).all()
    np.testing.assert_allclose(at_all.expected_bins, bins.sum())
    reach = one_block["reach"]
    np.testing.assert_allclose(at_all.probability.groupby("hashtag").sum() + reach.newcomers, reach.posters)
    assert ((reach.low < reach.posters) & (reach.posters < reach.high)).all()
    assert set(reach.horizon_end) == set(at_all.horizon_end) == {AS_OF + timedelta(hours=6)}


@pytest.mark.parametrize("model", MODELS)
def test_the_forecast_fades_with_the_hashtag(spark, one_block, model):
    earlier = [(user, time - timedelta(hours=36), tags) for user, time, tags in random_rows(0, -1)]
    assert results(posts_of(spark, earlier))[model].probability.sum() < 0.15 * one_block[model].probability.sum()


def test_top_takes_a_bots_or_a_dead_hashtag_only_if_none_is_alive(spark):
    hour = timedelta(hours=1)
    rows = [("bot", AS_OF - hour, ["spam"])] * 500 + [(f"u{user}", AS_OF - 40 * hour, ["dead"]) for user in range(50)]
    assert list(choose_hashtags(posts_of(spark, rows), AS_OF, SETTINGS).items()) == [("spam", 500), ("dead", 50)]
    rows += [(f"u{user}", AS_OF - 2 * hour, ["alive"]) for user in range(4)]
    rows += [(f"u{user}", AS_OF - 11 * hour, ["fading"]) for user in range(9)]
    assert list(choose_hashtags(posts_of(spark, rows), AS_OF, SETTINGS).items()) == [("alive", 4), ("fading", 9)]


@pytest.mark.parametrize("model", MODELS)
def test_the_users_and_the_newcomers_add_up_to_the_totals(one_block, model):
    totals, users = one_block["totals"], one_block[model].groupby(["hashtag", "bin_start"]).probability.sum()
    np.testing.assert_allclose(users + totals.newcomers, totals.posters, rtol=0.005)
    assert ((totals.low <= totals.posters) & (totals.posters <= totals.high)).all()


@pytest.mark.parametrize("blocks", [2, 7])
def test_blocks_on_executors_give_the_result_of_one_task(past, one_block, blocks):
    assert_same(results(past.repartition(5), blocks), one_block)


@pytest.mark.parametrize("direct", [True, False], ids=["through files", "through tables"])
def test_blocks_on_spark_give_it_too(one_block, classic, direct):
    with using_scratch(replace(current_scratch(), direct=direct)):
        assert_same(results(posts_of(classic, random_rows(0, -1)), 2), one_block)


def test_neither_later_posts_nor_the_sessions_zone_change_anything(one_block, classic):
    spark = classic
    later = [*random_rows(1, +1), *[("new", AS_OF, ["a", "c"])] * 2000]
    posts = posts_of(spark, random_rows(0, -1) + later)
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    try:
        assert_same(results(posts), one_block)
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        spark.conf.unset("spark.sql.ansi.enabled")


def test_a_hashtag_alone_gets_the_factors_that_it_gets_among_others(past, one_block):
    alone = results(past, settings=SETTINGS.model_copy(update={"hashtag": ("#B",)}))
    assert_same(alone, {name: table.loc[["b"]] for name, table in one_block.items()}, probabilities=False)


def test_bins_hold_their_start_and_not_their_end(spark):
    tick, hour = timedelta(microseconds=1), timedelta(hours=1)
    ages = {"at cutoff": 0 * tick, "just before": tick, "start": hour, "before start": hour + tick}
    ages |= {"oldest": 3 * hour, "too old": 3 * hour + tick}
    uses = binned_uses(posts_of(spark, [(name, AS_OF - age, ["a"]) for name, age in ages.items()]), AS_OF, 3600, 3)
    assert {row.user_id: row.bin for row in uses.collect()} == {
        "just before": 2,
        "start": 2,
        "before start": 1,
        "oldest": 0,
    }
    assert {row.user_id: (round(row.to_bin_end, 6), row.original) for row in uses.where("bin = 2").collect()} == {
        "just before": (0, True),
        "start": (1, False),
    }


@pytest.mark.parametrize(
    ("hashtag", "message"),
    [
        ("curent", "No post has the hashtag #curent. Did you mean #current"),
        ("old", "last use before that is at 2021-02-12T12:30; move --until"),
        ("future", "first use is at 2021-03-15T12:30; choose a later --until"),
        ("#", "names no hashtag"),
    ],
)
def test_a_hashtag_that_cannot_be_forecast_is_explained(spark, hashtag, message):
    days = {"current": -1, "old": -30, "future": 1}
    posts = posts_of(spark, [("u", AS_OF + timedelta(days=day), [tag]) for tag, day in days.items()])
    with pytest.raises(UserError, match=message):
        choose_hashtags(posts, AS_OF, ForecastSettings(hashtag=(hashtag,)))
    warnings = []
    assert choose_hashtags(posts, AS_OF, ForecastSettings(hashtag=(hashtag, "current")), warnings.append) == {
        "current": 1
    }
    assert hashtag == "#" or message in warnings[0]
