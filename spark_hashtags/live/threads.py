"""Running beside the main thread, and stopping cleanly."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stopping(seconds: float | None) -> Iterator[threading.Event]:
    """An event that is set after `seconds`, or by Ctrl-C or SIGTERM. A second signal has its usual effect."""
    stop = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        threading.Thread(target=stop.set).start()  # the interrupted thread may hold the event's lock

    for number in earlier:
        signal.signal(number, on_signal)
    timer = threading.Timer(min(seconds or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), stop.set)
    timer.daemon = True
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()
        restore()


@contextmanager
def beside(work: Callable[[], None], stop: threading.Event) -> Iterator[None]:
    """Run `work`, which ends when `stop` is set, on a thread. A failure on either side stops both, and is raised."""
    failures: list[BaseException] = []

    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            failures.append(error)
            stop.set()

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if failures:
        raise failures[0]
