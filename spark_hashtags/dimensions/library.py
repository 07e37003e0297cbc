"""The dimensions of a Dataset."""

from pyspark.sql import DataFrame

from spark_hashtags.common.weeks import monday, window_start
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.frames import Frame
from spark_hashtags.data.rollups import rollup
from spark_hashtags.dimensions import tables
from spark_hashtags.dimensions.lexicon import Lexicons, load_lexicons
from spark_hashtags.dimensions.parts import Parts, weekly_parts
from spark_hashtags.dimensions.profiles import Profiles, profiles_at
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.social import Archive
from spark_hashtags.dimensions.stored_parts import parts_before
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.runtime.threads import together
from spark_hashtags.settings import configure, show_time
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from spark_hashtags.warehouse.tables.rollups import WEEKLY_USES


def find_dimensions(data: Dataset, **settings: object) -> dict[str, Frame]:
    """Profile each user and hashtag week by week. The keywords are the flags of the job `dimensions`.

    Returns that job's tables by name: `user_weeks`, `hashtag_weeks`, their patterns and their coverage.

    >>> import spark_hashtags as sh
    >>> weeks = sh.find_dimensions(sh.Dataset(sh.synthetic_posts()), weeks=4)["hashtag_weeks"]
    >>> bool(weeks.hotness.between(0, 1).all())
    True
    """
    config, data = configure(DimensionSettings, settings), data.before(data.as_of)
    lexicons = load_lexicons(config.liwc or (), config.norms or ())
    with data.working():
        return data.results(table_rows(data, profiles_of(data, config.weeks, lexicons)))


def parts_of(data: Dataset, lexicons: Lexicons) -> Parts:
    """In a job, the weeks that have ended are stored, and every cutoff shares them."""
    posts = data.read(POSTS)
    if data.task:
        return parts_before(data.task.run, posts, data.census(), lexicons)
    parts = weekly_parts(posts, lexicons)
    return parts._replace(users=checkpoint(parts.users), hashtags=checkpoint(parts.hashtags))


def profiles_of(data: Dataset, weeks: int, lexicons: Lexicons) -> Profiles:
    census = data.census()
    if not census.days or not census.total("posts", census.calendar(weeks).first):
        raise TooLittleDataError(
            f"There are no posts from {window_start(census.as_of, weeks):%Y-%m-%d} to {show_time(census.as_of)}. "
            "Choose another --until, or give `dimensions` more --weeks."
        )
    with data.console.step("Scoring text and adding up the weeks"):
        parts = parts_of(data, lexicons)
    with data.console.step("Following the graph and profiling users and hashtags"):
        archive = Archive(data.read(POSTS), data.read(FOLLOWS), data.read(USERS), rollup(data, WEEKLY_USES))
        return profiles_at(archive, parts, census, weeks, lexicons)


def table_rows(data: Dataset, profiles: Profiles) -> dict[Table, DataFrame]:
    users, hashtags, spark = profiles.users, profiles.hashtags, profiles.scores.sparkSession
    weeks = [week._asdict() | {"week": monday(week.number), "partial": week.partial} for week in users.calendar.weeks]
    with data.console.step("Summarising each weekly series"):
        user_patterns, hashtag_patterns = together(spark, users.patterns, hashtags.patterns)
    return {
        tables.USER_WEEKS: users.weeks(tables.USER_WEEKS),
        tables.USER_PATTERNS: user_patterns,
        tables.HASHTAG_PATTERNS: hashtag_patterns,
        tables.HASHTAG_WEEKS: hashtags.weeks(tables.HASHTAG_WEEKS),
        tables.USER_COVERAGE: profiles.user_coverage,
        tables.WEEK_COVERAGE: tables.WEEK_COVERAGE.rows(spark, weeks),
    }
