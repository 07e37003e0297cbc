"""What ingest tells the user: counts, the columns of each table, and warnings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spark_hashtags.ingest.files.stream import ENDS_EARLY
from spark_hashtags.ingest.load.accounting import FILES_NAMED, Account, counted, more_files, rejects_of
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import shown

_FAR_MONTHS, _FAR_SHARE = 12, 0.01


def totals(accounts: Sequence[Account]) -> Iterator[str]:
    """A line for the posts, and one for each list."""
    if files := _of_posts(accounts):
        duplicates, report = sum(account.duplicates for account in files), _combined(files)
        formats = ", ".join(sorted(report.formats))
        yield (
            f"Read {report.records:,} records from {counted(len(files), 'file')} ({formats}): "
            f"{report.posts - duplicates:,} posts, {duplicates:,} duplicates, {report.notices:,} notices, "
            f"{report.rejects:,} rejects."
        )
        yield from _layouts(files)
    for role in (contents.FOLLOWS, contents.USERS):
        if rows := sum(account.report.notices for account in accounts if account.wanted.role == role):
            yield f"Read {rows:,} rows of {role}."


def warnings(accounts: Sequence[Account]) -> Iterator[str]:
    """What was skipped, cut, rejected or assumed, with a few files named for each."""
    curable_first = sorted(accounts, key=lambda one: not one.report.advice)
    skipped = [f"Skipped {one.source}: {one.notes[0]}." for one in curable_first if one.skipped]
    read = [account for account in accounts if not account.skipped]
    cut = [f"{one.source} is truncated; its readable part was kept." for one in read if one.report.truncated]
    worst_first = sorted(read, key=lambda account: -account.report.rejects)
    rejected = [f"{rejects_of(one)}." for one in worst_first if one.report.rejects > one.report.cut_off]
    for lines in (skipped, cut, rejected):
        yield from lines[:FILES_NAMED]
        yield from more_files(len(lines))
    noted = defaultdict(list)
    for account in read:
        for note in account.notes:
            noted[note].append(account.source)
    noted.pop(ENDS_EARLY, None)
    for note, sources in list(noted.items())[: 4 * FILES_NAMED]:
        yield f"{_naming(sources)}: {note}."
    yield from _doubts(_of_posts(accounts))


def _of_posts(accounts: Sequence[Account]) -> list[Account]:
    return [account for account in accounts if account.wanted.role == contents.POSTS and not account.skipped]


def _combined(accounts: Sequence[Account]) -> Report:
    report = Report()
    for account in accounts:
        report.extend(account.report)
    return report


def _naming(sources: list[str]) -> str:
    first, *others = sources
    return f"{first} and {counted(len(others), 'other file')}" if others else first


def _layouts(accounts: Sequence[Account]) -> Iterator[str]:
    sources = defaultdict(list)
    for account in accounts:
        for layout in account.report.layouts:
            sources[layout].append(account.source)
    for layout, names in list(sources.items())[:FILES_NAMED]:
        yield f"Columns of {_naming(names)}: {layout}."
    if len(sources) > FILES_NAMED:
        yield f"source_files.layouts has {counted(len(sources) - FILES_NAMED, 'more layout')}."


def _doubts(accounts: Sequence[Account]) -> Iterator[str]:
    """What is odd about the posts of all files together."""
    report = _combined(accounts)
    if report.cut_posts:
        yield f"The files hold only the start of {counted(report.cut_posts, 'post')}, whose last hashtags may be lost."
    if report.future:
        first = next(one.source for one in accounts if one.report.future)
        yield f"{counted(report.future, 'post')} dated after today, the first in {first}."
    if far := _far_months(report.months):
        first = next(one.source for one in accounts if not far.isdisjoint(one.report.months))
        count = counted(sum(report.months[month] for month in far), "post")
        yield f"{count} dated over a year from all the rest, the first in {first}."
    for name in sorted({name for one in accounts for name in one.wanted.options.keep} - set(report.kept)):
        yield f"No post has a value in the column {shown(name)} of --keep."


def _far_months(months: dict[int, int]) -> set[int]:
    """The months of a few posts that a long gap parts from the others."""
    order, total = sorted(months), sum(months.values())
    cuts = [place for place, (a, b) in enumerate(pairwise(order), 1) if b - a > _FAR_MONTHS]
    ends = (end for cut in cuts for end in (order[:cut], order[cut:]))
    few = max(_FAR_SHARE * total, total >= 10)
    return {month for end in ends if sum(map(months.__getitem__, end)) <= few for month in end}
