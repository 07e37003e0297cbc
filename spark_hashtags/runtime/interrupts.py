"""Making an interrupted query of the embedded engine fail.

Sail ends the answer to an interrupted query as if it were complete. A write would then seem to have written no rows,
and a thread that Ctrl-C does not reach would commit that in the place of the table's own.
"""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc


class FailInterrupted(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    """Fails each query that was running at any moment of a request to interrupt."""

    def __init__(self) -> None:
        self._begun = self._ended = 0  # requests to interrupt
        self._counting = threading.Lock()

    def intercept_unary_unary(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        if not details.method.endswith("/Interrupt"):
            return continuation(details, request)
        with self._counting:
            self._begun += 1
        try:
            return continuation(details, request)
        finally:
            with self._counting:
                self._ended += 1

    def intercept_unary_stream(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        ended_before = self._ended
        return self._whole(continuation(details, request), ended_before)

    def _whole(self, answer: Iterator[Any], ended_before: int) -> Iterator[Any]:
        yield from answer
        if self._begun > ended_before:
            raise RuntimeError("The query was interrupted.")
