"""The job `trends`: what is trending, how it spread, and whether that was influence."""

import shlex
from datetime import datetime
from functools import cache

from pyspark.sql import functions as F

from spark_hashtags.commands.job import Command, Run, writing
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.staleness import Build, fingerprint
from spark_hashtags.common.digest import digest
from spark_hashtags.common.weeks import before
from spark_hashtags.dataset.census import take_census
from spark_hashtags.dataset.graph import HANDLES_HINT
from spark_hashtags.insight import spread
from spark_hashtags.insight.influence import LEVEL, MIN_ADOPTERS, WAVE_WEEKS, dated_edges, influence_tests
from spark_hashtags.insight.settings import TrendSettings
from spark_hashtags.insight.trending import trending, user_weeks, weekly_uses
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import CutoffSettings, WarehouseSettings
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from spark_hashtags.warehouse.tables.insight import INFLUENCE_TESTS, SPREAD, SPREAD_WEEKS, TRENDING

METHOD = 1  # raise it when the same posts would give other results
_SHOWN = 10
_SEASONAL = {True: "yes", False: "no", None: "unknown"}


def _build(run: Run, as_of: datetime) -> Build:
    return Build(run, "trends", as_of, (POSTS, FOLLOWS, USERS), (TRENDING, SPREAD, SPREAD_WEEKS, INFLUENCE_TESTS))


def recorded_settings(run: Run, as_of: datetime) -> TrendSettings:
    return _build(run, as_of).settings(TrendSettings)


def ensure(run: Run, as_of: datetime, settings: TrendSettings | None = None) -> list[str]:
    """Build the tables at a cutoff if they are missing or stale, and return the lines of their summary."""
    build, warehouse = _build(run, as_of), run.warehouse
    chosen = settings or recorded_settings(run, as_of)
    posts = before(warehouse.read(POSTS), as_of)
    users, follows = warehouse.read(USERS), warehouse.read(FOLLOWS)
    column = spread.group_column(users, chosen.group_by) if chosen.group_by else None
    census = cache(lambda: take_census(posts, as_of))

    def content() -> int:
        listed = users.where("attributes IS NOT NULL").select(
            "user_id", "listed_name", F.map_entries("attributes").alias("a")
        )
        return digest((census().fingerprints(""), fingerprint(listed), fingerprint(follows)))

    def write() -> list[str]:
        with run.console.step("Counting each week's hashtags and first uses"):
            partial = [week.number for week in census().calendar().weeks if week.partial]
            uses, activity = checkpoint(weekly_uses(posts)), checkpoint(user_weeks(posts))
            everyone = checkpoint(spread.people(activity, users, column))
            firsts = checkpoint(spread.first_uses(uses, everyone))
        with run.console.step("Testing for influence"):
            tests = influence_tests(firsts, activity, dated_edges(posts, users, follows, chosen.follows_date))
        with run.console.step("Writing the trends and their spread"):
            warehouse.together(
                lambda: build.store(TRENDING, trending(uses, activity, partial)),
                lambda: build.store(SPREAD, firsts),
                lambda: build.store(SPREAD_WEEKS, spread.spread_weeks(uses, everyone)),
                lambda: build.store(INFLUENCE_TESTS, warehouse.rows(INFLUENCE_TESTS, tests)),
            )
        summary = [_describe_tests([row["q_value"] for row in tests if row["edges"]], len(tests))]
        if not chosen.follows_date and not follows.isEmpty():
            summary.append(
                "The follow list has no date, so the test leaves it out. If you know it, give --follows-date."
            )
        if not column and (names := spread.attribute_names(users)):
            summary.append(f"Everyone is in one group. To tell them apart, give --group-by one of: {', '.join(names)}.")
        return summary

    return build.refresh(chosen, str(METHOD), content, write)


def _describe_tests(q_values: list[float], waves: int) -> str:
    if not waves:
        return f"No hashtag gained {MIN_ADOPTERS} users in {WAVE_WEEKS} weeks, so none was tested for influence."
    if not q_values:
        return f"No hashtag was tested for influence, as no adopters had ties to each other beforehand. {HANDLES_HINT}"
    return (
        f"Of {len(q_values):,} hashtags tested for influence, {sum(q <= LEVEL for q in q_values):,} spread along "
        f"earlier ties more than chance explains (false discovery rate {LEVEL:.0%})."
    )


def _show_latest(run: Run, as_of: datetime) -> None:
    rows = run.warehouse.read(TRENDING).where(key_predicate({"as_of": as_of}))
    top = rows.orderBy(F.desc("week"), "rank").limit(_SHOWN).collect()
    if not top:
        run.console.say("Nothing trends: no hashtag has two users in one week.")
        return

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:,.1f}"

    run.console.say(f"\nThe week of {top[0].week}{' (partial)' * top[0].partial}:\n")
    run.console.table(
        ("hashtag", "users", "expected", "score", "seasonal"),
        (
            (f"#{r.hashtag}", f"{r.users:,}", figure(r.expected_users), figure(r.score), _SEASONAL[r.seasonal])
            for r in top
            if r.week == top[0].week
        ),
    )
    run.console.say()


def main(options: Options, console: Console) -> None:
    with writing("trends", options, console) as run:
        as_of = run.cutoff(run.warehouse.read(POSTS))
        summary = ensure(run, as_of, options[TrendSettings])
        _show_latest(run, as_of)
    for line in summary:
        console.say(line)
    console.say(f"See it all: spark-hashtags report --warehouse {shlex.quote(options[WarehouseSettings].warehouse)}")


COMMAND = Command(
    "find what is trending, who started it and how it spread", (WarehouseSettings, CutoffSettings, TrendSettings), main
)
