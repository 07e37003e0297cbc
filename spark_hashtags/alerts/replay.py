"""Replay an archive on an engine: a detector for each block of hashtags, and one learner on the driver.

The driver receives the posts of each five minutes, a bounded sample of examples a day, and the staged crews.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.alerts.detector import LONG_AGO, Detector, Scan
from spark_hashtags.alerts.learning import Examples, Learned, Learner, Lesson, resolved_before
from spark_hashtags.alerts.model import Schedule, WarningModel
from spark_hashtags.alerts.resuming import Progress, Resumption
from spark_hashtags.alerts.settings import AlertSettings
from spark_hashtags.alerts.staged import Crew, Crews
from spark_hashtags.alerts.surges import as_table, ddl_of, describe
from spark_hashtags.alerts.tables import ALERTS, SURGE_USERS, SURGES
from spark_hashtags.alerts.uses import MICROS, OPTIONAL, REQUIRED, USES_DDL, flag, seconds_of, uses_of
from spark_hashtags.data.coverage import Coverage, Gap, second_of
from spark_hashtags.data.window import hashed
from spark_hashtags.runtime.blocks import Blocks, scatter
from spark_hashtags.runtime.pool import in_pool, python_parallelism
from spark_hashtags.runtime.scratch import Shared

_POSTS_A_BLOCK = 2_000_000
_WORTH_A_BLOCK = 100_000
# What Twitter's API and the common tools call the day on which an account was opened.
_OPENING_DATES = ("account_created_at", "account_creation_date", "user_created_at", "created_at", "joined")


class AlertFrames(NamedTuple):
    """The rows of the three tables, without `as_of` and `run_id`."""

    alerts: DataFrame
    surges: DataFrame
    surge_users: DataFrame


class Known(NamedTuple):
    """What every block needs from all of them."""

    schedule: Schedule
    crews: Crews
    coverage: Coverage


class Replay(NamedTuple):
    """An archive that has been followed to its end."""

    scanned: Blocks[tuple[Detector, Scan]]
    known: Shared[Known]
    since: int
    progress: Progress

    def frames(self) -> AlertFrames:
        results = self.scanned.map(partial(_conclude, self.known, self.since)).checkpoint()
        tables = enumerate((ALERTS, SURGES, SURGE_USERS))
        return AlertFrames(*(results.to_frame(partial(_batches, place), ddl_of(table)) for place, table in tables))


def with_opening_dates(posts: DataFrame, users: DataFrame) -> DataFrame:
    """Fill the posts' `account_created_at` from a column of the users file, where they have none of their own."""
    text = F.coalesce(*(F.try_element_at("attributes", F.lit(name)) for name in _OPENING_DATES))
    date = F.try_to_timestamp(F.nullif(F.regexp_extract(text, r"^\d{4}-\d\d-\d\d", 0), F.lit("")))
    listed = users.select("user_id", date.alias("listed_opening")).dropna()
    if listed.isEmpty():
        return posts
    known = F.coalesce("account_created_at", "listed_opening")
    return posts.join(listed, "user_id", "left").withColumn("account_created_at", known)


def replay(
    posts: DataFrame,
    post_count: int,
    until: datetime,
    settings: AlertSettings,
    gaps: Iterable[Gap] = (),
    report: Callable[[str], None] = lambda text: None,
    earlier: Resumption | None = None,
) -> Replay:
    """Follow and learn from the posts before `until`. `post_count` only decides how many blocks there are."""
    end = second_of(until)
    since = second_of(settings.since) if settings.since else LONG_AGO
    covered = Coverage().with_gaps(gaps)
    learned = Learned(Learner(), [(LONG_AGO, WarningModel())], LONG_AGO)
    posts = posts.where(F.unix_seconds("created_at") < end)
    if earlier:
        since = earlier.stored_from
        learned = earlier.progress.learned
        posts = posts.where(F.col("created_at") >= F.lit(datetime.fromtimestamp(earlier.read_from(covered), UTC)))
    uses = _blocks_of_uses(posts, post_count, covered)
    covered = covered.with_posts(*np.hstack(uses.map(_count_posts).collect()))
    if earlier:
        covered = replace(covered, start=min(covered.start, earlier.progress.start))

    report("following each hashtag")
    scanned, findings = uses.advance(partial(_scan, Shared((settings, end, covered, earlier))))
    examples = Examples.none()
    crews: list[Crew] = []
    own_marks = []
    for own_examples, own_crews, marks in findings:
        examples = Examples.joined([examples, own_examples.take(own_examples.second >= learned.until)]).sampled()
        crews += own_crews
        own_marks.append(marks)

    report("learning from each earlier day")
    lately = Lesson.of(learned.learner, examples, resolved_before(end), covered).learn()
    learned = lately._replace(schedule=[*learned.schedule, *lately.schedule])
    progress = Progress(end, covered.start, learned, np.unique(np.vstack(own_marks), axis=0))
    return Replay(scanned, Shared(Known(learned.schedule, Crews(crews), covered)), since, progress)


def _blocks_of_uses(posts: DataFrame, post_count: int, gaps: Coverage) -> Blocks[pa.Table]:
    cores = python_parallelism(posts.sparkSession)
    count = min(cores * -(-post_count // (cores * _POSTS_A_BLOCK)), post_count // _WORTH_A_BLOCK) or 1

    def to_uses(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            uses = uses_of(pa.table(batch))
            yield from uses.filter(~gaps.in_gap(seconds_of(uses))).to_batches()

    rows = posts.where(F.size("hashtags") > 0).select(*REQUIRED, *(name for name in OPTIONAL if name in posts.columns))
    rows = rows.mapInArrow(in_pool(posts.sparkSession, to_uses), USES_DDL)
    return scatter(rows, count, lambda table: hashed(table["hashtag"]) % count)


def _count_posts(uses: pa.Table) -> np.ndarray:
    counted = Coverage().with_posts(seconds_of(uses)[flag(uses, "leads")])
    return np.array([counted.slots, counted.posts])


def _scan(
    given: Shared[tuple[AlertSettings, int, Coverage, Resumption | None]], uses: pa.Table
) -> tuple[tuple[Detector, Scan], tuple[Examples, list[Crew], np.ndarray]]:
    """The block's state, and what the driver needs of it."""
    settings, end, coverage, earlier = given.value
    detector = earlier.detector(settings) if earlier else Detector(settings)
    found = detector.scan(uses, end, coverage)
    examples = detector.resolved(resolved_before(end))
    detector.unresolved = Examples.none()
    kept = earlier.still_to_raise(found) if earlier else found
    return (detector, kept), (examples, found.crews, detector.own_marks.pairs)


def _conclude(known: Shared[Known], since: int, block: tuple[Detector, Scan]) -> tuple[pa.Table, ...]:
    detector, found = block
    schedule, crews, coverage = known.value
    alerts = detector.conclude(found, schedule, crews, coverage)
    kept = as_table(ALERTS, (alert for alert in alerts if alert["raised_at"] >= since * MICROS))
    return kept, *describe(detector, crews, coverage, since)


def _batches(place: int, tables: tuple[pa.Table, ...]) -> list[pa.RecordBatch]:
    return tables[place].to_batches()
