"""A page for each leading hashtag."""

from collections.abc import Sequence
from datetime import timedelta
from operator import itemgetter

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.dimensions.tables import HASHTAG_WEEKS
from spark_hashtags.errors import UserError, suggest
from spark_hashtags.recommend.tables import AUDIENCES
from spark_hashtags.report import forecasts
from spark_hashtags.report.curves import HOUR, busiest_window, chart_hours, cumulative
from spark_hashtags.report.settings import MAX_PAGES
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends.tables import HASHTAG_DRIVERS, INFLUENCE_TESTS, SPREAD, SPREAD_WEEKS

_DIMENSIONS = ("sentiment", "controversy", "content_richness", "hotness", "trend_momentum")
_PEOPLE = 10
_GROUPS = 7  # and one for the rest
_TRENDS, _TREND_WEEKS = 5, 12
_RECENT = timedelta(weeks=52)
_SUGGESTION_POOL = 5_000


def section(
    stored: Stored, wanted: Sequence[str], popular: list[str], trends: Record, groups: list[Record]
) -> list[Record]:
    """`popular` is from `most_used`, and `groups` are the largest."""
    chosen = _leading(stored, wanted, popular, trends)
    if not chosen:
        return []
    among = F.col("hashtag").isin(chosen)
    uses = stored.posts.select(F.explode("hashtags").alias("hashtag"), "user_id", "created_at", "is_repost").where(
        among
    )
    uses, spread = checkpoint(uses), checkpoint(stored.newest(SPREAD).where(among))
    hourly = uses.groupBy("hashtag", F.floor(F.unix_seconds("created_at") / HOUR).alias("hour")).agg(
        F.count("*").alias("posts"), F.count_distinct("user_id").alias("users")
    )
    by_hour = hourly.orderBy("hour").toArrow().to_pandas().groupby("hashtag")
    weeks = stored.newest(HASHTAG_WEEKS).where(among).select("hashtag", "week", *_DIMENSIONS)
    _, audiences = stored.best_model(AUDIENCES)
    audiences = audiences.where(among & (F.col("rank") <= _PEOPLE)).orderBy("rank")
    written = uses.where(~F.coalesce("is_repost", F.lit(False)))
    lists = {
        "first_adopters": _first_adopters(stored, spread),
        "first_written": first_few(written.drop("is_repost"), 1, "hashtag", "created_at", "user_id"),
        "dimensions": first_few(weeks, _RECENT.days // 7, "hashtag", F.desc("week")),
        "audience": audiences.select("hashtag", "user_id", "probability", "reason"),
        "drivers": stored.newest(HASHTAG_DRIVERS)
        .where(among & (F.col("rank") <= 5))
        .drop("as_of", "run_id")
        .orderBy("role", "rank"),
        "influence": stored.newest(INFLUENCE_TESTS).where(among).drop("as_of", "run_id"),
    }
    parts = {name: grouped(records(rows), "hashtag") for name, rows in lists.items()}
    adoptions, outlook = _adoptions(spread, groups), forecasts.section(stored, chosen, uses)

    def page(hashtag: str) -> Record:
        hours, posts, users = (by_hour.get_group(hashtag)[name].to_numpy() for name in ("hour", "posts", "users"))
        by_group, marks = grouped(adoptions[hashtag], "place"), chart_hours(hours, posts)
        return {
            "hashtag": hashtag,
            "posts": int(posts.sum()),
            "peak": [int(hours[posts.argmax()]) * HOUR, int(posts.max())],
            "hourly": busiest_window(hours, posts, users),
            "cumulative": cumulative(hours.tolist(), posts.tolist(), marks),
            "groups": [_group(place, by_group[place], marks) for place in sorted(by_group)],
            "forecast": outlook.get(hashtag),
            **{name: part.get(hashtag, []) for name, part in parts.items()},
        }

    return [page(hashtag) for hashtag in chosen]


def users_named(pages: list[Record]) -> set[str]:
    lists = [page[name] for page in pages for name in ("first_adopters", "first_written", "audience", "drivers")]
    lists += [page["forecast"]["users"] for page in pages if page["forecast"]]
    return {row["user_id"] for rows in lists for row in rows}


def most_used(stored: Stored, wanted: Sequence[str]) -> list[str]:
    """The `wanted` hashtags that exist, and then those with the most users in the last year."""
    weeks = stored.newest(SPREAD_WEEKS)
    recent = F.when(F.col("week") >= F.lit((stored.as_of - _RECENT).date()), F.col("users")).otherwise(0)
    ranked = weeks.groupBy("hashtag").agg(F.sum(recent).alias("recent"), F.sum("posts").alias("posts"))
    ranked = ranked.orderBy(~F.col("hashtag").isin(*wanted), F.desc("recent"), F.desc("posts"), "hashtag")
    return [row.hashtag for row in ranked.limit(_SUGGESTION_POOL).collect()]


def unknown_hashtags(stored: Stored, wanted: Sequence[str]) -> list[str]:
    """Return a warning for each `wanted` hashtag that no post has. If that is all of them, raise it."""
    popular = most_used(stored, wanted) if wanted else []
    unknown = [tag for tag in wanted if tag not in popular]
    warnings = [f"No post before the cutoff has the hashtag #{tag}.{suggest(tag, popular, '#')}" for tag in unknown]
    if unknown and len(unknown) == len(wanted):
        raise UserError(warnings[0])
    return warnings


def _leading(stored: Stored, wanted: Sequence[str], popular: list[str], trends: Record) -> list[str]:
    """Those asked for, the top trends of the last two weeks, those forecast, recent spikes, and then the most used."""
    tops = [
        row["hashtag"] for row in sorted((week["rows"][0] for week in trends["weeks"][:2]), key=itemgetter("partial"))
    ]
    rows = [row for week in trends["weeks"][:_TREND_WEEKS] for row in week["rows"]]
    spikes = sorted((row for row in rows if (row["score"] or 0) >= trends["spike"]), key=lambda row: -row["score"])
    unusual = list(dict.fromkeys(row["hashtag"] for row in spikes if not row["seasonal"]))[:_TRENDS]
    known = set(popular)  # a forecast outlives the posts that it was made from, if they are deleted
    asked, forecast = ([tag for tag in tags if tag in known] for tags in (wanted, forecasts.leading(stored)))
    return list(dict.fromkeys([*asked, *tops, *forecast, *unusual, *popular]))[:MAX_PAGES]


def _first_adopters(stored: Stored, spread: DataFrame) -> DataFrame:
    firsts = F.broadcast(spread.where(F.col("rank") <= _PEOPLE))
    rows = stored.posts.select("post_id", "text").join(firsts, "post_id").orderBy("rank")
    return rows.select("hashtag", "user_id", "user_group", "adopted_at", "late_record", "is_repost", "text")


def _adoptions(spread: DataFrame, groups: list[Record]) -> dict[str, list[Record]]:
    """Each hashtag's first uses by hour and group. Groups have the same `place`, and so colour, on every page."""
    largest = F.lit([group["name"] for group in groups[:_GROUPS]]).cast("array<string>")
    found = F.array_position(F.transform(largest, lambda name: name.eqNullSafe(F.col("user_group"))), True)
    place = F.when(found > 0, found - 1).otherwise(_GROUPS).alias("place")
    rows = spread.groupBy("hashtag", place, F.floor(F.unix_seconds("adopted_at") / HOUR).alias("hour")).agg(
        F.count("*").alias("new"), F.count_if("late_record").alias("late")
    )
    return grouped(records(rows.orderBy("hour")), "hashtag")


def _group(place: int, rows: list[Record], marks: np.ndarray) -> Record:
    return {
        "place": place,
        "is_rest": place == _GROUPS,
        "late": sum(row["late"] for row in rows),
        "adopters": cumulative([row["hour"] for row in rows], [row["new"] for row in rows], marks),
    }
