"""How a job is declared."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings

if TYPE_CHECKING:
    from spark_hashtags.pipeline.stage import Stage


@dataclass(frozen=True)
class Job:
    """A module of `jobs` or `cli` offers one of these as `JOB`. Python callers get what `run` returns."""

    summary: str
    settings: tuple[type[Settings], ...]
    run: Callable[[Options, Console], Any]
    show: Callable[[Any, Options, Console], None] = lambda *_: None  # words the result, for the command line
    argument: str = ""  # the name of its one positional argument, if it has one; in brackets if it may be left out
    file_settings: tuple[type[Settings], ...] = ()  # those that it takes from --config, but not as flags


def command_line(name: str, options: Options, query: str = "") -> str:
    """A command on the same warehouse, for the user to try next. The query is one of ours, with no double quote."""
    line = f"spark-hashtags {name} --warehouse {shlex.quote(options[WarehouseSettings].warehouse)}"
    return f'{line} "{query}"' if query else line


def next_command(stage: "Stage", run_id: str, options: Options) -> str:
    if stage.query:
        return f"\nTry: {command_line('sql', options, stage.query.format(run_id=run_id))}"
    table = f"SELECT * FROM latest_{stage.outputs[0].name} LIMIT 10"
    return f"\nTry: {command_line('sql', options, table)}\nFor the pages, run: {command_line('report', options)}"
