"""`collect`: keep a network's live posts in files that `ingest` reads."""

import shlex
import time
from datetime import UTC, datetime

from spark_hashtags.jobs.job import Job
from spark_hashtags.live.collect.collector import Collector
from spark_hashtags.live.collect.events import Action, BadFrame, Connected, Degraded, Gap, Interrupted, News
from spark_hashtags.live.collect.settings import CollectSettings
from spark_hashtags.live.threads import beside, stopping
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, duration_seconds, show_time

_REPORT_SECONDS = 60
_REMOVAL_SECONDS = 20


class NewsWriter:
    """Words what a source has to tell. Bad frames can come in floods, so it mentions one a minute."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._quiet_until = 0.0

    def tell(self, news: News) -> None:
        if line := self._line(news):
            self._console.progress(line)

    def _line(self, news: News) -> str | None:
        match news:
            case Connected():
                return f"Connected to {news.server}"
            case Interrupted():
                return f"{news.cause}; trying again in {news.pause_seconds:.1f} s"
            case Degraded():
                return f"Warning: {news.cause}"
            case Gap():
                start, end = show_second(news.start), show_second(news.end)
                return f"Warning: recorded a gap from {start} to {end}: {news.reason}"
            case BadFrame() if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _REPORT_SECONDS
                return f"Passed over a frame that could not be read ({news.reason})"
        return None


def show_second(seconds: float) -> str:
    return show_time(datetime.fromtimestamp(int(seconds), UTC))


def main(options: Options, console: Console) -> None:
    settings = options[CollectSettings]
    collector = Collector(options.argument, settings, NewsWriter(console).tell)
    seconds = duration_seconds(settings.duration) if settings.duration else None
    with collector.claiming(), collector.files() as (files, ledger):
        with stopping(seconds) as stop, beside(lambda: collector.run(stop), stop):
            while not stop.wait(_REPORT_SECONDS):
                console.progress(_counts(collector))
                files.remove_deleted(_REMOVAL_SECONDS)
        files.remove_deleted(_REMOVAL_SECONDS, at_once=True)
        gaps = ledger.gaps()
    console.say(f"{_counts(collector)}.")
    if not collector.has_connected:
        raise collector.never_connected()
    if gaps:
        console.warn(f"{collector.folder} lacks these periods (UTC):")
        console.table(("gap from", "to", "because"), ((*map(show_second, gap[:2]), gap.reason) for gap in gaps[-20:]))
    console.say(f"To read the files, run: spark-hashtags ingest --input {shlex.quote(str(collector.folder))}")


def _counts(collector: Collector) -> str:
    kept = collector.kept
    of_accounts = kept[Action.ACCOUNT] + kept[Action.OPT_OUT] + kept[Action.DELETE_ACCOUNT]
    return (
        f"Kept {kept[Action.POST]:,} posts and edits, {kept[Action.REPOST]:,} reposts, {kept[Action.DELETE]:,} "
        f"deletions and {of_accounts:,} account events; left out "
        f"{collector.passed_over:,} by the filters, {collector.repeats:,} repeats and "
        f"{collector.bad_frames:,} bad frames"
    )


JOB = Job("keep live posts of bluesky or mastodon in files", (CollectSettings,), main, argument="NETWORK")
