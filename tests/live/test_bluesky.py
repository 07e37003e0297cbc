import os
import random
import subprocess
import sys
import time

import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.errors import UserError
from spark_hashtags.live.collect import jetstream_frames
from spark_hashtags.live.collect.events import Action, Event
from spark_hashtags.live.collect.selection import Selection
from tests.live.servers import V1, V2, FakeJetstream, lines_in, until

ANN, BOB = "did:plc:ann", "did:plc:bob"


def changes(folder):
    """(operation, key) of each collected commit, and (kind, account) of each other event, in order."""
    found = []
    for line in (line for line in lines_in(folder) if "collection_gap" not in line):
        body = line.get("payload", line)
        change = body.get("commit", body)
        kind = body.get("kind") or body["$type"].partition("#")[2]
        found.append((change["operation"], change["rkey"]) if kind == "commit" else (kind, body["did"]))
    return found


def has_seen(collector, count):
    return lambda: collector.kept.total() + collector.passed_over >= count


@pytest.mark.parametrize("wire", [V1, V2])
def test_a_faulty_stream_gives_each_event_once(collecting, folder, wire):
    with FakeJetstream([wire]).running() as server:
        for number in range(60):
            server.post(ANN, f"k{number}", "hello")
        server.faults = {10: "drop", 20: "junk", 30: "repeat", 31: "drop"} | ({40: "silence"} if wire == V1 else {})
        with collecting("bluesky", server.url) as collector:
            until(has_seen(collector, 60))
    assert changes(folder) == [("create", f"k{number}") for number in range(60)]
    assert (collector.gaps, server.faults) == ([], {})
    assert collector.bad_frames == 4


@pytest.mark.parametrize("wire", [V1, V2])
@pytest.mark.parametrize("oldest", [0, 6])
def test_it_resumes_and_records_what_the_server_no_longer_has(collecting, folder, jetstream, wire, oldest, project):
    times = [int(time.time()) - 6_000 + 600 * number for number in range(9)]
    for number in range(3):
        jetstream.post(ANN, f"k{number}", "hello", at=times[number])
    with collecting("bluesky", jetstream.url + wire) as collector:
        until(has_seen(collector, 3))
    for number in range(3, 9):
        jetstream.post(ANN, f"k{number}", "hello", at=times[number])
    jetstream.oldest = oldest
    with collecting("bluesky", jetstream.url + wire) as collector:
        until(has_seen(collector, 9 - max(3, oldest)))
    assert [key for _, key in changes(folder)] == [f"k{number}" for number in range(9) if not 3 <= number < oldest]
    assert [gap[:2] for gap in collector.gaps] == ([(times[2], times[6])] if oldest else [])
    if oldest:
        project.run("ingest", "--input", folder)
        ((start, end),) = project.rows("gaps", "started_at", "ended_at")
        assert (start.timestamp(), end.timestamp()) == (times[2], times[6])


def test_another_server_is_asked_by_time(collecting, folder, jetstream):
    jetstream.post(ANN, "k0", "hello")
    with collecting("bluesky", jetstream.url) as collector:
        until(has_seen(collector, 1))
    with FakeJetstream().running() as other:
        other.post(BOB, "old", "before our time", at=time.time() - 100)
        other.events.append(jetstream.events[0])
        other.post(ANN, "k1", "hello")
        with collecting("bluesky", other.url) as collector:
            until(has_seen(collector, 1))
    assert (changes(folder), collector.gaps) == ([("create", "k0"), ("create", "k1")], [])


def test_filters_keep_what_follows_from_a_kept_post(collecting, folder, jetstream):
    kept = jetstream.post(ANN, "tagged", "Green #TEA")
    jetstream.post(ANN, "phrase", "Iced\ncoffee!")
    other = jetstream.post(BOB, "other", "#teapot and diced coffee")
    jetstream.post(BOB, "german", "#tea", language="de")
    with collecting("bluesky", jetstream.url, hashtag=["#Tea"], track=["iced coffee"], language=["en"]) as collector:
        until(has_seen(collector, 4))
    repost = jetstream.repost("did:plc:cy", "of-kept", kept)
    jetstream.repost(BOB, "of-other", other)
    jetstream.post(ANN, "tagged", "no hashtag now", operation="update")
    jetstream.delete(other)
    jetstream.delete(repost)
    for did in (ANN, BOB):
        jetstream.add("identity", did, {"did": did, "handle": "someone.example"})
    with collecting("bluesky", jetstream.url, hashtag=["tea"]) as collector:
        until(lambda: collector.kept[Action.ACCOUNT])
    posts = [("create", "tagged"), ("create", "phrase")]
    later = [("update", "tagged"), ("delete", "of-kept"), ("identity", ANN)]
    assert [change for change in changes(folder) if change[1] not in ("german", BOB)] == posts + later
    assert collector.kept[Action.REPOST] == 1


