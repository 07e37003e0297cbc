"""What a source tells the collector."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol


class Action(Enum):
    POST = auto()  # a new or edited post
    REPOST = auto()
    DELETE = auto()  # of a post or a repost
    ACCOUNT = auto()  # news of an account, such as its handle or its deactivation
    OPT_OUT = auto()  # an account asks not to be shown to people who are logged out
    DELETE_ACCOUNT = auto()


@dataclass(frozen=True, slots=True)
class Event:
    """One line of a collected file, and what the collector needs to know of it."""

    action: Action
    line: bytes
    key: str  # names the post. Keys start with the time of posting, so that their index grows at one end.
    version: str  # tells the events of one key apart; an event that is delivered again has the same one
    author: str = ""
    uri: str = ""  # the post's address, where the key does not imply it
    target: str = ""  # the key of the post that it reposts
    text: str = ""
    hashtags: Sequence[str] = ()
    languages: Sequence[str] = ()


class Cursor(NamedTuple):
    """Everything that `stream` carried up to `time` has been delivered."""

    stream: str
    time: float  # seconds since 1970
    server: str = ""
    position: str = ""  # a sequence number or a status id, which only that server understands


class Gap(NamedTuple):
    """A period whose events could not be had."""

    start: float
    end: float
    reason: str


class BadFrame(NamedTuple):
    reason: str


class Connected(NamedTuple):
    server: str


class Interrupted(NamedTuple):
    """The source could not go on, and tries again after a pause."""

    cause: str
    pause_seconds: float


class Degraded(NamedTuple):
    """The source goes on in a lesser way, as by polling for want of a stream."""

    cause: str


News = Gap | BadFrame | Connected | Interrupted | Degraded
Delivery = Event | Cursor | News | None  # None: nothing has happened for a moment


class Source(Protocol):
    def read(self, stop: threading.Event) -> Iterator[Delivery]:
        """Deliver until `stop` is set, connecting again as often as it takes. Raises UserError if that cannot help."""
