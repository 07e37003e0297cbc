"""What is happening, by the newest posts: what is rising, the latest alerts and surges, and how forecasts fared."""

from datetime import datetime, timedelta

from spark_hashtags.report.values import Record, as_arrays, plain
from spark_hashtags.serve.answering import Context
from spark_hashtags.serve.filters import microseconds
from spark_hashtags.serve.segment import Criteria

_ROWS, _FEED = 12, 8
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_ALERTED = f"""
    SELECT hashtag, kind, probability FROM latest_alerts WHERE raised_at >= $since
    QUALIFY row_number() OVER (PARTITION BY hashtag ORDER BY raised_at DESC, kind DESC) = 1
    ORDER BY raised_at DESC, hashtag LIMIT {_ROWS}"""
_GUESS = "coalesce(median_posters, forecast.posters)"  # the median is the best single guess
_FORECAST = f"""
    SELECT hashtag, {_GUESS} AS posters, low, high FROM latest_forecast_reach AS forecast
    WHERE hashtag IN $tags AND horizon_end > $end
    QUALIFY row_number() OVER (PARTITION BY hashtag ORDER BY as_of DESC, bin_seconds, model) = 1"""
_OUTCOMES = f"""
    SELECT hashtag, as_of, horizon_end, {_GUESS} AS posters, low, high, horizon_end <= $as_of AS has_ended
    FROM forecast_reach AS forecast WHERE as_of <= $as_of
    QUALIFY row_number() OVER (
        PARTITION BY hashtag ORDER BY has_ended DESC, if(has_ended, -epoch(as_of), epoch(as_of)), bin_seconds, model
    ) = 1
    ORDER BY max(as_of) OVER (PARTITION BY hashtag) DESC, posters DESC, hashtag LIMIT {_ROWS}"""


def section(context: Context) -> Record:
    snapshot, stored = context
    if snapshot.span is None:
        return {}
    end = snapshot.span.last + timedelta(seconds=1)

    def users(hashtag: str, since: int, until: int) -> int:
        return len(snapshot.index.search(Criteria(hashtags=([hashtag],), since=since, until=until)).users())

    def last(length: timedelta) -> tuple[int, int]:
        return microseconds(end - length), microseconds(end)

    alerted = {row["hashtag"]: row for row in stored.rows(_ALERTED, since=end - _DAY)}
    hour, day = (snapshot.index.search(Criteria(since=last(one)[0], until=last(one)[1])) for one in (_HOUR, _DAY))
    busy = hour.hashtags()[0][:_ROWS].to_pylist()
    if len(busy) < _ROWS:
        busy += day.hashtags()[0][:_ROWS].to_pylist()
    tags = list(dict.fromkeys([*alerted, *busy]))[:_ROWS]
    forecasts = {row["hashtag"]: row for row in stored.rows(_FORECAST, tags=tags, end=end)}
    rising = [
        {"hashtag": tag, "hour_users": users(tag, *last(_HOUR)), "day_users": users(tag, *last(_DAY))}
        | alerted.get(tag, {})
        | forecasts.get(tag, {})
        for tag in tags
    ]
    return {
        "last": plain(snapshot.span.last),
        "hour_posts": len(hour),
        "gaps": _gaps(context, end - _DAY),
        "rising": sorted(rising, key=lambda row: ("kind" not in row, -row["hour_users"], -row["day_users"])),
        "outcomes": [
            row | {"seen": users(row["hashtag"], row["as_of"] * 10**6, row["horizon_end"] * 10**6)}
            for row in stored.rows(_OUTCOMES)
        ],
        "alerts": stored.rows(f"FROM latest_alerts ORDER BY raised_at DESC, hashtag, kind LIMIT {_FEED}"),
        "surges": stored.rows(f"FROM latest_surges ORDER BY raised_at DESC, hashtag LIMIT {_FEED}"),
        "all_alerts": stored.value("SELECT count(*) FROM latest_alerts"),
        "all_surges": stored.value("SELECT count(*) FROM latest_surges"),
    }


def _gaps(context: Context, since: datetime) -> list[list[int]]:
    query = f"SELECT started_at, ended_at FROM gaps WHERE ended_at > $since ORDER BY 1 DESC LIMIT {_FEED}"
    return as_arrays(context.stored.rows(query, since=since))
