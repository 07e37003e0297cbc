"""What a user's query needs from an engine beyond the DataFrame API, and the engines' errors in short."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from py4j.protocol import Py4JJavaError
from pyspark.errors import ParseException, PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.runtime.sessions import configured

ENGINE_ERRORS = (PySparkException, Py4JJavaError)


def silence_error_logs() -> None:
    """PySpark prints each error of a query as JSON, besides raising it."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)


def error_condition(error: Exception) -> str | None:
    """Spark's name and sentence for a mistake, as in `[DIVIDE_BY_ZERO] Division by zero`. None for other failures."""
    found = re.search(r"\[[A-Z_.0-9]+\] .*?(?= SQLSTATE|$)", str(error), re.M)
    return found[0].partition(" Verify the spelling")[0] if found else None


def root_cause(error: Exception) -> str:
    """The line that says what went wrong, out of a Python or Java trace."""
    lines = re.findall(r"^(?:Caused by: |: )?([\w.]+(?:Error|Exception): .+)", str(error), re.M)
    return (lines[-1] if lines else str(error).strip().partition("\n")[0]).rstrip(".")


@contextmanager
def literal_text(spark: SparkSession, *, has_parameters: bool) -> Iterator[None]:
    """Spark parses a query as it is written, without filling in `${x}`."""
    settings = {"spark.sql.variable.substitute": "false"}
    if has_parameters:  # Spark 4.2 fills them in while parsing, which Delta's parser does not do
        settings["spark.sql.legacy.parameterSubstitution.constantsOnly"] = "true"
    with configured(spark, settings):
        yield


def parses_as_query(spark: SparkSession, text: str) -> bool:
    """Whether classic Spark takes the statement for a query, and not a command. A syntax error is raised."""
    parser = spark._jsparkSession.sessionState().sqlParser()
    parser.parsePlan(text)
    try:
        parser.parseQuery(text)
    except ParseException:
        return False
    return True


def embedded_rows(rows: DataFrame) -> Iterator[tuple[Any, ...]]:
    """The rows as they arrive. Unlike `toLocalIterator`, it allows repeated names and leaves instants in UTC."""
    import pyarrow as pa

    frame = cast(Any, rows)
    client = frame.sparkSession.client
    for part in client.to_table_as_iterator(frame._plan.to_proto(client), {}):
        if isinstance(part, pa.Table):
            yield from zip(*(column.to_pylist() for column in part.columns), strict=True)
