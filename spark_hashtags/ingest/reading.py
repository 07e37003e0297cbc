"""The options that a file is read with, and what reading it has found out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from spark_hashtags.ingest.files.checksum import MODULUS
from spark_hashtags.ingest.records import Fields

READER = 3  # raise it when the same file would give other posts; ingest then reads stored files again
_MAX_NOTES = 20
_SUMMED = ("posts", "notices", "binding", "rejects", "undecodable", "cut_off", "lines", "cut_posts", "future", "unread")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to the file, or to the default."""

    timezone: str | None = None
    encoding: str | None = None
    format: str | None = None
    date_order: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    author: str | None = None
    keep: list[str] = field(default_factory=list)
    include_private: bool | None = None
    default_time: str | None = None  # set only for drafts, which may lack a time and an author

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or value is False}


@dataclass
class Report:
    """What became of one file, or of one split of it."""

    posts: int = 0  # before duplicates collapse
    notices: int = 0
    binding: int = 0  # the notices that name a post or an account
    rejects: int = 0
    undecodable: int = 0  # among the rejects
    cut_off: int = 0  # likewise
    lines: int = 0  # lets a later split's positions count from the start of the file
    cut_posts: int = 0  # whose text the platform cut short
    future: int = 0  # posts dated after today
    unread: int = 0  # bytes that damage hid
    months: dict[int, int] = field(default_factory=dict)  # posts in each span of 30 days since 1970
    gaps: list[list[int]] = field(default_factory=list)  # in collection: [start, end], in microseconds since 1970
    layouts: list[str] = field(default_factory=list)  # of tables: which column became which field
    kept: list[str] = field(default_factory=list)  # the columns of --keep that it has
    used_options: list[str] = field(default_factory=list)  # those of author and include_private that matter to it
    truncated: bool = False
    used_zone: bool = False
    used_date_order: bool = False
    guessed: bool = False  # some column was found by its values
    fingerprint: int | None = None  # of the file; only its first split has it
    checksum: int | None = None
    formats: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first_reject: tuple[int, str] | None = None
    skipped_members: int = 0
    skip_reason: str | None = None
    advice: list[str] = field(default_factory=list)  # the flags with which a skipped file could be read
    error: str | None = None

    @property
    def records(self) -> int:
        return self.posts + self.notices + self.rejects

    def note(self, message: str) -> None:
        add_distinct(self.notes, message)

    def saw(self, format_name: str) -> None:
        add_distinct(self.formats, format_name)

    def extend(self, later: Report) -> None:
        """Add the report of the file's next split."""
        if later.first_reject and not self.first_reject:
            self.first_reject = (self.lines + later.first_reject[0], later.first_reject[1])
        for count in _SUMMED:
            setattr(self, count, getattr(self, count) + getattr(later, count))
        self.gaps += later.gaps
        self.truncated |= later.truncated
        self.used_zone |= later.used_zone
        self.used_date_order |= later.used_date_order
        self.fingerprint = self.fingerprint or later.fingerprint
        if later.checksum is not None:
            self.checksum = ((self.checksum or 0) + later.checksum) % MODULUS
        self.skipped_members += later.skipped_members
        self.advice = self.advice or later.advice
        self.error = self.error or later.error
        self.skip_reason = self.skip_reason or later.skip_reason
        for month, posts in later.months.items():
            self.months[int(month)] = self.months.get(int(month), 0) + posts  # JSON turns its keys to text
        for name in ("formats", "notes", "layouts", "used_options"):
            add_distinct(getattr(self, name), *getattr(later, name))
        self.kept = sorted({*self.kept, *later.kept})


def add_distinct(items: list[str], *new: str) -> None:
    for item in new:
        if item not in items and len(items) < _MAX_NOTES:
            items.append(item)


@dataclass
class Reading:
    """The state that a format's reader shares with the reader of the whole file."""

    options: ReadOptions
    report: Report = field(default_factory=Report)
    owner: Fields | None = None  # the author of a personal archive
    long_texts: dict[int, list[str]] = field(default_factory=dict)  # of a personal archive, by second
    by_columns: bool = False  # tables may be read a block at a time, and their posts given as batches
    sample: pa.Table | None = None  # of the whole table, so that all of its partitions choose the same columns
    limit: int | None = None  # read only so many records of each file or member

    def extra(self, value_of: Callable[[str], object]) -> dict[str, object]:
        """The columns of --keep that have a value."""
        values = {name: value for name in self.options.keep if (value := value_of(name)) is not None and value != ""}
        self.report.kept += [name for name in values if name not in self.report.kept]
        return values
