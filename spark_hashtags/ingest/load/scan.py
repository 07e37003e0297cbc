"""Reading the files on the executors, in one Spark job, or on the embedded engine in a pool of processes.

Every kind of record travels in one frame, told apart by `kind`, so that no file is read twice.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_hashtags.common.frames import union
from spark_hashtags.ingest.normalise.batches import POST_SCHEMA, TEXT, are_reposts, to_batch
from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reader import Split, account_for, read_split
from spark_hashtags.ingest.reading import Reading, Report
from spark_hashtags.ingest.records import (
    Follow,
    ListedUser,
    Notice,
    NoTweetsError,
    Post,
    Record,
    Reject,
    UnreadableError,
)
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import numbered_tasks
from spark_hashtags.runtime.files import readable
from spark_hashtags.runtime.pool import map_tasks
from spark_hashtags.runtime.python_rows import also_by, map_batches
from spark_hashtags.runtime.scratch import Shared, cache, current_scratch

POST, NOTICE, REJECT, FOLLOW, USER, REPORT = range(6)

# `split` and `position` identify a row. The other kinds borrow a post's columns; see `Scan`.
_PLACE = {"kind": pa.int8(), "source": TEXT, "split": pa.int32(), "position": pa.int64()}
# Spark caches text faster than lists, so the links travel as lines of one text.
SCHEMA = pa.schema(
    {field.name: field.type for field in POST_SCHEMA} | {"links": TEXT, "is_repost": pa.bool_()} | _PLACE
)
# The column that carries each field of a notice.
_NOTICE_COLUMNS = {name: name for name in ("post_id", "user_id", "user_name")} | {
    "matter": "text",
    "effect": "language",
    "noticed_at": "created_at",
    "lapses": "is_bot",
    "subject_created_at": "edited_at",
}
_PARTITION = "_partition"
_BATCH_ROWS = 8192
_BATCH_CHARS = 16 << 20


class Scan:
    """The records of the splits, read once and cached."""

    def __init__(self, spark: SparkSession, splits: Sequence[Split], tasks: Sequence[Sequence[int]], terms: Terms):
        work = [[(number, splits[number]) for number in task] for task in tasks]
        schema = from_arrow_schema(SCHEMA)
        frames = []
        for number, split in enumerate(splits):
            if split.file.is_delta:
                table = spark.read.format("delta").load(readable(spark, split.file.name))
                table = table.withColumn(_PARTITION, F.spark_partition_id())
                frames.append(table.mapInArrow(partial(_read_table, number, split, terms), schema))
        scratch = current_scratch()
        name = scratch.new_name()
        if work and is_embedded(spark) and (folder := scratch.local_path(name)):
            folder.mkdir(parents=True)
            deque(map_tasks(partial(_write_task, folder, terms), enumerate(work), min(len(work), scratch.workers)), 0)
            self._rows = union([spark.read.schema(schema).parquet(scratch.parent.pattern(name)), *map(cache, frames)])
        else:
            files = map_batches(numbered_tasks(spark, len(work)), partial(_read_tasks, Shared(work), terms), schema)
            self._rows = cache(union([files, *frames]))

    def reports(self) -> list[tuple[int, Report]]:
        """Each split's number and report, in order."""
        rows = self._of(REPORT).select("split", "position", "text").toArrow()
        ordered = rows.sort_by([("split", "ascending"), ("position", "ascending")]).to_pydict()
        return [(n, Report(**orjson.loads(text))) for n, text in zip(ordered["split"], ordered["text"], strict=True)]

    @property
    def posts(self) -> DataFrame:
        return posts_among(self._rows)

    @property
    def notices(self) -> DataFrame:
        """The fields of each `Notice` that names a post or an account, with `split` and `position`."""
        fields = (F.col(column).alias(name) for name, column in _NOTICE_COLUMNS.items())
        return self._of(NOTICE).select(*fields, "split", "position")

    @property
    def rejects(self) -> DataFrame:
        names = (F.col("user_name").alias("member"), F.col("text").alias("reason"))
        return self._of(REJECT).select("source", "split", "position", *names)

    @property
    def follows(self) -> DataFrame:
        return follows_among(self._rows)

    @property
    def listed_users(self) -> DataFrame:
        return listed_users_among(self._rows)

    def _of(self, kind: int) -> DataFrame:
        return self._rows.where(F.col("kind") == kind)


def follows_among(rows: DataFrame) -> DataFrame:
    edges = rows.where(F.col("kind") == FOLLOW)
    return edges.select(F.col("user_id").alias("follower_id"), F.col("text").alias("followee_id"))


def listed_users_among(rows: DataFrame) -> DataFrame:
    return rows.where(F.col("kind") == USER).select(
        F.col("user_id").alias("listed_id"),
        F.col("user_name").alias("listed_name"),
        F.from_json("text", "map<string,string>").alias("attributes"),
    )


def posts_among(rows: DataFrame) -> DataFrame:
    """The posts among rows of SCHEMA: the columns of `posts`, with `split` and `position`."""
    derived = {
        "links": F.when(F.col("links") == "", F.array().cast("array<string>")).otherwise(F.split("links", "\n")),
        "extra": F.when(F.col("extra").isNotNull(), F.from_json("extra", "map<string,string>")),
    }
    return also_by(rows.where(F.col("kind") == POST).drop("kind").withColumns(derived), rows, _posts_in)


