"""X's own web app: the pages of its GraphQL API, as twscrape and twikit get them, and Zeeschuimer's records."""

from collections.abc import Iterator
from typing import Any

from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, at, link
from spark_hashtags.ingest.parse.formats.twitter_v1 import LAYOUT as V1_LAYOUT
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import BadRecordError, Fields, Notice

_TWEET = FieldPaths(
    post_id="rest_id",
    user_id="legacy.user_id_str|core.user_results.result.rest_id",
    first_post_id="edit_control.initial_tweet_id",
)
_USER = FieldPaths(
    user_name="core.screen_name|legacy.screen_name|screen_name",
    protected="privacy.protected|legacy.protected|protected",
    account_created_at="legacy.created_at|core.created_at|created_at",
    followers="legacy.followers_count|relationship_counts.followers|followers_count",
    followees="legacy.friends_count|relationship_counts.following|friends_count",
)
_TARGETS = {"repost": "legacy.retweeted_status_result.result", "quote": "quoted_status_result.result"}
_WITH_CONTENT = ("Tweet", "TweetWithVisibilityResults")
_WITHOUT_CONTENT = ("TweetTombstone", "TweetUnavailable")


def _tweet(result: object) -> Any:
    """The tweet, which has a wrapper if its visibility is limited. None for anything else."""
    return next((one for one in (result, at(result, "tweet")) if at(one, "legacy.full_text") is not None), None)


def _fields(tweet: JsonObject) -> Fields:
    """`legacy` is a v1.1 tweet without its user. A long post has its whole text and entities in a note."""
    legacy, note = tweet["legacy"], at(tweet, "note_tweet.note_tweet_results.result")
    if at(note, "text"):
        legacy = legacy | {"full_text": note["text"], "entities": note.get("entity_set")}
    user = at(tweet, "core.user_results.result") or at(tweet, "core.user_result.result") or tweet.get("user")
    return V1_LAYOUT.extract(legacy) | _TWEET.extract(tweet) | _USER.extract(user)


def _read(record: JsonObject, reading: Reading) -> Fields | Notice | None:
    if not (tweet := _tweet(record) or _tweet(record.get("data"))):
        if str(record.get("__typename")) in _WITH_CONTENT:
            raise BadRecordError("X left out the post's content")
        return Notice() if str(record.get("__typename")) in _WITHOUT_CONTENT else None
    fields = _fields(tweet) | {"states_replies": True, "is_advert": record.get("promoted") is True}
    for kind, path in _TARGETS.items():
        if target := _tweet(at(tweet, path)):
            link(fields, kind, _fields(target))
    return fields


def _within(page: object) -> Iterator[JsonObject]:
    """Each query nests its tweets differently, so they are searched for."""
    pending: list[tuple[object, bool]] = [(page, False)]
    while pending:
        value, is_advert = pending.pop()
        if tweet := _tweet(value):
            yield tweet | {"promoted": True} if is_advert else tweet
        elif isinstance(value, dict) and str(value.get("__typename")) in _WITH_CONTENT + _WITHOUT_CONTENT:
            yield value
        elif isinstance(value, dict):
            pending += ((inner, is_advert or bool(value.get("promotedMetadata"))) for inner in reversed(value.values()))
        elif isinstance(value, list):
            pending += ((inner, is_advert) for inner in reversed(value))


def _unpack(page: JsonObject) -> list[Any] | None:
    data = page.get("data")
    return (list(_within(data)) or None) if isinstance(data, dict) and "text" not in data else None


FORMAT = JsonFormat("graphql", _read, _unpack)
