"""The command line. `spark-hashtags NAME` and `spark-submit jobs/NAME.py` both arrive here."""

import gc
import importlib
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from spark_hashtags.cli.options import Parser, add_flags, build, fields, flag, read_settings_file
from spark_hashtags.errors import UserError, suggest, user_error_within
from spark_hashtags.jobs.job import Job
from spark_hashtags.jobs.registry import JOBS, job_named
from spark_hashtags.runtime.console import Console, printable
from spark_hashtags.runtime.failures import resource_failure
from spark_hashtags.runtime.garbage import spare_loaded_modules
from spark_hashtags.runtime.versions import require_supported_spark
from spark_hashtags.settings import Options, WarehouseSettings
from spark_hashtags.version import __version__
from spark_hashtags.warehouse.privacy import as_private_as

CLIENTS = (
    "demo",
    "collect",
    "watch",
    "serve",
    "export",
    "sql",
    "doctor",
)  # modules of this package, which print as they go
COMMANDS = (*JOBS, *CLIENTS)


def load(name: str) -> Job:
    return importlib.import_module(f"spark_hashtags.cli.{name}").JOB if name in CLIENTS else job_named(name)


def main(job: str | None = None) -> NoReturn:
    spare_loaded_modules()
    status = execute([job, *sys.argv[1:]] if job else sys.argv[1:])
    gc.freeze()  # or Python walks every object once more as it exits
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        dispatch(arguments)
    except KeyboardInterrupt:
        print("Interrupted. No table is half written; run the command again to finish.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        mistake = user_error_within(error) or resource_failure(error)
        if mistake is None:
            raise
        print(f"Error: {printable(str(mistake))}", file=sys.stderr)
        return 2
    return 0


def dispatch(arguments: Sequence[str]) -> None:
    """Run a command line, and let its errors rise."""
    first = arguments[0] if arguments else "--help"
    if first in ("-h", "--help", "help"):
        print("usage: spark-hashtags COMMAND [FLAGS]    (COMMAND --help lists its flags)\n")
        print("\n".join(f"  {name:13}{load(name).summary}" for name in COMMANDS))
    elif first == "--version":
        print(f"spark-hashtags {__version__}")
    else:
        name = command_named(first)
        perform(name, parse(name, arguments[1:]), Console())


def command_named(typed: str) -> str:
    if (name := typed.replace("_", "-")) not in COMMANDS:
        raise UserError(f"There is no command `{typed}`.{suggest(name, COMMANDS)} Start with {', '.join(COMMANDS)}.")
    require_supported_spark()
    return name


def perform(name: str, options: Options, console: Console, *, show: bool = True) -> Any:
    """Run a job, and return its result. What it writes is no more readable than its warehouse."""
    job = load(name)
    with as_private_as(options[WarehouseSettings].warehouse):
        result = job.run(options, console)
    if show:
        job.show(result, options, console)
    return result


def parse(name: str, arguments: Sequence[str]) -> Options:
    """Check every flag and setting, before any Spark work."""
    command = load(name)
    parser = Parser(prog=f"spark-hashtags {name}", description=command.summary, allow_abbrev=False)
    if command.argument:
        optional: dict[str, Any] = {"nargs": "?", "default": ""} if command.argument.startswith("[") else {}
        parser.add_argument("argument", metavar=command.argument.strip("[]"), **optional)
    parser.add_argument("--config", metavar="FILE", help="TOML file or URI of settings; flags win over it")
    parser.add_argument("--verbose", action="store_true", help="show Spark's own log in local runs")
    add_flags(parser, command.settings)
    given, unknown = parser.parse_known_args(arguments)
    if unknown:
        raise _unknown_flag(name, unknown[0].partition("=")[0])
    return _options(command, vars(given))


def from_keywords(name: str, keywords: Mapping[str, object], argument: str | None = None) -> Options:
    """The same from Python's keywords. A list gives several values, a bool sets a switch, and None gives nothing."""
    job = load(name)
    known = {key: field for kind in job.settings for key, field in fields(kind).items()}
    if argument is not None and not job.argument:
        raise UserError(f"{name} takes only keywords.")
    given: dict[str, Any] = {"argument": argument or ""}
    for key, value in ((key, value) for key, value in keywords.items() if value is not None):
        if key.upper() in job.argument.strip("[]").split("|"):
            given["argument"] = str(value)
        elif key not in (*known, "config", "verbose"):
            raise _unknown_flag(name, flag(key))
        elif isinstance(value, list | tuple):
            given[key] = list(map(str, value))
        else:
            given[key] = value if isinstance(value, bool) else str(value)
    return _options(job, {key: value for key, value in given.items() if value != []})


def _unknown_flag(name: str, word: str) -> UserError:
    valid = ["--config", "--verbose", *(flag(key) for kind in load(name).settings for key in fields(kind))]
    return UserError(f"{name} does not take `{word}`.{suggest(word, valid)} See `spark-hashtags {name} --help`.")


def _options(job: Job, given: Mapping[str, Any]) -> Options:
    file = {}
    if path := given.get("config"):
        file = read_settings_file(path, list(dict.fromkeys(kind for name in COMMANDS for kind in load(name).settings)))
    settings = [build(kind, given, file) for kind in job.settings]
    settings += [build(kind, {}, file) for kind in job.file_settings]
    return Options(*settings, verbose=bool(given.get("verbose")), argument=given.get("argument", ""))
