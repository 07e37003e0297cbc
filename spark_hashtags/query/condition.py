"""A user's SQL condition on the posts and their authors' attributes."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame

from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.errors import UserError
from spark_hashtags.query.statement import Statement, read_statement
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.sql import silence_error_logs
from spark_hashtags.warehouse.catalog import view_names
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS


def named_tables(warehouse: Warehouse, condition: str) -> list[Table]:
    """The tables that its subqueries may read."""
    words = Statement(condition, ()).words
    return [table for table in warehouse.tables() if words.intersection(view_names(table))]


def _attribute_columns(warehouse: Warehouse) -> dict[str, str]:
    """SQL for each attribute, by its name in lower case. A column of `posts` wins over one of the same name."""
    columns = {}
    for name in attribute_names(warehouse.read(USERS)):
        key = name.replace("\\", "\\\\").replace("'", "\\'")
        if name.lower() not in (*POSTS.column_names, "attributes"):
            columns[name.lower()] = f"u.attributes['{key}'] AS `{name.lower().replace('`', '``')}`"
    return columns


@contextmanager
def matching_posts(warehouse: Warehouse, condition: str) -> Iterator[DataFrame]:
    """The `post_id` of each post that meets the condition. Until the block ends, a failure is the condition's."""
    from spark_hashtags.query import on_embedded, on_spark  # slow to load, and every job imports this module

    silence_error_logs()
    attributes = _attribute_columns(warehouse)
    columns = ", ".join([*(f"p.{name}" for name in POSTS.column_names), "u.attributes", *attributes.values()])
    source = f"SELECT {columns} FROM posts p LEFT JOIN users u ON p.user_id = u.user_id"
    try:
        statement = read_statement(f"SELECT post_id FROM ({source}) posts WHERE (\n{condition.strip().rstrip(';')}\n)")
        if is_embedded(warehouse.spark):
            with on_embedded.handing_over_failures():
                yield on_embedded.plan(warehouse, statement, {}, strict=False).rows
        else:
            with on_spark.explaining_errors(warehouse):
                yield on_spark.plan(warehouse, statement, {})
    except (UserError, on_embedded.NeedsSpark) as error:
        cause = str(error).partition(" The columns are: ")[0]  # they are listed below
        if isinstance(error, on_embedded.NeedsSpark):
            is_mistyped = "CAST_INVALID_INPUT" in cause
            advice = (
                "the users file's values are text, so put numbers in quotes"
                if is_mistyped
                else "--engine spark knows more SQL"
            )
            cause = f"The embedded engine {cause}; {advice}."
        raise UserError(
            f"--where cannot be used. {cause} Write a condition such as \"language = 'de' AND NOT is_repost\", "
            f"with text in single quotes, on the columns {', '.join([*POSTS.column_names, *attributes])}."
        ) from error
