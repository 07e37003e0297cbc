"""Every list that a page cuts short, to be read to its end. Requests name a list and give values, never SQL."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
from pydantic import Field

from spark_hashtags.common.text_rules import normalise_hashtag
from spark_hashtags.errors import UserError, suggest
from spark_hashtags.recommend.tables import AUDIENCES, RECOMMENDATIONS
from spark_hashtags.report import groups, hashtags, load, networks, outlook, short_pages, trends
from spark_hashtags.serve.answering import Context
from spark_hashtags.serve.filters import Number, Parameters, PostFilters, found, user_ids
from spark_hashtags.settings import Instant
from spark_hashtags.warehouse.schema import Table

MOST_ROWS = 1_000_000  # in one answer


class ListFilters(Parameters):
    q: str | None = Field(None, description="only the posts that match this search")
    language: str | None = Field(None, description="only the posts in this language")
    hashtag: str | None = Field(None, description="only this hashtag")
    user: str | None = Field(None, description="only this user, by id or handle")
    week: Instant | None = Field(None, description="only the week that holds this day")
    since: Instant | None = Field(None, description="from this time on; UTC unless it has an offset")
    until: Instant | None = Field(None, description="before this time")
    kind: str | None = Field(None, description="only this kind")
    scope: Literal["any", "new"] | None = Field(None, description="any hashtag, or only those new to the user")
    model: str | None = Field(None, description="the recommender (default: the one that the pages show)")
    group: str | None = Field(None, description="a group of `trends --group-by`")
    community: Number | None = None
    account_group: Number | None = None
    topic: Number | None = None


_CONDITIONS = {
    "hashtag": "hashtag IN $hashtag",
    "user": "user_id IN $user",
    "week": "week = date_trunc('week', $week)",
    "group": "user_group = $group",
}


@dataclass(frozen=True)
class Listing:
    """`query` has the columns that its `filters` test, and `order` is total, so that pages do not overlap."""

    query: str
    order: str
    filters: tuple[str, ...] = ()
    time: str | None = None  # the column that since and until test
    of_hashtag: bool = False  # it is counted from one hashtag's posts
    models_of: Table | None = None
    variants: Mapping[str, "Listing"] = field(default_factory=dict)  # what takes its place when a filter is given


def _results(name: str) -> str:
    return f"SELECT * EXCLUDE (run_id) FROM latest_{name}"


_TRENDS = Listing(_results("trending"), "week DESC, rank", ("week", "hashtag"))
LISTS = {
    "alerts": Listing(_results("alerts"), "raised_at DESC, hashtag, kind", ("hashtag", "kind"), "raised_at"),
    "surges": Listing(_results("surges"), "raised_at DESC, hashtag", ("hashtag",), "raised_at"),
    "staged": Listing(
        f"{_results('surges')} WHERE staged", "posts DESC, raised_at DESC, hashtag", ("hashtag",), "raised_at"
    ),
    "surge_users": Listing(
        _results("surge_users"), "raised_at DESC, hashtag, first_at, user_id", ("hashtag", "user"), "raised_at"
    ),
    "trends": Listing(
        _TRENDS.query,
        _TRENDS.order,
        _TRENDS.filters,
        variants={"group": Listing(_results("group_trending"), _TRENDS.order, (*_TRENDS.filters, "group"))},
    ),
    "influence": Listing(trends.INFLUENCE_TESTS, "p_value, shuffled_exposure - exposure, hashtag", ("hashtag",)),
    "outlook": Listing(outlook.LARGEST, "median_users DESC, expected_users DESC, hashtag", ("hashtag",)),
    "risers": Listing(outlook.RISERS, "rise_probability DESC, hashtag", ("hashtag",)),
    "forecasts": Listing(_results("forecast_reach"), "posters DESC, hashtag, bin_seconds, model", ("hashtag",)),
    "forecast_bins": Listing(_results("forecast_totals"), "hashtag, bin_seconds, model, bin_start", ("hashtag",)),
    "posters": Listing(
        _results("forecast_users"), "expected_bins DESC, hashtag, user_id, bin_seconds, model", ("hashtag", "user")
    ),
    "recommendations": Listing(
        _results("recommendations"), "user_id, scope, rank", ("user", "scope", "model"), models_of=RECOMMENDATIONS
    ),
    "audiences": Listing(_results("audiences"), "hashtag, rank", ("hashtag", "model"), models_of=AUDIENCES),
    "adopters": Listing(hashtags.ADOPTERS, "adopted_at, user_id", ("hashtag",), of_hashtag=True),
    "drivers": Listing(
        f"SELECT * EXCLUDE (first) FROM {short_pages.POSTERS}", "posts DESC, user_id", ("hashtag",), of_hashtag=True
    ),
    "groups": Listing(f"SELECT name AS user_group, users FROM ({groups.SIZES})", "users DESC, user_group"),
    "distinctive": Listing(
        _results("group_hashtags"),
        "user_group, rank",
        ("group",),
        variants={"community": Listing(_results("community_hashtags"), "rank", ("community",))},
    ),
    "topics": Listing("SELECT topic, topic_name, count(*) AS hashtags FROM latest_topics GROUP BY ALL", "topic"),
    "topic": Listing("SELECT topic, hashtag, users FROM latest_topics", "topic, users DESC, hashtag", ("topic",)),
    "communities": Listing("SELECT community, count(*) AS users FROM latest_communities GROUP BY ALL", "community"),
    "members": Listing(f"FROM {networks.MEMBERS}", "community, degree DESC, user_id", ("community",)),
    "account_groups": Listing(
        f"SELECT account_group, count(*) AS accounts FROM {networks.ACCOUNTS} GROUP BY ALL", "account_group"
    ),
    "accounts": Listing(f"FROM {networks.ACCOUNTS}", "account_group, events DESC, user_id", ("account_group",)),
    "pairs": Listing(
        f"SELECT * EXCLUDE (post_id, other_post_id) FROM {networks.FINDINGS}",
        networks.STRONGEST_FIRST,
        ("account_group", "kind"),
    ),
    "files": Listing(load.ODD_FILES, "status = 'read', rejects DESC, name"),
    "languages": Listing("SELECT language, count(*) AS posts FROM posts GROUP BY ALL", "posts DESC, language"),
}
# Those that the index counts.
_COUNTED: dict[str, Callable[[Context, PostFilters], pa.Table]] = {
    "hashtags": lambda context, filters: found(context, filters).hashtags().rename_columns(["hashtag", "posts"]),
    "users": lambda context, filters: found(context, filters).users().rename_columns(["user_id", "posts"]),
}


def rows_of(context: Context, name: str, filters: Parameters, offset: int, limit: int) -> tuple[int, pa.Table]:
    """The list's length, and a part of it."""
    given = {key: value for key in ListFilters.model_fields if (value := getattr(filters, key, None)) is not None}
    if name in _COUNTED:
        _refuse_others(name, given, tuple(PostFilters.model_fields))
        rows = _COUNTED[name](context, PostFilters(**given))
        return len(rows), rows.slice(offset, limit)
    if name not in LISTS:
        raise UserError(f"There is no list `{name}`.{suggest(name, [*LISTS, *_COUNTED])}")
    listing = next((variant for key, variant in LISTS[name].variants.items() if key in given), LISTS[name])
    _refuse_others(name, given, (*listing.filters, *(("since", "until") if listing.time else ())))
    stored = context.stored
    if "hashtag" in given:
        given["hashtag"] = [given["hashtag"], normalise_hashtag(given["hashtag"])]
    if "user" in given:
        given["user"] = user_ids(context, given["user"])
    if listing.models_of:
        given.setdefault("model", stored.best_model(listing.models_of))
    if listing.of_hashtag:
        if "hashtag" not in given:
            raise UserError(f"The list `{name}` needs a hashtag.")
        stored = context.only(found(context, PostFilters(hashtag=given["hashtag"][0])))
    conditions = _CONDITIONS | {"since": f"{listing.time} >= $since", "until": f"{listing.time} < $until"}
    where = " AND ".join(conditions.get(key, f"{key} = ${key}") for key in given) or "true"
    chosen, values = f"FROM ({listing.query}) WHERE {where}", given | {"tags": given.get("hashtag", [])}
    rows = stored.arrow(f"{chosen} ORDER BY {listing.order} LIMIT {limit:d} OFFSET {offset:d}", **values)
    is_last_page = 0 < len(rows) < limit
    return offset + len(rows) if is_last_page else stored.value(f"SELECT count(*) {chosen}", **values), rows


def _refuse_others(name: str, given: Mapping[str, object], known: tuple[str, ...]) -> None:
    if others := sorted(set(given) - set(known)):
        raise UserError(
            f"The list `{name}` cannot be filtered by {others[0]}. It takes {', '.join(known) or 'nothing'}."
        )
