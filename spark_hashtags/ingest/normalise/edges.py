"""Whom a post reposts, answers, quotes or mentions."""

from collections.abc import Sequence
from itertools import zip_longest

from spark_hashtags.common import text_rules
from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.records import Fields, Interaction

EDGE_FIELDS = {
    kind: (f"is_{kind}", f"{kind}_user_id", f"{kind}_user_name", f"{kind}_post_id")
    for kind in ("repost", "reply", "quote")
}
_EDGE_NAMES = frozenset(name for names in EDGE_FIELDS.values() for name in names)
Mention = tuple[str | None, str | None]  # user id, case-folded handle


def stated_edges(fields: Fields) -> dict[str, Interaction | None]:
    """A flag such as `is_repost` states an edge whose target may be unknown."""
    edges: dict[str, Interaction | None] = {}
    for kind, names in EDGE_FIELDS.items() if not _EDGE_NAMES.isdisjoint(fields) else ():
        flag, user_id, user_name, post_id = map(fields.get, names)
        if flag or user_id or user_name or post_id:
            target = (*_mention(user_id, user_name), _target_id(post_id))
            edges[kind] = (kind, *target) if flag or any(target) else None
    return edges


def stated_mentions(fields: Fields) -> list[Mention] | None:
    user_ids, names = fields.get("mention_ids"), fields.get("mention_names")
    if user_ids is None and names is None:
        return None
    return [_mention(*pair) for pair in zip_longest(_items(user_ids), _items(names))]


def interactions(
    text: str,
    stated: dict[str, Interaction | None],
    mentions: list[Mention] | None,
    states_replies: bool,
    domains: bool = False,
) -> list[Interaction]:
    """The edges that the file states, completed from the text.

    `mentions` is None if unstated. With `domains`, handles are Bluesky's.
    """
    repost = stated.get("repost")
    if repost and repost[1] and repost[2]:
        return [repost]
    if mentions is None:
        mentions = [(None, name.casefold()) for name in text_rules.find_mentions(text, domains)]
    reposted = text_rules.reposted_handle(text, domains)
    if repost or reposted:
        return [_completed(repost or ("repost", None, None, None), reposted, mentions)]

    edges = []
    reply = stated.get("reply")
    if reply and reply[1] and reply[2]:
        edges.append(reply)
    elif reply or not states_replies:
        opening = text_rules.replied_handle(text, domains)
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


def _mention(user_id: object, name: object) -> Mention:
    found = ids.handle(name)
    return _target_id(user_id), found and found.casefold()


def _target_id(value: object) -> str | None:
    found = ids.id_or_none(value)
    return None if found in ("0", "-1") else found  # how exports mark none, or a closed account


def _items(values: object) -> Sequence[object]:
    return values if isinstance(values, list) else ()
