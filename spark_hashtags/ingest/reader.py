"""Reading one file, or one split of it, into records and a report. Nothing here needs Spark."""

from __future__ import annotations

import codecs
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from spark_hashtags.ingest import containers, contents
from spark_hashtags.ingest.containers import Stream
from spark_hashtags.ingest.formats import personal_archive
from spark_hashtags.ingest.json_records import JsonReader
from spark_hashtags.ingest.limits import MAX_UNDECIDED_DATES, MAX_UNRECOGNISED
from spark_hashtags.ingest.lines import lines_within
from spark_hashtags.ingest.listing import SourceFile
from spark_hashtags.ingest.meaning import build_post
from spark_hashtags.ingest.reading import Reading, ReadOptions, Report
from spark_hashtags.ingest.records import (
    CUT_OFF,
    UNDECODABLE,
    BadRecordError,
    Draft,
    Notice,
    NoTweetsError,
    Post,
    Record,
    Reject,
    UnreadableError,
    shown,
)
from spark_hashtags.ingest.times import Clock, UndecidedDateError


@dataclass(frozen=True)
class Split:
    """A whole file, or the lines of a plain JSON-lines file that begin within a range of bytes."""

    file: SourceFile
    options: ReadOptions
    role: str = contents.POSTS
    span: tuple[int, int] | None = None


def read_split(split: Split, report: Report) -> Iterator[Record]:
    """The split's records. `report` is complete once they have all been taken."""
    reading = Reading(split.options, report)
    try:
        if not split.span or not split.span[0]:
            report.fingerprint = split.file.fingerprint()
        with split.file.open() as file:
            if split.span:
                start, stop = split.span
                file.seek(start)
                blocks = lines_within(Stream.of_file(file).blocks(), stop - start, start > 0)
                yield from account_for(JsonReader(reading).read_lines(blocks), reading, known=True)
            else:
                yield from _read_members(Stream.of_file(file), split, reading)
    except (OSError, UnreadableError) as error:
        report.error = str(error)


def _read_members(outer: Stream, split: Split, reading: Reading) -> Iterator[Record]:
    report = reading.report
    accounts: dict[str, bytes] = {}
    for stream in containers.members(outer, partial(_note_damage, report)):
        folder, name = posixpath.split(stream.member or "")
        if name == personal_archive.ACCOUNT_FILE:
            accounts[folder] = stream.head
        reading.owner = None
        if b"window.YTD." in stream.head[:100]:
            account = accounts.get(folder, b"") if stream.member else _account_beside(split.file)
            reading.owner = personal_archive.read_owner(account.removeprefix(codecs.BOM_UTF8))
        try:
            found = contents.read_content(stream, split.role, reading)
            yield from account_for(found, reading, stream.member)
        except (NoTweetsError, UnicodeError) as error:
            reason = str(error) if isinstance(error, NoTweetsError) else UNDECODABLE
            if stream.member:
                report.skipped_members += 1
                reason = f"{stream.member}: {reason}"
            if stream.member and (stream.refusal or "--" in reason):
                report.note(f"skipped {reason}")
            report.skip_reason = report.skip_reason or reason


def _account_beside(file: SourceFile) -> bytes:
    path = posixpath.join(posixpath.dirname(file.path), personal_archive.ACCOUNT_FILE)
    try:
        with file._replace(path=path).open() as account:
            return account.read(containers.BLOCK_BYTES)
    except OSError:
        return b""


def _note_damage(report: Report, member: str | None, damage: str) -> None:
    report.truncated = True
    report.note(f"{member}: {damage}" if member else damage)


def account_for(
    found: Iterable[Record | Draft],
    reading: Reading,
    member: str | None = None,
    known: bool = False,
) -> Iterator[Record]:
    """Finish drafts, and count every record in the report.

    Unless the file is `known` to hold tweets, rejects wait for its first recognised record. If none
    comes, it is some other file: `NoTweetsError` is raised, and nothing has been counted.
    """
    report = reading.report
    waiting: list[Reject] = []
    record = None
    for record in _finished(found, reading):
        if known and type(record) is Post:
            report.posts += 1
            yield record
        elif not known and isinstance(record, Reject) and not record.recognised:
            waiting.append(record)
            if len(waiting) == MAX_UNRECOGNISED:
                break
        else:
            known = True
            yield from (_counted(each, report, member) for each in (*waiting, record))
            waiting.clear()
    if waiting:
        raise NoTweetsError(f"line {waiting[0].position}: {waiting[0].reason}")
    if not known:
        raise NoTweetsError("it has no records")
    if isinstance(record, Reject) and record.reason == CUT_OFF:
        report.cut_off += 1
        _note_damage(report, member, "it ends early")


def _counted(record: Record, report: Report, member: str | None) -> Record:
    if isinstance(record, Post):
        report.posts += 1
    elif isinstance(record, Reject):
        report.rejects += 1
        report.undecodable += record.reason == UNDECODABLE
        reason = f"{record.reason} (in {member})" if member else record.reason
        report.first_reject = report.first_reject or (record.position, reason)
        return record._replace(member=member)
    else:
        report.notices += 1
        report.deletes += isinstance(record, Notice) and record.deleted_post_id is not None
    return record


def _finished(found: Iterable[Record | Draft], reading: Reading) -> Iterator[Record]:
    """Drafts become posts or rejects. One whose date is ambiguous waits for a date that is not."""
    options, report = reading.options, reading.report
    clock = Clock(options.timezone, options.date_order, report.note)
    undecided: list[Draft] = []
    for record in found:
        if not isinstance(record, Draft):
            yield record
            continue
        try:
            yield _finish(record, clock, report)
        except UndecidedDateError:
            undecided.append(record)
            if len(undecided) == MAX_UNDECIDED_DATES:
                break
        if undecided and clock.day_first is not None:
            yield from (_finish(draft, clock, report) for draft in undecided)
            undecided.clear()
    if undecided:
        raise UnreadableError(
            f"the date {shown(undecided[0].fields['created_at'])} on line {undecided[0].position} "
            "can be read two ways; add --date-order day-first or --date-order month-first"
        )
    clock.finish()
    report.used_zone |= clock.used_zone
    report.used_date_order |= clock.used_date_order


def _finish(draft: Draft, clock: Clock, report: Report) -> Post | Reject:
    try:
        return build_post(draft.fields, clock, report)
    except BadRecordError as error:
        place = f"item {draft.item}: " if draft.item else ""
        return Reject(draft.position, f"{place}{error}", recognised=True)
