"""A statement on the embedded engine, as far as that can be trusted to answer as Spark does."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.query.cells import Cells, as_json, as_text, is_plain
from spark_hashtags.query.statement import Statement, read_statement
from spark_hashtags.query.syntax import parse
from spark_hashtags.query.translation import translate, unknown_tables
from spark_hashtags.query.views import all_names, offer_tables
from spark_hashtags.runtime.sql import embedded_rows
from spark_hashtags.warehouse.catalog import view_names
from spark_hashtags.warehouse.store import Warehouse

# Sail's words for a mistake, and Spark's name for it.
_CONDITIONS = {
    "Cannot cast string": "CAST_INVALID_INPUT",
    "Can't cast value|Cannot cast to Int|Overflow": "ARITHMETIC_OVERFLOW",
    "(Division|Divide|Remainder) by zero": "DIVIDE_BY_ZERO",
    "found .* expected": "PARSE_SYNTAX_ERROR",
}
# Where both parsers stop at one of these, the cause is a slip and not some syntax that only Spark has.
_SLIP = re.compile(r"found (end of input|(,|\)|select|from|where|group|order|having|limit|join) at \S+) expected", re.I)


class NeedsSpark(Exception):
    """The embedded engine cannot give Spark's answer. The message completes "The embedded engine ..."."""


class Plan(NamedTuple):
    rows: DataFrame
    untested: str | None  # what in it no test has compared with Spark


@contextmanager
def handing_over_failures() -> Iterator[None]:
    """Spark may run what Sail fails on. A date beyond Python's years is a ValueError or an OverflowError."""
    try:
        yield
    except (PySparkException, pa.ArrowException, ValueError, OverflowError, RecursionError) as error:
        message = str(error).strip().partition("\n")[0]
        condition = next((f"[{name}] " for words, name in _CONDITIONS.items() if re.search(words, message)), "")
        raise NeedsSpark(f"failed on this query ({condition}{message[:200].rstrip('. ')})") from error


def plan(warehouse: Warehouse, statement: Statement, parameters: Mapping[str, object], *, strict: bool) -> Plan:
    """With `strict`, what is untested needs Spark too."""
    offer_tables(warehouse, statement)
    if (listing := _listing(warehouse, statement)) is not None:
        return Plan(listing, None)
    if statement.tokens[0] == "explain":  # only of a query, since Sail may run what it explains
        inner = read_statement(statement.text[len("explain") :]) if statement.tokens[1:2] == ("select",) else None
        if strict or not inner:
            raise NeedsSpark("does not have Spark's plans")
        text, untested = f"EXPLAIN {_translated(warehouse, inner, parameters)[0]}", ["EXPLAIN"]
    elif statement.inspects:
        text, untested = statement.text, [f"this form of {statement.tokens[0].upper()}"]
    else:
        text, untested = _translated(warehouse, statement, parameters)
    if not (strict and untested):
        rows = warehouse.spark.sql(text, dict(parameters) or None)
        untested += [f"a column of type {f.dataType.simpleString()}" for f in rows.schema if not is_plain(f.dataType)]
    if strict and untested:
        raise NeedsSpark(f"is not known to agree with Spark on {untested[0]}")
    return Plan(rows, next(iter(untested), None))


def _translated(warehouse: Warehouse, statement: Statement, parameters: Mapping[str, object]) -> tuple[str, list[str]]:
    if (tree := parse(statement.text)) is None:
        if statement.tokens[0] == "select":  # so it is no write
            _report_slip(warehouse, statement)
        raise NeedsSpark("cannot parse this query")
    names = all_names(warehouse)
    _require_tables(unknown_tables(tree, names), names)
    schemas = {name: warehouse.spark.table(name).schema for name in statement.words.intersection(names)}
    text, findings = translate(tree, schemas, parameters)
    if findings.mistakes:
        raise UserError(f"The query failed: {findings.mistakes[0]}")
    if findings.different:
        raise NeedsSpark(f"differs from Spark on {findings.different[0]}")
    piped = ("|", ">") in pairwise(statement.tokens)  # sqlglot turns it into nested queries, by rules of its own
    return text, ["the pipe syntax"] * piped + findings.untested


def _report_slip(warehouse: Warehouse, statement: Statement) -> None:
    try:
        warehouse.spark.sql(statement.text)
    except PySparkException as error:
        if not (slip := _SLIP.search(str(error))):
            raise
        place = f"`{slip[2]}`" if slip[2] else "the end"
        message = f"[PARSE_SYNTAX_ERROR] Syntax error at {place}. Check the commas, quotes and parentheses before it."
        raise UserError(f"The query failed: {message}") from error


def _require_tables(missing: list[str], names: list[str]) -> None:
    if missing:
        raise UserError(
            f"The query failed: [TABLE_OR_VIEW_NOT_FOUND] There is no table `{missing[0]}`."
            f"{suggest(missing[0], names)} This warehouse has {', '.join(names)}."
        )


def _listing(warehouse: Warehouse, statement: Statement) -> DataFrame | None:
    """SHOW TABLES and DESCRIBE of a table, with Spark's columns."""
    spark = warehouse.spark
    match statement.tokens:
        case ("show", "tables"):
            names = sorted(all_names(warehouse))
            columns = {"namespace": [""] * len(names), "tableName": names, "isTemporary": [True] * len(names)}
            return spark.createDataFrame(pa.table(columns))
        case ("desc" | "describe", name) | ("desc" | "describe", "table", name):
            name, tables = name.strip("`"), {view: table for table in warehouse.tables() for view in view_names(table)}
            _require_tables([] if name in tables else [name], list(tables))
            comments = {column.name: column.comment for column in tables[name].columns}
            rows = [(f.name, f.dataType.simpleString(), comments.get(f.name)) for f in spark.table(name).schema]
            return spark.createDataFrame(rows, "col_name string, data_type string, comment string")
    return None


def cells(rows: DataFrame, *, json: bool, limit: int | None) -> Iterator[Cells]:
    spell, types = as_json if json else as_text, [field.dataType for field in rows.schema]
    with handing_over_failures():
        for row in embedded_rows(rows if limit is None else rows.limit(limit)):
            yield list(map(spell, row, types))
