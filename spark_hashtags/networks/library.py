"""The networks of a Dataset. A part that has too little data is left empty."""

from datetime import timedelta

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.notes import Note, note
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.graph import links, needed_handles
from spark_hashtags.data.rollups import rollup, weekly_uses
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.networks import communities, coordination, tables, topics
from spark_hashtags.networks.coactions import MOST_PARTNERS
from spark_hashtags.networks.findings import NetworkFindings
from spark_hashtags.networks.groups import distinctive_hashtags
from spark_hashtags.networks.settings import NetworkSettings
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import configure
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from spark_hashtags.warehouse.tables.rollups import WEEKLY_USES

_MORE = "Ingest more posts, choose a later --until, or widen --weeks or the subset."
OUTPUTS = (
    tables.COMMUNITIES,
    tables.COMMUNITY_HASHTAGS,
    tables.USER_EDGES,
    tables.TOPICS,
    tables.TOPIC_WEEKS,
    tables.HASHTAG_EDGES,
    tables.COORDINATION,
    tables.COORDINATION_POSTS,
    tables.COORDINATION_TESTS,
)


class _Networks:
    """Each part gives its tables' rows, or raises TooLittleDataError."""

    def __init__(self, data: Dataset, settings: NetworkSettings) -> None:
        self._data, self._settings = data, settings
        self.notes: list[Note] = []
        self._posts = data.read(POSTS)
        if settings.weeks:  # they end at the cutoff, and so are not the rollups' weeks
            self._posts = self._posts.where(F.col("created_at") >= F.lit(data.as_of - timedelta(weeks=settings.weeks)))
        uses = weekly_uses(self._posts) if settings.weeks else rollup(data, WEEKLY_USES)
        self._hashtag_users = checkpoint(uses.groupBy("hashtag", "user_id").agg(F.sum("posts").alias("uses")))

    def topics(self) -> dict[Table, DataFrame]:
        found, spark = (
            topics.find_topics(self._posts, self._hashtag_users, self._settings.seed),
            self._posts.sparkSession,
        )
        if found.edges.empty:
            raise TooLittleDataError(
                f"Topics need two hashtags that {topics.FEWEST_USERS} users have put in one post. {_MORE}"
            )
        hashtags, edges = (spark.createDataFrame(pa.Table.from_pandas(rows, preserve_index=False)) for rows in found)
        weeks = topics.topic_weeks(self._posts, hashtags)
        return {tables.TOPICS: hashtags, tables.TOPIC_WEEKS: weeks, tables.HASHTAG_EDGES: edges}

    def communities(self) -> dict[Table, DataFrame]:
        posts, users = self._posts, self._data.read(USERS)
        interactions = links(posts, needed_handles(posts, users, self._data.census()))
        traits = communities.user_traits(self._hashtag_users, interactions, posts.select("user_id").distinct())
        try:
            members, edges = communities.find_communities(traits, self._settings.seed)
        except TooLittleDataError as error:
            raise TooLittleDataError(f"{error} {_MORE}") from None
        hashtags = distinctive_hashtags(self._hashtag_users, members.select("user_id", "community"), "community")
        return {tables.COMMUNITIES: members, tables.COMMUNITY_HASHTAGS: hashtags, tables.USER_EDGES: edges}

    def coordination(self) -> dict[Table, DataFrame]:
        count = self._data.census().total("posts")
        found = coordination.find_coordination(self._posts, count, self._settings.within_seconds)
        if found.crowded:
            self.notes.append(note("crowded", posts=found.crowded, partners=MOST_PARTNERS))
        if found.pairs > coordination.MOST_PAIRS:
            self.notes.append(note("many_pairs", pairs=found.pairs))
        return {
            tables.COORDINATION: found.rows,
            tables.COORDINATION_POSTS: found.posts,
            tables.COORDINATION_TESTS: found.tests,
        }


def network_rows(data: Dataset, settings: NetworkSettings) -> tuple[dict[Table, DataFrame], list[Note]]:
    with data.console.step("Counting each user's hashtags"):
        networks = _Networks(data, settings)
    rows = {table: table.rows(data.read(POSTS).sparkSession, []) for table in OUTPUTS}
    for find in (networks.topics, networks.communities, networks.coordination):
        try:
            with data.console.step(f"Finding {find.__name__}"):
                rows |= find()
        except TooLittleDataError as error:
            networks.notes.append(note("too_little_data", table=find.__name__, cause=str(error)))
    return rows, networks.notes


def find_networks(data: Dataset, **settings: object) -> dict[str, Frame]:
    """Find topics, communities, and accounts that act together. The keywords are the flags of the job `networks`.

    Returns that job's tables by name, such as `topics`, `communities` and `coordination`.

    >>> import spark_hashtags as sh
    >>> list(sh.find_networks(sh.Dataset(sh.synthetic_posts()))["communities"])
    ['user_id', 'community', 'clustered']
    """
    config, data = configure(NetworkSettings, settings), data.before(data.as_of)
    with data.working():
        rows, notes = network_rows(data, config)
        for one in notes:
            data.console.warn(one.worded(NetworkFindings.wording))
        return data.results(rows)
