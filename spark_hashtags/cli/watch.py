"""`watch`: keep the posts, the alerts and the forecasts current."""

import os
import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.cli import serve
from spark_hashtags.cli.collect import NewsWriter
from spark_hashtags.cli.live_view import QuietConsole, live_view
from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load.plan import find_files
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.jobs.job import Job, command_line
from spark_hashtags.live.collect import ledger
from spark_hashtags.live.collect.collector import Collector
from spark_hashtags.live.collect.settings import CollectSettings
from spark_hashtags.live.threads import beside, stopping
from spark_hashtags.live.watch.collected_feed import CollectedFeed
from spark_hashtags.live.watch.feed import Feed
from spark_hashtags.live.watch.folder_feed import FolderFeed
from spark_hashtags.live.watch.replay_feed import ReplayFeed
from spark_hashtags.live.watch.settings import WEBHOOK_VARIABLE, WatchSettings, checked_webhook
from spark_hashtags.live.watch.watcher import Watcher
from spark_hashtags.live.watch.webhook import Webhook
from spark_hashtags.pipeline.run import reading
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.serve.settings import ServeSettings
from spark_hashtags.settings import Options, WarehouseSettings, duration_seconds

_WEBHOOK_PATIENCE_SECONDS = 20
_QUIET_SECONDS = 3  # for which a stream makes no headway before --once takes it to be current
_STREAM_FLAGS = {"into", "url", "stream_url", "hashtag", "language", "back"}


def main(options: Options, console: Console) -> None:
    settings, files, collecting = options[WatchSettings], options[IngestSettings], options[CollectSettings]
    place = options[WarehouseSettings]
    if sum(map(bool, (options.argument, files.input, settings.replay))) != 1:
        raise UserError("Name one thing to watch: bluesky, mastodon, --input FOLDER or --replay ARCHIVE.")
    if not options.argument and (idle := sorted(_STREAM_FLAGS & collecting.model_fields_set)):
        console.warn(f"--{idle[0].replace('_', '-')} applies only to bluesky and mastodon, and has no effect here.")
    address = settings.webhook or os.environ.get(WEBHOOK_VARIABLE)
    webhook = Webhook(checked_webhook(address), console.warn) if address else None
    lists = find_files(files.model_copy(update={"input": ()}), place.warehouse)
    seconds = duration_seconds(collecting.duration) if collecting.duration else None

    with ExitStack() as stack:
        stop = stack.enter_context(stopping(None))
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="spark-hashtags-")))
        feed, collector = _feed(options, console, scratch, stack)
        # A tick may bring only notices, or only a bad record, and that is no reason to refuse it.
        tolerance = {"max_rejects": 1.0} if feed.is_live and files.max_rejects is None else {}
        quiet = options.replacing(files.model_copy(update={"input": (), **tolerance}))
        console.progress("Starting the engine")
        # A tick costs what is new, however many posts are stored.
        run = stack.enter_context(reading("watch", quiet, QuietConsole(console), workload_of(place)._replace(posts=0)))
        if settings.serve:
            stack.enter_context(serve.announced(options, console, "#now"))
        if seconds:
            timer = threading.Timer(seconds, stop.set)
            timer.start()
            stack.callback(timer.cancel)
        if collector and isinstance(feed, CollectedFeed):
            stack.enter_context(beside(lambda: collector.run(stop), stop))
            feed.wait_until_current(stop, _QUIET_SECONDS, only_start=not settings.once)
            if settings.once:
                stop.set()
        if webhook:
            sending = threading.Event()
            stack.enter_context(beside(lambda: webhook.run(sending), sending))
        with live_view(console, shows_lag=feed.is_live) as view:
            for tick in Watcher(run, feed, lists, webhook, scratch).ticks(stop):
                view.show(tick)
        if webhook and (left := webhook.finish(_WEBHOOK_PATIENCE_SECONDS)):
            console.warn(f"{left:,} alerts have not reached the webhook. The next `watch` with it sends them.")
        if settings.serve and not settings.once and not stop.is_set():
            console.say("The replay is over. The pages stay open until Ctrl-C.")
            stop.wait()
    if collector and not collector.has_connected:
        raise collector.never_connected()
    console.say(f"To browse it, run: {command_line('serve', options)}")


def _feed(options: Options, console: Console, scratch: Path, stack: ExitStack) -> tuple[Feed, Collector | None]:
    settings, files, collecting = options[WatchSettings], options[IngestSettings], options[CollectSettings]
    if settings.replay:
        since = options[AlertSettings].since
        return ReplayFeed(settings.replay, scratch, settings.speed, settings.tick_seconds, since, settings.once), None
    if options.argument:
        # With a day of history the first alerts know what is usual. Each tick closes a file.
        defaults = {"back": "24h", "rotate": f"{min(2 * settings.tick_seconds, 999_999)}s"}
        given = {name: value for name, value in defaults.items() if name not in collecting.model_fields_set}
        collector = Collector(options.argument, collecting.model_copy(update=given), NewsWriter(console).tell)
        stack.enter_context(collector.claiming())
        return CollectedFeed(collector.folder, collector), collector
    folder = local_path(files.input[0])
    if len(files.input) == 1 and folder and (folder / ledger.NAME).exists():
        return CollectedFeed(folder), None
    others = [options[WarehouseSettings].warehouse, *filter(None, (files.users, files.follows))]
    return FolderFeed(files.input, others, scratch / "pieces", console.warn, once=settings.once), None


JOB = Job(
    "keep posts, alerts and forecasts current from a stream or a folder",
    (WarehouseSettings, WatchSettings, CollectSettings, IngestSettings, AlertSettings, ServeSettings),
    main,
    argument="[NETWORK]",
)
