import csv
import json
import random
import sys
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pyarrow.dataset as ds
import pytest

import spark_hashtags as sh
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.forecast.tables import FORECAST_REACH
from spark_hashtags.live.watch import alerting, housekeeping
from spark_hashtags.live.watch.messages import key_of
from spark_hashtags.warehouse.lock import sole_writer
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.tables.gaps import GAPS
from spark_hashtags.warehouse.tables.ingest import POSTS, SOURCE_FILES
from tests.live.servers import http_server, until
from tests.processes import finish, running, submit
from tests.tables import files_holding

START = datetime(2024, 3, 1, tzinfo=UTC)
HEADER = ["post_id", "user_name", "created_at", "text"]


def archive():
    """Three days of steady talk, with a surge on the second, and a rush of copies in the last minutes."""
    draw = random.Random(0)
    posts = [(draw.uniform(0, 72), f"user{draw.randrange(40)}", f"#steady{draw.randrange(3)}") for _ in range(200)]
    posts += [(30 + n / 8, f"fan{n}", f'line {n},\nand "more" #storm') for n in range(40)]
    posts += [(72 + n / 200, f"crew{n}", "We all say the very same long thing here #rush") for n in range(25)]
    minutes = sorted((int(hours * 60), user, text) for hours, user, text in posts)
    return [[n, user, (START + timedelta(minutes=at)).isoformat(), text] for n, (at, user, text) in enumerate(minutes)]


def write(path, rows, mode="w"):
    path.parent.mkdir(exist_ok=True)
    with path.open(mode, newline="") as file:
        csv.writer(file).writerows([HEADER, *rows] if mode == "w" else rows)


def stored(warehouse, table):
    rows = Reader(str(warehouse)).read(table)
    rows = rows.drop_columns([name for name in ("run_id", "source") if name in rows.column_names])
    return sorted(rows.to_pylist(), key=str)


def findings(warehouse):
    return {table.name: stored(warehouse, table) for table in (ALERTS, SURGES, SURGE_USERS)}


