"""The tables that a statement can name."""

from spark_hashtags.errors import UserError
from spark_hashtags.query.statement import Statement
from spark_hashtags.warehouse.catalog import create_views, view_names
from spark_hashtags.warehouse.store import Warehouse


def all_names(warehouse: Warehouse) -> list[str]:
    return [name for table in warehouse.tables() for name in view_names(table)]


def offer_tables(warehouse: Warehouse, statement: Statement, *, every: bool = False) -> None:
    """Open only the tables that the statement names, since on Spark each costs about a second."""
    tables, words = warehouse.tables(), statement.words
    if not tables:
        raise UserError(f"{warehouse.uri} has no tables. Check --warehouse, or run `ingest` or `demo` first.")
    create_views(warehouse, tables, None if every else words)
