"""Raw weekly parts to the profiles at a cutoff, by grouped pandas functions over buckets of bounded size."""

import math
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.columns import key
from spark_hashtags.common.weeks import week_number
from spark_hashtags.data.window import hashed
from spark_hashtags.dimensions.by_language import ALL_COUNTS
from spark_hashtags.dimensions.consecutive import SUMS
from spark_hashtags.dimensions.formulas import hashtag_dimensions, user_dimensions
from spark_hashtags.dimensions.grid import Grid, hashtag_grid, user_grid
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.dimensions.lexicon_files import CATEGORIES
from spark_hashtags.dimensions.panel import WeeklyPanel
from spark_hashtags.dimensions.parts import Parts
from spark_hashtags.dimensions.social import Archive, Social, social_facts
from spark_hashtags.runtime.blocks import scatter
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.census import Calendar, Census

BLOCK_CELLS = 300_000  # subjects x weeks
_BLOCK_EDGES = 1_000_000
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


def profiles_at(archive: Archive, parts: Parts, census: Census, weeks: int, lexicons: Lexicons) -> Profiles:
    """`parts` are those of all posts before the census's cutoff."""
    calendar = census.calendar(weeks)
    social = social_facts(archive, parts.users, census, calendar.first)
    user_parts = parts.users.withColumn("week", week_number(F.col("week")))
    records = checkpoint(_user_records(user_parts, calendar))

    unsupported = set(CATEGORIES).difference(*(lexicon.measured for lexicon in lexicons.values()))
    needs = {"graph": social.edges, "followers": social.edges and not social.leads_away, "reposts": social.has_reposts}
    unsupported |= {need for need, met in needs.items() if not met}
    earlier = records.where("has_past").select("user_id", F.lit(calendar.first - 1).alias("week"), *_COUNTS_ON_POSTS)
    recent = user_parts.where(F.col("week") >= calendar.first).select("user_id", "week", *_USER_SUMS, *_COUNTS_ON_POSTS)
    rows = recent.unionByName(earlier, allowMissingColumns=True).withColumn("user", key("user_id"))
    rows = rows.withColumns({name: F.coalesce(name, F.lit(0)) for name in _USER_SUMS})
    # A follow list may name any number of accounts that never post, and each has its facts.
    count = max(_blocks(rows, records.count(), calendar), social.edges // _BLOCK_EDGES)
    own, *facts = (scatter(one, count, lambda part: part["user"].to_numpy() % count) for one in (rows, *social.facts))

    def grid(rows: pa.Table, *facts: pa.Table) -> Grid | None:
        return (
            user_grid(rows.to_pandas(), pa.concat_tables(facts).to_pandas(), calendar, unsupported)
            if len(rows)
            else None
        )

    user_panel = WeeklyPanel.of(own.map(grid, *facts), "user_id", user_dimensions, calendar)
    scores = parts.scores.where(week_number(F.col("week")) >= calendar.first)
    return Profiles(user_panel, hashtag_panel(parts.hashtags, calendar), records, social, scores)


def hashtag_panel(parts: DataFrame, calendar: Calendar) -> WeeklyPanel:
    rows = parts.select("hashtag", week_number(F.col("week")).alias("week"), *SUMS)
    rows = rows.where(F.col("week") >= calendar.previous.number)
    count = _blocks(rows, rows.agg(F.approx_count_distinct("hashtag")).collect()[0][0], calendar)
    tables = scatter(rows, count, lambda part: hashed(part["hashtag"]) % count)
    grids = tables.map(lambda table: hashtag_grid(table.to_pandas(), calendar) if len(table) else None)
    return WeeklyPanel.of(grids, "hashtag", hashtag_dimensions, calendar)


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


def _blocks(rows: DataFrame, subjects: int, calendar: Calendar) -> int:
    # A subject's patterns take as much room as a few weeks, however few weeks there are.
    cells = subjects * (len(calendar.weeks) + 8)
    return max(python_parallelism(rows.sparkSession), math.ceil(cells / BLOCK_CELLS))
