"""X's compliance events, as API v1.1, API v2 and GNIP spell them, and the lines of its batch jobs."""

from spark_hashtags.ingest.normalise import ids
from spark_hashtags.ingest.normalise.times import instant_or_none
from spark_hashtags.ingest.parse.formats.layout import FieldPaths, JsonObject
from spark_hashtags.ingest.records import DEACTIVATED, DELETED, HIDE, REMOVE, SHOW, BadRecordError, Notice

# Each event's matter and effect. Only a post's deletion is final: an account's can be undone for 30 days.
_OF_POSTS = {"delete": (DELETED, REMOVE), "drop": ("dropped", HIDE), "undrop": ("dropped", SHOW)}
_OF_ACCOUNTS = {
    "user_delete": (DEACTIVATED, HIDE),
    "user_undelete": (DEACTIVATED, SHOW),
    "user_protect": ("protected", HIDE),
    "user_unprotect": ("protected", SHOW),
    "user_suspend": ("suspended", HIDE),
    "user_unsuspend": ("suspended", SHOW),
}
EVENTS = _OF_POSTS | _OF_ACCOUNTS
_EVENT = FieldPaths(
    post_id="status.id_str|status.id|tweet.id|post.id",
    user_id="user.id_str|user.id|id_str|id",
    time="event_at|timestamp_ms",
)
_BATCH_REASONS = {"deleted": DELETED, "bounced": DELETED} | {
    one: one for one in (DEACTIVATED, "protected", "suspended")
}
# Before ids held a time, the count of accounts stayed far below that of tweets.
_FIRST_SNOWFLAKE_TIME, _MOST_ACCOUNTS_BY_THEN = 1_288_834_974_657_000, 300_000_000


def notice_of(event: str, subject: object, time: object) -> Notice:
    """`event` is a key of EVENTS, and `subject` the id of the post or the account."""
    if not (named := ids.exact_id(subject)):
        raise BadRecordError(f"the {event} notice names no {'post' if event in _OF_POSTS else 'account'}")
    matter, effect = EVENTS[event]
    notice = Notice(matter=matter, effect=effect, noticed_at=instant_or_none(time))
    return notice._replace(post_id=named) if event in _OF_POSTS else notice._replace(user_id=named)


def read_event(record: JsonObject) -> Notice | None:
    event = next((name for name in EVENTS if isinstance(record.get(name), dict)), None)
    if event is None:
        return None
    if event in _OF_POSTS and record[event].keys().isdisjoint(("status", "tweet", "post")):
        return Notice()  # of a like or a message
    fields = _EVENT.extract(record[event])
    return notice_of(event, fields.get("post_id" if event in _OF_POSTS else "user_id"), fields.get("time"))


def read_batch_line(record: JsonObject) -> Notice | None:
    if "action" not in record or "id" not in record or record.keys().isdisjoint(("reason", "redacted_at")):
        return None
    matter = _BATCH_REASONS.get(str(record.get("reason", DELETED)))
    if record["action"] != "delete" or not matter or not (named := ids.exact_id(record["id"])):
        return Notice()
    created_at = instant_or_none(record.get("created_at"))
    is_old = created_at is not None and created_at < _FIRST_SNOWFLAKE_TIME
    is_post = is_old and named.isdecimal() and int(named) > _MOST_ACCOUNTS_BY_THEN
    return Notice(
        post_id=named,
        user_id=None if is_post else named,
        matter=matter,
        effect=REMOVE if is_post and matter == DELETED else HIDE,
        noticed_at=instant_or_none(record.get("redacted_at")),
        lapses=matter != "protected",
        subject_created_at=created_at,
    )
