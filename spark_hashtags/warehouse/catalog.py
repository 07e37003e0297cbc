"""Names for the tables, so that SQL needs no paths."""

from collections.abc import Iterable
from functools import cache
from itertools import chain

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


def _latest(name: str, sources: Iterable[str], span: ArchiveSpan | None) -> str:
    """The rows at the newest cutoff of the `sources`. A cutoff far past the posts shows only if there is no other."""
    cutoffs = " UNION ALL ".join(f"SELECT as_of FROM {source}" for source in sources)
    newest = "max(as_of)"
    if span:
        newest = f"coalesce(max(CASE WHEN as_of <= {sql_literal(span.latest_cutoff)} THEN as_of END), {newest})"
    return f"SELECT * FROM {name} WHERE as_of = (SELECT {newest} FROM ({cutoffs}) AS cutoffs)"


def create_views(warehouse: Warehouse, tables: Iterable[Table]) -> None:
    """Offer tables by their bare names in this session."""
    span = cache(lambda: ArchiveSpan.of(PostDays(warehouse).times()))
    sources = {table: warehouse.cutoff_sources(table) for table in tables}
    for table in dict.fromkeys(chain(sources, *sources.values())):
        warehouse.read(table).createOrReplaceTempView(table.name)
    for table in sources:
        for view in view_names(table)[1:]:
            query = _latest(table.name, (source.name for source in sources[table]), span())
            warehouse.spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW {view} AS {query}")


def register(warehouse: Warehouse, schema: str) -> None:
    """Register the tables in the session's catalog, where they last as long as the catalog does."""
    spark, span = warehouse.spark, ArchiveSpan.of(PostDays(warehouse).times())
    quoted = ".".join(f"`{part}`" for part in schema.split("."))
    try:
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS {quoted}")
    except AnalysisException as error:
        cause = error_condition(error) or str(error).partition("\n")[0]
        raise UserError(f"The results are stored, but not registered: {cause} Check --schema.") from error
    tables = warehouse.tables()
    for table in tables:
        name = f"{quoted}.{table.name}"
        if not spark.catalog.tableExists(name):
            spark.catalog.createTable(name, path=warehouse.path(table), source="delta")
        elif (location := spark.sql(f"DESCRIBE DETAIL {name}").head(1)[0].location) != warehouse.path(table):
            raise UserError(
                f"The results are stored, but not registered: {schema}.{table.name} already names {location}. "
                "Choose another --schema."
            )
    for table in tables:
        for view in view_names(table)[1:]:
            sources = (f"{quoted}.{source.name}" for source in warehouse.cutoff_sources(table))
            spark.sql(f"CREATE OR REPLACE VIEW {quoted}.{view} AS {_latest(f'{quoted}.{table.name}', sources, span)}")
