"""What a job tells its user: progress on standard error, results on standard output."""

import copy
import logging
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import rich.box
import rich.console
import rich.table
from rich.text import Text

from spark_hashtags.common.notes import Summary
from spark_hashtags.runtime.engines import task_counts

_HEARTBEAT_SECONDS, _LONGEST_PAUSE_SECONDS = 10, 150
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a post or file name cannot drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class Console:
    """Plain lines, since under `spark-submit` the output is a pipe and often a log."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._title = self._detail = ""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def apart(self) -> Self:
        """One with the same clock and steps of its own, for another thread."""
        other = copy.copy(self)
        other._title = other._detail = ""
        return other

    def say(self, text: str = "") -> None:
        """A line of the summary."""
        print(f"{printable(text)}\n", end="", flush=True)  # in one piece, since threads may print at once

    def warn(self, text: str) -> None:
        self.say(f"Warning: {text}")

    def progress(self, text: str) -> None:
        minutes, seconds = divmod(int(self.elapsed), 60)
        print(f"[{minutes:2d}:{seconds:02d}] {printable(text)}\n", end="", file=sys.stderr, flush=True)

    def detail(self, text: str) -> None:
        """Say how far the current step is. It is shown at the next heartbeat, so call it as often as you like."""
        self._detail = text

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """Announce a step, and say how far it is until it ends. The heartbeat slows down while there is no news."""
        self.progress(title)
        outer, self._title, self._detail = (self._title, self._detail), title, ""
        started, finished = time.monotonic(), threading.Event()

        def beat() -> None:
            said, due, pause = None, 0.0, _HEARTBEAT_SECONDS
            while not finished.wait(_HEARTBEAT_SECONDS):
                news, seconds = ", ".join(filter(None, (self._detail, _task_share()))), time.monotonic() - started
                if self._title == title and (news != said or seconds >= due):  # an inner step speaks for itself
                    pause = _HEARTBEAT_SECONDS if news != said else min(2 * pause, _LONGEST_PAUSE_SECONDS)
                    said, due = news, seconds + 2 * pause
                    self.progress(f"  {title}, {seconds:.0f} s so far{': ' * bool(news)}{news}")

        thread = threading.Thread(target=beat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()
            self._title, self._detail = outer

    def show(self, summary: Summary) -> None:
        for item in summary:
            if isinstance(item, str):
                self.say(item)
            else:
                self.table(item[0], item[1:])

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Rows in aligned columns. Cells are never cut, and wrap only on a terminal."""
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in header:
            table.add_column(Text(printable(name)), overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(str(cell))) for cell in row))
        output = rich.console.Console(width=None if sys.stdout.isatty() else 100_000)
        for line in output.render_lines(table, pad=False):
            print("".join(segment.text for segment in line).rstrip())
        sys.stdout.flush()


class LoggingConsole(Console):
    """For a caller in Python, who gets the result as a value. Everything goes to the logger `spark_hashtags`."""

    _log = logging.getLogger("spark_hashtags")

    def say(self, text: str = "") -> None:
        self._log.info(printable(text))

    def warn(self, text: str) -> None:
        self._log.warning(printable(text))

    def progress(self, text: str) -> None:
        self._log.debug(printable(text))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        for row in (header, *rows):
            self.say("  ".join(map(str, row)))


def _task_share() -> str:
    done, total = task_counts() or (0, 0)
    return f"{done / total:.0%} of this pass over the data" if done else ""
