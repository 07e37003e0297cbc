"""The trends of a Dataset."""

from typing import Any

from pyspark.sql import DataFrame

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.graph import needed_handles
from spark_hashtags.data.rollups import rollup
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.library import network_rows
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.networks.tables import COMMUNITIES
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import configure
from spark_hashtags.trends import drivers, spread
from spark_hashtags.trends.influence import dated_edges, influence_tests
from spark_hashtags.trends.settings import TrendSettings
from spark_hashtags.trends.tables import (
    GROUP_HASHTAGS,
    GROUP_TRENDING,
    HASHTAG_CONCENTRATION,
    HASHTAG_DRIVERS,
    INFLUENCE_TESTS,
    SPREAD,
    SPREAD_WEEKS,
    TRENDING,
    USER_GROUPS,
)
from spark_hashtags.trends.trending import trending
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from spark_hashtags.warehouse.tables.rollups import WEEKLY_ACTIVITY, WEEKLY_USES


def find_trends(data: Dataset, **settings: object) -> dict[str, Frame]:
    """Find what is trending, who started it and how it spread. The keywords are the flags of the job `trends`.

    Returns that job's tables by name, such as `trending`, `spread` and `hashtag_drivers`.

    >>> import spark_hashtags as sh
    >>> data = sh.Dataset(sh.synthetic_posts())
    >>> spread = sh.find_trends(data)["spread"]
    >>> len(spread) == data.matrix().nnz  # each user's first use of each hashtag
    True
    """
    config, data = configure(TrendSettings, settings), data.before(data.as_of)
    with data.working():
        communities = None
        if spread.uses_found_communities(data.read(USERS), config.group_by):
            communities = network_rows(data, NetworkSettings())[0][COMMUNITIES]
        return data.results(trend_rows(data, config, communities)[0])


def trend_rows(
    data: Dataset, settings: TrendSettings, communities: DataFrame | None
) -> tuple[dict[Table, DataFrame], list[dict[str, Any]]]:
    """Each table's rows, and those of `influence_tests` as plain values too."""
    posts, users, follows = data.read(POSTS), data.read(USERS), data.read(FOLLOWS)
    console, spark = data.console, posts.sparkSession
    groups = spread.user_groups(users, communities, settings.group_by) if settings.group_by else None
    with console.step("Counting each week's hashtags and first uses"):
        partial = [week.number for week in data.census().calendar().weeks if week.partial]
        uses, activity = rollup(data, WEEKLY_USES), rollup(data, WEEKLY_ACTIVITY)
        everyone = checkpoint(spread.people(activity, groups))
        pairs = checkpoint(spread.hashtag_users(uses))
        firsts = checkpoint(spread.first_uses(pairs, everyone))
    with console.step("Testing for influence"):
        holders = needed_handles(posts, users, data.census())
        holders = None if holders is None else checkpoint(holders)  # the drivers need them too
        tests = influence_tests(firsts, activity, dated_edges(posts, holders, follows, settings.follows_date))
    with console.step("Finding who drives each hashtag"):
        posters = checkpoint(drivers.leaders(pairs, "poster"))
        reposted = drivers.leaders(checkpoint(drivers.reposted_authors(posts, holders)), "reposted")
    rows = {
        SPREAD: firsts,
        TRENDING: trending(uses, activity, partial),
        SPREAD_WEEKS: spread.spread_weeks(uses, firsts, everyone),
        INFLUENCE_TESTS: INFLUENCE_TESTS.rows(spark, tests),
        HASHTAG_DRIVERS: posters.unionByName(reposted),
        HASHTAG_CONCENTRATION: drivers.concentration(pairs, posters),
        GROUP_HASHTAGS: GROUP_HASHTAGS.rows(spark, []),
        GROUP_TRENDING: GROUP_TRENDING.rows(spark, []),
        USER_GROUPS: USER_GROUPS.rows(spark, []) if groups is None else groups.where("user_group IS NOT NULL"),
    }
    if groups is not None:
        members = everyone.select("user_id", "user_group")
        grouped = members.where("user_group IS NOT NULL")
        rows[GROUP_HASHTAGS] = distinctive_hashtags(pairs, members, "user_group")
        rows[GROUP_TRENDING] = trending(
            uses.join(grouped, "user_id"), activity.join(grouped, "user_id"), partial, "user_group"
        )

    return rows, tests
