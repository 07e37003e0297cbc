"""Tables of rows by week, which every cutoff shares and which are updated only for the weeks that changed.

Each row carries the fingerprint of its week's posts and of the method, so a stored week is reused exactly when it would
come out the same. Late posts, deletions and erasure change that fingerprint. A week that the cutoff splits is never
stored, so a new week only appends, and an earlier cutoff sees nothing later.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.common.weeks import before, monday, start_of, week_at, week_number, week_of
from spark_hashtags.pipeline.run import Run
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse


def rows_by_week(
    run: Run,
    posts: DataFrame,
    census: Census,
    method: str,
    tables: Mapping[Table, str],
    compute: Callable[[DataFrame], Sequence[DataFrame]],
) -> list[DataFrame]:
    """Each table's rows for the posts before the census's cutoff: stored ones where they hold, and the rest made now.

    `tables` gives for each the count of a day, such as `uses`, without which a week has no row in it. `compute` turns
    the posts of some weeks into the rows of each table. They are read twice, so it should checkpoint them.
    """
    warehouse, current, wanted = run.warehouse, week_of(census.as_of), census.fingerprints(method)
    with warehouse.writing(next(iter(tables))):
        stored = _stored_weeks(warehouse, list(tables), current)
        outdated = set()
        for table, count in tables.items():
            needed = {week: {wanted[week]} for week in census.weeks_with(count)}
            outdated |= {week for week in needed | stored[table] if stored[table].get(week) != needed.get(week)}
        reused = wanted.keys() - outdated
        if reused and not outdated:
            return [warehouse.read(table).where(_among(reused)) for table in tables]
        changed = sorted(outdated & wanted.keys())
        recent = before(posts, census.as_of).where(
            F.col("created_at") >= F.lit(start_of(min(changed, default=current)))
        )
        if reused and max(reused) > min(changed, default=current):
            recent = recent.where(week_at(F.col("created_at")).isin(changed))
        fresh = list(compute(recent))

        if ended := outdated - {current}:
            fingerprints = F.array(*(F.lit(wanted.get(week, 0)).cast("long") for week in range(min(ended), current)))
            fingerprint = F.get(fingerprints, week_number(F.col("week")) - min(ended))
            stamps = {"fingerprint": fingerprint, "run_id": F.lit(run.run_id)}
            is_ended = F.col("week") < F.lit(monday(current))
            writes = (
                partial(_store, warehouse, table, rows.where(is_ended).withColumns(stamps), ended, stored[table].keys())
                for table, rows in zip(tables, fresh, strict=True)
            )
            warehouse.together(*writes)
    if not reused:
        return fresh
    return [
        warehouse.read(table).where(_among(reused)).unionByName(rows, allowMissingColumns=True)
        for table, rows in zip(tables, fresh, strict=True)
    ]


def _among(weeks: Collection[int]) -> Column:
    return F.expr(_predicate(weeks))


def _predicate(weeks: Collection[int]) -> str:
    """As ranges, since there may be hundreds of weeks and they mostly follow each other."""
    starts, ends = ([week for week in sorted(weeks) if week + step not in weeks] for step in (-1, 1))
    ranges = zip(map(monday, starts), map(monday, ends), strict=True)
    return " OR ".join(f"(week >= DATE '{start}' AND week <= DATE '{end}')" for start, end in ranges)


def _store(warehouse: Warehouse, table: Table, rows: DataFrame, weeks: set[int], present: Collection[int]) -> None:
    if weeks.isdisjoint(present):
        warehouse.append(table, rows)
    else:
        warehouse.replace_where(table, rows, _predicate(weeks))


def _stored_weeks(warehouse: Warehouse, tables: Sequence[Table], current: int) -> dict[Table, dict[int, set[int]]]:
    """For each table, the fingerprints in each of its weeks before the current one."""
    stored: dict[Table, dict[int, set[int]]] = {table: {} for table in tables}
    marks = [
        warehouse.read(table)
        .select(F.lit(index).alias("table"), week_number(F.col("week")).alias("week"), "fingerprint")
        .distinct()
        for index, table in enumerate(tables)
        if warehouse.exists(table)
    ]
    for index, week, fingerprint in union(marks).collect() if marks else ():
        if week < current:
            stored[tables[index]].setdefault(week, set()).add(fingerprint)
    return stored
