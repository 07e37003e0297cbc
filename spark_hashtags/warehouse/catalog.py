"""Names for the tables, so that SQL needs no paths."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain

from pyspark.errors import AnalysisException

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.sql import error_condition
from spark_hashtags.warehouse.latest import Latest
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.schema import AS_OF, Table
from spark_hashtags.warehouse.store import Warehouse


def view_names(table: Table) -> list[str]:
    """The table's own name, and for results that of the view of their newest cutoff."""
    return [table.name, f"latest_{table.name}"] if AS_OF in table.columns else [table.name]


def create_views(warehouse: Warehouse, tables: Iterable[Table], names: Collection[str] | None = None) -> None:
    """Offer tables by their bare names in this session. With `names`, only the views that are among them."""
    rule = cache(lambda: Latest.of(warehouse.note, PostDays(warehouse).times()))
    views = {view: table for table in tables for view in view_names(table) if names is None or view in names}
    sources = {view: warehouse.cutoff_sources(table) for view, table in views.items() if view != table.name}
    for table in dict.fromkeys(chain(views.values(), *sources.values())):
        warehouse.read(table).createOrReplaceTempView(table.name)
    for view, found in sources.items():
        query = rule().query(views[view], views[view].name, (source.name for source in found))
        warehouse.spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW {view} AS {query}")


def register(warehouse: Warehouse, schema: str) -> None:
    """Register the tables in the session's catalog, where they last as long as the catalog does."""
    spark, rule = warehouse.spark, Latest.of(warehouse.note, PostDays(warehouse).times())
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
            query = rule.query(table, f"{quoted}.{table.name}", sources)
            spark.sql(f"CREATE OR REPLACE VIEW {quoted}.{view} AS {query}")
