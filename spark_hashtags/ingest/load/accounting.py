"""What became of each file: its row in `source_files`, and the checks that can refuse a run."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.load.plan import Wanted, modified_at
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reading import READER, Report
from spark_hashtags.ingest.settings import DEFAULT_MAX_REJECTS

FILES_NAMED = 5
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
        return not (
            earlier and earlier["posts"] + earlier["duplicates"] and not self.report.posts + self.report.notices
        )

    @property
    def notes(self) -> list[str]:
        report = self.report
        if self.skipped:
            return [report.notes[0] if report.truncated else report.skip_reason or "it has no records"]
        others = [f"{report.skipped_members:,} of its members hold no tweets"] if report.skipped_members else []
        others += [f"{report.unread:,} bytes in and after damage were not read"] if report.unread else []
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
            "checksum": report.checksum,
            "used_date_order": report.used_date_order,
            "reader": READER,
            "layouts": report.layouts,
            "cut_posts": report.cut_posts,
            "used_options": sorted(report.used_options),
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
                f"allows. {rejects_of(worst)}. Correct the files or the flags, or raise --max-rejects."
            )


def no_posts(accounts: Sequence[Account], command: Sequence[str] = ()) -> UserError:
    """`command` is the one that was run, to which the flags that a file needs are added."""
    files = [one for one in accounts if one.wanted.role == contents.POSTS]
    files.sort(key=lambda one: not one.report.advice)  # first those that a flag would cure
    lines = [
        rejects_of(one)
        if one.report.rejects
        else f"{one.source}: {one.notes[0] if one.notes else 'it holds only notices'}"
        for one in files[:FILES_NAMED]
    ]
    lines += more_files(len(files))
    if command and files and files[0].report.advice:
        lines += [
            "If those are the right columns and names, run:",
            f"  {shlex.join([*command, *files[0].report.advice])}",
        ]
    return UserError("\n  ".join(["--input holds no posts. docs/ingest.md lists the formats that are read.", *lines]))


def rejects_of(account: Account) -> str:
    position, reason = account.report.first_reject or (0, "")
    rejects = counted(account.report.rejects, "reject")
    return f"{account.source} has {rejects}, the first on line {position:,}: {reason}"


def more_files(count: int) -> list[str]:
    return [f"The same goes for {counted(count - FILES_NAMED, 'other file')}."] if count > FILES_NAMED else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
