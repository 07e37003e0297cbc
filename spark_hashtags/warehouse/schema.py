"""How a table is described."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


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

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def conform(self, rows: DataFrame) -> DataFrame:
        """Exactly this table's columns, in order, with their types and comments."""
        return rows.select(
            *(F.col(c.name).cast(c.type).alias(c.name, metadata={"comment": c.comment}) for c in self.columns)
        )


AS_OF = Column("as_of", "timestamp", "The run's --until: nothing from this instant on was used")
RUN_ID = Column("run_id", "string", "The run that wrote the row; see runs")
