"""`sql`: query the warehouse by bare table names."""

import csv
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal

from py4j.protocol import Py4JJavaError
from pydantic import Field
from pyspark.errors import ParseException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_hashtags.commands.job import Command, connected
from spark_hashtags.commands.options import Options
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Settings, WarehouseSettings
from spark_hashtags.warehouse.catalog import create_views, view_names
from spark_hashtags.warehouse.store import Warehouse

TABLE_ROWS = 200
_FORMULA_STARTS = ("=", "+", "-", "@")
_ISO_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
_DESCRIBES = re.compile(r"\s*(show|desc|describe|explain)\b", re.I)


class SqlSettings(Settings):
    section: ClassVar[str] = "sql"

    output: Literal["table", "csv", "json"] = Field("table", description="how to print the rows; json is one a line")


def main(options: Options, console: Console) -> None:
    with (
        connected("sql", options, console, brief=True) as warehouse,
        querying(warehouse, options.argument, verbose=options.verbose) as rows,
    ):
        match options[SqlSettings].output:
            case "table":
                _print_table(rows, console)
            case "csv":
                _print_csv(rows)
            case "json":
                _print_json(rows)


@contextmanager
def querying(
    warehouse: Warehouse, query: str, parameters: dict[str, object] | None = None, *, verbose: bool = False
) -> Iterator[DataFrame]:
    """A query's rows. Until the block ends, a mistake in it is raised as the user's."""
    if not verbose:
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):  # they print each error as JSON
            PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
    names = _offer_tables(warehouse, query)
    try:
        _refuse_writes(warehouse.spark, query)
        yield _bound(warehouse.spark, query, parameters) if parameters else warehouse.spark.sql(query)
    except (PySparkException, Py4JJavaError) as error:
        condition = re.search(r"\[[A-Z_.0-9]+\] .*?(?= SQLSTATE|$)", str(error), re.M)
        if not condition:
            raise
        message = condition[0].partition(" Verify the spelling")[0]
        hint = f" This warehouse has {', '.join(names)}." if "TABLE_OR_VIEW_NOT_FOUND" in message else ""
        raise UserError(f"The query failed: {message}{hint}") from error


def _bound(spark: SparkSession, query: str, parameters: dict[str, object]) -> DataFrame:
    """Spark 4.2 fills in parameters while parsing, which Delta's parser does not do. The older way still works."""
    setting = "spark.sql.legacy.parameterSubstitution.constantsOnly"
    usual = spark.conf.get(setting) or "false"
    spark.conf.set(setting, "true")
    try:
        return spark.sql(query, parameters)
    finally:
        spark.conf.set(setting, usual)


def _refuse_writes(spark: SparkSession, query: str) -> None:
    """A write from here would bypass the writer's hold and the record of runs."""
    parser = spark._jsparkSession.sessionState().sqlParser()
    parser.parsePlan(query)  # a syntax error is reported as such
    try:
        if not _DESCRIBES.match(query):
            parser.parseQuery(query)
    except ParseException:
        raise UserError("`sql` only reads. Give it a SELECT, SHOW, DESCRIBE or EXPLAIN statement.") from None


def _offer_tables(warehouse: Warehouse, query: str) -> list[str]:
    """Open only the tables that the query names, since each costs about a second. Returns every valid name."""
    tables = warehouse.tables()
    if not tables:
        raise UserError(f"{warehouse.uri} has no tables. Check --warehouse, or run `ingest` or `demo` first.")
    words = set(re.findall(r"\w+", query.lower()))
    create_views(warehouse, [t for t in tables if words & {"show", *view_names(t)}])
    return [name for table in tables for name in view_names(table)]


def _as_text(rows: DataFrame) -> DataFrame:
    """Every cell as Spark prints it, so that times are UTC whatever this machine's zone."""

    def text(column: Column, kind: T.DataType) -> Column:
        nested = isinstance(kind, T.ArrayType | T.MapType | T.StructType)
        return F.to_json(column) if nested else column.cast("string")

    unique = rows.toDF(*(f"c{position}" for position in range(len(rows.columns))))
    return unique.select(*(text(F.col(field.name), field.dataType) for field in unique.schema))


def _print_table(rows: DataFrame, console: Console) -> None:
    shown = _as_text(rows.limit(TABLE_ROWS + 1)).collect()
    console.table(rows.columns, (["NULL" if cell is None else cell for cell in row] for row in shown[:TABLE_ROWS]))
    if len(shown) > TABLE_ROWS:
        console.say(f"Only the first {TABLE_ROWS} rows are shown; --output csv gives them all.")


def inert(text: str | None) -> str | None:
    """A cell that a spreadsheet will not run as a formula."""
    risky = text and (text[0] in "\t\r" or text.lstrip().startswith(_FORMULA_STARTS))
    return f"'{text}" if risky else text


def _print_csv(rows: DataFrame) -> None:
    numeric = [isinstance(field.dataType, T.NumericType) for field in rows.schema]
    writer = csv.writer(sys.stdout)
    writer.writerow(map(inert, rows.columns))
    for row in _as_text(rows).toLocalIterator():
        writer.writerow(cell if number else inert(cell) for cell, number in zip(row, numeric, strict=True))


def _print_json(rows: DataFrame) -> None:
    lines = rows.select(F.to_json(F.struct("*"), {"ignoreNullFields": "false", "timestampFormat": _ISO_TIME}))
    for (line,) in lines.toLocalIterator():
        print(line)


COMMAND = Command("query the tables in Spark SQL", (WarehouseSettings, SqlSettings), main, argument="QUERY")
