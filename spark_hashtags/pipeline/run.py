"""The frame of a job: its engine, its lock on the warehouse, and its row in `runs`."""

import platform
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any

import orjson
from pyspark.sql import SparkSession

from spark_hashtags.errors import user_error_within
from spark_hashtags.pipeline.workload import workload_of
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import EMBEDDED, REMOTE, SPARK, Workload, choose_engine, engine_versions
from spark_hashtags.runtime.failures import resource_failure
from spark_hashtags.runtime.pool import interrupt, workers_for
from spark_hashtags.runtime.reach import require_shared
from spark_hashtags.runtime.scratch import using_scratch
from spark_hashtags.runtime.sessions import prepared
from spark_hashtags.runtime.starting import running
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.version import __version__
from spark_hashtags.warehouse import catalog, transaction
from spark_hashtags.warehouse.erased_names import ErasedNames
from spark_hashtags.warehouse.lock import sole_writer
from spark_hashtags.warehouse.migrations import migrate
from spark_hashtags.warehouse.ownership import require_own_tables, require_room
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.privacy import as_private_as, close_what_spark_wrote
from spark_hashtags.warehouse.schema import Holds, Table
from spark_hashtags.warehouse.store import FORMAT_VERSION, Warehouse
from spark_hashtags.warehouse.tables.runs import RUNS

_STARTING = {EMBEDDED: "Starting the embedded engine", SPARK: "Starting Spark", REMOTE: "Connecting to Spark"}
_RUNNING = "running"  # a status, and the note that holds the row of the run that has it


@dataclass
class Run:
    """One job's work on one warehouse."""

    job: str
    warehouse: Warehouse
    options: Options  # the runner puts the settings that it resolves here
    console: Console
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    inputs: dict[str, int] = field(default_factory=dict)
    as_of: datetime | None = None
    run_id: str = field(init=False)

    def __post_init__(self) -> None:
        self.run_id = f"{self.started_at:%Y%m%dT%H%M%S}-{secrets.token_hex(4)}"

    @property
    def spark(self) -> SparkSession:
        return self.warehouse.spark

    @cached_property
    def post_days(self) -> PostDays:
        return PostDays(self.warehouse)

    def uses(self, *tables: Table) -> None:
        """Record that the results come from these tables as they are now."""
        self.inputs |= {t.name: found for t in tables if (found := self.warehouse.version(t)) is not None}


@contextmanager
def reading(
    job: str, options: Options, console: Console, workload: Workload | None = None, *, brief: bool = False
) -> Iterator[Run]:
    """Start the engine that suits the job, and open the warehouse on it. It takes no lock, and writes nothing."""
    place = options[WarehouseSettings]
    wanted = place.engine if "engine" in place.model_fields_set else options.default_engine
    workload = workload or workload_of(place)
    engine = choose_engine(wanted, workload, place.remote)
    with ExitStack() as stack:
        with console.step(_STARTING[engine]):
            spark = stack.enter_context(
                running(engine, job, remote=place.remote, brief=brief, verbose=options.verbose, say=console.progress)
            )
            stack.enter_context(prepared(spark))
        stack.enter_context(using_scratch(None))
        stack.enter_context(as_private_as(place.warehouse))
        warehouse = Warehouse(spark, place.warehouse, workers_for(workload.posts))
        warehouse.read_only = True
        yield Run(job, warehouse, options, console)


@contextmanager
def locked(run: Run) -> Iterator[None]:
    """Hold the warehouse, mend what a killed job left, and record the run. One that changes no table leaves no row."""
    warehouse = run.warehouse
    require_room(warehouse)
    with sole_writer(warehouse.folder, run.run_id, run.job) as lock, using_scratch(warehouse.scratch):
        warehouse.lock, warehouse.read_only = lock, False
        try:
            _take_over(run)
            yield
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                interrupt(run.spark)
            if warehouse.written or (isinstance(error, Exception) and not user_error_within(error)):
                with suppress(Exception):  # the first failure is the one to report
                    _finish(run, error)
            raise
        else:
            if warehouse.written:
                _finish(run, None)
            if schema := run.options[WarehouseSettings].catalog_schema:
                catalog.register(warehouse, schema)
        finally:
            with suppress(Exception):  # the next job clears it too
                if lock.is_valid():  # or it may be another writer's by now
                    warehouse.scratch.clear()
                    close_what_spark_wrote(warehouse)
            warehouse.lock, warehouse.read_only = None, True


def _take_over(run: Run) -> None:
    warehouse = run.warehouse
    require_own_tables(warehouse)
    warehouse.scratch.clear()
    require_shared(run.spark, warehouse.scratch)
    if row := warehouse.note(_RUNNING):
        times = {name: row[name] and datetime.fromisoformat(row[name]) for name in ("started_at", "as_of")}
        _put(warehouse, row | times | {"status": "killed"})
        warehouse.write_note(_RUNNING, None)
    warehouse.before_first_change = lambda: _begin(run)
    if transaction.is_unfinished(warehouse):
        with run.console.step("Undoing an ingest that did not finish"):
            transaction.roll_back(warehouse)
    if warehouse.format < FORMAT_VERSION:
        with run.console.step(f"Bringing the warehouse from format {warehouse.format} to {FORMAT_VERSION}"):
            migrate(warehouse)


def _begin(run: Run) -> None:
    """The row is there before any other row can name the run."""
    row = _row(run) | {"status": _RUNNING}
    run.warehouse.write_note(_RUNNING, row)
    _put(run.warehouse, row)


def _finish(run: Run, error: BaseException | None) -> None:
    cause = error and str(user_error_within(error) or resource_failure(error) or error)
    ending = {
        "status": "failed" if error else "succeeded",
        "finished_at": datetime.now(UTC),
        "outputs": sorted(run.warehouse.written),
        "error": error and (cause or type(error).__name__)[:2000],
    }
    _put(run.warehouse, _row(run) | ending)
    run.warehouse.write_note(_RUNNING, None)


def _row(run: Run) -> dict[str, Any]:
    versions = {"spark-hashtags": __version__, "python": platform.python_version(), "numpy": version("numpy")}
    return {
        "run_id": run.run_id,
        "job": run.job,
        "started_at": run.started_at,
        "as_of": run.as_of,
        "settings": orjson.dumps(run.options.as_document()).decode(),
        "versions": versions | engine_versions(run.spark),
        "inputs": run.inputs,
    }


def _put(warehouse: Warehouse, row: dict[str, Any]) -> None:
    warehouse.mark()
    names = ErasedNames.of(warehouse)
    row |= {one.name: names.scrub(row[one.name]) for one in RUNS.holding(Holds.FREE_TEXT) if row.get(one.name)}
    warehouse.delta(RUNS).put_row(RUNS.as_arrow([row]), "run_id")
