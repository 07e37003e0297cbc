"""Frames that are already in memory, read by the rules for files. Nothing here needs a warehouse.

A frame has an author, a time, and a text or hashtags, under any of the names that a file's columns may have.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load import deduplicate, scan
from spark_hashtags.ingest.load.deduplicate_table import distinct_posts
from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reader import account_for
from spark_hashtags.ingest.reading import Reading, ReadOptions, Report
from spark_hashtags.ingest.records import NoTweetsError, UnreadableError
from spark_hashtags.ingest.settings import DEFAULT_MAX_REJECTS
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.warehouse.tables.ingest import POSTS

SOURCE = "frame"
_BATCH_ROWS, _SAMPLE_ROWS = 16_384, 300


def posts_table(frame: pa.Table, options: ReadOptions | None = None, terms: Terms | None = None) -> pa.Table:
    """The frame's distinct posts, with the columns of `posts`. A warning counts the rows that make no post.

    Raises `UserError` if it lacks a column, or if more than a tenth of its rows are unusable.

    >>> frame = pa.table({"user_id": [7, 7], "created_at": ["2024-03-14 09:00"] * 2, "text": ["At the #Harbour"] * 2})
    >>> posts_table(frame).select(["user_id", "hashtags"]).to_pylist()
    [{'user_id': '7', 'hashtags': ['harbour']}]
    """
    reading = Reading(options or ReadOptions(), by_columns=True)
    rows = pa.Table.from_batches(_read(frame.to_batches(_BATCH_ROWS), reading, terms), scan.SCHEMA)
    _check(reading.report)
    if reading.report.rejects:
        warnings.warn(f"{_rejects(reading.report)} They were left out.", stacklevel=2)
    posts = distinct_posts(rows.filter(pc.equal(rows["kind"], scan.POST)))
    schema = arrow_schema(POSTS.schema)
    links = pc.split_pattern(posts["links"], "\n")
    extra = [text and list(orjson.loads(text).items()) for text in posts["extra"].to_pylist()]
    columns = {name: posts[name] for name in POSTS.column_names} | {
        "links": pc.if_else(pc.equal(posts["links"], ""), pa.scalar([], links.type), links),
        "extra": pa.array(extra, schema.field("extra").type),
    }
    return pa.table(columns).cast(schema)


def posts_frame(frame: DataFrame, options: ReadOptions | None = None, terms: Terms | None = None) -> DataFrame:
    """Like `posts_table`, and as lazy and distributed as the frame. Only its first rows are read now, as a check."""
    options, sample = options or ReadOptions(), frame.limit(_SAMPLE_ROWS).toArrow()
    posts_table(sample, options, terms)
    rows = frame.mapInArrow(partial(_read_partition, options, terms, sample), from_arrow_schema(scan.SCHEMA))
    posts = deduplicate.with_distinct_ids(scan.posts_among(rows).withColumn("table", F.lit(None).cast("string")))
    place = F.row_number().over(Window.partitionBy("post_id").orderBy(*deduplicate.best_first()))
    return POSTS.conform(posts.withColumn("place", place).where("place = 1"))


def _read_partition(
    options: ReadOptions, terms: Terms | None, sample: pa.Table, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    reading = Reading(options, by_columns=True, sample=sample)
    yield from _read(batches, reading, terms)
    if reading.report.records >= _SAMPLE_ROWS:
        _check(reading.report)


def _read(batches: Iterable[pa.RecordBatch], reading: Reading, terms: Terms | None) -> Iterator[pa.RecordBatch]:
    filled = (batch for batch in batches if batch.num_rows)
    if (first := next(filled, None)) is None:
        return
    output = scan.Batcher(terms)
    try:
        records = account_for(contents.read_batches(chain([first], filled), contents.POSTS, reading), reading)
        yield from output.add(0, SOURCE, records, reading.report)
    except (NoTweetsError, UnreadableError) as error:
        raise UserError(
            f"Cannot read the frame as posts: {error}. A Dataset needs user_id, created_at, and text or hashtags, and "
            'takes those flags as keywords: columns={"user_id": "who", "created_at": "when"}, date_order=, timezone=.'
        ) from None
    yield from output.flush()


def _check(report: Report) -> None:
    if not report.records:
        raise UserError("The frame has no rows.")
    if report.rejects > DEFAULT_MAX_REJECTS * report.records:
        raise UserError(f"{_rejects(report)} Correct them, or leave them out.")


def _rejects(report: Report) -> str:
    position, reason = report.first_reject or (0, "")
    return f"{report.rejects:,} of {report.records:,} rows of the frame make no post; in row {position:,}, {reason}."
