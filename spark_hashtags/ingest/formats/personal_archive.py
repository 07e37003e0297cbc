"""The archive that Twitter gives an account's owner: `tweets.js`, or `tweet.js` before 2022."""

from __future__ import annotations

from spark_hashtags.ingest import ids
from spark_hashtags.ingest.formats.layout import FieldPaths, JsonFormat, JsonObject
from spark_hashtags.ingest.formats.twitter_v1 import tweet_fields
from spark_hashtags.ingest.json_values import opening_length, parse
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import BadRecordError, Fields, Notice

ACCOUNT_FILE = "account.js"
_ACCOUNT = FieldPaths(user_id="account.accountId", user_name="account.username")


def read_owner(account_file: bytes) -> Fields | None:
    """The id and handle in `account.js`, the only file that says whose tweets these are."""
    try:
        accounts = parse(account_file[opening_length(account_file) :])
    except BadRecordError:
        return None
    return (_ACCOUNT.extract(accounts[0]) or None) if accounts and type(accounts) is list else None


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    tweet = record.get("tweet")
    if not isinstance(tweet, dict):
        # Before 2019 the tweets had no wrapper.
        if not {"full_text", "id_str", "display_text_range"} <= record.keys():
            return None
        tweet = record
    if "full_text" not in tweet and "text" not in tweet:
        return None
    fields = tweet_fields(tweet)
    if "deleted_at" in tweet:
        return Notice(ids.exact_id(fields.get("post_id")))
    if "user_id" in fields:
        return fields
    if reading.owner is None:
        # From the content, so that it survives a move and differs between two people's archives.
        reading.owner = {"user_id": f"archive:{ids.id_or_none(fields.get('post_id'))}"}
        reading.report.note(
            f"the author is unknown without {ACCOUNT_FILE} beside it, and has an id that begins with archive:"
        )
    return fields | reading.owner | {"states_replies": True}


FORMAT = JsonFormat("personal-archive", _read)
