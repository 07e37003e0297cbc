"""A user's SQL condition on the posts and their authors' attributes."""

from collections.abc import Callable
from typing import TypeVar

from pyspark.sql import DataFrame

from spark_hashtags.data.attributes import attribute_names
from spark_hashtags.errors import UserError
from spark_hashtags.query.statement import Statement, read_statement
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import AUTO, SPARK
from spark_hashtags.runtime.java import has_java
from spark_hashtags.runtime.scratch import as_frame, checkpoint
from spark_hashtags.runtime.sessions import prepared
from spark_hashtags.runtime.sql import silence_error_logs
from spark_hashtags.runtime.starting import running
from spark_hashtags.warehouse.catalog import view_names
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

R = TypeVar("R")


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


def matching_posts(
    warehouse: Warehouse, condition: str, engine: str, warn: Callable[[str], None], limit: int | None = None
) -> DataFrame:
    """The `post_id` of each post that meets the condition, computed already unless the job has no scratch folder.

    The condition is checked as a query is. If the embedded engine might answer otherwise, Spark answers.
    """
    from spark_hashtags.query.on_embedded import NeedsSpark  # slow to load, and every job imports this module

    silence_error_logs()
    attributes = _attribute_columns(warehouse)
    columns = ", ".join([*(f"p.{name}" for name in POSTS.column_names), "u.attributes", *attributes.values()])
    source = f"SELECT {columns} FROM posts p LEFT JOIN users u ON p.user_id = u.user_id"
    text = f"SELECT post_id FROM ({source}) posts WHERE (\n{condition.strip().rstrip(';')}\n)"
    try:
        statement = read_statement(f"{text} LIMIT {limit}" if limit else text)
        if not is_embedded(warehouse.spark):
            return _on_spark(warehouse, statement, _computed)
        return _on_embedded(warehouse, statement, warn, may_use_spark=engine == AUTO and has_java())
    except (UserError, NeedsSpark) as error:
        cause = str(error).partition(" The columns are: ")[0]  # they are listed below
        if isinstance(error, NeedsSpark):
            cause = f"The embedded engine {cause}; Spark knows more SQL."
        raise UserError(
            f"--where cannot be used. {cause} Write a condition such as \"language = 'de' AND NOT is_repost\". The "
            "users file's values are text, so put numbers in quotes there. The columns are "
            f"{', '.join([*POSTS.column_names, *attributes])}."
        ) from error


def _computed(rows: DataFrame) -> DataFrame:
    """So that a failure shows here, where it is known to be the condition's."""
    rows = checkpoint(rows)
    rows.isEmpty()
    return rows


def _on_spark(warehouse: Warehouse, statement: Statement, finish: Callable[[DataFrame], R]) -> R:
    from spark_hashtags.query import on_spark

    with on_spark.explaining_errors(warehouse):
        return finish(on_spark.plan(warehouse, statement, {}))


def _on_embedded(
    warehouse: Warehouse, statement: Statement, warn: Callable[[str], None], *, may_use_spark: bool
) -> DataFrame:
    from spark_hashtags.query import on_embedded

    try:
        with on_embedded.handing_over_failures():
            rows, untested = on_embedded.plan(warehouse, statement, {}, strict=may_use_spark)
            if untested:
                warn(f"the embedded engine is not known to agree with Spark on {untested}.")
            return _computed(rows)
    except on_embedded.NeedsSpark:
        if not may_use_spark:
            raise
    with running(SPARK, "subset", brief=True) as spark, prepared(spark):
        ids = _on_spark(Warehouse(spark, warehouse.uri), statement, lambda rows: rows.toArrow())
    return as_frame(warehouse.spark, ids)
