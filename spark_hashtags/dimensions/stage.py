"""The stage `dimensions`: weekly profiles of users and hashtags, and their patterns."""

from spark_hashtags.common.weeks import monday, window_start
from spark_hashtags.dimensions.findings import ProfileFindings
from spark_hashtags.dimensions.lexicon import Lexicons, load_lexicons
from spark_hashtags.dimensions.profiles import Profiles, profiles_at
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.stored_parts import parts_before, scoring_method
from spark_hashtags.dimensions.tables import (
    HASHTAG_PATTERNS,
    HASHTAG_WEEKS,
    USER_COVERAGE,
    USER_PATTERNS,
    USER_WEEKS,
    WEEK_COVERAGE,
)
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.settings import Options, show_time
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 1  # raise it when the same parts would give other results


def lexicons_of(options: Options) -> Lexicons:
    return load_lexicons(options[DimensionSettings].liwc or (), options[DimensionSettings].norms or ())


def profiles(run: Run, census: Census, weeks: int, lexicons: Lexicons) -> Profiles:
    """The profiles at the census's cutoff. Only the weekly parts, which every cutoff shares, are stored."""
    if not census.days or not census.total("posts", census.calendar(weeks).first):
        raise TooLittleDataError(
            f"There are no posts from {window_start(census.as_of, weeks):%Y-%m-%d} to {show_time(census.as_of)}. "
            "Choose another --until, or give `dimensions` more --weeks."
        )
    posts, follows, users = map(run.warehouse.read, (POSTS, FOLLOWS, USERS))
    with run.console.step("Scoring text and adding up the weeks"):
        parts = parts_before(run, posts, census, lexicons)
    with run.console.step("Following the graph and profiling users and hashtags"):
        return profiles_at(posts, follows, users, parts, census, weeks, lexicons)


def _build(task: Task) -> Result:
    census, lexicons = task.census(), lexicons_of(task.options)
    found = profiles(task.run, census, task.options[DimensionSettings].weeks, lexicons)
    users, hashtags = found.users, found.hashtags
    weeks = [week._asdict() | {"week": monday(week.number), "partial": week.partial} for week in users.calendar.weeks]
    with task.run.console.step("Summarising each weekly series"):
        user_patterns, hashtag_patterns = task.run.warehouse.together(users.patterns, hashtags.patterns)
    rows = {
        USER_WEEKS: users.weeks(USER_WEEKS),
        USER_PATTERNS: user_patterns,
        HASHTAG_PATTERNS: hashtag_patterns,
        HASHTAG_WEEKS: hashtags.weeks(HASHTAG_WEEKS),
        USER_COVERAGE: found.user_coverage,
        WEEK_COVERAGE: task.run.warehouse.rows(WEEK_COVERAGE, weeks),
    }
    notes = [note for lexicon in lexicons.values() for note in lexicon.notes]
    return Result(rows, lambda: ProfileFindings.of(found, census, notes))


STAGE = Stage(
    "dimensions",
    inputs=(POSTS, FOLLOWS, USERS),
    settings=(DimensionSettings,),
    outputs=(USER_WEEKS, HASHTAG_WEEKS, USER_PATTERNS, HASHTAG_PATTERNS, USER_COVERAGE, WEEK_COVERAGE),
    build=_build,
    method=lambda task: (METHOD, scoring_method(lexicons_of(task.options))),
    help="profile each user and hashtag week by week",
    findings=ProfileFindings,
    query="SELECT hashtag, week, posts, users, sentiment FROM hashtag_weeks WHERE run_id = '{run_id}' "
    "ORDER BY hotness DESC, 1, 2 LIMIT 10",
    check=lexicons_of,
    remembers=True,
)
