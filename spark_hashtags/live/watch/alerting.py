"""Continue the alerts over the stored posts, and keep their three tables current.

The rows lie under the cutoff that the job `alerts` would take, the end of the last post's hour, so they move once an
hour. In between, a tick replaces only the rows that it can have changed. That makes it safe to repeat.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.alerts.learning import Learned
from spark_hashtags.alerts.monitor import SETTLED, Monitor
from spark_hashtags.alerts.replay import with_opening_dates
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.surges import schema_of
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.alerts.uses import OPTIONAL, REQUIRED
from spark_hashtags.common.weeks import DAY
from spark_hashtags.data.coverage import Gap
from spark_hashtags.errors import UserError
from spark_hashtags.live.watch.progress import Progress
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.scratch import as_frame
from spark_hashtags.warehouse.latest import record_run
from spark_hashtags.warehouse.post_days import count_days
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import key_predicate, sql_literal
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

TABLES = (ALERTS, SURGES, SURGE_USERS)
_LATE = timedelta(hours=1)  # an older post that arrives now is an import, and no sign of what is happening
_POSTS_A_STEP = 300_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def hour_end(until: datetime) -> datetime:
    """The end of the hour of the last instant before `until`."""
    return (until - timedelta(microseconds=1)).replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)


class Alerting:
    def __init__(self, run: Run, folder: Path, background: Executor) -> None:
        self._run = run
        self._folder = folder
        self._background = background
        self._lesson: Future[Learned] | None = None
        self._found: dict[Table, list[pa.Table]] = {table: [] for table in TABLES}
        self._surges_since: datetime | None = None
        self._written: dict[Table, pa.Table] = {}
        self._has_listed_users: bool | None = None
        self.monitor = Monitor(run.options[AlertSettings])
        self.new_hashtags: set[str] = set()

    def load(self) -> None:
        """Without a state that these settings made, the next `advance` goes through all stored posts."""
        settings = self._run.options[AlertSettings]
        self.monitor, self._lesson = Monitor(settings), None
        self._written.clear()
        with suppress(UserError):
            if (stored := Monitor.load(self._folder)).settings == settings:
                self.monitor = stored

    def save(self) -> None:
        self.monitor.save(self._folder)

    def advance(self, until: datetime, sources: Sequence[str], gaps: Sequence[Gap]) -> None:
        """Take in the stored posts up to `until`, and the late ones that the files `sources` brought."""
        self._adopt_lesson()
        self.new_hashtags = set()
        for posts, step_until in self._steps(until, sources):
            start = self.monitor.until
            self.new_hashtags = set(pc.unique(pc.list_flatten(posts["hashtags"])).to_pylist())
            self._found[ALERTS].append(self.monitor.advance(posts, step_until, gaps))
            since = start - timedelta(seconds=SETTLED) if start else _EPOCH
            self._surges_since = self._surges_since or since
            for table, rows in zip((SURGES, SURGE_USERS), self.monitor.surges(since), strict=True):
                earlier = [one.filter(pc.field("raised_at") < since) for one in self._found[table]]
                self._found[table] = [*earlier, rows]
        if self._lesson is None and (lesson := self.monitor.lesson()):
            self._lesson = self._background.submit(lesson.learn)

    def _adopt_lesson(self) -> None:
        if self._lesson and self._lesson.done():
            self.monitor.adopt(self._lesson.result())
            self._lesson = None

    def _steps(self, until: datetime, sources: Sequence[str]) -> Iterator[tuple[pa.Table, datetime]]:
        """The posts that the monitor lacks, in parts that fit in memory."""
        warehouse, start = self._run.warehouse, self.monitor.until
        stored = warehouse.read(POSTS).where(F.col("created_at") < F.lit(until))
        ends = [until]
        if start is None or until - start > timedelta(days=1):
            days = count_days(stored.where(F.col("created_at") >= F.lit(start or _EPOCH)), times_only=True)
            posts = 0
            for day in sorted(days)[:-1]:
                posts += days[day].posts
                if posts >= _POSTS_A_STEP:
                    ends.insert(-1, _EPOCH + timedelta(seconds=(day + 1) * DAY))
                    posts = 0
        for end in ends:
            within = F.col("created_at") < F.lit(end)
            if start:
                is_late = F.col("source").isin(*sources) if sources else F.lit(False)
                within &= (F.col("created_at") >= F.lit(start - _LATE)) & (
                    (F.col("created_at") >= F.lit(start)) | is_late
                )
            yield self._unseen(self._tagged(stored.where(within)), start), end
            start, sources = end, ()

    def _tagged(self, posts: DataFrame) -> pa.Table:
        warehouse = self._run.warehouse
        if self._has_listed_users is None:  # a stream has millions of users and no list, so ask only once
            self._has_listed_users = not warehouse.read(USERS).where("attributes IS NOT NULL").isEmpty()
        users = warehouse.read(USERS) if self._has_listed_users else warehouse.empty(USERS)
        posts = with_opening_dates(posts.where(F.size("hashtags") > 0), users)
        return posts.select(*REQUIRED, *(name for name in OPTIONAL if name in posts.columns)).toArrow()

    def _unseen(self, posts: pa.Table, start: datetime | None) -> pa.Table:
        """An edit, or a tick that is repeated after a kill, brings a post again."""
        oldest = pc.min(posts["created_at"]).as_py()
        if start is None or oldest is None or oldest >= start:
            return posts
        micros = (oldest - _EPOCH) // timedelta(microseconds=1)
        held = (segment.rows for segment in self.monitor.window.segments)
        seen = [chunk for rows in held for chunk in rows["post_id"].filter(rows["micros"].to_numpy() >= micros).chunks]
        return posts.filter(pc.invert(pc.is_in(posts["post_id"], pa.chunked_array(seen, pa.string()))))

    def store(self, progress: Progress, since: datetime | None, until: datetime) -> pa.Table:
        """Write what `advance` has found. Stored alerts from before `since` stay. Returns those from then on."""
        warehouse, as_of = self._run.warehouse, hour_end(until)
        found = {table: pa.concat_tables([schema_of(table).empty_table(), *self._found[table]]) for table in TABLES}
        # Where the monitor went through the past again, what was said then stands.
        settled = since - timedelta(seconds=SETTLED) if since else _EPOCH
        starts = dict.fromkeys(TABLES, max(settled, self._surges_since or until)) | {ALERTS: since or _EPOCH}
        found = {table: rows.filter(pc.field("raised_at") >= starts[table]) for table, rows in found.items()}
        self._found, self._surges_since = {table: [] for table in TABLES}, None

        as_of = max([as_of, *progress.cutoffs])
        is_moving = progress.cutoffs != [as_of]
        cutoffs = sorted({*progress.cutoffs, as_of})
        earlier = as_of
        if is_moving and progress.cutoffs:
            ours = warehouse.read(ALERTS).where(key_predicate({"as_of": progress.cutoffs}))
            earlier = ours.agg(F.max("as_of")).toArrow()[0][0].as_py() or as_of
        if is_moving:
            progress.cutoffs = cutoffs
            progress.save(warehouse)

        def write(table: Table) -> None:
            rows = as_frame(warehouse.spark, found[table]).withColumn("run_id", F.lit(self._run.run_id))
            changed = f"raised_at >= {sql_literal(starts[table])}"
            predicate = key_predicate({"as_of": cutoffs})
            if is_moving:
                kept = warehouse.read(table).where(f"{key_predicate({'as_of': earlier})} AND NOT {changed}")
                rows = rows.unionByName(kept.drop("as_of"))
            else:
                predicate += f" AND {changed}"
            warehouse.replace_where(table, rows.withColumn("as_of", F.lit(as_of)), predicate)

        def is_needed(table: Table) -> bool:
            last = self._written.get(table)
            if is_moving or last is None:
                return True
            return not found[table].equals(last.filter(pc.field("raised_at") >= starts[table]))

        warehouse.together(*(partial(write, table) for table in TABLES if is_needed(table)))
        if is_moving or len(found[ALERTS]):
            is_empty = (
                not len(found[ALERTS]) and warehouse.read(ALERTS).where(key_predicate({"as_of": as_of})).isEmpty()
            )
            record_run(warehouse, TABLES, as_of, self._run.run_id, is_empty=is_empty)
        self._written = found
        progress.cutoffs = [as_of]
        return found[ALERTS]
