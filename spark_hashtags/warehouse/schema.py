"""How a table is described."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import pyarrow as pa
from pyspark.sql import Column as SqlColumn
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.runtime.python_rows import cast_to

_STAMPS = ("as_of", "run_id")


class Holds(Enum):
    """What a column of text can say about a person, and so what `erase` does with it. A list loses the element."""

    NOTHING = auto()  # our own words, such as a model's name
    USER = auto()  # a user's id, which may be a handle. The row is deleted
    HANDLE = auto()  # the row is deleted, if the person's id was never known
    HASHTAG = auto()  # the row is deleted, if nobody else has posted it
    POST = auto()  # a post's id. It becomes null
    POST_TEXT = auto()  # a copy of the text of the row's `post_id`. The row is deleted
    FREE_TEXT = auto()  # a path, setting or message, which may have a name in it. The name is replaced
    ROW_CONTENT = auto()  # said by or about the row's own user, so it goes with the row


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # Spark SQL's spelling
    comment: str
    holds: Holds | None = None  # required if the type has text in it

    def __post_init__(self) -> None:
        if "string" in self.type and self.holds is None:
            raise TypeError(f"The column {self.name} has text, so it must say what it holds. See `Holds`.")


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    columns: tuple[Column, ...]
    partition_by: tuple[str, ...] = ()
    # For a large table without partitions: the time by which its files are laid out. Its first column is its key.
    laid_out_by: str | None = None
    # For a table that a run may leave empty: the tables whose rows tell at which cutoffs its job has run.
    cutoffs_from: tuple[str, ...] = ()

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def holding(self, *kinds: Holds) -> list[Column]:
        return [column for column in self.columns if column.holds in kinds]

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

    def unstamped(self, rows: DataFrame) -> DataFrame:
        """As `conform`, without the columns that say which run stored the rows."""
        return cast_to(rows, T.StructType([field for field in self.schema if field.name not in _STAMPS]))

    @property
    def sort_keys(self) -> list[str]:
        return [one.name for one in self.columns if one.name not in _STAMPS and "<" not in one.type]


def row_hash(columns: Sequence[Column]) -> SqlColumn:
    """A hash of a row's values in these columns. Spark's own skips nulls and takes no maps, so both are prepared."""
    values = [F.to_json(one.name) if one.type.startswith("map") else F.col(one.name) for one in columns]
    return F.xxhash64(*values, *(F.col(one.name).isNull() for one in columns))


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
RUN_ID = Column("run_id", "string", "The run that wrote the row; see runs", Holds.NOTHING)
FINGERPRINT = Column("fingerprint", "bigint", "Hash of the posts, lists, settings and method that it was trained with")
