"""Reading files of drafts: posts that need no time and no author, and are not stored."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from spark_hashtags.errors import UserError
from spark_hashtags.ingest.files.listing import SourceFile
from spark_hashtags.ingest.load import accounting
from spark_hashtags.ingest.load.accounting import Account
from spark_hashtags.ingest.load.plan import Wanted
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.posts import build_post
from spark_hashtags.ingest.normalise.times import Clock
from spark_hashtags.ingest.parse import contents
from spark_hashtags.ingest.reader import Split, read_split
from spark_hashtags.ingest.reading import ReadOptions, Report
from spark_hashtags.ingest.records import BadRecordError, Post, Record

MAX_DRAFTS = 200_000
NOBODY = "(no author)"


def read_drafts(
    files: list[SourceFile], options: ReadOptions, author: str | None, now: datetime
) -> tuple[list[Post], list[Account]]:
    """A draft without a time gets `now`, and one without an id `draft-N`, for the Nth record of the files."""
    options = replace(options, author=_named(author), default_time=now.isoformat())
    accounts = [Account(Wanted(file, contents.POSTS, options)) for file in files]
    drafts: list[Post] = []
    for number, post in enumerate(_records(accounts), 1):
        if not isinstance(post, Post):
            continue
        if len(drafts) == MAX_DRAFTS:
            raise UserError(f"There are over {MAX_DRAFTS:,} drafts. Split them, or ingest them and give --untagged.")
        has_id = post.post_id != ids.derived_post_id(post.user_id, post.created_at, post.text)
        drafts.append(post if has_id else post._replace(post_id=f"draft-{number}"))
    accounting.check(accounts, None)
    for account in accounts:  # a draft needs no author
        account.report.notes = [note for note in account.report.notes if "(--author)" not in note]
    if not drafts:
        causes = str(accounting.no_posts(accounts)).replace("--input holds no posts", "--drafts holds no drafts")
        raise UserError(
            f"{causes}\nThe least that will do is a header `text`, and below it each draft in double quotes."
        )
    return drafts, accounts


def typed_draft(text: str, author: str | None, now: datetime) -> Post:
    fields = {"post_id": "1", "user_name": _named(author), "created_at": now.isoformat(), "text": text}
    try:
        return build_post(fields, Clock(None, None, lambda _: None), Report())
    except BadRecordError as error:
        raise UserError(f"Cannot suggest hashtags: {error}.") from None


def _named(author: str | None) -> str:
    return (author or "").strip().removeprefix("@") or NOBODY


def _records(accounts: list[Account]) -> Iterator[Record]:
    for account in accounts:
        if account.wanted.file.is_delta:
            raise UserError(f"{account.source} is a Delta table. Export its drafts to a file, such as Parquet.")
        yield from read_split(Split(account.wanted.file, account.wanted.options), account.report)
