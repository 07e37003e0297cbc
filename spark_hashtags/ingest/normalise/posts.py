"""From the values of a record, whatever its format, to a post."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable

from spark_hashtags.common import text_rules
from spark_hashtags.common.languages import language_of
from spark_hashtags.ingest.limits import MAX_NAME_CHARS, MAX_TEXT_CHARS
from spark_hashtags.ingest.normalise import audience, edges, ids
from spark_hashtags.ingest.normalise.times import Clock, opening_time
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import BadRecordError, Fields, Post, shown

FIELDS = (
    *("post_id", "user_id", "user_name", "created_at", "zone", "text", "hashtags", "links", "language"),
    *("followers", "followees", "mention_ids", "mention_names"),
    *("original_text", "original_hashtags", "original_links"),
    *(name for names in edges.EDGE_FIELDS.values() for name in names),
    "states_replies",  # the format marks replies, so an opening @name is no sign of one
    "seen_at",  # when Bluesky's server first saw it
    "first_post_id",  # X gives each version of an edited post a new id
    "edited_at",
    "row_number",  # it tells apart posts that have neither id nor text
    "listed_hashtags",  # of a table's cell, which unlike `hashtags` may be empty for want of a list
    "joins_hashtags",  # the platform reads #a#b as two
    "alias_id",  # another id by which notices name it
    *("visibility", "protected", "opted_out", "original_withheld"),  # see `audience`
    *("is_bot", "is_advert", "account_created_at"),
    "extra",  # the columns of --keep
)
_HANDLE = re.compile(r"@?(?![\d.]+$)[\w.]{1,30}", re.ASCII)  # a hash in hexadecimal is longer
_DOMAIN = re.compile(r"[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}")
_GROUPED_COUNT = re.compile(r"\d{1,3}(?:[,.\s]\d{3}){1,4}")


def build_post(fields: Fields, clock: Clock, report: Report) -> Post:
    """Check and convert a record's values. Raises `BadRecordError` if they make no post."""
    get = fields.get
    user_id, user_name, by_handle = author_of(get("user_id"), get("user_name"), report)
    try:
        post_id = ids.exact_id(get("post_id"))
    except ids.RoundedIdError:
        post_id = None
        report.note("rounded post ids were replaced by a hash of author, time and text")
    created_at, edited_at = _created_at(fields, post_id, clock), _optional_time(get("edited_at"), clock)
    first_id = ids.id_or_none(get("first_post_id"))
    alias_id = get("alias_id")
    if first_id not in (None, post_id):  # it keeps this version's time, so that no text is dated before it was written
        alias_id = post_id
        post_id = first_id
        edited_at = created_at

    text, hashtags, links, stated = _text(get("text")), get("hashtags"), get("links"), edges.stated_edges(fields)
    domains = is_on_bluesky(user_id, user_name)
    listed = get("listed_hashtags")
    if original_text := get("original_text"):
        repost = stated.get("repost")
        author = text_rules.reposted_handle(text, domains) or (repost and repost[2])
        whole = text = repost_text(author, _text(original_text))
        listed = None
        hashtags, links = get("original_hashtags"), get("original_links")
    else:
        whole = text_rules.without_stump(text)
    is_shown = audience.may_be_shown(fields)
    return Post(
        post_id or ids.derived_post_id(user_id, created_at, text or _without_text(fields)),
        user_id,
        user_name,
        created_at,
        text,
        hashtags_of(hashtags, listed, text, whole, bool(get("joins_hashtags")), post_id),
        edges.interactions(whole, stated, edges.stated_mentions(fields), bool(get("states_replies")), domains),
        count_of(get("followers")),
        count_of(get("followees")),
        language_of(get("language"), text),
        distinct_links(links, text),
        edited_at,
        _extra(get("extra")),
        quotable=is_shown,
        indexable=is_shown,
        is_bot=get("is_bot") is True,
        by_handle=by_handle,
        alias_id=alias_id,
        account_created_at=opening_time(get("account_created_at")),
    )


def _without_text(fields: Fields) -> str:
    """What tells apart an author's posts of one second that have no text, such as the pictures of an album."""
    marks = (fields.get(name) for name in ("row_number", "hashtags", "listed_hashtags", "links"))
    return " ".join(str(mark) for mark in marks if mark)


