from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from spark_hashtags.alerts.levels import default_floor
from spark_hashtags.alerts.monitor import Monitor
from spark_hashtags.alerts.replay import replay
from spark_hashtags.alerts.resuming import Progress, Resumption
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.data.coverage import Coverage
from spark_hashtags.errors import UserError
from tests.alerts.streams import DAY, HOUR, at, between, burst, eventful, post, rush, steady, table

END = at(23 * DAY)
GAPS = [(at(17.1 * DAY), at(17.4 * DAY))]


@pytest.fixture(scope="module")
def posts():
    return eventful()


@pytest.fixture(scope="module")
def whole(posts):
    monitor = Monitor()
    return monitor.advance(posts, END, GAPS), *monitor.surges()


def raised(posts, days, gaps=(), **settings):
    alerts = Monitor(AlertSettings(**settings)).advance(table(posts), at(days * DAY), gaps)
    return [(alert["hashtag"], alert["kind"]) for alert in alerts.to_pylist()]


def test_surges_are_those_of_the_plain_definition(posts):
    expected, seen, last = [], {}, {}
    for one in posts.to_pylist():
        (tag,), now = one["hashtags"], int(one["created_at"].timestamp())
        uses = seen.setdefault(tag, [])
        uses.append((now, one["user_id"]))
        firsts = {(second // DAY, user): second for second, user in reversed(uses)}.values()
        usual = sum(now - 8 * DAY < second <= now - DAY for second in firsts) / 7
        users = len({user for second, user in uses if second > now - DAY})
        if users >= max(10, 3 * usual) and now > last.get(tag, 0) + 3 * DAY:
            last[tag] = now
            expected.append((tag, one["created_at"], users))
    since = at(12 * DAY)  # by then the week before is known, and no earlier surge holds a hashtag quiet
    alerts = Monitor(AlertSettings(floor=10, factor=3, since=since)).advance(posts, END).to_pylist()
    found = [(one["hashtag"], one["raised_at"], one["users"]) for one in alerts if one["kind"] == "surge"]
    assert len(found) > 20
    assert found == [one for one in expected if one[1] >= since]


def test_steps_of_any_length_with_restarts_give_the_alerts_and_surges_of_one_run(posts, whole, tmp_path):
    rng = np.random.default_rng(0)
    midnights = np.arange(10, 23) * DAY + 600  # a lesson is due, and not yet in force
    cuts = [0, *sorted([*rng.uniform(0, 23 * DAY, 40), *midnights, *(9.2 * DAY + 200 * np.arange(9))]), 23 * DAY]
    monitor, alerts, surges = Monitor(), [], []
    for number, (start, end) in enumerate(zip(map(at, cuts), map(at, cuts[1:]), strict=False)):
        known = [(first, min(last, end)) for first, last in GAPS if first < end]
        alerts.append(monitor.advance(between(posts, start, end), end, known))
        if number % 2 and (lesson := monitor.lesson()):
            monitor.adopt(lesson.learn())
        if number % 5 == 0 or end == END:
            since = start - timedelta(days=4.9)
            surges = [one for one in surges if one["raised_at"] < since] + monitor.surges(since).surges.to_pylist()
            monitor.save(tmp_path)
            monitor = Monitor.load(tmp_path)
    assert monitor._state.learner.model.trees
    assert pa.concat_tables(alerts).to_pylist() == whole[0].to_pylist()
    assert surges == whole[1].to_pylist()
    assert sum(len(one.rows) for one in monitor.window.segments) < len(posts) * 0.7


def test_later_posts_change_no_earlier_alert(posts, whole):
    cutoff = at(19.3 * DAY)
    other_future = table(burst("t1", 19.3 * DAY, 300) + rush("t2", 19.3 * DAY, 40, each=9, crew="b"))
    changed = Monitor().advance(pa.concat_tables([between(posts, at(0), cutoff), other_future]), END, GAPS)
    earlier = [[one for one in alerts.to_pylist() if one["raised_at"] < cutoff] for alerts in (whole[0], changed)]
    assert earlier[0] == earlier[1] == Monitor().advance(posts, cutoff, GAPS).to_pylist()
    assert {one["kind"] for one in earlier[0]} == {"rising", "surge", "staged"}


def test_blocks_on_an_engine_give_what_one_monitor_gives(either_engine, posts, whole):
    found = replay(either_engine.createDataFrame(posts), 10**6, END, AlertSettings(), GAPS).frames()
    for frame, expected in zip(found, whole, strict=True):
        assert sorted(frame.toArrow().to_pylist(), key=str) == sorted(expected.to_pylist(), key=str)


def test_a_replay_that_is_taken_up_gives_what_one_from_the_start_gives(spark):
    posts = pa.concat_tables([eventful(34), table(rush("again", 32 * DAY, 15))])
    monitor = Monitor()
    expected = monitor.advance(posts, at(35 * DAY), GAPS), *monitor.surges()
    for kept in (posts, posts.filter(pc.invert(pc.match_substring_regex(posts["post_id"], "^(hoax|bots)")))):
        frame = spark.createDataFrame(kept)
        first = replay(frame, 0, at(30.3 * DAY), AlertSettings(), GAPS)
        earlier = Resumption(Progress.decoded(first.progress.encoded()), first.frames().alerts.toArrow())
        second = replay(frame, 0, at(35 * DAY), AlertSettings(), GAPS, earlier=earlier)
        if kept is not posts:  # with no crew to find again, the first days are not even read
            assert earlier.read_from(Coverage()) > at(10 * DAY).timestamp()
            monitor = Monitor()
            expected = monitor.advance(kept, at(35 * DAY), GAPS), *monitor.surges()
        for found, rows in zip(second.frames(), expected, strict=True):
            later = [one for one in rows.to_pylist() if one["raised_at"] >= at(25.3 * DAY)]
            assert later and sorted(found.toArrow().to_pylist(), key=str) == sorted(later, key=str)


def test_most_warnings_come_true_before_the_bar(whole):
    alerts = whole[0].to_pylist()
    surges = [(one["hashtag"], one["raised_at"]) for one in alerts if one["kind"] == "surge"]
    warnings = [one for one in alerts if one["kind"] == "rising"]
    true = [
        one
        for one in warnings
        if any(tag == one["hashtag"] and timedelta(0) < time - one["raised_at"] <= timedelta(1) for tag, time in surges)
    ]
    assert len(true) >= max(2 / 3 * len(warnings), len(surges) / 2)
    assert np.mean([one["users"] for one in true]) < 17


def test_on_the_first_day_only_a_new_hashtag_surges():
    found = raised(steady(3, a_day=700) + burst("quake", 5 * HOUR, 40, hours=2), 3)
    assert found == [("quake", "rising"), ("quake", "surge")]


def test_a_long_gap_is_not_silence_and_its_end_is_no_surge():
    posts = [one for one in steady(20) if not at(9 * DAY) <= one["created_at"] < at(18 * DAY)]
    assert ("art", "surge") in raised(posts, 20)
    assert raised(posts, 20, [(at(9 * DAY), at(18 * DAY))]) == []


def test_what_is_under_way_when_a_gap_ends_is_no_rush():
    posts = steady(10) + rush("match", 9 * DAY, 25, each=5)
    assert ("match", "staged") in raised(posts, 10)
    assert ("match", "staged") not in raised(posts, 10, [(at(8.8 * DAY), at(9 * DAY))])


def test_a_late_post_counts_from_now_on():
    monitor = Monitor()
    monitor.advance(table(steady(10)), at(10 * DAY))
    assert len(monitor.advance(table(burst("late", 9.5 * DAY, 30)), at(10 * DAY + 60))) == 0
    (alert,) = monitor.advance(table([post(10 * DAY + 70, "x", "late")]), at(10 * DAY + 120)).to_pylist()
    assert (alert["kind"], alert["users"]) == ("surge", 31)


def test_a_surge_lasts_while_its_users_stay_at_the_bar():
    posts = [post(9 * DAY + 600 * n, f"u{n % 30}", "storm") for n in range(45)] + [post(11 * DAY, "x", "storm")]
    monitor = Monitor()
    monitor.advance(table(steady(12) + posts), at(9.5 * DAY))
    assert monitor.surges().surges["ended_at"].to_pylist() == [None]
    monitor.advance(table([]), at(12 * DAY))
    (surge,), users = (rows.to_pylist() for rows in monitor.surges())
    times = [surge[name] for name in ("started_at", "raised_at", "ended_at")]
    assert times == [at(9 * DAY + 600 * n) for n in (0, 19, 44)]
    assert (surge["users"], surge["posts"], surge["staged"]) == (30, 45, False)
    assert [one["posts"] for one in users] == [2] * 15 + [1] * 15


def test_examples_may_be_quoted():
    posts = rush("x", 9 * DAY, 30, fields=lambda n: {"quotable": n == 4})
    alerts = Monitor().advance(table(steady(10) + posts), at(10 * DAY))
    assert alerts["example_posts"].to_pylist() == [[posts[4]["post_id"]]] * 2


def test_the_floor_grows_with_a_large_stream():
    def floor(a_day):
        coverage = Coverage().with_posts(np.arange(240) * HOUR, np.full(240, a_day / 24))
        return default_floor(coverage, np.array([10 * DAY]))[0]

    assert [floor(a_day) for a_day in (240, 9_600, 960_000)] == [20, 20, 196]


def test_a_damaged_state_is_refused(tmp_path):
    Monitor().save(tmp_path)
    assert Monitor.load(tmp_path).until is None
    next(tmp_path.glob("*.arrow")).write_bytes(b"broken")
    with pytest.raises(UserError):
        Monitor.load(tmp_path)
