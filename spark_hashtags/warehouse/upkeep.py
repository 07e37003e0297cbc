"""Keeping tables small: old cutoffs, small files, and the files of replaced versions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from delta.tables import DeltaTable
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse

R = TypeVar("R")


def delta_table(warehouse: Warehouse, table: Table) -> DeltaTable:
    return DeltaTable.forPath(warehouse.spark, warehouse.path(table))


def for_each(warehouse: Warehouse, tables: Sequence[Table], work: Callable[[Table], R]) -> dict[Table, R]:
    return dict(zip(tables, warehouse.together(*(partial(work, table) for table in tables)), strict=True))


def prune(warehouse: Warehouse, table: Table, keep: int) -> int:
    """Delete all but the newest cutoffs of a result table, and say how many went."""
    if AS_OF not in table.columns:
        return 0
    as_of = F.unix_micros(AS_OF.name)
    cutoffs = sorted(row[0] for row in warehouse.read(table).select(as_of).distinct().collect())
    if len(cutoffs) <= keep:
        return 0
    delta_table(warehouse, table).delete(as_of < cutoffs[-keep])
    warehouse.written.add(table.name)
    return len(cutoffs) - keep


def compact(warehouse: Warehouse, table: Table) -> int:
    """Merge small files, and say how many fewer there are."""
    before = warehouse.read(table).inputFiles()
    if len(before) == len({path.rpartition("/")[0] for path in before}):  # one in each partition
        return 0
    delta_table(warehouse, table).optimize().executeCompaction()
    if fewer := len(before) - len(warehouse.read(table).inputFiles()):
        warehouse.written.add(table.name)
    return fewer


def vacuum(warehouse: Warehouse, tables: Sequence[Table], hours: float) -> None:
    """Delete the files that no version of the last `hours` has used, and those of killed writes."""
    settings = {
        # The check protects other writers' new files, and a warehouse has one writer.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.databricks.delta.vacuum.logging.enabled": "false",  # two commits a table
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",  # or 10,000 tasks a table
    }
    with _configured(warehouse.spark, settings):
        for_each(warehouse, tables, lambda table: delta_table(warehouse, table).vacuum(hours))


@contextmanager
def _configured(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, earlier in before.items():
            if earlier is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, earlier)
