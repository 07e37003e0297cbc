"""The store of text scores and raw weekly parts, which every cutoff shares.

Each row carries the fingerprint of its week's posts and the word lists, so a stored week is reused exactly when it
would come out the same. A week that the cutoff splits is never stored, and so a new week only appends.
"""

from collections.abc import Collection
from functools import partial, reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.common.weeks import before, monday, start_of, week_at, week_number, week_of
from spark_hashtags.dimensions.lexicon import Lexicons
from spark_hashtags.dimensions.parts import Parts, weekly_parts
from spark_hashtags.dimensions.tables import HASHTAG_WEEK_PARTS, POST_SCORES, USER_WEEK_PARTS
from spark_hashtags.pipeline.run import Run
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.origin import current_parent
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse

SCORING = 2  # raise it when the same posts and word lists would give other parts
TABLES = (POST_SCORES, USER_WEEK_PARTS, HASHTAG_WEEK_PARTS)  # in the order of Parts


def scoring_method(lexicons: Lexicons) -> str:
    return f"{SCORING} {digest([(language, lexicons[language].content()) for language in sorted(lexicons)])}"


def parts_before(run: Run, posts: DataFrame, census: Census, lexicons: Lexicons) -> Parts:
    """The parts of all posts before the census's cutoff: stored ones where they hold, and the rest computed now."""
    warehouse, current = run.warehouse, week_of(census.as_of)
    wanted = census.fingerprints(scoring_method(lexicons))
    stored = _stored_weeks(warehouse, current)
    needed = {table: set(wanted) for table in TABLES} | {HASHTAG_WEEK_PARTS: census.weeks_with("uses")}
    outdated = {
        week
        for table in TABLES
        for week in needed[table] | stored[table].keys()
        if stored[table].get(week) != ({wanted[week]} if week in needed[table] else None)
    }
    reused = wanted.keys() - outdated
    unscored = sorted(outdated & wanted.keys())
    if not unscored and not outdated - {current} and reused:
        return Parts(*(warehouse.read(table).where(_among(reused)) for table in TABLES))
    recent = before(posts, census.as_of).where(week_at(F.col("created_at")).isin(unscored))
    recent = recent.where(F.col("created_at") >= F.lit(start_of(min(unscored, default=current))))  # skips old files
    fresh = weekly_parts(recent, lexicons, _parents_scores(warehouse, census, lexicons))

    if ended := outdated - {current}:
        fingerprints = F.array(*(F.lit(wanted.get(week, 0)).cast("long") for week in range(min(ended), current)))
        stamps = {
            "fingerprint": F.get(fingerprints, week_number(F.col("week")) - min(ended)),
            "run_id": F.lit(run.run_id),
        }
        writes = (
            partial(
                _store, warehouse, table, rows.where(_among(ended)).withColumns(stamps), ended, stored[table].keys()
            )
            for table, rows in zip(TABLES, fresh, strict=True)
        )
        warehouse.together(*writes)
    if not reused:
        return fresh
    return Parts(
        *(
            warehouse.read(table).where(_among(reused)).unionByName(rows, allowMissingColumns=True)
            for table, rows in zip(TABLES, fresh, strict=True)
        )
    )


def _parents_scores(warehouse: Warehouse, census: Census, lexicons: Lexicons) -> DataFrame | None:
    """For a subset, those of its parent's scores that are of the posts as they are now, by the same word lists."""
    parent = current_parent(warehouse)
    if not parent or not parent.exists(POST_SCORES):
        return None
    valid = Census(census.as_of, PostDays(parent).all()).fingerprints(scoring_method(lexicons))
    return parent.read(POST_SCORES).where(F.col("fingerprint").isin(*valid.values()))


def _among(weeks: Collection[int]) -> Column:
    return F.expr(_predicate(weeks))


def _predicate(weeks: Collection[int]) -> str:
    return "week IN ({})".format(", ".join(f"DATE '{monday(week)}'" for week in sorted(weeks)))


def _store(warehouse: Warehouse, table: Table, rows: DataFrame, weeks: set[int], present: Collection[int]) -> None:
    if weeks.isdisjoint(present):
        warehouse.append(table, rows)
    else:
        warehouse.replace_where(table, rows, _predicate(weeks))


def _stored_weeks(warehouse: Warehouse, current: int) -> dict[Table, dict[int, set[int]]]:
    """For each table, the fingerprints in each of its weeks before the current one."""
    stored: dict[Table, dict[int, set[int]]] = {table: {} for table in TABLES}
    marks = [
        warehouse.read(table).select(F.lit(index), week_number(F.col("week")), "fingerprint").distinct()
        for index, table in enumerate(TABLES)
        if warehouse.exists(table)
    ]
    for index, week, fingerprint in reduce(lambda a, b: a.union(b), marks).collect() if marks else ():
        if week < current:
            stored[TABLES[index]].setdefault(week, set()).add(fingerprint)
    return stored
