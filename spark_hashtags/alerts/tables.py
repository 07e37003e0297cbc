"""What `alerts` writes. docs/alerts.md has the methods."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

RISING, SURGE, STAGED = KINDS = ("rising", "surge", "staged")
_HASHTAG = Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG)
_RAISED_AT = Column("raised_at", "timestamp", "When it reached its bar or, if it never did, was marked as staged")
_STARTED_AT = Column("started_at", "timestamp", "The first post that counted toward it, at most a day before raised_at")
_EXAMPLES = Column("example_posts", "array<string>", "The ids of up to three posts that may be quoted", Holds.POST)


def _table(name: str, comment: str, *columns: Column) -> Table:
    # Only `alert_models` always has a row, and so tells at which cutoffs the job has run.
    sources = ("alerts", "alert_models")
    return Table(name, comment, (AS_OF, *columns, RUN_ID), partition_by=("as_of",), cutoffs_from=sources)


ALERTS = _table(
    "alerts",
    "What could be said of a hashtag at an instant, from the posts up to it alone",
    _HASHTAG,
    Column("raised_at", "timestamp", "That instant. With hashtag and kind, it identifies the alert"),
    Column(
        "kind",
        "string",
        "rising: it will probably surge within a day. surge: it has. staged: it looks organised",
        Holds.NOTHING,
    ),
    Column("probability", "double", "The chance of a surge within 24 hours; 1 for a surge, and null for staged"),
    Column("users", "bigint", "Its distinct users in the 24 hours to raised_at"),
    Column("reason", "string", "The facts behind it, in words", Holds.NOTHING),
    _EXAMPLES,
)
SURGES = _table(
    "surges",
    "Each surge, and each staged rush that stayed under the bar. Staged is evidence of acting together, not of intent",
    _HASHTAG,
    _STARTED_AT,
    _RAISED_AT,
    Column("ended_at", "timestamp", "Its last post before the users of 24 hours fell under the bar; null if it lasts"),
    Column("users", "bigint", "Distinct users from started_at to ended_at"),
    Column("posts", "bigint", "Their posts with the hashtag"),
    Column("usual_users", "double", "The hashtag's mean daily users in the week before"),
    Column("staged", "boolean", "It looks organised"),
    Column("evidence", "string", "Why, in words; null if it is not staged", Holds.NOTHING),
    Column("rush_users", "bigint", "The users who began within its rush: the 30 minutes in which most did"),
    Column("median_posts", "double", "The posts of its median user"),
    Column("copying_users", "bigint", "Users of the rush who wrote nearly the same text as two others"),
    Column("returning_users", "bigint", "The most users of the rush who were in one earlier staged rush"),
    Column("same_week_users", "bigint", "The most users of the rush whose accounts were opened within seven days"),
    Column("bot_users", "bigint", "Users of the rush who declare themselves bots"),
    _EXAMPLES,
)
SURGE_USERS = _table(
    "surge_users",
    "Who took part in each surge. hashtag and raised_at identify it in surges",
    _HASHTAG,
    _STARTED_AT,
    _RAISED_AT,
    Column("user_id", "string", "A user who posted the hashtag during it", Holds.USER),
    Column("first_at", "timestamp", "When they first did"),
    Column("post_id", "string", "That post", Holds.POST),
    Column("posts", "bigint", "Their posts with the hashtag during it"),
    Column("in_rush", "boolean", "They began within its rush"),
)
ALERT_MODELS = _table(
    "alert_models",
    "What `alerts` had learned at each cutoff. A later run continues from it, if the posts before are the same",
    Column("progress", "string", "The warning model and its examples, as NumPy arrays in base64", Holds.NOTHING),
)
