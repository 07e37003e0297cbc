"""The tools whose tables need more than their columns' usual names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.parse import json_values
from spark_hashtags.ingest.parse.tabular.names import key, keys
from spark_hashtags.ingest.reading import ReadOptions
from spark_hashtags.ingest.records import BadRecordError, Fields

WEIBO_TOPIC = re.compile(r"#([^#\s][^#\n]{0,63})#")
_APPENDED_QUOTE = re.compile(r"\sQT @(\w+)(?:\s.*)?", re.DOTALL)


@dataclass(frozen=True)
class TableFormat:
    name: str
    signature: str | None = ""  # columns that together only this tool writes; None if only --format chooses it
    extras: str = ""  # further columns that `adjust` finds among the fields, by key
    adjust: Callable[[Fields], None] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # of fields, in place of the usual names


def _json_cell(cell: object) -> Any:
    try:
        return json_values.parse(cell.encode()) if isinstance(cell, str) and cell else None
    except BadRecordError:
        return None


def _each(items: object, name: str) -> list[Any] | None:
    return [item.get(name) if isinstance(item, dict) else None for item in items] if isinstance(items, list) else None


def _adjust_tags(fields: Fields) -> None:
    if isinstance(entities := _json_cell(fields.get("entitiesstr")), dict):
        stated = {
            "hashtags": _each(entities.get("hashtags"), "text"),
            "mention_ids": _each(entities.get("user_mentions"), "id_str"),
            "mention_names": _each(entities.get("user_mentions"), "screen_name"),
            "links": _each(entities.get("urls"), "expanded_url"),
        }
        fields |= {name: values for name, values in stated.items() if values is not None}


def _adjust_twarc(fields: Fields) -> None:
    kind = "repost" if fields.get("tweettype") == "retweet" else "quote"
    fields[f"{kind}_post_id"] = fields.get("retweetorquoteid")
    fields[f"{kind}_user_id"] = fields.get("retweetorquoteuserid")
    fields[f"{kind}_user_name"] = fields.get("retweetorquotescreenname")


def _adjust_twarc_csv(fields: Fields) -> None:
    if isinstance(fields.get("text"), str):
        fields["text"] = fields["text"].replace("\\n", "\n")
    mentioned = _json_cell(fields.get("entitiesmentions"))
    if isinstance(mentioned, list) and all(isinstance(user, dict) for user in mentioned):
        fields["mention_ids"], fields["mention_names"] = _each(mentioned, "id"), _each(mentioned, "username")
    fields["links"] = _each(_json_cell(fields.get("entitiesurls")), "expanded_url")


def _adjust_rtweet(fields: Fields) -> None:
    names = str(fields.get("mentionsscreenname") or "")
    if names not in ids.MISSING:
        fields["mention_names"] = names.split()
        fields["mention_ids"] = str(fields.get("mentionsuserid") or "").split()


def _adjust_minet(fields: Fields) -> None:
    """Its lists are Bluesky's facets, so they outrank the text."""
    fields["hashtags"] = str(fields.get("hashtag_cell") or "").split("|")
    fields["mention_ids"] = str(fields.get("mentioneduserdids") or "").split("|")
    fields["mention_names"] = str(fields.get("mentioneduserhandles") or "").split("|")


def _adjust_congresstweets(fields: Fields) -> None:
    """It appends the quoted tweet to the text."""
    if isinstance(text := fields.get("text"), str) and (quoted := _APPENDED_QUOTE.search(text)):
        fields |= {"text": text[: quoted.start()], "quote_user_name": quoted[1]}


def _adjust_weibo(fields: Fields) -> None:
    fields["hashtags"] = WEIBO_TOPIC.findall(str(fields.get("text")))


TABLE_FORMATS = (
    TableFormat("tags", "id_str from_user entities_str", "entities_str", _adjust_tags),
    TableFormat(
        "twarc",
        "tweet_type retweet_or_quote_id",
        "tweet_type retweet_or_quote_id retweet_or_quote_user_id retweet_or_quote_screen_name",
        _adjust_twarc,
    ),
    TableFormat("twarc-csv", "author.username author_id", "entities.mentions entities.urls", _adjust_twarc_csv),
    TableFormat("rtweet", "status_id screen_name is_retweet", "mentions_screen_name mentions_user_id", _adjust_rtweet),
    TableFormat("twint", "tweet username conversation_id cashtags"),
    TableFormat("twitteR", "screenName replyToSN created"),
    TableFormat(
        "minet",
        "uri user_did original_text mentioned_user_dids",
        "mentioned_user_dids mentioned_user_handles",
        _adjust_minet,
        {"text": "original_text", "language": "user_langs"},
    ),
    TableFormat("congresstweets", "id screen_name user_id time link text source", adjust=_adjust_congresstweets),
    TableFormat("bright-data", "user_posted date_posted description", columns={"text": "description"}),
    TableFormat("weibo", None, adjust=_adjust_weibo),
    TableFormat("table"),
)
_SIGNATURES = [(tool, frozenset(keys(tool.signature))) for tool in TABLE_FORMATS if tool.signature is not None]


def tool_of(names: Sequence[str], options: ReadOptions) -> TableFormat:
    present = set(map(key, names))
    forced = (tool for tool in TABLE_FORMATS if tool.name == options.format)
    return next(forced, None) or next(tool for tool, signature in _SIGNATURES if signature <= present)


def extra_columns(names: Sequence[str], tool: TableFormat) -> dict[str, int]:
    places = {key(name): place for place, name in enumerate(names)}
    return {name: places[name] for name in keys(tool.extras) if name in places}
