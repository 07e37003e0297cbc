"""Changes to one Delta table. Each is a single commit. This is the form for Spark; `embedded_delta` has the other."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, DataFrameWriter, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_hashtags.runtime.files import Folder


class Layout(NamedTuple):
    """How a table is created."""

    schema: StructType
    partition_by: Sequence[str]
    properties: Mapping[str, str]


class DeltaTable:
    """The table in the subfolder `name`, which the first write creates. Rows must have exactly its columns."""

    def __init__(self, spark: SparkSession, folder: Folder, name: str, layout: Layout) -> None:
        self.spark, self.folder, self.name, self.layout = spark, folder, name, layout

    def version(self) -> int | None:
        """The newest commit, or None before the first. It lists the log, and so costs no Spark job."""
        stems = (name.removesuffix(".json") for name in self.folder.names(f"{self.name}/_delta_log"))
        return max((int(stem) for stem in stems if stem.isdigit()), default=None)

    def read(self) -> DataFrame:
        return self.spark.read.format("delta").load(self.folder.address(self.name))

    def append(self, rows: DataFrame) -> None:
        self._writer(rows).mode("append").save(self.folder.address(self.name))

    def overwrite(self, rows: DataFrame) -> None:
        self._writer(rows).mode("overwrite").save(self.folder.address(self.name))

    def replace_where(self, rows: DataFrame, predicate: str) -> None:
        """Replace the rows that meet an SQL condition, which every new row must meet too."""
        self._writer(rows).mode("overwrite").option("replaceWhere", predicate).save(self.folder.address(self.name))

    def delete(self, predicate: str) -> None:
        self.spark.sql(f"DELETE FROM {self._sql_name} WHERE {predicate}")

    def upsert(self, rows: DataFrame, removed: DataFrame, key: str) -> None:
        """Delete the stored rows whose key is in `removed`, and add `rows`. No other stored row has their keys."""
        gone = removed.join(rows, key, "anti").withColumn("is_gone", F.lit(True))
        changes = rows.unionByName(gone, allowMissingColumns=True)
        changes = changes.select(*(F.col(name).alias(f"new_{name}") for name in changes.columns))
        values = {name: F.col(f"new_{name}") for name in rows.columns}
        merge = changes.mergeInto(self._sql_name, F.col(key) == F.col(f"new_{key}"))
        merge.whenMatched(F.col("new_is_gone")).delete().whenMatched().update(values).whenNotMatched().insert(
            values
        ).merge()

    def redact(self, context: DataFrame, touched: Column, gone: Column, changes: Mapping[str, Column]) -> None:
        """Of the `touched` rows, delete those that are `gone` and change the rest.

        The expressions may use the columns of the one row of `context`, whose values then stay out of Delta's log.
        """
        merge = context.mergeInto(self._sql_name, touched).whenMatched(gone).delete()
        (merge.whenMatched().update(dict(changes)) if changes else merge).merge()

    def compact(self) -> int:
        """Merge small files, and return how many fewer there are."""
        before = self.read().inputFiles()
        if len(before) <= len(self.read().select(F.lit(0), *self.layout.partition_by).distinct().collect()):
            return 0
        self.spark.sql(f"OPTIMIZE {self._sql_name}")
        return len(before) - len(self.read().inputFiles())

    def vacuum(self, hours: int) -> None:
        """Delete the files that no version of the last `hours` has used. Call it within `vacuuming`."""
        self.spark.sql(f"VACUUM {self._sql_name} RETAIN {hours} HOURS")

    @property
    def _sql_name(self) -> str:
        return f"delta.`{self.folder.address(self.name).replace('`', '``')}`"

    def _writer(self, rows: DataFrame) -> DataFrameWriter:
        commented = (F.col(field.name).alias(field.name, metadata=field.metadata) for field in self.layout.schema)
        writer = rows.select(*commented).write.format("delta").partitionBy(*self.layout.partition_by)
        return writer.options(**self.layout.properties) if self.version() is None else writer


@contextmanager
def vacuuming(spark: SparkSession) -> Iterator[None]:
    """The session's settings for `DeltaTable.vacuum`."""
    settings = {
        # The check protects other writers' new files, and a warehouse has one writer.
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.databricks.delta.vacuum.logging.enabled": "false",  # two commits a table
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",  # or 10,000 tasks a table
    }
    with configured(spark, settings):
        yield


@contextmanager
def configured(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Change the session's settings for the length of the block."""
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
