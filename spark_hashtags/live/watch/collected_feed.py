"""The files of a collector, which runs either in this process or in another."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

from spark_hashtags.ingest.files.listing import list_files
from spark_hashtags.live.collect.collector import Collector
from spark_hashtags.live.collect.files import Files
from spark_hashtags.live.collect.ledger import Ledger
from spark_hashtags.live.watch.feed import IN_FLIGHT, Batch, Feed, Position
from spark_hashtags.pipeline.run import Run
from spark_hashtags.warehouse.erased_names import ErasedNames, seal

_BYTES_A_TICK = 32 << 20  # compressed, so that a backlog neither fills the memory nor keeps other writers out
_FLUSH_SECONDS = 5
_REMOVAL_SECONDS, _FINAL_REMOVAL_SECONDS = 3, 20


class CollectedFeed(Feed):
    """It merges and expires the files only of a collector of its own."""

    is_live = True

    def __init__(self, folder: Path, collector: Collector | None = None) -> None:
        self._folder = folder
        self._collector = collector
        self._erased: frozenset[str] = frozenset()
        with self._opened() as (_, ledger):
            self.key = f"collected {ledger.identity()}"

    @contextmanager
    def _opened(self) -> Iterator[tuple[Files, Ledger]]:
        with closing(Ledger(self._folder)) as ledger:
            yield Files(self._folder, ledger), ledger

    def wait_until_current(self, stop: threading.Event, patience: float, *, only_start: bool) -> None:
        """Until the collector has reached the present, or has made no headway for a while.

        With `only_start` it waits no longer than that while, so that the first tick has something to show.
        """
        started = moved = time.time()
        seen = None
        while self._collector and not stop.wait(0.1):
            reached = self._collector.reached
            if reached != seen:
                seen, moved = reached, time.time()
            if (reached or 0) >= started or time.time() - (started if only_start else moved) > patience:
                return

    def pending(self, position: Position) -> Batch:
        if self._collector:
            self._collector.flush(_FLUSH_SECONDS)
        with self._opened() as (files, ledger):
            through = ledger.fact("closed_through")  # before the files are listed, so that they hold all of it
            waiting = files.after(position.get("segment", 0))
            ready = list(takewhile(lambda file: not files.is_coming(file), waiting))
        taken, size = [], 0
        for file in ready:
            if size >= _BYTES_A_TICK:
                break
            taken.append(file)
            size += (self._folder / file.name).stat().st_size if (self._folder / file.name).exists() else 0
        has_more = len(taken) < len(waiting)
        if has_more:
            through = taken[-1].through if taken else None
        paths = [str(path) for file in taken if (path := self._folder / file.name).exists()]
        return Batch(
            list_files(paths),
            {"segment": taken[-1].last} if taken else position,
            _moment(through) - IN_FLIGHT if through else None,
            has_more,
        )

    def tidy(self, run: Run, position: Position, oldest: datetime | None, *, is_final: bool) -> None:
        if not self._collector:
            return
        with self._opened() as (files, ledger):
            erased = frozenset(ErasedNames.of(run.warehouse).names)
            has_news = erased != self._erased
            if has_news:
                network, self._erased = self._collector.network, erased

                def is_erased(author: str) -> bool:
                    return seal(f"{network}:{author}") in erased or seal(author.casefold()) in erased

                self._collector.is_refused = is_erased
                self._collector.flush(_FLUSH_SECONDS)
                ledger.delete_authors(is_erased)
            stored = position.get("segment", 0)
            at_once = is_final or has_news
            files.remove_deleted(_FINAL_REMOVAL_SECONDS if at_once else _REMOVAL_SECONDS, at_once=at_once)
            files.merge(stored, time.time())
            if oldest:
                files.expire(oldest.timestamp(), stored)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
