"""Random sequences of what users do, against a plain model of the posts and against runs from scratch."""

import itertools
import os
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import week_number, week_of
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.data.rollups import ROLLUPS, rollup
from spark_hashtags.features import FEATURES
from spark_hashtags.jobs.writing import writing
from spark_hashtags.pipeline import builds, run
from spark_hashtags.pipeline.freshness import Freshness
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.pipeline.status import CURRENT, statuses
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, WarehouseSettings, parse_instant
from spark_hashtags.warehouse.post_days import PostDays, count_days
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS
from tests.cli.project import Project
from tests.ingest.samples import lines, table
from tests.ingest.test_load import of_account
from tests.tables import assert_same_tables, files_holding, table_names

ZONES = ("UTC", "America/New_York", "Asia/Tokyo")
CUTOFFS = ("2021-02-15", "2021-02-20T13:30", "2021-03-01")
USERS = [f"person{n}x" for n in range(6)]
HEADER = ["user_id", "user", "date", "text"]
FOREIGN = ("posts/2021.csv", "users/interviews.csv", "_scratch/notes.txt", "_builds/trends-ideas.json", "mine.txt")
JOBS = (
    ("trends",),
    ("build-core",),
    ("build-core", "--k", 1),
    ("build-core", "--k", 2),
    ("dimensions", "--weeks", 3),
    ("recommend", "--model", "top-popularity"),
    ("train-hcwmf", "--top", 2, "--bin", "1d", "--history", 20, "--horizon", 2, "--max-sweeps", 3),
    ("evaluate", "--study", "consistency"),
    ("networks",),
    ("alerts", "--floor", 2),
    ("outlook", "--weeks-ahead", 1, "--refit"),
    ("suggest", "--untagged", "--n", 1),
)
NOTICES = {"user_protect": "user_unprotect", "user_suspend": "user_unsuspend", "user_delete": "user_undelete"}


def user_id(user):
    return str(7000 + USERS.index(user))


def as_table(rows):
    return table(HEADER, *((user_id(row[0]), *row) for row in sorted(rows)))


@dataclass
class Reading:
    """The plain model of one version of a file."""

    content: frozenset
    rows: frozenset  # those that it still answers for
    zone: str
    name: str | None  # None once the file has other content


class Session:
    def __init__(self, project, draw, monkeypatch):
        self.project, self.draw, self.monkeypatch = project, draw, monkeypatch
        self.files, self.readings, self.erased, self.numbers = {}, [], set(), itertools.count()
        self.hidden, self.foreign = set(), {}  # (user, notice) pairs; the contents of other people's files by path

    def posts(self):
        return {
            (user, wall.replace(tzinfo=ZoneInfo(reading.zone)).astimezone(UTC), text)
            for reading in self.readings
            for user, wall, text in reading.rows
            if user not in self.erased and not any((user, notice) in self.hidden for notice in NOTICES)
        }

    def attempt(self, job, *flags, status=(0,)):
        """Run a job, which now and then is killed at one of its commits. Returns whether it succeeded."""
        left, changing = itertools.count(self.draw.choice([0, 1, 2, 3, *[-99] * 10]), -1), Warehouse.changing

        def change_or_die(warehouse, table):
            if next(left) == 0:
                patch.setattr(run, "_finish", lambda *_: None)
                raise KeyboardInterrupt
            return changing(warehouse, table)

        with self.monkeypatch.context() as patch:
            patch.setattr(Warehouse, "changing", change_or_die)
            found, printed = self.project._cli(job, "--warehouse", self.project.warehouse, *flags)
        assert found in (*status, 130), printed
        return found == 0

    def write(self, name):
        """Some new rows, and some that other files or versions have."""
        known = sorted({row for rows in self.files.values() for row in rows})
        rows = set(self.draw.sample(known, min(len(known), self.draw.randrange(6))))
        for number in itertools.islice(self.numbers, 14):
            wall = datetime(2021, 2, 1) + timedelta(minutes=self.draw.randrange(28 * 1440))  # noqa: DTZ001
            rows.add((self.draw.choice(USERS), wall, f"post{number}z #t{self.draw.randrange(4)}"))
        self.files[name] = frozenset(rows)
        self.project.save(name, as_table(rows))

    def ingest(self, names, zone=None):
        flags = ("--timezone", zone) if zone else ()
        if not self.attempt("ingest", "--input", *(self.project.archive / name for name in names), *flags):
            return False
        known = {name: one for name in names for one in self.readings if one.content == self.files[name]}
        replaced = {one.name: one for one in self.readings if one.name in names and one not in known.values()}
        for name in names:
            if earlier := replaced.get(name):
                earlier.name = None
            if name in known:
                known[name].name, known[name].rows, known[name].zone = name, self.files[name], zone or known[name].zone
            else:
                self.readings.append(
                    Reading(self.files[name], self.files[name], zone or (earlier.zone if earlier else "UTC"), name)
                )
                if earlier:
                    earlier.rows -= self.files[name]
        return True

    def add(self):
        self.write(f"{next(self.numbers)}.csv")
        self.ingest(list(self.files))

    def overwrite(self):
        self.write(name := self.draw.choice(list(self.files)))
        self.ingest([name], self.draw.choice([None, None, *ZONES]))

    def move(self):
        old, new = self.draw.choice(list(self.files)), f"{next(self.numbers)}.csv"
        (self.project.archive / old).rename(self.project.archive / new)
        self.files[new] = self.files.pop(old)
        if self.draw.random() < 0.5:  # a rotation
            self.write(old)
        self.ingest(self.draw.sample(list(self.files), len(self.files) - self.draw.randrange(min(2, len(self.files)))))

    def reread(self):
        self.ingest([self.draw.choice(list(self.files))], self.draw.choice(ZONES))

    def erase(self):
        if len(self.erased) < 2:
            self.erased.add(user := self.draw.choice(sorted({user for user, _, _ in self.posts()})))
            while not self.attempt("erase", "--user", user):  # the docs say to run it again
                pass
            texts = {text.split()[0] for reading in self.readings for name, _, text in reading.content if name == user}
            assert files_holding(self.project.warehouse, user, *texts) == set()

    def notice(self):
        """It hides a user's posts, or more often undoes an earlier one."""
        undone = self.hidden and self.draw.random() < 0.6
        user, event = (
            self.draw.choice(sorted(self.hidden))
            if undone
            else (self.draw.choice(USERS), self.draw.choice(list(NOTICES)))
        )
        number = next(self.numbers)
        path = self.project.save(
            f"{number}.jsonl", lines(of_account(NOTICES[event] if undone else event, user_id(user), 30 + number))
        )
        if self.attempt("ingest", "--input", path):
            (self.hidden.discard if undone else self.hidden.add)((user, event))

    def drop_a_file_in(self):
        path = self.project.warehouse / self.draw.choice(FOREIGN)
        path.parent.mkdir(exist_ok=True)
        self.foreign[path] = str(next(self.numbers))
        path.write_text(self.foreign[path])
        os.utime(path, (0, 0))

    def prune(self):
        self.attempt("maintain", "--keep", self.draw.choice([1, 2]), "--retain-days", 0)

    def job(self, job):
        self.attempt(*job, "--until", self.draw.choice(CUTOFFS), status=(0, 2))


