"""The job `dimensions`: weekly profiles of users and hashtags, and their patterns."""

import shlex
from datetime import datetime
from functools import cache

from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.staleness import Build, fingerprint
from spark_hashtags.commands.weekly_parts import parts_before, scoring_method
from spark_hashtags.common.digest import digest
from spark_hashtags.common.weeks import monday, window_start
from spark_hashtags.dataset.census import Census, take_census
from spark_hashtags.dimensions.lexicon import Lexicon, load_lexicon
from spark_hashtags.dimensions.profiles import Profiles, profiles_at
from spark_hashtags.dimensions.settings import DimensionSettings
from spark_hashtags.dimensions.summary import summarise_profiles
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, WarehouseSettings, show_time
from spark_hashtags.warehouse.tables.dimensions import (
    HASHTAG_PATTERNS,
    HASHTAG_WEEKS,
    USER_COVERAGE,
    USER_PATTERNS,
    USER_WEEKS,
    WEEK_COVERAGE,
)
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS

METHOD = 1  # raise it when the same parts would give other results
_RESULTS = (USER_WEEKS, HASHTAG_WEEKS, USER_PATTERNS, HASHTAG_PATTERNS, USER_COVERAGE, WEEK_COVERAGE)


def _build(run: Run, as_of: datetime) -> Build:
    return Build(run, "dimensions", as_of, (POSTS, FOLLOWS, USERS), _RESULTS)


def recorded_settings(run: Run, as_of: datetime) -> DimensionSettings:
    return _build(run, as_of).settings(DimensionSettings)


def recorded_summary(run: Run, as_of: datetime) -> list[str]:
    return _build(run, as_of).summary()


def ensure(run: Run, as_of: datetime, settings: DimensionSettings | None = None) -> list[str]:
    """Build the tables at a cutoff if they are missing or stale, by default with the settings last recorded.

    Returns the lines of their summary.
    """
    build, warehouse = _build(run, as_of), run.warehouse
    chosen = settings or recorded_settings(run, as_of)
    lexicon = load_lexicon(chosen.liwc, chosen.norms)
    census = cache(lambda: take_census(warehouse.read(POSTS), as_of))

    @cache
    def content() -> int:
        listed = warehouse.read(USERS).select("user_id", "listed_name").where(F.col("listed_name").isNotNull())
        follows = fingerprint(warehouse.read(FOLLOWS)) if warehouse.exists(FOLLOWS) else (0, 0)
        return digest((census().fingerprints(""), follows, census().total("unresolved") and fingerprint(listed)))

    def write() -> list[str]:
        with run.console.step("Finding the weeks that need scoring"):
            census()
        profiles = _profiles(run, census(), chosen, lexicon, keep=True)
        users, hashtags = profiles.users, profiles.hashtags
        weeks = [w._asdict() | {"week": monday(w.number), "partial": w.partial} for w in users.calendar.weeks]
        with run.console.step("Writing the dimensions and their patterns"):
            warehouse.together(
                lambda: build.store(USER_WEEKS, users.weeks(USER_WEEKS)),
                lambda: build.store(USER_PATTERNS, users.patterns()),
                lambda: build.store(HASHTAG_PATTERNS, hashtags.patterns()),
                lambda: build.store(HASHTAG_WEEKS, hashtags.weeks(HASHTAG_WEEKS)),
                lambda: build.store(USER_COVERAGE, profiles.user_coverage),
                lambda: build.store(WEEK_COVERAGE, warehouse.rows(WEEK_COVERAGE, weeks)),
            )
        return [*summarise_profiles(profiles, census()), *lexicon.notes]

    return build.refresh(chosen, f"{METHOD} {scoring_method(lexicon)}", content, write)


def profiles_in_passing(run: Run, as_of: datetime, settings: DimensionSettings | None = None) -> Profiles:
    """The profiles at any cutoff, such as one for tuning. It uses the stored weekly parts, and writes nothing."""
    chosen = settings or recorded_settings(run, as_of)
    census = take_census(run.warehouse.read(POSTS), as_of)
    return _profiles(run, census, chosen, load_lexicon(chosen.liwc, chosen.norms), keep=False)


def _profiles(run: Run, census: Census, settings: DimensionSettings, lexicon: Lexicon, *, keep: bool) -> Profiles:
    if not census.days or not census.total("posts", census.calendar(settings.weeks).first):
        start = window_start(census.as_of, settings.weeks)
        raise UserError(
            f"There are no posts from {start:%Y-%m-%d} to {show_time(census.as_of)}. "
            "Choose another --until, or give `dimensions` more --weeks."
        )
    posts, follows, users = map(run.warehouse.read, (POSTS, FOLLOWS, USERS))
    with run.console.step("Scoring text and adding up the weeks"):
        parts = parts_before(run, posts, census, lexicon, keep=keep)
    with run.console.step("Following the graph and profiling users and hashtags"):
        return profiles_at(posts, follows, users, parts, census, settings.weeks, lexicon)


def main(options: Options, console: Console) -> None:
    settings = options[DimensionSettings]
    load_lexicon(settings.liwc, settings.norms)  # a bad file is refused before Spark starts
    with writing("dimensions", options, console) as run:
        summary = ensure(run, run.cutoff(run.warehouse.read(POSTS)), settings)
    for line in summary:
        console.say(line)
    query = "SELECT hashtag, week, posts, users, sentiment FROM latest_hashtag_weeks ORDER BY hotness DESC LIMIT 10"
    console.say(f'Try: spark-hashtags sql --warehouse {shlex.quote(options[WarehouseSettings].warehouse)} "{query}"')


COMMAND = Command(
    "profile each user and hashtag week by week", (WarehouseSettings, CutoffSettings, DimensionSettings), main
)
