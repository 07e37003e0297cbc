"""Names for the tables, so that SQL needs no paths."""

from collections.abc import Iterable
from functools import cache

from pyspark.errors import AnalysisException

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.sql import error_condition
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.store import Warehouse, sql_literal


def view_names(table: Table) -> list[str]:
    """The table's own name, and for results that of the view of their newest cutoff."""
    return [table.name, f"latest_{table.name}"] if AS_OF in table.columns else [table.name]


def _latest(name: str, span: ArchiveSpan | None) -> str:
    """The newest cutoff's rows. A cutoff far past the posts shows only if the table has no other."""
    newest = "max(as_of)"
    if span:
        newest = f"coalesce(max(CASE WHEN as_of <= {sql_literal(span.latest_cutoff)} THEN as_of END), {newest})"
    return f"SELECT * FROM {name} WHERE as_of = (SELECT {newest} FROM {name})"


def create_views(warehouse: Warehouse, tables: Iterable[Table]) -> None:
    """Offer tables by their bare names in this session."""
    span = cache(lambda: ArchiveSpan.of(PostDays(warehouse).times()))
    for table in tables:
        name, *latest = view_names(table)
        warehouse.read(table).createOrReplaceTempView(name)
        for view in latest:
            warehouse.spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW {view} AS {_latest(name, span())}")


def register(warehouse: Warehouse, schema: str) -> None:
    """Register the tables in the session's catalog, where they last as long as the catalog does."""
    spark, span = warehouse.spark, ArchiveSpan.of(PostDays(warehouse).times())
    quoted = ".".join(f"`{part}`" for part in schema.split("."))
    try:
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS {quoted}")
    except AnalysisException as error:
        cause = error_condition(error) or str(error).partition("\n")[0]
        raise UserError(f"The results are stored, but not registered: {cause} Check --schema.") from error
    for table in warehouse.tables():
        name, *latest = (f"{quoted}.{name}" for name in view_names(table))
        if not spark.catalog.tableExists(name):
            spark.catalog.createTable(name, path=warehouse.path(table), source="delta")
        elif (location := spark.sql(f"DESCRIBE DETAIL {name}").head(1)[0].location) != warehouse.path(table):
            raise UserError(
                f"The results are stored, but not registered: {schema}.{table.name} already names {location}. "
                "Choose another --schema."
            )
        for view in latest:
            spark.sql(f"CREATE OR REPLACE VIEW {view} AS {_latest(name, span)}")
