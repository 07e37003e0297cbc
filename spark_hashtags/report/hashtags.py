"""A hashtag's full page, and which hashtags get one in the file."""

from collections.abc import Sequence
from datetime import timedelta
from operator import itemgetter

import numpy as np
import pandas as pd

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.recommend.tables import AUDIENCES
from spark_hashtags.report import forecasts
from spark_hashtags.report.curves import HOUR, around_peak, chart_hours, cumulative
from spark_hashtags.report.groups import MEMBERS
from spark_hashtags.report.settings import MAX_PAGES
from spark_hashtags.report.stored import USES, Stored
from spark_hashtags.report.values import Record, grouped

_DIMENSIONS = "sentiment, controversy, content_richness, hotness, trend_momentum"
_PEOPLE, _QUOTED = 10, 4
_GROUPS = 7  # and one for the rest
_TRENDS, _TREND_WEEKS = 5, 12
_RECENT = timedelta(weeks=52)
_SUGGESTION_POOL = 5_000
_USES = f"(FROM {USES} WHERE hashtag IN $tags)"
# Each user's first post of a hashtag. It is counted from the posts, since `trends` may have run long before them.
_ADOPTIONS = f"""(
    SELECT hashtag, user_id, user_group, first[1] AS adopted_at, first[2] AS post_id, first[3] AS is_repost,
        coalesce(late_record, false) AS late_record
    FROM (SELECT hashtag, user_id, min((created_at, post_id, is_repost)) AS first FROM {_USES} GROUP BY ALL)
    LEFT JOIN (SELECT hashtag, user_id, late_record FROM latest_spread WHERE hashtag IN $tags) USING (hashtag, user_id)
    LEFT JOIN {MEMBERS} USING (user_id)
)"""
ADOPTERS = f"FROM {_ADOPTIONS} ORDER BY adopted_at, user_id"
_LISTS = {
    "first_written": f"""
        SELECT hashtag, min((created_at, user_id))[2] AS user_id, min(created_at) AS created_at
        FROM {_USES} WHERE NOT is_repost GROUP BY hashtag""",
    "dimensions": f"""
        SELECT hashtag, week, {_DIMENSIONS} FROM latest_hashtag_weeks WHERE hashtag IN $tags
        QUALIFY row_number() OVER (PARTITION BY hashtag ORDER BY week DESC) <= {_RECENT.days // 7}
        ORDER BY week DESC""",
    "audience": f"""
        SELECT hashtag, user_id, probability, reason FROM latest_audiences
        WHERE hashtag IN $tags AND model = $model AND rank <= {_PEOPLE} ORDER BY rank""",
    "influence": "SELECT * EXCLUDE (as_of, run_id) FROM latest_influence_tests WHERE hashtag IN $tags",
}


