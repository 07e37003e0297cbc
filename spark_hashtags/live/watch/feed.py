"""What a tick is given. Files are the only way in, so a tick reads posts exactly as `ingest` does."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files.listing import SourceFile
from spark_hashtags.pipeline.run import Run

IN_FLIGHT = timedelta(seconds=5)  # a live post is dated by its author's device, a moment before a server sees it
Position = dict[str, Any]  # how far a feed has been stored, as JSON. It names no person and no file.


class Batch(NamedTuple):
    files: Sequence[SourceFile]
    position: Position  # once these files are stored
    until: datetime | None = None  # nothing before this is still to come; None if only the posts can tell
    has_more: bool = False  # more is waiting, and was left for the next tick
    is_last: bool = False


class Feed:
    key: str  # under which its position is kept
    is_live = False  # its times are today's, so the lag means something

    def start(self, run: Run) -> None:
        """Called once, before the first tick and without the lock."""

    def pending(self, position: Position) -> Batch:
        raise NotImplementedError

    def refused(self, file: SourceFile, error: UserError) -> None:
        """`ingest` would not take a file. Return to go on without it."""
        raise error

    def stored(self, batch: Batch) -> None:
        """The batch is in the warehouse."""

    def tidy(self, run: Run, position: Position, oldest: datetime | None, *, is_final: bool) -> None:
        """Look after the feed's own files, between ticks. Those from before `oldest` are no longer wanted."""
