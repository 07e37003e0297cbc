"""Who may see a post, by what its file says of the post and its author."""

from spark_hashtags.ingest.normalise.ids import MISSING
from spark_hashtags.ingest.records import Fields

PUBLIC, UNLISTED, PRIVATE = "public", "unlisted", "private"


def visibility_of(stated: object) -> str:
    """Servers invent values of their own, such as `list` and `local`, so any that is not known counts as private."""
    word = "" if stated is None else str(stated).strip()
    if word in MISSING:
        return PUBLIC
    return word.lower() if word.lower() in (PUBLIC, UNLISTED) else PRIVATE


def is_private(fields: Fields) -> bool:
    return bool(fields.get("protected")) or visibility_of(fields.get("visibility")) == PRIVATE


def may_be_shown(fields: Fields) -> bool:
    """Whether a report or a search may show the text. That of a repost is its original's, whose wishes count too."""
    wishes = (fields.get(name) for name in ("protected", "opted_out", "original_withheld"))
    return not any(wishes) and visibility_of(fields.get("visibility")) == PUBLIC
