"""A tick, and the loop of ticks."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from pyspark.sql import functions as F

from spark_hashtags.alerts.tables import ALERTS
from spark_hashtags.common.digest import digest
from spark_hashtags.data.coverage import Gap
from spark_hashtags.errors import UserError
from spark_hashtags.forecast.tables import FORECAST_REACH
from spark_hashtags.ingest import stage as ingest
from spark_hashtags.ingest.files.listing import SourceFile
from spark_hashtags.ingest.load.plan import Listing
from spark_hashtags.ingest.parse import contents
from spark_hashtags.live.watch import alerting, housekeeping
from spark_hashtags.live.watch.feed import IN_FLIGHT, Batch, Feed
from spark_hashtags.live.watch.forecasting import Forecasting
from spark_hashtags.live.watch.progress import PRIVATE, Progress
from spark_hashtags.live.watch.settings import WatchSettings
from spark_hashtags.live.watch.webhook import Webhook
from spark_hashtags.pipeline.run import Run, locked
from spark_hashtags.settings import duration_seconds
from spark_hashtags.warehouse.erasure import drop_outdated_copies
from spark_hashtags.warehouse.lock import WarehouseBusyError
from spark_hashtags.warehouse.post_days import count_days
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.store import key_predicate
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS
from spark_hashtags.warehouse.transaction import transaction

Row = dict[str, Any]
_TURN_SECONDS = 0.5  # the least between two ticks, in which a waiting writer gets the lock
_MARK = f"{PRIVATE}/mark"  # the run whose alert state is current
_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)


@dataclass
class Tick:
    """What one tick did."""

    until: datetime | None = None
    posts: int = 0  # records that were posts
    seconds: float = 0.0
    alerts: list[Row] = field(default_factory=list)  # the new ones
    leaders: list[Row] = field(default_factory=list)  # the forecast hashtags, each with its latest alert of the day
    blocked_by: str | None = None  # why it had to wait for another writer


def _key(alert: Row) -> int:
    return digest((alert["hashtag"], alert["kind"], alert["raised_at"].timestamp()))


class Watcher:
    """`lists` are the files of users and follows, which the first tick reads. `scratch` is a local folder."""

    def __init__(self, run: Run, feed: Feed, lists: Listing, webhook: Webhook | None, scratch: Path) -> None:
        self._run = run
        self._feed = feed
        self._lists = lists
        self._webhook = webhook
        self._settings = run.options[WatchSettings]
        self._background = ThreadPoolExecutor(1)
        root = run.warehouse.folder.local
        folder = root / PRIVATE if root else scratch
        self._alerting = alerting.Alerting(run, folder / "alerts", self._background)
        self._forecasting = Forecasting(run, folder / "reach.json", self._background)
        self._progress = Progress()
        self._latest_alerts: dict[str, Row] = {}  # by hashtag
        self._leaders: list[Row] = []
        self._gaps: tuple[int | None, list[Gap]] = (None, [])  # with the table's version

    def ticks(self, stop: threading.Event) -> Iterator[Tick]:
        """Until `stop` is set or the feed ends. The last tick takes in all that is waiting."""
        feed, once = self._feed, self._settings.once
        feed.start(self._run)
        try:
            while True:
                started = time.monotonic()
                is_stopping = stop.is_set()
                try:
                    tick, batch = self._locked_tick(is_final=once or is_stopping)
                except WarehouseBusyError as error:
                    if once:
                        raise
                    tick, batch = Tick(blocked_by=str(error)), Batch([], {})
                tick.seconds = time.monotonic() - started
                yield tick
                is_over = batch.is_last or (not batch.has_more if once else is_stopping)
                feed.tidy(self._run, self._progress.positions.get(feed.key, {}), self._oldest(), is_final=is_over)
                if is_over:
                    break
                due = 0 if batch.has_more else started + self._settings.tick_seconds - time.monotonic()
                time.sleep(_TURN_SECONDS)
                stop.wait(due - _TURN_SECONDS)
            if once:  # a run from cron has no later tick to wait for
                self._forecasting.adopt(wait=True)
        finally:
            self._background.shutdown(wait=False, cancel_futures=True)

    def _oldest(self) -> datetime | None:
        retain, until = self._settings.retain, self._progress.until
        return until - timedelta(seconds=duration_seconds(retain)) if retain and until else None

    def _locked_tick(self, *, is_final: bool) -> tuple[Tick, Batch]:
        run, warehouse = self._run, self._run.warehouse
        warehouse.written.clear()
        with locked(run):
            self._resume()
            progress = self._progress
            batch = self._feed.pending(progress.positions.get(self._feed.key, {}))
            tick = Tick(posts=self._ingest(batch.files))
            progress.positions[self._feed.key] = batch.position
            progress.save(warehouse)
            self._feed.stored(batch)
            is_end = (is_final and not batch.has_more) or batch.is_last
            if until := self._until(batch):
                self._look(tick, until, [file.name for file in batch.files], self._stored_gaps(), is_end)
            progress.ticks += bool(warehouse.written)
            if progress.ticks >= housekeeping.TICKS or (self._oldest() and is_end):
                housekeeping.keep_house(run, progress, self._oldest())
            progress.save(warehouse)
        tick.until = progress.until
        tick.leaders = self._leaders
        return tick, batch

    def _resume(self) -> None:
        """Read our state again if this is the first tick, or if `erase` or another watch has been here since."""
        warehouse = self._run.warehouse
        if warehouse.folder.exists(_MARK) and warehouse.folder.read(_MARK) == self._run.run_id:
            return
        progress = Progress.of(warehouse)
        if progress is None:
            span = ArchiveSpan.of(self._run.post_days.times())
            progress = Progress(history_until=span.last + _SECOND if span else None, tidied_at=time.time())
            progress.save(warehouse)
        self._progress = progress
        self._alerting.load()
        self._forecasting.load()
        self._latest_alerts = {}
        if progress.until and progress.cutoffs:
            recent = warehouse.read(ALERTS).where(key_predicate({"as_of": progress.cutoffs}))
            self._remember(recent.where(F.col("raised_at") >= F.lit(progress.until - _DAY)).toArrow().to_pylist())
        if self._webhook:
            self._webhook.resume(warehouse.folder)
        warehouse.folder.write(_MARK, self._run.run_id)

    def _ingest(self, files: Sequence[SourceFile]) -> int:
        lists, self._lists = self._lists, {}
        if not files and not lists:
            return 0
        try:
            pending = ingest.prepare(self._run, lists | {contents.POSTS: list(files)})
        except UserError as error:
            if lists:
                raise
            if len(files) == 1:
                self._feed.refused(files[0], error)
                return 0
            return self._ingest(files[: len(files) // 2]) + self._ingest(files[len(files) // 2 :])
        if pending is None:
            return 0
        pending.commit()
        drop_outdated_copies(self._run.warehouse)
        return pending.total("posts")

    def _stored_gaps(self) -> list[Gap]:
        warehouse = self._run.warehouse
        if self._gaps[0] != (version := warehouse.version(GAPS)):
            rows = warehouse.delta(GAPS).read_small()
            self._gaps = version, [(row["started_at"], row["ended_at"]) for row in rows if row["ended_at"]]
        return self._gaps[1]

    def _until(self, batch: Batch) -> datetime | None:
        """The instant before which all posts are in. Without the feed's word for it, the newest post's second."""
        warehouse, reached = self._run.warehouse, self._progress.until
        if not warehouse.exists(POSTS):
            return None
        until = batch.until
        if until is None and not self._feed.is_live:
            posts = warehouse.read(POSTS).where(F.col("created_at") <= F.lit(datetime.now(UTC) + timedelta(minutes=5)))
            recent = posts.where(F.col("created_at") >= F.lit(reached)) if reached else posts
            span = ArchiveSpan.of(count_days(recent, times_only=True))
            # The next file may have more posts of that second. Once nothing has come for a tick, it is closed.
            until = span.last + timedelta(seconds=0 if batch.files else 1) if span else None
        return max(filter(None, (until and until.replace(microsecond=0), reached)), default=None)

    def _look(self, tick: Tick, until: datetime, sources: list[str], gaps: list[Gap], is_end: bool) -> None:
        """Raise the alerts up to `until`, and forecast from there."""
        warehouse, progress, alerts = self._run.warehouse, self._progress, self._alerting
        if until == progress.until == alerts.monitor.until and not sources and not is_end:
            return
        since = max(filter(None, (progress.until, alerts.monitor.until)), default=None)
        self._run.as_of = until
        alerts.advance(until, sources, gaps)
        with transaction(warehouse, (*alerting.TABLES, FORECAST_REACH)):
            raised = alerts.store(progress, since, until).to_pylist()
            self._remember(raised)
            self._latest_alerts = {
                tag: alert for tag, alert in self._latest_alerts.items() if alert["raised_at"] >= until - _DAY
            }
            leaders = self._forecasting.refresh(alerts.monitor, until, alerts.new_hashtags, self._latest_alerts)
        self._announce(tick, raised)
        alerts.save()
        progress.until = until
        progress.save(warehouse)
        self._forecasting.refit(alerts.monitor, until, gaps)
        if is_end:
            # Cover the last posts too and, as the job `alerts` does for an archive, the rest of their hour. The saved
            # state stays where it was, so the next run replaces these rows.
            end = until + IN_FLIGHT + _SECOND if self._feed.is_live else alerting.hour_end(until + _SECOND)
            alerts.advance(end, (), gaps)
            with transaction(warehouse, alerting.TABLES):
                raised = alerts.store(progress, until, end).to_pylist()
            self._remember(raised)
            self._announce(tick, raised)
            progress.announced = list(map(_key, raised))
        self._leaders = [row | {"alert": self._latest_alerts.get(row["hashtag"])} for row in leaders.to_pylist()]

    def _remember(self, alerts: list[Row]) -> None:
        self._latest_alerts |= {alert["hashtag"]: alert for alert in sorted(alerts, key=lambda one: one["raised_at"])}

    def _announce(self, tick: Tick, alerts: list[Row]) -> None:
        """After their commit, and before the state is saved: a kill in between raises them again."""
        history, announced = self._progress.history_until, set(self._progress.announced)
        news = [one for one in alerts if (not history or one["raised_at"] >= history) and _key(one) not in announced]
        tick.alerts += news
        if self._webhook and news:
            self._webhook.send(news, self._quotes(news))

    def _quotes(self, alerts: list[Row]) -> dict[str, str]:
        ids = {post for alert in alerts for post in (alert["example_posts"] or [])[:1]}
        oldest = min(alert["raised_at"] for alert in alerts) - 2 * _DAY
        posts = self._run.warehouse.read(POSTS).where(F.col("created_at") >= F.lit(oldest)).where("quotable")
        rows = posts.where(F.col("post_id").isin(*ids)).select("post_id", "text").collect() if ids else []
        return {row.post_id: row.text for row in rows if row.text}
