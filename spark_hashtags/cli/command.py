"""What every command is made of."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings


@dataclass(frozen=True)
class Command:
    """A module of `commands` offers one of these as `COMMAND`."""

    summary: str
    settings: tuple[type[Settings], ...]
    main: Callable[[Options, Console], None]
    argument: str = ""  # the name of its one positional argument, if it has one; in brackets if it may be left out
    file_settings: tuple[type[Settings], ...] = ()  # those that it takes from --config, but not as flags


def command_line(name: str, options: Options, query: str = "") -> str:
    """A command on the same warehouse, for the user to try next. The query is one of ours, with no double quote."""
    line = f"spark-hashtags {name} --warehouse {shlex.quote(options[WarehouseSettings].warehouse)}"
    return f'{line} "{query}"' if query else line
