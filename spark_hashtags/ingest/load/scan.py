"""Reading the files on the executors, in one Spark job.

Every kind of record travels in one frame, told apart by `kind`, so that no file is read twice.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_hashtags.common.frames import union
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
from spark_hashtags.runtime.engines import numbered_tasks
from spark_hashtags.runtime.files import readable
from spark_hashtags.runtime.scratch import Shared, cache
from spark_hashtags.warehouse.erased import ACCOUNT
from spark_hashtags.warehouse.erased import POST as POST_TOMBSTONE

POST, DELETE, REJECT, FOLLOW, USER, REPORT = range(6)

_TEXT = pa.string()
_POST_FIELDS = [
    *((name, _TEXT) for name in ("post_id", "user_id", "user_name")),
    ("created_at", pa.timestamp("us", "UTC")),
    ("text", _TEXT),
    ("hashtags", pa.list_(_TEXT)),
    ("interactions", pa.list_(pa.struct([(name, _TEXT) for name in ("kind", "user_id", "user_name", "post_id")]))),
    ("followers", pa.int64()),
    ("followees", pa.int64()),
    ("language", _TEXT),
    ("links", pa.list_(_TEXT)),
    ("edited_at", pa.timestamp("us", "UTC")),
    ("extra", _TEXT),
    *((name, pa.bool_()) for name in ("quotable", "indexable", "is_bot", "by_handle")),
    ("alias_id", _TEXT),
]
_POST = pa.struct(_POST_FIELDS)
# `split` and `position` identify a row. The other kinds borrow a post's columns; see `Scan`.
_PLACE_FIELDS = [("kind", pa.int8()), ("source", _TEXT), ("split", pa.int32()), ("position", pa.int64())]
# Spark caches text faster than lists, so the links travel as lines of one text.
_SCHEMA = pa.schema(dict(_POST_FIELDS) | {"links": _TEXT, "is_repost": pa.bool_()} | dict(_PLACE_FIELDS))
_PARTITION = "_partition"
_BATCH_ROWS = 4096
_BATCH_CHARS = 16 << 20


class Scan:
    """The records of the splits, read once and cached."""

    def __init__(self, spark: SparkSession, splits: Sequence[Split], tasks: Sequence[Sequence[int]]):
        work = Shared([[(number, splits[number]) for number in task] for task in tasks])
        schema = from_arrow_schema(_SCHEMA)
        frames = [numbered_tasks(spark, len(tasks)).mapInArrow(partial(_read_tasks, work), schema)]
        for number, split in enumerate(splits):
            if split.file.is_delta:
                table = spark.read.format("delta").load(readable(spark, split.file.name))
                table = table.withColumn(_PARTITION, F.spark_partition_id())
                frames.append(table.mapInArrow(partial(_read_table, number, split), schema))
        self._rows = cache(reduce(lambda a, b: a.union(b), frames))

    def reports(self) -> list[tuple[int, Report]]:
        """Each split's number and report, in order."""
        rows = self._of(REPORT).select("split", "position", "text").toArrow()
        ordered = rows.sort_by([("split", "ascending"), ("position", "ascending")]).to_pydict()
        return [(n, Report(**orjson.loads(text))) for n, text in zip(ordered["split"], ordered["text"], strict=True)]

    @property
    def posts(self) -> DataFrame:
        derived = {
            "links": F.when(F.col("links") == "", F.array().cast("array<string>")).otherwise(F.split("links", "\n")),
            "extra": F.when(F.col("extra").isNotNull(), F.from_json("extra", "map<string,string>")),
        }
        return self._of(POST).drop("kind").withColumns(derived)

    @property
    def deletes(self) -> DataFrame:
        """Rows of `tombstones`."""
        columns = {POST_TOMBSTONE: "post_id", ACCOUNT: "user_id"}
        each = (
            self._of(DELETE).select(F.lit(kind).alias("kind"), F.col(id_).alias("id")) for kind, id_ in columns.items()
        )
        return union(each).where("id IS NOT NULL")

    @property
    def rejects(self) -> DataFrame:
        names = (F.col("user_name").alias("member"), F.col("text").alias("reason"))
        return self._of(REJECT).select("source", "split", "position", *names)

    @property
    def follows(self) -> DataFrame:
        return self._of(FOLLOW).select(F.col("user_id").alias("follower_id"), F.col("text").alias("followee_id"))

    @property
    def listed_users(self) -> DataFrame:
        return self._of(USER).select(
            F.col("user_id").alias("listed_id"),
            F.col("user_name").alias("listed_name"),
            F.from_json("text", "map<string,string>").alias("attributes"),
        )

    def _of(self, kind: int) -> DataFrame:
        return self._rows.where(F.col("kind") == kind)


