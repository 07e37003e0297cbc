"""Trends, spread and the influence test on DataFrames, without a warehouse's commits."""

from datetime import timedelta
from math import log, sqrt

import numpy as np
import pytest

from spark_hashtags.common.weeks import week_of
from spark_hashtags.data.graph import handles
from spark_hashtags.data.rollups import weekly_activity, weekly_uses
from spark_hashtags.errors import UserError
from spark_hashtags.trends import influence, spread
from spark_hashtags.trends.influence import dated_edges, influence_tests
from spark_hashtags.trends.trending import trending
from spark_hashtags.warehouse.tables.ingest import FOLLOWS, POSTS, USERS
from tests.dimensions.archives import MONDAY, keyed, post
from tests.insight.cascades import contagion, homophily, network


def week(number):
    return (MONDAY + timedelta(weeks=number)).date()


def listed(warehouse, parties):
    return warehouse.rows(USERS, [{"user_id": u, "attributes": [("Party", party)]} for u, party in parties.items()])


def test_news_is_told_from_the_calendar_and_from_a_growing_archive(warehouse):
    def tags(number, user):
        chosen = {
            "steady": user % 2 == 0,
            "holiday": number in (10, 61) and user < 15,
            f"summit{2021 + number // 52}": number in (9, 61) and user < 10,
            "news": (number == 61 and user < 30) or (number == 10 and user < 3),
        }
        return [tag for tag, used in chosen.items() if used]

    # The archive doubles its users in week 61, and one user posts #spam all day.
    posts = [post(f"{n}-{u}", f"u{u}", 7 * n, "", tags(n, u)) for n in range(62) for u in range(40 if n == 61 else 20)]
    posts += [post(f"spam{n}", "u0", 7 * 61, "", ["spam"]) for n in range(99)]
    rows = warehouse.rows(POSTS, posts)
    found = keyed(trending(weekly_uses(rows), weekly_activity(rows), [week_of(MONDAY)]), "hashtag", "week")

    last = {tag: (row["rank"], row["seasonal"]) for (tag, monday), row in found.items() if monday == week(61)}
    assert last == {"news": (1, False), "holiday": (2, True), "summit2022": (3, True), "steady": (4, False)}
    assert found["news", week(61)]["score"] == pytest.approx(sqrt(2 * 30 * log((40 + 8 * 20) / 40)))
    assert [found["steady", week(61)][name] for name in ("users", "expected_users", "score")] == [20, 20, 0]
    assert found["holiday", week(10)]["seasonal"] is None
    assert [(found["steady", week(n)]["score"], found["steady", week(n)]["partial"]) for n in (0, 1)] == [
        (None, True),
        (0, False),
    ]


def test_declared_bots_make_no_trend(warehouse):
    posts = [post(f"{n}-{u}", f"u{u}", 7 * n, "", ["usual"]) for n in range(3) for u in range(4)]
    posts += [post(f"b{u}", f"bot{u}", 14, "", ["pushed", "usual"]) | {"is_bot": True} for u in range(30)]
    rows = warehouse.rows(POSTS, posts)
    found = trending(weekly_uses(rows), weekly_activity(rows), []).collect()
    assert {(row.hashtag, row.users, row.active_users) for row in found} == {("usual", 4, 4)}


def test_two_tiny_peaks_do_not_make_a_large_one_seasonal(warehouse):
    users = {10: 2, 62: 2, 114: 92}
    posts = [
        post(f"{n}-{u}", f"u{u}", 7 * n, "", ["bill"] * (u < users.get(n, 0)) + ["feast"] * (n in users and u < 30))
        for n in range(115)
        for u in range(92 if n in users else 3)
    ]
    rows = warehouse.rows(POSTS, posts)
    found = keyed(trending(weekly_uses(rows), weekly_activity(rows), []), "hashtag", "week")
    assert [found[tag, week(114)]["seasonal"] for tag in ("bill", "feast")] == [False, True]


def test_a_movable_feast_is_seasonal_once_it_has_recurred_twice(warehouse):
    spikes = {"feast": (6, 55, 111), "chance": (55, 111)}
    posts = [
        post(f"{n}-{u}", f"u{u}", 7 * n, "", [tag for tag, weeks in spikes.items() if n in weeks])
        for n in range(112)
        for u in range(5)
    ]
    rows = warehouse.rows(POSTS, posts)
    found = keyed(trending(weekly_uses(rows), weekly_activity(rows), []), "hashtag", "week")
    assert [found[tag, week(111)]["seasonal"] for tag in spikes] == [True, False]


