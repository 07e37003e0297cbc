"""`doctor`: check that jobs can run here, and name the remedy where they cannot."""

import secrets
from collections.abc import Callable

from spark_hashtags.commands.job import Command, connect
from spark_hashtags.commands.options import Options
from spark_hashtags.errors import UserError
from spark_hashtags.runtime import checks
from spark_hashtags.runtime.console import Console
from spark_hashtags.runtime.java import require_java
from spark_hashtags.settings import WarehouseSettings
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
    check("Java", lambda: f"version {require_java()}")
    if not failed:
        warehouse = connect("doctor", options, console, brief=True)
        check("Spark", lambda: checks.spark_version(warehouse.spark))
        check("Delta", lambda: checks.delta_jars(warehouse.spark))
        check("Warehouse", lambda: _trial_write(warehouse))
        check("Executor", lambda: checks.executor_import(warehouse.spark))
    if failed:
        raise UserError(f"Jobs cannot run until this is put right: {', '.join(failed)}. The remedy is above.")
    console.say("Jobs can run here.")


def _trial_write(warehouse: Warehouse) -> str:
    existed, name = warehouse.folder.exists(""), f"_doctor-{secrets.token_hex(4)}"
    try:
        return f"{checks.delta_write(warehouse.spark, f'{warehouse.uri}/{name}')}, in {warehouse.uri}"
    finally:
        warehouse.folder.delete(name)
        if not existed and not warehouse.folder.names():
            warehouse.folder.delete("")


COMMAND = Command("check Java, versions, a Delta write and an executor", (WarehouseSettings,), main)
