"""The table of `build_core`."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

CORE = Table(
    "core",
    "The k-core: users with at least k of these hashtags, and hashtags with at least k of these users",
    (
        AS_OF,
        Column("user_id", "string", "The user", Holds.USER),
        Column("hashtag", "string", "The hashtag", Holds.HASHTAG),
        Column("uses", "bigint", "The user's posts with the hashtag, in the weeks before as_of"),
        Column("rating", "double", "uses / (uses + 1)"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)
