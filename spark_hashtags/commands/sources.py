"""The recommenders' inputs at any cutoff: the stored tables at the run's own, and computed in passing at others."""

from datetime import datetime
from functools import cache

from pyspark.sql import DataFrame

from spark_hashtags.commands import build_core, dimensions
from spark_hashtags.commands.job import Run
from spark_hashtags.commands.weekly_parts import parts_before
from spark_hashtags.dataset.adoptions import adoptions, ratings, time_split
from spark_hashtags.dataset.core import k_core
from spark_hashtags.dimensions.census import take_census
from spark_hashtags.dimensions.graph import graph_at
from spark_hashtags.dimensions.lexicon import load_lexicon
from spark_hashtags.dimensions.parts import settle
from spark_hashtags.dimensions.profiles import hashtag_panel
from spark_hashtags.recommend.snapshot import Sources
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.dataset import CORE
from spark_hashtags.warehouse.tables.dimensions import HASHTAG_PATTERNS, USER_PATTERNS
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
    def user_patterns(cutoff: datetime) -> DataFrame:
        profiled()  # it stores the weekly parts, which every cutoff shares
        if not stored(cutoff):
            return settle(dimensions.patterns_at(run, cutoff, profile_settings).users)
        run.uses(USER_PATTERNS)
        return warehouse.read(USER_PATTERNS).where(here)

    @cache
    def hashtag_patterns(cutoff: datetime) -> DataFrame:
        profiled()
        if stored(cutoff):
            run.uses(HASHTAG_PATTERNS)
            return warehouse.read(HASHTAG_PATTERNS).where(here)
        census, lexicon = take_census(posts, cutoff), load_lexicon(profile_settings.liwc, profile_settings.norms)
        parts = parts_before(run, posts, census, lexicon, keep=False)
        return settle(hashtag_panel(parts.hashtags, census.calendar(profile_settings.weeks)).patterns())

    return Sources(
        posts,
        core_settings.weeks,
        core_settings.k,
        core,
        user_patterns,
        hashtag_patterns,
        lambda cutoff: graph_at(posts, follows, users, cutoff),
        warehouse.scratch,
        lambda length: sources(run, as_of, length),
    )
