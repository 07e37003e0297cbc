"""An archive, played as if it were live. It is first read into a temporary warehouse, to put it in order."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from spark_hashtags.common.digest import digest
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.ingest.stage import ingest
from spark_hashtags.live.watch.feed import Batch, Feed, Position
from spark_hashtags.pipeline.run import Run, locked
from spark_hashtags.settings import WarehouseSettings
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS

_PLAIN = [
    *("post_id", "user_id", "user_name", "created_at", "text", "hashtags", "links", "language", "is_repost"),
    *("followers", "followees", "quotable", "indexable", "is_bot", "account_created_at"),
]
_POSTS_A_TICK = 300_000


class ReplayFeed(Feed):
    """The posts before `since` come at once. A stretch with no post is passed over."""

    def __init__(
        self,
        archive: Sequence[str],
        folder: Path,
        speed: float,
        tick_seconds: float,
        since: datetime | None,
        once: bool,
    ) -> None:
        self._files = IngestSettings(input=tuple(archive))
        self._listing = find_files(self._files, str(folder))
        self.key = f"replay {digest([file.name for files in self._listing.values() for file in files])}"
        self._folder = folder
        self._step = speed * tick_seconds
        self._speed = speed
        self._since = since
        self._once = once
        self._played_at: float | None = None
        self._seconds = np.zeros(0)  # of every post, in order

    def start(self, run: Run) -> None:
        location = str(self._folder / "archive")
        settings = run.options[IngestSettings].model_copy(
            update={"input": self._files.input, "users": None, "follows": None}
        )
        options = run.options.replacing(settings, WarehouseSettings(warehouse=location))
        staging = Run("ingest", Warehouse(run.spark, location), options, run.console)
        with locked(staging):
            ingest(staging, self._listing)
        self._reader = Reader(location)
        if (span := ArchiveSpan.of(self._reader.days)) is None:
            raise UserError("The archive of --replay has no posts.")
        seconds = np.sort(self._reader.read(POSTS, ["created_at"])[0].cast(pa.int64()).to_numpy() // 10**6)
        self._seconds = seconds[seconds <= span.last.timestamp()]

    def pending(self, position: Position) -> Batch:
        seconds = self._seconds
        start = position.get("until", int(seconds[0]))
        first = int(np.searchsorted(seconds, start))
        if first == len(seconds):
            return Batch([], position, is_last=True)
        # A slow tick makes the next one longer, so that the archive keeps its speed.
        now = time.monotonic()
        step = self._step if self._played_at is None else max(self._step, (now - self._played_at) * self._speed)
        self._played_at = now
        wanted = max(start + step, seconds[first] + 1, self._since.timestamp() if self._since else 0)
        end = int(seconds[-1]) + 1
        wanted = end if self._once else int(min(wanted, end))
        stop = wanted
        if first + _POSTS_A_TICK < len(seconds):
            stop = min(wanted, int(seconds[first + _POSTS_A_TICK]) + 1)
        since, until = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=second) for second in (start, stop))
        within = (ds.field("created_at") >= since) & (ds.field("created_at") < until)
        path = self._folder / f"{self._name()}-{since:%Y%m%dT%H%M%S}-{stop - start}s.parquet"
        pq.write_table(_as_export(self._reader.read(POSTS, [*_PLAIN, "interactions"], within)), path)
        return Batch(list_files([str(path)]), {"until": stop}, until, has_more=stop < wanted, is_last=stop == end)

    def _name(self) -> str:
        """The pages know synthetic posts by the name of their file."""
        names = [Path(file.name).name for files in self._listing.values() for file in files]
        return "synthetic-replay" if any(name.startswith("synthetic-") for name in names) else "replay"

    def stored(self, batch: Batch) -> None:
        for file in batch.files:
            Path(file.path).unlink(missing_ok=True)


def _as_export(posts: pa.Table) -> pa.Table:
    """With a column for each field of what a post reposts, answers or quotes, as `ingest` knows them."""
    interactions = posts["interactions"].combine_chunks()
    every, post = interactions.flatten(), pc.list_parent_indices(interactions).to_numpy()
    posts = posts.drop_columns("interactions")
    for kind in ("repost", "reply", "quote"):
        found = np.flatnonzero(pc.equal(every.field("kind"), kind).to_numpy(zero_copy_only=False))
        place = np.full(len(posts), -1)
        place[post[found]] = found
        for name in ("post_id", "user_id", "user_name"):
            posts = posts.append_column(f"{kind}_{name}", every.field(name).take(pa.array(place, mask=place < 0)))
    return posts
