"""What databases, client libraries and browser extensions put around a record, and the pages that hold several."""

from typing import Any

from spark_hashtags.ingest.parse.formats.layout import JsonObject, at

_MONGO_TYPES = ("$oid", "$date", "$numberLong", "$numberInt", "$numberDouble", "$numberDecimal")
_MASTODON_PY = "_mastopy_data"
# Where the APIs of YouTube, TikTok and Instagram, and Telegram's export, list a page's items.
_ITEM_LISTS = ("items", "itemList", "messages", "comments", "data.videos", "data.comments")


def unwrapped(record: JsonObject) -> Any:
    if "_id" in record or _MASTODON_PY in record:
        record = _without_types(record)
    if not isinstance(record, dict):
        return record
    if isinstance(record.get("_json"), dict):  # Tweepy's objects
        return record["_json"]
    if "source_platform" in record and isinstance(record.get("data"), dict):  # Zeeschuimer's
        return record["data"] | {"source_platform": record["source_platform"]}
    return record


def items_of(page: JsonObject) -> list[Any] | None:
    lists = (at(page, path) for path in _ITEM_LISTS)
    return next(
        (items for items in lists if isinstance(items, list) and all(isinstance(one, dict) for one in items)), None
    )


def _without_types(value: Any) -> Any:
    """mongoexport wraps long numbers and dates, as in {"$numberLong": "1710406800000"}, and Mastodon.py each object."""
    if isinstance(value, list):
        return list(map(_without_types, value))
    if not isinstance(value, dict):
        return value
    if _MASTODON_PY in value:
        return _without_types(value[_MASTODON_PY])
    if len(value) == 1 and (wrapper := next(iter(value))) in _MONGO_TYPES:
        return _without_types(value[wrapper])
    return {key: _without_types(inner) for key, inner in value.items()}
