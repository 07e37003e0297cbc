"""Raw weekly parts to the profiles at a cutoff, by grouped pandas functions over buckets of bounded size."""

import math
from typing import NamedTuple

import pandas as pd
from pyspark.sql import DataFrame, GroupedData
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.weeks import before, week_number
from spark_hashtags.dimensions.by_language import ALL_COUNTS
from spark_hashtags.dimensions.consecutive import SUMS
from spark_hashtags.dimensions.formulas import hashtag_dimensions, user_dimensions
from spark_hashtags.dimensions.grid import hashtag_grid, user_grid
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.dimensions.lexicon_files import CATEGORIES
from spark_hashtags.dimensions.panel import PACKED, WeeklyPanel, pack
from spark_hashtags.dimensions.parts import Parts
from spark_hashtags.dimensions.social import Social, social_facts
from spark_hashtags.runtime.engines import parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.census import Calendar, Census

BUCKET_CELLS = 300_000  # subjects x weeks
_USER_SUMS = ("posts", "scored_posts", "valence_sum", "dominance_sum", *ALL_COUNTS)
_COUNTS_ON_POSTS = ("followers", "followees")


class Coverage(NamedTuple):
    language: str | None
    posts: int
    words: int
    listed_words: int | None  # None if the language has no lists


class Profiles(NamedTuple):
    users: WeeklyPanel
    hashtags: WeeklyPanel
    user_coverage: DataFrame
    social: Social
    scores: DataFrame  # of the profiled weeks' posts

    def coverage(self) -> list[Coverage]:
        """By language, the commonest first."""
        rows = self.scores.groupBy("language").agg(F.count("*"), F.sum("words"), F.sum("listed_words")).collect()
        return sorted(map(Coverage._make, rows), key=lambda one: (-one.posts, one.language or ""))


def profiles_at(
    posts: DataFrame, follows: DataFrame, users: DataFrame, parts: Parts, census: Census, weeks: int, lexicons: Lexicons
) -> Profiles:
    """`parts` are those of all posts before the census's cutoff."""
    calendar = census.calendar(weeks)
    social = social_facts(before(posts, census.as_of), follows, users, parts.users, census, calendar.first)
    user_parts = parts.users.withColumn("week", week_number(F.col("week")))
    records = checkpoint(_user_records(user_parts, calendar))

    unsupported = set(CATEGORIES).difference(*(lexicon.measured for lexicon in lexicons.values()))
    needs = {"graph": social.edges, "followers": social.edges and not social.leads_away, "reposts": social.has_reposts}
    unsupported |= {need for need, met in needs.items() if not met}
    earlier = records.where("has_past").select("user_id", F.lit(calendar.first - 1).alias("week"), *_COUNTS_ON_POSTS)
    recent = user_parts.where(F.col("week") >= calendar.first).select("user_id", "week", *_USER_SUMS, *_COUNTS_ON_POSTS)
    rows = recent.unionByName(earlier, allowMissingColumns=True).withColumn("user", key("user_id"))
    # Sail's cogroup takes no nulls.
    unknown = {name: F.coalesce(F.col(name).cast("double"), F.lit(math.nan)) for name in _COUNTS_ON_POSTS}
    rows = rows.withColumns(unknown | {name: F.coalesce(name, F.lit(0)) for name in _USER_SUMS})
    buckets = _buckets(rows, records.count(), calendar)

    def user_bucket(rows: pd.DataFrame, facts: pd.DataFrame) -> pd.DataFrame:
        return pack(user_grid(rows, facts, calendar, unsupported)) if len(rows) else pd.DataFrame()

    # A follow list may name any number of accounts that never post.
    facts = social.facts.join(records.select(key("user_id").alias("user")), "user", "semi")
    packed = _bucketed(rows, buckets).cogroup(_bucketed(facts, buckets)).applyInPandas(user_bucket, PACKED)
    user_panel = WeeklyPanel.of(packed, "user_id", user_dimensions, calendar)
    scores = parts.scores.where(week_number(F.col("week")) >= calendar.first)
    return Profiles(user_panel, hashtag_panel(parts.hashtags, calendar), records, social, scores)


def hashtag_panel(parts: DataFrame, calendar: Calendar) -> WeeklyPanel:
    rows = parts.select("hashtag", week_number(F.col("week")).alias("week"), *SUMS)
    rows = rows.where(F.col("week") >= calendar.previous.number)
    buckets = _buckets(rows, rows.agg(F.approx_count_distinct("hashtag")).collect()[0][0], calendar)

    def hashtag_bucket(rows: pd.DataFrame) -> pd.DataFrame:
        return pack(hashtag_grid(rows.drop(columns="bucket"), calendar))

    packed = _bucketed(rows, buckets, "hashtag").applyInPandas(hashtag_bucket, PACKED)
    return WeeklyPanel.of(packed, "hashtag", hashtag_dimensions, calendar)


def _user_records(parts: DataFrame, calendar: Calendar) -> DataFrame:
    """For each user with a post in the calendar's weeks: their coverage, and the last counts from before them."""
    recent = F.col("week") >= calendar.first
    records = parts.groupBy("user_id").agg(
        F.min("first_post_at").alias("first_post_at"),
        F.max("last_post_at").alias("last_post_at"),
        F.count_if(recent).alias("active_weeks"),
        F.bool_or(~recent).alias("has_past"),
        *(F.coalesce(F.sum(F.when(recent, F.col(name))), F.lit(0)).alias(name) for name in ("words", "listed_words")),
        *(F.max_by(n, F.when(~recent & F.col(n).isNotNull(), F.col("week"))).alias(n) for n in _COUNTS_ON_POSTS),
    )
    return records.where(F.col("active_weeks") > 0)


def _buckets(rows: DataFrame, subjects: int, calendar: Calendar) -> int:
    # A subject's patterns take as much room as a few weeks, however few weeks there are.
    cells = subjects * (len(calendar.weeks) + 8)
    return max(parallelism(rows.sparkSession), math.ceil(cells / BUCKET_CELLS))


def _bucketed(rows: DataFrame, buckets: int, by: str = "user") -> GroupedData:
    """One bucket to a partition, or nearly."""
    bucket = F.pmod(F.xxhash64(by), F.lit(buckets)).cast("int")
    return rows.withColumn("bucket", bucket).repartition(buckets, "bucket").groupBy("bucket")
