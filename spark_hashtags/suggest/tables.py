"""What `suggest` writes."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

_POST_ID, _USER_ID = (
    Column("post_id", "string", "As in posts", Holds.POST),
    Column("user_id", "string", "Its author", Holds.USER),
)

SUGGEST_MODELS = Table(
    "suggest_models",
    "The model that suggests hashtags for a text",
    (
        AS_OF,
        Column(
            "trees", "string", "LightGBM's model as text; null if there was too little to learn from", Holds.NOTHING
        ),
        Column("posts", "bigint", "In suggest_index"),
        Column("examples", "bigint", "Pairs of post and candidate hashtag that it learned from"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

SUGGEST_INDEX = Table(
    "suggest_index",
    "The sample of tagged posts with which a text is compared",
    (
        AS_OF,
        _POST_ID,
        _USER_ID,
        Column("created_at", "timestamp", "As in posts"),
        Column("text", "string", "Its first 1,000 characters; null if it may not be quoted", Holds.POST_TEXT),
        Column("hashtags", "array<string>", "As in posts", Holds.HASHTAG),
        Column("words", "array<int>", "Its words, hashed"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

SUGGEST_HABITS = Table(
    "suggest_habits",
    "Each author's leading hashtags of the last two years, which make a suggestion personal",
    (
        AS_OF,
        Column("user_id", "string", "The author", Holds.USER),
        Column("weight", "double", "The sum over their posts with it of 1 / (1 + age in days)"),
        Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG),
        Column("uses", "bigint", "Those posts"),
        Column("days", "double", "The age of the last"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

SUGGESTIONS = Table(
    "suggestions",
    "Hashtags for the archive's own posts that have none",
    (
        AS_OF,
        _POST_ID,
        _USER_ID,
        Column("rank", "int", "From 1"),
        Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG),
        Column("probability", "double", "Chance that the post would have this hashtag, if it had any"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)
