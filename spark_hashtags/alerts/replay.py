"""Replay an archive on an engine: a detector for each block of hashtags, and one learner on the driver.

The driver receives the posts of each five minutes, a bounded sample of examples a day, and the staged crews.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.alerts.detector import LONG_AGO, Detector, Scan
from spark_hashtags.alerts.learning import Examples, Learner, Lesson, resolved_before
from spark_hashtags.alerts.model import Schedule, WarningModel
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
_WORTH_A_BLOCK = 20_000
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

    def frames(self) -> AlertFrames:
        results = self.scanned.map(partial(_conclude, self.known, self.since)).checkpoint()
        tables = enumerate((ALERTS, SURGES, SURGE_USERS))
        return AlertFrames(*(results.to_frame(partial(_batches, place), ddl_of(table)) for place, table in tables))


def with_opening_dates(posts: DataFrame, users: DataFrame) -> DataFrame:
    """Give the posts `account_created_at`, from a column of the users file or one that `--keep` kept."""

    def date_in(column: str, names: Iterable[str]) -> F.Column:
        text = F.coalesce(*(F.try_element_at(column, F.lit(name)) for name in names))
        return F.try_to_timestamp(F.nullif(F.regexp_extract(text, r"^\d{4}-\d\d-\d\d", 0), F.lit("")))

    listed = users.select("user_id", date_in("attributes", _OPENING_DATES).alias("listed_opening")).dropna()
    known = [F.col(name) for name in posts.columns if name == "account_created_at"]
    if "extra" in posts.columns:
        known.append(date_in("extra", (name for name in _OPENING_DATES if name != "created_at")))
    if not listed.isEmpty():
        posts = posts.join(listed, "user_id", "left")
        known.append(F.col("listed_opening"))
    return posts.withColumn("account_created_at", F.coalesce(*known)) if known else posts


def replay(
    posts: DataFrame,
    post_count: int,
    until: datetime,
    settings: AlertSettings,
    gaps: Iterable[Gap] = (),
    report: Callable[[str], None] = lambda text: None,
) -> Replay:
    """Follow and learn from the posts before `until`. `post_count` only decides how many blocks there are."""
    end = second_of(until)
    since = second_of(settings.since) if settings.since else LONG_AGO
    known_gaps = Coverage().with_gaps(gaps)
    cores = python_parallelism(posts.sparkSession)
    count = min(cores * -(-post_count // (cores * _POSTS_A_BLOCK)), post_count // _WORTH_A_BLOCK) or 1

    def to_uses(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            uses = uses_of(pa.table(batch))
            yield from uses.filter(~known_gaps.in_gap(seconds_of(uses))).to_batches()

    def count_posts(uses: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        counted = Coverage().with_posts(seconds_of(uses)[flag(uses, "leads")])
        return counted.slots, counted.posts

    tagged = posts.where((F.unix_micros("created_at") < end * MICROS) & (F.size("hashtags") > 0))
    rows = tagged.select(*REQUIRED, *(name for name in OPTIONAL if name in posts.columns))
    rows = rows.mapInArrow(in_pool(posts.sparkSession, to_uses), USES_DDL)
    uses = scatter(rows, count, lambda table: hashed(table["hashtag"]) % count)
    coverage = Shared(known_gaps.with_posts(*np.hstack([np.array(one) for one in uses.map(count_posts).stream()])))

    def scan(table: pa.Table) -> tuple[tuple[Detector, Scan], tuple[Examples, list[Crew]]]:
        detector = Detector(settings)
        found = detector.scan(table, end, coverage.value)
        examples = detector.resolved(resolved_before(end))
        detector.unresolved = Examples.none()
        return (detector, found), (examples, found.crews)

    report("following each hashtag")
    scanned, findings = uses.advance(scan)
    examples = Examples.none()
    crews: list[Crew] = []
    for own_examples, own_crews in findings:
        examples = Examples.joined([examples, own_examples]).sampled()
        crews += own_crews
    report("learning from each earlier day")
    learned = Lesson.of(Learner(), examples, resolved_before(end), coverage.value).learn()
    known = Known([(LONG_AGO, WarningModel()), *learned.schedule], Crews(crews), coverage.value)
    return Replay(scanned, Shared(known), since)


def _conclude(known: Shared[Known], since: int, block: tuple[Detector, Scan]) -> tuple[pa.Table, ...]:
    detector, found = block
    schedule, crews, coverage = known.value
    alerts = detector.conclude(found, schedule, crews, coverage)
    kept = as_table(ALERTS, (alert for alert in alerts if alert["raised_at"] >= since * MICROS))
    return kept, *describe(detector, crews, coverage, since)


def _batches(place: int, tables: tuple[pa.Table, ...]) -> list[pa.RecordBatch]:
    return tables[place].to_batches()
