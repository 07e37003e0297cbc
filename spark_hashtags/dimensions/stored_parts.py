"""The text scores and raw weekly parts of a warehouse, which are scored once for each week and set of word lists."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.dimensions.parts import Parts, weekly_parts
from spark_hashtags.dimensions.tables import HASHTAG_WEEK_PARTS, POST_SCORES, USER_WEEK_PARTS
from spark_hashtags.pipeline.run import Run
from spark_hashtags.pipeline.weekly_store import rows_by_week
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.origin import current_parent
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.store import Warehouse

SCORING = 2  # raise it when the same posts and word lists would give other parts
TABLES = {POST_SCORES: "posts", USER_WEEK_PARTS: "posts", HASHTAG_WEEK_PARTS: "uses"}  # in the order of Parts


def scoring_method(lexicons: Lexicons) -> str:
    return f"{SCORING} {digest([(language, lexicons[language].content()) for language in sorted(lexicons)])}"


def parts_before(run: Run, posts: DataFrame, census: Census, lexicons: Lexicons) -> Parts:
    """The parts of all posts before the census's cutoff: stored ones where they hold, and the rest computed now."""

    def compute(unscored: DataFrame) -> Parts:
        return weekly_parts(unscored, lexicons, _parents_scores(run.warehouse, census, lexicons))

    return Parts(*rows_by_week(run, posts, census, scoring_method(lexicons), TABLES, compute))


def _parents_scores(warehouse: Warehouse, census: Census, lexicons: Lexicons) -> DataFrame | None:
    """For a subset, those of its parent's scores that are of the posts as they are now, by the same word lists."""
    parent = current_parent(warehouse)
    if not parent or not parent.exists(POST_SCORES):
        return None
    valid = Census(census.as_of, PostDays(parent).all()).fingerprints(scoring_method(lexicons))
    return parent.read(POST_SCORES).where(F.col("fingerprint").isin(*valid.values()))
