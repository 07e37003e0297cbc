"""What `train_hcwmf` writes. A run replaces the rows of its own hashtags, cutoff and bin width."""

from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Column, Holds, Table

_KEYS = (
    Column("hashtag", "string", "Without #, NFKC-normalised and case-folded", Holds.HASHTAG),
    AS_OF,
    Column("bin_seconds", "int", "Width of a time bin"),
)
_USER = Column("user_id", "string", "A user who posted the hashtag within the history", Holds.USER)
_BIN_START = Column("bin_start", "timestamp", "Start of the bin; bins are anchored at as_of")
_HORIZON_END = Column("horizon_end", "timestamp", "End of the last bin")
_HAZARD = Column("model", "string", "The forecaster: hazard", Holds.NOTHING)
_OF_POSTERS = (
    Column("newcomers", "double", "Those of them who did not post it within the history"),
    Column("low", "double", "The 10% quantile of the posters: with high, an 80% interval"),
    Column("high", "double", "The 90% quantile of the posters"),
)

FORECASTS = Table(
    "forecasts",
    "The chance that a user posts a hashtag in each coming bin",
    (
        Column("model", "string", "The forecaster: hazard or hcwmf", Holds.NOTHING),
        *_KEYS,
        _USER,
        _BIN_START,
        Column("probability", "double", "Chance of at least one such post in the bin"),
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

FORECAST_TOTALS = Table(
    "forecast_totals",
    "How many people will post a hashtag in each coming bin, newcomers included",
    (
        _HAZARD,
        *_KEYS,
        _BIN_START,
        Column("posters", "double", "Expected distinct users who post it in the bin"),
        *_OF_POSTERS,
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

FORECAST_REACH = Table(
    "forecast_reach",
    "How many distinct people will post a hashtag over the whole horizon",
    (
        _HAZARD,
        *_KEYS,
        _HORIZON_END,
        Column("posters", "double", "Expected distinct users who post it from as_of to horizon_end"),
        *_OF_POSTERS,
        RUN_ID,
        Column("median_posters", "double", "The median of the posters, which is the best single guess"),
    ),
    partition_by=("model", "as_of"),
)

FORECAST_USERS = Table(
    "forecast_users",
    "The chance that a user posts a hashtag at all within the horizon",
    (
        _HAZARD,
        *_KEYS,
        _USER,
        _HORIZON_END,
        Column("probability", "double", "Chance of at least one such post from as_of to horizon_end"),
        Column("expected_bins", "double", "Expected number of bins with such a post"),
        RUN_ID,
    ),
    partition_by=("model", "as_of"),
)

HCWMF_USER_FACTORS = Table(
    "hcwmf_user_factors",
    "The rows of U",
    (*_KEYS, _USER, Column("factors", "array<double>", "Non-negative; as many as the rank"), RUN_ID),
    partition_by=("as_of",),
)

HCWMF_BIN_FACTORS = Table(
    "hcwmf_bin_factors",
    "The rows of V, from the first bin of the history that has a post to the end of the horizon",
    (*_KEYS, _BIN_START, Column("factors", "array<double>", "Fitted before as_of; carried forward from it on"), RUN_ID),
    partition_by=("as_of",),
)

HCWMF_FITS = Table(
    "hcwmf_fits",
    "How each hashtag's training and calibration went",
    (
        *_KEYS,
        Column("users", "bigint", "Rows of X"),
        Column("bins", "int", "Columns of X, from the first that has a post"),
        Column("sweeps", "int", "Updates of U and V"),
        Column("converged", "boolean", "False if training stopped at the sweep limit"),
        Column("loss", "double", "The final loss"),
        Column("loss_history", "array<double>", "The loss after each sweep"),
        Column("half_life", "double", "In bins, of the weights that carried V forward"),
        Column(
            "calibration", "map<string,double>", "Logistic coefficients, and the floor added to habits", Holds.NOTHING
        ),
        Column("origins", "int", "Earlier origins that calibrated the forecast; with 0 it is uncalibrated"),
        Column("backtest_precision", "double", "Mean average precision of the uncalibrated scores at those origins"),
        Column("baseline_precision", "double", "The same for recent posts times rhythm, with no factors"),
        RUN_ID,
    ),
    partition_by=("as_of",),
)
