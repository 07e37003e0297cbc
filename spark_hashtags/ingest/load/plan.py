"""Which files to read, and with which options, given what `source_files` records.

A stored post belongs to one *reading*: one version of a file, read with some options. Its `source` names that reading.

| The file | Its earlier reading |
|---|---|
| Is as it was | Stands |
| Has moved | Stands, under the new name |
| Is read another way | Is superseded: all of its posts go |
| Has other content | Is retired under a name of its own, and keeps the posts that the new version lacks |
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from spark_hashtags.ingest.files.lines import is_utf8
from spark_hashtags.ingest.files.listing import SourceFile, list_files
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.parse.formats import JSON_FORMATS
from spark_hashtags.ingest.reading import READER, ReadOptions
from spark_hashtags.ingest.settings import IngestSettings

Recorded = Mapping[str, Any]  # a row of source_files
Listing = dict[str, list[SourceFile]]  # by role
REPLACED = "replaced"  # the status of a retired reading
_JSON_FORMATS = {known.name for known in JSON_FORMATS}


@dataclass(frozen=True)
class Wanted:
    """A file that has to be read."""

    file: SourceFile
    role: str
    options: ReadOptions
    supersedes: Recorded | None = None  # an earlier reading of the same content
    succeeds: Recorded | None = None  # the reading of the content that the file had before, under its retired name

    @property
    def options_json(self) -> str:
        return orjson.dumps(self.options.given()).decode()


@dataclass
class IngestPlan:
    recorded: list[Recorded]  # the rows of source_files, under their new names
    wanted: list[Wanted] = field(default_factory=list)
    renames: dict[str, str] = field(default_factory=dict)  # of sources, from old to new
    unchanged: list[Recorded] = field(default_factory=list)  # the listed files that are not read again
    moved: int = 0
    retired_names: frozenset[str] = frozenset()  # those that are already in use

    def retire(self, row: Recorded, stored_as: str) -> Recorded:
        """Give a reading, whose posts have the source `stored_as`, a name of its own. Returns its new row."""
        name = f"{row['source']}#{row['modified_at']:%Y-%m-%dT%H:%M:%S}"
        while name in self.retired_names:
            name += "+"
        self.renames[stored_as] = name
        self.recorded.append({**row, "source": name, "status": REPLACED})
        return self.recorded[-1]


def find_files(settings: IngestSettings, warehouse: str) -> Listing:
    """The files that the flags name. It needs no Spark, so a job can call it first and fail at once."""
    named = {contents.POSTS: settings.input, contents.FOLLOWS: settings.follows, contents.USERS: settings.users}
    listing = {
        role: list_files([paths] if isinstance(paths, str) else paths, warehouse)
        for role, paths in named.items()
        if paths
    }
    lists = {file.name for role, files in listing.items() if role != contents.POSTS for file in files}
    if contents.POSTS in listing:  # the lists may lie among the posts
        listing[contents.POSTS] = [file for file in listing[contents.POSTS] if file.name not in lists]
    return listing


def modified_at(file: SourceFile) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=file.modified)


def make_plan(listing: Listing, settings: IngestSettings, recorded: Sequence[Recorded]) -> IngestPlan:
    plan = IngestPlan([row for row in recorded if row["role"] != contents.POSTS])
    plan.retired_names = frozenset(row["source"] for row in recorded if row["status"] == REPLACED)
    readings = {row["source"]: row for row in recorded if row["role"] == contents.POSTS}
    _plan_posts(plan, listing.get(contents.POSTS, []), settings.read_options, readings)
    for role in (contents.FOLLOWS, contents.USERS):  # a list replaces the one before it, whole
        files, rows = listing.get(role, []), {row["source"]: row for row in recorded if row["role"] == role}
        given = ReadOptions(encoding=settings.encoding)
        same = [rows[file.name] for file in files if _is_untouched(file, rows.get(file.name))]
        if len(same) == len(files) == len(rows) and not any(_affects(_with_flags(row, given), row) for row in same):
            plan.unchanged += same
        else:
            plan.wanted += [Wanted(file, role, given) for file in files]
    return plan


def _plan_posts(
    plan: IngestPlan, files: Sequence[SourceFile], given: ReadOptions, readings: dict[str, Recorded]
) -> None:
    earlier = {file.name: readings[file.name] for file in files if _is_untouched(file, readings.get(file.name))}
    by_size = _by_size(readings.values())
    elsewhere = _by_size(row for name, row in readings.items() if name not in earlier)
    # A file's own earlier reading comes first, so that a copy of it cannot claim that.
    for file in sorted(
        (file for file in files if file.name not in earlier), key=lambda file: file.name not in readings
    ):
        if row := _same_content(file, elsewhere[file.size]):
            elsewhere[file.size].remove(row)
            earlier[file.name] = row

    plan.renames = {row["source"]: name for name, row in earlier.items() if row["source"] != name}
    plan.moved, claimed = len(plan.renames), {row["source"] for row in earlier.values()}
    overwritten = {file.name for file in files if file.name in readings and file.name not in claimed}
    plan.recorded += [row for name, row in readings.items() if name not in claimed and name not in overwritten]
    retired = {name: plan.retire(readings[name], name) for name in sorted(overwritten)}

    for file in files:
        if row := earlier.get(file.name):
            plan.recorded.append(row := {**row, "source": file.name})
            options = _with_flags(row, given)
            if _is_untouched(file, row) and not _affects(options, row):
                plan.unchanged.append(row)
            else:
                plan.wanted.append(Wanted(file, contents.POSTS, options, supersedes=row))
        elif row := retired.get(file.name):
            # Saving it again may have changed its encoding and its dates, but not what its times and columns mean.
            options = replace(
                _with_flags(row, given), encoding=given.encoding, format=given.format, date_order=given.date_order
            )
            plan.wanted.append(Wanted(file, contents.POSTS, options, succeeds=row))
        else:
            twin = _likely_original(file, by_size[file.size])  # a copy is read as its original was
            plan.wanted.append(Wanted(file, contents.POSTS, _with_flags(twin, given) if twin else given))


def _is_untouched(file: SourceFile, row: Recorded | None) -> bool:
    return (
        row is not None
        and row["status"] != REPLACED
        and (row["size"], row["modified_at"]) == (file.size, modified_at(file))
    )


def _by_size(rows: Iterable[Recorded]) -> dict[int, list[Recorded]]:
    found = defaultdict(list)
    for row in rows:
        found[row["size"]].append(row)
    return found


def _same_content(file: SourceFile, rows: Sequence[Recorded]) -> Recorded | None:
    """The one of these readings, of files of its size, that read this content."""
    if not rows:
        return None
    try:
        fingerprint = None if file.is_delta else file.fingerprint()
        rows = [row for row in rows if row["fingerprint"] in (None, fingerprint)]
        checksum = file.checksum() if any(row["checksum"] is not None for row in rows) and not file.is_delta else None
    except OSError:
        return None  # the task that reads it reports why

    def matches(row: Recorded) -> bool:
        if row["checksum"] is not None:
            return row["checksum"] == checksum
        # A Delta table has no checksum, and nor has a file that an earlier release read.
        has_its_name = posixpath.basename(row["source"]) == posixpath.basename(file.name)
        return row["modified_at"] == modified_at(file) and (row["fingerprint"] is not None or has_its_name)

    return min(
        filter(matches, rows),
        key=lambda row: (row["source"] != file.name, not _is_untouched(file, row), row["source"]),
        default=None,
    )


def _likely_original(file: SourceFile, rows: Sequence[Recorded]) -> Recorded | None:
    """Only flags are taken from it, so where there is no checksum the same ends will do."""
    if row := _same_content(file, rows):
        return row
    unsummed = [row for row in rows if row["checksum"] is None and row["fingerprint"] is not None]
    with suppress(OSError):
        return next((row for row in unsummed if row["fingerprint"] == file.fingerprint()), None)
    return None


def _options_of(row: Recorded) -> ReadOptions:
    return ReadOptions(**orjson.loads(row["options"]))


def _with_flags(row: Recorded, given: ReadOptions) -> ReadOptions:
    """A flag that is left out keeps its recorded value."""
    return replace(_options_of(row), **given.given())


def _affects(options: ReadOptions, row: Recorded) -> bool:
    """Whether these options, or today's rules, could give other posts than the recorded reading did."""
    if row["reader"] != READER:
        return True
    before, formats = _options_of(row), set((row["format"] or "").split(", "))
    flawed = bool(row["rejects"]) or row["status"] == "skipped"  # any flag might cure that
    differs = {
        "timezone": ((options.timezone or "UTC") != (before.timezone or "UTC"), row["timezone"] is not None),
        "date_order": (options.date_order != before.date_order, row["used_date_order"]),
        # Text that decodes as UTF-8 without a fault is UTF-8.
        "encoding": (
            options.encoding != before.encoding and not (is_utf8(options.encoding) and is_utf8(before.encoding)),
            not is_utf8(before.encoding),
        ),
        "columns": (options.columns != before.columns, not formats <= _JSON_FORMATS),
        "format": (options.format != before.format, formats != {options.format}),
        "author": (options.author != before.author, "author" in row["used_options"]),
        "keep": (options.keep != before.keep, True),
        "include_private": (
            bool(options.include_private) != bool(before.include_private),
            "include_private" in row["used_options"],
        ),
    }
    return any(changed and (matters or flawed) for changed, matters in differs.values())