def test_a_small_hashtag_of_earlier_years_is_seasonal_by_its_own_calendar(warehouse):
    """It was too small to spike then. Easter fell on 4 April 2021, 17 April 2022 and 9 April 2023."""
    days = {"piday": (13, 378, 743), "easter": (34, 412, 769), "election": (100, 300, 769)}
    posts = [post(f"{n}-{u}", f"u{u}", 7 * n, "", []) for n in range(111) for u in range(12)]
    for tag, (*earlier, last) in days.items():
        posts += [post(f"{tag}{day}", "u0", day, "", [tag]) for day in earlier]
        posts += [post(f"{tag}-{u}", f"u{u}", last, "", [tag]) for u in range(12)]
    rows = warehouse.rows(POSTS, posts)
    found = trending(weekly_uses(rows), weekly_activity(rows), []).collect()
    assert {row.hashtag: row.seasonal for row in found} == {"piday": True, "easter": True, "election": False}


def test_first_adopters_and_adoption_by_group(warehouse):
    posts = [post(1, "ann", 0), post(2, "bob", 1), post(3, "dee", 2), post(4, "eve", 50)]
    posts += [post(n, u, day, "", ["x"]) for n, u, day in ((6, "bob", 36), (5, "bob", 36), (7, "cy", 37))]
    posts += [post(n, u, day, "", ["x"]) for n, u, day in ((8, "ann", 50), (9, "bob", 51), (10, "dee", 52))]
    rows, users = warehouse.rows(POSTS, posts), listed(warehouse, {"ann": "D", "bob": "D ", "cy": "R", "eve": "D"})
    everyone = spread.people(weekly_activity(rows), spread.user_groups(users, None, "party"))

    firsts = spread.first_uses(spread.hashtag_users(weekly_uses(rows)), everyone).orderBy("rank")
    assert firsts.select("user_id", "user_group", "post_id", "late_record").collect() == [
        *[("bob", "D", "5", False), ("cy", "R", "7", True), ("ann", "D", "8", False), ("dee", None, "10", False)]
    ]
    counts = ("posts", "users", "new_users", "adopters", "observed_users")
    uses = weekly_uses(rows)
    began = spread.first_uses(spread.hashtag_users(uses), everyone)
    weeks = keyed(spread.spread_weeks(uses, began, everyone), "user_group", "week")
    assert {key: [row[name] for name in counts] for key, row in weeks.items()} == {
        ("D", week(5)): [2, 1, 1, 1, 2],
        ("R", week(5)): [1, 1, 1, 1, 1],
        ("D", week(7)): [2, 2, 1, 2, 3],
        (None, week(7)): [1, 1, 1, 1, 1],
    }
    with pytest.raises(UserError, match=r"no column `parti`\. Did you mean Party"):
        spread.user_groups(users, None, "parti")
    with pytest.raises(UserError, match="with --users FILE"):
        spread.user_groups(warehouse.empty(USERS), None, "party")


def test_influence_is_tested_on_earlier_edges_only(warehouse, monkeypatch):
    rng = np.random.default_rng(1)
    group, *edges = network(rng)
    waves = {"viral": contagion(rng, group, *edges), "alike": homophily(rng, group)}
    posts = [post(f"{a}-{b}", f"u{a}", 1, links=[("mention", f"u{b}")]) for a, b in zip(*edges, strict=True)]
    posts += [post(f"first{user}", f"u{user}", 0, "", ["first"]) for user in range(10)]
    for tag, times in waves.items():
        posts += [post(f"{tag}{user}", f"u{user}", 14 + time / 86_400, "", [tag]) for user, time in enumerate(times)]
    # Afterwards each adopter of #alike follows the one before, which would look like perfect contagion.
    order = [f"u{user}" for user in np.argsort(waves["alike"])]
    chain = list(zip(order[1:], order, strict=False))
    later = [post(f"later{a}", a, 40, links=[("mention", b)]) for a, b in chain]
    follows = warehouse.rows(FOLLOWS, [{"follower_id": a, "followee_id": b} for a, b in chain])
    users = listed(warehouse, {f"u{user}": str(side) for user, side in enumerate(group)})

    def run(rows, follows_date=None):
        activity = weekly_activity(rows)
        firsts = spread.first_uses(
            spread.hashtag_users(weekly_uses(rows)), spread.people(activity, spread.user_groups(users, None, "Party"))
        )
        tests = influence_tests(firsts, activity, dated_edges(rows, handles(rows, users), follows, follows_date))
        return {row["hashtag"]: row for row in tests}

    # 19 shuffles cannot single out one hashtag of two, so the one that beats them all gets 80.
    monkeypatch.setattr(influence, "SHUFFLES", 19)
    found = run(warehouse.rows(POSTS, posts + later))
    assert found["viral"]["q_value"] == pytest.approx(2 / 81) and found["alike"]["p_value"] > 0.05
    assert (found["alike"]["adopters"], found["alike"]["edges"]) == (120, len(edges[0]))
    assert (found["first"]["edges"], found["first"]["p_value"]) == (0, None)

    misdated = run(warehouse.rows(POSTS, posts[::-1]).repartition(3), MONDAY + timedelta(days=2))
    assert misdated["alike"]["p_value"] <= 0.05 and misdated["first"] == found["first"]
