"""The tables of `networks`. docs/networks.md has the methods."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

_HASHTAG = Column("hashtag", "string", "The hashtag", Holds.HASHTAG)
_TOPIC = Column("topic", "int", "From 1, largest first. The numbers hold for one cutoff only")
_TOPIC_NAME = Column("topic_name", "string", "The topic's three hashtags with the most users", Holds.NOTHING)
_COMMUNITY = Column("community", "int", "From 1, by the users who were clustered. The numbers hold for one cutoff only")
_USER = Column("user_id", "string", "The account with the lower id", Holds.USER)
_OTHER = Column("other_id", "string", "The other account", Holds.USER)

DISTINCTIVE = (
    Column("rank", "int", "From 1 to at most 1,000, by `low`"),
    _HASHTAG,
    Column("users", "bigint", "The group's users who have posted it: at least two, and more than its share"),
    Column("group_users", "bigint", "All of the group's users"),
    Column("other_users", "bigint", "Users outside the group who have posted it"),
    Column("log_odds", "double", "Log of the odds of having posted it in the group over those outside, with a prior"),
    Column("low", "double", "The 95% interval of log_odds. Above 0, the hashtag sets the group apart"),
    Column("high", "double", "Its upper end"),
)


_KIND = Column("kind", "string", "As in coordination", Holds.NOTHING)


def _table(name: str, comment: str, *columns: Column) -> Table:
    parts = ("communities", "topics", "coordination")
    return Table(name, comment, (AS_OF, *columns, RUN_ID), partition_by=("as_of",), cutoffs_from=parts)


TOPICS = _table(
    "topics",
    "Clusters of hashtags that are used together",
    _HASHTAG,
    _TOPIC,
    _TOPIC_NAME,
    Column("users", "bigint", "Users who have posted the hashtag"),
)
TOPIC_WEEKS = _table(
    "topic_weeks",
    "Each topic's volume in each week in which it has any",
    _TOPIC,
    _TOPIC_NAME,
    Column("week", "date", "The week's Monday; weeks run in UTC"),
    Column("posts", "bigint", "Posts with any of its hashtags"),
    Column("users", "bigint", "Their distinct authors"),
)
HASHTAG_EDGES = _table(
    "hashtag_edges",
    "The graph in which the topics were found",
    _HASHTAG,
    Column("other_hashtag", "string", "A hashtag that sorts after it", Holds.HASHTAG),
    Column("users", "bigint", "Users who have put both in one post"),
)
COMMUNITIES = _table(
    "communities",
    "Clusters of users, by their hashtags and by whom they repost, answer, quote and mention",
    Column("user_id", "string", "A user who has any of those in common with another", Holds.USER),
    _COMMUNITY,
    Column("clustered", "boolean", "True for the 10,000 most active; each of the rest joined the nearest community"),
)
COMMUNITY_HASHTAGS = _table(
    "community_hashtags", "The hashtags that set each community apart", _COMMUNITY, *DISTINCTIVE
)
USER_EDGES = _table(
    "user_edges",
    "The graph in which the communities were found: each clustered user with the 15 most similar",
    _USER,
    _OTHER,
    Column("similarity", "double", "Cosine of their hashtags and the accounts that they interact with"),
)
COORDINATION = _table(
    "coordination",
    "Pairs of accounts that did the same thing within --within. Only a q_value of 0.05 or less is a finding",
    Column(
        "kind",
        "string",
        "What they shared: a repost, text, link, hashtag that was new to both, or caption (nearly the same words)",
        Holds.NOTHING,
    ),
    _USER,
    _OTHER,
    Column("events", "bigint", "The times that they did so"),
    Column("expected", "double", "The times that their activity, and the items' popularity at the time, would explain"),
    Column("q_value", "double", "The share of pairs at least this striking that chance would give"),
    Column("account_group", "int", "From 1, largest first: the accounts that findings link. Null for other pairs"),
    Column("post_id", "string", "An example: user_id's post in the last event", Holds.POST),
    Column("other_post_id", "string", "other_id's post in that event", Holds.POST),
)
COORDINATION_POSTS = _table(
    "coordination_posts",
    "The two posts of each event behind a finding of coordination: up to the last 50, for the 100,000 strongest",
    _KIND,
    _USER,
    _OTHER,
    Column("met_at", "timestamp", "When the earlier of the two was posted"),
    Column("post_id", "string", "user_id's post", Holds.POST),
    Column("other_post_id", "string", "other_id's post", Holds.POST),
)
COORDINATION_TESTS = _table(
    "coordination_tests",
    "What the search for coordination could have found. Without two testable accounts, finding nothing says nothing",
    _KIND,
    Column("accounts", "bigint", "Accounts that did such a thing at all"),
    Column("testable_accounts", "bigint", "Those that did it six times or more, which a finding usually takes"),
    Column("undecided_pairs", "bigint", "Pairs whose timing is striking, but who are too much of the activity to tell"),
)
