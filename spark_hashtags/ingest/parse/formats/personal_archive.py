"""The archive that Twitter gives an account's owner: `tweets.js`, or `tweet.js` before 2022."""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Mapping

from spark_hashtags.common.text_rules import clean_text
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.times import SECOND, instant_or_none
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, objects
from spark_hashtags.ingest.parse.formats.twitter_v1 import tweet_fields
from spark_hashtags.ingest.parse.json_values import opening_length, parse
from spark_hashtags.ingest.reading import Reading, add_distinct
from spark_hashtags.ingest.records import BadRecordError, Fields, Notice

ACCOUNT_FILE = "account.js"  # the only file that says whose tweets these are
NOTES_FILE = "note-tweet.js"  # the whole text of long posts, which share only their time with the tweets
COMPANIONS = (ACCOUNT_FILE, NOTES_FILE)
_ACCOUNT = FieldPaths(user_id="account.accountId", user_name="account.username")
_OPENING_CHARS = 20


def read_companions(files: Mapping[str, bytes], reading: Reading) -> None:
    """Take in the files of COMPANIONS that lie beside the tweets."""
    reading.owner = next(filter(None, map(_ACCOUNT.extract, _records(files.get(ACCOUNT_FILE, b"")))), None)
    for note in _records(files.get(NOTES_FILE, b"")):
        _remember(note, reading)


def _records(content: bytes) -> Iterator[JsonObject]:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return objects(parse(content[opening_length(content) :]))
    except BadRecordError:
        return iter(())


def _remember(note: JsonObject, reading: Reading) -> None:
    text, second = at(note, "noteTweet.core.text"), _second(at(note, "noteTweet.createdAt"))
    if isinstance(text, str) and text and second:
        reading.long_texts.setdefault(second, []).append(text)


def _second(time: object) -> int | None:
    instant = instant_or_none(time)
    return instant and instant // SECOND


def _with_long_text(fields: Fields, reading: Reading) -> Fields:
    """A note lacks the names that open a reply, and its time can be a second from the tweet's."""
    second, cut = _second(fields.get("created_at")) or 0, clean_text(str(fields.get("text")))
    for text in (text for step in (0, -1, 1, -2, 2) for text in reading.long_texts.get(second + step, ())):
        if (start := cut.find(clean_text(text)[:_OPENING_CHARS].partition("http")[0])) >= 0:
            return fields | {"text": cut[:start] + text} | dict.fromkeys(("hashtags", "mention_ids", "mention_names"))
    return fields


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if "noteTweet" in record:
        _remember(record, reading)
        return Notice()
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
    if reading.long_texts:
        fields = _with_long_text(fields, reading)
    if "user_id" in fields:
        return fields
    if reading.owner is None:
        add_distinct(reading.report.used_options, "author")
    if reading.owner is None and reading.options.author:
        reading.owner = {"user_name": reading.options.author}
    if reading.owner is None:
        # From the content, so that it survives a move and differs between two people's archives.
        reading.owner = {"user_id": f"archive:{ids.id_or_none(fields.get('post_id'))}"}
        reading.report.note(
            f"without {ACCOUNT_FILE} beside it or --author, the author has an id that begins with archive:"
        )
    return fields | reading.owner | {"states_replies": True}


FORMAT = JsonFormat("personal-archive", _read)
