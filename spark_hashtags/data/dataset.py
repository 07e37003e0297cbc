"""The posts that a model may see, with their users and follows."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.adoptions import adoptions
from spark_hashtags.data.backing import Backing, JobBacking
from spark_hashtags.data.frames import Frame, backing_of, to_pandas
from spark_hashtags.errors import TooLittleDataError, UserError, user_error_within
from spark_hashtags.ingest.normalise.terms import Terms
from spark_hashtags.ingest.settings import IngestSettings
from spark_hashtags.pipeline.stage import Stage, Task
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.scratch import checkpoint
from spark_hashtags.settings import configure, parse_instant, show_time
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.span import ArchiveSpan
from spark_hashtags.warehouse.tables.ingest import POSTS

_MOST_COLLECTED = 200_000_000  # uses of hashtags, for `matrix`


class _Pairs(NamedTuple):
    """Every use of a hashtag, by position in `users` and `hashtags`. The arrays have shape (uses,)."""

    users: pd.Index
    hashtags: pd.Index
    row: np.ndarray
    column: np.ndarray
    age: np.ndarray  # in days before the cutoff


class Dataset:
    """Posts, read by the same rules for hashtags, ids and times as `ingest` applies to files.

    `posts` is a pandas, Arrow or Spark frame with `user_id`, `created_at`, and `text` or `hashtags`. Other usual names
    are understood too, and `columns={"text": "body"}` names one that is not. Times without a zone are in `timezone`,
    by default UTC. `users` and `follows` are frames like the files of --users and --follows. `cashtags` and `track` are
    as in `ingest`.

    A Spark frame stays distributed, and every result is then a Spark frame. On a cluster, `scratch` must name storage
    that the executors share. Any other frame needs no Java, and results are pandas frames.

    >>> import pandas as pd, spark_hashtags as sh
    >>> posts = pd.DataFrame({
    ...     "user_id": [1, 1, 2],
    ...     "created_at": ["2024-03-01 09:00", "2024-03-02 10:00", "2024-03-09 11:00"],
    ...     "text": ["Off to the #Harbour", "Back at the #harbour, in the #rain", "More #rain"],
    ... })
    >>> train = sh.Dataset(posts).before("2024-03-05")
    >>> list(train.users), list(train.hashtags), train.matrix().toarray().tolist()
    (['1'], ['harbour', 'rain'], [[2.0, 1.0]])
    """

    def __init__(
        self,
        posts: Frame,
        *,
        users: Frame | None = None,
        follows: Frame | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        columns: Mapping[str, str] | None = None,
        cashtags: bool = False,
        track: Sequence[str] = (),
        scratch: str | None = None,
    ) -> None:
        named = [f"{field}={name}" for field, name in (columns or {}).items()]
        given = {
            "timezone": timezone,
            "date_order": date_order,
            "column": named,
            "cashtags": cashtags,
            "track": [track] if isinstance(track, str) else track,
        }
        settings = configure(IngestSettings, {key: value for key, value in given.items() if value})
        terms = settings.terms(Terms())
        self._backing: Backing = backing_of(posts, users, follows, settings.read_options, terms, scratch)
        self._until: datetime | None = None

    @classmethod
    def backed_by(cls, backing: Backing, until: datetime | None = None) -> Dataset:
        data = cls.__new__(cls)
        data._backing, data._until = backing, until
        return data

    @classmethod
    def of_task(cls, task: Task, *, whole: bool = False) -> Dataset:
        """What a stage may see. Only a study asks for the `whole` archive, whose later posts are its ground truth."""
        return cls.backed_by(JobBacking(task), None if whole else task.as_of)

    def before(self, until: str | date | datetime) -> Dataset:
        """The posts before an instant, which is UTC unless it has an offset. It never shows more than this one does."""
        try:
            cutoff = parse_instant(until)
        except ValueError as error:
            raise UserError(f"{until!r} is no time: {error}.") from None
        return Dataset.backed_by(self._backing, min(cutoff, self._until or cutoff))

    @property
    def as_of(self) -> datetime:
        """The cutoff, from which models look ahead. Unless `before` set it, it is the end of the last post's hour."""
        return self._until or self.span.end

    @cached_property
    def span(self) -> ArchiveSpan:
        """When the posts start and end. One that was cut ends at its cutoff at the latest."""
        span = ArchiveSpan.of(self._backing.times())
        if span is None or (self._until and self._until <= span.first):
            first = f" The first is from {show_time(span.first)}." if span else ""
            limit = f" before {show_time(self._until)}" if self._until else ""
            raise TooLittleDataError(f"There are no posts{limit}.{first}")
        return span.cut_at(self._until) if self._until else span

    @property
    def posts(self) -> Frame:
        """With the columns of the table `posts`."""
        with self.working():
            return self.result(self.read(POSTS), order=("created_at", "post_id"), stored=True)

    @property
    def users(self) -> pd.Index:
        """The sorted ids of those who have posted a hashtag. They name the rows of `matrix`."""
        return self._pairs.users

    @property
    def hashtags(self) -> pd.Index:
        """Sorted. They name the columns of `matrix`."""
        return self._pairs.hashtags

    def matrix(self, half_life: float | None = None) -> sp.csr_array:
        """Each user's posts with each hashtag. With `half_life`, a post counts half for every so many days of age.

        Like `users` and `hashtags`, it is held in this process, even if the posts are distributed.
        """
        users, hashtags, row, column, age = self._pairs
        weights = np.ones(len(row)) if half_life is None else 0.5 ** (age / half_life)
        return sp.csr_array((weights, (row, column)), (len(users), len(hashtags)))

    @cached_property
    def _pairs(self) -> _Pairs:
        with self.working():
            if (count := self.census().total("uses")) > _MOST_COLLECTED:
                raise UserError(
                    f"A matrix of {count:,} uses is over the limit of {_MOST_COLLECTED:,} for one process. Take a "
                    "subset of the posts, or work on `posts` in Spark."
                )
            uses = adoptions(before(self.read(POSTS), self.as_of))
            table = uses.select("user_id", "hashtag", F.unix_micros("created_at").alias("time")).toArrow()
        table = table.sort_by("time")  # so that weights are summed in one order
        row, users = pd.factorize(table["user_id"].to_numpy(), sort=True)
        column, hashtags = pd.factorize(table["hashtag"].to_numpy(), sort=True)
        age = (self.as_of.timestamp() - table["time"].to_numpy() / 1e6) / 86_400
        return _Pairs(pd.Index(users, name="user_id"), pd.Index(hashtags, name="hashtag"), row, column, age)

    def __repr__(self) -> str:
        return f"<Dataset of posts{f' before {show_time(self._until)} UTC' if self._until else ''}>"

    def __deepcopy__(self, _: object) -> Dataset:
        return copy.copy(self)  # it never changes, and its engine cannot be copied

    # The rest is for models and stages. Each method but `working` needs to be called within that.

    @contextmanager
    def working(self) -> Iterator[None]:
        """A block in which the engine runs. A mistake that a task finds is raised as a `UserError`."""
        try:
            with self._backing.working():
                yield
        except UserError:
            raise
        except Exception as error:
            if mistake := user_error_within(error):
                raise mistake from None
            raise

    @property
    def console(self) -> Console:
        return self._backing.console

    @property
    def task(self) -> Task | None:
        """The job that it belongs to, if any."""
        return self._backing.task

    @property
    def umask(self) -> int:
        return self._backing.umask

    def read(self, table: Table) -> DataFrame:
        """A table of the archive. Of `posts`, nothing from the cutoff on."""
        rows = self._backing.read(table)
        return before(rows, self._until) if table is POSTS and self._until else rows

    def census(self) -> Census:
        return self._census

    @cached_property
    def _census(self) -> Census:
        return Census(self.as_of, self._backing.days_before(self.as_of))

    def stored(self, stage: Stage, table: Table) -> DataFrame | None:
        """An earlier stage's rows at this cutoff, if a job has stored what its settings would give now."""
        if not self.task or not self.task.is_stored(stage, self.as_of):
            return None
        self.task.run.uses(table)
        return self.task.stored(table, self.as_of)

    def keep(self, rows: DataFrame) -> DataFrame | pa.Table:
        """Rows in a form that outlasts `working`."""
        return checkpoint(rows) if self._backing.gives_spark_frames else rows.toArrow()

    def result(self, rows: DataFrame, order: Sequence[str] = (), *, stored: bool = False) -> Frame:
        """Rows as the caller wants them. Only a pandas frame is sorted. `stored` ones need no computing."""
        if self._backing.gives_spark_frames:
            return rows if stored else checkpoint(rows)
        table = rows.toArrow()
        return to_pandas(table.sort_by([(name, "ascending") for name in order]) if order else table)

    def results(self, rows: Mapping[Table, DataFrame]) -> dict[str, Frame]:
        """Each table's rows by its name, with the table's columns except `as_of` and `run_id`, and in a fixed order."""
        return {table.name: self.result(table.unstamped(found), table.sort_keys) for table, found in rows.items()}
