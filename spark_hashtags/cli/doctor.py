"""`doctor`: check that jobs can run here, and name the remedy where they cannot."""

import secrets
from collections.abc import Callable

from spark_hashtags.errors import UserError
from spark_hashtags.jobs.job import Job
from spark_hashtags.pipeline.run import reading
from spark_hashtags.runtime import checks
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.engines import AUTO, EMBEDDED, REMOTE, SPARK, Workload, choose_engine, is_classic
from spark_hashtags.runtime.java import JAVA_REMEDY, has_java, require_java
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.warehouse.store import Warehouse


def main(options: Options, console: Console) -> None:
    failed = []

    def check(name: str, look: Callable[[], str]) -> None:
        try:
            console.say(f"ok      {name:12}{look()}")
        except UserError as error:
            console.say(f"FAILED  {name:12}{error}")
            failed.append(name)

    check("Packages", checks.python_packages)
    place = options[WarehouseSettings]
    wanted = place.engine if place.engine != AUTO else SPARK if has_java() else EMBEDDED
    if choose_engine(place.engine, Workload(), place.remote) == REMOTE:
        wanted = AUTO
    elif wanted == SPARK:
        check("Java", lambda: f"version {require_java()}")
    elif not has_java():
        console.say(f"absent  {'Java':12}Jobs run on the embedded engine. For Spark: {JAVA_REMEDY}")
    if not failed:
        with reading(
            "doctor", options.replacing(place.model_copy(update={"engine": wanted})), console, brief=True
        ) as run:
            warehouse = run.warehouse
            check("Engine", lambda: checks.engine(warehouse.spark))
            if is_classic(warehouse.spark):
                check("Delta", lambda: checks.delta_jars(warehouse.spark))
            check("Warehouse", lambda: _trial_write(warehouse))
            check("Executor", lambda: checks.executor_import(warehouse.spark))
    check("Libraries", checks.native_libraries)
    if failed:
        raise UserError(f"Jobs cannot run until this is put right: {', '.join(failed)}. The remedy is above.")
    console.say("Jobs can run here.")


def _trial_write(warehouse: Warehouse) -> str:
    existed, name = warehouse.folder.exists(""), f"_doctor-{secrets.token_hex(4)}"
    try:
        warehouse.folder.write(f"{name}/_trial", "")
        return f"{checks.delta_write(warehouse.spark, warehouse.folder.address(name))}, in {warehouse.uri}"
    finally:
        warehouse.folder.delete(name)
        if not existed and not warehouse.folder.names():
            warehouse.folder.delete("")


JOB = Job("check Java, versions, libraries, a Delta write and an executor", (WarehouseSettings,), main)
