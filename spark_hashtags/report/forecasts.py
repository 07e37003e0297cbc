"""Each hashtag's newest forecast, beside the posters that were really counted."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.forecast.tables import FORECAST_REACH, FORECAST_TOTALS, FORECAST_USERS, FORECASTS
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records
from spark_hashtags.runtime.scratch import checkpoint

_LEADING = 10
_PEOPLE = 10
_PAST_BINS = 96
_KEYS = ["hashtag", "as_of", "bin_seconds"]


def leading(stored: Stored) -> list[str]:
    """The hashtags that are expected to be posted most, by the narrowest bins and the hazard model if it has run."""
    runs = stored.newest(FORECASTS).groupBy("bin_seconds", "model", "hashtag")
    expected = runs.agg(F.round(F.sum("probability"), 6).alias("expected"))
    ranked = expected.orderBy("bin_seconds", F.col("model") != "hazard", F.desc("expected"), "hashtag")
    return list(dict.fromkeys(row.hashtag for row in ranked.limit(_LEADING).collect()))


def section(stored: Stored, hashtags: list[str], uses: DataFrame) -> dict[str, Record]:
    if not stored.cutoff(FORECASTS):
        return {}
    rows = stored.so_far(FORECASTS).where(F.col("hashtag").isin(hashtags))
    runs = rows.groupBy(*_KEYS).agg(
        F.min(F.struct(F.col("model") != "hazard", "model"))["model"].alias("best"), F.max("bin_start").alias("last")
    )
    runs = checkpoint(first_few(runs, 1, "hashtag", F.desc("as_of"), "bin_seconds"))
    rows = rows.join(F.broadcast(runs), _KEYS)
    returning = rows.where("model = best").groupBy("hashtag", "bin_start").agg(F.sum("probability").alias("posters"))
    users = rows.where("model = best").groupBy("hashtag", "user_id").agg(F.sum("probability").alias("bins"))
    chances = stored.whole(FORECAST_USERS).join(F.broadcast(runs), _KEYS).select("hashtag", "user_id", "probability")
    reach = stored.whole(FORECAST_REACH).join(F.broadcast(runs), _KEYS)
    totals = stored.whole(FORECAST_TOTALS).join(F.broadcast(runs), _KEYS)

    origin, width = F.unix_seconds("as_of"), F.col("bin_seconds")
    start = origin + F.floor((F.unix_seconds("created_at") - origin) / width) * width
    counted = uses.join(F.broadcast(runs), "hashtag").withColumn("bin_start", start)
    counted = counted.where(F.col("bin_start").between(origin - _PAST_BINS * width, F.unix_seconds("last")))
    horizon, age = F.unix_seconds("last") + width - origin, origin - F.unix_seconds("created_at")
    earlier = uses.join(F.broadcast(runs), "hashtag").where((age > 0) & (age <= horizon))
    lists = {
        "reach": reach.select("hashtag", "posters", "newcomers", "low", "high"),
        "earlier": earlier.groupBy("hashtag").agg(F.count_distinct("user_id").alias("posters")),
        "returning": returning.orderBy("bin_start"),
        "totals": totals.select("hashtag", "bin_start", "posters", "low", "high").orderBy("bin_start"),
        "users": first_few(
            users.join(chances, ["hashtag", "user_id"], "left"),
            _PEOPLE,
            "hashtag",
            F.desc(F.round("bins", 6)),
            "user_id",
        ),
        "counted": counted.groupBy("hashtag", "bin_start").agg(F.count_distinct("user_id").alias("posters")),
    }
    parts = {name: grouped(records(frame), "hashtag") for name, frame in lists.items()}
    found: dict[str, Record] = {
        run["hashtag"]: run | {n: p.get(run["hashtag"], []) for n, p in parts.items()} for run in records(runs)
    }
    for run in found.values():
        posters, step = {row["bin_start"]: row["posters"] for row in run["counted"]}, run["bin_seconds"]
        last = min(run["last"], int(stored.as_of.timestamp()) - step)
        run["counted"] = [[at, posters.get(at, 0)] for at in range(run["as_of"] - _PAST_BINS * step, last + 1, step)]
    return found
