"""Each hashtag's newest forecast, beside the posters that were really counted."""

from collections.abc import Collection

from spark_hashtags.forecast.tables import FORECAST_REACH, FORECASTS
from spark_hashtags.report.stored import USES, Stored
from spark_hashtags.report.values import Record, grouped

_LEADING = 10
_PEOPLE = 10
_PAST_BINS = 96
_KEYS = "hashtag, as_of, bin_seconds"
# Each hashtag's newest run, by the narrowest bins, with the model that is shown of it.
_RUNS = f"""
    SELECT {_KEYS}, min((model != 'hazard', model))[2] AS best, max(bin_start) AS last
    FROM latest_forecasts WHERE hashtag IN $tags GROUP BY {_KEYS}
    QUALIFY row_number() OVER (PARTITION BY hashtag ORDER BY as_of DESC, bin_seconds) = 1"""
_BEST = f"(FROM latest_forecasts JOIN runs_shown USING ({_KEYS}) WHERE model = best)"
_USES = f"(SELECT *, epoch(as_of) AS origin FROM {USES} JOIN runs_shown USING (hashtag))"
_LISTS = {
    "reach": f"""
        SELECT hashtag, coalesce(median_posters, posters) AS posters, newcomers, low, high
        FROM latest_forecast_reach JOIN runs_shown USING ({_KEYS})""",
    "totals": f"""
        SELECT hashtag, bin_start, posters, low, high FROM latest_forecast_totals
        JOIN runs_shown USING ({_KEYS}) ORDER BY bin_start""",
    "returning": f"SELECT hashtag, bin_start, sum(probability) AS posters FROM {_BEST} GROUP BY ALL ORDER BY bin_start",
    "users": f"""
        SELECT hashtag, user_id, bins, probability
        FROM (SELECT {_KEYS}, user_id, sum(probability) AS bins FROM {_BEST} GROUP BY ALL)
        LEFT JOIN latest_forecast_users USING ({_KEYS}, user_id)
        QUALIFY row_number() OVER (PARTITION BY hashtag ORDER BY round(bins, 6) DESC, user_id) <= {_PEOPLE}
        ORDER BY round(bins, 6) DESC, user_id""",
    "earlier": f"""
        SELECT hashtag, count(DISTINCT user_id) AS posters FROM {_USES}
        WHERE created_at < as_of AND origin - epoch(created_at) <= epoch(last) + bin_seconds - origin
        GROUP BY hashtag""",
    "counted": f"""
        SELECT hashtag, (origin + floor((epoch(created_at) - origin) / bin_seconds) * bin_seconds)::BIGINT AS bin_start,
            count(DISTINCT user_id) AS posters
        FROM {_USES} WHERE epoch(created_at) >= origin - {_PAST_BINS} * bin_seconds GROUP BY ALL""",
}


def leading(stored: Stored) -> list[str]:
    """The hashtags that are expected to be posted most, by the narrowest bins and the hazard model if it has run."""
    ranked = stored.column(f"""
        SELECT hashtag FROM latest_forecasts GROUP BY bin_seconds, model, hashtag
        ORDER BY bin_seconds, model != 'hazard', round(sum(probability), 6) DESC, hashtag LIMIT {_LEADING}""")
    return list(dict.fromkeys(ranked))


def live(stored: Stored, hashtags: Collection[str]) -> dict[str, list[Record]]:
    """The forecast that `watch` keeps of each hashtag, which has no bins and no users."""
    query = """
        SELECT hashtag, as_of, horizon_end, median_posters AS posters, low, high FROM latest_forecast_reach
        WHERE hashtag IN $tags AND model = 'live'"""
    return grouped(stored.rows(query, tags=hashtags), "hashtag") if stored.cutoff(FORECAST_REACH) else {}


def section(stored: Stored, hashtags: Collection[str]) -> dict[str, Record]:
    runs = stored.rows(_RUNS, tags=hashtags) if stored.cutoff(FORECASTS) else []
    if not runs:
        return {}
    parts = {
        name: grouped(stored.rows(f"WITH runs_shown AS ({_RUNS}) {query}", tags=hashtags), "hashtag")
        for name, query in _LISTS.items()
    }
    found: dict[str, Record] = {
        run["hashtag"]: run | {name: part.get(run["hashtag"], []) for name, part in parts.items()} for run in runs
    }
    for run in found.values():
        posters = {row["bin_start"]: row["posters"] for row in run["counted"]}
        step = run["bin_seconds"]
        last = min(run["last"], int(stored.as_of.timestamp()) - step)
        run["counted"] = [[at, posters.get(at, 0)] for at in range(run["as_of"] - _PAST_BINS * step, last + 1, step)]
    return found
