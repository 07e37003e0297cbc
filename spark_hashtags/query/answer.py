"""Choose the engine for a query, and hand the query to Spark when the embedded engine cannot answer it."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_hashtags.errors import UserError
from spark_hashtags.query import on_embedded, on_spark
from spark_hashtags.query.cells import Cells
from spark_hashtags.query.on_embedded import NeedsSpark
from spark_hashtags.query.statement import Statement, read_statement
from spark_hashtags.runtime.console import printable
from spark_hashtags.runtime.engines import AUTO, EMBEDDED, REMOTE, SPARK, Workload, choose_engine
from spark_hashtags.runtime.java import JAVA_REMEDY, has_java
from spark_hashtags.runtime.sql import silence_error_logs
from spark_hashtags.runtime.starting import keep_building_columns_for, running
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.warehouse.store import Warehouse

R = TypeVar("R")
_HELD_ROWS = 10_000  # read before any is printed, so that Spark can still take over after a failure


class Answer(NamedTuple):
    schema: T.StructType
    rows: Iterator[Cells]


@contextmanager
def answering(
    query: str,
    location: str,
    engine: str,
    *,
    remote: str | None = None,
    json: bool = False,
    limit: int | None = None,
    verbose: bool = False,
) -> Iterator[Answer]:
    """A query's rows as text, or with `json` as JSON values. Read them before the block ends."""
    statement = read_statement(query)
    if not verbose:
        silence_error_logs()
    if (first := _first_engine(engine, location, remote)) == EMBEDDED:
        with running(EMBEDDED, "sql") as spark:
            try:
                rows = _embedded_plan(Warehouse(spark, location), statement, {}, engine)
                cells = on_embedded.cells(rows, json=json, limit=limit)
                held = list(islice(cells, _HELD_ROWS))
            except NeedsSpark as reason:
                _hand_over(reason, engine)
            else:
                try:
                    yield Answer(rows.schema, chain(held, cells))
                except NeedsSpark as reason:
                    raise UserError(f"The rows are incomplete: the embedded engine {reason}. {_remedy()}") from reason
                return
    with running(
        REMOTE if first == REMOTE else SPARK, "sql", remote=remote, brief=True, verbose=verbose, say=_note
    ) as spark:
        warehouse = Warehouse(spark, location)
        with on_spark.explaining_errors(warehouse):
            rows = on_spark.plan(warehouse, statement, {})
            cells = on_spark.cells(rows, json=json, limit=limit)
            yield Answer(rows.schema, chain(list(islice(cells, 1)), cells))  # an early failure prints no heading


def data_frame(query: str, location: str, engine: str, parameters: Mapping[str, object]) -> DataFrame:
    """A query's rows, not yet computed."""
    rows = _finished(query, location, engine, None, parameters, lambda rows: rows)
    keep_building_columns_for(rows.sparkSession)
    return rows


def arrow_table(query: str, location: str, engine: str, remote: str | None) -> pa.Table:
    return _finished(query, location, engine, remote, {}, lambda rows: rows.toArrow())


def _finished(
    query: str,
    location: str,
    engine: str,
    remote: str | None,
    parameters: Mapping[str, object],
    finish: Callable[[DataFrame], R],
) -> R:
    statement = read_statement(query)
    silence_error_logs()
    if (first := _first_engine(engine, location, remote)) == EMBEDDED:
        with running(EMBEDDED, "sql") as spark:
            try:
                with on_embedded.handing_over_failures():
                    return finish(_embedded_plan(Warehouse(spark, location), statement, parameters, engine))
            except NeedsSpark as reason:
                _hand_over(reason, engine)
    with running(REMOTE if first == REMOTE else SPARK, "sql", remote=remote, say=_note) as spark:
        warehouse = Warehouse(spark, location)
        with on_spark.explaining_errors(warehouse):
            return finish(on_spark.plan(warehouse, statement, parameters))


def _first_engine(wanted: str, location: str, remote: str | None) -> str:
    """The warehouse's size plays no part, since a query runs no Python in its tasks."""
    if wanted not in (AUTO, EMBEDDED, SPARK):
        raise UserError(f"There is no engine `{wanted}`. Give {AUTO}, {EMBEDDED} or {SPARK}.")
    reason = None if local_path(location) else f"The warehouse {location} is not a local folder"
    return choose_engine(wanted, Workload(needs_spark=reason), remote)


def _embedded_plan(
    warehouse: Warehouse, statement: Statement, parameters: Mapping[str, object], wanted: str
) -> DataFrame:
    with on_embedded.handing_over_failures():
        rows, untested = on_embedded.plan(warehouse, statement, parameters, strict=_may_use_spark(wanted))
    if untested:
        _note(
            f"Warning: the embedded engine is not known to agree with Spark on {untested}. Spark may answer otherwise."
        )
    return rows


def _may_use_spark(wanted: str) -> bool:
    return wanted == AUTO and has_java()


def _hand_over(reason: NeedsSpark, wanted: str) -> None:
    if not _may_use_spark(wanted):
        raise UserError(f"The embedded engine {reason}. {_remedy()}") from reason
    _note(f"Running on Spark, since the embedded engine {reason}.")


def _remedy() -> str:
    return "Change the query, or " + ("give --engine spark." if has_java() else f"run it on Spark. {JAVA_REMEDY}")


def _note(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
