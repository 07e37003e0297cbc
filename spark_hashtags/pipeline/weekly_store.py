"""Tables of rows by week, which every cutoff shares and which are updated only for the weeks that changed.

Each row carries the fingerprint of its week's posts and of the method, so a stored week is reused exactly when it would
come out the same. Late posts, deletions and erasure change that fingerprint. A week that the cutoff splits is never
stored, so a new week only appends, and an earlier cutoff sees nothing later.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.frames import union
from spark_hashtags.common.weeks import before, first_day, monday, start_of, week_at, week_number, week_of
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.python_rows import also_by, with_constants
from spark_hashtags.runtime.scratch import checkpoint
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
    the posts of some weeks into the rows of each table, which are then read once.
    """
    warehouse, current, wanted = run.warehouse, week_of(census.as_of), census.fingerprints(method)
    ended = {week for week in wanted if week < current}

    def compute_for(weeks: Collection[int]) -> Sequence[DataFrame]:
        first, last = min(weeks, default=current), max(weeks, default=current - 1)
        rows = before(posts, min(start_of(last + 1), census.as_of)).where(F.col("created_at") >= F.lit(start_of(first)))
        if any(first < week < last and week not in weeks for week in ended):
            rows = rows.where(week_at(F.col("created_at")).isin(sorted(weeks)))
        return compute(rows)

    with warehouse.writing(next(iter(tables))):
        stored = _stored_weeks(warehouse, list(tables), current)
        outdated = set()
        for table, count in tables.items():
            needed = {week: {wanted[week]} for week in census.weeks_with(count) & ended}
            outdated |= {week for week in needed | stored[table] if stored[table].get(week) != needed.get(week)}
        if outdated:
            fingerprints = [wanted.get(week, 0) for week in range(min(outdated), current)]
            stamped = (
                with_constants(_fingerprinted(rows, min(outdated), fingerprints), run_id=run.run_id)
                for rows in compute_for(outdated & ended)
            )
            writes = (
                partial(_store, warehouse, table, rows, outdated, stored[table].keys())
                for table, rows in zip(tables, stamped, strict=True)
            )
            warehouse.together(*writes)
    found = [warehouse.read(table).where(F.col("week") < F.lit(monday(current))) for table in tables]
    if current not in wanted:
        return found
    fresh = warehouse.together(*(partial(checkpoint, rows) for rows in compute_for([current])))
    return [
        rows.unionByName(table.conform(more.withColumns(dict.fromkeys(("fingerprint", "run_id"), F.lit(None)))))
        for table, rows, more in zip(tables, found, fresh, strict=True)
    ]


def _fingerprinted(rows: DataFrame, first: int, fingerprints: list[int]) -> DataFrame:
    """`fingerprints` are those of the weeks from `first` on."""

    def add(batch: pa.RecordBatch) -> pa.RecordBatch:
        weeks = (batch["week"].cast(pa.int32()).to_numpy() - first_day(first)) // 7
        return batch.append_column("fingerprint", pa.array(fingerprints, pa.int64()).take(weeks))

    values = F.array(*(F.lit(fingerprint).cast("long") for fingerprint in fingerprints))
    return also_by(rows.withColumn("fingerprint", F.get(values, week_number(F.col("week")) - first)), rows, add)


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
