"""What `outlook` writes."""

from spark_hashtags.warehouse.schema import AS_OF, FINGERPRINT, RUN_ID, Column, Holds, Table

OUTLOOK = Table(
    "outlook",
    "The distinct users of each hashtag that is alive or in season, in each of the coming weeks",
    (
        AS_OF,
        Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG),
        Column("weeks_ahead", "int", "1 is the seven days from as_of, 2 the seven after, and so on"),
        Column("expected_users", "double", "The mean of the distinct users who will post it in that week"),
        Column("median_users", "double", "Their median, which is the best single guess"),
        Column("low", "double", "With high, an 80% interval; both ends count as inside"),
        Column("high", "double", "The upper end of that interval"),
        Column("rise_probability", "double", "Chance of 5 users or more, and 3 times its mean of the last four weeks"),
        Column("reason", "string", "Facts of its history, in words", Holds.NOTHING),
        RUN_ID,
        Column("trained_until", "timestamp", "The as_of of the row of outlook_models that made it"),
    ),
    partition_by=("as_of",),
)

OUTLOOK_MODELS = Table(
    "outlook_models",
    "Each trained model of the outlook. `outlook` forecasts with the latest until it is stale",
    (
        AS_OF,
        Column(
            "trees", "string", "LightGBM's model as text; null if there was too little to learn from", Holds.NOTHING
        ),
        FINGERPRINT,
        RUN_ID,
    ),
    partition_by=("as_of",),
)
