"""The stage `dimensions`: weekly profiles of users and hashtags, and their patterns."""

from spark_hashtags.data.dataset import Dataset
from spark_hashtags.dimensions.findings import ProfileFindings
from spark_hashtags.dimensions.lexicon import Lexicons, load_lexicons
from spark_hashtags.dimensions.library import profiles_of, table_rows
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.stored_parts import scoring_method
from spark_hashtags.dimensions.tables import (
    HASHTAG_PATTERNS,
    HASHTAG_WEEKS,
    USER_COVERAGE,
    USER_PATTERNS,
    USER_WEEKS,
    WEEK_COVERAGE,
)
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.settings import Options
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 1  # raise it when the same parts would give other results


def lexicons_of(options: Options) -> Lexicons:
    return load_lexicons(options[DimensionSettings].liwc or (), options[DimensionSettings].norms or ())


def _build(task: Task) -> Result:
    data, lexicons = Dataset.of_task(task), lexicons_of(task.options)
    found = profiles_of(data, task.options[DimensionSettings].weeks, lexicons)
    notes = [note for lexicon in lexicons.values() for note in lexicon.notes]
    return Result(table_rows(data, found), lambda: ProfileFindings.of(found, data.census(), notes))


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
