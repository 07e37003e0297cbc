"""A statement on Spark, which is the reference."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_hashtags.errors import UserError
from spark_hashtags.query.cells import FLOATING, NESTED, Cells, as_json, as_text
from spark_hashtags.query.statement import ONLY_READS, Statement
from spark_hashtags.query.views import all_names, offer_tables
from spark_hashtags.runtime.engines import is_classic
from spark_hashtags.runtime.sql import ENGINE_ERRORS, error_condition, literal_text, parses_as_query
from spark_hashtags.warehouse.store import Warehouse


@contextmanager
def explaining_errors(warehouse: Warehouse) -> Iterator[None]:
    """Until the block ends, a mistake in the query is raised as the user's."""
    try:
        yield
    except ENGINE_ERRORS as error:
        if not (message := error_condition(error)):
            raise
        hint = f" This warehouse has {', '.join(all_names(warehouse))}." if "TABLE_OR_VIEW_NOT_FOUND" in message else ""
        raise UserError(f"The query failed: {message}{hint}") from error


def plan(warehouse: Warehouse, statement: Statement, parameters: Mapping[str, object]) -> DataFrame:
    spark = warehouse.spark
    offer_tables(warehouse, statement, every=statement.tokens[0] == "show")
    with literal_text(spark, has_parameters=bool(parameters)):
        if not statement.inspects and not _only_reads(warehouse, statement):
            raise UserError(ONLY_READS)
        return spark.sql(statement.text, dict(parameters) or None)


def _only_reads(warehouse: Warehouse, statement: Statement) -> bool:
    if is_classic(warehouse.spark):
        return parses_as_query(warehouse.spark, statement.text)
    from spark_hashtags.query.syntax import parse

    return statement.tokens[0] == "select" or parse(statement.text) is not None


def cells(rows: DataFrame, *, json: bool, limit: int | None) -> Iterator[Cells]:
    """Spark spells the cells, since only it knows every type."""
    mark = secrets.token_hex(8)  # ends each time's microseconds, and is in no text of the user's
    options = {"timestampFormat": f"yyyy-MM-dd'T'HH:mm:ss.SSSSSS'{mark}'XXX", "ignoreNullFields": str(not json).lower()}

    def spelt(column: Column, kind: T.DataType) -> Column:
        if isinstance(kind, FLOATING):
            return column
        if json:
            return F.to_json(F.array(column), options)
        return F.to_json(column, options) if isinstance(kind, NESTED) else column.cast("string")

    def finished(cell: str | float | None, kind: T.DataType) -> str | None:
        if isinstance(kind, FLOATING):
            return as_json(cell, kind) if json else as_text(cell, kind)
        if not isinstance(cell, str):
            return None
        return (cell[1:-1] if json else cell).replace(f"000{mark}", "").replace(mark, "")

    types = [field.dataType for field in rows.schema]
    unique = (rows if limit is None else rows.limit(limit)).toDF(*(f"c{place}" for place in range(len(types))))
    texts = unique.select(*(spelt(F.col(field.name), field.dataType) for field in unique.schema))
    for row in texts.toLocalIterator() if limit is None else texts.collect():
        yield list(map(finished, row, types))
