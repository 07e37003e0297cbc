"""Users' pages. The file holds the most active users, and everyone whom a full page names."""

from collections.abc import Collection
from datetime import timedelta
from itertools import groupby, islice
from operator import itemgetter

from spark_hashtags.recommend.accuracy import WINDOW
from spark_hashtags.recommend.tables import RECOMMENDATIONS
from spark_hashtags.report.stored import USES, Stored
from spark_hashtags.report.values import Record, as_arrays, grouped

MAX_USERS = 1_200  # above the 1,150 that other pages can name
_RECENT = timedelta(weeks=12)
_LISTED, _FEWEST_LISTED = 10, 3
_DIMENSIONS = (
    *("activeness", "sentiment", "disturbance", "dominance", "openness", "influence", "passivity"),
    *("textual_sociability", "popularity", "gregariousness", "reciprocity"),
)
_MEANS = ", ".join(f"avg({name}) AS {name}" for name in _DIMENSIONS)
# The values of the users file's columns that have "name" in their heading.
OTHER_NAMES = """coalesce(array_to_string(
    [one.value FOR one IN list_sort(map_entries(attributes)) IF one.key ILIKE '%name%' AND one.value != ''], ' '
), '')"""
_LISTS = {
    "hashtags": f"""
        SELECT user_id, hashtag, count(*) AS posts FROM {USES} WHERE user_id IN $ids GROUP BY user_id, hashtag
        QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY count(*) DESC, hashtag) <= {_LISTED}
        ORDER BY posts DESC, hashtag""",
    "profile": f"SELECT user_id, {_MEANS} FROM latest_user_weeks WHERE user_id IN $ids GROUP BY user_id",
    # The fallback's score is on another scale.
    "lists": f"""
        SELECT user_id, scope, hashtag, if(fallback, NULL, score) AS score, reason FROM latest_recommendations
        WHERE user_id IN $ids AND model = $model AND rank <= {_LISTED} ORDER BY scope, rank""",
}


def overview(stored: Stored) -> Record:
    """What all users' pages share."""
    model = stored.best_model(RECOMMENDATIONS)
    days = stored.value("SELECT arg_max(window_days, as_of) FROM ranker_models WHERE as_of <= $as_of")
    typical = stored.rows(f"SELECT {_MEANS} FROM (SELECT {_MEANS} FROM latest_user_weeks GROUP BY user_id)")[0]
    learned = "SELECT 1 FROM latest_recommendations WHERE model = $model AND NOT fallback LIMIT 1"
    return {
        "model": model,
        "days": days if days and model == "ranker" else WINDOW.days,
        "typical": typical,
        "is_learned": bool(stored.value(learned, model=model)),
    }


def pages(stored: Stored, named: Collection[str], most: int = MAX_USERS) -> list[Record]:
    """Those of the `named` users who have posted, and then the most active."""
    by_activity = "recent DESC, posts DESC, user_id"
    query = f"""
        SELECT user_id, count(*) AS posts, count_if(created_at >= $since) AS recent,
            min(created_at) AS first, max(created_at) AS last
        FROM posts GROUP BY user_id ORDER BY user_id IN $named DESC, {by_activity} LIMIT {most}"""
    people = stored.rows(f"FROM ({query}) ORDER BY {by_activity}", named=named, since=stored.as_of - _RECENT)
    ids = [person["user_id"] for person in people]

    def by_user(query: str) -> dict:
        return dict(map(tuple, as_arrays(stored.rows(query, ids=ids))))

    names = stored.names(ids)
    other_names = by_user(f"SELECT user_id, {OTHER_NAMES} FROM users WHERE user_id IN $ids")
    groups = by_user("SELECT user_id, min(user_group) FROM latest_spread WHERE user_id IN $ids GROUP BY user_id")
    model = stored.best_model(RECOMMENDATIONS)
    parts = {name: grouped(stored.rows(query, ids=ids, model=model), "user_id") for name, query in _LISTS.items()}
    return [
        person
        | {"name": names.get(user), "other_names": other_names.get(user, ""), "group": groups.get(user)}
        | {name: as_arrays(part.get(user, [])) for name, part in parts.items()}
        for user, person in zip(ids, people, strict=True)
    ]


def _shortened(people: list[Record], length: int) -> list[Record]:
    def cut(person: Record) -> Record:
        lists = [row for _, rows in groupby(person["lists"], itemgetter(0)) for row in islice(rows, length)]
        return person | {"hashtags": person["hashtags"][:length], "lists": lists}

    return list(map(cut, people))


def hashtags_named(people: list[Record]) -> set[str]:
    return {row[0] for person in people for row in person["hashtags"]} | {
        row[1] for person in people for row in person["lists"]
    }


def within_budget(found: Record, named: set[str], most: int) -> Record:
    """Every hashtag that is named gets a page, so the lists are cut until they and `named` have at most `most`."""
    for length in range(_LISTED, _FEWEST_LISTED - 1, -1):
        people = _shortened(found["people"], length)
        if len(named | hashtags_named(people)) <= most:
            break
    return found | {"people": people, "cut_at": length if length < _LISTED else None}