def repost_text(author: str | None, original: str) -> str:
    """A repost reads as it does in bare text, but uncut."""
    return f"RT @{author}: {original}" if author else original


def distinct_hashtags(tags: Iterable[str]) -> list[str]:
    distinct = dict.fromkeys(map(text_rules.normalise_hashtag, tags))
    distinct.pop("", None)
    return list(distinct)


def distinct_links(stated: object, text: str) -> list[str]:
    """The file's addresses, which are expanded, or else those in the text."""
    if isinstance(stated, list) and all(isinstance(link, str) for link in stated):
        return list(dict.fromkeys(stated))
    return list(dict.fromkeys(text_rules.find_links(text)))


def hashtags_of(
    stated: object, listed: list[object] | None, text: str, whole: str, joined: bool, post_id: str | None
) -> list[str]:
    """The platform's own list, or else those of the text. `whole` is the text without its stump."""
    if stated is None and listed:
        # A tweet's list often covers only its first 140 characters, and there our rules are the platform's own.
        stated = [*text_rules.find_hashtags(whole), *listed] if ids.is_of_a_tweet(post_id) else listed
    if stated is None:
        return distinct_hashtags(text_rules.find_hashtags(whole, joined))
    named = (tag for tag in stated if isinstance(tag, str)) if isinstance(stated, list) else ()
    tags = distinct_hashtags(tag for tag in named if len(tag) <= MAX_NAME_CHARS and not tag.startswith("$"))
    if whole == text:
        return tags
    in_text, in_whole = (distinct_hashtags(text_rules.find_hashtags(one)) for one in (text, whole))
    return [tag for tag in tags if tag in in_whole or tag not in in_text]


def is_on_bluesky(user_id: str, user_name: str | None) -> bool:
    return user_id.startswith(ids.BLUESKY) or bool(user_name and "." in user_name and _DOMAIN.fullmatch(user_name))


def _created_at(fields: Fields, post_id: str | None, clock: Clock) -> int:
    """On Bluesky the client writes the time, so the server's stands where it is earlier or the client's is no time."""
    when, seen_at = fields.get("created_at"), _optional_time(fields.get("seen_at"), clock)
    try:
        if when is None or when == "":
            raise BadRecordError("the post has no time")
        created_at = clock.read(when, ids.time_in_id(post_id), fields.get("zone"))
    except BadRecordError:
        if other := seen_at or _optional_time(ids.time_in_key(post_id), clock):
            return other
        raise
    return min(created_at, seen_at) if seen_at else created_at


def _optional_time(value: object, clock: Clock) -> int | None:
    try:
        return clock.read(value) if value else None
    except BadRecordError:
        return None


def _extra(values: dict[str, object] | None) -> str | None:
    if not values:
        return None
    texts = {
        name: json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, dict | list | bool)
        else str(value)
        for name, value in values.items()
    }
    return json.dumps(texts, ensure_ascii=False)


def author_of(raw_id: object, raw_name: object, report: Report) -> tuple[str, str | None, bool]:
    """The author's id and handle, and whether the handle stands in for the id."""
    name = ids.handle(raw_name)
    user_id = ids.account_id(raw_id, name, report, "authors")
    if user_id and not name and _HANDLE.fullmatch(user_id):  # a column of ids holds handles
        return user_id.removeprefix("@"), user_id.removeprefix("@"), True
    if user_id:
        return user_id, name, False
    if name is None:
        raise BadRecordError("the post has no author")
    return unicodedata.normalize("NFKC", name).casefold(), name, True


def _text(value: object) -> str:
    if value is None:
        raise BadRecordError("the post has no text")
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise BadRecordError(f"expected the post's text, found {shown(value)}")
    text = str(value)
    if len(text) > MAX_TEXT_CHARS:
        raise BadRecordError(f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters")
    return text_rules.clean_text(text)


def count_of(value: object) -> int | None:
    """A follower count, where it is one; a post is worth keeping without it."""
    if value is None or isinstance(value, (dict, list)):
        return None
    text = str(value).strip()
    if _GROUPED_COUNT.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return int(number) if 0 <= number < 1e15 else None
