import time

import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.live.collect import mastodon
from spark_hashtags.live.collect.events import Action, Degraded, Interrupted
from spark_hashtags.live.collect.mastodon_api import SlidingWindow, seconds_to_reset
from tests.live.servers import FakeMastodon, http_server, iso, lines_in, until


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv(mastodon.TOKEN_VARIABLE, FakeMastodon.TOKEN)


def ids(folder):
    return sorted(line["id"] for line in lines_in(folder) if "account" in line)


def test_an_outage_of_the_stream_is_filled_from_the_timelines(collecting, folder, instance, token, monkeypatch):
    monkeypatch.setattr(mastodon, "_CHECK_SECONDS", 0.2)
    with collecting("mastodon", instance.url, hashtag=["tea", "milk"]) as collector:
        until(lambda: instance.sockets)
        both, edited, deleted, missed = (instance.post("regret", ("tea", "milk")) for _ in range(4))
        instance.post("for friends", visibility="private")
        until(lambda: collector.kept[Action.POST] == 4)
        instance.edit(edited, "second thoughts")
        instance.delete(deleted)
        until(lambda: collector.kept[Action.DELETE] == 1)
        instance.cut_stream()
        instance.delete(missed)
        late = [instance.post("in the outage") for _ in range(100)]
        instance.stream_is_up = True
        until(lambda: collector.kept[Action.POST] == 105 and collector.kept[Action.DELETE] == 2)
    assert ids(folder) == sorted([both, edited, edited, *late])
    assert [line["uri"][-2:] for line in lines_in(folder) if "account" not in line] == [deleted, missed]
    assert collector.gaps == []
    assert {header for _, _, header in instance.calls} == {f"Bearer {instance.TOKEN}"}
    assert instance.TOKEN not in str([call[:2] for call in instance.calls]) + str(collector.news)
    assert not any(instance.TOKEN.encode() in file.read_bytes() for file in folder.iterdir())


def test_polling_outlasts_faults_and_records_what_is_beyond_reach(collecting, folder, instance, monkeypatch):
    first = instance.post("one")
    instance.answers = [(503, {}, {}), (200, [{"id": 3}], {}), (200, "not a list", {})]
    with collecting("mastodon", instance.url, hashtag=["tea"]) as collector:
        until(lambda: collector.kept.total() == 1)
    monkeypatch.setattr(mastodon, "_MOST_PAGES", 2)
    later = [instance.post("many") for _ in range(100)]
    with collecting("mastodon", instance.url, hashtag=["tea"]) as collector:
        until(lambda: collector.kept.total() == 80)
    assert ids(folder) == sorted([first, *later[20:]])
    (gap,) = collector.gaps
    assert iso(gap.start) < instance.statuses[later[0]]["created_at"]
    assert iso(gap.end) == instance.statuses[later[20]]["created_at"]


def test_a_429_is_waited_out(collecting, instance):
    instance.answers = [(429, {}, {"X-RateLimit-Reset": iso(time.time() + 3_600)})]
    with collecting("mastodon", instance.url):
        until(lambda: not instance.answers)
        calls = len(instance.calls)
        time.sleep(0.3)
    assert len(instance.calls) == calls


def test_rate_limits():
    window, now, times = SlidingWindow(3, 10), 0.0, []
    for _ in range(7):
        now += window.wait(now) + 1
        window.record(now)
        times.append(now)
    assert all(later - earlier >= 10 for earlier, later in zip(times, times[3:], strict=False))
    assert (
        seconds_to_reset({"Date": "Mon, 01 Jan 2024 00:00:00 GMT", "X-RateLimit-Reset": "2024-01-01T00:02:00Z"}) == 120
    )


def test_the_token_goes_to_no_other_host(collecting, instance, token):
    reached = []
    with http_server(lambda *call: reached.append(call) or (200, [], {})) as other:
        instance.configuration["urls"]["streaming"] = f"ws://{other.replace('127.0.0.1', 'localhost')}"
        with collecting("mastodon", instance.url) as collector:
            until(lambda: collector.has_connected)
            instance.answers = [(302, {}, {"Location": f"http://{other}/"})]
            until(lambda: any(isinstance(news, Interrupted) for news in collector.news))
    assert reached == []
    assert isinstance(collector.news[0], Degraded)


@pytest.mark.parametrize("fault", ["wrong token", "closed timeline", "token in the address"])
def test_mistakes_end_with_status_2(capsys, folder, instance, monkeypatch, fault):
    url = instance.url
    if fault == "wrong token":
        monkeypatch.setenv(mastodon.TOKEN_VARIABLE, "hush-hush")
    elif fault == "closed timeline":
        instance.configuration["timelines_access"] = {"live_feeds": {"local": "authenticated", "remote": "disabled"}}
    else:
        url += "?access_token=hush-hush"
    assert execute(["collect", "mastodon", "--url", url, "--into", str(folder)]) == 2
    said = capsys.readouterr().err
    assert mastodon.TOKEN_VARIABLE in said
    assert "hush-hush" not in said
