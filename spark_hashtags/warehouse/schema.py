"""How a table is described."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.delta import cast_to


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # Spark SQL's spelling
    comment: str


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    columns: tuple[Column, ...]
    partition_by: tuple[str, ...] = ()
    # For a table that a run may leave empty: the tables whose rows tell at which cutoffs its job has run.
    cutoffs_from: tuple[str, ...] = ()

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def schema(self) -> T.StructType:
        """Every column may be null, and carries its comment."""
        return T.StructType([T.StructField(c.name, _parse(c.type), True, {"comment": c.comment}) for c in self.columns])

    def rows(self, spark: SparkSession, rows: Sequence[Mapping[str, object]]) -> DataFrame:
        """A few rows made on the driver; a missing column is null. Through Arrow they need no Python worker."""
        if not rows:
            return self.conform(spark.range(0).select(*(F.lit(None).alias(name) for name in self.column_names)))
        return spark.createDataFrame(self.as_arrow(rows)).coalesce(1)

    def as_arrow(self, rows: Sequence[Mapping[str, object]]) -> pa.Table:
        return pa.Table.from_pylist(list(rows), arrow_schema(self.schema))

    def conform(self, rows: DataFrame) -> DataFrame:
        """Exactly this table's columns, in order, with their types."""
        return cast_to(rows, self.schema)


_ATOMS = {
    kind.simpleString(): kind
    for kind in (
        *(T.StringType(), T.BooleanType(), T.DateType(), T.TimestampType()),
        *(T.IntegerType(), T.LongType(), T.FloatType(), T.DoubleType()),
    )
}


def _parse(spelling: str) -> T.DataType:
    """PySpark's own parser needs a session. This one knows the types that the tables use."""
    container, _, inner = spelling.removesuffix(">").partition("<")
    if container == "array":
        return T.ArrayType(_parse(inner))
    if container == "map":
        return T.MapType(*map(_parse, inner.split(",")))  # type: ignore[arg-type]
    if container == "struct":
        return T.StructType([T.StructField(n, _parse(kind)) for n, kind in (f.split(":") for f in inner.split(","))])
    return _ATOMS[spelling]


AS_OF = Column("as_of", "timestamp", "The run's --until: nothing from this instant on was used")
RUN_ID = Column("run_id", "string", "The run that wrote the row; see runs")
