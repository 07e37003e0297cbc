"""The rollups: counts of the posts by week or hour, which every cutoff shares."""

from spark_hashtags.warehouse.schema import RUN_ID, Column, Holds, Table

_WEEK = Column("week", "date", "The week's Monday; weeks run in UTC")
_HASHTAG = Column("hashtag", "string", "The hashtag", Holds.HASHTAG)
_USER = Column("user_id", "string", "The user", Holds.USER)
_IS_BOT = Column("is_bot", "boolean", "One of these posts declares the account to be automated")
_STAMPS = (Column("fingerprint", "bigint", "Hash of the week's posts that gave this row"), RUN_ID)

WEEKLY_USES = Table(
    "weekly_uses",
    "Each user's posts with each hashtag, in each week that has ended",
    (
        _WEEK,
        _HASHTAG,
        _USER,
        Column("posts", "bigint", "The user's posts with the hashtag in the week"),
        Column("reposts", "bigint", "Those of them that are reposts"),
        Column("first_at", "timestamp", "The time of the first"),
        Column("first_post_id", "string", "Its id", Holds.POST),
        Column("first_is_repost", "boolean", "It is a repost"),
        _IS_BOT,
        *_STAMPS,
    ),
)

WEEKLY_ACTIVITY = Table(
    "weekly_activity",
    "Each user's posts, with a hashtag or without, in each week that has ended",
    (
        _WEEK,
        _USER,
        Column("posts", "bigint", "The user's posts in the week"),
        Column("first_post_at", "timestamp", "The time of the first"),
        _IS_BOT,
        *_STAMPS,
    ),
)

HOURLY_USES = Table(
    "hourly_uses",
    "Each hashtag's posts and users by hour, in the weeks that have ended",
    (
        _WEEK,
        Column("hour", "timestamp", "The hour's start"),
        _HASHTAG,
        Column("posts", "bigint", "Posts with the hashtag in the hour"),
        Column("users", "bigint", "Their distinct authors"),
        *_STAMPS,
    ),
)
