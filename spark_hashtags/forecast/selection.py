"""Choose the hashtags to forecast."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.data.coverage import DAY
from spark_hashtags.errors import TooLittleDataError, UserError, suggest
from spark_hashtags.forecast.blocking import binned_uses
from spark_hashtags.forecast.settings import DEFAULT_TOP, ForecastSettings
from spark_hashtags.settings import show_time

_SUGGESTION_POOL = 5_000
_FEWEST_USERS = 2  # in the last day or horizon, for a hashtag to be alive
_WHOLE_USER = 2**30  # weights are whole numbers, so that their sum does not depend on its order


def choose_hashtags(
    posts: DataFrame, as_of: datetime, settings: ForecastSettings, warn: Callable[[str], None] = lambda _: None
) -> dict[str, int]:
    """Return the hashtags, most active first, each with its number of uses in the span of the fits.

    A named hashtag that cannot be forecast is left out with a warning, unless that would leave none.
    """
    ranked = _by_recent_users(binned_uses(posts, as_of, settings.bin_seconds, settings.span), settings)
    window = f"the {settings.history} bins of {settings.bin} before {show_time(as_of)}"
    if not settings.hashtag:
        leaders = ranked.limit(settings.top or DEFAULT_TOP).collect()
        chosen = {row.hashtag: row.uses for row in [row for row in leaders if row.is_alive] or leaders}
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
    for tag in (tag for tag in wanted if tag not in chosen):
        tagged = posts.where(F.array_contains("hashtags", tag))
        if tagged.isEmpty():
            active = [row.hashtag for row in ranked.limit(_SUGGESTION_POOL).collect()]
            examples = f" The most active are {', '.join('#' + tag for tag in active[:5])}." if active else ""
            problem = UserError(f"No post has the hashtag #{tag}.{suggest(tag, active, '#')}{examples}")
        else:
            problem = TooLittleDataError(f"Nobody posted #{tag} in {window}. {_remedy(tagged, as_of)}")
        if not chosen:
            raise problem
        warn(f"#{tag} is left out. {problem}")
    return chosen


def _by_recent_users(uses: DataFrame, settings: ForecastSettings) -> DataFrame:
    """Rank the hashtags of the history by distinct users, with those that are alive first.

    Half of a user's weight halves with every half horizon since their last post, and the rest four times as fast. The
    bins before the history are there only for calibration.
    """
    users = uses.groupBy("hashtag", "user_id").agg(
        (settings.span - 1 - F.max("bin")).alias("age"), F.count("*").alias("uses")
    )
    slow = F.pow(F.lit(0.5), F.least(F.col("age") / (settings.horizon / 2), F.lit(64.0)))
    weight = F.ceil(_WHOLE_USER * (slow + F.pow(slow, 4)) / 2)
    lately = min(settings.history, max(settings.horizon, DAY // settings.bin_seconds))
    is_alive = F.count_if(F.col("age") < lately) >= _FEWEST_USERS
    recent = F.sum(F.when(F.col("age") < settings.history, weight))
    counts = users.groupBy("hashtag").agg(
        recent.alias("recent"), F.sum("uses").alias("uses"), is_alive.alias("is_alive")
    )
    return counts.where("recent > 0").orderBy(F.desc("is_alive"), F.desc("recent"), "hashtag")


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
