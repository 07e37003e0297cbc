"""What `watch` shows: a table that renews itself on a terminal, and elsewhere a line for each event."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import rich.box
import rich.console
import rich.live
import rich.table
from rich.text import Text

from spark_hashtags.alerts.tables import RISING
from spark_hashtags.ingest.load.accounting import counted
from spark_hashtags.live.watch.messages import headline
from spark_hashtags.live.watch.watcher import Row, Tick
from spark_hashtags.runtime.console import Console, printable
from spark_hashtags.settings import show_time

_ROWS = 12
_HEADER = ("hashtag", "alert", "users, last hour", "last 24 hours", "next 24 hours")
_STYLES = {"rising": "yellow", "surge": "red", "staged": "magenta"}


class QuietConsole(Console):
    """For the jobs within a tick, which would say the same every minute. Each warning is passed on once."""

    def __init__(self, outer: Console) -> None:
        super().__init__()
        self._outer = outer
        self._said: dict[str, None] = {}

    def say(self, text: str = "") -> None:
        pass

    def progress(self, text: str) -> None:
        pass

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        pass

    def warn(self, text: str) -> None:
        if text not in self._said:
            self._said = dict.fromkeys([*list(self._said)[-100:], text])
            self._outer.warn(text)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _cells(row: Row) -> list[str]:
    alert = row["alert"]
    kind = "" if not alert else f"rising, {alert['probability']:.0%}" if alert["kind"] == RISING else alert["kind"]
    forecast = f"{row['median_posters']:,.0f} ({row['low']:,.0f} to {row['high']:,.0f})"
    return [_one_line(f"#{row['hashtag']}")[:40], kind, f"{row['hour_users']:,}", f"{row['day_users']:,}", forecast]


def _shown(tick: Tick) -> list[Row]:
    return sorted(tick.leaders, key=lambda row: (not row["alert"], -row["hour_users"], -row["day_users"]))[:_ROWS]


class LiveView:
    def __init__(self, console: Console, live: rich.live.Live | None, *, shows_lag: bool) -> None:
        self._console = console
        self._live = live
        self._shows_lag = shows_lag
        self._blocked_by: str | None = None
        self.last: Tick | None = None

    def show(self, tick: Tick) -> None:
        if tick.blocked_by and tick.blocked_by != self._blocked_by:
            self._console.progress(f"Waiting for another writer. {tick.blocked_by}")
        self._blocked_by = tick.blocked_by
        if tick.blocked_by:
            return
        for alert in tick.alerts:
            when = show_time(alert["raised_at"].replace(microsecond=0))
            self._console.say(_one_line(f"{when} #{alert['hashtag']} {headline(alert)}. {alert['reason']}"))
        if self._live:
            self._live.update(self._table(tick), refresh=True)
        elif tick.posts or not self.last or tick.until != self.last.until:
            self._console.progress(self._status(tick))
        self.last = tick

    def _status(self, tick: Tick) -> str:
        if tick.until is None:
            return "Waiting for the first posts"
        status = f"Up to {show_time(tick.until)} UTC; {counted(tick.posts, 'post')} in a tick of {tick.seconds:.1f} s"
        lag = (datetime.now(UTC) - tick.until).total_seconds()
        return f"{status}; lag {max(0, lag):,.0f} s" if self._shows_lag or lag < 86_400 else status

    def _table(self, tick: Tick) -> rich.console.Group:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
        for place, name in enumerate(_HEADER):
            table.add_column(name, justify="right" if place > 1 else "left", overflow="ellipsis")
        for row in _shown(tick):
            table.add_row(*map(Text, _cells(row)), style=_STYLES.get(row["alert"]["kind"]) if row["alert"] else None)
        return rich.console.Group(table, Text(f"{self._status(tick)}. Ctrl-C stops it."))

    def close(self) -> None:
        if self.last and self.last.leaders and not self._live:
            self._console.table(_HEADER, map(_cells, _shown(self.last)))


@contextmanager
def live_view(console: Console, *, shows_lag: bool) -> Iterator[LiveView]:
    if not sys.stdout.isatty():
        view = LiveView(console, None, shows_lag=shows_lag)
        yield view
        view.close()
        return
    # Lines that are printed meanwhile go above the table, as plain text.
    screen = rich.console.Console(markup=False, highlight=False, emoji=False)
    with rich.live.Live(Text("Starting"), console=screen, auto_refresh=False) as live:
        yield LiveView(console, live, shows_lag=shows_lag)