@pytest.mark.parametrize(
    ("phrase", "text", "wanted"),
    [("東京", "今日は東京です", True), ("c++", "I like C++.", True), ("art", "a party", False), ("ß", "SS", True)],
)
def test_a_phrase_is_whole_words_where_the_script_has_spaces(phrase, text, wanted):
    assert Selection(phrases=[phrase]).wants(Event(Action.POST, b"", "", "", text=text)) is wanted


def test_deleted_posts_leave_every_file(collecting, folder, jetstream):
    old = jetstream.post(ANN, "old", "regretted words")
    jetstream.post(ANN, "stays", "lasting words")
    jetstream.post(BOB, "of-bob", "regretted too")
    with collecting("bluesky", jetstream.url) as collector:
        until(has_seen(collector, 3))
        collector.flush(5)
        jetstream.delete(old)
        jetstream.delete(jetstream.post(ANN, "new", "regretted at once"))
        jetstream.delete(f"at://{ANN}/app.bsky.feed.post/overtaken")
        jetstream.post(ANN, "overtaken", "regretted before it came")
        jetstream.add("account", ANN, {"active": False, "status": "deactivated"})
        jetstream.add("account", BOB, {"active": False, "status": "deleted"})
        until(has_seen(collector, 10))
    assert [key for operation, key in changes(folder) if operation == "create"] == ["stays"]
    assert {key for operation, key in changes(folder) if operation == "delete"} == {"old", "new", "overtaken"}
    assert not any(b"regretted" in file.read_bytes() for file in folder.iterdir())


def test_past_files_are_merged_and_expire(collecting, folder, jetstream):
    with collecting("bluesky", jetstream.url) as collector:
        for number in range(4):
            uri = jetstream.post(ANN, f"k{number}", "hello")
            until(has_seen(collector, number + 1))
            collector.flush(5)
        before = changes(folder)
        with collector.files() as (files, _):
            files.merge(3, time.time() + 2 * 86_400)
        assert changes(folder) == before
        assert len(list(folder.glob("[a-z]*"))) < 4
        jetstream.delete(uri.replace("k3", "k1"))
        until(has_seen(collector, 5))
    assert [key for _, key in changes(folder)] == ["k0", "k2", "k3", "k1"]
    with collector.files() as (files, _):
        files.expire(time.time(), through=4)
    assert changes(folder) == [("delete", "k1")]


def test_one_collector_a_folder_and_one_network(collecting, jetstream):
    with collecting("bluesky", jetstream.url), pytest.raises(UserError, match="Another collector"):
        collecting("bluesky", jetstream.url).__enter__()
    with pytest.raises(UserError, match="holds events of bluesky"):
        collecting("mastodon", jetstream.url).__enter__()


def test_a_server_that_is_no_jetstream_ends_with_status_2(capsys, folder):
    with FakeJetstream(wires=()).running() as server:
        assert execute(["collect", "bluesky", "--url", server.url, "--into", str(folder)]) == 2
    assert "404" in capsys.readouterr().err


def test_real_frames_are_understood(shared_data):
    for file in (shared_data / "live").iterdir():
        frames = [jetstream_frames.parse(line) for line in file.read_bytes().splitlines()]
        assert all(frame.time for frame in frames)
        assert Action.POST in {frame.event.action for frame in frames if frame.event}


@pytest.mark.slow
@pytest.mark.parametrize("wire", [V1, V2])
def test_kills_lose_and_repeat_nothing(folder, jetstream, wire):
    chance, start, count = random.Random(1), time.time() - 7_000, 6_000
    for number in range(count):
        jetstream.post(ANN, f"k{number}", "hello", at=start + number)
    jetstream.faults = {chance.randrange(count): chance.choice(["drop", "junk", "repeat"]) for _ in range(12)}
    jetstream.pause = 0.002
    command = [sys.executable, "-m", "spark_hashtags", "collect", "bluesky", "--url", jetstream.url + wire]
    command += ["--into", str(folder), "--back", "1d", "--rotate", "1s"]
    for _ in range(6):
        asked = len(jetstream.requests)
        with subprocess.Popen(command, env=os.environ) as process:
            until(lambda asked=asked: len(jetstream.requests) > asked, 60)
            time.sleep(chance.uniform(0.2, 2))
            process.kill()
    jetstream.pause = 0
    subprocess.run([*command, "--for", "8s"], check=True)
    assert changes(folder) == [("create", f"k{number}") for number in range(count)]