def _posts_in(batch: pa.RecordBatch) -> pa.RecordBatch:
    """`posts_among`, for one batch."""
    posts = batch.filter(pc.equal(batch["kind"], POST))
    lines, extra = posts["links"], posts["extra"]
    derived = {
        "links": pc.if_else(pc.equal(lines, ""), pa.scalar([], pa.list_(TEXT)), pc.split_pattern(lines, "\n")),
        "extra": pa.array([text and orjson.loads(text) for text in extra.to_pylist()], pa.map_(TEXT, TEXT)),
    }
    return pa.record_batch(dict(zip(posts.column_names, posts.columns, strict=True)) | derived)


def _read_tasks(
    work: Shared[list[list[tuple[int, Split]]]], terms: Terms, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            yield from read_splits(work.value[task], terms)


def _write_task(folder: Path, terms: Terms, task: tuple[int, list[tuple[int, Split]]]) -> None:
    """The embedded engine's own tasks would share one interpreter, so a pool's workers write the rows for it."""
    number, splits = task
    options = {"use_dictionary": ["source", "language"], "write_statistics": ["kind"], "store_schema": False}
    with pq.ParquetWriter(folder / f"{number}.parquet", SCHEMA, compression="lz4", **options) as file:
        for batch in read_splits(splits, terms):
            file.write_batch(batch)


def read_splits(splits: Iterable[tuple[int, Split]], terms: Terms | None = None) -> Iterator[pa.RecordBatch]:
    """One task's work: the rows of its numbered splits."""
    output = Batcher(terms)
    for number, split in splits:
        report = Report()
        yield from output.add(number, split.file.name, read_split(split, report, by_columns=True), report)
    yield from output.flush()


def _read_table(number: int, split: Split, terms: Terms, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One partition of a Delta table, which only the engine can read with its log applied."""
    reading, batches = Reading(split.options, by_columns=True), (batch for batch in batches if batch.num_rows)
    if not (first := next(batches, None)):
        return
    output = Batcher(terms, first_position=first[_PARTITION][0].as_py() << 32)
    batches = (batch.drop_columns(_PARTITION) for batch in chain([first], batches))

    def records() -> Iterator[Record]:
        try:
            yield from account_for(contents.read_batches(batches, split.role, reading), reading)
        except NoTweetsError as error:
            reading.report.skip_reason, reading.report.advice = str(error), error.flags
        except UnreadableError as error:
            reading.report.error = str(error)

    yield from output.add(number, split.file.name, records(), reading.report)
    yield from output.flush()


class Batcher:
    """Gathers records into Arrow batches of bounded size, across files however small they are."""

    def __init__(self, terms: Terms | None = None, first_position: int = 0):
        self._terms = terms or Terms()
        self._position = first_position
        self._batches: list[pa.RecordBatch] = []
        self._posts: list[Post] = []  # those that follow the batches
        self._batched = 0
        self._runs: list[tuple[int, str, int]] = []  # split, source, and where its posts start
        self._others: list[dict[str, object]] = []
        self._notices = count(first_position)

    def add(self, split: int, source: str, records: Iterable[Record], report: Report) -> Iterator[pa.RecordBatch]:
        posts, others, size = self._posts, self._others, 0
        self._runs.append((split, source, self._batched + len(posts)))
        for record in records:
            if type(record) is Post:
                posts.append(record)
                size += len(record.text)
            elif isinstance(record, pa.RecordBatch):
                self._batch_posts()
                self._batches.append(record)
                self._batched += record.num_rows
                size += record["text"].nbytes
            elif row := self._other_row(record):
                others.append(row | {"split": split, "source": source if type(record) is Reject else None})
            if len(posts) + self._batched >= _BATCH_ROWS or len(others) >= _BATCH_ROWS or size > _BATCH_CHARS:
                yield from self.flush()
                self._runs.append((split, source, 0))
                size = 0
        text = orjson.dumps(report, option=orjson.OPT_NON_STR_KEYS).decode()
        others.append({"kind": REPORT, "split": split, "position": self._position, "text": text})

    def flush(self) -> Iterator[pa.RecordBatch]:
        self._batch_posts()
        if rows := self._batched:
            posts = self._terms.added_to(pa.concat_batches(self._batches))
            numbers, sources, starts = zip(*self._runs, strict=True)
            run = np.searchsorted(starts, np.arange(rows), side="right") - 1
            columns = dict(zip(posts.schema.names, posts.columns, strict=True)) | {
                "links": pc.binary_join(posts["links"], "\n"),
                "is_repost": are_reposts(posts),
                "kind": pa.array(np.full(rows, POST, np.int8)),
                "source": pa.array(sources, TEXT).take(run),
                "split": pa.array(numbers, pa.int32()).take(run),
                "position": pa.array(np.arange(self._position, self._position + rows)),
            }
            yield pa.RecordBatch.from_pydict(columns, schema=SCHEMA)
            self._position += rows
        if self._others:
            yield pa.RecordBatch.from_pylist(self._others, SCHEMA)
        for held in (self._batches, self._runs, self._others):
            held.clear()
        self._batched = 0

    def _batch_posts(self) -> None:
        if self._posts:
            self._batches.append(to_batch(self._posts))
            self._batched += len(self._posts)
            self._posts.clear()

    def _other_row(self, record: Record) -> dict[str, object] | None:
        match record:
            case Notice(post_id, user_id) if post_id or user_id:
                fields = {column: getattr(record, name) for name, column in _NOTICE_COLUMNS.items()}
                return fields | {"kind": NOTICE, "position": next(self._notices)}
            case Reject(position, reason, member):
                return {"kind": REJECT, "position": position, "text": reason, "user_name": member}
            case Follow(follower, followee):
                return {"kind": FOLLOW, "user_id": follower, "text": followee}
            case ListedUser(user_id, name, attributes):
                text = orjson.dumps(dict(attributes)).decode()
                return {"kind": USER, "user_id": user_id, "user_name": name, "text": text}
        return None
