"""snscrape's JSON lines, in the layouts of 2020 to 2023; twscrape writes the same."""

from __future__ import annotations

from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonFormat, JsonObject, link
from spark_hashtags.ingest.reading import Reading
from spark_hashtags.ingest.records import Fields

_LAYOUT = FieldPaths(
    post_id="id_str|id",
    user_id="user.id_str|user.id",
    user_name="user.username",
    created_at="date",
    text="rawContent|content",
    hashtags="hashtags",
    links="links[].url|outlinks",
    language="lang",
    mention_ids="mentionedUsers[].id",
    mention_names="mentionedUsers[].username",
    protected="user.protected",
    account_created_at="user.created",
    followers="user.followersCount",
    followees="user.friendsCount",
    reply_post_id="inReplyToTweetId",
    reply_user_id="inReplyToUser.id",
    reply_user_name="inReplyToUser.username",
)


def _read(record: JsonObject, reading: Reading) -> Fields | None:
    if not isinstance(record.get("user"), dict) or not record.keys() & {"rawContent", "content"}:
        return None
    fields = _LAYOUT.extract(record) | {"states_replies": "inReplyToTweetId" in record}
    for kind, key in (("repost", "retweetedTweet"), ("quote", "quotedTweet")):
        if record.get(key):
            link(fields, kind, _LAYOUT.extract(record[key]))
    return fields


FORMAT = JsonFormat("snscrape", _read)
