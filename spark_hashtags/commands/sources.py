"""The recommenders' inputs at any cutoff: the stored tables at the run's own, and computed in passing at others."""

from datetime import datetime
from functools import cache, partial

from pyspark.sql import DataFrame

from spark_hashtags.commands import build_core, dimensions
from spark_hashtags.commands.job import Run
from spark_hashtags.commands.weekly_parts import parts_before
from spark_hashtags.dataset.adoptions import adoptions, ratings, time_split
from spark_hashtags.dataset.census import take_census
from spark_hashtags.dataset.core import k_core
from spark_hashtags.dataset.graph import graph_at
from spark_hashtags.dimensions.lexicon import load_lexicon
from spark_hashtags.dimensions.panel import WeeklyPanel
from spark_hashtags.dimensions.profiles import Profiles, hashtag_panel
from spark_hashtags.recommend.snapshot import Sources
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.dataset import CORE
from spark_hashtags.warehouse.tables.dimensions import HASHTAG_PATTERNS, HASHTAG_WEEKS, USER_PATTERNS, USER_WEEKS
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS


def sources(run: Run, as_of: datetime, weeks: int | None = None) -> Sources:
    """`weeks` overrides the recorded length of the core and the patterns; then nothing is stored or reused."""
    warehouse, here = run.warehouse, key_predicate({"as_of": as_of})
    posts, follows, users = map(warehouse.read, (POSTS, FOLLOWS, USERS))
    run.uses(POSTS, FOLLOWS, USERS)
    override = {"weeks": weeks} if weeks else {}
    core_settings = build_core.recorded_settings(run, as_of).model_copy(update=override)
    profile_settings = dimensions.recorded_settings(run, as_of).model_copy(update=override)
    profiled = cache(lambda: dimensions.ensure(run, as_of))

    def stored(cutoff: datetime) -> bool:
        return cutoff == as_of and not weeks

    @cache
    def core(cutoff: datetime) -> DataFrame:
        if not stored(cutoff):
            return k_core(ratings(time_split(adoptions(posts), cutoff, core_settings.weeks).train), core_settings.k)
        build_core.ensure(run, as_of)
        run.uses(CORE)
        return warehouse.read(CORE).where(here)

    @cache
    def in_passing(cutoff: datetime) -> Profiles:
        return dimensions.profiles_in_passing(run, cutoff, profile_settings)

    @cache
    def hashtags_in_passing(cutoff: datetime) -> WeeklyPanel:
        """Without the users' graph, which is most of the work."""
        census, lexicon = take_census(posts, cutoff), load_lexicon(profile_settings.liwc, profile_settings.norms)
        parts = parts_before(run, posts, census, lexicon, keep=False)
        return hashtag_panel(parts.hashtags, census.calendar(profile_settings.weeks))

    @cache
    def profile(table: Table, cutoff: datetime) -> DataFrame:
        profiled()  # it also stores the weekly parts, which every cutoff shares
        if stored(cutoff):
            run.uses(table)
            return warehouse.read(table).where(here)
        panel = in_passing(cutoff).users if table in (USER_WEEKS, USER_PATTERNS) else hashtags_in_passing(cutoff)
        return panel.weeks(table) if table in (USER_WEEKS, HASHTAG_WEEKS) else checkpoint(panel.patterns())

    def recorded(table: Table) -> DataFrame:
        run.uses(table)
        return warehouse.read(table)

    return Sources(
        posts=posts,
        weeks=core_settings.weeks,
        k=core_settings.k,
        core=core,
        user_weeks=partial(profile, USER_WEEKS),
        hashtag_weeks=partial(profile, HASHTAG_WEEKS),
        user_patterns=partial(profile, USER_PATTERNS),
        hashtag_patterns=partial(profile, HASHTAG_PATTERNS),
        graph=partial(graph_at, posts, follows, users),
        stored=recorded,
        over_weeks=partial(sources, run, as_of),
    )
