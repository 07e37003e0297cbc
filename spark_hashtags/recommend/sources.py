"""The recommenders' inputs at any cutoff: the stored tables where they are current, and else computed in passing."""

from datetime import datetime
from functools import cache, partial

from pyspark.sql import DataFrame

from spark_hashtags.data import stage as core
from spark_hashtags.data.graph import graph_at
from spark_hashtags.data.settings import CoreSettings
from spark_hashtags.data.tables import CORE
from spark_hashtags.dimensions import stage as dimensions
from spark_hashtags.dimensions.panel import WeeklyPanel
from spark_hashtags.dimensions.profiles import hashtag_panel
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.stored_parts import parts_before
from spark_hashtags.dimensions.tables import HASHTAG_PATTERNS, HASHTAG_WEEKS, USER_PATTERNS, USER_WEEKS
from spark_hashtags.pipeline.stage import Stage, Task
from spark_hashtags.recommend.snapshot import Sources
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS


def sources(task: Task, weeks: int | None = None) -> Sources:
    """`weeks` overrides the length of the core and the patterns; then no stored result is used."""
    run = task.run
    posts, follows, users = map(run.warehouse.read, (POSTS, FOLLOWS, USERS))
    core_settings = task.options[CoreSettings].model_copy(update={"weeks": weeks} if weeks else {})
    profiled_weeks = weeks or task.options[DimensionSettings].weeks
    lexicons = cache(partial(dimensions.lexicons_of, task.options))

    @cache
    def is_stored(stage: Stage, cutoff: datetime) -> bool:
        return not weeks and task.is_stored(stage, cutoff)

    def stored(table: Table, cutoff: datetime | None = None) -> DataFrame:
        run.uses(table)
        return task.stored(table, cutoff) if cutoff else run.warehouse.read(table)

    @cache
    def core_at(cutoff: datetime) -> DataFrame:
        return stored(CORE, cutoff) if is_stored(core.STAGE, cutoff) else core.core_at(posts, cutoff, core_settings)

    @cache
    def user_panel(cutoff: datetime) -> WeeklyPanel:
        return dimensions.profiles(run, task.census(cutoff), profiled_weeks, lexicons()).users

    @cache
    def hashtags_panel(cutoff: datetime) -> WeeklyPanel:
        """Without the users' graph, which is most of the work."""
        census = task.census(cutoff)
        return hashtag_panel(parts_before(run, posts, census, lexicons()).hashtags, census.calendar(profiled_weeks))

    @cache
    def profile(table: Table, cutoff: datetime) -> DataFrame:
        if is_stored(dimensions.STAGE, cutoff):
            return stored(table, cutoff)
        panel = user_panel(cutoff) if table in (USER_WEEKS, USER_PATTERNS) else hashtags_panel(cutoff)
        return panel.weeks(table) if table in (USER_WEEKS, HASHTAG_WEEKS) else checkpoint(panel.patterns())

    return Sources(
        posts=posts,
        weeks=core_settings.weeks,
        k=core_settings.k,
        core=core_at,
        user_weeks=partial(profile, USER_WEEKS),
        hashtag_weeks=partial(profile, HASHTAG_WEEKS),
        user_patterns=partial(profile, USER_PATTERNS),
        hashtag_patterns=partial(profile, HASHTAG_PATTERNS),
        graph=partial(graph_at, posts, follows, users),
        stored=stored,
        over_weeks=partial(sources, task),
        listed_edges=cache(follows.count),
        progress=run.console.detail,
    )
