"""What `recommend` writes. A run replaces the rows of its own models and cutoff."""

from spark_hashtags.warehouse.schema import AS_OF, FINGERPRINT, RUN_ID, Column, Holds, Table

_MODEL = Column("model", "string", "The recommender, such as ranker or integrated", Holds.NOTHING)
_SCOPE = Column(
    "scope", "string", "any: among all hashtags; new: among those that the user has never posted", Holds.NOTHING
)
_HASHTAG = Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG)
_REASON = Column("reason", "string", "What drove the score, in plain words", Holds.NOTHING)

RECOMMENDATIONS = Table(
    "recommendations",
    "The hashtags that each user is most likely to post in the next four weeks",
    (
        _MODEL,
        AS_OF,
        _SCOPE,
        Column("user_id", "string", "Any user who posted before as_of", Holds.USER),
        Column("rank", "int", "From 1, best first"),
        _HASHTAG,
        Column("score", "double", "Comparable within one list; the ranker's is the chance of posting it"),
        _REASON,
        Column("fallback", "boolean", "True if the model had nothing here, and recent own and general use stood in"),
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

AUDIENCES = Table(
    "audiences",
    "For each hashtag, the users most likely to post it for the first time in the next four weeks",
    (
        _MODEL,
        AS_OF,
        _HASHTAG,
        Column("rank", "int", "From 1, most likely first"),
        Column("user_id", "string", "A user who has never posted the hashtag", Holds.USER),
        Column("probability", "double", "Chance that the user posts it in the four weeks from as_of"),
        _REASON,
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

NEIGHBOURS = Table(
    "neighbours",
    "The nearest users of each user of the core, and the nearest hashtags of each of its hashtags",
    (
        _MODEL,
        AS_OF,
        Column("kind", "string", "user or hashtag", Holds.NOTHING),
        Column("space", "string", "What was compared: usage, or the pattern mean, dft, dwt or pca", Holds.NOTHING),
        Column("user_id", "string", "The subject, if it is a user", Holds.USER),
        Column("hashtag", "string", "The subject, if it is a hashtag", Holds.HASHTAG),
        Column("rank", "int", "From 1, nearest first"),
        Column("neighbour_user_id", "string", "The neighbour, if it is a user", Holds.USER),
        Column("neighbour_hashtag", "string", "The neighbour, if it is a hashtag", Holds.HASHTAG),
        Column("similarity", "double", "Cosine for usage, Eros for pca, and else 1 / (1 + distance)"),
        Column("search_recall", "double", "Measured on a sample if the search was approximate; null if it was exact"),
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

MTLT_PARAMETERS = Table(
    "mtlt_parameters",
    "Each core hashtag's weekly chance of adoption: sigmoid(alpha ln(a + 1) + beta), with a active followees",
    (
        AS_OF,
        _HASHTAG,
        Column("alpha", "double", "How much active followees matter"),
        Column("beta", "double", "The log odds with none"),
        Column(
            "trials", "bigint", "User-weeks that could have been an adoption; with 0 the parameters are the pooled fit"
        ),
        Column("adoptions", "bigint", "Those that were"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

RECOMMENDER_FITS = Table(
    "recommender_fits",
    "The settings that tuning chose for each model and scope, on the four weeks before as_of",
    (
        _MODEL,
        AS_OF,
        _SCOPE,
        Column("setting", "map<string,string>", "The tuned settings", Holds.NOTHING),
        Column("tuning_ndcg", "double", "Their nDCG@10 in those weeks; null if nothing was tuned"),
        RUN_ID,
        Column(
            "trained_until", "timestamp", "The cutoff up to which it learned; the ranker's is an as_of of ranker_models"
        ),
    ),
    partition_by=("model", "as_of"),
)

RANKER_MODELS = Table(
    "ranker_models",
    "Each trained ranker. `recommend` scores with the latest until it is stale",
    (
        AS_OF,
        Column("trees", "string", "The trees that calibrate the network, in LightGBM's text format", Holds.NOTHING),
        Column("features", "array<string>", "Its inputs in order, each as family/name", Holds.NOTHING),
        Column("window_days", "int", "How far ahead it predicts: 28, or less on a short archive"),
        Column(
            "negative_share", "double", "Share of the unposted candidates that it saw; its odds are multiplied by this"
        ),
        Column("cutoffs", "int", "Earlier times that it learned from"),
        Column("examples", "bigint", "Candidates that it learned from"),
        Column("positives", "bigint", "Those that were then posted"),
        Column(
            "importance",
            "map<string,double>",
            "Each feature's share of the contributions to the log odds",
            Holds.NOTHING,
        ),
        RUN_ID,
        Column(
            "network",
            "string",
            "The networks and their Platt scaling, as JSON",
            Holds.NOTHING,
        ),
        FINGERPRINT,
    ),
    partition_by=("as_of",),
)
