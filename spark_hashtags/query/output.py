"""Print an answer as a table, as CSV or as JSON lines."""

import csv
import sys
from collections.abc import Iterator

from pyspark.sql import types as T

from spark_hashtags.common.spreadsheets import inert
from spark_hashtags.query.answer import Answer
from spark_hashtags.query.cells import quoted
from spark_hashtags.runtime.console import Console

TABLE_ROWS = 200


def print_table(answer: Answer, console: Console) -> None:
    rows = [["NULL" if cell is None else cell for cell in row] for row in answer.rows]
    console.table(answer.schema.names, rows[:TABLE_ROWS])
    if not rows:
        print("The answer has no rows.", file=sys.stderr)
    elif len(rows) > TABLE_ROWS:
        print(f"Only the first {TABLE_ROWS} rows are shown; --output csv gives them all.", file=sys.stderr)


def csv_rows(answer: Answer) -> Iterator[list[str | None]]:
    numeric = [isinstance(field.dataType, T.NumericType) for field in answer.schema]
    return ([cell if number else inert(cell) for cell, number in zip(row, numeric, strict=True)] for row in answer.rows)


def print_csv(answer: Answer) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(map(inert, answer.schema.names))
    writer.writerows(csv_rows(answer))


def print_json(answer: Answer) -> None:
    keys = [quoted(name) for name in answer.schema.names]
    for row in answer.rows:
        print("{" + ",".join(f"{key}:{cell}" for key, cell in zip(keys, row, strict=True)) + "}")
