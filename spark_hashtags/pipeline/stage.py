"""How a stage is declared. A feature declares its own in its `stage.py`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from pyspark.sql import DataFrame

from spark_hashtags.common.notes import Findings
from spark_hashtags.pipeline.run import Run
from spark_hashtags.settings import Options, Settings
from spark_hashtags.warehouse.census import Census
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import KeyValue, key_predicate


class Task(NamedTuple):
    """What a stage's build is given."""

    run: Run
    as_of: datetime
    options: Options
    # Whether an earlier stage's tables hold what these settings would give at a cutoff.
    is_stored: Callable[["Stage", datetime], bool]
    hashes: Callable[[Sequence[Table], datetime], dict[str, int]]  # of the archive's tables before a cutoff, by name

    def census(self, cutoff: datetime | None = None) -> Census:
        cutoff = cutoff or self.as_of
        return Census(cutoff, self.run.post_days.before(cutoff))

    def stored(self, table: Table, cutoff: datetime | None = None) -> DataFrame:
        """A result table's rows at a cutoff, by default this one."""
        return self.run.warehouse.read(table).where(key_predicate({"as_of": cutoff or self.as_of}))


@dataclass(frozen=True)
class Result:
    """What a build gives back. The runner adds `as_of` and `run_id` to the rows, and stores them."""

    rows: Mapping[Table, DataFrame]
    findings: Callable[[], Findings] = Findings  # called once the rows are stored
    # They replace the stored rows of the cutoff that have these values, in whichever of the columns a table has.
    keys: Mapping[str, Sequence[KeyValue]] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """Its results at a cutoff must follow from `inputs`, `settings`, `method` and the earlier stages alone."""

    job: str  # the command that runs it
    inputs: tuple[Table, ...]  # of `ingest`. Of the posts, only those before the cutoff and in `test_window` count
    settings: tuple[type[Settings], ...]
    outputs: tuple[Table, ...]  # the first holds its main result
    build: Callable[[Task], Result]
    method: Callable[[Task], object]  # anything else that decides the results, such as a number to raise with the code
    help: str = ""  # what the command does, as in "find what is trending"
    findings: type[Findings] = Findings  # what its `Result` gives
    query: str = ""  # to try next, with {run_id} in it and no double quote; by default its first table's rows
    if_empty: str = ""  # why its own command fails if it stores no row at all; by default that is no failure
    check: Callable[[Options], object] = lambda _: None  # refuses bad settings before an engine starts
    spark_models: Callable[[Options], Sequence[str]] = lambda _: ()  # the wanted models that only Spark can fit
    earlier: Callable[[Options], tuple["Stage", ...]] = lambda _: ()
    test_window: Callable[[Options], timedelta] = lambda _: timedelta(0)
    study: str | None = None  # a study computes its earlier stages for itself, and stores only its figures
    in_pipeline: bool = True
    remembers: bool = False  # settings that the user gives it become its defaults

    @property
    def name(self) -> str:
        """As the user would run it."""
        return f"{self.job} --study {self.study}" if self.study else self.job

    def with_earlier(self, options: Options) -> list["Stage"]:
        """The stages that it rests on, in an order in which they can run, and then itself."""
        return list(
            dict.fromkeys([*(one for stage in self.earlier(options) for one in stage.with_earlier(options)), self])
        )