def _read_tasks(
    work: Shared[list[list[tuple[int, Split]]]], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            yield from read_splits(work.value[task])


def read_splits(splits: Iterable[tuple[int, Split]]) -> Iterator[pa.RecordBatch]:
    """One task's work: the rows of its numbered splits."""
    output = Batcher()
    for number, split in splits:
        report = Report()
        yield from output.add(number, split.file.name, read_split(split, report), report)
    yield from output.flush()


def _read_table(number: int, split: Split, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One partition of a Delta table, which only the engine can read with its log applied."""
    reading, batches = Reading(split.options), (batch for batch in batches if batch.num_rows)
    if not (first := next(batches, None)):
        return
    output = Batcher(first_position=first[_PARTITION][0].as_py() << 32)
    batches = (batch.drop_columns(_PARTITION) for batch in chain([first], batches))

    def records() -> Iterator[Record]:
        try:
            yield from account_for(contents.read_batches(batches, split.role, reading), reading)
        except NoTweetsError as error:
            reading.report.skip_reason = str(error)
        except UnreadableError as error:
            reading.report.error = str(error)

    yield from output.add(number, split.file.name, records(), reading.report)
    yield from output.flush()


class Batcher:
    """Gathers records into Arrow batches of bounded size, across files however small they are."""

    def __init__(self, first_position: int = 0):
        self._position = first_position
        self._posts: list[Post] = []
        self._runs: list[tuple[int, str, int]] = []  # split, source, and where its posts start
        self._others: list[dict[str, object]] = []

    def add(self, split: int, source: str, records: Iterable[Record], report: Report) -> Iterator[pa.RecordBatch]:
        posts, others, chars = self._posts, self._others, 0
        self._runs.append((split, source, len(posts)))
        for record in records:
            if type(record) is Post:
                posts.append(record)
                chars += len(record.text)
            elif row := _other_row(record):
                others.append(row | {"split": split, "source": source if type(record) is Reject else None})
            if len(posts) >= _BATCH_ROWS or len(others) >= _BATCH_ROWS or chars > _BATCH_CHARS:
                yield from self.flush()
                self._runs.append((split, source, 0))
                chars = 0
        text = orjson.dumps(report, option=orjson.OPT_NON_STR_KEYS).decode()
        others.append({"kind": REPORT, "split": split, "position": self._position, "text": text})

    def flush(self) -> Iterator[pa.RecordBatch]:
        if count := len(self._posts):
            numbers, sources, starts = zip(*self._runs, strict=True)
            run = np.searchsorted(starts, np.arange(count), side="right") - 1
            place = [
                pa.array(np.full(count, POST, np.int8)),
                pa.array(sources, _TEXT).take(run),
                pa.array(numbers, pa.int32()).take(run),
                pa.array(np.arange(self._position, self._position + count)),
            ]
            yield pa.RecordBatch.from_arrays([*_post_columns(self._posts), *place], schema=_SCHEMA)
            self._position += count
        if self._others:
            yield pa.RecordBatch.from_pylist(self._others, _SCHEMA)
        for held in (self._posts, self._runs, self._others):
            held.clear()


def _post_columns(posts: list[Post]) -> list[pa.Array]:
    columns = dict(zip(Post._fields, pa.array(posts, _POST).flatten(), strict=True))
    edges, is_repost = columns["interactions"], np.zeros(len(posts), bool)
    is_repost[pc.list_parent_indices(edges).filter(pc.equal(edges.flatten().field("kind"), "repost")).to_numpy()] = True
    columns["links"] = pc.binary_join(columns["links"], "\n")
    return [*columns.values(), pa.array(is_repost)]


def _other_row(record: Record) -> dict[str, object] | None:
    match record:
        case Notice(post_id, user_id) if post_id or user_id:
            return {"kind": DELETE, "post_id": post_id, "user_id": user_id}
        case Reject(position, reason, member):
            return {"kind": REJECT, "position": position, "text": reason, "user_name": member}
        case Follow(follower, followee):
            return {"kind": FOLLOW, "user_id": follower, "text": followee}
        case ListedUser(user_id, name, attributes):
            text = orjson.dumps(dict(attributes)).decode()
            return {"kind": USER, "user_id": user_id, "user_name": name, "text": text}
    return None
