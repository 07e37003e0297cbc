"""The user look-up: the most active users, and everyone whom a hashtag's page names."""

from collections.abc import Collection
from datetime import timedelta
from itertools import groupby, islice
from operator import itemgetter

from pyspark.sql import functions as F

from spark_hashtags.dimensions.tables import USER_WEEKS
from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.tables import RANKER_MODELS, RECOMMENDATIONS
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.trends.tables import SPREAD
from spark_hashtags.warehouse.tables.ingest import USERS

MAX_USERS = 1_200  # above the 1,150 that other pages can name
_RECENT = timedelta(weeks=12)
_LISTED, _FEWEST_LISTED = 10, 3
_DIMENSIONS = (
    *("activeness", "sentiment", "disturbance", "dominance", "openness", "influence", "passivity"),
    *("textual_sociability", "popularity", "gregariousness", "reciprocity"),
)


def section(stored: Stored, named: Collection[str]) -> Record:
    authors = stored.posts.groupBy("user_id").agg(
        F.count("*").alias("posts"),
        F.count_if(F.col("created_at") >= F.lit(stored.as_of - _RECENT)).alias("recent"),
        F.min("created_at").alias("first"),
        F.max("created_at").alias("last"),
    )
    by_activity = (F.desc("recent"), F.desc("posts"), F.col("user_id"))
    chosen = checkpoint(authors.orderBy(~F.col("user_id").isin(*named), *by_activity).limit(MAX_USERS))
    ids = F.broadcast(chosen.select("user_id"))
    groups = stored.newest(SPREAD).join(ids, "user_id").groupBy("user_id").agg(F.min("user_group").alias("group"))
    names = stored.whole(USERS).select("user_id", F.col("user_name").alias("name"), "attributes")
    people = records(chosen.join(names, "user_id", "left").join(groups, "user_id", "left").orderBy(*by_activity))

    for person in people:
        person["other_names"] = " ".join(
            value
            for key, value in sorted((person.pop("attributes") or {}).items())
            if value and "name" in key.casefold()
        )

    uses = stored.posts.join(ids, "user_id").select("user_id", F.explode("hashtags").alias("hashtag"))
    means = stored.newest(USER_WEEKS).groupBy("user_id").agg(*(F.avg(name).alias(name) for name in _DIMENSIONS))
    means = checkpoint(means)
    model, lists = stored.best_model(RECOMMENDATIONS)
    lists = lists.where(F.col("rank") <= _LISTED).join(ids, "user_id")
    own_score = F.when(~F.col("fallback"), F.col("score")).alias("score")  # the fallback's is on another scale
    favourites = first_few(uses.groupBy("user_id", "hashtag").count(), _LISTED, "user_id", F.desc("count"), "hashtag")
    for name, rows in {
        "hashtags": favourites,
        "profile": means.join(ids, "user_id").select("user_id", *_DIMENSIONS),
        "lists": lists.select("user_id", "scope", "hashtag", own_score, "reason", "rank")
        .orderBy("scope", "rank")
        .drop("rank"),
    }.items():
        by_user = grouped(records(rows), "user_id")
        for person in people:  # as arrays, since field names would be half of the file
            person[name] = [list(row.values()) for row in by_user.get(person["user_id"], [])]
    typical = records(means.agg(*(F.avg(name).alias(name) for name in _DIMENSIONS)))[0]
    rankers = stored.so_far(RANKER_MODELS).agg(F.max_by("window_days", "as_of"))
    days = (model == "ranker" and rankers.collect()[0][0]) or WINDOW.days
    return {"people": people, "model": model, "days": days, "typical": typical}


def _shortened(people: list[Record], length: int) -> list[Record]:
    def cut(person: Record) -> Record:
        lists = [row for _, rows in groupby(person["lists"], itemgetter(0)) for row in islice(rows, length)]
        return person | {"hashtags": person["hashtags"][:length], "lists": lists}

    return list(map(cut, people))


def hashtags_named(people: list[Record]) -> set[str]:
    return {row[0] for person in people for row in person["hashtags"]} | {
        row[1] for person in people for row in person["lists"]
    }


def within_budget(found: Record, named: set[str], most: int) -> Record:
    """Every hashtag that is named gets a page, so the lists are cut until they and `named` have at most `most`."""
    for length in range(_LISTED, _FEWEST_LISTED - 1, -1):
        people = _shortened(found["people"], length)
        if len(named | hashtags_named(people)) <= most:
            break
    return found | {"people": people, "cut_at": length if length < _LISTED else None}
