"""The options that a file is read with, and what reading it has found out."""

from __future__ import annotations

from dataclasses import dataclass, field

from spark_hashtags.ingest.records import Fields

_MAX_NOTES = 20


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to the file, or to the default."""

    timezone: str | None = None
    encoding: str | None = None
    format: str | None = None
    date_order: str | None = None
    columns: dict[str, str] = field(default_factory=dict)


@dataclass
class Report:
    """What became of one file, or of one split of it."""

    posts: int = 0  # before duplicates collapse
    notices: int = 0
    deletes: int = 0  # among the notices
    rejects: int = 0
    undecodable: int = 0  # among the rejects
    cut_off: int = 0  # likewise
    lines: int = 0  # lets a later split's positions count from the start of the file
    truncated: bool = False
    used_zone: bool = False
    used_date_order: bool = False
    fingerprint: int | None = None  # of the file; only its first split has it
    formats: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first_reject: tuple[int, str] | None = None
    skipped_members: int = 0
    skip_reason: str | None = None
    error: str | None = None

    @property
    def records(self) -> int:
        return self.posts + self.notices + self.rejects

    def note(self, message: str) -> None:
        if message not in self.notes and len(self.notes) < _MAX_NOTES:
            self.notes.append(message)

    def saw(self, format_name: str) -> None:
        if format_name not in self.formats:
            self.formats.append(format_name)

    def extend(self, later: Report) -> None:
        """Add the report of the file's next split."""
        if later.first_reject and not self.first_reject:
            self.first_reject = (self.lines + later.first_reject[0], later.first_reject[1])
        for count in ("posts", "notices", "deletes", "rejects", "undecodable", "cut_off", "lines"):
            setattr(self, count, getattr(self, count) + getattr(later, count))
        self.truncated |= later.truncated
        self.used_zone |= later.used_zone
        self.used_date_order |= later.used_date_order
        self.fingerprint = self.fingerprint or later.fingerprint
        self.skipped_members += later.skipped_members
        self.error = self.error or later.error
        self.skip_reason = self.skip_reason or later.skip_reason
        for name in later.formats:
            self.saw(name)
        for message in later.notes:
            self.note(message)


@dataclass
class Reading:
    """The state that a format's reader shares with the reader of the whole file."""

    options: ReadOptions
    report: Report = field(default_factory=Report)
    owner: Fields | None = None  # the author of a personal archive
