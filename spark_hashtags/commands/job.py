"""What every command is made of, and the frame in which a job writes to the warehouse."""

import platform
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

import orjson
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_hashtags.commands.options import Options
from spark_hashtags.commands.workload import workload_of
from spark_hashtags.errors import UserError, user_error_within
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import EMBEDDED, Workload, choose_engine, engine_versions, running
from spark_hashtags.runtime.scratch import using_scratch
from spark_hashtags.settings import CutoffSettings, Settings, WarehouseSettings, show_time
from spark_hashtags.version import __version__
from spark_hashtags.warehouse import catalog
from spark_hashtags.warehouse.lock import sole_writer
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import MARKER, Warehouse
from spark_hashtags.warehouse.tables.runs import RUNS


@dataclass(frozen=True)
class Command:
    """A module of `commands` offers one of these as `COMMAND`."""

    summary: str
    settings: tuple[type[Settings], ...]
    main: Callable[[Options, Console], None]
    argument: str = ""  # the name of its one positional argument, if it has one
    file_settings: tuple[type[Settings], ...] = ()  # those that it takes from --config, but not as flags


@dataclass
class Run:
    """One job's work on one warehouse."""

    job: str
    warehouse: Warehouse
    options: Options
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

    def uses(self, *tables: Table) -> None:
        """Record that the results come from these tables as they are now."""
        self.inputs |= {t.name: found for t in tables if (found := self.warehouse.version(t)) is not None}

    def cutoff(self, posts: DataFrame) -> datetime:
        """`--until`, or the end of the last post's hour. Refuses a cutoff that has no posts before it."""
        seconds = F.unix_seconds("created_at")
        first, last = posts.agg(F.min(seconds), F.max(seconds)).collect()[0]
        if first is None:
            raise UserError(f"{self.warehouse.uri} has no posts. Run `ingest` with --input, or check --warehouse.")
        self.as_of = self.options[CutoffSettings].until or datetime.fromtimestamp(last // 3600 * 3600 + 3600, UTC)
        if self.as_of.timestamp() <= first:
            span = " to ".join(show_time(datetime.fromtimestamp(end, UTC)) for end in (first, last))
            raise UserError(
                f"There are no posts before --until {show_time(self.as_of)}. "
                f"The posts run from {span} UTC; choose a later time."
            )
        return self.as_of

    def stamp(self, rows: DataFrame) -> DataFrame:
        """Rows with this run's `run_id` and `as_of`."""
        return rows.withColumns({"run_id": F.lit(self.run_id), "as_of": F.lit(self.as_of)})


@contextmanager
def connected(
    job: str, options: Options, console: Console, workload: Workload | None = None, *, brief: bool = False
) -> Iterator[Warehouse]:
    """Start the engine that suits the job, and open the warehouse on it."""
    place = options[WarehouseSettings]
    wanted = place.engine if "engine" in place.model_fields_set else options.default_engine
    engine = choose_engine(wanted, workload or workload_of(place))
    with ExitStack() as stack:
        with console.step("Starting the embedded engine" if engine == EMBEDDED else "Starting Spark"):
            spark = stack.enter_context(
                running(engine, job, brief=brief, verbose=options.verbose, say=console.progress)
            )
        yield Warehouse(spark, place.warehouse)


@contextmanager
def writing(
    job: str, options: Options, console: Console, workload: Workload | None = None, *, brief: bool = False
) -> Iterator[Run]:
    """Start an engine, hold the warehouse, and record the run. A refusal that wrote nothing leaves no record."""
    with ExitStack() as stack:
        warehouse = stack.enter_context(connected(job, options, console, workload, brief=brief))
        run = Run(job, warehouse, options, console)
        stack.enter_context(sole_writer(warehouse.folder, run.run_id, job))
        stack.enter_context(using_scratch(warehouse.scratch))
        _refuse_foreign_tables(warehouse)
        warehouse.scratch.clear()
        try:
            yield run
        except Exception as error:
            if warehouse.written or not user_error_within(error):
                with suppress(Exception):  # the first failure is the one to report
                    _record(run, error)
            raise
        else:
            if warehouse.written:
                _record(run, None)
            if schema := options[WarehouseSettings].catalog_schema:
                catalog.register(warehouse, schema)
        finally:
            with suppress(Exception):  # the next job clears it too
                warehouse.scratch.clear()


def _refuse_foreign_tables(warehouse: Warehouse) -> None:
    if not warehouse.folder.exists(MARKER) and (tables := warehouse.tables()):
        raise UserError(
            f"{warehouse.uri} holds a table `{tables[0].name}` but no {MARKER}, so it may not be this program's. "
            f"Choose another --warehouse, or restore {MARKER}."
        )


def _record(run: Run, error: Exception | None) -> None:
    versions = {"spark-hashtags": __version__, "python": platform.python_version()}
    versions |= engine_versions(run.spark) | {"numpy": version("numpy")}
    row = {
        "run_id": run.run_id,
        "job": run.job,
        "status": "failed" if error else "succeeded",
        "started_at": run.started_at,
        "finished_at": datetime.now(UTC),
        "as_of": run.as_of,
        "settings": orjson.dumps(run.options.as_document()).decode(),
        "versions": versions,
        "inputs": run.inputs,
        "outputs": sorted(run.warehouse.written),
        "error": str(user_error_within(error) or error)[:2000] if error else None,
    }
    run.warehouse.append(RUNS, run.warehouse.rows(RUNS, [row]))