def pages(stored: Stored, hashtags: Sequence[str], groups: list[Record]) -> list[Record]:
    """The pages of those of the hashtags that have a post. `groups` are the largest."""
    query = f"""
        SELECT hashtag, period(created_at, {HOUR}) AS hour, count(*) AS posts, count(DISTINCT user_id) AS users
        FROM {_USES} GROUP BY ALL ORDER BY hour"""
    hourly = dict(iter(stored.arrow(query, tags=hashtags).to_pandas().groupby("hashtag")))
    if not hourly:
        return []
    adoptions = dict(iter(stored.arrow(ADOPTERS, tags=hashtags).to_pandas().groupby("hashtag")))
    model = stored.best_model(AUDIENCES)
    parts = {name: grouped(stored.rows(query, tags=hashtags, model=model), "hashtag") for name, query in _LISTS.items()}
    parts["live"] = forecasts.live(stored, hashtags)
    foreseen = forecasts.section(stored, hashtags)
    quotes = stored.quotes([post for rows in adoptions.values() for post in rows["post_id"][:_QUOTED]])

    def page(hashtag: str) -> Record:
        hours, posts, users = (hourly[hashtag][name].to_numpy() for name in ("hour", "posts", "users"))
        adopters = adoptions[hashtag].assign(adopted_at=_seconds(adoptions[hashtag]["adopted_at"]))
        halfway = int(adopters["adopted_at"].iloc[(len(adopters) - 1) // 2])
        marks = np.union1d(chart_hours(hours, posts), [halfway // HOUR, halfway // HOUR + 1])
        first = adopters[:_PEOPLE].drop(columns="hashtag").to_dict("records")
        first[:_QUOTED] = [row | {"text": quotes.get(row["post_id"])} for row in first[:_QUOTED]]
        return {
            "hashtag": hashtag,
            "posts": int(posts.sum()),
            "peak": [int(hours[posts.argmax()]) * HOUR, int(posts.max())],
            "halfway": halfway,
            "hourly": around_peak(hours, posts, users),
            "cumulative": cumulative(hours, posts, marks),
            "groups": _groups(adopters, groups, marks),
            "first_adopters": first,
            "forecast": foreseen.get(hashtag),
            **{name: part.get(hashtag, []) for name, part in parts.items()},
        }

    return [page(hashtag) for hashtag in hashtags if hashtag in hourly]


def _seconds(times: pd.Series) -> np.ndarray:
    return times.to_numpy().astype("datetime64[s]").astype(np.int64)


def _groups(adopters: pd.DataFrame, groups: list[Record], marks: np.ndarray) -> list[Record]:
    """Each group's running total of users. A group has the same `place`, and so colour, on every page."""
    places = {group["name"]: place for place, group in enumerate(groups[:_GROUPS])}
    place_of = [places.get(name, _GROUPS) for name in adopters["user_group"]]
    return [
        {
            "place": int(place),
            "is_rest": bool(place == _GROUPS),
            "late": int(rows["late_record"].sum()),
            "adopters": cumulative(rows["adopted_at"].to_numpy() // HOUR, np.ones(len(rows), int), marks),
        }
        for place, rows in adopters.groupby(np.array(place_of))
    ]


def users_named(shown: list[Record]) -> set[str]:
    lists = [page[name] for page in shown for name in ("first_adopters", "first_written", "audience")]
    lists += [page["forecast"]["users"] for page in shown if page["forecast"]]
    return {row["user_id"] for rows in lists for row in rows}


def most_used(stored: Stored, wanted: Sequence[str]) -> list[str]:
    """The `wanted` hashtags that exist, and then those with the most users, week by week, in the last year."""
    query = f"""
        SELECT hashtag FROM {USES} GROUP BY hashtag
        ORDER BY hashtag IN $wanted DESC,
            count(DISTINCT (user_id, week_of(created_at))) FILTER (created_at >= $since) DESC, count(*) DESC, hashtag
        LIMIT {_SUGGESTION_POOL}"""
    return stored.column(query, wanted=wanted, since=stored.as_of - _RECENT)


def unknown_hashtags(stored: Stored, wanted: Sequence[str]) -> list[str]:
    """Return a warning for each `wanted` hashtag that no post has. If that is all of them, raise it."""
    popular = most_used(stored, wanted) if wanted else []
    unknown = [tag for tag in wanted if tag not in popular]
    warnings = [f"No post before the cutoff has the hashtag #{tag}.{suggest(tag, popular, '#')}" for tag in unknown]
    if unknown and len(unknown) == len(wanted):
        raise UserError(warnings[0])
    return warnings


def leading(stored: Stored, wanted: Sequence[str], popular: list[str], trends: Record) -> list[str]:
    """Those asked for, the top trends of the last two weeks, those forecast, recent spikes, and then the most used."""
    tops = sorted((week["rows"][0] for week in trends["weeks"][:2]), key=itemgetter("partial"))
    rows = [row for week in trends["weeks"][:_TREND_WEEKS] for row in week["rows"]]
    spikes = sorted((row for row in rows if (row["score"] or 0) >= trends["spike"]), key=lambda row: -row["score"])
    unusual = list(dict.fromkeys(row["hashtag"] for row in spikes if not row["seasonal"]))[:_TRENDS]
    known = set(popular)  # a forecast outlives the posts that it was made from, if they are deleted
    asked, forecast = ([tag for tag in tags if tag in known] for tags in (wanted, forecasts.leading(stored)))
    chosen = [*asked, *(row["hashtag"] for row in tops), *forecast, *unusual, *popular]
    return list(dict.fromkeys(chosen))[:MAX_PAGES]
