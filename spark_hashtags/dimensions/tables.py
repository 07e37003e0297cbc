"""The tables of `dimensions`. docs/dimensions.md has the formulas."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

_USER = Column("user_id", "string", "The user", Holds.USER)
_HASHTAG = Column("hashtag", "string", "The hashtag", Holds.HASHTAG)
_WEEK = Column("week", "date", "The week's Monday; weeks run in UTC")
_PARTIAL = Column("partial", "boolean", "The archive covers only part of the week; see week_coverage")
_POSTS = Column("posts", "bigint", "Posts in the week")
_USERS = Column("users", "bigint", "Distinct users who posted it in the week")
_WORDS = Column("words", "bigint", "Words, without links, @names and emoji")
_VALENCE = Column("valence", "double", "Mean valence of the posts, -1 to 1")
_SENTIMENT = Column("sentiment", "double", "0 to 1: valence, with neutral at 0.5")
_FINGERPRINT = Column("fingerprint", "bigint", "Hash of the week's posts and the word lists that gave this row")
_VALENCE_SUMS = (
    Column("scored_posts", "bigint", "Posts that have text, in a language that has a list of valences"),
    Column("valence_sum", "double", "Sum of their valences"),
)
_SCORED_WORDS = Column("scored_words", "bigint", "Words in a language that has word categories; the rates divide by it")
_WORD_COUNTS = (
    _WORDS,
    Column("listed_words", "bigint", "Words that any of the word lists holds"),
    Column("negative_words", "bigint", "Words of negative emotion"),
    Column("anxiety_words", "bigint", "Words of anxiety"),
    Column("sadness_words", "bigint", "Words of sadness"),
    Column("power_words", "bigint", "Words of power or certainty"),
    Column("social_words", "bigint", "Social words"),
    Column("dominance_words", "bigint", "Words that have a dominance rating"),
    Column("dominance_sum", "double", "Sum of those ratings, each 0 to 1"),
)

POST_SCORES = Table(
    "post_scores",
    "The text scores of each post, kept once its week has ended",
    (
        _WEEK,
        Column("post_id", "string", "The post", Holds.POST),
        _USER,
        Column("valence", "double", "-1 to 1; null without text, or without a list for its language"),
        *_WORD_COUNTS,
        _FINGERPRINT,
        RUN_ID,
        _SCORED_WORDS,
        Column(
            "language", "string", "As in posts. A count is null where the language has no list for it", Holds.NOTHING
        ),
    ),
)

USER_WEEK_PARTS = Table(
    "user_week_parts",
    "Unscaled sums for each user and ended week with posts; every cutoff shares them",
    (
        _WEEK,
        _USER,
        _POSTS,
        Column("first_post_at", "timestamp", "The user's first post of the week"),
        Column("last_post_at", "timestamp", "The user's last post of the week"),
        *_VALENCE_SUMS,
        *_WORD_COUNTS,
        Column("followers", "bigint", "Largest follower count on the week's posts"),
        Column("followees", "bigint", "Largest followee count on the week's posts"),
        _FINGERPRINT,
        RUN_ID,
        _SCORED_WORDS,
    ),
)

HASHTAG_WEEK_PARTS = Table(
    "hashtag_week_parts",
    "Unscaled sums for each hashtag and ended week with posts; every cutoff shares them",
    (
        _WEEK,
        _HASHTAG,
        _POSTS,
        _USERS,
        *_VALENCE_SUMS,
        _WORDS,
        Column("pairs", "bigint", "Pairs of consecutive posts that both have text"),
        Column("change_sum", "double", "Sum over scored_pairs of the absolute difference in valence"),
        Column("distance_sum", "double", "Sum over pairs of the normalised Levenshtein distance"),
        _FINGERPRINT,
        RUN_ID,
        Column("text_posts", "bigint", "Posts that have text"),
        Column("scored_pairs", "bigint", "Pairs of consecutive posts that both have a valence"),
    ),
)

USER_WEEKS = Table(
    "user_weeks",
    "The 11 dimensions and their raw parts, for each week in which a user is observed",
    (
        AS_OF,
        _USER,
        _WEEK,
        _PARTIAL,
        _POSTS,
        Column("activeness", "double", "0 to 1: posts"),
        _SENTIMENT,
        Column("disturbance", "double", "0 to 1: mean of negative_rate, anxiety_rate and sadness_rate"),
        Column("dominance", "double", "0 to 1: mean of affect_dominance and power_rate"),
        Column("openness", "double", "0 to 1: mean of novelty and hashtags"),
        Column("influence", "double", "0 to 1: influence_score"),
        Column("passivity", "double", "0 to 1: passivity_score"),
        Column("textual_sociability", "double", "0 to 1: social_rate"),
        Column("popularity", "double", "0 to 1: followers"),
        Column("gregariousness", "double", "0 to 1: followees"),
        Column("reciprocity", "double", "Share of followees in the graph who follow back"),
        _WORDS,
        _VALENCE,
        Column("negative_rate", "double", "Share of words that are of negative emotion"),
        Column("anxiety_rate", "double", "Share of words that are of anxiety"),
        Column("sadness_rate", "double", "Share of words that are of sadness"),
        Column("power_rate", "double", "Share of words that are of power or certainty"),
        Column("social_rate", "double", "Share of words that are social"),
        Column("affect_dominance", "double", "Mean dominance rating of the rated words, 0 to 1"),
        Column("hashtags", "bigint", "Distinct hashtags posted in the week"),
        Column("novelty", "double", "Mean of 1 / (1 + days from exposure to first use), over the week's first uses"),
        Column("influence_score", "double", "IP influence in the week's reposts; the average account there has 1"),
        Column("passivity_score", "double", "IP passivity in the week's reposts; the average account there has 1"),
        Column("followers", "bigint", "The latest count on the user's posts, or else followers in the graph"),
        Column("followees", "bigint", "The latest count on the user's posts, or else followees in the graph"),
        Column("mutuals", "bigint", "Followees in the graph who follow back"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

HASHTAG_WEEKS = Table(
    "hashtag_weeks",
    "The 5 dimensions and their raw parts, for each hashtag and collected week",
    (
        AS_OF,
        _HASHTAG,
        _WEEK,
        _PARTIAL,
        _POSTS,
        _USERS,
        _SENTIMENT,
        Column("controversy", "double", "0 to 1: half of valence_change"),
        Column("content_richness", "double", "0 to 1: mean of words_per_post and diversity"),
        Column("hotness", "double", "0 to 1: mean of posts and users"),
        Column("trend_momentum", "double", "0 to 1: absolute change in hotness from the week before"),
        _VALENCE,
        Column("valence_change", "double", "Mean absolute difference in valence between consecutive posts, 0 to 2"),
        Column("words_per_post", "double", "Mean words in a post"),
        Column("diversity", "double", "Mean normalised Levenshtein distance between consecutive posts, 0 to 1"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

_PATTERNS = (
    Column("mean", "array<float>", "The mean of each dimension"),
    Column("dft", "array<float>", "For each dimension in turn, the magnitudes at the 4 lowest non-zero frequencies"),
    Column("dwt", "array<float>", "For each dimension in turn, Haar coefficients 2 to 8, coarsest first"),
    Column("pca", "array<float>", "Unit eigenvectors one after another, largest eigenvalue first; zero if negligible"),
    Column("eigenvalues", "array<float>", "Their eigenvalues"),
    Column(
        "dimensions",
        "array<string>",
        "The dimensions, in the arrays' order; the same in every row of an as_of",
        Holds.NOTHING,
    ),
    Column("eros_weights", "array<double>", "The weight of each eigenvector; the same in every row of an as_of"),
    RUN_ID,
)

USER_PATTERNS = Table(
    "user_patterns", "Four summaries of each user's weekly series", (AS_OF, _USER, *_PATTERNS), partition_by=("as_of",)
)

HASHTAG_PATTERNS = Table(
    "hashtag_patterns",
    "Four summaries of each hashtag's weekly series",
    (AS_OF, _HASHTAG, *_PATTERNS),
    partition_by=("as_of",),
)

USER_COVERAGE = Table(
    "user_coverage",
    "How far each user's record reaches",
    (
        AS_OF,
        _USER,
        Column("first_post_at", "timestamp", "The user's first post; earlier weeks are unobserved, not silent"),
        Column("last_post_at", "timestamp", "The user's last post before as_of"),
        Column("active_weeks", "bigint", "Weeks with posts, among the weeks profiled"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)

WEEK_COVERAGE = Table(
    "week_coverage",
    "How much of each profiled week the archive covers",
    (
        AS_OF,
        _WEEK,
        _POSTS,
        Column("days", "double", "Days covered, 0 to 7"),
        Column("partial", "boolean", "Fewer than 7 days are covered"),
        Column("reason", "string", "Why: archive starts, gap or cutoff", Holds.NOTHING),
        RUN_ID,
    ),
    partition_by=("as_of",),
)
