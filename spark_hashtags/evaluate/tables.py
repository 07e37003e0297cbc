"""What `evaluate` writes. A run replaces the rows of its own studies, models and cutoff."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

METRICS = Table(
    "metrics",
    "The figures of each study",
    (
        Column("study", "string", "As given to --study", Holds.NOTHING),
        Column("model", "string", "The model or baseline that was measured", Holds.NOTHING),
        AS_OF,
        Column("scope", "string", "any or new, for lists of hashtags; otherwise null", Holds.NOTHING),
        Column("hashtag", "string", "The hashtag that the figure is about; null for a figure over all", Holds.HASHTAG),
        Column(
            "setting",
            "map<string,string>",
            "What else tells the figure from its neighbours, such as a cutoff",
            Holds.NOTHING,
        ),
        Column("metric", "string", "What was measured, such as ndcg@10", Holds.NOTHING),
        Column("value", "double", "The figure"),
        Column("low", "double", "Lower end of its 95% interval, if it has one"),
        Column("high", "double", "Upper end of that interval"),
        RUN_ID,
        Column("cases", "bigint", "The users, hashtags or events that it rests on. Under 5 give no interval"),
    ),
    partition_by=("study", "as_of"),
)
