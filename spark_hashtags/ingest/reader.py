"""Reading one file, or one split of it, into records and a report. Nothing here needs Spark."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_hashtags.common.text_rules import SHORTEST_CUT, looks_cut
from spark_hashtags.ingest.files import containers
from spark_hashtags.ingest.files.checksum import Checksum
from spark_hashtags.ingest.files.lines import lines_within
from spark_hashtags.ingest.files.listing import SourceFile
from spark_hashtags.ingest.files.stream import ENDS_EARLY, Stream
from spark_hashtags.ingest.limits import MAX_FRAME_BYTES, MAX_UNRECOGNISED
from spark_hashtags.ingest.normalise.finishing import finished
from spark_hashtags.ingest.normalise.times import DAY, MONTH, SECOND
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.parse.formats import personal_archive
from spark_hashtags.ingest.parse.json_records import JsonReader
from spark_hashtags.ingest.reading import Reading, ReadOptions, Report
from spark_hashtags.ingest.records import (
    CUT_OFF,
    UNDECODABLE,
    Notice,
    NoTweetsError,
    Post,
    Raw,
    Record,
    Reject,
    UnreadableError,
)


@dataclass(frozen=True)
class Split:
    """A whole file, or the lines of a plain JSON-lines file that begin within a range of bytes."""

    file: SourceFile
    options: ReadOptions
    role: str = contents.POSTS
    span: tuple[int, int] | None = None


def read_split(split: Split, report: Report, limit: int | None = None, by_columns: bool = False) -> Iterator[Record]:
    """The split's records, or about `limit` of them. `report` is complete once they have all been taken.

    With `by_columns`, the regular rows of a table come as batches of posts.
    """
    reading = Reading(split.options, report, limit=limit, by_columns=by_columns)
    try:
        if not split.span or not split.span[0]:
            report.fingerprint = split.file.fingerprint()
        with split.file.open() as file:
            start, stop = split.span or (0, split.file.size)
            checksum = Checksum(file, start, stop)
            file.seek(start)
            stream = Stream.of_file(file, checksum.read)
            if split.span:
                blocks = lines_within(stream.blocks(), stop - start, start > 0)
                yield from account_for(JsonReader(reading).read_lines(blocks), reading, known=True)
            else:
                yield from _read_members(stream, split, reading)
            if limit is None:
                report.checksum = checksum.value()
    except (OSError, UnreadableError) as error:
        report.error = str(error)


def _read_members(outer: Stream, split: Split, reading: Reading) -> Iterator[Record]:
    report = reading.report
    accounts: dict[str, bytes] = {}  # by folder

    def damaged(stream: Stream) -> None:
        report.unread += stream.unread
        _note_damage(report, stream.member, stream.damage or "")

    for stream in containers.members(outer, damaged):
        if reading.limit and report.records >= reading.limit:
            return
        folder, name = posixpath.split(stream.member or "")
        if name == personal_archive.ACCOUNT_FILE:
            accounts[folder] = stream.head
        reading.owner = None
        if b"window.YTD." in stream.head[:100]:
            within = {personal_archive.ACCOUNT_FILE: accounts.get(folder, b"")}  # its notes were read as a member
            personal_archive.read_companions(within if stream.member else _companions(split.file), reading)
        try:
            found = contents.read_content(stream, split.role, reading)
            yield from account_for(found, reading, stream.member)
        except (NoTweetsError, UnicodeError) as error:
            reason = str(error) if isinstance(error, NoTweetsError) else UNDECODABLE
            if stream.member:
                report.skipped_members += 1
                reason = f"{stream.member}: {reason}"
            flags = error.flags if isinstance(error, NoTweetsError) else ["--encoding", "NAME"]
            if stream.member and (stream.refusal or flags):
                report.note(f"skipped {reason}")
            if not report.skip_reason or (flags and not report.advice):
                report.skip_reason, report.advice = reason, flags


def _companions(file: SourceFile) -> dict[str, bytes]:
    found = {}
    for name in personal_archive.COMPANIONS:
        with suppress(OSError), file._replace(path=posixpath.join(posixpath.dirname(file.path), name)).open() as beside:
            found[name] = beside.read(MAX_FRAME_BYTES)
    return found


def _note_damage(report: Report, member: str | None, damage: str) -> None:
    report.truncated = True
    report.note(f"{member}: {damage}" if member else damage)


def account_for(
    found: Iterable[Record | Raw],
    reading: Reading,
    member: str | None = None,
    known: bool = False,
) -> Iterator[Record]:
    """Finish raw posts, and count every record in the report.

    Unless the file is `known` to hold tweets, rejects wait for its first recognised record. If none
    comes, it is some other file: `NoTweetsError` is raised, and nothing has been counted.
    """
    report = reading.report
    waiting: list[Reject] = []
    record, months, tomorrow = None, report.months, time.time() * SECOND + DAY
    for record in finished(found, reading):
        if type(record) is Post:
            report.posts += 1
            month = record.created_at // MONTH
            months[month] = months.get(month, 0) + 1
            if record.created_at > tomorrow:
                report.future += 1
            if len(record.text) >= SHORTEST_CUT and looks_cut(record.text):
                report.cut_posts += 1
        elif isinstance(record, pa.RecordBatch):
            _count_batch(record, report, tomorrow)
        if known and type(record) is Post:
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
        raise NoTweetsError(f"line {waiting[0].position}: {waiting[0].reason}", waiting[0].flags)
    if not known:
        raise NoTweetsError("it has no records")
    if isinstance(record, Reject) and record.reason == CUT_OFF:
        report.cut_off += 1
        _note_damage(report, member, ENDS_EARLY)


def _count_batch(posts: pa.RecordBatch, report: Report, tomorrow: float) -> None:
    instants = posts["created_at"].cast(pa.int64()).to_numpy()
    report.posts += len(instants)
    report.future += int((instants > tomorrow).sum())
    for month, count in zip(*(one.tolist() for one in np.unique(instants // MONTH, return_counts=True)), strict=True):
        report.months[month] = report.months.get(month, 0) + count


def _counted(record: Record, report: Report, member: str | None) -> Record:
    if isinstance(record, Reject):
        report.rejects += 1
        report.undecodable += record.reason == UNDECODABLE
        reason = f"{record.reason} (in {member})" if member else record.reason
        report.first_reject = report.first_reject or (record.position, reason)
        return record._replace(member=member)
    if not isinstance(record, Post | pa.RecordBatch):
        report.notices += 1
        report.binding += isinstance(record, Notice) and bool(record.post_id or record.user_id)
    return record