def assert_rollups_equal_a_fresh_count(location, as_of):
    """As a stage gets them, and as they are then stored."""

    def rows(frame, names):
        return sorted(map(tuple, frame.select(*names).collect()))

    with writing("test", Options(WarehouseSettings(warehouse=str(location))), Console()) as job:
        data = Dataset.of_task(Freshness(job).task(as_of, job.options))
        for rolled, (count, _) in ROLLUPS.items():
            fresh = count(data.read(POSTS))
            assert rows(rollup(data, rolled), fresh.columns) == rows(fresh, fresh.columns)
            stored = job.warehouse.read(rolled).withColumn("week", week_number(F.col("week")))
            ended = F.col("week") < week_of(as_of)
            assert rows(stored.where(ended), fresh.columns) == rows(fresh.where(ended), fresh.columns)


def test_the_sequences_have_every_stage():
    assert {job[0] for job in JOBS} == set(FEATURES)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_posts_equal_the_model_and_current_results_equal_a_run_from_scratch(
    project, cli, spark, tmp_path, monkeypatch, seed
):
    session = Session(project, draw := random.Random(seed), monkeypatch)
    session.write("first.csv")
    while not session.ingest(["first.csv"]):
        pass
    changes = [session.add, session.overwrite, session.move, session.reread, session.erase, session.prune]
    changes += [session.notice, session.drop_a_file_in] * 3
    jobs = [partial(session.job, job) for job in draw.sample(JOBS, len(JOBS))]
    actions = changes + jobs[:-4]
    for action in draw.sample(actions, len(actions)) + jobs[-4:]:
        action()
    project.run("maintain")  # any writer first undoes a killed ingest

    assert {path: path.read_text() for path in session.foreign} == session.foreign
    assert set(project.rows("posts", "user_name", "created_at", "text")) == session.posts()
    assert len(project.rows("posts", "post_id")) == len(session.posts())
    warehouse = Warehouse(spark, str(project.warehouse))
    assert PostDays(warehouse).all() == count_days(warehouse.read(POSTS))

    fresh = Project(cli, tmp_path / "fresh")
    fresh.save("all.csv", as_table(session.posts()))
    fresh.ingest()
    assert_same_tables(project.warehouse, fresh.warehouse, ["posts", "users"])
    for cutoff in CUTOFFS:
        assert_rollups_equal_a_fresh_count(project.warehouse, parse_instant(cutoff))
    current = [one for one in statuses(run.Run("status", warehouse, Options(), Console())) if one.state == CURRENT]
    assert current and {one.run_id for one in current} <= {run_id for (run_id,) in project.rows("runs", "run_id")}
    for stage, as_of, run_id, _, _ in current:
        (build,) = (one for one in builds.load(warehouse, stage, as_of) if one.run_id == run_id)
        given = build.options(stage).replacing(
            WarehouseSettings(warehouse=str(fresh.warehouse)), CutoffSettings(until=as_of)
        )
        with writing("test", given, Console()) as again:
            Runner(again, [stage]).ensure(stage)
        names = table_names(fresh.warehouse) & {table.name for table in stage.outputs}
        assert_same_tables(project.warehouse, fresh.warehouse, names, as_of)
