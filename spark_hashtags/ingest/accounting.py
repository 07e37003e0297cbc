"""What became of each file: its row in `source_files`, the checks that can refuse a run, and the summary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from spark_hashtags.errors import UserError
from spark_hashtags.ingest import contents
from spark_hashtags.ingest.plan import Wanted, modified_at
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.settings import DEFAULT_MAX_REJECTS

_FILES_NAMED = 5
# Fewer undecodable records than this are damage; more mean that the file has another encoding.
_STRAY_BYTES_SHARE = 0.001


@dataclass
class Account:
    wanted: Wanted
    report: Report = field(default_factory=Report)
    duplicates: int = 0
    deleted: int = 0

    @property
    def source(self) -> str:
        return self.wanted.file.name

    @property
    def skipped(self) -> bool:
        return self.report.records == 0

    @property
    def stands(self) -> bool:
        """False where new flags make nothing of a file that was read before, which is then left as it was."""
        earlier = self.wanted.supersedes
        return not (earlier and earlier["posts"] + earlier["duplicates"] and not self.report.posts)

    @property
    def notes(self) -> list[str]:
        report = self.report
        if self.skipped:
            return [report.notes[0] if report.truncated else report.skip_reason or "it has no records"]
        others = [f"{report.skipped_members:,} of its members hold no tweets"] if report.skipped_members else []
        return report.notes + others

    def row(self, run_id: str) -> dict[str, object]:
        report, wanted = self.report, self.wanted
        return {
            "source": self.source,
            "role": wanted.role,
            "status": "skipped" if self.skipped else "truncated" if report.truncated else "read",
            "format": None if self.skipped else ", ".join(sorted(report.formats)) or None,
            "records": report.records,
            "posts": report.posts - self.duplicates,
            "duplicates": self.duplicates,
            "notices": report.notices,
            "rejects": report.rejects,
            "deleted": self.deleted,
            "timezone": (wanted.options.timezone or "UTC") if report.used_zone else None,
            "notes": self.notes,
            "size": wanted.file.size,
            "modified_at": modified_at(wanted.file),
            "options": wanted.options_json,
            "run_id": run_id,
            "fingerprint": report.fingerprint,
            "used_date_order": report.used_date_order,
        }


def check(accounts: Sequence[Account], max_rejects: float | None) -> None:
    """Refuse the run, before anything is written, if a file cannot be trusted as read."""
    for account in accounts:
        report, source = account.report, account.source
        if report.error:
            raise UserError(f"Cannot read {source}: {report.error}.")
        if max_rejects is None and report.undecodable > _STRAY_BYTES_SHARE * report.records:
            raise UserError(
                f"{source} is not {account.wanted.options.encoding or 'UTF-8'} text: {report.undecodable:,} of its "
                f"{report.records:,} records do not decode. Name its encoding with --encoding, such as cp1252 or "
                "mac-roman, or let those records go with --max-rejects."
            )
    limit = DEFAULT_MAX_REJECTS if max_rejects is None else max_rejects
    for role in (contents.POSTS, contents.FOLLOWS, contents.USERS):
        group = [account for account in accounts if account.wanted.role == role]
        if group and role != contents.POSTS and all(account.skipped for account in group):
            raise UserError(f"Cannot use --{role} {group[0].source}: {group[0].notes[0]}.")
        # The last record of a cut file is expected to be broken, unless no reject at all is allowed.
        rejects = sum(account.report.rejects - account.report.cut_off * bool(limit) for account in group)
        records = sum(account.report.records for account in group)
        if rejects > limit * records:
            worst = max(group, key=lambda account: account.report.rejects)
            raise UserError(
                f"{rejects:,} of {records:,} records were rejected, more than the share {limit:g} that --max-rejects "
                f"allows. {_rejects_of(worst)}. Correct the files or the flags, or raise --max-rejects."
            )


def no_posts(accounts: Sequence[Account]) -> UserError:
    causes = [
        f"{one.source}: {one.notes[0] if one.skipped else 'it holds only notices'}"
        if not one.report.rejects
        else _rejects_of(one)
        for one in accounts
        if one.wanted.role == contents.POSTS
    ]
    causes.sort(key=lambda cause: "--" not in cause)  # first those that a flag would cure
    lines = [*causes[:_FILES_NAMED], *_more(len(causes))]
    return UserError("\n  ".join(["--input holds no posts. docs/ingest.md lists the formats that are read.", *lines]))


def totals(accounts: Sequence[Account]) -> Iterator[str]:
    """A line for the posts, and one for each list."""
    files = [account for account in accounts if account.wanted.role == contents.POSTS and not account.skipped]
    if files:
        duplicates = sum(account.duplicates for account in files)
        report = Report()
        for account in files:
            report.extend(account.report)
        formats = ", ".join(sorted(report.formats))
        yield (
            f"Read {report.records:,} records from {counted(len(files), 'file')} ({formats}): "
            f"{report.posts - duplicates:,} posts, {duplicates:,} duplicates, {report.notices:,} notices, "
            f"{report.rejects:,} rejects."
        )
    for role in (contents.FOLLOWS, contents.USERS):
        if rows := sum(account.report.notices for account in accounts if account.wanted.role == role):
            yield f"Read {rows:,} rows of {role}."


def warnings(accounts: Sequence[Account]) -> Iterator[str]:
    """What was skipped, cut, rejected or assumed, with a few files named for each."""
    skipped = [f"Skipped {one.source}: {one.notes[0]}." for one in accounts if one.skipped]
    skipped.sort(key=lambda line: "--" not in line)
    read = [account for account in accounts if not account.skipped]
    cut = [f"{one.source} is truncated; its readable part was kept." for one in read if one.report.truncated]
    worst_first = sorted(read, key=lambda account: -account.report.rejects)
    rejected = [f"{_rejects_of(one)}." for one in worst_first if one.report.rejects > one.report.cut_off]
    for lines in (skipped, cut, rejected):
        yield from lines[:_FILES_NAMED]
        yield from _more(len(lines))
    noted = defaultdict(list)
    for account in read:
        for note in account.notes:
            noted[note].append(account.source)
    noted.pop("it ends early", None)
    for note, (first, *others) in list(noted.items())[: 4 * _FILES_NAMED]:
        yield f"{first}{' and ' + counted(len(others), 'other file') if others else ''}: {note}."


def _rejects_of(account: Account) -> str:
    position, reason = account.report.first_reject or (0, "")
    rejects = counted(account.report.rejects, "reject")
    return f"{account.source} has {rejects}, the first on line {position:,}: {reason}"


def _more(count: int) -> list[str]:
    return [f"The same goes for {counted(count - _FILES_NAMED, 'other file')}."] if count > _FILES_NAMED else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
