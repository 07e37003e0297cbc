"""Where a Dataset's tables come from: frames, a warehouse that is only read, or the warehouse of a running job."""

import atexit
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from spark_hashtags.common.weeks import before
from spark_hashtags.errors import UserError
from spark_hashtags.pipeline.stage import Task
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console, LoggingConsole
from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.engines import AUTO, EMBEDDED, choose_engine, is_one_process
from spark_hashtags.runtime.files import LocalFolder, open_folder
from spark_hashtags.runtime.pool import workers_for
from spark_hashtags.runtime.scratch import Scratch, is_current, using_scratch
from spark_hashtags.runtime.sessions import prepared
from spark_hashtags.runtime.starting import running
from spark_hashtags.settings import WarehouseSettings
from spark_hashtags.warehouse.post_days import Days, count_days
from spark_hashtags.warehouse.privacy import umask_of
from spark_hashtags.warehouse.reader import Reader
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS


class Backing(ABC):
    gives_spark_frames: bool  # or else results are collected into pandas
    console: Console = LoggingConsole()
    task: Task | None = None  # only a job has one, and so stored results to reuse
    umask = 0  # for what is saved from it

    @abstractmethod
    def working(self) -> AbstractContextManager[object]:
        """A block in which the engine runs and has a scratch folder. The other methods need one."""

    @abstractmethod
    def read(self, table: Table) -> DataFrame: ...

    @abstractmethod
    def times(self) -> Days:
        """The `posts`, `first` and `last` of every day."""

    def days_before(self, cutoff: datetime) -> Days:
        return count_days(before(self.read(POSTS), cutoff))


class JobBacking(Backing):
    """The job has started the engine already."""

    gives_spark_frames = True
    task: Task

    def __init__(self, task: Task) -> None:
        self.task, self.console = task, task.run.console

    def working(self) -> AbstractContextManager[object]:
        return nullcontext()

    def read(self, table: Table) -> DataFrame:
        return self.task.run.warehouse.read(table)

    def times(self) -> Days:
        return self.task.run.post_days.times()

    def days_before(self, cutoff: datetime) -> Days:
        return self.task.run.post_days.before(cutoff)


class _OwnEngine(Backing):
    """Outside a job, each call takes up the engine and leaves it again."""

    spark: SparkSession
    posts = 0  # about how many there are

    def __init__(self, scratch: str | None) -> None:
        self._scratch_location = scratch

    @abstractmethod
    def _session(self) -> AbstractContextManager[SparkSession]: ...

    @contextmanager
    def working(self) -> Iterator[None]:
        if "_scratch" in vars(self) and is_current(self._scratch):
            yield
            return
        with ExitStack() as stack:
            self.spark = stack.enter_context(self._session())
            stack.enter_context(using_scratch(self._scratch))
            if not self.gives_spark_frames:  # a Spark frame that the caller holds may still read from it
                stack.callback(self._scratch.clear)
            yield

    @cached_property
    def folder(self) -> Path:
        """A private one for this dataset's files."""
        path = tempfile.mkdtemp(prefix="spark-hashtags-")
        if self.gives_spark_frames:
            atexit.register(shutil.rmtree, path, ignore_errors=True)
        else:
            weakref.finalize(self, shutil.rmtree, path, ignore_errors=True)
        return Path(path)

    def address(self, name: str) -> str:
        """What the engine calls a file of `folder`."""
        return LocalFolder(self.folder, for_sail=is_embedded(self.spark)).pattern(name)

    @cached_property
    def _scratch(self) -> Scratch:
        if self._scratch_location:
            return Scratch(open_folder(self.spark, self._scratch_location))
        if not is_one_process(self.spark):
            raise UserError(
                "On a cluster, intermediate results need storage that every executor reaches. Give scratch= a folder "
                "or URI there, and delete it when you no longer need the results."
            )
        return Scratch(LocalFolder(self.folder, for_sail=is_embedded(self.spark)), workers=workers_for(self.posts))


class FrameBacking(_OwnEngine):
    """`spark` is the session of the caller's frames. Without one, the embedded engine runs."""

    def __init__(self, spark: SparkSession | None, posts: int, scratch: str | None) -> None:
        super().__init__(scratch)
        self._own, self.posts, self.gives_spark_frames = spark, posts, spark is not None
        self.tables: dict[Table, DataFrame] = {}

    @contextmanager
    def _session(self) -> Iterator[SparkSession]:
        own = None if self._own is None or is_embedded(self._own) else self._own
        with nullcontext(own) if own else running(EMBEDDED, "library") as spark, prepared(spark, delta=False):
            yield spark

    def read(self, table: Table) -> DataFrame:
        return self.tables[table] if table in self.tables else table.rows(self.spark, [])

    def times(self) -> Days:
        return self._times

    @cached_property
    def _times(self) -> Days:
        with self.working():
            return count_days(self.read(POSTS), times_only=True)


class WarehouseBacking(_OwnEngine):
    """The tables at the reader's versions. The engine is the one that a job would choose."""

    def __init__(self, reader: Reader, location: str, engine: str = AUTO, scratch: str | None = None) -> None:
        super().__init__(scratch)
        workload = workload_of(WarehouseSettings(warehouse=location))
        self._reader, self._location, self._engine = reader, location, choose_engine(engine, workload)
        self.posts, self.gives_spark_frames, self.umask = workload.posts, self._engine != EMBEDDED, umask_of(location)

    @contextmanager
    def _session(self) -> Iterator[SparkSession]:
        with running(self._engine, "library", say=self.console.progress) as spark, prepared(spark):
            yield spark

    def read(self, table: Table) -> DataFrame:
        version = self._reader.versions.get(table.name)
        warehouse = Warehouse(self.spark, self._location)
        return warehouse.empty(table) if version is None else warehouse.delta(table).read(version)

    def times(self) -> Days:
        return self._reader.days
