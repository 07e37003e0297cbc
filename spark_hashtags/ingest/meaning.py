"""From the values of a record, whatever its format, to a post."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from spark_hashtags.common import text_rules
from spark_hashtags.ingest import ids
from spark_hashtags.ingest.limits import MAX_NAME_CHARS, MAX_TEXT_CHARS
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import BadRecordError, Fields, Interaction, Post, shown
from spark_hashtags.ingest.times import Clock

EDGE_FIELDS = {
    kind: (f"{kind}_user_id", f"{kind}_user_name", f"{kind}_post_id") for kind in ("repost", "reply", "quote")
}
FIELDS = (
    *("post_id", "user_id", "user_name", "created_at", "zone", "text", "hashtags"),
    *("followers", "followees", "mention_ids", "mention_names"),
    *("original_text", "original_hashtags"),
    *(name for names in EDGE_FIELDS.values() for name in names),
    "states_replies",  # the format marks replies, so an opening @name is no sign of one
)

Mention = tuple[str | None, str | None]  # user id, case-folded handle
_GROUPED_COUNT = re.compile(r"\d{1,3}(?:[,.\s]\d{3}){1,4}")


def build_post(fields: Fields, clock: Clock, report: Report) -> Post:
    """Check and convert a record's values. Raises `BadRecordError` if they make no post."""
    get = fields.get
    user_name = ids.handle(get("user_name"))
    user_id = _author(get("user_id"), user_name, report)
    try:
        post_id = ids.exact_id(get("post_id"))
    except ids.RoundedIdError:
        post_id = None
        report.note("rounded post ids were replaced by a hash of author, time and text")
    when = get("created_at")
    if when is None or when == "":
        raise BadRecordError("the post has no time")
    created_at = clock.read(when, ids.time_in_id(post_id), get("zone"))

    text, hashtags = _text(get("text")), get("hashtags")
    edges = {kind: _edge(kind, fields) for kind in EDGE_FIELDS if _gives(kind, fields)}
    if original_text := get("original_text"):
        repost = edges.get("repost")
        author = text_rules.reposted_handle(text) or (repost and repost[2])
        text, hashtags = repost_text(author, _text(original_text)), get("original_hashtags")
    return Post(
        post_id or ids.derived_post_id(user_id, created_at, text),
        user_id,
        user_name,
        created_at,
        text,
        distinct_hashtags(text_rules.find_hashtags(text) if hashtags is None else _tags(hashtags)),
        interactions(text, edges, _mentions(fields), bool(get("states_replies"))),
        _count(get("followers")),
        _count(get("followees")),
    )


def repost_text(author: str | None, original: str) -> str:
    """A repost reads as it does in bare text, but uncut."""
    return f"RT @{author}: {original}" if author else original


def distinct_hashtags(tags: Iterable[str]) -> list[str]:
    distinct = dict.fromkeys(map(text_rules.normalise_hashtag, tags))
    distinct.pop("", None)
    return list(distinct)


def interactions(
    text: str,
    stated: dict[str, Interaction | None],
    mentions: list[Mention] | None,
    states_replies: bool,
) -> list[Interaction]:
    """The edges that the file states, completed from the text. `mentions` is None if unstated."""
    repost = stated.get("repost")
    if repost and repost[1] and repost[2]:
        return [repost]
    if mentions is None:
        mentions = [(None, name.casefold()) for name in text_rules.find_mentions(text)]
    reposted = text_rules.reposted_handle(text)
    if repost or reposted:
        return [_completed(repost or ("repost", None, None, None), reposted, mentions)]

    edges = []
    reply = stated.get("reply")
    if reply and reply[1] and reply[2]:
        edges.append(reply)
    elif reply or not states_replies:
        opening = text_rules.replied_handle(text)
        if reply or opening:
            # A reply to oneself opens with somebody else's name, so a known id outranks the text.
            name = None if reply and reply[1] else opening
            reply = _completed(reply or ("reply", None, None, None), name, mentions)
            if reply[2] is None and opening and not any(user_id for user_id, _ in mentions):
                mentions = mentions[1:]
            edges.append(reply)
    if quote := stated.get("quote"):
        edges.append(quote)
    for user_id, name in dict.fromkeys(mentions):
        answered = reply and ((user_id and user_id == reply[1]) or (name and name == reply[2]))
        if (user_id or name) and not answered:
            edges.append(("mention", user_id, name, None))
    return edges


def _completed(edge: Interaction, name: str | None, mentions: list[Mention]) -> Interaction:
    """Fill in the target's id or handle from the mention of the same user."""
    kind, user_id, user_name, post_id = edge
    user_name = user_name or (name and name.casefold())
    for mention_id, mention_name in mentions:
        if (user_id and mention_id == user_id) or (user_name and mention_name == user_name):
            return kind, user_id or mention_id, user_name or mention_name, post_id
    return kind, user_id, user_name, post_id


def _author(raw_id: object, name: str | None, report: Report) -> str:
    try:
        user_id = ids.exact_id(raw_id)
    except ids.RoundedIdError:
        if name is None:
            raise
        user_id = None
        report.note("authors with rounded ids are known by their names")
    if user_id:
        return user_id
    if name is None:
        raise BadRecordError("the post has no author")
    return unicodedata.normalize("NFKC", name).casefold()


def _text(value: object) -> str:
    if value is None:
        raise BadRecordError("the post has no text")
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise BadRecordError(f"expected the post's text, found {shown(value)}")
    text = str(value)
    if len(text) > MAX_TEXT_CHARS:
        raise BadRecordError(f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters")
    return text_rules.clean_text(text)


def _tags(values: object) -> list[str]:
    return [tag for tag in _items(values) if isinstance(tag, str) and len(tag) <= MAX_NAME_CHARS]


def _gives(kind: str, fields: Fields) -> bool:
    user_id, user_name, post_id = EDGE_FIELDS[kind]
    return bool(fields.get(user_id) or fields.get(user_name) or fields.get(post_id))


def _edge(kind: str, fields: Fields) -> Interaction | None:
    user_id, user_name, post_id = map(fields.get, EDGE_FIELDS[kind])
    target = (*_mention(user_id, user_name), _target_id(post_id))
    return (kind, *target) if any(target) else None


def _mentions(fields: Fields) -> list[Mention] | None:
    user_ids, names = fields.get("mention_ids"), fields.get("mention_names")
    if user_ids is None and names is None:
        return None
    return [_mention(*pair) for pair in zip_longest(_items(user_ids), _items(names))]


def _mention(user_id: object, name: object) -> Mention:
    found = ids.handle(name)
    return _target_id(user_id), found and found.casefold()


def _target_id(value: object) -> str | None:
    found = ids.id_or_none(value)
    return None if found in ("0", "-1") else found  # how exports mark none, or a closed account


def _items(values: object) -> Sequence[object]:
    return values if isinstance(values, list) else ()


def _count(value: object) -> int | None:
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
