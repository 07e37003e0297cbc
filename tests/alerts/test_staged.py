import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_hashtags.alerts.monitor import Monitor
from spark_hashtags.alerts.staged import Crew, Crews
from spark_hashtags.common.near_copies import NO_TEXT, fingerprints
from tests.alerts.streams import DAY, at, burst, post, rush, steady, table

WHEN = 9 * DAY
SLOGAN = "The water in this town is poisoned"


def twitter_id(days):
    return str((300 * 10**9 + round(days * DAY * 1_000)) << 22)


STAGED = {
    "median_posts": rush("x", WHEN, 25, each=5),
    "copying_users": rush("x", WHEN, fields=lambda n: {"text": f"@name{n} {SLOGAN}{'!' * n} https://t.co/{n} #x"}),
    "bot_users": rush("x", WHEN, fields=lambda n: {"is_bot": True}),
    "same_week_users": rush("x", WHEN, fields=lambda n: {"is_repost": True, "account_created_at": at(-(n % 2) * DAY)}),
    "same_week_users by id": [post(WHEN + n, twitter_id(n / 5), "x") for n in range(12)],
}
ORGANIC = {
    "breaking news": rush("x", WHEN, 40),
    "one post, much reposted": rush("x", WHEN, 40, fields=lambda n: {"is_repost": True, "text": SLOGAN}),
    "reposts without a mark": rush("x", WHEN, 40, fields=lambda n: {"text": f"{SLOGAN} https://t.co/Ab1"}),
    "a short cheer": rush("x", WHEN, 40, fields=lambda n: {"text": "Goal! #x"}),
    "old accounts": [post(WHEN + n, twitter_id(30 * n), "x") for n in range(40)],
    "ids that count up": [post(WHEN + n, str(10**18 + n), "x") for n in range(40)],
    "a conference": [post(WHEN + 400 * n + 60 * k, f"u{n}", "x") for n in range(60) for k in range(8)],
}


def staged(posts):
    monitor = Monitor()
    alerts = monitor.advance(table(posts), at(20 * DAY)).to_pylist()
    surges = [one for one in monitor.surges().surges.to_pylist() if one["staged"]]
    assert [one["hashtag"] for one in alerts if one["kind"] == "staged"] == [one["hashtag"] for one in surges]
    return surges


@pytest.mark.parametrize("others", [steady(10), []], ids=["among others", "alone"])
@pytest.mark.parametrize("sign", STAGED)
def test_a_tight_rush_with_one_sign_is_marked(sign, others):
    (surge,) = staged(others + STAGED[sign])
    assert surge["rush_users"] == surge["users"] == len({one["user_id"] for one in STAGED[sign]})
    assert surge[sign.split()[0]] == (5 if sign == "median_posts" else 12)


@pytest.mark.parametrize("kind", ORGANIC)
def test_a_crowd_without_both_is_not(kind):
    assert staged(steady(10) + ORGANIC[kind]) == []


def test_a_daily_routine_is_marked_only_when_it_is_new():
    days = (rush("x", day * (DAY + 5), fields=lambda n: {"is_bot": True}) for day in range(3, 15))
    (surge,) = staged(steady(15) + [one for day in days for one in day])
    assert surge["started_at"] < at(4 * DAY)


def test_the_crew_of_an_earlier_staged_rush_is_known_again():
    later = rush("same", WHEN + 4 * DAY, 15) + rush("strangers", WHEN + 4 * DAY, 15, crew="z")
    found = staged(steady(14) + rush("before", WHEN - DAY, 15) + STAGED["median_posts"] + later)
    assert [(one["hashtag"], one["returning_users"]) for one in found] == [("x", 0), ("same", 15)]


def test_a_marked_rush_that_grows_into_a_surge_is_one_row():
    (surge,) = staged(steady(10) + STAGED["bot_users"] + burst("x", WHEN + 3_600, 50))
    assert (surge["users"], surge["bot_users"]) == (62, 12)


def test_the_overlap_of_large_crews_is_estimated_from_samples():
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 30_000)
    crews = Crews([Crew.of(0, np.sort(keys[:20_000]))])
    assert crews.returning(Crew.of(1, np.sort(keys[12_000:22_000])), 1) == pytest.approx(8_000, rel=0.15)


def test_near_copies_share_a_fingerprint():
    texts = [SLOGAN, f"{SLOGAN.upper()}… 🔥 42 #a", f"{SLOGAN} too", "Goal!", None, "", "Вода в этом городе отравлена"]
    same, copy, other, *none, russian = fingerprints(pa.array(texts))
    assert same == copy != other
    assert none == [NO_TEXT] * 3
    assert russian != NO_TEXT


@pytest.mark.parametrize(("hashtag", "month"), [("kochfarms", 11), ("prayers4california", 12), ("guns4ny", 12)])
def test_a_real_campaign_is_marked_when_the_archive_holds_nothing_else(shared_data, hashtag, month):
    rows = pd.read_csv(shared_data / f"trolls/tweets/2015-{month}.csv.gz", parse_dates=["publish_date"])
    rows = rows[rows.content.str.contains(f"#{hashtag}", case=False, na=False)]
    posts = {"post_id": rows.index, "user_id": rows.author_id, "created_at": rows.publish_date}
    alerts = Monitor().advance(pa.table(posts | {"hashtags": [[hashtag]] * len(rows)}), at(0))
    assert alerts["kind"].to_pylist().count("staged") == 1
