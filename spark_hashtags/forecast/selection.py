"""Choose the hashtags to forecast."""

import re
from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import TooLittleDataError, UserError, suggest
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.settings import DEFAULT_TOP, ForecastSettings
from spark_hashtags.settings import show_time

_SUGGESTION_POOL = 5_000


def choose_hashtags(posts: DataFrame, as_of: datetime, settings: ForecastSettings) -> dict[str, int]:
    """Return the hashtags, most active first, each with its number of uses in the span of the fits.

    Activity is the number of posts in the history; the bins before it are there only for calibration.
    """
    uses = binned_uses(posts, as_of, settings.bin_seconds, settings.span)
    in_history = F.count_if(F.col("bin") >= settings.span - settings.history).alias("recent")
    counts = uses.groupBy("hashtag").agg(in_history, F.count("*").alias("uses")).where("recent > 0")
    ranked = counts.orderBy(F.desc("recent"), "hashtag")
    window = f"the {settings.history} bins of {settings.bin} before {show_time(as_of)}"
    if not settings.hashtag:
        chosen = {row.hashtag: row.uses for row in ranked.limit(settings.top or DEFAULT_TOP).collect()}
        if not chosen:
            raise TooLittleDataError(
                f"No post has a hashtag in {window}. {_remedy(posts.where(F.size('hashtags') > 0), as_of)}"
            )
        return chosen

    words = (word for tags in settings.hashtag for word in re.split(r"[,\s]+", tags))
    wanted = list(dict.fromkeys(filter(None, map(normalise_hashtag, words))))
    if not wanted:
        raise UserError("--hashtag names no hashtag. Write it as in --hashtag BuildBackBetter.")
    chosen = {row.hashtag: row.uses for row in ranked.where(F.col("hashtag").isin(wanted)).collect()}
    for tag in wanted:
        if tag not in chosen:
            tagged = posts.where(F.array_contains("hashtags", tag))
            if not tagged.isEmpty():
                raise TooLittleDataError(f"Nobody posted #{tag} in {window}. {_remedy(tagged, as_of)}")
            active = [row.hashtag for row in ranked.limit(_SUGGESTION_POOL).collect()]
            examples = f" The most active are {', '.join('#' + tag for tag in active[:5])}." if active else ""
            raise UserError(f"No post has the hashtag #{tag}.{suggest(tag, active, '#')}{examples}")
    return chosen


def _remedy(posts: DataFrame, as_of: datetime) -> str:
    """Advise the user how to find a window in which these posts occur."""
    second = F.unix_seconds("created_at")
    first, last_before = posts.agg(F.min(second), F.max(F.when(second < as_of.timestamp(), second))).collect()[0]
    if first is None:
        return "Nor has any other post; check that ingest read the right column as the text."
    if last_before is None:
        return f"The first use is at {show_time(datetime.fromtimestamp(first, UTC))}; choose a later --until."
    last = show_time(datetime.fromtimestamp(last_before, UTC))
    return f"The last use before that is at {last}; move --until closer to it, or raise --history or --bin."
