"""`ingest --dry-run`: how a sample of the files would be read. It needs no engine, and writes nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime

from spark_hashtags.ingest import summary
from spark_hashtags.ingest.load import accounting
from spark_hashtags.ingest.load.accounting import Account, counted
from spark_hashtags.ingest.load.plan import Listing, make_plan
from spark_hashtags.ingest.normalise.times import SECOND
from spark_hashtags.ingest.reader import Split, read_split
from spark_hashtags.ingest.records import Post
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.runtime.console import Console

_FILES, _RECORDS, _POSTS_SHOWN, _TEXT_CHARS = 50, 500, 5, 70


def preview(listing: Listing, settings: IngestSettings, warehouse: str, console: Console) -> None:
    """Raises the error that would stop a real run, if the sample shows it."""
    accounts, posts = [], []
    for account, found in _read_sample(listing, settings):
        accounts.append(account)
        posts.append(found[:_POSTS_SHOWN])
    files = counted(sum(map(len, listing.values())), "file")
    console.say(f"A dry run on the first {_RECORDS} records of {len(accounts):,} of {files}. Nothing is written.")
    for line in summary.totals(accounts):
        console.say(line)
    in_turn = [one[place] for place in range(_POSTS_SHOWN) for one in posts if place < len(one)]
    if in_turn:
        console.table(["author", "time (UTC)", "language", "hashtags", "text"], list(map(_row, in_turn[:_POSTS_SHOWN])))
    for line in summary.warnings(accounts):
        console.warn(line)
    if tables := [file.name for files in listing.values() for file in files if file.is_delta]:
        console.warn(f"{tables[0]} is a Delta table, which only a real run reads.")
    accounting.check(accounts, settings.max_rejects)
    if settings.input and not (in_turn or tables or any(one.report.binding for one in accounts)):
        raise accounting.no_posts(accounts, settings.command(warehouse))


def _read_sample(listing: Listing, settings: IngestSettings) -> Iterator[tuple[Account, list[Post]]]:
    """Files spread evenly over each flag's list."""
    spread = {role: files[:: -(-len(files) // _FILES)] for role, files in listing.items() if files}
    for wanted in make_plan(spread, settings, []).wanted:
        if not wanted.file.is_delta:
            account = Account(wanted)
            records = read_split(Split(wanted.file, wanted.options, wanted.role), account.report, _RECORDS)
            posts = [record for record in records if isinstance(record, Post)]
            account.duplicates = len(posts) - len({post.post_id for post in posts})
            yield account, posts


def _row(post: Post) -> list[str]:
    time, text = datetime.fromtimestamp(post.created_at // SECOND, UTC), " ".join(post.text.split())
    tags, shortened = (
        " ".join(f"#{tag}" for tag in post.hashtags),
        text[:_TEXT_CHARS] + "..." * (len(text) > _TEXT_CHARS),
    )
    return [post.user_name or post.user_id, f"{time:%Y-%m-%d %H:%M}", post.language or "", tags, shortened]