@pytest.fixture(scope="module")
def in_one_run(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    write(folder / "in" / "all.csv", archive())
    sh.run("ingest", input=folder / "in", warehouse=folder / "w", engine="embedded")
    sh.run("alerts", warehouse=folder / "w", engine="embedded")
    found = findings(folder / "w")
    assert {alert["kind"] for alert in found["alerts"]} == {"rising", "surge", "staged"}
    return found


@pytest.fixture
def watch(cli, tmp_path):
    def run(*flags):
        status, printed = cli("watch", "--warehouse", tmp_path / "w", *flags)
        assert status == 0, printed
        return printed

    return run


@pytest.fixture
def hook():
    """A webhook that fails twice. `received` has the messages that it took."""
    failures = [(500, {}, {}), (429, {}, {"Retry-After": "0.05"})]

    def answer(path, query, headers, body):
        if failures:
            return failures.pop()
        answer.received.append(json.loads(body))
        return 204, {}, {}

    answer.received = []
    with http_server(answer) as address:
        answer.url = f"http://{address}/hook/s3cret"
        yield answer


def test_a_growing_file_gives_the_alerts_of_one_run(watch, tmp_path, in_one_run, hook, monkeypatch):
    """One run dies between its commit and the saving of its state, and the last begins within a minute's posts."""
    monkeypatch.setattr(housekeeping, "TICKS", 1)
    monkeypatch.setattr(housekeeping, "_MOST_FILE_RECORDS", 1)
    rows, path = archive(), tmp_path / "in" / "posts.csv"
    flags = ("--input", path.parent, "--once", "--webhook", hook.url)
    write(path, rows[:100])
    with path.open("a") as file:
        file.write('100,"half a')
    watch(*flags)
    write(path, rows[:-12])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(alerting.Alerting, "save", lambda _: 1 / 0)
        watch(*flags)
    write(path, rows[-12:], "a")
    printed = watch(*flags)

    warehouse = tmp_path / "w"
    assert findings(warehouse) == in_one_run
    assert sum(row["records"] for row in stored(warehouse, SOURCE_FILES)) == len(rows) == len(stored(warehouse, POSTS))
    sent = {(one["hashtag"], one["kind"], one["id"]) for one in hook.received}
    assert Counter(one[:2] for one in sent) == Counter((one["hashtag"], one["kind"]) for one in in_one_run["alerts"])
    assert "s3cret" not in printed and not files_holding(warehouse, "s3cret")
    latest = Reader(str(warehouse))
    forecasts = latest.read(FORECAST_REACH, where=latest.is_latest(FORECAST_REACH) & (ds.field("hashtag") == "rush"))
    assert forecasts["posters"][0].as_py() > 5


def test_runs_from_cron_start_on_an_empty_folder_and_announce_an_alert_once(watch, tmp_path):
    (folder := tmp_path / "in").mkdir()
    watch("--input", folder, "--once")
    write(
        folder / "a.csv", [[n, f"u{n}", (START + timedelta(minutes=n // 2)).isoformat(), "#flood"] for n in range(20)]
    )
    assert ["surging" in watch("--input", folder, "--once") for _ in range(2)] == [True, False]


def test_a_replay_gives_them_too_and_an_erased_person_leaves_its_state(watch, cli, tmp_path, in_one_run):
    write(tmp_path / "in" / "all.csv", archive())
    watch("--replay", tmp_path / "in", "--speed", 40 * 3_600, "--every", "1s")
    warehouse = tmp_path / "w"
    assert findings(warehouse) == in_one_run
    assert files_holding(warehouse, "crew17")
    assert cli("erase", "--warehouse", warehouse, "--user", "crew17")[0] == 0
    assert not files_holding(warehouse, "crew17")
    watch("--replay", tmp_path / "in", "--once", "--retain", "2d")
    assert min(post["created_at"] for post in stored(warehouse, POSTS)) >= START + timedelta(days=1)
    assert stored(warehouse, ALERTS) == in_one_run["alerts"]


def test_bluesky_reaches_the_tables_with_its_deletions_and_gaps(watch, tmp_path, jetstream, monkeypatch):
    monkeypatch.setattr("spark_hashtags.cli.watch._QUIET_SECONDS", 0.3)
    flags = ("bluesky", "--url", jetstream.url, "--into", tmp_path / "raw", "--once")
    start = int(time.time()) - 20_000
    uris = [jetstream.post(f"did:plc:u{n}", "3k", f"words{n}. #steady{n % 2}", at=start + 400 * n) for n in range(20)]
    watch(*flags)
    jetstream.post("did:plc:lost", "3k", "beyond the replay", at=start + 9_000)
    jetstream.oldest = len(jetstream.events)
    jetstream.delete(uris[3], at=start + 15_000)
    for n in range(30):
        jetstream.post(f"did:plc:fan{n}", "3k", "\x1b[2J #storm", at=start + 15_001 + 120 * n)
    printed = watch(*flags)
    warehouse = tmp_path / "w"
    assert len(stored(warehouse, POSTS)) == 49
    assert not files_holding(tmp_path / "raw", "words3.")
    assert [[one.timestamp() for one in gap.values()] for gap in stored(warehouse, GAPS)] == [
        [start + 7_600, start + 15_000]
    ]
    assert {alert["hashtag"] for alert in stored(warehouse, ALERTS)} == {"storm"}
    assert "#storm is surging" in printed


def test_mastodon_reaches_the_tables(watch, tmp_path, instance):
    flags = ("mastodon", "--url", instance.url, "--into", tmp_path / "raw", "--once")
    _, edited, deleted = (instance.post(f"words{n} #tea") for n in range(3))
    watch(*flags)
    instance.edit(edited, "second thoughts #tea")
    instance.delete(deleted)
    watch(*flags)
    assert {post["text"] for post in stored(tmp_path / "w", POSTS)} == {"words0 #tea", "second thoughts #tea"}


@pytest.mark.slow
def test_kills_lose_no_post_and_no_alert(tmp_path, jetstream, hook):
    chance = random.Random(2)
    shift = int(time.time() - START.timestamp()) - 74 * 3_600
    for number, user, when, text in archive():
        at = datetime.fromisoformat(when).timestamp() + shift + number / 1e4
        jetstream.post(f"did:plc:{user}", f"k{number}", text, at=at)
        if number % 10 == 0:
            jetstream.delete(jetstream.post(f"did:plc:{user}", f"gone{number}", "regretted", at=at), at=at)
    jetstream.faults = {chance.randrange(300): chance.choice(["drop", "junk", "repeat", "silence"]) for _ in range(8)}
    jetstream.pause = 0.15
    place = ["--warehouse", str(tmp_path / "w"), "--engine", "embedded"]
    arguments = ["watch", "bluesky", "--url", jetstream.url, "--into", str(tmp_path / "raw"), "--back", "1w", *place]
    arguments += ["--every", "1s", "--silence", "2s", "--webhook", hook.url]
    for _ in range(10):
        asked = len(jetstream.requests)
        with running([sys.executable, "-m", "spark_hashtags", *arguments]):
            until(lambda asked=asked: len(jetstream.requests) > asked, 120)
            time.sleep(chance.uniform(3, 9))
    jetstream.pause = 0
    finish([sys.executable, "-m", "spark_hashtags", *arguments, "--once"])
    watched = stored(tmp_path / "w", ALERTS)
    assert sorted(post["text"] for post in stored(tmp_path / "w", POSTS)) == sorted(row[3] for row in archive())
    finish([sys.executable, "-m", "spark_hashtags", "alerts", *place, "--until", watched[0]["as_of"].isoformat()])
    assert [one for one in stored(tmp_path / "w", ALERTS) if one["raised_at"].timestamp() <= at] == watched
    assert {one["id"] for one in hook.received} == set(map(key_of, watched))


@pytest.mark.slow
def test_under_spark_submit(tmp_path, in_one_run):
    for name, rows in (("a", archive()[:130]), ("b", archive()[130:])):
        write(tmp_path / "in" / f"{name}.csv", rows)
        finish(submit("watch", "--input", str(tmp_path / "in"), "--once", "--warehouse", str(tmp_path / "w")))
    assert findings(tmp_path / "w") == in_one_run


def test_another_writer_waits_for_a_tick(warehouse):
    held = threading.Event()

    def tick():
        with sole_writer(warehouse.folder, "one", "watch"):
            held.set()
            time.sleep(2.5)

    thread = threading.Thread(target=tick)
    thread.start()
    held.wait()
    with sole_writer(warehouse.folder, "other", "erase") as lock:
        assert lock.is_valid()
    thread.join()


@pytest.mark.parametrize(
    "flags", [(), ("bluesky", "--input", "a"), ("--input", "absent", "--once"), ("--replay", "a", "--webhook", "hush")]
)
def test_mistakes_end_with_status_2(cli, tmp_path, flags):
    status, printed = cli("watch", "--warehouse", tmp_path / "w", *flags)
    assert status == 2 and "hush" not in printed
