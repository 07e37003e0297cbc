"""The tables of `trends`. docs/trends.md has the formulas."""

from spark_hashtags.networks.tables import DISTINCTIVE
from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

_HASHTAG = Column("hashtag", "string", "The hashtag", Holds.HASHTAG)
_WEEK = Column("week", "date", "The week's Monday; weeks run in UTC")
_POSTS = Column("posts", "bigint", "Posts with the hashtag in the week")
_USERS = Column("users", "bigint", "Distinct users who posted it in the week")
_GROUP = Column("user_group", "string", "The user's value in the --group-by column; null without one", Holds.NOTHING)

TRENDING = Table(
    "trending",
    "Each week's hashtags that have two users or more, against their own history. Declared bots are left out",
    (
        AS_OF,
        _WEEK,
        Column("rank", "int", "From 1 in each week, by score and then by users"),
        _HASHTAG,
        _POSTS,
        _USERS,
        Column("active_users", "bigint", "Users who posted anything in the week"),
        Column("expected_users", "double", "active_users times the hashtag's share of them in the 8 weeks before"),
        Column("score", "double", "Surprise, in standard deviations: 3 or more is a spike. Null without history"),
        Column("seasonal", "boolean", "It also peaked on these days of earlier years; null if the archive cannot tell"),
        Column("partial", "boolean", "The archive covers only part of the week"),
        RUN_ID,
    ),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

SPREAD = Table(
    "spread",
    "Each user's first use of each hashtag",
    (
        AS_OF,
        _HASHTAG,
        Column("rank", "int", "From 1, earliest adopter first"),
        Column("user_id", "string", "The adopter", Holds.USER),
        _GROUP,
        Column("adopted_at", "timestamp", "The user's first post with the hashtag in the archive"),
        Column("post_id", "string", "That post", Holds.POST),
        Column(
            "late_record",
            "boolean",
            "The user's record starts too late to rule out an earlier use: under 4 weeks before the hashtag's first",
        ),
        RUN_ID,
        Column("is_repost", "boolean", "That post is a repost, so the hashtag was another's choice"),
    ),
    partition_by=("as_of",),
)

SPREAD_WEEKS = Table(
    "spread_weeks",
    "Adoption over time, for each hashtag, group and week with posts",
    (
        AS_OF,
        _HASHTAG,
        _GROUP,
        _WEEK,
        _POSTS,
        _USERS,
        Column("new_users", "bigint", "Those who posted it for the first time"),
        Column("adopters", "bigint", "The group's users who have posted it by the end of the week"),
        Column("observed_users", "bigint", "The group's users whose record has started by then"),
        RUN_ID,
    ),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

INFLUENCE_TESTS = Table(
    "influence_tests",
    "For the hashtags with the largest waves of adoption: did people adopt soon after those whom they follow?",
    (
        AS_OF,
        _HASHTAG,
        Column("wave_start", "timestamp", "The first adoption of the 4 weeks with the most; only earlier edges count"),
        Column("adopters", "bigint", "Users who adopted it in those weeks, up to the first 5,000"),
        Column("edges", "bigint", "Earlier edges among them; with none there is no test, and the rest is null"),
        Column("lag_seconds", "bigint", "The wave's time scale: half the interquartile range of its times"),
        Column("exposure", "double", "Mean over adopters of ln(1 + how closely they came after their followees)"),
        Column("shuffled_exposure", "double", "Its mean with times shuffled among users of like group and activity"),
        Column("p_value", "double", "Share of the shuffles, and the real order, with at least that exposure"),
        Column("q_value", "double", "p_value adjusted for the number of hashtags tested (Benjamini-Hochberg)"),
        RUN_ID,
        Column(
            "power",
            "double",
            "How often planted influence is found; under 0.8, finding none says nothing",
        ),
    ),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

GROUP_HASHTAGS = Table(
    "group_hashtags",
    "The hashtags that set each --group-by group apart",
    (AS_OF, _GROUP, *DISTINCTIVE, RUN_ID),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

GROUP_TRENDING = Table(
    "group_trending",
    "As trending, within each --group-by group: all counts are of the group's users",
    (AS_OF, _GROUP, *TRENDING.columns[1:]),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

HASHTAG_DRIVERS = Table(
    "hashtag_drivers",
    "Each hashtag's ten main posters, and the ten authors whose posts with it were most reposted",
    (
        AS_OF,
        _HASHTAG,
        Column("role", "string", "poster or reposted", Holds.NOTHING),
        Column("rank", "int", "From 1, by posts"),
        Column("user_id", "string", "The account; a reposted one whose id is unknown has its handle", Holds.USER),
        Column("posts", "bigint", "A poster's posts with the hashtag, reposts included; or the reposts of an author's"),
        Column("share", "double", "Their share of all such posts or reposts"),
        RUN_ID,
    ),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

HASHTAG_CONCENTRATION = Table(
    "hashtag_concentration",
    "How far each hashtag rests on a few accounts",
    (
        AS_OF,
        _HASHTAG,
        Column("posts", "bigint", "Posts with the hashtag, reposts included"),
        Column("reposts", "bigint", "Those that are reposts"),
        Column("users", "bigint", "Their distinct authors"),
        Column("top_share", "double", "The main poster's share of the posts"),
        Column("top_ten_share", "double", "The share of the ten main posters"),
        Column(
            "effective_users", "double", "So many equal posters would be as concentrated: 1 / sum of squared shares"
        ),
        RUN_ID,
    ),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)

USER_GROUPS = Table(
    "user_groups",
    "The group of each user who has one, by --group-by",
    (AS_OF, Column("user_id", "string", "The user", Holds.USER), _GROUP, RUN_ID),
    partition_by=("as_of",),
    cutoffs_from=("spread",),
)
